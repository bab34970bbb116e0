/* Switches hash each connection onto one of a hop's equal paths, so it takes several to cover them.
 */
#ifndef TOPOLOGY_ECMP_H
#define TOPOLOGY_ECMP_H

#include "topology/hops.h"

enum { MOST_HASHED_CONNECTIONS = 8 };

/* How many a host opens over the hop: fewer where many neighbours' even each other out. */
uint32_t hop_hashed_connections(const hop *h, uint32_t neighbours);

/* The bytes a second that those can expect with the network to themselves. */
double hop_hashed_bandwidth(const network *net, const hop *h);

#endif
