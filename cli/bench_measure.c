#include "cli/bench_measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/order.h"
#include "base/random.h"

/* Workers leave a barrier at different moments, so one sample is several calls in a row. */
#define SAMPLE_SECONDS 5e-3
#define MOST_CALLS_PER_SAMPLE 1000.0

static void *send_buffer(const bench_setup *s, const bench_case *c)
{
    return s->first + (s->in_place ? bench_send_start(c) : 0);
}

static void *recv_buffer(const bench_setup *s, const bench_case *c)
{
    return s->in_place ? s->first + bench_recv_start(c) : s->second;
}

static fedcomm_status call(const bench_setup *s, const bench_case *c, const fedcomm_options *o)
{
    void *send = send_buffer(s, c), *recv = recv_buffer(s, c);
    fedcomm_type type = (fedcomm_type)c->type;
    int root = (int)c->task.root;
    switch (c->task.kind) {
    case COLLECTIVE_ALLREDUCE:
        return fedcomm_allreduce(s->comm, send, recv, c->count, type, FEDCOMM_SUM, o);
    case COLLECTIVE_ALLTOALL:
        return c->varied ? fedcomm_alltoallv(s->comm, send, s->counts, NULL, recv, s->counts, NULL,
                                             type, o)
                         : fedcomm_alltoall(s->comm, send, recv, c->count, type, o);
    case COLLECTIVE_BROADCAST:
        return fedcomm_broadcast(s->comm, send, recv, c->count, type, root, o);
    case COLLECTIVE_REDUCE:
        return fedcomm_reduce(s->comm, send, recv, c->count, type, FEDCOMM_SUM, root, o);
    case COLLECTIVE_SCATTER:
        return fedcomm_scatter(s->comm, send, recv, c->count, type, root, o);
    case COLLECTIVE_GATHER:
        return fedcomm_gather(s->comm, send, recv, c->count, type, root, o);
    case COLLECTIVE_ALLGATHER:
        return c->varied ? fedcomm_allgatherv(s->comm, send, recv, s->counts, NULL, type, o)
                         : fedcomm_allgather(s->comm, send, recv, c->count, type, o);
    case COLLECTIVE_REDUCE_SCATTER:
        return fedcomm_reduce_scatter(s->comm, send, recv, c->count, type, FEDCOMM_SUM, o);
    case COLLECTIVE_SCAN:
        return fedcomm_scan(s->comm, send, recv, c->count, type, FEDCOMM_SUM, o);
    default:
        return fedcomm_barrier(s->comm, o);
    }
}

static fedcomm_status agree(const bench_setup *s, double *values, uint32_t count, fedcomm_op op)
{
    fedcomm_options options = {.size = sizeof options, .algorithm = "tree"};
    return fedcomm_allreduce(s->comm, values, values, count, FEDCOMM_F64, op, &options);
}

static fedcomm_status time_calls(const bench_setup *s, const bench_case *c, bench_result *r,
                                 uint32_t calls, double *seconds)
{
    fedcomm_report report = {.size = sizeof report};
    fedcomm_options options = {.size = sizeof options, .algorithm = r->wanted, .report = &report};
    fedcomm_status status = agree(s, &(double){0}, 1, FEDCOMM_MAX);
    double start = clock_now();
    for (uint32_t i = 0; i < calls && status == FEDCOMM_OK; i++)
        status = call(s, c, &options);
    /* Where a call waits only for some, no worker sees both its start and its end. */
    if (status == FEDCOMM_OK && !collective_awaits_all(c->task.kind))
        status = agree(s, &(double){0}, 1, FEDCOMM_MAX);
    *seconds = (clock_now() - start) / calls;
    r->algorithm = report.algorithm;
    r->plan_hash = report.plan_hash;
    return status;
}

static fedcomm_status time_one_call(const bench_setup *s, const bench_case *c, bench_result *r,
                                    double *seconds)
{
    fedcomm_status status = time_calls(s, c, r, 1, seconds);
    return status == FEDCOMM_OK ? agree(s, seconds, 1, FEDCOMM_MAX) : status;
}

/* The first call is checked but not counted: it may have to wait for its plan. */
static fedcomm_status check_and_size_up(const bench_setup *s, bench_case *c, bench_result *r)
{
    double seconds;
    c->round++;
    bench_fill(c, send_buffer(s, c));
    fedcomm_status status = time_one_call(s, c, r, &seconds);
    bool refused = status == FEDCOMM_ERROR_INVALID && s->skips_refusals;
    snprintf(r->refusal, sizeof r->refusal, "%s", refused ? fedcomm_last_error() : "");
    if (status != FEDCOMM_OK)
        return refused ? FEDCOMM_OK : status;
    double wrong = (double)bench_count_wrong(c, recv_buffer(s, c));
    status = agree(s, &wrong, 1, FEDCOMM_SUM);
    r->wrong = (uint64_t)wrong;
    if (status == FEDCOMM_OK && (seconds < s->seconds || bench_bytes(c) < 1 << 20))
        status = time_one_call(s, c, r, &seconds);
    double calls = collective_awaits_all(c->task.kind) ? ceil(SAMPLE_SECONDS / seconds) : 1;
    r->calls_per_sample = (uint32_t)fmin(calls, MOST_CALLS_PER_SAMPLE);
    double fitting = ceil(s->seconds / fmax(seconds * r->calls_per_sample, SAMPLE_SECONDS / 5));
    r->sample_count = s->samples ? s->samples : (uint32_t)fmin(fitting, BENCH_MOST_SAMPLES);
    return status;
}

static double median_of(const bench_result *r)
{
    double sorted[BENCH_MOST_SAMPLES];
    memcpy(sorted, r->samples, r->sample_count * sizeof *sorted);
    qsort(sorted, r->sample_count, sizeof *sorted, order_doubles);
    return (sorted[(r->sample_count - 1) / 2] + sorted[r->sample_count / 2]) / 2;
}

/* What ran just before leaves its mark on queues and rate limiters, so that must vary. */
static void shuffle(size_t *order, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = fc_hash(seed, i) % (i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

fedcomm_status bench_measure(const bench_setup *setup, bench_case *c, bench_result *results,
                             size_t count)
{
    fedcomm_status status = FEDCOMM_OK;
    for (uint32_t rank = 0; rank < c->task.ranks; rank++)
        setup->counts[rank] = bench_block_count(c, rank, c->rank);
    for (bench_result *r = results; status == FEDCOMM_OK && r < results + count; r++) {
        r->sample_count = 0;
        status = check_and_size_up(setup, c, r);
    }
    for (uint32_t i = 0; i < BENCH_MOST_SAMPLES; i++) {
        size_t order[BENCH_MOST_ALGORITHMS];
        shuffle(order, count, i);
        for (size_t k = 0; status == FEDCOMM_OK && k < count; k++) {
            bench_result *r = &results[order[k]];
            if (i < r->sample_count)
                status = time_calls(setup, c, r, r->calls_per_sample, &r->samples[i]);
        }
    }
    for (bench_result *r = results; status == FEDCOMM_OK && r < results + count; r++) {
        if (r->refusal[0])
            continue;
        status = agree(setup, r->samples, r->sample_count, FEDCOMM_MAX);
        r->seconds = median_of(r);
    }
    return status;
}
