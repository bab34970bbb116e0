/* The calls in progress at this node.
 *
 * A call begins here with the local caller or with a peer's first record of it, whichever comes
 * first, so a node forwards for a call that it has not made yet, or never will.
 */
#ifndef ENGINE_CALLS_H
#define ENGINE_CALLS_H

#include "libfedcomm/engine/board.h"
#include "libfedcomm/engine/plans.h"
#include "libfedcomm/engine/rounds.h"
#include "libfedcomm/engine/run.h"
#include "libfedcomm/engine/shelf.h"

/* The local caller's side of a call. The caller owns it, and leaves it alone until `done`. */
typedef struct local_call {
    team *team;       /* that this worker has joined; NULL for everyone */
    descriptor asked; /* valid */
    call_buffers buffers;
    const schedule_file *schedule; /* if `asked` names one */
    double time_limit;             /* seconds, or 0 */

    bool done;
    const algorithm *algorithm;
    uint64_t plan_hash, bytes_sent;
    block
        *present; /* in elastic mode: the ranks that took part, in order; the caller releases it */

    uint64_t number;
    double started;
    uint8_t token; /* the buffer of an empty call */
    struct local_call *next;
    fc_error error;
} local_call;

enum { ABSENTEES_NAMED = 3 };

/* Who has not made a call that has taken a while. Rank 0 finds out, and tells those waiting. */
typedef struct {
    bool reported; /* this worker has told rank 0 that it waits */
    uint32_t absent_count, absent[ABSENTEES_NAMED];
    bool *arrived; /* at rank 0: for each node */
    bool changed;
} roll_call;

typedef struct call {
    struct call *next; /* by age, and within a team by number */
    team *team;
    call_ref ref;
    bool has_plan;
    local_call *request; /* NULL until the local caller's is admitted */
    run *run;            /* NULL until this node has its part */
    uint64_t budget;
    parking parked; /* what came before the part */
    roll_call roll;
    struct catch_up *catch_up; /* or NULL */
    double began;
    delays delays;
    round_outcome outcome; /* if it is removed now */
    block *storage;
} call;

typedef struct {
    uint64_t team, number;
    fc_error error;
} doomed_call;

typedef struct {
    node *node;
    group *group;
    plans *plans;
    traffic *traffic;
    round_log *rounds; /* or NULL */

    board board;
    fc_map teams;
    shelf shelf;       /* the teams that are not among those */
    size_t teams_kept; /* by the latest shelving */
    team *everyone;
    team *waiting;
    call *active;
    call *cursor;        /* the next in a pass over them that may remove some */
    doomed_call *doomed; /* aborted by peers before they were made here */
    size_t doomed_count, doomed_capacity;
    bool failed_for_leaver; /* a local call has */
    double last_received, next_deadline, next_roll_call;
} calls;

/* The first five fields must be set. Free it even after a failure. */
bool calls_init(calls *c);
void calls_free(calls *c);

/* NULL if it has been disbanded, or memory is short. */
team *calls_team(calls *c, uint64_t id);
/* This worker must be one of `members`. NULL if memory is short. */
team *calls_join(calls *c, uint64_t id, const roster *members);
/* The same for a pair, which ends with its parent. Submit a call before the next step: a pair at
 * rest may be shelved. */
team *calls_join_pair(calls *c, team *parent, uint64_t id, uint32_t ends[2]);
/* A team that this node has, and in which no local call runs. */
void calls_forget_team(calls *c, uint64_t id);
/* False, with nothing done, if one of them has a local call or is no pair. */
bool calls_forget_pairs(calls *c, const stretches *ids);
/* Once there are many teams, shelves those at rest, but for this worker's sub-groups. */
void calls_shelve_teams(calls *c);

void calls_submit(calls *c, local_call *r);
/* The number of the team's first local call that has not ended. */
uint64_t calls_finished(const calls *c, const team *t);

uint8_t *calls_landing(calls *c, uint32_t neighbour, const record *r);
void calls_take_record(calls *c, uint32_t neighbour, frame_entry *entry);
void calls_offer_all(calls *c);

/* Admits, binds, advances and finishes calls, until `*quota` bytes of work are spent. */
void calls_advance(calls *c, int64_t *quota);

static inline bool calls_are_idle(const calls *c)
{
    return !c->active && !c->waiting;
}

static inline double calls_last_moved(const calls *c)
{
    return c->last_received > c->traffic->last_sent ? c->last_received : c->traffic->last_sent;
}

/* For the engine's other files. */

call *calls_find(const calls *c, uint64_t team_id, uint64_t number); /* or NULL */
/* The call that a peer speaks of, begun if need be. NULL if it is over or past the horizon, or if
 * the two disagree on it, which aborts it. */
call *calls_meet(calls *c, const call_ref *ref, uint32_t source);
void calls_remove(calls *c, call *gone);
void calls_drop_parked(calls *c, parking *p);

#endif
