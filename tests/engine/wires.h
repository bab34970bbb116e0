/* The world's connections. Each keeps its messages in order, as TCP does, but has a rate and a
 * delay of its own, so messages on different connections overtake each other. */
#ifndef TESTS_ENGINE_WIRES_H
#define TESTS_ENGINE_WIRES_H

#include "libfedcomm/session/mesh.h"

struct world;

typedef struct wire_end {
    struct wire *wire;
    struct wire_end *other;
    uint32_t host;
    connection_id id;  /* 0 unless its engine holds it */
    bool ever_trusted; /* by its engine */
    double busy_until; /* sending */
    uint64_t bytes_sent;
    block *last_received;
    bool overtaken;
} wire_end;

typedef struct wire {
    struct wire *next;
    wire_end dialler, acceptor;
    uint32_t lane;
    double rate, delay;
    bool mute;   /* it carries nothing more, not even the news that it is closed */
    bool broken; /* it carries nothing more but that news */
    block *pass;
} wire;

typedef enum {
    FAULT_CUT,
    FAULT_FLIP,
    FAULT_TRUNCATE,
    FAULT_EXTEND,
    FAULT_REPLAY,   /* the message before it comes again */
    FAULT_OVERTAKE, /* the next message comes in its place */
    FAULT_KIND_COUNT
} fault_kind;

typedef struct {
    wire *wires;
    struct arrival *arrivals; /* a heap */
    size_t arrival_count, arrival_capacity;
    uint64_t serial;
    block_pool pool;

    double chances[FAULT_KIND_COUNT]; /* for each message */
    uint64_t faults[FAULT_KIND_COUNT];
    uint64_t forgeries_kept; /* false messages after which the receiver kept the connection */
} wiring;

void wiring_free(wiring *all);

void wires_perform(struct world *w, uint32_t index, const action *a);
double wires_next_arrival(const wiring *all);
void wires_deliver_next(struct world *w);

/* What is on its way is lost, and each end hears of it in its own time. */
void wire_cut(struct world *w, wire *cut);
void wires_close_all(struct world *w, uint32_t index, bool abruptly);

static inline bool wire_is_live(const wire *c)
{
    return c->dialler.id && c->acceptor.id && c->acceptor.ever_trusted && !c->broken && !c->mute;
}

/* The engine's side of an end that it holds. */
connection *wire_connection(const struct world *w, const wire_end *end);

#endif
