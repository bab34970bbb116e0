#include "libfedcomm/elastic/standing.h"

#include <math.h>
#include <stdio.h>

#include "libfedcomm/elastic/proposal.h"

/* Seconds after the last new link, for the rest to come up. Each later one costs a view. */
#define ARRIVAL_GRACE 1.5

static bool is_awaited(const elastic *e, const peer_state *with)
{
    const graph *g = &e->overlay;
    uint32_t peer = with->link.peer;
    const view *known = e->core.later;
    if (with->link.peer_incarnation)
        return !e->acquaintances[peer].has_spoken;
    /* Nobody dials a guest before it is a member. */
    bool can_meet = g->nodes[peer].address_count > 0 || !overlay_is_guest(g, e->node->self);
    return !with->is_barred && !with->is_forsaken && can_meet && (!known || known->lives[peer]);
}

double standing_arrive(elastic *e)
{
    double until = fmax(e->mesh->last_met, e->last_arrival) + ARRIVAL_GRACE;
    bool awaits_any = false, has_link = false;
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        awaits_any |= is_awaited(e, &e->mesh->neighbours[i]);
        has_link |= e->mesh->neighbours[i].link.peer_incarnation != 0;
    }
    bool is_arriving = awaits_any && e->node->now < until;
    e->mesh->is_established = has_link;
    e->has_news |= is_arriving != e->core.own->is_arriving;
    membership_set_arriving(&e->core, is_arriving);
    return is_arriving ? until : INFINITY;
}

static void give_up_without_view(elastic *e)
{
    node *n = e->node;
    node_label self = label_of(n, n->self);
    double seconds = n->settings.connect_timeout;
    const peer_state *absent = NULL;
    for (uint32_t i = e->mesh->neighbour_count; i-- > 0;) {
        const peer_state *with = &e->mesh->neighbours[i];
        if (!with->link.peer_incarnation && !with->is_barred && !with->is_forsaken)
            absent = with;
    }
    uint32_t unheard = 0;
    while (unheard < e->listed.node_count &&
           (e->listed.nodes[unheard].role == ROLE_SWITCH || e->core.news.latest[unheard]))
        unheard++;
    char cause[320];
    if (e->core.outlook.touches_group) {
        node_fail(
            n, FC_TIMEOUT,
            "the group did not let %s in within %g s: it is in a long call, or has no majority",
            self.text, seconds);
    } else if (absent) {
        mesh_explain_absence(e->mesh, absent, cause, sizeof cause);
        node_fail(n, absent->saw_wrong_key ? FC_SECURITY : FC_TIMEOUT,
                  "%s did not connect to %s within %g s: %s", label_of(n, absent->link.peer).text,
                  self.text, seconds, cause);
    } else if (unheard < e->listed.node_count) {
        node_fail(n, FC_TIMEOUT,
                  "%s did not connect to the overlay within %g s: nobody has heard from it",
                  label_of(n, unheard).text, seconds);
    } else {
        node_fail(n, FC_TIMEOUT, "the nodes that %s can reach have not formed a group within %g s",
                  self.text, seconds);
    }
}

static void give_up_without_workers(elastic *e)
{
    const graph *g = &e->overlay;
    uint32_t present = 0;
    for (uint32_t rank = 0; rank < g->worker_count; rank++)
        present += current_view(e)->lives[g->workers[rank]] != 0;
    node_fail(e->node, FC_TIMEOUT, "the group starts with %u workers, and has had only %u for %g s",
              proposal_workers_needed(g), present, e->node->settings.connect_timeout);
}

/* An open overlay's agents are there for whoever may come, whenever that is. */
static double watch_opening(elastic *e)
{
    if (e->is_open || (e->overlay.rules.is_open && !is_worker(e)))
        return INFINITY;
    double due = e->last_arrival + e->node->settings.connect_timeout;
    if (e->node->now < due)
        return due;
    (current_view(e) ? give_up_without_workers : give_up_without_view)(e);
    return INFINITY;
}

static fc_error explain_minority(const elastic *e)
{
    const view *v = current_view(e);
    uint32_t voters = 0, reached = 0, missing = e->node->self;
    for (uint32_t n = e->overlay.node_count; n-- > 0;) {
        if (!v->lives[n] || !set_has(e->voters, n))
            continue;
        bool is_reached =
            set_has(e->core.outlook.reached, n) && is_member(e->core.news.latest[n], v);
        voters++;
        reached += is_reached;
        missing = is_reached ? missing : n;
    }
    fc_error why;
    fc_fail(&why, FC_NO_QUORUM, "%s has no quorum: it can reach %u of %u voters, and not %s%s",
            label_of(e->node, e->node->self).text, reached, voters, label_of(e->node, missing).text,
            voters - reached > 1 ? " or the others" : "");
    return why;
}

/* A trainer that is computing loses nothing by a partition that heals before its next call. */
static double watch_quorum(elastic *e)
{
    node *n = e->node;
    if (e->core.outlook.has_quorum)
        e->quorum_lost_at = INFINITY;
    if (e->core.state != MEMBERSHIP_NO_QUORUM)
        return INFINITY;
    if (isinf(e->quorum_lost_at)) {
        e->quorum_lost_at = n->now;
        node_log(n, LOG_WARN, "%s", explain_minority(e).text);
    }
    const ledger_entry *first = ledger_first_open(&e->ledger);
    if (!first && e->has_seat)
        return INFINITY;
    double since = fmax(e->quorum_lost_at, first ? first->asked->started : -INFINITY);
    double due = since + n->settings.quorum_timeout;
    if (n->now < due && !(first && first->grievance.status != FC_OK))
        return due;
    node_fail(n, FC_NO_QUORUM, "%s", explain_minority(e).text);
    return INFINITY;
}

/* A call can fail for this worker alone only if the worker goes. */
static double watch_grievance(elastic *e)
{
    node *n = e->node;
    const ledger_entry *first = ledger_first_open(&e->ledger);
    if (!first || first->grievance.status == FC_OK)
        return INFINITY;
    double due = first->aggrieved_at + n->settings.peer_timeout + n->settings.quorum_timeout;
    if (n->now < due)
        return due;
    node_fail(n, first->grievance.status,
              "%.400s; the group did not agree on that in time, so %.40s left it",
              first->grievance.text, e->overlay.nodes[n->self].name);
    return INFINITY;
}

double standing_watch(elastic *e)
{
    double next = watch_opening(e);
    next = fmin(next, watch_quorum(e));
    return fmin(next, watch_grievance(e));
}
