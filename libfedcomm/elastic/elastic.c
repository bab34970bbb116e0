#include "libfedcomm/elastic/elastic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/elastic/commit.h"
#include "libfedcomm/elastic/measuring.h"
#include "libfedcomm/elastic/petitions.h"
#include "libfedcomm/elastic/post.h"
#include "libfedcomm/elastic/proposal.h"
#include "libfedcomm/elastic/standing.h"
#include "libfedcomm/elastic/views.h"
#include "libfedcomm/elastic/votes.h"

/* Seconds for a node that fails in its first handshake to get its own greeting out. */
#define GREETING_LINGER 0.2
#define STILL_SECONDS 2.0

static void take_note(void *context, uint32_t source, note_kind kind, note_reader *note)
{
    if (kind == NOTE_HOLDING || kind == NOTE_COMMIT)
        commit_take_note(context, source, kind, note);
    else if (kind == NOTE_LOADS)
        measuring_take_note(context, source, note);
    else if (kind < NOTE_BULLETIN)
        petitions_take_note(context, source, kind, note);
    else
        note->failed = true;
}

static bool start_core(elastic *e, uint64_t life)
{
    uint32_t most = e->overlay.rules.has_owner ? OWNED_MOST_NODES : e->overlay.node_count;
    e->voters = fc_zeroed(set_words(most), sizeof *e->voters);
    e->acquaintances = fc_zeroed(most, sizeof *e->acquaintances);
    membership_setup setup = {.self = e->node->self,
                              .node_count = most,
                              .life = life,
                              .voters = e->voters,
                              .host = proposal_host(e)};
    if (!e->voters || !e->acquaintances || !membership_init(&e->core, &setup))
        return false;
    views_count_voters(e);
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++)
        membership_set_link(&e->core, e->mesh->neighbours[i].link.peer, false);
    membership_set_arriving(&e->core, true);
    return true;
}

fc_status elastic_init(elastic *e, engine *inner, const elastic_setup *setup, fc_error *error)
{
    node *n = &inner->node;
    *e = (elastic){.engine = inner,
                   .node = n,
                   .mesh = &inner->mesh,
                   .porch.node = n,
                   .ledger.node = n,
                   .keeper = setup->keeper,
                   .has_news = true,
                   .last_arrival = n->now,
                   .quorum_lost_at = INFINITY,
                   .leave_by = INFINITY};
    if (graph_copy(n->overlay, &e->listed, error) || graph_copy(n->overlay, &e->overlay, error))
        return error->status;
    n->overlay = n->graph = &e->overlay;
    if (setup->identity)
        memcpy(n->digest, setup->identity, sizeof n->digest);
    else if (e->listed.rules.has_owner)
        overlay_identity(&e->listed, n->digest);
    if (setup->text && elastic_offer_overlay(e, setup->text, setup->length, "the overlay", error))
        return error->status;
    if (!start_core(e, setup->life))
        return fc_out_of_memory(error);
    post_open(e);
    inner->take_elastic_note = take_note;
    e->mesh->porch = e->overlay.rules.is_open ? &e->porch : NULL;
    if (e->keeper.stored)
        votes_resume(e, e->keeper.stored, e->keeper.length);
    return FC_OK;
}

void elastic_free(elastic *e)
{
    if (!e->engine)
        return;
    views_suspend(e);
    ledger_free(&e->ledger);
    business_clear(&e->business);
    terms_free(&e->terms);
    for (size_t i = 0; i < PAST_VIEWS; i++)
        view_release(e->past[i].view);
    post_drop_early(e);
    courier_free(&e->post);
    membership_free(&e->core);
    free(e->acquaintances);
    free(e->voters);
    revision_free(&e->own);
    porch_free(&e->porch);
    graph_free(&e->overlay);
    graph_free(&e->listed);
    *e = (elastic){0};
}

fc_status elastic_offer_overlay(elastic *e, const char *text, size_t length, const char *source,
                                fc_error *error)
{
    return revision_take(e, &e->own, text, length, source, error);
}

static bool is_leaving(const elastic *e)
{
    return isfinite(e->leave_by);
}

static void leave(elastic *e, const fc_error *why)
{
    node *n = e->node;
    if (is_leaving(e))
        return;
    views_suspend(e);
    ledger_fail(&e->ledger, why);
    double votes_from = votes_await_links(e);
    e->leave_by = (e->is_resuming ? votes_from : n->now) + n->settings.peer_timeout;
    e->linger_until =
        n->now + (!current_view(e) && n->fault.status == FC_MISMATCH ? GREETING_LINGER : 0);
    membership_leave(&e->core);
    e->has_news = true;
}

void elastic_leave(elastic *e)
{
    e->will_resume |= !is_leaving(e) && votes_are_needed(e);
    if (e->will_resume) {
        views_suspend(e);
        return;
    }
    fc_error why;
    fc_fail(&why, FC_CANCELLED, "%s left the group", label_of(e->node, e->node->self).text);
    leave(e, &why);
}

void elastic_submit(elastic *e, local_call *r)
{
    if (!is_leaving(e)) {
        ledger_submit(&e->ledger, r);
        return;
    }
    r->done = true;
    r->error = e->node->fault;
    if (r->error.status == FC_OK)
        fc_fail(&r->error, FC_CANCELLED, "%s left the group",
                label_of(e->node, e->node->self).text);
}

bool elastic_has_left(const elastic *e)
{
    double now = e->node->now;
    if (!is_leaving(e) || now < e->linger_until)
        return e->will_resume;
    if (now >= e->leave_by || e->core.state == MEMBERSHIP_NO_QUORUM)
        return true;
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        const peer_link *l = &e->mesh->neighbours[i].link;
        if (l->live_count > 0 && !link_is_drained(l))
            return false;
    }
    return e->core.state >= MEMBERSHIP_DROPPED && !e->has_news;
}

/* The others would wait for its vote for as long as its links are up. */
static void fall_silent(elastic *e)
{
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        peer_state *with = &e->mesh->neighbours[i];
        if (!with->is_barred)
            mesh_start_over(e->mesh, with);
        with->is_barred = true;
    }
}

/* A new view makes the running call start again. That costs little if it is only waiting. */
static bool may_gain(const elastic *e)
{
    const ledger_entry *first = ledger_first_open(&e->ledger);
    if (!e->terrain || e->business.is_between_calls || !first)
        return true;
    double began = fmax(first->asked->started, e->business.began);
    return e->node->now > fmax(began, calls_last_moved(&e->engine->calls)) + STILL_SECONDS;
}

/* Returns whether the core had anything to do. */
static bool agree(elastic *e)
{
    membership *core = &e->core;
    if (e->is_broken || (e->business.guest_count > 0 && may_gain(e)))
        ask_for_view(e);
    if (e->is_broken)
        views_suspend(e);
    if (e->is_resuming || (!e->has_news && !(e->has_put_off && may_gain(e))))
        return false;
    for (bool is_new = true; is_new;) {
        e->has_news = false;
        core->puts_off_gains = !may_gain(e);
        if ((is_new = membership_step(core)))
            views_enter(e);
    }
    if (core->own->vote.promised)
        views_suspend(e);
    const view *wanted = core->outlook.wanted;
    e->has_put_off = core->puts_off_gains && wanted && !views_match(wanted, current_view(e));
    e->mesh->is_established |= current_view(e) != NULL;
    if (core->state == MEMBERSHIP_OUT_OF_MEMORY) {
        node_out_of_memory(e->node);
        fall_silent(e);
    } else if (core->state == MEMBERSHIP_DROPPED && !e->has_fallen_out) {
        e->has_fallen_out = true;
        views_fall_out(e);
    }
    e->has_news = false;
    return true;
}

static double work(elastic *e)
{
    engine *inner = e->engine;
    if (!e->terrain)
        return ledger_watch(&e->ledger, -1);
    if (inner->group.open)
        ledger_begin_attempts(&e->ledger, &inner->calls, e->terrain);
    bool was_open = inner->group.open;
    double next = engine_work(inner);
    commit_step(e);
    next = fmin(next, ledger_watch(&e->ledger, calls_last_moved(&inner->calls)));
    petitions_send(e);
    return inner->group.open == was_open ? next : e->node->now;
}

static void follow_fate(elastic *e)
{
    node *n = e->node;
    if (e->is_over && is_worker(e) && !is_leaving(e))
        node_fail(n, FC_PEER_LOST, "every worker had left the group before %s could join in",
                  label_of(n, n->self).text);
    if (n->fault.status != FC_OK || e->is_over)
        leave(e, &n->fault);
}

double elastic_step(elastic *e)
{
    node *n = e->node;
    mesh_tick(e->mesh);
    double next = votes_await_links(e);
    follow_fate(e);
    if (!current_view(e) && !is_leaving(e)) {
        if (e->has_news)
            views_follow_neighbours(e);
        next = standing_arrive(e);
    }
    agree(e);
    follow_fate(e);
    next = fmin(next, work(e));
    if (!is_leaving(e))
        next = fmin(next, standing_watch(e));
    follow_fate(e);
    bool has_moved = agree(e);
    e->business.is_between_calls = false;
    has_moved |= ledger_deliver(&e->ledger);
    if (votes_keep(e)) {
        post_send_bulletins(e);
    } else {
        node_fail(n, FC_SYSTEM, "%s can neither store its votes nor take them back",
                  label_of(n, n->self).text);
        fall_silent(e);
    }
    next = fmin(next, mesh_flush(e->mesh));
    e->mesh->admits_nobody = e->is_over && elastic_has_left(e);
    double parting = n->now < e->linger_until ? e->linger_until : e->leave_by;
    next = parting > n->now ? fmin(next, parting) : next;
    return has_moved || (n->fault.status != FC_OK && !is_leaving(e)) ? n->now : next;
}
