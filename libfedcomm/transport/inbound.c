/* What comes from ZeroMQ: requests at the gate, news of connections, and messages. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/transport/channels.h"

/* For one turn, so that a flood at the gate or on one lane leaves time for the rest. */
enum { MOST_EVENTS = 1024, MOST_MESSAGES = 256, MOST_BYTES = 256 << 10 };

/* The parts of a ZAP request (ZeroMQ RFC 27) for the PLAIN mechanism. */
enum { ZAP_REQUEST_ID = 1, ZAP_USER = 6, ZAP_PASSWORD = 7, ZAP_PARTS = 8 };

/* The most that ZeroMQ adds to a message on the wire. */
enum { FRAMING_BYTES = 9 };

static bool receive_part(polled_socket *s, zmq_msg_t *part)
{
    int result;
    do
        result = zmq_msg_recv(part, s->handle, ZMQ_DONTWAIT);
    while (result < 0 && errno == EINTR);
    return result >= 0;
}

static void close_parts(zmq_msg_t *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        zmq_msg_close(&parts[i]);
}

/* The next message, as `count` parts to be closed; parts past those overwrite the last. Returns
 * how many it had, and 0 if there is none. */
static size_t receive(polled_socket *s, zmq_msg_t *parts, size_t count)
{
    if (!s->unsettled)
        return 0;
    for (size_t i = 0; i < count; i++)
        zmq_msg_init(&parts[i]);
    size_t received = 0;
    for (zmq_msg_t *part = parts; receive_part(s, part); part += received < count) {
        received++;
        if (!zmq_msg_more(part))
            return received;
    }
    close_parts(parts, count);
    s->unsettled = false;
    return 0;
}

static bool has_text(zmq_msg_t *part, const char *text)
{
    return zmq_msg_size(part) == strlen(text) &&
           memcmp(zmq_msg_data(part), text, strlen(text)) == 0;
}

/* The verdict's user id comes back with each message, and so tells whose that is. */
static void answer_gate(transport *t, zmq_msg_t *request_id, int verdict, connection_id id)
{
    char user[16], status[16];
    snprintf(status, sizeof status, "%d", verdict);
    snprintf(user, sizeof user, "%x", id);
    const struct {
        const void *data;
        size_t length;
    } parts[] = {{"1.0", 3},           {zmq_msg_data(request_id), zmq_msg_size(request_id)},
                 {status, 3},          {"", 0},
                 {user, strlen(user)}, {"", 0}};
    size_t count = sizeof parts / sizeof *parts;
    for (size_t i = 0; i < count; i++) {
        while (zmq_send(t->gate.handle, parts[i].data, parts[i].length,
                        ZMQ_DONTWAIT | (i + 1 < count ? ZMQ_SNDMORE : 0)) < 0 &&
               errno == EINTR)
            continue;
    }
}

/* ZeroMQ holds memory for each request until it is read, and can take them in faster than passes
 * can be checked. So those past a turn's share are told, unchecked, to come again. */
static void serve_gate(transport *t)
{
    zmq_msg_t parts[ZAP_PARTS];
    for (size_t served = 0, count;
         served < MOST_EVENTS && (count = receive(&t->gate, parts, ZAP_PARTS)); served++) {
        zmq_msg_t *pass = &parts[ZAP_PASSWORD];
        bool checked =
            served < t->guard.most_strangers && guard_may_check_pass(&t->guard, t->node->now);
        connection_id id = checked && count == ZAP_PARTS
                               ? mesh_admit(t->mesh, zmq_msg_data(pass), zmq_msg_size(pass))
                               : 0;
        if (checked && !id)
            guard_count_refusal(&t->guard, t->node->now);
        channel *c = id ? channel_create(t, id) : NULL;
        if (c)
            c->is_from_proxy = has_text(&parts[ZAP_USER], USER_PROXIED);
        int refusal = checked ? GATE_REFUSED : GATE_BUSY;
        answer_gate(t, &parts[ZAP_REQUEST_ID], c ? GATE_WELCOME : refusal, c ? id : 0);
        close_parts(parts, ZAP_PARTS);
    }
}

static void forget_accepted(transport *t, int fd)
{
    guarded_socket *s = guard_find(&t->guard, fd);
    if (!s)
        return;
    channel *c = channel_find(t, s->connection);
    if (c) {
        c->socket = NULL;
        channel_end(t, c, CLOSED_BROKEN);
    }
    guard_remove(&t->guard, s);
}

/* By the time that we hear of it, the descriptor may be the application's. */
static tcp_view observe(const transport *t, int fd, bool accepted)
{
    tcp_view view = tcp_observe(fd);
    const graph_node *self = &t->node->overlay->nodes[t->node->self];
    bool ours = !accepted;
    for (size_t i = 0; i < self->address_count; i++)
        ours |= self->addresses[i].port == view.local_port;
    return ours ? view : (tcp_view){.descriptor = fd};
}

static void take_event(transport *t, uint32_t lane, uint16_t event, int value, zmq_msg_t *where)
{
    if (event == ZMQ_EVENT_LISTENING) {
        if (FC_RESERVE(t->listeners, t->listener_capacity, t->listener_count + 1))
            t->listeners[t->listener_count++] = tcp_observe(value);
        return;
    }
    if (event == ZMQ_EVENT_ACCEPTED) {
        forget_accepted(t, value);
        guard_add(&t->guard, observe(t, value, true), true, t->node->now);
        return;
    }
    channel *c = channel_find_dialled(t, lane, zmq_msg_data(where), zmq_msg_size(where));
    if (!c) {
        if (lane == 0 && event == ZMQ_EVENT_DISCONNECTED)
            forget_accepted(t, value);
    } else if (event != ZMQ_EVENT_CONNECTED) {
        bool is_refused = event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && value != GATE_BUSY;
        channel_end(t, c,
                    is_refused                           ? CLOSED_REFUSED
                    : event == ZMQ_EVENT_CONNECT_RETRIED ? CLOSED_UNREACHABLE
                                                         : CLOSED_BROKEN);
    } else if (!c->socket) {
        c->socket = guard_add(&t->guard, observe(t, value, false), false, t->node->now);
        if (c->socket)
            c->socket->connection = c->id;
        channel_adopt_socket(t, c);
    }
}

static void read_monitor(transport *t, uint32_t lane)
{
    zmq_msg_t parts[2];
    for (size_t read = 0; read < MOST_EVENTS && receive(&t->lanes[lane].monitor, parts, 2);
         read++) {
        uint16_t event;
        int32_t value;
        if (zmq_msg_size(&parts[0]) == sizeof event + sizeof value) {
            const uint8_t *data = zmq_msg_data(&parts[0]);
            memcpy(&event, data, sizeof event);
            memcpy(&value, data + sizeof event, sizeof value);
            take_event(t, lane, event, value, &parts[1]);
        }
        close_parts(parts, 2);
    }
}

/* A dialler's first message ties its route and its socket to the connection that the gate made. */
static void meet_dialler(transport *t, channel *c, zmq_msg_t *route, zmq_msg_t *body)
{
    t->lanes[0].monitor.unsettled = true;
    read_monitor(t, 0);
    guarded_socket *s = guard_find(&t->guard, zmq_msg_get(body, ZMQ_SRCFD));
    if (!s || s->connection || s->cut || zmq_msg_size(route) > ROUTE_BYTES) {
        channel_end(t, c, CLOSED_BROKEN);
        return;
    }
    s->connection = c->id;
    c->socket = s;
    c->route_length = zmq_msg_size(route);
    memcpy(c->route, zmq_msg_data(route), c->route_length);
    if (c->waiting)
        channel_send(t, c, c->waiting);
    c->waiting = NULL;
}

static channel *find_sender(const transport *t, zmq_msg_t *route, zmq_msg_t *body)
{
    const uint8_t *bytes = zmq_msg_data(route);
    connection_id id = 0;
    if (zmq_msg_size(route) == ROUTE_BYTES && memcmp(bytes, t->salt, SALT_BYTES) == 0) {
        memcpy(&id, bytes + SALT_BYTES, sizeof id);
        return channel_find(t, id);
    }
    const char *user = zmq_msg_gets(body, "User-Id");
    channel *c = user ? channel_find(t, (connection_id)strtoul(user, NULL, 16)) : NULL;
    return c && !c->dialled ? c : NULL;
}

static void read_router(transport *t, uint32_t lane)
{
    zmq_msg_t parts[2];
    for (size_t read = 0, bytes = 0, count; read < MOST_MESSAGES && bytes < MOST_BYTES &&
                                            (count = receive(&t->lanes[lane].router, parts, 2));
         read++) {
        channel *c = find_sender(t, &parts[0], &parts[1]);
        size_t length = zmq_msg_size(&parts[1]);
        bytes += length;
        if (c && count != 2) {
            channel_end(t, c, CLOSED_BROKEN);
        } else if (c && c->route_length == 0) {
            meet_dialler(t, c, &parts[0], &parts[1]);
        } else if (c) {
            if (c->socket)
                c->socket->delivered += length + FRAMING_BYTES;
            /* A stale time would make the frame seem faster than the link can be. */
            t->node->now = clock_now();
            channel_note_traffic(t, c);
            mesh_receive(t->mesh, c->id, zmq_msg_data(&parts[1]), length);
        }
        close_parts(parts, 2);
    }
}

/* After a turn at reading what they brought. Whatever is still unread will be sent again. */
static void report_ended(transport *t)
{
    for (size_t i = 0; t->ended > 0 && i < t->channel_count; i++) {
        channel *c = &t->channels[i];
        if (c->ended) {
            mesh_closed(t->mesh, c->id, c->reason);
            channel_close(t, c);
        }
    }
}

/* Right after reading, so that a confirmation is not still waiting when its socket is judged. */
static void patrol(transport *t)
{
    if (!guard_patrol(&t->guard, t->node->now))
        return;
    for (size_t i = 0; i < t->channel_count; i++) {
        channel *c = &t->channels[i];
        if (c->socket && c->socket->cut)
            channel_end(t, c, CLOSED_BROKEN);
    }
}

void transport_receive(transport *t)
{
    serve_gate(t);
    for (uint32_t lane = 0; lane < t->lane_count; lane++) {
        read_monitor(t, lane);
        read_router(t, lane);
    }
    perform_actions(t);
    patrol(t);
    report_ended(t);
}
