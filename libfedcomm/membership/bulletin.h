/* All that one node tells the others, and the only message of the membership protocol. A newer one
 * replaces an older, so they may be late, repeated or out of order. */
#ifndef MEMBERSHIP_BULLETIN_H
#define MEMBERSHIP_BULLETIN_H

#include "libfedcomm/membership/node_set.h"
#include "libfedcomm/membership/view.h"

/* A node's part in agreeing on the view after its own. Ballot 0 is none. */
typedef struct {
    uint64_t promised, accepted;
    view *proposal; /* that it accepted */
} vote;

/* Once it is shared it never changes. */
typedef struct {
    size_t references;
    uint32_t node, node_count;
    uint64_t life, edition; /* the later life is the newer, and then the later edition */
    view *view;             /* the latest that it knows; NULL until it has joined */
    bool is_arriving;       /* it is still connecting, and would rather wait for a view */
    bool is_leaving, is_out;
    bool wants_view; /* after this one, even with the same members */
    vote vote;
    uint64_t held_calls; /* whose results it has; fixed once it has promised */
    uint64_t links[];    /* a set of its neighbours that are up, and one of those that are down */
} bulletin;

/* Both return NULL if memory is short. */
bulletin *bulletin_new(uint32_t author, uint32_t node_count, uint64_t life);
bulletin *bulletin_next_edition(const bulletin *b);
/* Both take NULL. */
bulletin *bulletin_share(bulletin *b);
void bulletin_release(bulletin *b);

void bulletin_set_link(bulletin *b, uint32_t neighbour, bool is_up);

static inline const uint64_t *links_up(const bulletin *b)
{
    return b->links;
}

static inline const uint64_t *links_down(const bulletin *b)
{
    return b->links + set_words(b->node_count);
}

static inline bool bulletin_is_newer(const bulletin *b, const bulletin *than)
{
    return !than || b->life > than->life || (b->life == than->life && b->edition > than->edition);
}

/* Whether the two differ in nothing but votes and calls. */
bool bulletins_stand_alike(const bulletin *a, const bulletin *b);

#endif
