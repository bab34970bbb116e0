/* Workers of one round as threads, on a channel that loses whom it is told to and records what
 * each sent. */
#ifndef TESTS_TABLE_H
#define TESTS_TABLE_H

#include <pthread.h>

#include "libfedcomm/federated/round.h"

enum { MOST_SEATS = 9, MOST_RECORDED = 8, VALUES = 3000, NEVER = 99 };

typedef struct {
    round_channel channel;
    struct table *table;
    keepsakes kept;

    /* A test may change these. */
    float floats[VALUES];
    double doubles[3];
    int64_t counter;
    fedcomm_round asked;
    uint32_t lost_in; /* the call, from 0, that it sends to and is then left out of */
    bool is_late;

    fc_error error;
    uint8_t outcomes[MOST_SEATS];
    uint32_t calls_made;
    const round_call *posted;
    uint8_t *sent[MOST_RECORDED];
    size_t sent_bytes[MOST_RECORDED];
} seat;

typedef struct table {
    uint32_t size;
    round_kind kind;
    seat seats[MOST_SEATS];
    pthread_mutex_t lock;
    pthread_cond_t served;
    uint32_t calls_served, rounds;
} table;

/* Rank r has the weight r + 1, and the values of table_value. Neighbours lie in a line. */
table *table_new(uint32_t size, fedcomm_round asked);
void table_free(table *t);
float table_value(uint32_t rank, size_t index);

/* One round, in place. */
void table_run(table *t);
/* One worker's part of it, on the calling thread. */
void seat_run(seat *s);

#endif
