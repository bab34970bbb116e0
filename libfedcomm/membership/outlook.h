/* What the bulletins say of the network now, and so what the next view should be.
 *
 * A link works if both its ends say so. Whoever can be reached over such links stays or joins, so
 * a lost link alone evicts nobody.
 */
#ifndef MEMBERSHIP_OUTLOOK_H
#define MEMBERSHIP_OUTLOOK_H

#include "libfedcomm/membership/gossip.h"

typedef struct {
    uint64_t *reached;  /* from this node */
    bool is_incomplete; /* one of them is resuming, or has a link up to a node not heard of */
    bool has_quorum;    /* they hold a majority of the view's voters */
    uint32_t leader;    /* the first of the view's members among them, with a seat if any has one */
    view *wanted;       /* with no settled calls or terms yet, and no new seats */
    bool has_losses;    /* it lacks a member or a link that the current view has */
    bool touches_group; /* one of them has a link up to a node that is in a view */
} outlook;

static inline bool is_member(const bulletin *b, const view *v)
{
    return b && b->life == v->lives[b->node] && (!b->view || b->view->group == v->group);
}

static inline bool is_majority(uint32_t count, const view *v, const uint64_t *voters)
{
    uint32_t all = 0;
    for (uint32_t n = 0; n < v->node_count; n++)
        all += v->lives[n] != 0 && set_has(voters, n);
    return 2 * count > all;
}

/* For a member of `current`; or, if that is NULL, for a founder. `o` is zeroed, or holds an earlier
 * one. False if memory is short. */
bool outlook_take(outlook *o, const gossip *news, const view *current, const uint64_t *voters);
void outlook_free(outlook *o);

#endif
