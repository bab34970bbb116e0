#include "libfedcomm/engine/engine.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/engine/aborts.h"
#include "libfedcomm/engine/catch_up.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/engine/disband.h"
#include "libfedcomm/engine/summons.h"
#include "libfedcomm/engine/watch.h"

/* Bytes to add, copy or seal in one step, so that the sockets are never kept waiting for long. */
enum { STEP_QUOTA = 256 << 10 };

/* A worker with nothing to send or receive may leave just before two others begin to. */
#define FIRST_MESSAGE_GRACE 0.5

static uint8_t *find_landing(void *context, uint32_t neighbour, const record *r)
{
    engine *e = context;
    return calls_landing(&e->calls, neighbour, r);
}

static void take_record(void *context, uint32_t neighbour, frame_entry *entry)
{
    engine *e = context;
    if (entry->record.kind == RECORD_PARCEL)
        courier_receive(&e->courier, neighbour, entry);
    else if (entry->record.kind == RECORD_REFUND)
        traffic_take_refund(&e->traffic, neighbour, entry->record.offset);
    else
        calls_take_record(&e->calls, neighbour, entry);
}

static void take_note(void *context, uint32_t source, note_reader *note)
{
    engine *e = context;
    note_kind kind = (note_kind)note_get(note, NOTE_KIND_COUNT - 1);
    if (note->failed)
        return;
    if (kind < NOTE_NEED_PLAN)
        group_take_note(&e->group, source, kind, note);
    else if (kind < NOTE_ABORT)
        plans_take_note(&e->plans, source, kind, note);
    else if (kind == NOTE_ABORT)
        aborts_take_note(&e->calls, source, note);
    else if (kind == NOTE_MISSED)
        catch_up_take_note(&e->calls, source, note);
    else if (kind == NOTE_SUMMONS)
        summons_take_note(&e->summonses, &e->group, source, note);
    else if (kind <= NOTE_DISBAND)
        disband_take_note(e, source, kind, note);
    else if (kind < NOTE_HOLDING)
        watch_take_note(&e->calls, source, kind, note);
    else if (e->take_elastic_note)
        e->take_elastic_note(e->mesh.listener.context, source, kind, note);
    else
        note->failed = true;
}

static void resume_sends(void *context)
{
    engine *e = context;
    calls_offer_all(&e->calls);
}

fc_status engine_begin_view(engine *e, uint64_t first_call, fc_error *error)
{
    e->plans.group = &e->group;
    e->calls = (calls){.node = &e->node,
                       .group = &e->group,
                       .plans = &e->plans,
                       .traffic = &e->traffic,
                       .rounds = e->rounds};
    fc_status status =
        courier_init(&e->courier, &e->mesh, (courier_listener){e, take_note, resume_sends}, error);
    if (status == FC_OK)
        status = group_init(&e->group, &e->courier, error);
    if (status != FC_OK)
        return status;
    if (!traffic_init(&e->traffic, &e->mesh, &e->courier) || !calls_init(&e->calls))
        return fc_out_of_memory(error);
    e->calls.everyone->next_number = first_call;
    return FC_OK;
}

void engine_end_view(engine *e)
{
    calls_free(&e->calls);
    traffic_free(&e->traffic);
    plans_free(&e->plans);
    group_free(&e->group);
    courier_free(&e->courier);
    fc_map_free(&e->summonses, free);
    e->summonses = (fc_map){0};
    e->calls = (calls){0};
    e->traffic = (traffic){0};
    e->plans = (plans){0};
    e->group = (group){0};
    e->courier = (courier){0};
}

fc_status engine_init(engine *e, const graph *g, uint32_t self, const key_pair *key,
                      const node_settings *settings, double now, fc_error *error)
{
    memset(e, 0, sizeof *e);
    node_init(&e->node, g, self, key, settings, now);
    e->node.catalogue = algorithm_catalogue();
    link_listener listener = {.context = e, .landing = find_landing, .deliver = take_record};
    fc_status status = mesh_init(&e->mesh, &e->node, listener, error);
    return status == FC_OK && !settings->is_elastic ? engine_begin_view(e, 0, error) : status;
}

void engine_keep_rounds(engine *e, round_log *kept)
{
    e->rounds = e->calls.rounds = kept;
}

void engine_free(engine *e)
{
    engine_end_view(e);
    mesh_free(&e->mesh);
    node_free(&e->node);
}

/* One that has failed already needs nobody. */
static bool has_calls_to_make(const team *t, uint64_t end)
{
    uint64_t number = t->next_number;
    while (number < end && seen_has(&t->aborted, number))
        number++;
    return number < end;
}

/* Once a worker has left: when this node has no more calls to expect of its own caller. */
static double end_of_calls(const engine *e)
{
    const group *g = &e->group;
    const graph *overlay = e->node.graph;
    if (g->has_left || overlay->nodes[e->node.self].role != ROLE_WORKER)
        return -INFINITY;
    if (!g->ending || has_calls_to_make(e->calls.everyone, g->last_calls))
        return INFINITY;
    if (g->has_teams)
        return INFINITY;
    if (e->calls.failed_for_leaver || overlay->worker_count - g->departure_count < 2)
        return -INFINITY;
    return g->ending_since + FIRST_MESSAGE_GRACE;
}

static void open_board(engine *e)
{
    if (e->group.open && !e->calls.board.mesh && !board_open(&e->calls.board, &e->group))
        node_out_of_memory(&e->node);
}

bool engine_has_news(const engine *e, uint64_t board_mark)
{
    const shared_region *ours = e->mesh.slots.view.region;
    return ours && (bell_has_rung(ours) ||
                    (board_mark && board_awaited(&e->calls.board, board_mark) == NO_NODE));
}

bool engine_fall_asleep(const engine *e, uint64_t board_mark)
{
    shared_region *ours = e->mesh.slots.view.region;
    return !ours || (bell_fall_asleep(ours, board_mark ? BELL_ASLEEP_AT_BOARD : BELL_ASLEEP) &&
                     !engine_has_news(e, board_mark));
}

double engine_work(engine *e)
{
    open_board(e);
    calls_shelve_teams(&e->calls);
    /* Adding and sending have a quota each, so that neither starves the other. */
    int64_t adding = STEP_QUOTA, sending = STEP_QUOTA;
    do
        calls_advance(&e->calls, &adding);
    while (sending > 0 && traffic_pump(&e->traffic, &sending));

    double next = adding > 0 && sending > 0 ? INFINITY : e->node.now;
    next = fmin(next, watch_calls(&e->calls));
    double free_at = end_of_calls(e);
    next = free_at > e->node.now ? fmin(next, free_at) : next;
    bool idle = calls_are_idle(&e->calls) && free_at <= e->node.now;
    return fmin(next, group_step(&e->group, idle, calls_last_moved(&e->calls)));
}

double engine_step(engine *e)
{
    mesh_tick(&e->mesh);
    double next = engine_work(e);
    next = fmin(next, mesh_flush(&e->mesh));
    bool failure_pending =
        e->node.fault.status != FC_OK && (!e->group.said_failed || !calls_are_idle(&e->calls));
    return failure_pending ? e->node.now : next;
}

void engine_cancel(engine *e, const local_call *r)
{
    if (r->done)
        return;
    fc_error why;
    fc_fail(&why, FC_CANCELLED, "%s cancelled call %" PRIu64, label_of(&e->node, e->node.self).text,
            r->number + 1);
    calls_abort(&e->calls, r->team, r->number, &why);
}

team *engine_join(engine *e, uint64_t id, const roster *members)
{
    e->group.has_teams = true;
    return calls_join(&e->calls, id, members);
}

static bool has_room_for(const calls *c, uint64_t id)
{
    return c->teams.count + c->shelf.ids.count < MOST_TEAM_ENTRIES || fc_map_get(&c->teams, id) ||
           stretches_get(&c->shelf.ids, id);
}

void engine_submit_message(engine *e, team *parent, uint32_t sender, uint32_t receiver,
                           uint32_t tag, local_call *r)
{
    uint64_t id = team_pair_id(parent->id, TEAM_FOR_MESSAGES, sender, receiver, tag);
    uint32_t ends[] = {parent->members.nodes[sender], parent->members.nodes[receiver]};
    e->group.has_teams = r->done = true;
    if (!has_room_for(&e->calls, id))
        fc_fail(&r->error, FC_INVALID,
                "%s cannot take the new tag %u: it keeps track of %d tags already; use tags "
                "again, or count them up by one",
                label_of(&e->node, e->node.self).text, tag, MOST_TEAM_ENTRIES);
    else if ((r->team = calls_join_pair(&e->calls, parent, id, ends)))
        calls_submit(&e->calls, r);
    else
        fc_out_of_memory(&r->error);
}

static void leave_teams(engine *e)
{
    const fc_map *teams = &e->calls.teams;
    size_t count = e->calls.shelf.ids.count, capacity = count;
    stretch *finished = shelf_list_calls(&e->calls.shelf);
    if (!finished || !FC_RESERVE(finished, capacity, count + teams->count)) {
        free(finished);
        node_out_of_memory(&e->node);
        return;
    }
    for (size_t i = 0; i < teams->capacity; i++) {
        const team *t = teams->slots[i].value;
        if (t)
            finished[count++] = (stretch){t->id, t->id, calls_finished(&e->calls, t)};
    }
    group_leave(&e->group, finished, count);
    free(finished);
}

static bool has_met_anybody(const mesh *m)
{
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        if (m->neighbours[i].link.peer_incarnation)
            return true;
    }
    return false;
}

void engine_leave(engine *e)
{
    node *n = &e->node;
    if (e->group.open && n->graph->nodes[n->self].role == ROLE_WORKER)
        leave_teams(e);
    else if (n->fault.status == FC_OK && !has_met_anybody(&e->mesh))
        e->group.ended = true;
    else if (!e->group.ended)
        node_fail(n, FC_PEER_LOST, "%s was stopped", label_of(n, n->self).text);
}
