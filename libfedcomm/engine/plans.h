/* Which plan each kind of call uses, and this node's part of each plan.
 *
 * The leader plans. The first time that anybody needs a plan for a collective, an algorithm and a
 * size class, the leader's host makes it, and every node is sent the choice and its own part.
 */
#ifndef ENGINE_PLANS_H
#define ENGINE_PLANS_H

#include "libfedcomm/engine/group.h"
#include "libfedcomm/engine/program.h"

typedef struct {
    collective kind;
    uint32_t algorithm;  /* as in a descriptor */
    uint32_t size_class; /* buffers from 2^size_class bytes to below twice that */
} plan_key;

/* What the leader's host made of a key. */
typedef struct {
    plan_key key;
    fc_error error;
    uint32_t id;
    const algorithm *algorithm;
    part *parts; /* for each node; NULL if this plan was chosen before */
} plan_outcome;

typedef struct {
    plan_key key;
    bool ordered; /* the leader has handed it to its host */
    bool known;
    uint32_t id;
    fc_error *failure; /* or NULL */
} plan_choice;

typedef struct {
    group *group;
    plan_choice *choices;
    size_t choice_count, choice_capacity;
    size_t unordered; /* at the leader */
    program *programs;
} plans;

void plans_free(plans *p);

/* The choice for a valid descriptor. NULL until it is known; the leader is asked once. */
const plan_choice *plans_choose(plans *p, const descriptor *asked);
const program *plans_find(const plans *p, uint32_t id); /* or NULL */

/* The leader's host takes each key once, and in time publishes its outcome. */
bool plans_take_order(plans *p, plan_key *key);
void plans_publish(plans *p, const plan_outcome *outcome);

void plans_take_note(plans *p, uint32_t source, note_kind kind, note_reader *note);

#endif
