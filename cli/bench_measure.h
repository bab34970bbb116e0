/* Times and checks one size, with every worker taking part. */
#ifndef CLI_BENCH_MEASURE_H
#define CLI_BENCH_MEASURE_H

#include <fedcomm.h>

#include "cli/bench_data.h"

typedef struct {
    fedcomm_t *comm;
    const char *algorithm; /* or NULL */
    uint32_t iterations;   /* 0: as many as fit in a moment */
    void *send, *recv;     /* the same, in place */
} bench_setup;

typedef struct {
    double seconds; /* a call, at the slowest worker */
    uint64_t wrong; /* elements, at all workers */
    const char *algorithm;
} bench_result;

fedcomm_status bench_measure(const bench_setup *setup, bench_case *c, bench_result *result);

#endif
