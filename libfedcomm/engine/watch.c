#include "libfedcomm/engine/watch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

#define ROLL_CALL_PERIOD 0.2

static void report_waiting(calls *c, const call *waiting)
{
    const descriptor *d = &waiting->ref.asked;
    const uint64_t fields[] = {waiting->ref.number, d->collective, d->type, d->op, d->root,
                               d->algorithm,        d->count};
    note_writer note;
    note_begin(&note, NOTE_WAITING);
    for (size_t i = 0; i < FC_COUNT(fields); i++)
        note_put(&note, fields[i]);
    courier_send(c->group->courier, c->group->leader, &note);
    note_discard(&note);
}

static void take_waiting(calls *c, uint32_t source, note_reader *note)
{
    const graph *g = c->node->graph;
    call_ref ref = {.number = note_get(note, UINT64_MAX - 1), .author = source};
    ref.asked.collective = (uint32_t)note_get(note, UINT32_MAX);
    ref.asked.type = (uint32_t)note_get(note, UINT32_MAX);
    ref.asked.op = (uint32_t)note_get(note, UINT32_MAX);
    ref.asked.root = (uint32_t)note_get(note, UINT32_MAX);
    ref.asked.algorithm = (uint32_t)note_get(note, UINT32_MAX);
    ref.asked.count = note_get(note, UINT64_MAX);
    note->failed |= g->nodes[source].role != ROLE_WORKER || c->node->self != c->group->leader;
    call *met = note->failed ? NULL : calls_meet(c, &ref, source);
    if (!met)
        return;
    if (!met->roll.arrived)
        met->roll.arrived = fc_zeroed(g->worker_count, sizeof *met->roll.arrived);
    if (!met->roll.arrived) {
        node_out_of_memory(c->node);
        return;
    }
    met->roll.arrived[g->nodes[source].rank] = true;
    met->roll.changed = true;
}

static void publish_absentees(calls *c, call *waiting)
{
    const graph *g = c->node->graph;
    roll_call *roll = &waiting->roll;
    bool were_absent = roll->absent_count > 0;
    roll->changed = false;
    roll->absent_count = 0;
    for (uint32_t rank = 0; rank < g->worker_count; rank++) {
        if (!roll->arrived[rank] && roll->absent_count++ < ABSENTEES_NAMED)
            roll->absent[roll->absent_count - 1] = g->workers[rank];
    }
    if (roll->absent_count == 0 && !were_absent)
        return;
    note_writer note;
    note_begin(&note, NOTE_ROLL_CALL);
    note_put(&note, waiting->ref.number);
    note_put(&note, roll->absent_count);
    for (uint32_t i = 0; i < FC_MIN(roll->absent_count, ABSENTEES_NAMED); i++)
        note_put(&note, roll->absent[i]);
    for (uint32_t rank = 0; rank < g->worker_count; rank++) {
        if (roll->arrived[rank] && g->workers[rank] != c->node->self)
            courier_send(c->group->courier, g->workers[rank], &note);
    }
    note_discard(&note);
}

static void take_roll_call(calls *c, note_reader *note)
{
    const graph *g = c->node->graph;
    uint64_t number = note_get(note, UINT64_MAX);
    for (call *at = c->active; at; at = at->next) {
        if (at->ref.number != number)
            continue;
        at->roll.absent_count = (uint32_t)note_get(note, g->worker_count);
        for (uint32_t i = 0; i < FC_MIN(at->roll.absent_count, ABSENTEES_NAMED); i++)
            at->roll.absent[i] = (uint32_t)note_get(note, g->node_count - 1);
    }
}

void watch_take_note(calls *c, uint32_t source, note_kind kind, note_reader *note)
{
    if (kind == NOTE_WAITING)
        take_waiting(c, source, note);
    else
        take_roll_call(c, note);
}

static void hold_roll_calls(calls *c)
{
    for (call *at = c->active; at; at = at->next) {
        if (at->roll.changed)
            publish_absentees(c, at);
        if (at->request && !at->roll.reported &&
            c->node->now - at->request->started >= ROLL_CALL_PERIOD) {
            at->roll.reported = true;
            report_waiting(c, at);
        }
    }
}

/* The first node that this one is waiting for, or NO_NODE. */
static uint32_t awaited_node(const run *r)
{
    const part *p = &r->program->part;
    for (uint32_t i = 0; i < p->stream_count; i++) {
        if (p->streams[i].kind == STREAM_RECEIVE &&
            r->streams[i].ready < r->streams[i].layout.segments)
            return p->streams[i].origin;
    }
    for (uint32_t i = 0; i < p->send_count; i++) {
        if (r->sends[i].next < r->streams[p->sends[i].stream].ready)
            return p->sends[i].neighbour;
    }
    return NO_NODE;
}

static void explain_delay(const calls *c, const call *slow, char *text, size_t capacity)
{
    const node *n = c->node;
    uint32_t absent = slow ? slow->roll.absent_count : 0;
    if (absent > 0) {
        size_t used = 0;
        for (uint32_t i = 0; i < FC_MIN(absent, ABSENTEES_NAMED) && used < capacity; i++)
            used += (size_t)snprintf(text + used, capacity - used, "%s%s", i > 0 ? ", " : "",
                                     label_of(n, slow->roll.absent[i]).text);
        if (used < capacity && absent > ABSENTEES_NAMED)
            used += (size_t)snprintf(text + used, capacity - used, " and %u more",
                                     absent - ABSENTEES_NAMED);
        if (used < capacity)
            snprintf(text + used, capacity - used, " did not make the call");
    } else if (!slow) {
        snprintf(text, capacity, "earlier calls are still running");
    } else if (!slow->run) {
        snprintf(text, capacity, "%s has not sent the plan yet",
                 label_of(n, c->group->leader).text);
    } else {
        uint32_t awaited = awaited_node(slow->run);
        snprintf(text, capacity, "it was waiting for %s",
                 awaited == NO_NODE ? "the network" : label_of(n, awaited).text);
    }
}

/* Aborts the request if its time is up; otherwise notes when that will be. */
static bool expire(calls *c, const local_call *r, const call *admitted)
{
    const node *n = c->node;
    double last_progress = fmax(fmax(c->last_received, c->traffic->last_sent), r->started);
    double deadline = r->time_limit > 0 ? r->started + r->time_limit : INFINITY;
    double due = fmin(deadline, last_progress + n->settings.stall_timeout);
    if (n->now < due) {
        c->next_deadline = fmin(c->next_deadline, due);
        return false;
    }
    char cause[FC_ERROR_TEXT];
    explain_delay(c, admitted, cause, sizeof cause);
    bool late = n->now >= deadline;
    fc_error why;
    fc_fail(&why, FC_TIMEOUT, "call %" PRIu64 ", %s, %s %g s at %s: %s", r->number + 1,
            describe(&r->asked).text, late ? "passed its deadline of" : "made no progress for",
            late ? r->time_limit : n->settings.stall_timeout, label_of(n, n->self).text, cause);
    calls_abort(c, r->number, &why);
    return true;
}

static bool expire_calls(calls *c)
{
    bool any = false;
    c->next_deadline = INFINITY;
    for (call *at = c->active, *next; at; at = next) {
        next = at->next;
        any |= at->request && expire(c, at->request, at);
    }
    for (local_call *r = c->queued, *next; r; r = next) {
        next = r->next;
        any |= expire(c, r, NULL);
    }
    return any;
}

double watch_calls(calls *c)
{
    double now = c->node->now;
    if (calls_are_idle(c))
        return INFINITY;
    bool roll_call_due = now >= c->next_roll_call;
    if (roll_call_due) {
        c->next_roll_call = now + ROLL_CALL_PERIOD / 2;
        hold_roll_calls(c);
    }
    if ((roll_call_due || now >= c->next_deadline) && expire_calls(c))
        return now; /* queued calls may now be admitted */
    return fmin(c->next_roll_call, c->next_deadline);
}
