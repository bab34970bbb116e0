#include "algos/algorithm.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

/* Of two plans that cost the same, selection takes the earlier. */
static const algorithm algorithms[] = {
    {.name = "tree",
     .kind = COLLECTIVE_ALLREDUCE,
     .idea = "add up one tree and copy back down, in the least latency",
     .plan = plan_allreduce_tree},
    {.name = "ring",
     .kind = COLLECTIVE_ALLREDUCE,
     .idea = "reduce-scatter, then all-gather, round the ranks in order",
     .plan = plan_allreduce_ring},
    {.name = "trees",
     .kind = COLLECTIVE_ALLREDUCE,
     .idea = "share the buffer among many trees, packed to fill the links",
     .plan = plan_allreduce_trees,
     .searches = true},
    {.name = "direct",
     .kind = COLLECTIVE_ALLTOALL,
     .idea = "send each block whole, on its lowest-latency path",
     .plan = plan_alltoall_direct},
    {.name = "flow",
     .kind = COLLECTIVE_ALLTOALL,
     .idea = "split each block over a few paths, balanced to fill the links",
     .plan = plan_alltoall_flow,
     .searches = true},
};

const algorithm *algorithm_list(size_t *count)
{
    *count = FC_COUNT(algorithms);
    return algorithms;
}

const algorithm *algorithm_find(collective kind, const char *name)
{
    for (size_t i = 0; i < FC_COUNT(algorithms); i++) {
        if (algorithms[i].kind == kind && strcmp(algorithms[i].name, name) == 0)
            return &algorithms[i];
    }
    return NULL;
}

fc_status algorithm_check_name(const char *name, fc_error *error)
{
    if (strcmp(name, "auto") == 0)
        return FC_OK;
    char names[FC_ERROR_TEXT] = "auto";
    for (size_t i = 0; i < FC_COUNT(algorithms); i++) {
        if (strcmp(name, algorithms[i].name) == 0)
            return FC_OK;
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, ", %s (%s)", algorithms[i].name,
                 collective_name(algorithms[i].kind));
    }
    return fc_fail(error, FC_INVALID, "no algorithm is named '%.64s'; there are %s", name, names);
}
