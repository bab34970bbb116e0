/* One node's part in agreeing on a sequence of views, with no socket, thread or clock.
 *
 * Each view is chosen by one instance of Lamport's Paxos among the voters of the view before. There
 * are no requests or replies: each node's promise and acceptance stand in its bulletin, which
 * gossip takes to all that can be reached. Nor are there time-outs: the host says which links are
 * up.
 *
 * Calls end the same way everywhere if the host keeps one rule: it ends a call only when it knows
 * that every member holds the result, or when a new view says that the call is settled. A promise
 * fixes how many results a member holds, and the next view settles the least of those numbers.
 *
 * The first view has no view before it. The first of the nodes that can reach each other, if none
 * of them has a link to a group, simply makes it.
 *
 * The host sends what membership_take gives it. It may lose a bulletin only on a link that it then
 * reports as down.
 */
#ifndef MEMBERSHIP_MEMBERSHIP_H
#define MEMBERSHIP_MEMBERSHIP_H

#include "libfedcomm/membership/outlook.h"

#define MEMBERSHIP_NEEDS_NO_RESULTS UINT64_MAX

typedef enum {
    MEMBERSHIP_JOINING,
    MEMBERSHIP_STEADY,
    MEMBERSHIP_CHANGING,
    MEMBERSHIP_NO_QUORUM, /* until more voters can be reached */
    /* These are for good; the node may start a new life. */
    MEMBERSHIP_DROPPED,
    MEMBERSHIP_LEFT,
    MEMBERSHIP_OUT_OF_MEMORY,
} membership_state;

/* What only the host knows of a view that this node is about to propose. */
typedef struct {
    void *context;
    /* Whether these members are enough for a first view. NULL never founds one. */
    bool (*may_found)(void *context, const view *first);
    /* Gives it terms and seats, and may take members out or settle one call more. False if memory
     * is short. May be NULL. */
    bool (*complete)(void *context, view *wanted);
} membership_host;

typedef struct {
    uint32_t self, node_count;
    /* Never 0, and never the same twice for one node, unless its votes were stored. It should be
     * greater than any before: say, the time of day with random low bits. */
    uint64_t life;
    const uint64_t *voters; /* a set, borrowed; it may change with the view, alike on all nodes */
    const uint32_t *neighbours;
    uint32_t neighbour_count;
    view *first; /* for a founder, whose links are all up; NULL to join, with all down */
    membership_host host;
} membership_setup;

typedef struct {
    membership_state state;
    bulletin *own; /* `own->view` is this node's view, or the one that it is out of */
    bool is_unposted;
    uint64_t held_calls;
    bool puts_off_gains; /* the host sets it: as the leader, it then proposes only for a loss */
    const uint64_t *voters;
    membership_host host;
    gossip news;
    outlook outlook;
    view *later; /* the latest that others have, if it is past this node's */
} membership;

/* False if memory is short. Free it either way. */
bool membership_init(membership *m, const membership_setup *setup);
void membership_free(membership *m);

/* A node that has only just been made takes up the life that stored this bulletin, which must be
 * its last but for its links. Its view is then of no more use to it. It is arriving until the host
 * says otherwise, and so long nobody who reaches it proposes a view. False if memory is short. */
bool membership_resume(membership *m, const bulletin *stored);

void membership_set_link(membership *m, uint32_t neighbour, bool is_up);
/* Shares the bulletin, if it is news. */
void membership_receive(membership *m, uint32_t neighbour, bulletin *b);
/* This node has the results of so many calls. If the answer is false, it must not tell anyone so;
 * the next view says what becomes of them. */
bool membership_hold(membership *m, uint64_t calls);
void membership_set_arriving(membership *m, bool is_arriving);
/* For a member whose view is of no more use to it. */
void membership_ask_for_view(membership *m);
/* It goes on voting until the state is MEMBERSHIP_LEFT. */
void membership_leave(membership *m);

/* After any of those. True if there is a new view with this node in it; then step again. */
bool membership_step(membership *m);

bulletin *membership_take(membership *m, uint32_t *neighbour);

#endif
