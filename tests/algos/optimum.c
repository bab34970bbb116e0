#include "optimum.h"

#include "testing.h"

#include "algos/check.h"
#include "graphs.h"

static const double ROUNDING = 1e-4; /* of weights to slices, and of shares to floats */

searched search_plan(const testbed *bed, plan_function *planner, task t)
{
    searched s = {.schedule = {.task = t}};
    plan_request request = {.net = &bed->net, .task = t};
    fc_error error;
    assert_ok(planner(&request, &s.schedule, &s.limit, &error), error);
    assert_ok(schedule_check(&s.schedule, &bed->net, &error), error);
    assert_ok(schedule_summarise(&s.schedule, &bed->net, &s.cost, &error), error);
    assert_true(s.cost.bandwidth <= s.limit.bandwidth * (1 + ROUNDING));
    return s;
}

void assert_share(const searched *s, double share)
{
    if (s->cost.bandwidth < share * s->limit.bandwidth)
        fail_msg("the plan reaches %.4f of its limit", s->cost.bandwidth / s->limit.bandwidth);
}

void assert_optimum(const searched *s, double bandwidth)
{
    double plan = s->cost.bandwidth / bandwidth, limit = s->limit.bandwidth / bandwidth;
    if (plan < 0.997 || plan > 1 + ROUNDING || limit < 1 - ROUNDING || limit > 1.003)
        fail_msg("the plan is %.4f of the optimum, and the limit %.4f", plan, limit);
}

void assert_repeatable(const testbed *bed, plan_function *planner, task t)
{
    schedule a = search_plan(bed, planner, t).schedule, b = search_plan(bed, planner, t).schedule;
    assert_int_equal(a.slice_count, b.slice_count);
    assert_int_equal(a.transfer_count, b.transfer_count);
    assert_int_equal(a.via_count, b.via_count);
    assert_memory_equal(a.slices, b.slices, a.slice_count * sizeof *a.slices);
    assert_memory_equal(a.transfers, b.transfers, a.transfer_count * sizeof *a.transfers);
    for (size_t i = 0; i < a.via_count; i++)
        assert_int_equal(a.vias[i], b.vias[i]);
    schedule_free(&a);
    schedule_free(&b);
}

static fc_error failure_of(plan_function *planner, const plan_request *request)
{
    schedule s = {.task = request->task};
    plan_limit limit = {0};
    fc_error error = {0};
    fc_status status = planner(request, &s, &limit, &error);
    assert_int_equal(status, error.status);
    schedule_free(&s);
    return error;
}

void assert_stoppable(const testbed *bed, plan_function *planner, task t)
{
    atomic_bool stop = true;
    plan_request request = {.net = &bed->net, .task = t, .stop = &stop};
    assert_int_equal(failure_of(planner, &request).status, FC_CANCELLED);
}

void assert_refuses_islands(plan_function *planner, collective kind)
{
    graph g = line_graph(2, 1e6, 0);
    fc_error error;
    assert_ok(graph_add_node(&g, "island", ROLE_WORKER, &error), error);
    testbed *bed = testbed_new(g);
    error = failure_of(planner, &(plan_request){.net = &bed->net, .task = task_for_all(bed, kind)});
    assert_int_equal(error.status, FC_INVALID);
    assert_contains(error.text, "island");
    testbed_free(bed);
}
