#include "cli/bench_measure.h"

#include <math.h>
#include <time.h>

#define SECONDS_FOR_EACH_SIZE 0.25
#define MOST_ITERATIONS 1000.0

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static fedcomm_status call(const bench_setup *s, const bench_case *c, fedcomm_report *report)
{
    fedcomm_options options = {.size = sizeof options, .algorithm = s->algorithm, .report = report};
    fedcomm_type type = (fedcomm_type)c->type;
    return c->kind == COLLECTIVE_ALLREDUCE
               ? fedcomm_allreduce(s->comm, s->send, s->recv, c->count, type, FEDCOMM_SUM, &options)
               : fedcomm_alltoall(s->comm, s->send, s->recv, c->count, type, &options);
}

static fedcomm_status agree(const bench_setup *s, double *value, fedcomm_op op)
{
    fedcomm_options options = {.size = sizeof options, .algorithm = "auto"};
    return fedcomm_allreduce(s->comm, value, value, 1, FEDCOMM_F64, op, &options);
}

static fedcomm_status time_calls(const bench_setup *s, const bench_case *c, uint32_t iterations,
                                 fedcomm_report *report, double *seconds)
{
    fedcomm_status status = agree(s, &(double){0}, FEDCOMM_MAX);
    double start = now();
    for (uint32_t i = 0; i < iterations && status == FEDCOMM_OK; i++)
        status = call(s, c, report);
    *seconds = (now() - start) / iterations;
    return status == FEDCOMM_OK ? agree(s, seconds, FEDCOMM_MAX) : status;
}

fedcomm_status bench_measure(const bench_setup *setup, bench_case *c, bench_result *result)
{
    /* The first call is checked but not counted: it may have to wait for its plan. */
    fedcomm_report report = {.size = sizeof report};
    double first;
    c->round++;
    bench_fill(c, setup->send);
    fedcomm_status status = time_calls(setup, c, 1, &report, &first);
    double wrong = (double)bench_count_wrong(c, setup->recv);
    if (status == FEDCOMM_OK)
        status = agree(setup, &wrong, FEDCOMM_SUM);
    if (status != FEDCOMM_OK)
        return status;
    *result = (bench_result){.wrong = (uint64_t)wrong, .algorithm = report.algorithm};
    uint32_t fitting = (uint32_t)fmin(ceil(SECONDS_FOR_EACH_SIZE / first), MOST_ITERATIONS);
    return time_calls(setup, c, setup->iterations ? setup->iterations : fitting, NULL,
                      &result->seconds);
}
