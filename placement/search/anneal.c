/* Simulated annealing, cooled by the clock so that it ends cold whatever the budget. */
#include <math.h>

#include "base/array.h"
#include "placement/search/search.h"

enum { MOVES_A_LOOK = 32 }; /* at the clock */

/* Computing is left out: it is often most of a step, and the same wherever the tasks are. */
static double traffic_energy(const tally *t)
{
    const place_problem *p = t->problem;
    const job_flow *last = &p->flows[p->flow_count - 1];
    if (p->adds_up || p->phase_count == 1 || last->from != last->to)
        return t->energy;
    double compute = t->unit * pow(t->phases[last->phase].powers, ldexp(1, -(int)t->squarings));
    return FC_MAX(t->energy - compute, 1e-3 * t->energy);
}

void search_anneal(local_search *s, cooling range, double deadline)
{
    double start = clock_now(), now = start, scale = INFINITY;
    while (now < deadline && s->problem->flow_count > 0) {
        scale = fmin(scale, traffic_energy(&s->current) / s->problem->task_count);
        double progress = (now - start) / (deadline - start);
        double temperature = scale * range.hot * pow(range.cold / range.hot, progress);
        for (unsigned i = 0; i < MOVES_A_LOOK; i++) {
            seat_move move;
            move_draw(&s->moves, &s->seats, &s->current, &s->random, &move);
            double rise = search_try(s, &move) - s->current.energy;
            if (rise <= 0 ||
                (rise < 20 * temperature && fc_random_unit(&s->random) < exp(-rise / temperature)))
                search_accept(s);
            else
                search_undo(s, &move);
        }
        now = clock_now();
    }
}
