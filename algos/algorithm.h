/* What an algorithm is given, and the list of them all. */
#ifndef ALGOS_ALGORITHM_H
#define ALGOS_ALGORITHM_H

#include <stdatomic.h>

#include "algos/schedule.h"
#include "topology/hops.h"

typedef struct {
    const network *net;
    task task;
    const atomic_bool *stop; /* may be NULL; once set, long searches end with FC_CANCELLED */
} plan_request;

/* The best that any schedule of the task could do, in bytes of one worker's buffer a second. */
typedef struct {
    double bandwidth; /* 0 if the algorithm proves none; infinite if nothing has to move */
    bool estimate;    /* not a proven bound, as with aggregators */
} plan_limit;

/* `out` comes empty, with its task set, and `limit` zeroed. The same request gives the same
 * schedule. FC_INVALID says why the algorithm does not apply. */
typedef fc_status plan_function(const plan_request *request, schedule *out, plan_limit *limit,
                                fc_error *error);

typedef struct {
    const char *name;
    const char *idea; /* one line, for people */
    plan_function *plan;
    collective kind;
    bool searches; /* planning may take seconds, and proves the limit */
} algorithm;

const algorithm *algorithm_list(size_t *count);
const algorithm *algorithm_find(collective kind, const char *name); /* or NULL */

/* FC_INVALID, with the names that exist, unless some collective has it or it is "auto". */
fc_status algorithm_check_name(const char *name, fc_error *error);

plan_function plan_allreduce_trees, plan_allreduce_tree, plan_allreduce_ring;
plan_function plan_alltoall_flow, plan_alltoall_direct;

#endif
