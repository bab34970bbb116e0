#include "libfedcomm/engine/calls.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/aborts.h"
#include "libfedcomm/engine/board_calls.h"
#include "libfedcomm/engine/budget.h"
#include "libfedcomm/engine/buffers.h"
#include "libfedcomm/engine/catch_up.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/engine/intake.h"

enum {
    MOST_ADMITTED = 16, /* a team's local calls that run at once; later ones queue */
    MOST_LARGE = 2,     /* that is enough to keep the links full */
    LARGE_BYTES = 256 << 10,
    HORIZON = 4 * MOST_ADMITTED,
    FEW_TEAMS = 1024,
};

static void free_team(void *gone)
{
    team *t = gone;
    seen_free(&t->over);
    seen_free(&t->aborted);
    stretches_free(&t->pairs);
    free(t->members.nodes);
    free(t->backlog.records);
    free(t->remembered);
    free(t->late_mismatch);
    free(t->catch_ups);
    free(t);
}

static team *find_or_add_team(calls *c, uint64_t id)
{
    team *t = fc_map_get(&c->teams, id);
    if (t)
        return t;
    t = calloc(1, sizeof *t);
    if (!t || !fc_map_add(&c->teams, id, t)) {
        free(t);
        node_out_of_memory(c->node);
        return NULL;
    }
    t->id = id;
    t->last_calls = UINT64_MAX;
    if (!shelf_take(&c->shelf, t))
        node_out_of_memory(c->node);
    return t;
}

team *calls_team(calls *c, uint64_t id)
{
    team *t = fc_map_get(&c->teams, id);
    return t || group_has_buried(c->group, id) ? t : find_or_add_team(c, id);
}

team *calls_join(calls *c, uint64_t id, const roster *members)
{
    team *t = find_or_add_team(c, id);
    if (!t || t->members.nodes)
        return t;
    if (!roster_copy(&t->members, members)) {
        node_out_of_memory(c->node);
        return NULL;
    }
    t->members_hash = roster_hash(members);
    t->rank = roster_rank(members, c->node->self);
    t->departures_seen = 0;
    return t;
}

team *calls_join_pair(calls *c, team *parent, uint64_t id, uint32_t ends[2])
{
    if (parent == c->everyone || stretches_set(&parent->pairs, (stretch){id, id, 1}))
        return calls_join(c, id, &(roster){ends, 2, true});
    node_out_of_memory(c->node);
    return NULL;
}

bool calls_init(calls *c)
{
    const graph *g = c->node->graph;
    c->everyone = calls_join(c, EVERYONE, &(roster){g->workers, g->worker_count, false});
    return c->everyone != NULL;
}

static void discard_record(calls *c, uint32_t neighbour, const record *r)
{
    if (r->eager)
        traffic_refund(c->traffic, neighbour, eager_charge(r));
}

void calls_drop_parked(calls *c, parking *p)
{
    for (size_t i = 0; i < p->count; i++) {
        discard_record(c, p->records[i].neighbour, &p->records[i].entry.record);
        block_release(&c->node->pool, p->records[i].entry.owner);
    }
    free(p->records);
    *p = (parking){0};
}

void calls_remove(calls *c, call *gone)
{
    call **at = &c->active;
    while (*at != gone)
        at = &(*at)->next;
    *at = gone->next;
    if (c->cursor == gone)
        c->cursor = gone->next;
    if (c->rounds && (gone->run || gone->outcome == ROUND_FAILED))
        rounds_add(c->rounds, gone, c->node);
    calls_drop_parked(c, &gone->parked);
    free(gone->roll.arrived);
    run_free(gone->run);
    catch_up_free(c, gone->catch_up, gone->request ? &gone->request->error : NULL);
    block_release(&c->node->pool, gone->storage);
}

void calls_forget_team(calls *c, uint64_t id)
{
    team *t = fc_map_take(&c->teams, id);
    for (call *at = c->active, *next; at; at = next) {
        next = at->next;
        if (at->team == t)
            calls_remove(c, at);
    }
    for (size_t i = c->doomed_count; i-- > 0;) {
        if (c->doomed[i].team == id)
            c->doomed[i] = c->doomed[--c->doomed_count];
    }
    team **link = &c->waiting;
    while (*link && *link != t)
        link = &(*link)->next_waiting;
    if (*link)
        *link = t->next_waiting;
    calls_drop_parked(c, &t->backlog);
    free_team(t);
    budget_share(c);
}

bool calls_forget_pairs(calls *c, const stretches *ids)
{
    const fc_map *teams = &c->teams;
    if (ids->count == 0)
        return true;
    for (size_t i = 0; i < teams->capacity; i++) {
        const team *t = teams->slots[i].value;
        if (t && t->members.nodes && stretches_get(ids, t->id) &&
            (!t->members.is_pair || calls_finished(c, t) < t->next_number))
            return false;
    }
    for (size_t i = 0; i < teams->capacity; i++) {
        while (teams->slots[i].value && stretches_get(ids, teams->slots[i].key))
            calls_forget_team(c, teams->slots[i].key); /* another may take its slot */
    }
    for (size_t i = c->doomed_count; i-- > 0;) {
        if (stretches_get(ids, c->doomed[i].team))
            c->doomed[i] = c->doomed[--c->doomed_count];
    }
    stretch *list = stretches_list(ids);
    bool has_memory = list != NULL;
    for (size_t i = 0; has_memory && i < ids->count; i++)
        has_memory = shelf_drop(&c->shelf, list[i]);
    free(list);
    if (!has_memory)
        node_out_of_memory(c->node);
    return true;
}

static bool may_shelve(const team *t)
{
    return t && !t->has_calls && !t->is_waiting && t->quit_count == 0 &&
           (!t->members.nodes || t->members.is_pair);
}

void calls_shelve_teams(calls *c)
{
    fc_map *teams = &c->teams;
    if (teams->count < FEW_TEAMS || teams->count < FC_MAX(2 * c->teams_kept, teams->capacity / 8))
        return;
    for (call *at = c->active; at; at = at->next)
        at->team->has_calls = true;
    for (size_t i = 0; i < teams->capacity; i++) {
        /* One that cannot be shelved for want of memory simply stays. */
        while (may_shelve(teams->slots[i].value) && shelf_put(&c->shelf, teams->slots[i].value))
            free_team(fc_map_take(teams, teams->slots[i].key));
    }
    for (call *at = c->active; at; at = at->next)
        at->team->has_calls = false;
    c->teams_kept = teams->count;
}

void calls_free(calls *c)
{
    for (team *t = c->waiting; t; t = t->next_waiting) {
        calls_drop_parked(c, &t->backlog);
        t->queued = NULL;
    }
    for (call *at = c->active; at; at = at->next)
        at->request = NULL;
    while (c->active)
        calls_remove(c, c->active);
    fc_map_free(&c->teams, free_team);
    shelf_free(&c->shelf);
    board_free(&c->board);
    free(c->doomed);
}

call *calls_find(const calls *c, uint64_t team_id, uint64_t number)
{
    call *found = c->active;
    while (found && (found->ref.number != number || found->ref.group != team_id))
        found = found->next;
    return found;
}

uint64_t calls_finished(const calls *c, const team *t)
{
    for (const call *at = c->active; at; at = at->next) {
        if (at->team == t && at->request)
            return at->ref.number;
    }
    return t->queued ? t->queued->number : t->next_number;
}

/* The horizon moves in strides, so that a long backlog is not read through for every call. */
static bool is_within_horizon(const calls *c, team *t, uint64_t number)
{
    if (number < t->horizon)
        return true;
    uint64_t oldest = t->backlog.count > 0 ? FC_MIN(number, t->first_in_backlog) : number;
    aborts_review_departures(c, t);
    if (t->members.nodes && t->rank != NO_NODE && calls_finished(c, t) < t->last_calls)
        oldest = FC_MIN(oldest, calls_finished(c, t));
    for (const call *at = c->active; at; at = at->next)
        oldest = at->team == t ? FC_MIN(oldest, at->ref.number) : oldest;
    if (oldest + HORIZON / 2 >= t->horizon)
        t->horizon = oldest + HORIZON;
    return number < t->horizon;
}

static call *begin_call(calls *c, team *t, const call_ref *ref)
{
    call **at = &c->active;
    while (*at && ((*at)->team != t || (*at)->ref.number < ref->number))
        at = &(*at)->next;
    block *storage = block_new(&c->node->pool, sizeof(call));
    if (!storage) {
        node_out_of_memory(c->node);
        return NULL;
    }
    call *begun = (call *)storage->data;
    *begun = (call){.next = *at,
                    .team = t,
                    .ref = *ref,
                    .began = c->node->now,
                    .outcome = ROUND_ABANDONED,
                    .storage = storage};
    return *at = begun;
}

static bool is_over(const calls *c, const team *t, uint64_t number)
{
    return seen_has(&t->over, number) || c->node->fault.status != FC_OK ||
           (t == c->everyone && number >= c->group->last_calls);
}

call *calls_meet(calls *c, const call_ref *ref, uint32_t source)
{
    if (ref->view != c->node->view || ref->attempt != 0 ||
        ref->author >= c->node->graph->node_count || !descriptor_makes_sense(&ref->asked)) {
        node_blame(c->node, source, "a call that makes no sense");
        return NULL;
    }
    call *known = calls_find(c, ref->group, ref->number);
    if (known && descriptor_equal(&known->ref.asked, &ref->asked))
        return known;
    if (known) {
        abort_for_mismatch(c, known->team, &known->ref, ref);
        return NULL;
    }
    team *t = calls_team(c, ref->group);
    if (t && is_over(c, t, ref->number))
        aborts_compare_finished(c, t, ref);
    else if (t && is_within_horizon(c, t, ref->number))
        return begin_call(c, t, ref);
    return NULL;
}

uint8_t *calls_landing(calls *c, uint32_t neighbour, const record *r)
{
    call *known = r->kind == RECORD_SEGMENT ? calls_find(c, r->call.group, r->call.number) : NULL;
    if (!known || !known->run || known->ref.plan != r->call.plan ||
        !descriptor_equal(&known->ref.asked, &r->call.asked))
        return NULL;
    return intake_landing(known->run, neighbour, r);
}

/* False if the failure ended the call. */
static bool survives(calls *c, call *bound, fc_status status, const fc_error *why)
{
    if (status == FC_MEMORY)
        node_out_of_memory(c->node);
    else if (status != FC_OK)
        calls_abort(c, bound->team, bound->ref.number, why);
    return status == FC_OK || status == FC_MEMORY;
}

static bool attach(calls *c, call *bound)
{
    local_call *r = bound->request;
    call_buffers one_byte = {.send = &r->token, .recv = &r->token};
    fc_error why;
    bound->run->ref.author = bound->ref.author;
    /* A peer may have named the plan, and the buffers are sized for the caller's team. */
    fc_status status =
        roster_equal(&bound->run->program->members, &bound->team->members)
            ? run_attach(bound->run, descriptor_is_empty(&r->asked) ? &one_byte : &r->buffers, &why)
            : fc_fail(&why, FC_PROTOCOL,
                      "call %" PRIu64 " came to %s with a plan for other workers", r->number + 1,
                      label_of(c->node, c->node->self).text);
    return survives(c, bound, status, &why);
}

static bool feed(calls *c, call *bound, uint32_t neighbour, frame_entry *entry)
{
    fc_error why;
    return survives(c, bound, intake_record(bound->run, neighbour, entry, &why), &why);
}

static bool fits_plan(const call_ref *ref, const program *p)
{
    descriptor d = descriptor_effective(&ref->asked);
    return descriptor_is_valid(&d, p->members.size) && p->part.kind == d.collective &&
           p->part.root == d.root && p->owner == (p->members.is_pair ? EVERYONE : ref->group);
}

/* Starts the call's run once its plan and this node's part are known. False if the call ended. */
static bool start_run(calls *c, call *waiting)
{
    if (!waiting->has_plan && waiting->request) {
        const plan_choice *choice =
            plans_choose(c->plans, waiting->team, &waiting->ref.asked, waiting->request->schedule);
        if (choice && choice->failure) {
            calls_abort(c, waiting->team, waiting->ref.number, choice->failure);
            return false;
        }
        waiting->has_plan = choice != NULL;
        waiting->ref.plan = choice ? choice->id : 0;
    }
    const program *p = waiting->has_plan ? plans_find(c->plans, waiting->ref.plan) : NULL;
    if (!p)
        return true;
    if (!fits_plan(&waiting->ref, p)) {
        node_blame(c->node, waiting->ref.author, "a call with another collective's plan");
        return true;
    }
    waiting->run = run_new(c->traffic, p, &waiting->ref);
    if (!waiting->run) {
        node_out_of_memory(c->node);
        return true;
    }
    waiting->run->may_skip = catch_up_applies(waiting);
    budget_share(c);
    if (waiting->request && !attach(c, waiting))
        return false;
    while (waiting->parked.count > 0) {
        parked_record early = waiting->parked.records[--waiting->parked.count];
        bool lives = feed(c, waiting, early.neighbour, &early.entry);
        block_release(&c->node->pool, early.entry.owner);
        if (!lives)
            return false;
    }
    return true;
}

static void mark_waiting(calls *c, team *t)
{
    if (t->is_waiting)
        return;
    t->is_waiting = true;
    t->next_waiting = c->waiting;
    c->waiting = t;
}

static void set_aside(calls *c, uint32_t neighbour, frame_entry *entry)
{
    const call_ref *ref = &entry->record.call;
    team *t = fc_map_get(&c->teams, ref->group);
    if (!t || is_over(c, t, ref->number)) {
        discard_record(c, neighbour, &entry->record);
        return;
    }
    if (t->backlog.count == 0 || ref->number < t->first_in_backlog)
        t->first_in_backlog = ref->number;
    if (!parking_add(&t->backlog, neighbour, entry, &c->node->pool))
        node_out_of_memory(c->node);
    mark_waiting(c, t);
}

void calls_take_record(calls *c, uint32_t neighbour, frame_entry *entry)
{
    const record *r = &entry->record;
    call *met = calls_meet(c, &r->call, neighbour);
    c->last_received = c->node->now;
    if (!met) {
        set_aside(c, neighbour, entry);
        return;
    }
    if (met->has_plan && met->ref.plan != r->call.plan) {
        node_blame(c->node, neighbour, "a call under another plan");
        return;
    }
    met->has_plan = true;
    met->ref.plan = r->call.plan;
    if (!met->run && !start_run(c, met))
        discard_record(c, neighbour, r);
    else if (met->run)
        feed(c, met, neighbour, entry);
    else if (!parking_add(&met->parked, neighbour, entry, &c->node->pool))
        node_out_of_memory(c->node);
}

/* What is still past the horizon goes back into the backlog. */
static void take_backlog(calls *c, team *t)
{
    while (t->backlog.count > 0 &&
           (is_over(c, t, t->first_in_backlog) || is_within_horizon(c, t, t->first_in_backlog))) {
        parking taken = t->backlog;
        t->backlog = (parking){0};
        for (parked_record *p = taken.records; p < taken.records + taken.count; p++) {
            if (p->entry.record.call.number < t->horizon)
                calls_take_record(c, p->neighbour, &p->entry);
            else
                set_aside(c, p->neighbour, &p->entry);
            block_release(&c->node->pool, p->entry.owner);
        }
        free(taken.records);
    }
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
    team *t = r->team = r->team ? r->team : c->everyone;
    r->number = t->next_number++;
    r->started = c->node->now;
    r->done = false;
    r->token = 0;
    r->next = NULL;
    if (aborts_meet_doom(c, r))
        return;
    *(t->queued ? &t->last_queued->next : &t->queued) = r;
    t->last_queued = r;
    mark_waiting(c, t);
    if (r->time_limit > 0)
        c->next_deadline = fmin(c->next_deadline, r->started + r->time_limit);
}

static bool is_large(const local_call *r)
{
    return descriptor_bytes(&r->asked, r->team->members.size) > LARGE_BYTES;
}

static bool may_admit(const calls *c, const local_call *r)
{
    size_t admitted = 0, large = 0;
    for (const call *at = c->active; at; at = at->next) {
        if (at->request && at->team == r->team) {
            admitted++;
            large += is_large(at->request);
        }
    }
    return admitted < MOST_ADMITTED && (large < MOST_LARGE || !is_large(r)) &&
           is_within_horizon(c, r->team, r->number);
}

static void admit(calls *c, team *t)
{
    while (t->queued && may_admit(c, t->queued) && c->node->fault.status == FC_OK) {
        local_call *r = t->queued;
        call_ref ref = {.group = t->id,
                        .view = c->node->view,
                        .number = r->number,
                        .asked = r->asked,
                        .author = c->node->self};
        call *met = calls_meet(c, &ref, c->node->self);
        if (!met && t->queued == r)
            node_fail(c->node, FC_PROTOCOL, "call %" PRIu64 " ended at %s before it was made",
                      r->number + 1, label_of(c->node, c->node->self).text);
        if (!met)
            continue;
        t->queued = r->next;
        met->request = r;
        met->ref.author = c->node->self;
        if (met->run)
            attach(c, met);
    }
}

static void serve_waiting_teams(calls *c)
{
    for (team *t = c->waiting; t; t = t->next_waiting) {
        take_backlog(c, t);
        admit(c, t);
        take_backlog(c, t);
    }
    for (team **at = &c->waiting; *at;) {
        team *t = *at;
        t->is_waiting = t->queued || t->backlog.count > 0;
        if (t->is_waiting)
            at = &t->next_waiting;
        else
            *at = t->next_waiting;
    }
}

static void finish(calls *c, call *finished)
{
    local_call *r = finished->request;
    if (r) {
        r->done = true;
        r->error.status = FC_OK;
        r->algorithm = finished->run->program->algorithm;
        r->plan_hash = finished->run->program->hash;
        r->bytes_sent = finished->run->bytes_sent;
        aborts_remember_finished(c, finished);
    }
    if (!seen_add(&finished->team->over, finished->ref.number))
        node_out_of_memory(c->node);
    finished->outcome = ROUND_DONE;
    calls_remove(c, finished);
    budget_share(c);
}

/* Whether the call ended, or did something else that may let others go on. */
static bool advance_call(calls *c, call *at, int64_t *quota)
{
    if (is_board_call(c, at))
        return board_call_advance(c, at);
    if (!at->run && !start_run(c, at))
        return true;
    if (!at->run)
        return false;
    if (budget_is_stale(c, at))
        budget_share(c);
    run_advance(at->run, quota);
    if (!run_is_finished(at->run) || (!at->request && at->run->program->rank != NO_NODE))
        return false;
    catch_up_state state = at->run->may_skip ? catch_up_step(c, at) : CATCH_UP_DONE;
    if (state == CATCH_UP_DONE)
        finish(c, at);
    return state != CATCH_UP_WAITING;
}

void calls_advance(calls *c, int64_t *quota)
{
    for (bool again = true; again;) {
        aborts_follow_group(c);
        serve_waiting_teams(c);
        again = false;
        for (call *at = c->active; at; at = c->cursor) {
            c->cursor = at->next;
            again |= advance_call(c, at, quota);
        }
        again |= aborts_follow_group(c);
        again &= !calls_are_idle(c);
    }
}
