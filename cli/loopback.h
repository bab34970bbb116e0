/* Loopback addresses on free ports. */
#ifndef CLI_LOOPBACK_H
#define CLI_LOOPBACK_H

#include "topology/graph.h"

/* Sockets that are bound but never listen. While one is held, the kernel gives its port to nobody
 * else who asks for a free one, yet the node can bind it with SO_REUSEADDR. */
typedef struct {
    int *sockets;
    size_t count;
} held_ports;

/* Gives each host one loopback address in place of its own. Where only some have an address, the
 * others keep to dialling out. Release the ports after a failure too. */
fc_status loopback_assign(graph *g, held_ports *ports, fc_error *error);
void loopback_release(held_ports *ports);

#endif
