#include "placement/search/polish.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "placement/qap/walk.h"

void shortlist_offer(shortlist *list, const tally *t)
{
    size_t tasks = t->problem->task_count;
    uint32_t at = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->energies[i] == t->energy)
            return;
        at += list->costs[i] + list->energies[i] < t->cost + t->energy;
    }
    if (at == SHORTLIST_SIZE)
        return;
    list->count += list->count < SHORTLIST_SIZE;
    for (size_t i = list->count - 1; i > at; i--) {
        memcpy(&list->nodes[i * tasks], &list->nodes[(i - 1) * tasks], tasks * sizeof(uint32_t));
        list->costs[i] = list->costs[i - 1];
        list->energies[i] = list->energies[i - 1];
    }
    memcpy(&list->nodes[at * tasks], t->nodes, tasks * sizeof(uint32_t));
    list->costs[at] = t->cost;
    list->energies[at] = t->energy;
}

typedef struct {
    double end; /* as a share of the time */
    unsigned squarings;
    cooling range;
} heat;

/* Low powers move the bulk of the traffic, and high ones see little but the bottleneck. */
static const heat first_heat = {0.4, 2, {0.25, 0.03}}, second_heat = {0.65, 2, {0.25, 0.03}};
static const heat final_heat = {0.85, 3, {0.2, 0.01}}, sharpening = {1, 4, {0.05, 0.005}};

/* Every other run is so much hotter, in case its start is in a poor valley. */
#define HOTTER 3
/* The first heat has the root of as many runs as there is time for, at so long for each task. */
#define SECONDS_A_TASK 3e-4

/* Anneals the list's first few, each for an equal time, and offers it the results. */
static void run_heat(local_search *s, shortlist *list, const heat *h, uint32_t runs,
                     double deadline)
{
    size_t tasks = s->problem->task_count;
    uint32_t count = list->count, *starts = &list->nodes[SHORTLIST_SIZE * tasks];
    memcpy(starts, list->nodes, count * tasks * sizeof *starts);
    for (uint32_t i = 0; i < runs && count > 0; i++) {
        double now = clock_now();
        search_start_from(s, &starts[i % count * tasks], h->squarings);
        search_anneal(s, (cooling){h->range.hot * (i % 2 ? HOTTER : 1), h->range.cold},
                      now + (deadline - now) / (runs - i));
        tally_load(&s->current, s->seats.nodes, CONSTRUCTION_SQUARINGS);
        shortlist_offer(list, &s->current);
    }
}

void polish_by_annealing(local_search *s, shortlist *starts, double deadline)
{
    double start = clock_now(), span = fmax(deadline - start, 0);
    uint32_t runs =
        (uint32_t)fmin(sqrt(span / (SECONDS_A_TASK * s->problem->task_count)), SHORTLIST_SIZE);
    run_heat(s, starts, &first_heat, FC_MAX(runs, 1), start + span * first_heat.end);
    run_heat(s, starts, &second_heat, runs / 3, start + span * second_heat.end);
    run_heat(s, starts, &final_heat, 1, start + span * final_heat.end);
    search_start_from(s, s->best, sharpening.squarings);
    search_anneal(s, sharpening.range, start + span * sharpening.end);
}

/* Annealing's moves suit sparse flows, such as rings, and cost little there. */
enum { SPARSE_FLOWS_A_TASK = 6 };
#define SPARSE_ANNEALING 0.6
#define DENSE_ANNEALING 0.1

bool polish_quadratic(local_search *s, const qap_instance *q, shortlist *starts, double deadline)
{
    bool is_sparse = s->problem->flow_count <= SPARSE_FLOWS_A_TASK * q->size;
    double now = clock_now();
    polish_by_annealing(s, starts,
                        now + (deadline - now) * (is_sparse ? SPARSE_ANNEALING : DENSE_ANNEALING));
    search_start_from(s, s->best, 0);
    shortlist_offer(starts, &s->current);
    qap_walk w;
    bool has_memory = qap_walk_init(&w, q) &&
                      qap_breed(&w, starts->nodes, starts->count, deadline, &s->random, s->best);
    qap_walk_free(&w);
    return has_memory;
}
