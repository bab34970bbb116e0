/* The calls in progress at this node.
 *
 * A call begins here with the local caller or with a peer's first record of it, whichever comes
 * first, so a node forwards for a call that it has not made yet, or never will.
 */
#ifndef ENGINE_CALLS_H
#define ENGINE_CALLS_H

#include "libfedcomm/engine/plans.h"
#include "libfedcomm/engine/run.h"

/* The local caller's side of a call. The caller owns it, and leaves it alone until `done`. */
typedef struct local_call {
    descriptor asked; /* valid */
    const void *send;
    void *recv;
    double time_limit; /* seconds, or 0 */

    bool done;
    fc_error error;
    const algorithm *algorithm;
    uint32_t contributors;

    uint64_t number;
    double started;
    uint8_t token; /* the buffer of an empty call */
    struct local_call *next;
} local_call;

typedef struct {
    uint32_t neighbour;
    frame_entry entry;
} parked_record;

enum { ABSENTEES_NAMED = 3 };

/* Who has not made a call that has taken a while. The leader finds out, and tells those waiting. */
typedef struct {
    bool reported; /* this worker has told the leader that it waits */
    uint32_t absent_count, absent[ABSENTEES_NAMED];
    bool *arrived; /* at the leader: for each rank */
    bool changed;
} roll_call;

typedef struct call {
    struct call *next; /* by number */
    call_ref ref;
    bool has_plan;
    local_call *request; /* NULL until the local caller's is admitted */
    run *run;            /* NULL until this node has its part */
    uint64_t budget;
    parked_record *parked; /* what came before the part */
    size_t parked_count, parked_capacity;
    roll_call roll;
    block *storage;
} call;

typedef struct {
    uint64_t number;
    fc_error error;
} doomed_call;

typedef struct {
    node *node;
    group *group;
    plans *plans;
    traffic *traffic;

    call *active;
    seen_set over, aborted; /* numbers */
    uint64_t next_number;
    local_call *queued, *last_queued; /* made, but waiting for earlier calls to finish */
    doomed_call *doomed;              /* aborted by peers before they were made here */
    size_t doomed_count, doomed_capacity;
    double last_received, next_deadline, next_roll_call;
} calls;

void calls_free(calls *c);

void calls_submit(calls *c, local_call *r);
/* Ends the call on every node. */
void calls_abort(calls *c, uint64_t number, const fc_error *why);
/* The number of the first local call that has not ended. */
uint64_t calls_finished(const calls *c);

uint8_t *calls_landing(calls *c, uint32_t neighbour, const record *r);
void calls_take_record(calls *c, uint32_t neighbour, frame_entry *entry);
void calls_take_abort(calls *c, uint32_t source, note_reader *note);
void calls_offer_all(calls *c);

/* Admits, binds, advances and finishes calls, until `*quota` bytes of work are spent. */
void calls_advance(calls *c, int64_t *quota);

/* The call that a peer speaks of, begun if need be. NULL if it is over, or if the two disagree on
 * it, which aborts it. */
call *calls_meet(calls *c, const call_ref *ref, uint32_t source);

static inline bool calls_are_idle(const calls *c)
{
    return !c->active && !c->queued;
}

#endif
