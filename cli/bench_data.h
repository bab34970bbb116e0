/* What `fedcomm bench` sends, and what it must get back. The values differ by position, rank and
 * round, and are small whole numbers, so that the result is exact in any order of adding. */
#ifndef CLI_BENCH_DATA_H
#define CLI_BENCH_DATA_H

#include "algos/collective.h"
#include "libfedcomm/kernels/reduce.h"

typedef struct {
    collective kind;
    element_type type;
    uint32_t rank, ranks;
    uint64_t count; /* of one block */
    uint32_t round;
} bench_case;

void bench_fill(const bench_case *c, void *send);
uint64_t bench_count_wrong(const bench_case *c, const void *recv);

#endif
