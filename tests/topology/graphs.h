/* Graphs for tests. Each fails the test if it cannot be made. */
#ifndef TESTS_GRAPHS_H
#define TESTS_GRAPHS_H

#include "topology/graph.h"

graph parsed(const char *text);
/* Returns the new node. */
uint32_t add_node(graph *g, node_role role);
void join(graph *g, uint32_t a, uint32_t b, double bandwidth, double latency);

/* Up to 11 nodes of all roles, with caps, rails, unequal directions, and sometimes hosts that
 * only dial out or no links at all. It need not be connected. */
graph random_graph(uint64_t seed);

void assert_same_graph(const graph *a, const graph *b);

#endif
