/* Test data that differs by position, rank and seed, and whose results follow from a formula. */
#ifndef WORKER_TENSOR_H
#define WORKER_TENSOR_H

#include <fedcomm.h>
#include <stdbool.h>

typedef enum {
    DATA_EXACT,   /* whole numbers that no order of adding rounds, for up to 18 ranks */
    DATA_ROUNDED, /* floats of many magnitudes, so that the order of adding shows */
    DATA_EXTREME, /* 60000 and 2^-24 in turn, on every rank: the ends of f16, for a mean */
    DATA_TEXT,    /* readable bytes from rank 0 and zeros from the others, for a sum of u8 */
} data_kind;

typedef struct {
    bool alltoall;
    fedcomm_type type;
    fedcomm_op op;
    data_kind data;
    uint64_t count, seed;
    uint64_t rank, ranks;
} tensor;

uint64_t tensor_bytes(const tensor *t);
void tensor_fill(const tensor *t, uint8_t *send);
/* How many elements differ from what was filled in, and from the call's right result. */
uint64_t tensor_count_changed(const tensor *t, const uint8_t *send);
uint64_t tensor_count_wrong(const tensor *t, const uint8_t *recv);
uint64_t tensor_hash(const tensor *t, const uint8_t *buffer);

#endif
