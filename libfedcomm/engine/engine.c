#include "libfedcomm/engine/engine.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/engine/watch.h"

/* Bytes to add, copy or seal in one step, so that the sockets are never kept waiting for long. */
enum { STEP_QUOTA = 512 << 10 };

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
        calls_take_abort(&e->calls, source, note);
    else
        watch_take_note(&e->calls, source, kind, note);
}

static void resume_sends(void *context)
{
    engine *e = context;
    calls_offer_all(&e->calls);
}

fc_status engine_init(engine *e, const graph *g, uint32_t self, const key_pair *key,
                      const node_settings *settings, double now, fc_error *error)
{
    memset(e, 0, sizeof *e);
    node_init(&e->node, g, self, key, settings, now);
    e->node.catalogue = algorithm_catalogue();
    e->plans.group = &e->group;
    e->calls =
        (calls){.node = &e->node, .group = &e->group, .plans = &e->plans, .traffic = &e->traffic};
    fc_status status =
        mesh_init(&e->mesh, &e->node, (link_listener){e, find_landing, take_record}, error);
    if (status == FC_OK)
        status = courier_init(&e->courier, &e->mesh, (courier_listener){e, take_note, resume_sends},
                              error);
    if (status == FC_OK)
        status = group_init(&e->group, &e->courier, error);
    if (status == FC_OK && !traffic_init(&e->traffic, &e->mesh, &e->courier))
        status = fc_out_of_memory(error);
    return status;
}

void engine_free(engine *e)
{
    calls_free(&e->calls);
    traffic_free(&e->traffic);
    plans_free(&e->plans);
    group_free(&e->group);
    courier_free(&e->courier);
    mesh_free(&e->mesh);
    node_free(&e->node);
}

double engine_step(engine *e)
{
    mesh_tick(&e->mesh);
    /* Adding and sending have a quota each, so that neither starves the other. */
    int64_t adding = STEP_QUOTA, sending = STEP_QUOTA;
    do
        calls_advance(&e->calls, &adding);
    while (sending > 0 && traffic_pump(&e->traffic, &sending));

    double next = adding > 0 && sending > 0 ? INFINITY : e->node.now;
    next = fmin(next, watch_calls(&e->calls));
    next = fmin(next, group_step(&e->group, calls_are_idle(&e->calls)));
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
    calls_abort(&e->calls, r->number, &why);
}

void engine_leave(engine *e)
{
    node *n = &e->node;
    if (e->group.open && n->graph->nodes[n->self].role == ROLE_WORKER)
        group_leave(&e->group, calls_finished(&e->calls));
    else if (!e->group.ended)
        node_fail(n, FC_PEER_LOST, "%s was stopped", label_of(n, n->self).text);
}
