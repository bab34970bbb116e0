/* Opening, closing, and the actions. inbound.c has the events. */
#include "libfedcomm/transport/transport.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/transport/channels.h"
#include "libfedcomm/transport/descriptors.h"
#include "libfedcomm/transport/thread.h"

#define LOOKUP_POLL_SECONDS 0.002
/* Strangers that may be at the port at once, beside one for each connection that we expect. */
enum { SPARE_STRANGERS = 32, CLOSING_LINGER_MS = 200 };
enum { SPARE_DESCRIPTORS = 16, DESCRIPTORS_A_LANE = 3, WARM_HEAP_BYTES = 4 << 20 };

/* The first context sets up libpgm and the last tears it down, and neither is safe beside another
 * thread's. One that stays, with no socket or thread, keeps any other from being either. */
static void *volatile anchor;

/* ZeroMQ allocates for every message. Until glibc has seen a large block freed, it hands such
 * memory back to the kernel at once, and a fifth of the time on a fast link goes on faulting it in
 * again. */
static void keep_heap_warm(void)
{
    void *volatile large = malloc(WARM_HEAP_BYTES);
    free(large);
}

static void prepare_process(void)
{
    anchor = zmq_ctx_new();
    keep_heap_warm();
}

static fc_status open_sockets(transport *t, fc_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    t->context = zmq_ctx_new();
    if (!t->context)
        return fc_fail_system(error, errno, "cannot start ZeroMQ");
    fc_status status = gate_open(t->context, &t->gate, error);
    for (uint32_t i = 0; status == FC_OK && i < t->lane_count; i++)
        status = lane_open(t->context, i, &t->lanes[i], error);
    if (status != FC_OK || (t->mesh->neighbour_count == 0 && !t->node->overlay->rules.has_owner))
        return status;
    return lane_listen(&t->lanes[0], &t->node->overlay->nodes[t->node->self], error);
}

/* With none for its threads, ZeroMQ aborts. With too few for the links it would only keep dialling,
 * and the peer would be blamed for not answering. */
static fc_status check_descriptors(const transport *t, size_t connections, fc_error *error)
{
    if (t->proxy.kind != PROXY_NONE)
        connections *= 1 + DESCRIPTORS_A_BRIDGE;
    size_t needed = connections + SPARE_DESCRIPTORS + (size_t)t->lane_count * DESCRIPTORS_A_LANE;
    size_t left = descriptors_free(needed);
    if (left == needed)
        return FC_OK;
    return fc_fail(error, FC_SYSTEM,
                   "%s needs %zu file descriptors for its links, and may open only %zu more; raise "
                   "`ulimit -n`",
                   label_of(t->node, t->node->self).text, needed, left);
}

static void expect_neighbours(transport *t)
{
    const mesh *m = t->mesh;
    t->neighbours_expected = m->neighbour_count;
    t->guard.most_strangers = SPARE_STRANGERS;
    for (uint32_t i = 0; i < m->neighbour_count; i++)
        t->guard.most_strangers += m->neighbours[i].is_forsaken ? 0 : m->neighbours[i].lane_count;
}

fc_status transport_open(transport **out, mesh *m, sharing *memory, const char *proxy_text,
                         fc_error *error)
{
    transport *t = malloc(sizeof *t);
    if (!t)
        return fc_out_of_memory(error);
    *t = (transport){.mesh = m, .node = m->node, .sharing = memory, .lane_count = 1};
    for (uint32_t i = 0; i < m->neighbour_count; i++)
        t->lane_count = FC_MAX(t->lane_count, m->neighbours[i].lane_count);
    expect_neighbours(t);
    randombytes_buf(t->salt, sizeof t->salt);
    t->salt[0] |= 1; /* routes that start with a zero are ZeroMQ's */
    fc_status status = proxy_parse(proxy_text, &t->proxy, error);
    if (status == FC_OK)
        status = check_descriptors(t, t->guard.most_strangers - SPARE_STRANGERS, error);
    sigset_t signals = signals_hold();
    if (status == FC_OK)
        status = open_sockets(t, error);
    signals_restore(&signals);
    if (status == FC_OK)
        *out = t;
    else
        transport_close(t);
    return status;
}

static void end_bridges(transport *t)
{
    double until = clock_now() + CLOSING_LINGER_MS * 1e-3;
    for (size_t i = 0; i < t->channel_count; i++) {
        bridge_drain(t->channels[i].bridge, until);
        bridge_end(t->channels[i].bridge);
    }
    sodium_memzero(&t->proxy, sizeof t->proxy);
}

void transport_close(transport *t)
{
    if (!t)
        return;
    /* Unanswered dials would hold the sockets for the whole of the linger. */
    for (channel *c = t->channels; c && c < t->channels + t->channel_count; c++) {
        if (c->id && (!c->trusted || c->ended))
            channel_close(t, c);
    }
    for (uint32_t i = 0; i < t->lane_count; i++)
        lane_close(&t->lanes[i], CLOSING_LINGER_MS);
    socket_close(&t->gate);
    while (t->context && zmq_ctx_term(t->context) != 0 && errno == EINTR)
        continue;
    end_bridges(t);
    guard_free(&t->guard);
    free(t->listeners);
    free(t->channels);
    free(t);
}

void transport_disown(const transport *t)
{
    for (size_t i = 0; i < t->listener_count; i++)
        tcp_close_copy(&t->listeners[i]);
    for (size_t i = 0; i < t->guard.count; i++)
        tcp_close_copy(&t->guard.sockets[i]->tcp);
    for (size_t i = 0; i < t->channel_count; i++)
        bridge_disown(t->channels[i].bridge);
}

/* ZeroMQ names connections and listeners by their endpoints' text: in its events, and when it ends
 * all that have one. So each dial gets a spelling that nothing else on its lane has. */
static bool spell_apart(const transport *t, channel *c)
{
    do {
        if (!endpoint_respell(&c->endpoint))
            return false;
    } while (channel_find_dialled(t, c->lane, c->endpoint.text, strlen(c->endpoint.text)));
    return true;
}

/* The acceptor learns our route only from a message, so an empty one follows the pass. */
static void connect_channel(transport *t, channel *c)
{
    memcpy(c->route, t->salt, SALT_BYTES);
    memcpy(c->route + SALT_BYTES, &c->id, sizeof c->id);
    block *pass = c->waiting;
    c->waiting = NULL;
    sigset_t signals = signals_hold();
    bool is_dialled =
        spell_apart(t, c) &&
        lane_dial(&t->lanes[c->lane], &c->endpoint, c->bridge ? USER_PROXIED : USER_DIRECT,
                  c->route, ROUTE_BYTES, pass->data, pass->length);
    signals_restore(&signals);
    if (!is_dialled) {
        block_release(&t->node->pool, pass);
        channel_end(t, c, CLOSED_UNREACHABLE);
        return;
    }
    c->route_length = ROUTE_BYTES;
    pass->length = 0;
    channel_send(t, c, pass);
}

/* A link that turns out to be long and fast asks for more. */
static bool has_lane(transport *t, uint32_t lane)
{
    for (; t->lane_count <= lane; t->lane_count++) {
        sigset_t signals = signals_hold();
        fc_status status = lane_open(t->context, t->lane_count, &t->lanes[t->lane_count], NULL);
        signals_restore(&signals);
        if (status != FC_OK) {
            lane_close(&t->lanes[t->lane_count], 0);
            return false;
        }
    }
    return true;
}

static void find_way(transport *t, channel *c, const graph_address *to, uint32_t choice)
{
    if (proxy_serves(&t->proxy, to->host)) {
        if (!(c->bridge = bridge_start(&t->proxy, to)))
            channel_end(t, c, CLOSED_PROXY_UNREACHABLE);
    } else if (endpoint_from_literal(to->host, to->port, &c->endpoint)) {
        connect_channel(t, c);
    } else if (!(c->lookup = lookup_start(to, choice))) {
        channel_end(t, c, CLOSED_UNRESOLVED);
    }
    c->is_finding_way = c->bridge || c->lookup;
    t->finding_way += c->is_finding_way;
}

static void dial(transport *t, action *a)
{
    channel *c = channel_create(t, a->connection);
    if (!c)
        return;
    if (!has_lane(t, a->lane)) {
        channel_end(t, c, CLOSED_BROKEN);
        return;
    }
    c->dialled = true;
    c->lane = a->lane;
    c->waiting = a->bytes;
    a->bytes = NULL;
    const graph_node *peer = &t->node->overlay->nodes[a->peer];
    /* Each lane keeps to its own address, so that a rail that was down comes back into use. */
    uint32_t rounds = ((uint32_t)peer->address_count + MAX_LANES - 1) / MAX_LANES;
    const graph_address *address =
        &peer->addresses[(a->lane + a->attempt % rounds * MAX_LANES) % peer->address_count];
    find_way(t, c, address, a->attempt / rounds);
}

static void follow_ways(transport *t)
{
    for (size_t i = 0; t->finding_way > 0 && i < t->channel_count; i++) {
        channel *c = &t->channels[i];
        if (!c->is_finding_way)
            continue;
        close_reason failure = CLOSED_UNRESOLVED;
        lookup_state state = c->bridge ? bridge_poll(c->bridge, &c->endpoint, &failure)
                                       : lookup_poll(c->lookup, &c->endpoint);
        if (state == LOOKUP_RUNNING)
            continue;
        lookup_end(c->lookup);
        c->lookup = NULL;
        c->is_finding_way = false;
        t->finding_way--;
        if (state == LOOKUP_FOUND)
            connect_channel(t, c);
        else
            channel_end(t, c, failure);
    }
}

static void perform(transport *t, action a)
{
    channel *c = channel_find(t, a.connection);
    if (a.kind == ACTION_DIAL) {
        dial(t, &a);
    } else if (a.kind == ACTION_SHARE || a.kind == ACTION_WAKE) {
        sharing_perform(t->sharing, &a);
    } else if (c && a.kind == ACTION_SEND && c->route_length > 0) {
        channel_send(t, c, a.bytes);
        a.bytes = NULL;
    } else if (c && a.kind == ACTION_SEND && !c->waiting) {
        c->waiting = a.bytes;
        a.bytes = NULL;
    } else if (c && a.kind == ACTION_TRUST) {
        c->trusted = true;
        channel_adopt_socket(t, c);
    } else if (c && a.kind == ACTION_CLOSE) {
        channel_close(t, c);
    }
    block_release(&t->node->pool, a.bytes);
}

void perform_actions(transport *t)
{
    for (size_t i = 0; i < t->node->action_count; i++)
        perform(t, t->node->actions[i]);
    t->node->action_count = 0;
}

/* False if it has something to read. */
static bool settle(polled_socket *s)
{
    int events;
    size_t size = sizeof events;
    if (s->unsettled && zmq_getsockopt(s->handle, ZMQ_EVENTS, &events, &size) == 0)
        s->unsettled = events & ZMQ_POLLIN;
    return !s->unsettled;
}

double transport_perform(transport *t)
{
    const node *n = t->node;
    if (t->neighbours_expected != t->mesh->neighbour_count)
        expect_neighbours(t);
    perform_actions(t);
    follow_ways(t);
    channels_acknowledge(t);

    double next = fmin(t->guard.next_round, t->next_acknowledging);
    bool settled = settle(&t->gate) && t->ended == 0;
    for (uint32_t i = 0; settled && i < t->lane_count; i++)
        settled = settle(&t->lanes[i].router) && settle(&t->lanes[i].monitor);
    if (!settled)
        return n->now;
    return t->finding_way > 0 ? fmin(next, n->now + LOOKUP_POLL_SECONDS) : next;
}

bool transport_has_strangers(const transport *t)
{
    return t->guard.strangers > 0;
}

size_t transport_descriptors(const transport *t, struct pollfd *polled)
{
    size_t count = 0;
    polled[count++] = (struct pollfd){.fd = t->gate.descriptor, .events = POLLIN};
    for (const lane_sockets *lane = t->lanes; lane < t->lanes + t->lane_count; lane++) {
        polled[count++] = (struct pollfd){.fd = lane->router.descriptor, .events = POLLIN};
        polled[count++] = (struct pollfd){.fd = lane->monitor.descriptor, .events = POLLIN};
    }
    return count;
}

void transport_signalled(transport *t, const struct pollfd *polled, size_t count)
{
    t->gate.unsettled |= polled[0].revents != 0;
    for (size_t i = 1; i + 1 < count; i += 2) {
        t->lanes[i / 2].router.unsettled |= polled[i].revents != 0;
        t->lanes[i / 2].monitor.unsettled |= polled[i + 1].revents != 0;
    }
}
