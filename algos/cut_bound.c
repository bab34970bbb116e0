#include "algos/cut_bound.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* Bytes a second. */
typedef struct {
    double out, in;
} throughput;

static void measure_nodes(const network *net, throughput *nodes)
{
    for (uint32_t r = 0; r < net->resource_count; r++) {
        const resource *link = &net->resources[r];
        if (link->kind == RESOURCE_LINK) {
            nodes[link->from].out += link->capacity;
            nodes[link->to].in += link->capacity;
        }
    }
    for (uint32_t r = 0; r < net->resource_count; r++) {
        const resource *cap = &net->resources[r];
        if (cap->kind == RESOURCE_NODE_OUT)
            nodes[cap->from].out = fmin(nodes[cap->from].out, cap->capacity);
        else if (cap->kind == RESOURCE_NODE_IN)
            nodes[cap->to].in = fmin(nodes[cap->to].in, cap->capacity);
    }
}

fc_status cut_bound(const network *net, collective kind, double *bandwidth, fc_error *error)
{
    const graph *g = net->graph;
    *bandwidth = INFINITY;
    if (g->worker_count < 2)
        return FC_OK;
    throughput *nodes = fc_zeroed(g->node_count, sizeof *nodes);
    if (!nodes)
        return fc_out_of_memory(error);
    measure_nodes(net, nodes);

    double slowest_worker = INFINITY, ranks = g->worker_count;
    throughput hosts = {0};
    for (uint32_t n = 0; n < g->node_count; n++) {
        if (g->nodes[n].role == ROLE_WORKER)
            slowest_worker = fmin(slowest_worker, fmin(nodes[n].out, nodes[n].in));
        if (g->nodes[n].role == ROLE_WORKER || g->nodes[n].role == ROLE_AGGREGATOR) {
            hosts.out += nodes[n].out;
            hosts.in += nodes[n].in;
        }
    }
    free(nodes);

    /* In all-to-all a worker sends and receives all but its own block. In all-reduce it sends and
     * receives a whole buffer, and each element passes between adders 2 * (ranks - 1) times. */
    if (kind == COLLECTIVE_ALLTOALL)
        *bandwidth = slowest_worker * ranks / (ranks - 1);
    else
        *bandwidth = fmin(slowest_worker, fmin(hosts.out, hosts.in) / (2 * (ranks - 1)));
    return FC_OK;
}
