#include <math.h>

#include "algos/cost.h"
#include "algos/cut_bound.h"
#include "graphs.h"
#include "planning.h"
#include "testing.h"

#define RATE 1e6
#define LATENCY 1e-3

#define assert_close(value, expected, tolerance)                                                   \
    do {                                                                                           \
        if (!(fabs((value) / (expected)-1) <= (tolerance)))                                        \
            fail_msg("%s is %g, not %g", #value, (double)(value), (double)(expected));             \
    } while (0)

static schedule_cost cost_on(graph g, collective kind, const char *name)
{
    testbed *bed = testbed_new(g);
    schedule s = checked_plan(bed, name, task_for_all(bed, kind));
    schedule_cost cost;
    fc_error error;
    assert_ok(schedule_summarise(&s, &bed->net, &cost, &error), error);
    schedule_free(&s);
    testbed_free(bed);
    return cost;
}

static void ring_matches_its_closed_form(void **state)
{
    (void)state;
    for (uint32_t p = 3; p <= 9; p++) {
        schedule_cost cost = cost_on(ring_graph(p, RATE, LATENCY), COLLECTIVE_ALLREDUCE, "ring");
        uint32_t steps = 2 * (p - 1);
        assert_int_equal(cost.steps, steps);
        assert_int_equal(cost.messages, steps * p);
        assert_close(cost.bandwidth, RATE * p / steps, 1e-6);
        for (uint64_t bytes = 1; bytes < 1U << 30; bytes *= 8) {
            double wire = ((double)bytes / p + COST_MESSAGE_BYTES) / RATE;
            double expected = steps * (LATENCY + COST_HOP_SECONDS + wire);
            assert_close(cost_predict(&cost, bytes).total, expected, 0.01);
        }
    }
}

static void a_chain_pays_for_its_pipeline_once(void **state)
{
    (void)state;
    schedule_cost cost = cost_on(line_graph(7, RATE, LATENCY), COLLECTIVE_ALLREDUCE, "tree");
    assert_close(cost.bandwidth, RATE, 1e-6);
    assert_close(cost.latency, 6 * (LATENCY + COST_HOP_SECONDS), 0.005);
    assert_close(cost.segment_bytes, COST_SEGMENT_LEAST, 0);
    double segment_seconds = (COST_SEGMENT_LEAST + COST_MESSAGE_BYTES) / RATE;
    assert_close(cost_predict(&cost, 1 << 20).fill, 5 * segment_seconds, 0.001);
    assert_close(cost_predict(&cost, 1 << 30).fill, 5 * segment_seconds, 0.001);

    /* Less than a segment is stored and forwarded at each of the six hops. */
    double wire = (2000 + COST_MESSAGE_BYTES) / RATE;
    assert_close(cost_predict(&cost, 2000).total, cost.latency + 6 * wire, 0.001);
}

static void a_star_on_a_switch_queues_at_its_root(void **state)
{
    (void)state;
    schedule_cost cost =
        cost_on(star_graph(5, ROLE_SWITCH, RATE, LATENCY), COLLECTIVE_ALLREDUCE, "tree");
    assert_int_equal(cost.steps, 2);
    assert_close(cost.bandwidth, RATE / 4, 1e-6);
    /* Four messages in, then four out. */
    double wire = (2000 + COST_MESSAGE_BYTES) / RATE;
    assert_close(cost_predict(&cost, 2000).total, cost.latency + 8 * wire, 0.001);
}

static void direct_matches_its_closed_forms(void **state)
{
    (void)state;
    schedule_cost cost =
        cost_on(star_graph(8, ROLE_SWITCH, RATE, LATENCY), COLLECTIVE_ALLTOALL, "direct");
    assert_int_equal(cost.steps, 1);
    assert_int_equal(cost.messages, 8 * 7);
    assert_close(cost.bandwidth, RATE * 8 / 7, 1e-6);
    assert_close(cost_predict(&cost, 8000).total,
                 2 * LATENCY + COST_HOP_SECONDS + 7 * (1000 + COST_MESSAGE_BYTES) / RATE, 0.01);

    /* Three ranks on each side of the middle link. */
    cost = cost_on(line_graph(6, RATE, LATENCY), COLLECTIVE_ALLTOALL, "direct");
    assert_int_equal(cost.steps, 5);
    assert_close(cost.bandwidth, RATE * 6 / 9, 1e-6);
}

static void loads_count_links_and_caps(void **state)
{
    (void)state;
    graph g = star_graph(4, ROLE_RELAY, RATE, 0);
    g.nodes[4].bandwidth = 2 * RATE;
    testbed *bed = testbed_new(g);
    schedule s = checked_plan(bed, "direct", task_for_all(bed, COLLECTIVE_ALLTOALL));
    double loads[10];
    assert_int_equal(bed->net.resource_count, 10);
    fc_error error;
    assert_ok(schedule_loads(&s, &bed->net, loads, &error), error);
    for (uint32_t r = 0; r < 10; r++)
        assert_close(loads[r], bed->net.resources[r].kind == RESOURCE_LINK ? 0.75 : 3, 1e-6);
    assert_close(loads_seconds_per_byte(&bed->net, loads), 3 / (2 * RATE), 1e-6);
    schedule_free(&s);
    testbed_free(bed);
}

static void a_lone_rank_takes_no_time(void **state)
{
    (void)state;
    schedule_cost cost = cost_on(mesh_graph(1), COLLECTIVE_ALLREDUCE, "ring");
    assert_true(isinf(cost.bandwidth));
    assert_int_equal(cost.steps, 0);
    assert_true(cost_predict(&cost, UINT64_MAX).total == 0);
}

static double bound_on(graph g, collective kind)
{
    testbed *bed = testbed_new(g);
    double bound;
    fc_error error;
    assert_ok(cut_bound(&bed->net, kind, &bound, &error), error);
    testbed_free(bed);
    return bound;
}

static void the_cut_bound_matches_closed_forms(void **state)
{
    (void)state;
    assert_close(bound_on(ring_graph(8, RATE, 0), COLLECTIVE_ALLREDUCE), RATE * 8 / 7, 1e-9);
    assert_close(bound_on(star_graph(8, ROLE_SWITCH, RATE, 0), COLLECTIVE_ALLREDUCE), RATE * 4 / 7,
                 1e-9);
    assert_close(bound_on(star_graph(8, ROLE_AGGREGATOR, RATE, 0), COLLECTIVE_ALLREDUCE), RATE,
                 1e-9);
    assert_close(bound_on(mesh_graph(4), COLLECTIVE_ALLTOALL), GRAPH_DEFAULT_BANDWIDTH * 4, 1e-9);
}

static void no_plan_beats_the_cut_bound(void **state)
{
    (void)state;
    size_t count;
    const algorithm *all = algorithm_list(&count);
    for (uint32_t seed = 0; seed < 24; seed++) {
        graph_recipe recipe = random_recipe(2 + seed % 6, seed);
        for (size_t i = 0; i < count; i++) {
            schedule_cost cost = cost_on(random_graph(recipe, seed), all[i].kind, all[i].name);
            assert_true(cost.bandwidth <=
                        bound_on(random_graph(recipe, seed), all[i].kind) * 1.0001);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ring_matches_its_closed_form),
        cmocka_unit_test(a_chain_pays_for_its_pipeline_once),
        cmocka_unit_test(a_star_on_a_switch_queues_at_its_root),
        cmocka_unit_test(direct_matches_its_closed_forms),
        cmocka_unit_test(loads_count_links_and_caps),
        cmocka_unit_test(a_lone_rank_takes_no_time),
        cmocka_unit_test(the_cut_bound_matches_closed_forms),
        cmocka_unit_test(no_plan_beats_the_cut_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
