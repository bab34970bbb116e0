/* The workers of an elastic world, each making the same endless sequence of calls: every
 * collective, and a sync now and then. Each result is checked against the ranks that its call
 * reports, and each outcome against what the other workers got. */
#ifndef TESTS_ENGINE_TRAINERS_H
#define TESTS_ENGINE_TRAINERS_H

#include "world.h"

enum { MOST_TRAINERS = 16, CALLS_AT_ONCE = 3, MOST_TRAINING_CALLS = 1 << 14 };

typedef struct {
    local_call call;
    int32_t *send, *recv;
    size_t length;
    block_span spans[2 * MOST_TRAINERS];
} training_call;

typedef struct {
    training_call calls[CALLS_AT_ONCE];
    uint64_t made, ended; /* in this life */
    double next_call;
    bool is_held_up; /* by the test */
} trainer;

typedef struct {
    bool is_known;
    fc_status status;
    uint32_t present; /* a bit for each rank */
} outcome;

typedef struct {
    world *world;
    trainer trainers[MOST_TRAINERS];
    outcome outcomes[MOST_TRAINING_CALLS];
    uint64_t group;      /* that those are of */
    uint64_t last_ended; /* one more than the number of the latest call that has */
    uint64_t successes, failures;
    uint32_t only_count; /* if set, every call but the syncs is an all-reduce of so many */
    uint64_t algorithm;  /* of those, as in a descriptor */
    double time_limit;
    double cancel_chance;
    bool restarts; /* nodes that have been dropped */
} training;

/* Makes the world elastic, and starts nobody. It owns the world. */
training *training_new(world *w);
void training_free(training *t);

void training_run(training *t, double seconds);
/* Until a call succeeds with exactly these ranks, for at most so long. Returns whether one did. */
bool training_reaches(training *t, uint32_t present, double seconds);
/* Also for a node that is down. */
void training_restart(training *t, uint32_t index);

#define expect_calls(t, present, seconds)                                                          \
    expect((t)->world, training_reaches(t, present, seconds), "no call among %x in %g s", present, \
           (double)(seconds))

static inline uint32_t all_ranks(const world *w)
{
    return (1U << w->graph->worker_count) - 1;
}

#endif
