/* Which links a node has, and how many connections each gets. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/session/connections.h"
#include "topology/ecmp.h"

#define PARTING_SECONDS 2.0

enum { ALLOWANCE_TOTAL = 4 << 20, USUAL_GUESTS = 16 };
static_assert((int)MOST_HASHED_CONNECTIONS <= MAX_LANES, "placing counts on all of them");

/* Lanes take the addresses of the end that is dialled in turn. */
static uint32_t rails_of(const graph *g, const hop *h)
{
    return (uint32_t)FC_MAX(g->nodes[h->from].address_count, g->nodes[h->to].address_count);
}

/* On a long, fast link it takes several to hold a round trip's bytes. */
uint32_t mesh_lanes_for(const graph *g, const hop *h, uint32_t neighbours)
{
    uint32_t for_paths = hop_hashed_connections(h, neighbours);
    double for_distance = ceil(h->bandwidth * 2 * h->latency / BYTES_A_CONNECTION);
    return (uint32_t)fmin(fmax(FC_MAX(for_paths, rails_of(g, h)), for_distance), MAX_LANES);
}

static path_kind path_of(const graph *g, const hop *h)
{
    return h->paths > 1 || rails_of(g, h) > 1 ? PATH_SPREAD : h->shared ? PATH_SHARED : PATH_OWN;
}

static void begin_link(node *n, peer_state *with, uint32_t peer, path_kind path)
{
    link_init(&with->link, n, peer, path);
    with->dial_failure = CLOSED_UNREACHABLE;
    with->last_broken = with->dial_failed_at = with->last_forgery = -INFINITY;
    with->first_refused = with->parts_by = INFINITY;
    with->saw_restart = false;
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        with->lanes[lane] = (lane_state){.empty_since = n->now};
}

void mesh_start_over(mesh *m, peer_state *with)
{
    peer_link *l = &with->link;
    bool was_up = l->peer_incarnation != 0;
    for (size_t i = 0; i < m->connection_count; i++) {
        if (m->connections[i] && m->connections[i]->link == l)
            connection_drop(m, m->connections[i]);
    }
    uint64_t sent = l->all_sent, received = l->all_received;
    link_free(l);
    begin_link(m->node, with, l->peer, l->pacer.kind);
    l->all_sent = sent;
    l->all_received = received;
    if (was_up)
        m->listener.link_changed(m->listener.context, l->peer, false);
}

static bool make_room(mesh *m, uint32_t added)
{
    peer_state *moved = fc_zeroed((size_t)m->neighbour_count + added, sizeof *moved);
    if (!moved)
        return false;
    for (size_t i = 0; i < m->connection_count; i++) {
        connection *c = m->connections[i];
        if (c)
            c->link = &moved[m->place[c->link->peer]].link;
    }
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        moved[i] = m->neighbours[i];
        for (connection *c = moved[i].link.dead; c; c = c->next_dead)
            c->link = &moved[i].link;
    }
    free(m->neighbours);
    m->neighbours = moved;
    return true;
}

static bool place_nodes(mesh *m, uint32_t count)
{
    uint32_t *place = count > m->place_count ? realloc(m->place, count * sizeof *place) : m->place;
    if (!place)
        return false;
    for (m->place = place; m->place_count < count; m->place_count++)
        place[m->place_count] = NO_NODE;
    return true;
}

/* The view that takes its key away must still reach it, to tell it why. */
static void part_from(mesh *m, peer_state *with)
{
    if (with->link.peer_incarnation)
        with->parts_by = fmin(with->parts_by, m->node->now + PARTING_SECONDS);
    else
        mesh_start_over(m, with);
}

static void follow_hop(mesh *m, const hop *h, uint32_t hop_count)
{
    const graph *g = m->node->overlay;
    const uint8_t *key = g->nodes[h->to].key;
    if (m->place[h->to] == NO_NODE) {
        peer_state *added = &m->neighbours[m->place[h->to] = m->neighbour_count++];
        begin_link(m->node, added, h->to, path_of(g, h));
        memcpy(added->key.bytes, key, GRAPH_KEY_BYTES);
    }
    peer_state *with = &m->neighbours[m->place[h->to]];
    if (memcmp(with->key.bytes, key, GRAPH_KEY_BYTES) != 0)
        part_from(m, with);
    memcpy(with->key.bytes, key, GRAPH_KEY_BYTES);
    with->lane_count = FC_MAX(with->lane_count, mesh_lanes_for(g, h, hop_count));
    with->is_barred = graph_revokes(g, key);
}

fc_status mesh_follow_overlay(mesh *m, fc_error *error)
{
    const node *n = m->node;
    hop *hops;
    uint32_t count;
    fc_status status = hops_of_node(n->overlay, n->self, &hops, &count, error);
    if (status != FC_OK)
        return status;
    if (!place_nodes(m, n->overlay->node_count) || !make_room(m, count)) {
        free(hops);
        return fc_out_of_memory(error);
    }
    for (uint32_t i = 0; i < m->neighbour_count; i++)
        m->neighbours[i].is_barred = true;
    for (uint32_t i = 0; i < count; i++)
        follow_hop(m, &hops[i], count);
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        if (m->neighbours[i].is_barred)
            part_from(m, &m->neighbours[i]);
    }
    m->next_tick = n->now;
    free(hops);
    return FC_OK;
}

fc_status mesh_init(mesh *m, node *n, link_listener listener, fc_error *error)
{
    *m = (mesh){.node = n,
                .listener = listener,
                .shortest_timeout = n->settings.peer_timeout,
                .last_tick = n->now};
    fc_status status = mesh_follow_overlay(m, error);
    uint32_t expected = m->neighbour_count + (n->overlay->rules.is_open ? USUAL_GUESTS : 0);
    m->allowance = FC_MIN(ALLOWANCE_TOTAL, n->settings.window) / FC_MAX(expected, 1);
    return status;
}

void mesh_free(mesh *m)
{
    for (size_t i = 0; i < m->connection_count; i++) {
        if (m->connections[i])
            link_detach(m->connections[i]);
    }
    for (uint32_t i = 0; i < m->neighbour_count; i++)
        link_free(&m->neighbours[i].link);
    free(m->connections);
    free(m->neighbours);
    free(m->place);
}
