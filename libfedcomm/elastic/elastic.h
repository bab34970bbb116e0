/* Keeps a node at work through losses and arrivals, with no socket, thread or clock.
 *
 * The links stay, and the membership core agrees on views over them. Each view gets the rest of an
 * engine of its own, on the graph of what is left. A worker's calls are tried in view after view
 * until one try is committed: docs/architecture.md has the whole of it.
 *
 * Its host reports the mesh's events and plans as for an engine, but calls elastic_step.
 */
#ifndef ELASTIC_ELASTIC_H
#define ELASTIC_ELASTIC_H

#include "libfedcomm/elastic/drift.h"
#include "libfedcomm/elastic/ledger.h"
#include "libfedcomm/engine/engine.h"
#include "libfedcomm/membership/membership.h"

/* What a neighbour's own bulletin has said since the link came up. */
typedef struct {
    bool has_spoken;
    uint64_t group, view;
} acquaintance;

/* A revision of the overlay. Zeroed, there is none. */
typedef struct {
    char *text;
    size_t length;
    graph listed;
} revision;

/* What one view's nodes say to each other and to its leader. Zeroed at the next. */
typedef struct {
    double began;
    uint64_t *held_below; /* for each neighbour that is a child in the tree */
    uint64_t held_reported;
    bool is_between_calls; /* the leader has just committed one */
    uint64_t round;        /* of measuring */

    /* What this node has asked for. */
    uint64_t gave_up; /* one more than the call's number */
    bool asked_for_seat;
    uint64_t offered_revision;

    /* What the leader has been asked for. */
    fc_error failure;
    uint64_t failed_call;
    uint64_t *seats_wanted; /* a set, or NULL */
    uint64_t sync_calls;    /* so many end with the sync at which they are to be given; or 0 */
    guest *guests;
    size_t guest_count, guest_capacity;
    revision update;
    speed_list speeds;
    drift drift;
    double round_began;
    uint32_t loads_awaited;
} business;

/* Where a node's votes outlast it. Zeroed, they do not. */
typedef struct {
    const uint8_t *stored; /* by an earlier life, or NULL; borrowed until it has started */
    size_t length;
    void *context;
    /* With no bytes, to forget them. False if earlier ones might still be found instead. */
    bool (*keep)(void *context, const uint8_t *bytes, size_t length);
} vote_keeper;

typedef struct {
    uint64_t view, promised, accepted; /* all 0 if there are none */
} stored_vote;

typedef struct {
    view *view;
    double entered;
} past_view;

enum { PAST_VIEWS = 32 };

/* It must not move. */
typedef struct {
    engine *engine;
    node *node;
    mesh *mesh;
    link_listener inner; /* the engine's */
    porch porch;

    graph listed, overlay;                   /* the latter has the guests too */
    uint64_t charter_group, charter_edition; /* that they come from */
    revision own;                            /* the latest that the host has read */

    membership core;
    uint64_t *voters;
    vote_keeper keeper;
    stored_vote stored;
    bool is_resuming;
    bool will_resume;            /* it has stopped without leaving */
    bool has_fallen_out;         /* the core is out, and the host has been told */
    bool has_news;               /* for the core */
    bool has_put_off;            /* the core would propose, if no call were running */
    courier post;                /* for bulletins */
    acquaintance *acquaintances; /* for each node */
    parking early;               /* records of a later view */

    past_view past[PAST_VIEWS]; /* if the engine keeps rounds: number i is at i % PAST_VIEWS */
    uint64_t past_count;
    terms terms;
    terrain *terrain; /* NULL while the engine has no view */
    bool is_broken;   /* a link that the view uses has lost records */
    business business;

    ledger ledger;
    bool has_seat, wants_seat;
    bool is_open; /* the view has workers */
    bool is_over; /* the workers have all gone, and no others can come */
    double last_arrival, quorum_lost_at;
    double leave_by; /* infinite until it leaves */
    double linger_until;
} elastic;

/* For a fresh engine in elastic mode. `text` is the overlay's, if that has an owner; a guest has
 * none, and its `identity` comes from its token. `life` is as for membership_init. Free it even
 * after a failure, and before the engine. */
typedef struct {
    uint64_t life;
    const char *text;
    size_t length;
    const uint8_t *identity; /* or NULL */
    vote_keeper keeper;      /* only for a node that makes no calls */
} elastic_setup;

fc_status elastic_init(elastic *e, engine *inner, const elastic_setup *setup, fc_error *error);
void elastic_free(elastic *e);

/* As engine_step. */
double elastic_step(elastic *e);

/* For a worker with a seat. The call's ranks and blocks are those of the whole overlay, up to
 * `terms.size`; it has no team. */
void elastic_submit(elastic *e, local_call *r);

/* Another revision of the overlay, for the group to move to. An earlier one is no error. */
fc_status elastic_offer_overlay(elastic *e, const char *text, size_t length, const char *source,
                                fc_error *error);

/* Abandons the calls that still run. Keep stepping until elastic_has_left. */
void elastic_leave(elastic *e);
bool elastic_has_left(const elastic *e);

/* The rest is for this folder. */

static inline const view *current_view(const elastic *e)
{
    return e->core.own->view;
}

static inline bool is_worker(const elastic *e)
{
    return e->overlay.nodes[e->node->self].role == ROLE_WORKER;
}

static inline bool is_leader(const elastic *e)
{
    return e->engine->group.leader == e->node->self;
}

static inline void ask_for_view(elastic *e)
{
    e->has_news |= !e->core.own->wants_view;
    membership_ask_for_view(&e->core);
}

#endif
