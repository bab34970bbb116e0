#include "libfedcomm/transport/address.h"

#include <netdb.h>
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
    uint32_t choice;
    uint16_t port;
    char host[];
};

static struct addrinfo *resolve(const char *host, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags}, *list;
    return getaddrinfo(host, NULL, &hints, &list) == 0 ? list : NULL;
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

bool address_is_local(const char *host)
{
    struct addrinfo *list = resolve(host, AI_NUMERICHOST);
    if (!list)
        return false;
    int probe = socket(list->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool local = probe >= 0 && bind(probe, list->ai_addr, list->ai_addrlen) == 0;
    if (probe >= 0)
        close(probe);
    freeaddrinfo(list);
    return local;
}

void lookup_end(lookup *l)
{
    if (l && atomic_fetch_sub(&l->holders, 1) == 1)
        free(l);
}

static void *look_up(void *argument)
{
    lookup *l = argument;
    struct addrinfo *list = resolve(l->host, 0);
    bool found = false;
    if (list) {
        uint32_t count = 0;
        for (const struct addrinfo *at = list; at; at = at->ai_next)
            count++;
        const struct addrinfo *chosen = list;
        for (uint32_t skip = l->choice % count; skip > 0 && chosen->ai_next; skip--)
            chosen = chosen->ai_next;
        found = format(chosen, l->port, &l->found);
        freeaddrinfo(list);
    }
    l->state = found ? LOOKUP_FOUND : LOOKUP_FAILED;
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

lookup_state lookup_poll(const lookup *l, endpoint *found)
{
    lookup_state state = l->state;
    if (state == LOOKUP_FOUND)
        *found = l->found;
    return state;
}
