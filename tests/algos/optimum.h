/* What the tests of the searching planners share. A failure here fails the test. */
#ifndef TESTS_ALGOS_OPTIMUM_H
#define TESTS_ALGOS_OPTIMUM_H

#include "algos/cost.h"
#include "planning.h"

/* A schedule that has passed the checker, and does not beat its limit. */
typedef struct {
    schedule schedule;
    plan_limit limit;
    schedule_cost cost;
} searched;

searched search_plan(const testbed *bed, plan_function *planner, task t);

/* The plan reaches this share of its limit. */
void assert_share(const searched *s, double share);

/* Plan and limit are both within 0.3% of `bandwidth`, and lie either side of it. */
void assert_optimum(const searched *s, double bandwidth);

void assert_repeatable(const testbed *bed, plan_function *planner, task t);
void assert_stoppable(const testbed *bed, plan_function *planner, task t);
/* On a network with a worker that no link reaches. */
void assert_refuses_islands(plan_function *planner, collective kind);

#endif
