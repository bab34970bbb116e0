#include "libfedcomm/transport/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libfedcomm/transport/thread.h"

struct lookup {
    atomic_int holders; /* the thread, and whoever started it */
    _Atomic lookup_state state;
    endpoint found;
    struct addrinfo *all;
    uint32_t choice;
    uint16_t port;
    char host[];
};

/* After a failure errno is ENOMEM or EINVAL. */
static struct addrinfo *resolve(const char *host, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags}, *list;
    int result = getaddrinfo(host, NULL, &hints, &list);
    if (result != 0)
        errno = result == EAI_MEMORY ? ENOMEM : EINVAL;
    return result == 0 ? list : NULL;
}

static bool format(const struct addrinfo *address, uint16_t port, endpoint *out)
{
    char host[64];
    if (getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0,
                    NI_NUMERICHOST) != 0)
        return false;
    out->ipv6 = address->ai_family == AF_INET6;
    snprintf(out->text, sizeof out->text, out->ipv6 ? "tcp://[%s]:%u" : "tcp://%s:%u", host, port);
    return true;
}

bool endpoint_from_literal(const char *host, uint16_t port, endpoint *out)
{
    struct addrinfo *list = resolve(host, AI_NUMERICHOST);
    if (!list)
        return false;
    bool good = format(list, port, out);
    freeaddrinfo(list);
    return good;
}

bool endpoint_respell(endpoint *e)
{
    if (strlen(e->text) + 1 == sizeof e->text)
        return false;
    char *port = strrchr(e->text, ':') + 1;
    memmove(port + 1, port, strlen(port) + 1);
    *port = '0';
    return true;
}

bool address_is_local(const char *host)
{
    struct addrinfo *list = resolve(host, AI_NUMERICHOST);
    if (!list)
        return errno == ENOMEM;
    int probe = socket(list->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool local =
        probe < 0 ? errno != EAFNOSUPPORT : bind(probe, list->ai_addr, list->ai_addrlen) == 0;
    if (probe >= 0)
        close(probe);
    freeaddrinfo(list);
    return local;
}

static in_port_t *port_in(struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

struct sockaddr_storage address_with_port(const struct addrinfo *found, uint16_t port)
{
    struct sockaddr_storage at = {0};
    memcpy(&at, found->ai_addr, found->ai_addrlen);
    *port_in(&at) = htons(port);
    return at;
}

static bool find_way(const struct addrinfo *there, uint16_t port, struct sockaddr_storage *at)
{
    socklen_t length = there->ai_addrlen;
    *at = address_with_port(there, port);
    int probe = socket(there->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found = probe >= 0 && connect(probe, (struct sockaddr *)at, length) == 0 &&
                 getsockname(probe, (struct sockaddr *)at, &length) == 0;
    if (probe >= 0)
        close(probe);
    return found;
}

/* A socket that is only bound lets a listener share its port, if both allow reuse. */
static int hold_port(struct sockaddr_storage *at, socklen_t length, parsed_address *own)
{
    int held = socket(at->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0), yes = 1;
    *port_in(at) = 0;
    if (held >= 0 && bind(held, (struct sockaddr *)at, length) == 0 &&
        setsockopt(held, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        getsockname(held, (struct sockaddr *)at, &length) == 0 &&
        getnameinfo((struct sockaddr *)at, length, own->host, sizeof own->host, NULL, 0,
                    NI_NUMERICHOST) == 0) {
        own->port = ntohs(*port_in(at));
        return held;
    }
    if (held >= 0)
        close(held);
    return -1;
}

int address_towards(const parsed_address *there, parsed_address *own)
{
    struct addrinfo *list = resolve(there->host, 0);
    struct sockaddr_storage at = {0};
    int held = -1;
    for (const struct addrinfo *next = list; next && held < 0; next = next->ai_next)
        held = find_way(next, there->port, &at) ? hold_port(&at, next->ai_addrlen, own) : -1;
    if (list)
        freeaddrinfo(list);
    return held;
}

void lookup_end(lookup *l)
{
    if (!l || atomic_fetch_sub(&l->holders, 1) > 1)
        return;
    if (l->all)
        freeaddrinfo(l->all);
    free(l);
}

static void *look_up(void *argument)
{
    lookup *l = argument;
    const struct addrinfo *list = l->all = resolve(l->host, 0);
    bool found = false, lacks_memory = !list && errno == ENOMEM;
    if (list) {
        uint32_t count = 0;
        for (const struct addrinfo *at = list; at; at = at->ai_next)
            count++;
        const struct addrinfo *chosen = list;
        for (uint32_t skip = l->choice % count; skip > 0 && chosen->ai_next; skip--)
            chosen = chosen->ai_next;
        found = format(chosen, l->port, &l->found);
    }
    l->state = found ? LOOKUP_FOUND : lacks_memory ? LOOKUP_NO_MEMORY : LOOKUP_FAILED;
    lookup_end(l);
    return NULL;
}

lookup *lookup_start(const graph_address *address, uint32_t choice)
{
    size_t size = strlen(address->host) + 1;
    lookup *l = malloc(sizeof *l + size);
    if (!l)
        return NULL;
    atomic_init(&l->holders, 2);
    atomic_init(&l->state, LOOKUP_RUNNING);
    l->choice = choice;
    l->port = address->port;
    memcpy(l->host, address->host, size);
    pthread_t thread;
    if (thread_start(&thread, look_up, l) != 0) {
        free(l);
        return NULL;
    }
    pthread_detach(thread);
    return l;
}

const struct addrinfo *lookup_all(const lookup *l)
{
    return l->all;
}

lookup_state lookup_poll(const lookup *l, endpoint *found)
{
    lookup_state state = l->state;
    if (state == LOOKUP_FOUND)
        *found = l->found;
    return state;
}
