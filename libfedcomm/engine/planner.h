/* Turns the keys that the leader's engine orders into outcomes. One thread at a time. */
#ifndef ENGINE_PLANNER_H
#define ENGINE_PLANNER_H

#include "algos/select.h"
#include "libfedcomm/engine/plans.h"

/* Two planners can serve one engine, so that quick choices never wait behind a search: the one
 * that may not search answers FC_PENDING, and their plans' ids never meet. */
typedef struct {
    const network *net;
    selector *selector;
    bool may_search;
    seen_set shipped;
} planner;

/* Borrows `net` and `stop`. */
bool planner_init(planner *p, const network *net, bool may_search, const atomic_bool *stop);
void planner_free(planner *p);

/* Fills the outcome whose key is set. */
void planner_decide(planner *p, plan_outcome *outcome);
void plan_outcome_free(plan_outcome *outcome, const graph *g);

#endif
