#include "topology/ecmp.h"

#include "base/array.h"

enum { CONNECTIONS_A_HOST = 96, FEWEST_A_HOP = 4 };

uint32_t hop_hashed_connections(const hop *h, uint32_t neighbours)
{
    if (h->paths <= 1)
        return 1;
    uint32_t even_share = CONNECTIONS_A_HOST / neighbours;
    return FC_MIN(FC_MAX(FEWEST_A_HOP, even_share), MOST_HASHED_CONNECTIONS);
}

/* Of the links that each carry `share` of the paths, only those count that a connection hits. */
double hop_hashed_bandwidth(const network *net, const hop *h)
{
    uint32_t neighbours = FC_MIN(net->first_hop[h->from + 1] - net->first_hop[h->from],
                                 net->first_hop[h->to + 1] - net->first_hop[h->to]);
    uint32_t connections = hop_hashed_connections(h, neighbours);
    double rate = h->bandwidth, per_capacity = 1;
    float share = 1;
    for (uint32_t i = 0; connections > 1 && i < h->use_count; i++) {
        const resource_use *use = hop_use(net, h, i);
        if (use->share != share) {
            double missed = 1;
            share = use->share;
            for (uint32_t c = 0; c < connections; c++)
                missed *= 1 - share;
            per_capacity = (1 - missed) / share;
        }
        rate = FC_MIN(rate, per_capacity * net->resources[use->resource].capacity);
    }
    return rate;
}
