#include "placement/solve.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "placement/model/decoder.h"
#include "placement/qap/walk.h"
#include "placement/search/polish.h"

#define TEMPERATURE 0.7f    /* of the model's samples */
#define SAMPLING_SHARE 0.35 /* of the default's time, at most */
#define QUADRATIC_SAMPLING_SHARE 0.1
#define EXHAUSTING_SHARE 0.25
enum { SAMPLES_ALONE = 16, MOST_SAMPLES = 2000, SQUARINGS = 3, TABU_STEPS_A_TASK = 1000 };
/* Encoding and one sample take about this many times as long as a greedy pass. */
enum { MODEL_EFFORT = 4 };

static const cooling from_scratch = {0.5, 0.005};

typedef struct {
    const solve_request *request;
    local_search search;
    shortlist starts;
    bool is_optimal;
    fc_error *error;
} solver;

/* The time when so much of what is left has passed. */
static double time_at(const solver *s, double share)
{
    double now = clock_now();
    return now + share * (s->request->deadline - now);
}

static void keep_constructed(solver *s)
{
    search_offer(&s->search, &s->search.maker.placed);
    shortlist_offer(&s->starts, &s->search.maker.placed);
}

/* The likeliest choices, and then samples while there is time for another. */
static fc_status sample_model(solver *s, uint32_t most, double deadline)
{
    model_weights built_in = {0};
    model_decoder d = {0};
    const model_weights *w = s->request->options->model;
    fc_status status = w ? FC_OK : model_weights_built_in(&built_in, s->error);
    if (status == FC_OK &&
        !decoder_init(&d, w ? w : &built_in, row_kernels_best(), &s->search.maker))
        status = fc_out_of_memory(s->error);
    double last = clock_now();
    for (uint32_t i = 0; i < most && status == FC_OK; i++) {
        decoder_run(&d, TEMPERATURE, i > 0 ? &s->search.random : NULL);
        keep_constructed(s);
        double now = clock_now();
        if (now + (now - last) > deadline)
            break;
        last = now;
    }
    decoder_free(&d);
    model_weights_free(&built_in);
    return status;
}

static fc_status polish(solver *s)
{
    const solve_request *r = s->request;
    if (search_is_small(&s->search)) {
        polish_by_annealing(&s->search, &s->starts, FC_MIN(time_at(s, 0.05), clock_now() + 0.01));
        s->is_optimal = search_exhaust(&s->search, time_at(s, EXHAUSTING_SHARE));
    }
    s->is_optimal |= s->search.best_cost == 0 && !r->matrices;
    if (s->is_optimal || clock_now() >= r->deadline)
        return FC_OK;
    if (r->matrices)
        return polish_quadratic(&s->search, r->matrices, &s->starts, r->deadline)
                   ? FC_OK
                   : fc_out_of_memory(s->error);
    polish_by_annealing(&s->search, &s->starts, r->deadline);
    return FC_OK;
}

static fc_status solve_by_default(solver *s, bool uses_model)
{
    construct_in_order(&s->search.maker);
    keep_constructed(s);
    double start = clock_now();
    construct_greedily(&s->search.maker);
    keep_constructed(s);
    double now = clock_now();
    fc_status status = FC_OK;
    if (uses_model && now + MODEL_EFFORT * (now - start) < s->request->deadline)
        status = sample_model(
            s, search_is_small(&s->search) ? SAMPLES_ALONE : MOST_SAMPLES,
            time_at(s, s->request->matrices ? QUADRATIC_SAMPLING_SHARE : SAMPLING_SHARE));
    return status == FC_OK ? polish(s) : status;
}

static bool walk_from_random_starts(local_search *s, const qap_instance *q, double deadline)
{
    qap_walk w;
    bool has_memory = qap_walk_init(&w, q);
    for (double least = qap_cost(q, s->best); has_memory && clock_now() < deadline;) {
        construct_at_random(&s->maker, &s->random);
        uint32_t *walked = s->maker.nodes;
        double cost = qap_walk_from(&w, walked, TABU_STEPS_A_TASK * q->size, deadline, &s->random);
        if (cost < least)
            memcpy(s->best, walked, q->size * sizeof *walked);
        least = FC_MIN(least, cost);
    }
    qap_walk_free(&w);
    return has_memory;
}

static fc_status search_from_random(solver *s, place_method method)
{
    const solve_request *r = s->request;
    bool has_memory = true;
    construct_at_random(&s->search.maker, &s->search.random);
    search_start_from(&s->search, s->search.maker.nodes, SQUARINGS);
    if (method == PLACE_ANNEAL)
        search_anneal(&s->search, from_scratch, r->deadline);
    else if (method == PLACE_TABU && r->matrices)
        has_memory = walk_from_random_starts(&s->search, r->matrices, r->deadline);
    else if (method == PLACE_TABU)
        has_memory = search_tabu(&s->search, r->deadline);
    return has_memory ? FC_OK : fc_out_of_memory(s->error);
}

static fc_status run_method(solver *s, place_method method)
{
    switch (method) {
    case PLACE_DEFAULT:
    case PLACE_POLISH:
        return solve_by_default(s, method == PLACE_DEFAULT);
    case PLACE_MODEL:
        return sample_model(s, SAMPLES_ALONE, s->request->deadline);
    case PLACE_GREEDY:
        construct_greedily(&s->search.maker);
        keep_constructed(s);
        return FC_OK;
    case PLACE_IN_ORDER:
        construct_in_order(&s->search.maker);
        keep_constructed(s);
        return FC_OK;
    default:
        return search_from_random(s, method);
    }
}

fc_status solve_problem(const solve_request *request, uint32_t *nodes, bool *is_optimal,
                        fc_error *error)
{
    size_t tasks = request->problem->task_count;
    solver s = {.request = request,
                .starts.nodes = fc_zeroed(2 * tasks * SHORTLIST_SIZE, sizeof(uint32_t)),
                .error = error};
    fc_status status =
        s.starts.nodes && search_init(&s.search, request->problem, request->options->seed)
            ? run_method(&s, request->options->method)
            : fc_out_of_memory(error);
    if (status == FC_OK)
        memcpy(nodes, s.search.best, tasks * sizeof *nodes);
    *is_optimal = s.is_optimal;
    search_free(&s.search);
    free(s.starts.nodes);
    return status;
}
