/* Picks the plan for a call, and keeps the plans that it has made. One thread at a time. */
#ifndef ALGOS_SELECT_H
#define ALGOS_SELECT_H

#include "algos/algorithm.h"
#include "algos/cost.h"

typedef struct selector selector;

/* A checked schedule. It lives as long as its selector. */
typedef struct {
    const algorithm *algorithm;
    schedule schedule;
    schedule_cost cost;
    uint32_t serial; /* from 0, one for each distinct plan of this selector */
} plan;

/* Borrows `net` and `stop`. NULL if memory is short. */
selector *selector_new(const network *net, const atomic_bool *stop);
void selector_free(selector *s);

/* The plan of `wanted`, or if that is NULL the cheapest for a buffer of `bytes`; the answer does
 * not depend on what was asked before. Buffers too small to gain from a search never start one.
 * Without `may_search`, a choice that needs a search is FC_PENDING. */
fc_status selector_choose(selector *s, collective kind, const algorithm *wanted, uint64_t bytes,
                          bool may_search, const plan **chosen, fc_error *error);

/* The plans of this collective that have been made so far, one for each `i` from 0, then NULL. Only
 * those that selector_choose has returned have a serial. */
const plan *selector_considered(const selector *s, collective kind, size_t i);

/* Searches, if it has not yet. */
fc_status selector_limit(selector *s, collective kind, plan_limit *limit, fc_error *error);

#endif
