/* Turns the overlay's addresses into ZeroMQ's endpoints. Names are looked up on threads of their
 * own, because ZeroMQ would do it on the thread that moves all our traffic. */
#ifndef TRANSPORT_ADDRESS_H
#define TRANSPORT_ADDRESS_H

#include <sys/socket.h>

#include "topology/address.h"
#include "topology/graph.h"

typedef struct {
    char text[96]; /* "tcp://[::1]:7400" */
    bool ipv6;
} endpoint;

/* False if the host is a name. */
bool endpoint_from_literal(const char *host, uint16_t port, endpoint *out);
/* Spells it another way, with one more zero before the port. False if there is no room. */
bool endpoint_respell(endpoint *e);
/* Whether this machine has that literal address. True also if it cannot find out, so that nobody
 * listens on every interface by mistake. */
bool address_is_local(const char *host);

/* This machine's address on the way to that one, with a port that is free. It sends nothing, but
 * waits for a name's look-up. Returns a socket that keeps others off the port, or -1. */
int address_towards(const parsed_address *there, parsed_address *own);

struct addrinfo;
struct sockaddr_storage address_with_port(const struct addrinfo *found, uint16_t port);

typedef struct lookup lookup;
typedef enum { LOOKUP_RUNNING, LOOKUP_FOUND, LOOKUP_FAILED, LOOKUP_NO_MEMORY } lookup_state;

/* Of several addresses it picks number `choice`, wrapping round. NULL if it cannot start. */
lookup *lookup_start(const graph_address *address, uint32_t choice);
lookup_state lookup_poll(const lookup *l, endpoint *found);
/* Once it is found: all the addresses, with no port. They last until lookup_end. */
const struct addrinfo *lookup_all(const lookup *l);
/* Never waits: a lookup that still runs is abandoned. Takes NULL. */
void lookup_end(lookup *l);

#endif
