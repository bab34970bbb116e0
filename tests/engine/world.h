/* Engines on a made-up network and a virtual clock. All chance comes from one seed.
 *
 * An engine is stepped only after an event, or at the time that it asked for. Every step is checked
 * for a busy loop, and for work that it left undone without asking for another.
 */
#ifndef TESTS_ENGINE_WORLD_H
#define TESTS_ENGINE_WORLD_H

#include <inttypes.h>

#include "graphs.h"
#include "libfedcomm/elastic/elastic.h"
#include "libfedcomm/engine/planner.h"
#include "planning.h"
#include "testing.h"
#include "wires.h"

typedef enum {
    HOST_DOWN,
    HOST_RUNNING,
    HOST_LEAVING, /* goes down once it has settled */
    HOST_SILENT,  /* its connections stay open, and nothing answers on them */
} host_state;

typedef struct {
    host_state state;
    engine engine;   /* can still be read once the host is down */
    elastic elastic; /* if the settings say so; then it also plans for itself */
    terrain *planned;
    network net;
    planner planners[2];
    key_pair key;
    double clock_offset; /* no two clocks agree */
    double due;          /* on its own clock */
    uint64_t place;      /* hosts with the same share memory, unless it is 0 */
    region_view region;
    uint64_t steps;
    uint32_t empty_steps; /* in a row, that each asked for the next at once */
} host;

typedef struct order {
    struct order *next;
    double due;
    plan_order *outcome;
    uint32_t leader;
    terrain *terrain; /* or NULL */
} order;

typedef struct world {
    uint64_t seed;
    fc_random random;
    double now;
    testbed *bed;
    const graph *graph;
    host *hosts;            /* for each node; a switch's stays down */
    node_settings settings; /* for hosts that start later */
    wiring wiring;
    struct job *jobs;
    bool *is_blocked;     /* from one node to another: [from * node_count + to] */
    double sharing_fails; /* the chance, for each link */

    planner planners[2];         /* quick, and searching */
    order *orders;               /* being planned */
    const schedule *handwritten; /* if set, the answer to every order */
    uint32_t handwritten_count;

    /* Either may be NULL. */
    void (*before_step)(struct world *w, uint32_t index);
    void (*before_delivery)(struct world *w, const wire_end *to, const block *bytes);
    void *context;
} world;

#define expect(w, condition, format, ...)                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %" PRIu64 ", at %.6f s: " format, (w)->seed, (w)->now, __VA_ARGS__);    \
    } while (0)

/* Takes the graph over, and gives keys to all hosts and addresses to most. None is started. */
world *world_new(graph g, uint64_t seed);
/* From `fewest` to `most` workers, and sometimes relays, aggregators and switches. */
world *random_world(uint32_t fewest, uint32_t most, uint64_t seed);
/* The same; but for one seed in three, the hosts lie in one or two places that share memory. */
world *mixed_world(uint32_t fewest, uint32_t most, uint64_t seed);
/* Before any is started. Each host goes to one of the places, by chance. */
void world_share_memory(world *w, uint32_t places);
void world_free(world *w);

uint32_t world_below(world *w, uint32_t bound);
/* From `least` to `most`, spread evenly over the orders of magnitude. */
double world_scale(world *w, double least, double most);
uint32_t world_any_host(world *w);
node_label world_label(const world *w, uint32_t index);

/* Starts those that are down, and runs until the group is open everywhere. */
void world_open(world *w);
void world_start(world *w, uint32_t index);
void world_start_all(world *w, uint32_t except); /* that are down; takes NO_NODE */
void world_leave(world *w, uint32_t index);
void world_crash(world *w, uint32_t index);

/* Brings the host's clock up to date, and has it stepped soon. Call it to report an event. */
engine *world_enter(world *w, uint32_t index);
void world_step(world *w, uint32_t index);

typedef bool world_condition(const world *w);
bool world_is_open(const world *w); /* the group, at every host */
bool world_run_until(world *w, world_condition *condition, double seconds);
void world_run(world *w, double seconds);

static inline bool host_is_up(const host *h)
{
    return h->state == HOST_RUNNING || h->state == HOST_LEAVING;
}

/* Lets traffic die down. Then no host may have failed, or hold a call, a frame or an allowance. */
void expect_at_rest(world *w);
/* The host's group has failed in this way, with a message that holds `words`. */
void expect_fault(const world *w, uint32_t index, fc_status status, const char *words);

#endif
