#include "libfedcomm/engine/calls.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/engine/intake.h"

enum {
    /* Local calls that run at once; later ones queue. Two large ones keep the links full. */
    MOST_ADMITTED = 16,
    MOST_LARGE = 2,
    LARGE_BYTES = 256 << 10,
    /* Peers that follow the protocol stay well within these. */
    MOST_ACTIVE = 16 * MOST_ADMITTED,
    MOST_DOOMED = 4096,
};

static call *find(const calls *c, uint64_t number)
{
    call *found = c->active;
    while (found && found->ref.number != number)
        found = found->next;
    return found;
}

static void discard_record(calls *c, uint32_t neighbour, const record *r)
{
    if (r->eager)
        traffic_refund(c->traffic, neighbour, eager_charge(r));
}

static void remove_call(calls *c, call *gone)
{
    call **at = &c->active;
    while (*at != gone)
        at = &(*at)->next;
    *at = gone->next;
    for (size_t i = 0; i < gone->parked_count; i++) {
        discard_record(c, gone->parked[i].neighbour, &gone->parked[i].entry.record);
        block_release(&c->node->pool, gone->parked[i].entry.owner);
    }
    free(gone->parked);
    free(gone->roll.arrived);
    run_free(gone->run);
    block_release(&c->node->pool, gone->storage);
}

void calls_free(calls *c)
{
    while (c->active)
        remove_call(c, c->active);
    seen_free(&c->over);
    seen_free(&c->aborted);
    free(c->doomed);
}

static void fail_request(local_call *r, const fc_error *why)
{
    r->error = *why;
    r->done = true;
}

static void fail_queued(calls *c, uint64_t first, uint64_t last, const fc_error *why)
{
    c->last_queued = NULL;
    for (local_call **at = &c->queued; *at;) {
        local_call *r = *at;
        if (r->number >= first && r->number <= last) {
            *at = r->next;
            fail_request(r, why);
        } else {
            c->last_queued = r;
            at = &r->next;
        }
    }
}

static void fail_calls(calls *c, uint64_t first, uint64_t last, const fc_error *why)
{
    for (call *at = c->active, *next; at; at = next) {
        next = at->next;
        if (at->ref.number < first || at->ref.number > last)
            continue;
        if (at->request)
            fail_request(at->request, why);
        remove_call(c, at);
    }
    fail_queued(c, first, last, why);
}

static void remember_doom(calls *c, uint64_t number, const fc_error *why)
{
    if (c->doomed_count == MOST_DOOMED)
        node_fail(c->node, FC_TIMEOUT, "%s is %d failed calls behind its peers",
                  label_of(c->node, c->node->self).text, MOST_DOOMED);
    else if (FC_RESERVE(c->doomed, c->doomed_capacity, c->doomed_count + 1))
        c->doomed[c->doomed_count++] = (doomed_call){number, *why};
    else
        node_out_of_memory(c->node);
}

static void abort_from(calls *c, uint64_t number, const fc_error *why, uint32_t source)
{
    if (seen_has(&c->aborted, number) && seen_has(&c->over, number))
        return;
    if (!seen_add(&c->aborted, number) || !seen_add(&c->over, number))
        node_out_of_memory(c->node);
    node_log(c->node, LOG_WARN, "%s", why->text);
    note_writer note;
    note_begin(&note, NOTE_ABORT);
    note_put(&note, number);
    note_put(&note, why->status);
    note_put_text(&note, why->text);
    /* Where our records have gone the news must follow, and the tree may be a slower way. */
    const call *known = find(c, number);
    if (known && known->run)
        group_tell_neighbours(c->group, &note, source);
    else
        group_spread(c->group, &note, source);
    note_discard(&note);

    if (number >= c->next_number && c->node->graph->nodes[c->node->self].role == ROLE_WORKER)
        remember_doom(c, number, why);
    fail_calls(c, number, number, why);
}

void calls_abort(calls *c, uint64_t number, const fc_error *why)
{
    abort_from(c, number, why, NO_NODE);
}

void calls_take_abort(calls *c, uint32_t source, note_reader *note)
{
    fc_error why;
    uint64_t number = note_get(note, UINT64_MAX - 1);
    why.status = (fc_status)note_get(note, FC_PROTOCOL);
    note_get_text(note, why.text, sizeof why.text);
    note->failed |= why.status <= FC_PENDING;
    if (!note->failed)
        abort_from(c, number, &why, source);
}

static call *begin_call(calls *c, const call_ref *ref)
{
    call **at = &c->active;
    while (*at && (*at)->ref.number < ref->number)
        at = &(*at)->next;
    size_t count = 0;
    for (const call *other = c->active; other; other = other->next)
        count++;
    if (count >= MOST_ACTIVE) {
        node_fail(c->node, FC_PROTOCOL, "more than %d calls have reached %s at once", MOST_ACTIVE,
                  label_of(c->node, c->node->self).text);
        return NULL;
    }
    block *storage = block_new(&c->node->pool, sizeof(call));
    if (!storage) {
        node_out_of_memory(c->node);
        return NULL;
    }
    call *begun = (call *)storage->data;
    *begun = (call){.next = *at, .ref = *ref, .storage = storage};
    return *at = begun;
}

static void abort_for_mismatch(calls *c, const call_ref *a, const call_ref *b)
{
    const call_ref *low = a->author < b->author ? a : b, *high = low == a ? b : a;
    fc_error why;
    fc_fail(&why, FC_MISMATCH,
            "workers disagree on call %" PRIu64 ": %s asked for %s, but %s for %s", a->number + 1,
            label_of(c->node, low->author).text, describe(&low->asked).text,
            label_of(c->node, high->author).text, describe(&high->asked).text);
    calls_abort(c, a->number, &why);
}

call *calls_meet(calls *c, const call_ref *ref, uint32_t source)
{
    const graph *g = c->node->graph;
    if (ref->group != 0 || ref->view != 0 || ref->attempt != 0 || ref->author >= g->node_count ||
        !descriptor_is_valid(&ref->asked, g->worker_count)) {
        node_blame(c->node, source, "a call that makes no sense");
        return NULL;
    }
    call *known = find(c, ref->number);
    if (!known) {
        bool over = seen_has(&c->over, ref->number) || ref->number >= c->group->last_calls ||
                    c->node->fault.status != FC_OK;
        return over ? NULL : begin_call(c, ref);
    }
    if (descriptor_equal(&known->ref.asked, &ref->asked))
        return known;
    abort_for_mismatch(c, &known->ref, ref);
    return NULL;
}

uint8_t *calls_landing(calls *c, uint32_t neighbour, const record *r)
{
    call *known = r->kind == RECORD_SEGMENT ? find(c, r->call.number) : NULL;
    if (!known || !known->run || known->ref.plan != r->call.plan ||
        !descriptor_equal(&known->ref.asked, &r->call.asked))
        return NULL;
    return intake_landing(known->run, neighbour, r);
}

static void park(calls *c, call *waiting, uint32_t neighbour, frame_entry *entry)
{
    parked_record kept = {neighbour, *entry};
    entry->owner = NULL;
    if (kept.entry.record.tunnelled) {
        kept.entry.owner = block_copy(&c->node->pool, entry->body, entry->record.length);
        kept.entry.body = kept.entry.owner ? kept.entry.owner->data : NULL;
    }
    if ((kept.entry.owner || !kept.entry.record.tunnelled) &&
        FC_RESERVE(waiting->parked, waiting->parked_capacity, waiting->parked_count + 1)) {
        waiting->parked[waiting->parked_count++] = kept;
    } else {
        block_release(&c->node->pool, kept.entry.owner);
        node_out_of_memory(c->node);
    }
}

/* A call may hold the window. All together hold twice that, the oldest first, and a little more. */
static void share_budget(calls *c)
{
    uint64_t window = c->node->settings.window, left = 2 * window;
    for (const call *at = c->active; at; at = at->next)
        left -= FC_MIN(left, at->budget);
    for (call *at = c->active; at; at = at->next) {
        if (!at->run)
            continue;
        uint64_t wanted = FC_MIN(FC_MAX(at->run->transit_bytes, 1), window);
        uint64_t given = FC_MIN(wanted, FC_MAX(at->budget + left, FC_MAX(window / 64, 1)));
        if (given > at->budget) {
            left -= FC_MIN(left, given - at->budget);
            at->budget = given;
            run_set_budget(at->run, given);
        }
    }
}

static void attach(call *bound)
{
    local_call *r = bound->request;
    bool empty = r->asked.count == 0;
    bound->run->ref.author = bound->ref.author;
    run_attach(bound->run, empty ? &r->token : r->send, empty ? &r->token : r->recv);
}

/* False if the record ended the call. */
static bool feed(calls *c, call *bound, uint32_t neighbour, frame_entry *entry)
{
    fc_error why;
    if (intake_record(bound->run, neighbour, entry, &why) == FC_OK)
        return true;
    if (why.status == FC_MEMORY) {
        node_out_of_memory(c->node);
        return true;
    }
    calls_abort(c, bound->ref.number, &why);
    return false;
}

/* Starts the call's run once its plan and this node's part are known. False if the call ended. */
static bool start_run(calls *c, call *waiting)
{
    if (!waiting->has_plan && waiting->request) {
        const plan_choice *choice = plans_choose(c->plans, &waiting->ref.asked);
        if (choice && choice->failure) {
            calls_abort(c, waiting->ref.number, choice->failure);
            return false;
        }
        waiting->has_plan = choice != NULL;
        waiting->ref.plan = choice ? choice->id : 0;
    }
    const program *p = waiting->has_plan ? plans_find(c->plans, waiting->ref.plan) : NULL;
    if (!p)
        return true;
    if (p->part.kind != descriptor_effective(&waiting->ref.asked).collective) {
        node_blame(c->node, waiting->ref.author, "a call with another collective's plan");
        return true;
    }
    waiting->run = run_new(c->traffic, p, &waiting->ref);
    if (!waiting->run) {
        node_out_of_memory(c->node);
        return true;
    }
    share_budget(c);
    if (waiting->request)
        attach(waiting);
    while (waiting->parked_count > 0) {
        parked_record early = waiting->parked[--waiting->parked_count];
        bool lives = feed(c, waiting, early.neighbour, &early.entry);
        block_release(&c->node->pool, early.entry.owner);
        if (!lives)
            return false;
    }
    return true;
}

void calls_take_record(calls *c, uint32_t neighbour, frame_entry *entry)
{
    const record *r = &entry->record;
    call *met = calls_meet(c, &r->call, neighbour);
    if (met && met->has_plan && met->ref.plan != r->call.plan) {
        node_blame(c->node, neighbour, "a call under another plan");
        return;
    }
    if (met) {
        met->has_plan = true;
        met->ref.plan = r->call.plan;
    }
    c->last_received = c->node->now;
    if (!met || (!met->run && !start_run(c, met)))
        discard_record(c, neighbour, r);
    else if (met->run)
        feed(c, met, neighbour, entry);
    else
        park(c, met, neighbour, entry);
}

void calls_offer_all(calls *c)
{
    for (call *at = c->active; at; at = at->next) {
        for (uint32_t i = 0; at->run && i < at->run->program->part.send_count; i++)
            traffic_offer(c->traffic, at->run, i);
    }
}

void calls_submit(calls *c, local_call *r)
{
    r->number = c->next_number++;
    r->started = c->node->now;
    r->done = false;
    r->token = 0;
    r->next = NULL;
    for (size_t i = 0; i < c->doomed_count; i++) {
        if (c->doomed[i].number == r->number) {
            fail_request(r, &c->doomed[i].error);
            c->doomed[i] = c->doomed[--c->doomed_count];
            return;
        }
    }
    *(c->queued ? &c->last_queued->next : &c->queued) = r;
    c->last_queued = r;
    if (r->time_limit > 0)
        c->next_deadline = fmin(c->next_deadline, r->started + r->time_limit);
}

static bool is_large(const calls *c, const local_call *r)
{
    return descriptor_bytes(&r->asked, c->node->graph->worker_count) > LARGE_BYTES;
}

static bool may_admit(const calls *c, const local_call *r)
{
    size_t admitted = 0, large = 0;
    for (const call *at = c->active; at; at = at->next) {
        admitted += at->request != NULL;
        large += at->request && is_large(c, at->request);
    }
    return admitted < MOST_ADMITTED && (large < MOST_LARGE || !is_large(c, r));
}

static void admit(calls *c)
{
    while (c->queued && may_admit(c, c->queued) && c->node->fault.status == FC_OK) {
        local_call *r = c->queued;
        call_ref ref = {.number = r->number, .asked = r->asked, .author = c->node->self};
        call *met = calls_meet(c, &ref, c->node->self);
        if (!met && c->queued == r)
            node_fail(c->node, FC_PROTOCOL, "call %" PRIu64 " ended at %s before it was made",
                      r->number + 1, label_of(c->node, c->node->self).text);
        if (!met)
            continue;
        c->queued = r->next;
        met->request = r;
        met->ref.author = c->node->self;
        if (met->run)
            attach(met);
    }
}

static void finish(calls *c, call *finished)
{
    local_call *r = finished->request;
    if (r) {
        r->done = true;
        r->error.status = FC_OK;
        r->algorithm = finished->run->program->algorithm;
        r->contributors = finished->run->program->part.shape.contributors;
    }
    if (!seen_add(&c->over, finished->ref.number))
        node_out_of_memory(c->node);
    remove_call(c, finished);
    share_budget(c);
}

/* Fails the calls that can no longer finish. */
static void follow_group(calls *c)
{
    const group *g = c->group;
    if (c->node->fault.status != FC_OK) {
        fail_calls(c, 0, UINT64_MAX, &c->node->fault);
    } else if (g->ending && !calls_are_idle(c)) {
        fc_error why;
        fc_fail(&why, g->leaver == c->node->self ? FC_CANCELLED : FC_PEER_LOST,
                "%s left the group after %" PRIu64 " call%s", label_of(c->node, g->leaver).text,
                g->last_calls, g->last_calls == 1 ? "" : "s");
        fail_calls(c, g->last_calls, UINT64_MAX, &why);
    }
}

void calls_advance(calls *c, int64_t *quota)
{
    bool is_worker = c->node->graph->nodes[c->node->self].role == ROLE_WORKER, again = true;
    while (again) {
        follow_group(c);
        admit(c);
        again = false;
        for (call *at = c->active, *next; at; at = next) {
            next = at->next;
            if (!at->run && !start_run(c, at)) {
                again = true;
            } else if (at->run) {
                run_advance(at->run, quota);
                if (run_is_finished(at->run) && (at->request || !is_worker)) {
                    finish(c, at);
                    again = true;
                }
            }
        }
        again = (again || c->node->fault.status != FC_OK) && !calls_are_idle(c);
    }
}

uint64_t calls_finished(const calls *c)
{
    for (const call *at = c->active; at; at = at->next) {
        if (at->request)
            return at->ref.number;
    }
    return c->queued ? c->queued->number : c->next_number;
}
