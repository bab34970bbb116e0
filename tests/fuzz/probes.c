/* Whole probes. The stations are real but have no connections: their parcels are handed over, and
 * a flood is only counted. */
#include "../algos/graphs.h"
#include "agents/fields.h"
#include "agents/probe/report.h"
#include "agents/probe/station.h"
#include "lies.h"
#include "topology/overlay.h"

enum { MOST_NODES = 4, FLOOD_BYTES = 1000000, MOST_PASSES = 100 };

/* Seconds; far more than the time-outs of all trials together. */
#define FOREVER 1e5

static station stations[MOST_NODES];
static graph overlay;

static bool is_host(uint32_t n)
{
    return overlay.nodes[n].role != ROLE_SWITCH;
}

static void take_note(void *context, uint32_t source, note_reader *note)
{
    uint64_t kind = note_get(note, PROBE_RESULT);
    note->failed |= kind < ORDER_PING; /* the group's own notes are the engine's target's */
    if (!note->failed)
        duties_take_note(context, source, (probe_note)kind, note);
}

static void ignore_tunnel(void *context)
{
    (void)context;
}

static void set_up(station *s, uint32_t self, const key_pair *key, const probe_options *options)
{
    *s = (station){.options = options};
    REQUIRE_OK(graph_copy(&overlay, &s->overlay, &complaint));
    node_init(&s->node, &s->overlay, self, key, &(node_settings){.peer_timeout = 8}, 0);
    REQUIRE_OK(mesh_init(&s->mesh, &s->node, (link_listener){0}, &complaint));
    REQUIRE_OK(courier_init(&s->courier, &s->mesh, (courier_listener){s, take_note, ignore_tunnel},
                            &complaint));
    REQUIRE_OK(group_init(&s->group, &s->courier, &complaint));
    REQUIRE((s->duties = fc_zeroed(s->mesh.neighbour_count, sizeof *s->duties)));
    REQUIRE((s->answers = fc_zeroed(overlay.node_count, sizeof(block *))));
    s->group.open = true;
}

/* Returns whether it had anything to send. */
static bool step(station *s)
{
    bool has_sent = false;
    byte_reader how;
    if (lie_is_due(SITE_UNASKED, &how))
        deliver_made_up_note(&how, &s->courier);
    duties_step(s);
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        peer_link *l = &s->mesh.neighbours[i].link;
        for (size_t k = 0; k < l->queue_count; k++) {
            const queued_record *q = &l->queue[k];
            frame_entry parcel = {.record = q->record, .body = q->body->data, .owner = q->body};
            courier_receive(&stations[l->peer].courier, s->node.self, &parcel);
            block_release(NULL, parcel.owner);
            has_sent = true;
        }
        l->queue_count = 0;
    }
    return has_sent;
}

static bool crosses_bottleneck(uint32_t from, uint32_t to)
{
    return (from < MOST_NODES / 2) != (to < MOST_NODES / 2);
}

static bool floods(uint32_t from, uint32_t to)
{
    const station *s = &stations[from];
    return is_host(from) && mesh_link(&s->mesh, to) && s->duties[s->mesh.place[to]].is_flooded;
}

/* Flows between the two halves of the nodes share a link. */
static void count_floods(void)
{
    uint32_t count = overlay.node_count, crossing = 0;
    for (uint32_t pair = 0; pair < count * count; pair++)
        crossing +=
            floods(pair / count, pair % count) && crosses_bottleneck(pair / count, pair % count);
    for (uint32_t pair = 0; pair < count * count; pair++) {
        uint32_t from = pair / count, to = pair % count;
        if (!floods(from, to))
            continue;
        neighbour_duty *flow = &stations[to].duties[stations[to].mesh.place[from]];
        flow->bytes += FLOOD_BYTES / (crosses_bottleneck(from, to) ? 2 * crossing : 1);
        flow->last_arrival += 0.1;
    }
}

WRAP(fc_status, station_await, (station * s, bool (*condition)(const station *s), double seconds))
{
    REQUIRE(condition || seconds < FOREVER);
    bool has_sent = condition != NULL;
    for (int pass = 0, quiet = 0; condition && quiet < 2;
         pass++, quiet = has_sent ? 0 : quiet + 1) {
        REQUIRE(pass < MOST_PASSES);
        has_sent = false;
        for (uint32_t n = 0; n < overlay.node_count; n++)
            has_sent |= is_host(n) && step(&stations[n]);
    }
    if (!condition)
        count_floods();
    else if (!condition(s))
        node_fail(&s->node, FC_TIMEOUT, "the others are silent");
    return s->node.fault.status;
}

WRAP(fc_status, station_open, (station * *out, const probe_options *options, fc_error *error))
{
    (void)error;
    key_pair keys[MOST_NODES];
    for (uint32_t n = 0; n < overlay.node_count; n++) {
        key_generate(&keys[n]);
        overlay.nodes[n].has_key = is_host(n);
        memcpy(overlay.nodes[n].key, keys[n].public_key, KEY_BYTES);
    }
    for (uint32_t n = 0; n < overlay.node_count; n++) {
        stations[n] = (station){0};
        if (is_host(n))
            set_up(&stations[n], n, &keys[n], options);
    }
    *out = stations;
    return FC_OK;
}

WRAP(void, station_close, (station * s))
{
    (void)s;
}

WRAP(processor_load, processors_look, (processor_watch * w, double now))
{
    (void)w, (void)now;
    return (processor_load){0};
}

/* Whatever the hosts have answered, the result must be an overlay. */
static void check_report(const char *text)
{
    json_t *report = json_loads(text, 0, NULL);
    const char *written = field_text(report, "overlay");
    graph measured;
    REQUIRE_OK(overlay_parse(written, strlen(written), "the result", &measured, &complaint));
    graph_free(&measured);
    json_decref(report);
}

WRAP(fc_status, probe_report,
     (const inquiry *q, const findings *found, double seconds, char **json, fc_error *error))
{
    fc_status status = __real_probe_report(q, found, seconds, json, error);
    REQUIRE(status == FC_OK);
    check_report(*json);
    return status;
}

/* Listed links with a relay and a switch, or a mesh whose paths are unknown. */
static bool play_probe(unsigned scene)
{
    static const char listed[] =
        "{fedcomm: 1, nodes: [{name: a}, {name: r, role: relay}, {name: b}, {name: s, role: "
        "switch}],"
        " links: [{between: [a, r]}, {between: [r, s]}, {between: [s, b]}]}";
    if (scene == 0)
        REQUIRE_OK(overlay_parse(listed, strlen(listed), "listed", &overlay, &complaint));
    else
        overlay = mesh_graph(scene == 1 ? 2 : MOST_NODES);
    char *report = NULL;
    bool went_well = is_taken(probe_run(&(probe_options){.seconds = 0.3}, &report, &complaint));
    for (uint32_t n = 0; n < overlay.node_count; n++) {
        const station *s = &stations[n];
        if (went_well && station_has_report(s) && s->node.fault.status == FC_OK)
            REQUIRE(strcmp(s->report, report) == 0);
        if (is_host(n))
            station_free(&stations[n]);
    }
    free(report);
    graph_free(&overlay);
    return went_well;
}

bool fuzz_probe(sample s)
{
    return play_with_lies(s, play_probe, 3, AT(SITE_NUMBER) | AT(SITE_BYTES) | AT(SITE_UNASKED));
}
