#include "libfedcomm/elastic/views.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/append.h"
#include "base/array.h"
#include "base/text.h"
#include "libfedcomm/elastic/petitions.h"
#include "libfedcomm/elastic/post.h"

#define GROUPS_OVERLAY "the group's overlay"
#define TOKEN_GRACE 10.0 /* seconds, for a guest that a seed has welcomed just in time */

void views_count_voters(elastic *e)
{
    const graph *g = &e->overlay;
    for (uint32_t n = 0; n < g->node_count; n++)
        set_put(e->voters, n, graph_votes(g, n));
}

static bool lists_this_node(const node *n, const graph *g)
{
    return graph_find_key(g, n->key.public_key) == n->self && !graph_revokes(g, n->key.public_key);
}

static fc_status read_charter(const node *n, const charter *c, graph *listed, graph *overlay,
                              fc_error *error)
{
    *overlay = (graph){0};
    if (charter_read_overlay(c->text, c->length, GROUPS_OVERLAY, n->digest, listed, error) ||
        charter_apply(c, listed, overlay, error))
        return error->status;
    if (lists_this_node(n, overlay))
        return FC_OK;
    return fc_fail(error, FC_SECURITY, "revision %" PRIu64 " of the overlay has %s the key of %s",
                   listed->rules.revision,
                   graph_revokes(overlay, n->key.public_key) ? "revoked" : "not got",
                   label_of(n, n->self).text);
}

/* A view is not signed, and a relay may have made it up. So it must not let in anybody whom the
 * owner has kept out. */
static fc_status check_succession(const elastic *e, const charter *c, const graph *next,
                                  uint64_t least, fc_error *error)
{
    if (!e->listed.rules.is_open && (next->rules.is_open || c->guest_count > 0))
        return fc_fail(error, FC_SECURITY,
                       "the group takes guests, but the overlay of %s is not open; if that has "
                       "changed, restart every node",
                       label_of(e->node, e->node->self).text);
    if (next->rules.revision < least)
        return fc_fail(error, FC_SECURITY,
                       "a view would take the overlay back from revision %" PRIu64 " to %" PRIu64,
                       least, next->rules.revision);
    return FC_OK;
}

/* It refuses one of a revision before `least`. */
static fc_status adopt(elastic *e, uint64_t group_id, const charter *c, uint64_t least,
                       fc_error *error)
{
    if (c->edition == 0 || (group_id == e->charter_group && c->edition == e->charter_edition))
        return FC_OK;
    graph listed, overlay;
    fc_status status = read_charter(e->node, c, &listed, &overlay, error);
    if (status != FC_OK || (status = check_succession(e, c, &listed, least, error)) != FC_OK) {
        graph_free(&listed);
        graph_free(&overlay);
        return status;
    }
    if (listed.rules.revision != e->listed.rules.revision)
        node_log(e->node, LOG_INFO, "the overlay is at revision %" PRIu64, listed.rules.revision);
    graph_free(&e->listed);
    graph_free(&e->overlay);
    e->listed = listed;
    e->overlay = overlay;
    e->charter_group = group_id;
    e->charter_edition = c->edition;
    views_count_voters(e);
    status = mesh_follow_overlay(e->mesh, error);
    for (uint32_t i = 0; status == FC_OK && i < e->mesh->neighbour_count; i++) {
        const peer_link *l = &e->mesh->neighbours[i].link;
        if (!l->peer_incarnation)
            membership_set_link(&e->core, l->peer, false);
    }
    return status;
}

static double end_of_token(const elastic *e, const charter *c, uint32_t peer)
{
    if (peer - OPEN_MOST_LISTED >= c->guest_count)
        return INFINITY;
    const guest *known = &c->guests[peer - OPEN_MOST_LISTED];
    return graph_revokes(&e->overlay, known->token_id.bytes)
               ? 0
               : (double)known->token_expiry + TOKEN_GRACE;
}

static void seek_members(elastic *e, const view *v, const charter *c)
{
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        peer_state *with = &e->mesh->neighbours[i];
        uint32_t peer = with->link.peer;
        bool was_forsaken = with->is_forsaken;
        with->is_forsaken = overlay_is_guest(&e->overlay, peer) && !v->lives[peer];
        with->token_ends = with->is_forsaken ? end_of_token(e, c, peer) : INFINITY;
        if (was_forsaken && !with->is_forsaken)
            e->mesh->next_tick = e->node->now;
    }
}

/* Of the views that neighbours say they are in, the latest that this node has whole. */
static const view *latest_nearby(const elastic *e)
{
    const view *latest = NULL;
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        uint32_t peer = e->mesh->neighbours[i].link.peer;
        const bulletin *b = e->core.news.latest[peer];
        if (e->acquaintances[peer].has_spoken && b && b->view && b->view->node_count > 0 &&
            !b->is_out && (!latest || b->view->number > latest->number))
            latest = b->view;
    }
    return latest;
}

void views_follow_neighbours(elastic *e)
{
    const view *v = e->listed.rules.has_owner ? latest_nearby(e) : NULL;
    if (!v)
        return;
    terms theirs;
    fc_error error;
    fc_status status = terms_read(v, &theirs, &error);
    if (status == FC_OK &&
        (v->group != e->charter_group || theirs.charter.edition > e->charter_edition))
        status = adopt(e, v->group, &theirs.charter, e->listed.rules.revision, &error);
    /* The neighbour may not have heard yet of the change that let this node in. */
    if (status != FC_OK && status != FC_SECURITY)
        node_fail(e->node, status, "%s", error.text);
    if (status == FC_OK)
        seek_members(e, v, &theirs.charter);
    terms_free(&theirs);
}

void views_suspend(elastic *e)
{
    engine_end_view(e->engine);
    drift_free(&e->business.drift);
    terrain_release(e->terrain);
    e->terrain = NULL;
    e->node->graph = &e->overlay;
    e->is_broken = false;
}

static fc_status check_seats(const elastic *e, const view *v, fc_error *error)
{
    const graph *g = &e->overlay;
    for (uint32_t n = 0; n < v->node_count; n++) {
        bool is_host = n < g->node_count && g->nodes[n].role != ROLE_SWITCH;
        bool may_sit = v->lives[n] && is_host && g->nodes[n].rank < e->terms.size;
        if ((v->lives[n] && !is_host) || (set_has(v->seats, n) && !may_sit))
            return fc_fail(error, FC_PROTOCOL, "view %" PRIu64 " does not fit the overlay",
                           v->number);
    }
    return FC_OK;
}

static void keep_record(elastic *e, const view *v)
{
    if (!e->engine->rounds)
        return;
    rounds_commit(e->engine->rounds, v->settled_calls - (e->terms.failure.status != FC_OK));
    rounds_abandon(e->engine->rounds);
    past_view *place = &e->past[e->past_count++ % PAST_VIEWS];
    view_release(place->view);
    *place = (past_view){view_share(e->core.own->view), e->node->now};
}

static fc_status settle_calls(elastic *e, const view *v, fc_error *error)
{
    keep_record(e, v);
    if (e->core.own->is_leaving)
        return FC_OK;
    if (e->has_seat && !set_has(v->seats, e->node->self))
        return fc_fail(error, FC_PROTOCOL, "view %" PRIu64 " keeps %s, but takes its seat",
                       v->number, label_of(e->node, e->node->self).text);
    if (e->has_seat && !ledger_settle(&e->ledger, v->settled_calls, &e->terms.failure))
        return fc_fail(error, FC_PROTOCOL,
                       "view %" PRIu64 " settles calls that %s has not finished", v->number,
                       label_of(e->node, e->node->self).text);
    if (!e->has_seat)
        e->ledger.next_number = e->ledger.committed = v->settled_calls;
    e->has_seat = set_has(v->seats, e->node->self);
    return FC_OK;
}

static fc_status start_engine(elastic *e, const view *v, fc_error *error)
{
    const graph *g = &e->terrain->graph;
    mesh *m = e->mesh;
    e->business.held_below = fc_zeroed(m->neighbour_count, sizeof *e->business.held_below);
    if (!e->business.held_below)
        return fc_out_of_memory(error);
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        peer_state *with = &m->neighbours[i];
        uint32_t peer = with->link.peer;
        with->is_idle = with->is_barred || !v->lives[peer] || graph_is_cut(g, e->node->self, peer);
        with->link.load = (link_load){0};
    }
    e->node->graph = g;
    e->business.began = e->business.round_began = e->node->now;
    return engine_begin_view(e->engine, v->settled_calls, error);
}

static void tell_of(const elastic *e, const view *v)
{
    uint32_t members = 0, workers = e->terrain->graph.worker_count;
    char absent[FC_ERROR_TEXT / 2] = "";
    for (uint32_t n = 0; n < e->overlay.node_count; n++) {
        const graph_node *listed = &e->overlay.nodes[n];
        members += v->lives[n] != 0;
        if (!v->lives[n] && listed->role != ROLE_SWITCH && !overlay_is_guest(&e->overlay, n))
            APPEND(absent, "%s%s", *absent ? ", " : "; without ", listed->name);
    }
    node_log(e->node, LOG_INFO,
             "view %" PRIu64 ", from call %" PRIu64
             ": %u worker%s among %u node%s, %zu link%s down%s",
             v->number, v->settled_calls + 1, workers, text_plural(workers), members,
             text_plural(members), v->cut_count, text_plural(v->cut_count), absent);
}

static fc_status enter(elastic *e, const view *v, uint64_t least_revision, fc_error *error)
{
    if (terms_read(v, &e->terms, error) || settle_calls(e, v, error) ||
        adopt(e, v->group, &e->terms.charter, least_revision, error) || check_seats(e, v, error) ||
        terrain_new(&e->overlay, v, &e->terms.speeds, &e->terrain, error))
        return error->status;
    seek_members(e, v, &e->terms.charter);
    tell_of(e, v);
    bool has_workers = e->terrain->graph.worker_count > 0;
    if (e->is_open && !has_workers)
        e->last_arrival = e->node->now;
    e->is_open = has_workers;
    e->is_over |= e->terms.is_finished;
    if (e->terrain->is_connected && !e->core.own->is_leaving)
        return start_engine(e, v, error);
    views_suspend(e);
    ask_for_view(e);
    return FC_OK;
}

void views_enter(elastic *e)
{
    const view *v = current_view(e);
    views_suspend(e);
    business_clear(&e->business);
    terms_free(&e->terms);
    /* Until its first view, its own file may be ahead of the group. */
    uint64_t least_revision = e->node->view > 0 ? e->listed.rules.revision : 0;
    e->node->view = (uint32_t)v->number;
    fc_error error;
    if (enter(e, v, least_revision, &error) != FC_OK) {
        node_fail(e->node, error.status, "%s", error.text);
        views_suspend(e);
    }
    if (!set_has(v->seats, e->node->self))
        membership_hold(&e->core, MEMBERSHIP_NEEDS_NO_RESULTS);
    post_take_early(e);
}

static void explain_fall(elastic *e, const view *v, const terms *theirs)
{
    node *n = e->node;
    graph listed = {0}, overlay = {0};
    fc_error why;
    bool has_members = false;
    for (uint32_t i = 0; i < v->node_count; i++)
        has_members |= v->lives[i] != 0;
    if (theirs->charter.edition > 0 &&
        read_charter(n, &theirs->charter, &listed, &overlay, &why) == FC_SECURITY)
        node_fail(n, why.status, "%s", why.text);
    else if (theirs->is_finished)
        e->is_over = true;
    else if (!has_members)
        node_fail(n, FC_NO_QUORUM, "every voter has left the group of %s",
                  label_of(n, n->self).text);
    else
        node_fail(n, FC_DROPPED,
                  "%s was dropped from the group, whose other nodes could not reach it%s",
                  label_of(n, n->self).text,
                  is_worker(e) ? "; it may open again, and join with fedcomm_sync" : "");
    graph_free(&listed);
    graph_free(&overlay);
}

void views_fall_out(elastic *e)
{
    const view *v = current_view(e);
    views_suspend(e);
    post_drop_early(e);
    terms theirs;
    fc_error error;
    if (terms_read(v, &theirs, &error) != FC_OK) {
        node_fail(e->node, error.status, "%s", error.text);
    } else {
        if (e->has_seat && v->number == e->node->view + 1)
            ledger_settle(&e->ledger,
                          FC_MIN(v->settled_calls - (theirs.failure.status != FC_OK),
                                 ledger_count_held(&e->ledger)),
                          &(fc_error){0});
        explain_fall(e, v, &theirs);
    }
    terms_free(&theirs);
}
