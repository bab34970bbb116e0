#define _GNU_SOURCE /* accept4 */

#include "libfedcomm/host/rendezvous/sockets.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "libfedcomm/transport/address.h"

/* Seconds; poll counts milliseconds in an int. */
#define LONGEST_POLL 60.0

static int abandon(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static bool set_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

static int open_socket(const char *literal, uint16_t port, bool dials)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST}, *at;
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", port);
    int result = getaddrinfo(literal, service, &hints, &at);
    if (result != 0) {
        errno = result == EAI_MEMORY ? ENOMEM : EADDRNOTAVAIL;
        return -1;
    }
    int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* With reuse allowed beforehand, two sockets could be given the same free port. */
    bool good = fd >= 0 && (port == 0 || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)) &&
                (at->ai_family != AF_INET6 || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
                (dials ? connect(fd, at->ai_addr, at->ai_addrlen) == 0 || errno == EINPROGRESS
                       : bind(fd, at->ai_addr, at->ai_addrlen) == 0);
    freeaddrinfo(at);
    return good || fd < 0 ? fd : abandon(fd);
}

static int bind_everywhere(uint16_t port)
{
    int fd = open_socket("::", port, false);
    return fd >= 0 || errno == EADDRINUSE || errno == ENOMEM ? fd
                                                             : open_socket("0.0.0.0", port, false);
}

int socket_listen(const parsed_address *at)
{
    const char *host = strcmp(at->host, "localhost") == 0 ? "127.0.0.1" : at->host;
    int fd =
        address_is_local(host) ? open_socket(host, at->port, false) : bind_everywhere(at->port);
    return fd < 0 || listen(fd, SOMAXCONN) == 0 ? fd : abandon(fd);
}

int socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

int socket_dial(const parsed_address *to, double deadline)
{
    int fd = open_socket(to->host, to->port, true), cause = ETIMEDOUT;
    socklen_t length = sizeof cause;
    if (fd < 0)
        return -1;
    if (socket_await(fd, POLLOUT, deadline))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &length);
    errno = cause;
    return cause == 0 ? fd : abandon(fd);
}

int socket_hold_port(uint16_t *port)
{
    int fd = bind_everywhere(0);
    if (fd < 0)
        return -1;
    *port = socket_near_end(fd).port;
    return set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ? fd : abandon(fd);
}

bool socket_await(int socket, short events, double deadline)
{
    struct pollfd polled = {.fd = socket, .events = events};
    for (double left; (left = deadline - clock_now()) > 0;) {
        if (poll(&polled, 1, (int)ceil(fmin(left, LONGEST_POLL) * 1e3)) > 0)
            return true;
    }
    return false;
}

static parsed_address find_end(int fd, bool is_near)
{
    static const char mapped[] = "::ffff:"; /* IPv4, on a socket that takes both kinds */
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } at = {0};
    socklen_t length = sizeof at;
    parsed_address end = {0};
    if ((is_near ? getsockname(fd, &at.any, &length) : getpeername(fd, &at.any, &length)) != 0 ||
        getnameinfo(&at.any, length, end.host, sizeof end.host, NULL, 0, NI_NUMERICHOST) != 0)
        return end;
    end.port = ntohs(at.any.sa_family == AF_INET6 ? at.v6.sin6_port : at.v4.sin_port);
    if (at.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&at.v6.sin6_addr))
        memmove(end.host, end.host + strlen(mapped), sizeof end.host - strlen(mapped));
    return end;
}

parsed_address socket_near_end(int socket)
{
    return find_end(socket, true);
}

parsed_address socket_far_end(int socket)
{
    return find_end(socket, false);
}

bool host_is_loopback(const char *literal)
{
    return strncmp(literal, "127.", 4) == 0 || strcmp(literal, "::1") == 0;
}
