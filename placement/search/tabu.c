/* Tabu search with a candidate list: each step makes the best of some random moves, though it be
 * uphill, unless that takes every task that it moves back to a node that it has lately left. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "placement/search/search.h"

enum { LEAST_CANDIDATES = 32, CANDIDATES_A_TASK = 2, PATIENCE_A_TASK = 50, LEAST_TENURE = 4 };

typedef struct {
    local_search *s;
    uint64_t *free_from; /* for each task and node, the step from which it may go back there */
    uint64_t step;
    double lowest; /* energy, since the last start */
} tabu_walk;

static uint64_t *free_from(const tabu_walk *w, uint32_t t, uint32_t node)
{
    return &w->free_from[(size_t)t * w->s->problem->node_count + node];
}

static bool is_tabu(const tabu_walk *w)
{
    const local_search *s = w->s;
    for (uint32_t i = 0; i < s->moved_count; i++)
        if (*free_from(w, s->moved[i], s->seats.nodes[s->moved[i]]) <= w->step)
            return false;
    return true;
}

static void take_step(tabu_walk *w, double deadline)
{
    local_search *s = w->s;
    uint32_t tasks = s->problem->task_count;
    seat_move move, chosen;
    double least = INFINITY;
    for (uint32_t i = 1; i <= FC_MAX(CANDIDATES_A_TASK * tasks, LEAST_CANDIDATES); i++) {
        move_draw(&s->moves, &s->seats, &s->current, &s->random, &move);
        double energy = search_try(s, &move);
        if (energy < least && (energy < w->lowest || !is_tabu(w))) {
            least = energy;
            chosen = move;
        }
        search_undo(s, &move);
        /* While far from a minimum, any gain will do. */
        if (i % LEAST_CANDIDATES == 0 && (least < s->current.energy || clock_now() > deadline))
            break;
    }
    if (least == INFINITY)
        return;
    search_try(s, &chosen);
    for (uint32_t i = 0; i < s->moved_count; i++)
        *free_from(w, s->moved[i], s->current.nodes[s->moved[i]]) =
            w->step + LEAST_TENURE + fc_random_below(&s->random, tasks);
    search_accept(s);
}

bool search_tabu(local_search *s, double deadline)
{
    const place_problem *p = s->problem;
    tabu_walk w = {.s = s,
                   .free_from = fc_zeroed((size_t)p->task_count * p->node_count, sizeof(uint64_t)),
                   .lowest = s->current.energy};
    if (!w.free_from)
        return false;
    for (uint64_t last_gain = 0; clock_now() < deadline; w.step++) {
        take_step(&w, deadline);
        if (w.step - last_gain > (uint64_t)PATIENCE_A_TASK * p->task_count) {
            construct_at_random(&s->maker, &s->random);
            search_start_from(s, s->maker.placed.nodes, s->current.squarings);
            w.lowest = INFINITY;
        }
        if (s->current.energy < w.lowest * (1 - 1e-9)) {
            w.lowest = s->current.energy;
            last_gain = w.step;
        }
    }
    free(w.free_from);
    return true;
}
