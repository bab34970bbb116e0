/* Workers that make a sequence of calls together: all of them, a sub-group, or a sender and its
 * receiver. Every node that a team's records pass keeps one of these, member or not. */
#ifndef ENGINE_TEAM_H
#define ENGINE_TEAM_H

#include "base/error.h"
#include "libfedcomm/engine/stretches.h"
#include "libfedcomm/wire/frame.h"
#include "libfedcomm/wire/seen.h"

enum { EVERYONE = 0 }; /* the id of the team of all workers */

typedef struct {
    uint32_t *nodes; /* of each rank */
    uint32_t size;
    bool is_pair; /* no aggregator may read what they send */
} roster;

/* Equal for equal rosters. */
uint64_t roster_hash(const roster *members);
bool roster_equal(const roster *a, const roster *b);
bool roster_copy(roster *copy, const roster *members);
uint32_t roster_rank(const roster *members, uint32_t node); /* or UINT32_MAX */

typedef struct {
    uint32_t neighbour;
    frame_entry entry;
} parked_record;

/* Zeroed, it is empty. */
typedef struct {
    parked_record *records;
    size_t count, capacity;
} parking;

/* Takes the entry's block. False if memory is short. */
bool parking_add(parking *p, uint32_t neighbour, frame_entry *entry, block_pool *pool);

enum { REMEMBERED_CALLS = 16 };

typedef struct team {
    uint64_t id;
    roster members; /* empty until this worker joins */
    uint64_t members_hash;
    uint32_t rank;

    seen_set over, aborted; /* numbers */
    uint64_t next_number;
    struct local_call *queued, *last_queued; /* made, but waiting for earlier calls to finish */

    /* A root or a sender need not wait for anybody, so its calls may run far ahead. Records of
     * calls from the horizon on are set aside, which holds the sender back. */
    uint64_t horizon;
    parking backlog;
    uint64_t first_in_backlog;
    struct team *next_waiting; /* with calls queued, or a backlog */
    bool is_waiting;

    /* A call that waited for nobody may turn out to differ from a peer's after it has returned. */
    call_ref *remembered;
    fc_error *late_mismatch; /* for the next call */

    uint32_t departures_seen, leaver;
    uint64_t last_calls; /* those numbered below it may still finish */

    bool has_calls;      /* valid only while teams are being shelved */
    uint32_t *catch_ups; /* how many this worker has needed from each root; or NULL */

    stretches pairs; /* made from a sub-group: those that this worker is in; at the leader, all */
    bool has_quit;   /* this worker */
    uint32_t quit_count; /* at the leader */
} team;

/* The id of a team that is made from another. All its members must give the same three numbers. */
uint64_t team_derive_id(uint64_t parent, uint64_t purpose, uint64_t a, uint64_t b);
/* The same for a pair, from its ranks in the parent. Consecutive tags give consecutive ids. */
uint64_t team_pair_id(uint64_t parent, uint64_t purpose, uint32_t sender, uint32_t receiver,
                      uint32_t tag);
enum { TEAM_FOR_SPLIT, TEAM_FOR_MESSAGES, TEAM_FOR_CATCHING_UP, TEAM_FOR_SUBSET };

#endif
