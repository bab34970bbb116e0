#define _GNU_SOURCE /* accept4 */

#include "libfedcomm/transport/stream.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "libfedcomm/transport/address.h"

enum { SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK, LOOKUP_POLL_MS = 2 };

static bool is_over(const stream *s, double until)
{
    return clock_now() >= until || (s->abandoned && *s->abandoned);
}

static int await(const stream *s, int socket, short events, double until)
{
    struct pollfd polled = {.fd = socket, .events = events};
    while (!is_over(s, until)) {
        double left = fmax(ceil((until - clock_now()) * 1e3), 0);
        if (poll(&polled, 1, (int)fmin(left, STREAM_GLANCE_MS)) > 0)
            return 0;
    }
    return ETIMEDOUT;
}

static void set_option(int socket, int level, int option, int value)
{
    setsockopt(socket, level, option, &value, sizeof value);
}

void stream_close(stream *s)
{
    int socket = atomic_exchange(&s->socket, -1);
    if (socket >= 0)
        close(socket);
}

static int connect_to(stream *s, const struct addrinfo *to, uint16_t port, double until)
{
    struct sockaddr_storage at = address_with_port(to, port);
    s->socket = socket(to->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (s->socket < 0)
        return errno;
    set_option(s->socket, IPPROTO_TCP, TCP_NODELAY, 1);
    int cause = connect(s->socket, (struct sockaddr *)&at, to->ai_addrlen) == 0 ? 0 : errno;
    socklen_t size = sizeof cause;
    if (cause == EINPROGRESS && (cause = await(s, s->socket, POLLOUT, until)) == 0)
        getsockopt(s->socket, SOL_SOCKET, SO_ERROR, &cause, &size);
    if (cause != 0)
        stream_close(s);
    return cause;
}

/* A name's IPv6 address often has no route, which says less than what its others do. */
static int connect_to_any(stream *s, const struct addrinfo *list, uint16_t port)
{
    int cause = ENETUNREACH;
    for (; list && cause != 0; list = list->ai_next) {
        double until = list->ai_next ? (clock_now() + s->until) / 2 : s->until;
        int result = connect_to(s, list, port, until);
        if (result != ENETUNREACH && result != EADDRNOTAVAIL && result != EAFNOSUPPORT)
            cause = result;
    }
    return cause;
}

int stream_connect(stream *s, const char *host, uint16_t port)
{
    lookup *l = lookup_start(&(graph_address){(char *)host, port}, 0);
    if (!l)
        return ENOMEM;
    endpoint first;
    lookup_state state;
    while ((state = lookup_poll(l, &first)) == LOOKUP_RUNNING && !is_over(s, s->until))
        poll(NULL, 0, LOOKUP_POLL_MS);
    int cause = state == LOOKUP_FOUND       ? connect_to_any(s, lookup_all(l), port)
                : state == LOOKUP_NO_MEMORY ? ENOMEM
                                            : STREAM_UNRESOLVED;
    lookup_end(l);
    return cause;
}

static bool is_passing(int cause)
{
    return cause == EAGAIN || cause == EINTR;
}

int stream_accept(stream *s, int listener)
{
    int accepted;
    while ((accepted = accept4(listener, NULL, NULL, SOCKET_FLAGS)) < 0) {
        int cause = is_passing(errno) ? await(s, listener, POLLIN, s->until) : errno;
        if (cause != 0)
            return cause;
    }
    set_option(accepted, IPPROTO_TCP, TCP_NODELAY, 1);
    s->socket = accepted;
    return 0;
}

/* After a call that moved nothing. Returns 0 to try again. */
static int await_turn(const stream *s, ssize_t result, short events)
{
    return result < 0 && is_passing(errno) ? await(s, s->socket, events, s->until) : ECONNRESET;
}

int stream_read(const stream *s, void *bytes, size_t length)
{
    int cause = 0;
    for (size_t done = 0; done < length && cause == 0;) {
        ssize_t moved = recv(s->socket, (char *)bytes + done, length - done, 0);
        if (moved > 0)
            done += (size_t)moved;
        else
            cause = await_turn(s, moved, POLLIN);
    }
    return cause;
}

int stream_write(const stream *s, const void *bytes, size_t length)
{
    int cause = 0;
    for (size_t done = 0; done < length && cause == 0;) {
        ssize_t moved = send(s->socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (moved > 0)
            done += (size_t)moved;
        else
            cause = await_turn(s, moved, POLLOUT);
    }
    return cause;
}

static int listen_at(const char *host, uint16_t port)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST}, *found;
    if (getaddrinfo(host, NULL, &hints, &found) != 0) {
        errno = EADDRNOTAVAIL;
        return -1;
    }
    struct sockaddr_storage at = address_with_port(found, port);
    socklen_t length = found->ai_addrlen;
    freeaddrinfo(found);
    int listener = socket(at.ss_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (listener < 0)
        return -1;
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, port != 0);
    if (at.ss_family == AF_INET6)
        set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(listener, (struct sockaddr *)&at, length) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

int stream_listen(const char *host, uint16_t port)
{
    int listener = listen_at(host ? host : "::", port);
    return listener < 0 && !host && errno == EAFNOSUPPORT ? listen_at("0.0.0.0", port) : listener;
}
