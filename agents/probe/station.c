#include "agents/probe/station.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/host/identity.h"

#define LONGEST_SLEEP 1.0

static uint8_t *find_landing(void *context, uint32_t neighbour, const record *r)
{
    (void)neighbour;
    station *s = context;
    return r->kind == RECORD_SEGMENT ? s->landing : NULL;
}

static void take_record(void *context, uint32_t neighbour, frame_entry *entry)
{
    station *s = context;
    if (entry->record.kind == RECORD_PARCEL) {
        courier_receive(&s->courier, neighbour, entry);
        return;
    }
    neighbour_duty *from = &s->duties[s->mesh.place[neighbour]];
    from->bytes += entry->record.length;
    from->last_arrival = clock_now();
}

static void take_note(void *context, uint32_t source, note_reader *note)
{
    station *s = context;
    uint64_t kind = note_get(note, PROBE_RESULT);
    if (note->failed)
        return;
    if (kind < ORDER_PING)
        group_take_note(&s->group, source, (note_kind)kind, note);
    else
        duties_take_note(s, source, (probe_note)kind, note);
}

static void ignore_tunnel(void *context)
{
    (void)context;
}

/* A host of any role probes. */
static fc_status find_identity(const settings *given, graph *overlay, identity *who,
                               fc_error *error)
{
    if (given->token)
        return fc_fail(error, FC_CONFIG,
                       "only the nodes that an overlay lists can probe; give the overlay and a "
                       "key, and no FEDCOMM_TOKEN");
    if (identity_find(given, true, overlay, who, error) == FC_OK)
        return FC_OK;
    if (who->self >= overlay->node_count || overlay->nodes[who->self].role == ROLE_WORKER)
        return error->status;
    graph_free(overlay);
    return identity_find(given, false, overlay, who, error);
}

static fc_status start_node(station *s, settings *given, fc_error *error)
{
    given->node.is_elastic = false;
    identity who = {.self = NO_NODE, .held_port = -1};
    fc_status status = security_init(error);
    if (status == FC_OK)
        status = find_identity(given, &s->overlay, &who, error);
    if (status == FC_OK)
        node_init(&s->node, &s->overlay, who.self, &who.key, &given->node, clock_now());
    identity_clear(&who);
    s->node.catalogue = algorithm_catalogue();
    s->node.digest[0] ^= 1; /* so that no trainer or agent takes a probe for its peer */
    return status;
}

static fc_status start(station *s, fc_error *error)
{
    link_listener records = {.context = s, .landing = find_landing, .deliver = take_record};
    courier_listener notes = {.context = s, .note = take_note, .tunnel_ready = ignore_tunnel};
    settings given;
    if (settings_read(&s->options->config, &given, error) || start_node(s, &given, error) ||
        mesh_init(&s->mesh, &s->node, records, error) ||
        courier_init(&s->courier, &s->mesh, notes, error) ||
        group_init(&s->group, &s->courier, error))
        return error->status;
    s->duties = fc_zeroed(s->mesh.neighbour_count, sizeof *s->duties);
    s->answers = fc_zeroed(s->overlay.node_count, sizeof *s->answers);
    if (!s->duties || !s->answers)
        return fc_out_of_memory(error);
    return transport_open(&s->transport, &s->mesh, NULL, given.proxy, error);
}

void station_free(station *s)
{
    for (uint32_t n = 0; s->answers && n < s->overlay.node_count; n++)
        block_release(&s->node.pool, s->answers[n]);
    free((void *)s->answers);
    free(s->duties);
    free(s->report);
    group_free(&s->group);
    courier_free(&s->courier);
    mesh_free(&s->mesh);
    node_free(&s->node);
    graph_free(&s->overlay);
}

static void destroy(station *s)
{
    transport_close(s->transport);
    station_free(s);
    free(s);
}

fc_status station_open(station **out, const probe_options *options, fc_error *error)
{
    station *s = calloc(1, sizeof *s);
    if (!s)
        return fc_out_of_memory(error);
    s->options = options;
    fc_status status = start(s, error);
    if (status == FC_OK)
        *out = s;
    else
        destroy(s);
    return status;
}

/* Returns when it next needs one. */
static double turn(station *s)
{
    s->node.now = clock_now();
    transport_receive(s->transport);
    mesh_tick(&s->mesh);
    double due = duties_step(s) ? s->node.now : INFINITY;
    due = fmin(due, group_step(&s->group, station_has_report(s), -INFINITY));
    due = fmin(due, mesh_flush(&s->mesh));
    return fmin(due, transport_perform(s->transport));
}

static void await_news(station *s, double until)
{
    struct pollfd polled[TRANSPORT_MAX_POLLED];
    size_t count = transport_descriptors(s->transport, polled);
    double seconds = fmin(fmax(until - clock_now(), 0), LONGEST_SLEEP);
    if (poll(polled, count, (int)ceil(seconds * 1e3)) > 0)
        transport_signalled(s->transport, polled, count);
}

fc_status station_await(station *s, bool (*condition)(const station *s), double seconds)
{
    double until = clock_now() + seconds;
    for (;;) {
        double due = turn(s);
        if (s->node.fault.status != FC_OK || (condition && condition(s)) || s->node.now >= until)
            return s->node.fault.status;
        await_news(s, fmin(due, until));
    }
}

void station_announce(station *s, const note_writer *note)
{
    courier_send(&s->courier, s->node.self, note);
}

void station_close(station *s)
{
    if (s->node.fault.status == FC_OK && s->node.self == s->group.leader)
        group_leave(&s->group, NULL, 0);
    double due = turn(s);
    while (!group_is_settled(&s->group)) {
        await_news(s, due);
        due = turn(s);
    }
    destroy(s);
}
