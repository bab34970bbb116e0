#include "libfedcomm/transport/bridge.h"

#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "libfedcomm/transport/regions.h"
#include "libfedcomm/transport/tcp.h"
#include "libfedcomm/transport/thread.h"

/* Seconds; under the time that the mesh gives a handshake, so that it hears the cause. */
#define PATIENCE 8.0
#define NEAR_HOST "127.0.0.1"
enum { SPAN_BYTES = 128 << 10 };

/* One direction: what has been read, and is still to be written. */
typedef struct {
    size_t start, end;
    uint8_t bytes[SPAN_BYTES];
} span;

/* Its sockets stay open while anyone holds it, so that no other bridge gets the same endpoint. */
struct bridge {
    atomic_int holders; /* the thread, and whoever started it */
    atomic_bool abandoned, is_over;
    _Atomic lookup_state state;
    close_reason reason;
    proxy proxy;
    parsed_address to;
    endpoint near_end;
    int listener;
    stream near, far;
    span outward, inward;
};

void bridge_disown(bridge *b)
{
    if (!b)
        return;
    close_descriptor(&b->listener);
    stream_close(&b->near);
    stream_close(&b->far);
}

void bridge_end(bridge *b)
{
    if (!b)
        return;
    b->abandoned = true;
    if (atomic_fetch_sub(&b->holders, 1) > 1)
        return;
    bridge_disown(b);
    sodium_memzero(&b->proxy, sizeof b->proxy);
    free(b);
}

static bool is_empty(const span *s)
{
    return s->start == s->end;
}

/* False once either socket has ended. */
static bool carry(span *s, const struct pollfd *from, const struct pollfd *to)
{
    if (is_empty(s) && from->revents) {
        ssize_t received = recv(from->fd, s->bytes, sizeof s->bytes, 0);
        if (received <= 0)
            return received < 0 && errno == EAGAIN;
        s->start = 0;
        s->end = (size_t)received;
    }
    if (is_empty(s))
        return true;
    ssize_t sent = send(to->fd, s->bytes + s->start, s->end - s->start, MSG_NOSIGNAL);
    s->start += sent > 0 ? (size_t)sent : 0;
    return (sent >= 0 || errno == EAGAIN) && !(from->revents & (POLLERR | POLLHUP));
}

static struct pollfd interest(const stream *end, const span *from_it, const span *to_it)
{
    int events = (is_empty(from_it) ? POLLIN : 0) | (is_empty(to_it) ? 0 : POLLOUT);
    return (struct pollfd){.fd = end->socket, .events = (short)events};
}

static void copy_both_ways(bridge *b)
{
    tcp_view far = tcp_observe(b->far.socket);
    tcp_tune(&far);
    for (bool is_open = true; is_open && !b->abandoned;) {
        struct pollfd ends[] = {interest(&b->near, &b->outward, &b->inward),
                                interest(&b->far, &b->inward, &b->outward)};
        poll(ends, 2, STREAM_GLANCE_MS);
        is_open = carry(&b->outward, &ends[0], &ends[1]);
        is_open &= carry(&b->inward, &ends[1], &ends[0]);
        if (ends[1].revents & POLLIN)
            tcp_acknowledge(&far);
    }
}

static void *run(void *argument)
{
    bridge *b = argument;
    b->far.until = clock_now() + PATIENCE;
    bool is_through = proxy_connect(&b->proxy, &b->far, &b->to, &b->reason, NULL);
    b->state = is_through ? LOOKUP_FOUND : LOOKUP_FAILED;
    b->near.until = clock_now() + PATIENCE;
    if (is_through && stream_accept(&b->near, b->listener) == 0)
        copy_both_ways(b);
    shutdown(b->near.socket, SHUT_RDWR);
    shutdown(b->far.socket, SHUT_RDWR);
    b->is_over = true;
    bridge_end(b);
    return NULL;
}

bridge *bridge_start(const proxy *through, const graph_address *to)
{
    bridge *b = calloc(1, sizeof *b);
    if (!b)
        return NULL;
    b->holders = 2;
    b->state = LOOKUP_RUNNING;
    b->near.socket = b->far.socket = -1;
    b->near.abandoned = b->far.abandoned = &b->abandoned;
    b->proxy = *through;
    b->to.port = to->port;
    snprintf(b->to.host, sizeof b->to.host, "%s", to->host);
    b->listener = stream_listen(NEAR_HOST, 0);
    pthread_t thread;
    if (b->listener < 0 ||
        !endpoint_from_literal(NEAR_HOST, tcp_observe(b->listener).local_port, &b->near_end) ||
        thread_start(&thread, run, b) != 0) {
        b->holders = 1;
        bridge_end(b);
        return NULL;
    }
    pthread_detach(thread);
    return b;
}

lookup_state bridge_poll(const bridge *b, endpoint *near_end, close_reason *reason)
{
    lookup_state state = b->state;
    if (state == LOOKUP_FOUND)
        *near_end = b->near_end;
    else if (state == LOOKUP_FAILED)
        *reason = b->reason;
    return state;
}

void bridge_drain(const bridge *b, double until)
{
    while (b && !b->is_over && clock_now() < until)
        poll(NULL, 0, 1);
}
