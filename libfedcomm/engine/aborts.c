#include "libfedcomm/engine/aborts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

/* Past this many, calls still fail, but with no word of why. */
enum { MOST_DOOMED = 4096 };

static void fail_request(local_call *r, const fc_error *why)
{
    r->error = *why;
    r->done = true;
}

/* Those of the team from `first` to `last`. Returns whether there were any. */
static bool fail_calls(calls *c, team *t, uint64_t first, uint64_t last, const fc_error *why)
{
    bool any = false;
    if (t == c->everyone && c->board.mark > first && c->board.mark - 1 <= last)
        board_withdraw(&c->board);
    local_call **link = &t->queued, *kept = NULL;
    while (*link && (*link)->number <= last) {
        local_call *r = *link;
        if (r->number >= first) {
            *link = r->next;
            fail_request(r, why);
            any = true;
        } else {
            kept = r;
            link = &r->next;
        }
    }
    if (!*link)
        t->last_queued = kept;
    for (call *at = c->active; at;) {
        if (at->team != t || at->ref.number < first || at->ref.number > last) {
            at = at->next;
            continue;
        }
        if (at->request)
            fail_request(at->request, why);
        at->outcome = ROUND_FAILED;
        calls_remove(c, at); /* which may remove others */
        at = c->active;
        any = true;
    }
    return any;
}

static void remember_doom(calls *c, const team *t, uint64_t number, const fc_error *why)
{
    doomed_call doom = {t->id, number, *why};
    if (c->doomed_count == MOST_DOOMED)
        c->doomed[(t->id + number) % MOST_DOOMED] = doom;
    else if (FC_RESERVE(c->doomed, c->doomed_capacity, c->doomed_count + 1))
        c->doomed[c->doomed_count++] = doom;
    else
        node_out_of_memory(c->node);
}

/* `why` stays as it is if none is remembered. */
static void take_doom(calls *c, const team *t, uint64_t number, fc_error *why)
{
    for (size_t i = 0; i < c->doomed_count; i++) {
        if (c->doomed[i].team == t->id && c->doomed[i].number == number) {
            *why = c->doomed[i].error;
            c->doomed[i] = c->doomed[--c->doomed_count];
            return;
        }
    }
}

bool aborts_meet_doom(calls *c, local_call *r)
{
    team *t = r->team;
    if (t->late_mismatch) {
        calls_abort(c, t, r->number, t->late_mismatch);
        fail_request(r, t->late_mismatch);
        free(t->late_mismatch);
        t->late_mismatch = NULL;
    }
    if (!seen_has(&t->aborted, r->number))
        return false;
    if (!r->done)
        fc_fail(&r->error, FC_CANCELLED,
                "call %" PRIu64 " failed at a peer, long before %s made it", r->number + 1,
                label_of(c->node, c->node->self).text);
    r->done = true;
    take_doom(c, t, r->number, &r->error);
    return true;
}

static void abort_from(calls *c, team *t, uint64_t number, const fc_error *why, uint32_t source)
{
    if (seen_has(&t->aborted, number) && seen_has(&t->over, number))
        return;
    if (!seen_add(&t->aborted, number) || !seen_add(&t->over, number))
        node_out_of_memory(c->node);
    node_log(c->node, LOG_WARN, "%s", why->text);
    note_writer note;
    note_begin(&note, NOTE_ABORT);
    note_put(&note, t->id);
    note_put(&note, number);
    note_put(&note, why->status);
    note_put_text(&note, why->text);
    /* Where our records have gone the news must follow, and the tree may be a slower way. */
    const call *known = calls_find(c, t->id, number);
    if (known && known->run)
        group_tell_neighbours(c->group, &note, source);
    else
        group_spread(c->group, &note, source);
    note_discard(&note);

    if (number >= t->next_number && c->node->graph->nodes[c->node->self].role == ROLE_WORKER)
        remember_doom(c, t, number, why);
    fail_calls(c, t, number, number, why);
}

void calls_abort(calls *c, team *t, uint64_t number, const fc_error *why)
{
    abort_from(c, t, number, why, NO_NODE);
}

void calls_pass_over(calls *c, team *t, uint64_t end, const fc_error *why)
{
    while (t->next_number < end) {
        uint64_t number = t->next_number++;
        fc_error unused;
        take_doom(c, t, number, &unused);
        if (why && c->node->fault.status == FC_OK)
            calls_abort(c, t, number, why);
        else if (!seen_add(&t->over, number))
            node_out_of_memory(c->node);
    }
}

void aborts_take_note(calls *c, uint32_t source, note_reader *note)
{
    fc_error why;
    uint64_t id = note_get(note, UINT64_MAX), number = note_get(note, UINT64_MAX - 1);
    why.status = (fc_status)note_get(note, FC_PROTOCOL);
    note_get_text(note, why.text, sizeof why.text);
    note->failed |= why.status <= FC_PENDING;
    team *t = note->failed ? NULL : calls_team(c, id);
    if (t)
        abort_from(c, t, number, &why, source);
}

static fc_error explain_mismatch(const calls *c, const call_ref *a, const call_ref *b)
{
    const call_ref *low = a->author < b->author ? a : b, *high = low == a ? b : a;
    fc_error why;
    fc_fail(&why, FC_MISMATCH,
            "workers disagree on call %" PRIu64 "%s: %s asked for %s, but %s for %s", a->number + 1,
            a->group == EVERYONE         ? ""
            : a->asked.form == FORM_PAIR ? " between them"
                                         : " of their sub-group",
            label_of(c->node, low->author).text, describe(&low->asked).text,
            label_of(c->node, high->author).text, describe(&high->asked).text);
    return why;
}

void abort_for_mismatch(calls *c, team *t, const call_ref *a, const call_ref *b)
{
    fc_error why = explain_mismatch(c, a, b);
    calls_abort(c, t, a->number, &why);
}

void aborts_remember_finished(calls *c, const call *finished)
{
    team *t = finished->team;
    if (t->members.is_pair || collective_awaits_all(finished->run->task.kind))
        return;
    if (!t->remembered)
        t->remembered = fc_zeroed(REMEMBERED_CALLS, sizeof *t->remembered);
    if (!t->remembered) {
        node_out_of_memory(c->node);
        return;
    }
    call_ref *kept = &t->remembered[finished->ref.number % REMEMBERED_CALLS];
    *kept = finished->ref;
    kept->attempt = 1; /* tells it from an empty place */
}

void aborts_compare_finished(calls *c, team *t, const call_ref *theirs)
{
    const call_ref *ours = t->remembered ? &t->remembered[theirs->number % REMEMBERED_CALLS] : NULL;
    if (!ours || ours->attempt == 0 || ours->number != theirs->number ||
        seen_has(&t->aborted, ours->number) || descriptor_equal(&ours->asked, &theirs->asked))
        return;
    fc_error why = explain_mismatch(c, ours, theirs);
    calls_abort(c, t, ours->number, &why);
    /* The other may have returned too, and then nobody would ever hear of it. */
    if (collective_awaits_all((collective)theirs->asked.collective) || t->late_mismatch)
        return;
    t->late_mismatch = malloc(sizeof why);
    if (t->late_mismatch)
        fc_fail(t->late_mismatch, FC_MISMATCH, "an earlier call returned wrongly: %s", why.text);
    else
        node_out_of_memory(c->node);
}

void aborts_review_departures(const calls *c, team *t)
{
    const group *g = c->group;
    if (t->departures_seen == g->departure_count)
        return;
    t->departures_seen = g->departure_count;
    for (uint32_t rank = 0; rank < t->members.size; rank++) {
        uint64_t finished = group_calls_before_leaving(g, t->members.nodes[rank], t->id);
        if (finished < t->last_calls) {
            t->last_calls = finished;
            t->leaver = t->members.nodes[rank];
        }
    }
}

/* Whether a worker's leaving ends this call of the team; and if so, why. */
static bool is_stranded(const calls *c, team *t, uint64_t number, bool is_member, fc_error *why)
{
    const group *g = c->group;
    uint32_t self = c->node->self, leaver = g->leaver;
    aborts_review_departures(c, t);
    if (number >= t->last_calls)
        leaver = t->leaver;
    else if (is_member && g->has_left && !t->members.nodes)
        leaver = self;
    else if (!g->ended)
        return false;
    fc_status status = leaver == self ? FC_CANCELLED : FC_PEER_LOST;
    if (t == c->everyone)
        fc_fail(why, status, "%s left the group after %" PRIu64 " call%s",
                label_of(c->node, leaver).text, g->last_calls, g->last_calls == 1 ? "" : "s");
    else
        fc_fail(why, status, "%s left the group", label_of(c->node, leaver).text);
    return true;
}

/* Every node works out for itself which of everyone's calls end. Those that only forward for
 * another team must be told. */
static void strand(calls *c, team *t, uint64_t number, bool is_local, fc_error *why)
{
    c->failed_for_leaver |= is_local;
    fail_calls(c, t, number, t == c->everyone ? UINT64_MAX : number, why);
    if (t == c->everyone)
        return;
    why->status = FC_PEER_LOST;
    calls_abort(c, t, number, why);
}

static bool strand_one(calls *c)
{
    fc_error why;
    for (call *at = c->active; at; at = at->next) {
        bool is_member = at->run && at->run->program->rank != NO_NODE;
        if (is_stranded(c, at->team, at->ref.number, is_member, &why)) {
            strand(c, at->team, at->ref.number, at->request != NULL, &why);
            return true;
        }
    }
    for (team *t = c->waiting; t; t = t->next_waiting) {
        if (t->queued && is_stranded(c, t, t->last_queued->number, true, &why)) {
            uint64_t first = c->group->ended ? 0 : t->last_calls;
            const local_call *r = t->queued;
            while (r->number < first)
                r = r->next;
            strand(c, t, r->number, true, &why);
            return true;
        }
    }
    return false;
}

bool aborts_follow_group(calls *c)
{
    bool any = false;
    if (c->node->fault.status != FC_OK) {
        for (team *t = c->waiting; t; t = t->next_waiting)
            any |= fail_calls(c, t, 0, UINT64_MAX, &c->node->fault);
        while (c->active)
            any |= fail_calls(c, c->active->team, 0, UINT64_MAX, &c->node->fault);
    }
    while (c->group->ending && strand_one(c))
        any = true;
    return any;
}
