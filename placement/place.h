/* Assigns a job's tasks to an overlay's workers. */
#ifndef PLACEMENT_PLACE_H
#define PLACEMENT_PLACE_H

#include "placement/job.h"
#include "placement/method.h"
#include "topology/hops.h"

enum { PLACE_MAX_NODES = 2048 }; /* that have slots */

/* What a scheduler knows beyond the job file. Either array may be NULL. */
typedef struct {
    const bool *is_closed; /* for each node of the graph: it takes no task */
    const uint32_t *kept;  /* for each task: the node on which it must stay, or NO_NODE */
} place_limits;

typedef struct {
    uint32_t *nodes; /* of the graph, for each task */
    double seconds;  /* of one step, as step.h predicts it */
    bool is_optimal; /* every other assignment has been ruled out */
} place_result;

/* `limits` may be NULL. A job that cannot fit is FC_CONFIG, and the text says why. */
fc_status place_job(const job_spec *spec, const network *net, const place_limits *limits,
                    const place_options *options, place_result *out, fc_error *error);
void place_result_free(place_result *result);

/* What the job's `nodes` say of one node. Only workers have slots. */
typedef struct {
    double speed, memory;
    uint32_t slots;
} place_node;

/* `nodes` gets an entry for each node of the graph. */
fc_status place_describe_nodes(const job_spec *spec, const graph *g, place_node *nodes,
                               fc_error *error);

/* Refuses a job past the limits before the network is built, which for a large mesh takes
 * gigabytes. */
fc_status place_check_size(const job_spec *spec, const graph *g, fc_error *error);

#endif
