#include "libfedcomm/elastic/measuring.h"

#include <stdlib.h>

#include "base/array.h"

#define SHORTEST_ROUND 0.5 /* seconds */

uint64_t measuring_next_round(elastic *e)
{
    business *b = &e->business;
    const graph *g = &e->terrain->graph;
    if (b->loads_awaited > 0 || e->node->now < b->round_began + SHORTEST_ROUND ||
        e->node->settings.pins_plan)
        return b->round;
    b->round_began = e->node->now;
    for (uint32_t n = 0; n < g->node_count; n++)
        b->loads_awaited += g->nodes[n].role != ROLE_SWITCH;
    return b->round + 1;
}

void measuring_report(elastic *e, uint64_t round)
{
    mesh *m = e->mesh;
    e->business.round = round;
    if (e->node->settings.pins_plan)
        return;
    uint8_t *bytes = fc_zeroed(m->neighbour_count, (size_t)6 * VARINT_MAX), *at = bytes;
    if (!bytes) {
        node_out_of_memory(e->node);
        return;
    }
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        peer_link *l = &m->neighbours[i].link;
        if (l->load.bytes > 0) {
            at = put_varint(put_varint(at, l->peer), l->load.bytes);
            at = put_varint(at, (uint64_t)(l->load.active_seconds * 1e6));
            at = put_varint(at, (uint64_t)(l->load.held_seconds * 1e6));
            at = put_varint(at, (uint64_t)(l->load.queued_seconds * 1e6));
            at = put_varint(at, (uint64_t)(l->load.backlog_seconds * 1e6));
        }
        l->load = (link_load){0};
    }
    note_writer note;
    note_begin(&note, NOTE_LOADS);
    note_put_bytes(&note, bytes, (size_t)(at - bytes));
    free(bytes);
    courier_send(&e->engine->courier, e->engine->group.leader, &note);
    note_discard(&note);
}

static void tell_of(const elastic *e, const speed *s)
{
    const graph_node *nodes = e->overlay.nodes;
    if (s->from == s->to)
        node_log(e->node, LOG_INFO, "the next plan takes %s at %.0f%% of its bandwidth",
                 nodes[s->from].name, s->share * 100);
    else
        node_log(e->node, LOG_INFO,
                 "the next plan takes the link from %s to %s at %.0f%% of its rate",
                 nodes[s->from].name, nodes[s->to].name, s->share * 100);
}

/* The reports come just after a commit, so little of the next call is lost to a new view. */
static void end_round(elastic *e)
{
    business *b = &e->business;
    if (!drift_judge(&b->drift, &e->terms.speeds, &b->speeds))
        node_out_of_memory(e->node);
    for (size_t i = 0; i < b->speeds.count; i++)
        tell_of(e, &b->speeds.items[i]);
    if (b->speeds.count > 0)
        ask_for_view(e);
}

void measuring_take_note(elastic *e, uint32_t source, note_reader *note)
{
    business *b = &e->business;
    size_t length;
    const uint8_t *bytes = note_get_bytes(note, &length);
    note->failed |= b->loads_awaited == 0;
    fc_error error;
    if (note->failed)
        return;
    if (!b->drift.loads && drift_init(&b->drift, &e->terrain->graph, &error) != FC_OK) {
        drift_free(&b->drift);
        node_fail(e->node, error.status, "%s", error.text);
        return;
    }
    byte_reader reader = read_bytes(bytes, length);
    while (!reader.failed && bytes_left(&reader) > 0) {
        uint32_t to = get_varint32(&reader);
        link_load load = {.bytes = get_varint(&reader, UINT64_MAX)};
        load.active_seconds = (double)get_varint(&reader, UINT64_MAX) * 1e-6;
        load.held_seconds = (double)get_varint(&reader, UINT64_MAX) * 1e-6;
        load.queued_seconds = (double)get_varint(&reader, UINT64_MAX) * 1e-6;
        load.backlog_seconds = (double)get_varint(&reader, UINT64_MAX) * 1e-6;
        drift_note(&b->drift, source, to, load);
    }
    note->failed = reader.failed;
    if (--b->loads_awaited == 0)
        end_round(e);
}
