/* The two ways in: a job on a network, and a quadratic assignment. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "placement/search/search.h"
#include "placement/solve.h"
#include "placement/step.h"

const char *const place_method_names[PLACE_METHODS] = {"default", "model",  "polish", "tabu",
                                                       "anneal",  "greedy", "random", "in-order"};

void place_result_free(place_result *result)
{
    free(result->nodes);
    *result = (place_result){0};
}

fc_status place_job(const job_spec *spec, const network *net, const place_limits *limits,
                    const place_options *options, place_result *out, fc_error *error)
{
    place_problem p;
    step_time time = {0};
    solve_request request = {&p, NULL, options, clock_now() + options->seconds};
    *out = (place_result){.nodes = fc_zeroed(spec->task_count, sizeof *out->nodes)};
    if (!out->nodes)
        return fc_out_of_memory(error);
    fc_status status = problem_from_job(spec, net, limits, &p, error);
    if (status == FC_OK)
        status = solve_problem(&request, out->nodes, &out->is_optimal, error);
    for (uint32_t t = 0; t < spec->task_count && status == FC_OK; t++)
        out->nodes[t] = p.hosts[out->nodes[t]];
    if (status == FC_OK)
        status = step_predict(spec, net, out->nodes, &time, error);
    out->seconds = time.seconds;
    step_time_free(&time);
    problem_free(&p);
    if (status != FC_OK)
        place_result_free(out);
    return status;
}

double qap_cost(const qap_instance *q, const uint32_t *permutation)
{
    size_t n = q->size;
    double cost = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            cost += q->flow[i * n + j] * q->distance[permutation[i] * n + permutation[j]];
    return cost;
}

fc_status qap_solve(const qap_instance *q, const place_options *options, uint32_t *permutation,
                    fc_error *error)
{
    if (q->size == 0 || q->size > QAP_MAX_SIZE)
        return fc_fail(error, FC_INVALID, "a quadratic assignment has a size from 1 to %d",
                       QAP_MAX_SIZE);
    for (size_t i = 0; i < (size_t)q->size * q->size; i++)
        if (!(fabs(q->flow[i]) <= QAP_MAX_ENTRY && fabs(q->distance[i]) <= QAP_MAX_ENTRY))
            return fc_fail(error, FC_INVALID, "a quadratic assignment has no entry beyond %g",
                           QAP_MAX_ENTRY);
    place_problem p;
    bool is_optimal;
    solve_request request = {&p, q, options, clock_now() + options->seconds};
    fc_status status = problem_from_qap(q, &p, error);
    if (status == FC_OK)
        status = solve_problem(&request, permutation, &is_optimal, error);
    problem_free(&p);
    return status;
}
