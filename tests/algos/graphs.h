/* Graphs for tests. A failure to build one fails the test. Workers are named w0, w1, ... by rank.
 */
#ifndef TESTS_ALGOS_GRAPHS_H
#define TESTS_ALGOS_GRAPHS_H

#include "topology/graph.h"

typedef struct {
    uint32_t workers, aggregators, relays, switches;
    uint32_t extra_links; /* tries to join a further pair, beyond the tree that connects all */
    bool caps;            /* a third of the hosts get one */
    bool one_way_rates;   /* the two directions of a link differ */
    bool latencies;       /* up to 20 ms */
} graph_recipe;

/* Connected, with the roles shuffled among the nodes and rates from 10 to 1000 Mbit/s. */
graph random_graph(graph_recipe recipe, uint64_t seed);

/* A recipe for `workers`, with each of the other ingredients in about half of the seeds. */
graph_recipe random_recipe(uint32_t workers, uint64_t seed);

/* The node of each rank is its number. Rates are bytes a second, latencies seconds. */
graph line_graph(uint32_t workers, double bandwidth, double latency);
graph ring_graph(uint32_t workers, double bandwidth, double latency);
graph mesh_graph(uint32_t workers); /* no links: a full mesh at the default rate */
/* The workers, each joined to a last node named "hub". */
graph star_graph(uint32_t workers, node_role hub, double bandwidth, double latency);

#endif
