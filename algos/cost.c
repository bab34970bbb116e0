#include "algos/cost.h"

#include <math.h>
#include <stdlib.h>

#include "algos/dataflow.h"
#include "base/array.h"

uint32_t hop_on_path(const schedule *s, const network *net, const transfer *move, uint32_t i)
{
    return network_find_hop(net, transfer_host(s, move, i), transfer_host(s, move, i + 1));
}

static double share_of_buffer(const schedule *s, uint32_t index)
{
    double width = s->slices[index].end - s->slices[index].begin;
    return width / SLICE_SCALE / collective_buffer_blocks(s->task.kind, s->task.ranks);
}

typedef enum { COUNT_BYTES, COUNT_MESSAGES } traffic_unit;

/* What crosses each hop; NULL if memory is short. */
static double *hop_traffic(const schedule *s, const network *net, traffic_unit unit)
{
    double *traffic = fc_zeroed(net->hop_count, sizeof *traffic);
    for (size_t t = 0; traffic && t < s->transfer_count; t++) {
        const transfer *move = &s->transfers[t];
        double amount = 0;
        for (uint32_t i = 0; i < slice_set_size(move->slices); i++)
            amount +=
                unit == COUNT_BYTES ? share_of_buffer(s, slice_set_member(move->slices, i)) : 1;
        for (uint32_t i = 0; i <= move->via_count; i++)
            traffic[hop_on_path(s, net, move, i)] += amount;
    }
    return traffic;
}

static void spread_over_resources(const network *net, const double *traffic, double *loads)
{
    for (uint32_t r = 0; r < net->resource_count; r++)
        loads[r] = 0;
    for (uint32_t h = 0; h < net->hop_count; h++) {
        for (uint32_t i = 0; traffic[h] > 0 && i < net->hops[h].use_count; i++) {
            const resource_use *use = &net->uses[net->hops[h].first_use + i];
            loads[use->resource] += traffic[h] * use->share;
        }
    }
}

fc_status schedule_loads(const schedule *s, const network *net, double *loads, fc_error *error)
{
    double *traffic = hop_traffic(s, net, COUNT_BYTES);
    if (!traffic)
        return fc_out_of_memory(error);
    spread_over_resources(net, traffic, loads);
    free(traffic);
    return FC_OK;
}

double loads_seconds_per_byte(const network *net, const double *loads)
{
    double most = 0;
    for (uint32_t r = 0; r < net->resource_count; r++)
        most = FC_MAX(most, loads[r] / net->resources[r].capacity);
    return most;
}

typedef struct {
    double total;            /* over all hops */
    double busiest_resource; /* seconds, if the unit were a byte */
    double busiest_host;     /* sent and received */
    double slowest_hop;      /* of those in use, bytes a second */
} traffic_summary;

static fc_status summarise_traffic(const schedule *s, const network *net, traffic_unit unit,
                                   traffic_summary *out, fc_error *error)
{
    double *traffic = hop_traffic(s, net, unit);
    double *loads = fc_zeroed(net->resource_count, sizeof *loads);
    double *at_host = fc_zeroed(net->graph->node_count, sizeof *at_host);
    fc_status status = traffic && loads && at_host ? FC_OK : fc_out_of_memory(error);
    if (status == FC_OK) {
        spread_over_resources(net, traffic, loads);
        *out = (traffic_summary){.busiest_resource = loads_seconds_per_byte(net, loads),
                                 .slowest_hop = INFINITY};
        for (uint32_t h = 0; h < net->hop_count; h++) {
            const hop *used = &net->hops[h];
            if (traffic[h] == 0)
                continue;
            out->total += traffic[h];
            out->slowest_hop = FC_MIN(out->slowest_hop, used->bandwidth);
            at_host[used->from] += traffic[h];
            at_host[used->to] += traffic[h];
        }
        for (uint32_t n = 0; n < net->graph->node_count; n++)
            out->busiest_host = FC_MAX(out->busiest_host, at_host[n]);
    }
    free(traffic);
    free(loads);
    free(at_host);
    return status;
}

/* A host or a resource, which serves one slice's messages one after another. */
typedef struct {
    uint32_t slice;
    double free_at;
} server;

/* When the service starts. */
static double serve(server *queue, uint32_t slice_index, double ready, double duration)
{
    double start = queue->slice == slice_index ? FC_MAX(ready, queue->free_at) : ready;
    *queue = (server){.slice = slice_index, .free_at = start + duration};
    return start;
}

/* When a value exists, if its slice has the network to itself. There are two clocks, so that one
 * pass serves every size. */
typedef struct {
    double latency;  /* seconds, if bytes took no time */
    double crossing; /* seconds for each byte of a segment, if only bytes took time */
} moment;

typedef struct {
    const schedule *s;
    const network *net;
    schedule_cost *cost;
    server *hosts, *resources;
    moment *moments;
    size_t moment_capacity;
} chain_timer;

static moment cross_hop(chain_timer *timer, uint32_t slice_index, const hop *over, moment ready)
{
    double sent =
        serve(&timer->hosts[over->from], slice_index, ready.latency, COST_MESSAGE_SECONDS);
    moment arrived = {.latency = sent + COST_MESSAGE_SECONDS + COST_HOP_SECONDS + over->latency};
    for (uint32_t i = 0; i < over->use_count; i++) {
        const resource_use *use = &timer->net->uses[over->first_use + i];
        double duration = use->share / timer->net->resources[use->resource].capacity;
        double start =
            serve(&timer->resources[use->resource], slice_index, ready.crossing, duration);
        arrived.crossing = FC_MAX(arrived.crossing, start + duration);
    }
    return arrived;
}

static moment time_value(chain_timer *timer, uint32_t slice_index, const dataflow_value *value)
{
    if (value->kind == VALUE_INPUT)
        return (moment){0};
    moment at = timer->moments[value->source];
    if (value->kind == VALUE_SUM) {
        moment other = timer->moments[value->addend];
        return (moment){.latency = FC_MAX(at.latency, other.latency) + COST_MESSAGE_SECONDS,
                        .crossing = FC_MAX(at.crossing, other.crossing)};
    }
    for (uint32_t i = 0; i <= value->move->via_count; i++) {
        const hop *over = &timer->net->hops[hop_on_path(timer->s, timer->net, value->move, i)];
        at = cross_hop(timer, slice_index, over, at);
    }
    return at;
}

static fc_status time_slice(const dataflow *flow, void *context, fc_error *error)
{
    chain_timer *timer = context;
    if (!FC_RESERVE(timer->moments, timer->moment_capacity, flow->value_count))
        return fc_out_of_memory(error);
    schedule_cost *cost = timer->cost;
    double share = share_of_buffer(timer->s, flow->slice);
    for (uint32_t v = 0; v < flow->value_count; v++) {
        moment at = timer->moments[v] = time_value(timer, flow->slice, &flow->values[v]);
        if (flow->values[v].kind == VALUE_INPUT)
            continue;
        cost->steps = FC_MAX(cost->steps, flow->values[v].depth);
        cost->latency = FC_MAX(cost->latency, at.latency);
        cost->widest_slice = FC_MAX(cost->widest_slice, share);
        cost->segment_crossing = FC_MAX(cost->segment_crossing, at.crossing);
        cost->slice_crossing = FC_MAX(cost->slice_crossing, at.crossing * share);
    }
    return FC_OK;
}

static fc_status time_chains(const schedule *s, const network *net, schedule_cost *cost,
                             fc_error *error)
{
    chain_timer timer = {.s = s,
                         .net = net,
                         .cost = cost,
                         .hosts = fc_zeroed(net->graph->node_count, sizeof(server)),
                         .resources = fc_zeroed(net->resource_count, sizeof(server))};
    fc_status status = timer.hosts && timer.resources
                           ? dataflow_walk(s, net->graph, time_slice, &timer, error)
                           : fc_out_of_memory(error);
    free(timer.hosts);
    free(timer.resources);
    free(timer.moments);
    return status;
}

fc_status schedule_summarise(const schedule *s, const network *net, schedule_cost *cost,
                             fc_error *error)
{
    traffic_summary bytes, messages;
    fc_status status = summarise_traffic(s, net, COUNT_BYTES, &bytes, error);
    if (status == FC_OK)
        status = summarise_traffic(s, net, COUNT_MESSAGES, &messages, error);
    if (status != FC_OK)
        return status;
    double segment = bytes.slowest_hop * COST_SEGMENT_SECONDS;
    *cost = (schedule_cost){
        .bandwidth = bytes.busiest_resource > 0 ? 1 / bytes.busiest_resource : INFINITY,
        .messages = (uint64_t)messages.total,
        .segment_bytes = FC_MIN(FC_MAX(segment, COST_SEGMENT_LEAST), COST_SEGMENT_MOST),
        .header_seconds = messages.busiest_resource * COST_MESSAGE_BYTES,
        /* The critical chain has already queued behind the messages of one slice. */
        .host_messages = messages.busiest_host * (1 - 1.0 / FC_MAX(s->slice_count, 1)),
        .host_load = bytes.busiest_host,
    };
    return time_chains(s, net, cost, error);
}

/* Slices advance together, in rounds of a segment each. The busiest resource paces every round but
 * the first, which also has to cross the whole chain. */
predicted_time cost_predict(const schedule_cost *cost, uint64_t bytes)
{
    double size = (double)bytes, segment = cost->segment_bytes;
    predicted_time time = {.latency = cost->latency, .transfer = size / cost->bandwidth};

    double headers = cost->header_seconds + time.transfer * COST_MESSAGE_BYTES / segment;
    double handled = cost->host_messages + size * cost->host_load / segment;
    time.overhead = headers + handled * COST_MESSAGE_SECONDS;

    double rounds = fmax(size * cost->widest_slice / segment, 1);
    double first_round = fmin(segment * cost->segment_crossing, size * cost->slice_crossing) +
                         COST_MESSAGE_BYTES * cost->segment_crossing;
    time.fill = fmax(first_round - (time.transfer + headers) / rounds, 0);

    time.total = time.latency + time.fill + time.transfer + time.overhead;
    return time;
}
