/* Branch and bound for small problems. Placing a task never lowers the cost, so a partial
 * assignment that is no better than the best can be dropped with all that would follow it. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "placement/search/search.h"

#define MOST_ASSIGNMENTS 1e10
#define NO_BETTER (1 - 1e-6)
enum { TRIES_A_LOOK = 256 }; /* at the clock */

bool search_is_small(const local_search *s)
{
    const place_problem *p = s->problem;
    uint32_t slots = p->first_slot[p->node_count];
    double assignments = 1;
    for (uint32_t i = 0; i < p->task_count && assignments <= MOST_ASSIGNMENTS; i++) {
        uint32_t choices = 0;
        for (uint32_t n = 0; n < p->node_count; n++)
            choices += !problem_bars(p, s->outline.order[i], n);
        assignments *= FC_MIN(choices, slots - i);
    }
    return assignments <= MOST_ASSIGNMENTS;
}

typedef struct {
    local_search *s;
    double deadline;
    uint64_t tries;
    uint32_t nodes[JOB_MAX_TASKS], taken[PLACE_MAX_NODES];
    double filled[PLACE_MAX_NODES];
} brancher;

/* False if time ran out. */
static bool branch(brancher *b, uint32_t depth)
{
    const place_problem *p = b->s->problem;
    tally *placed = &b->s->current;
    if (depth == p->task_count) {
        search_offer(b->s, placed);
        return true;
    }
    uint32_t t = b->s->outline.order[depth];
    for (uint32_t n = 0; n < p->node_count; n++) {
        if (problem_bars(p, t, n) || b->taken[n] == problem_slots(p, n) ||
            b->filled[n] + p->task_memory[t] > p->node_memory[n])
            continue;
        if (++b->tries % TRIES_A_LOOK == 0 && clock_now() > b->deadline)
            return false;
        double peaks[PROBLEM_MAX_PHASES];
        b->nodes[t] = n;
        tally_try(placed, b->nodes, &t, 1);
        if (tally_tried_cost(placed, peaks) >= b->s->best_cost * NO_BETTER)
            continue;
        tally_accept(placed, b->nodes, &t, 1);
        b->taken[n]++;
        b->filled[n] += p->task_memory[t];
        if (!branch(b, depth + 1))
            return false;
        b->taken[n]--;
        b->filled[n] -= p->task_memory[t];
        b->nodes[t] = NO_NODE;
        tally_try(placed, b->nodes, &t, 1);
        tally_accept(placed, b->nodes, &t, 1);
    }
    b->nodes[t] = NO_NODE;
    return true;
}

bool search_exhaust(local_search *s, double deadline)
{
    brancher b = {.s = s, .deadline = deadline};
    memset(b.nodes, 0xff, sizeof b.nodes);
    tally_load(&s->current, b.nodes, 0);
    return branch(&b, 0);
}
