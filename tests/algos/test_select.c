#include <math.h>

#include "algos/select.h"
#include "graphs.h"
#include "planning.h"
#include "testing.h"

enum { LARGE = 64 << 20 };

#define RATE 12.5e6

static const plan *choose(selector *s, collective kind, uint64_t bytes, bool may_search)
{
    const plan *chosen = NULL;
    fc_error error;
    assert_ok(selector_choose(s, kind, NULL, bytes, may_search, &chosen, &error), error);
    return chosen;
}

static void assert_choice(graph g, collective kind, uint64_t bytes, bool may_search,
                          const char *name)
{
    testbed *bed = testbed_new(g);
    selector *s = selector_new(&bed->net, NULL);
    assert_string_equal(choose(s, kind, bytes, may_search)->algorithm->name, name);
    selector_free(s);
    testbed_free(bed);
}

static void small_buffers_take_the_fewest_latencies(void **state)
{
    (void)state;
    assert_choice(ring_graph(8, RATE, 1e-3), COLLECTIVE_ALLREDUCE, 4, false, "tree");
    assert_choice(ring_graph(8, RATE, 0.05), COLLECTIVE_ALLREDUCE, 1 << 20, false, "tree");
    assert_choice(ring_graph(8, RATE, 1e-3), COLLECTIVE_ALLTOALL, 32, false, "direct");
}

static void large_buffers_take_the_searched_plan(void **state)
{
    (void)state;
    assert_choice(ring_graph(8, RATE, 0), COLLECTIVE_ALLREDUCE, LARGE, true, "trees");
    assert_choice(ring_graph(8, RATE, 0), COLLECTIVE_ALLTOALL, LARGE, true, "flow");
}

static void a_near_tie_goes_to_the_shallower_plan(void **state)
{
    (void)state;
    /* On one switch the ring is at the limit too. */
    assert_choice(star_graph(8, ROLE_SWITCH, RATE, 0), COLLECTIVE_ALLREDUCE, LARGE, true, "trees");
}

static void a_shallow_plan_at_the_cut_bound_needs_no_search(void **state)
{
    (void)state;
    assert_choice(star_graph(8, ROLE_AGGREGATOR, RATE, 0), COLLECTIVE_ALLREDUCE, LARGE, false,
                  "tree");
    assert_choice(mesh_graph(8), COLLECTIVE_ALLTOALL, LARGE, false, "direct");
}

static void four_bytes_never_search(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 200; seed++) {
        graph g = random_graph(random_recipe(1 + seed % 17, seed), seed);
        for (size_t i = 0; seed % 2 && i < g.link_count; i++)
            g.links[i].bandwidth /= 1e5;
        testbed *bed = testbed_new(g);
        selector *s = selector_new(&bed->net, NULL);
        assert_false(choose(s, COLLECTIVE_ALLREDUCE, 4, false)->algorithm->searches);
        assert_false(
            choose(s, COLLECTIVE_ALLTOALL, 4 * g.worker_count, false)->algorithm->searches);
        selector_free(s);
        testbed_free(bed);
    }
}

static void a_search_waits_for_leave_and_is_kept(void **state)
{
    (void)state;
    testbed *bed = testbed_new(ring_graph(6, RATE, 0));
    selector *s = selector_new(&bed->net, NULL);
    const algorithm *trees = algorithm_find(COLLECTIVE_ALLREDUCE, "trees");
    const plan *chosen;
    fc_error error;
    assert_int_equal(selector_choose(s, COLLECTIVE_ALLREDUCE, NULL, LARGE, false, &chosen, &error),
                     FC_PENDING);
    assert_int_equal(selector_choose(s, COLLECTIVE_ALLREDUCE, trees, 4, false, &chosen, &error),
                     FC_PENDING);
    const plan *large = choose(s, COLLECTIVE_ALLREDUCE, LARGE, true);
    assert_int_equal(large->serial, 0);
    assert_int_equal(choose(s, COLLECTIVE_ALLREDUCE, 4, false)->serial, 1);
    assert_ok(selector_choose(s, COLLECTIVE_ALLREDUCE, trees, 4, false, &chosen, &error), error);
    assert_ptr_equal(chosen, large);
    assert_int_equal(large->serial, 0);
    assert_int_equal(selector_choose(s, COLLECTIVE_ALLTOALL, trees, 4, true, &chosen, &error),
                     FC_INVALID);
    assert_contains(error.text, "no algorithm for alltoall");
    selector_free(s);
    testbed_free(bed);
}

static void a_cancelled_search_can_be_tried_again(void **state)
{
    (void)state;
    testbed *bed = testbed_new(random_graph((graph_recipe){.workers = 8, .extra_links = 10}, 1));
    atomic_bool stop = true;
    selector *s = selector_new(&bed->net, &stop);
    plan_limit limit;
    fc_error error;
    assert_int_equal(selector_limit(s, COLLECTIVE_ALLREDUCE, &limit, &error), FC_CANCELLED);
    stop = false;
    assert_ok(selector_limit(s, COLLECTIVE_ALLREDUCE, &limit, &error), error);
    assert_true(limit.bandwidth > 0);
    selector_free(s);
    testbed_free(bed);
}

static void choices_are_near_the_cheapest_whatever_was_asked_before(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 16; seed++) {
        collective kind = seed % 2 ? COLLECTIVE_ALLTOALL : COLLECTIVE_ALLREDUCE;
        testbed *bed = testbed_new(random_graph(random_recipe(2 + seed / 2, seed), seed));
        selector *rising = selector_new(&bed->net, NULL), *informed = selector_new(&bed->net, NULL);
        plan_limit limit;
        fc_error error;
        assert_ok(selector_limit(informed, kind, &limit, &error), error);
        for (int power = 0; power < 40; power++) {
            uint64_t bytes = UINT64_C(1) << power;
            const plan *chosen = choose(informed, kind, bytes, false), *other;
            assert_ptr_equal(choose(rising, kind, bytes, true)->algorithm, chosen->algorithm);
            double slack = power < 30 ? 2 : 1.04;
            for (size_t i = 0; (other = selector_considered(informed, kind, i)); i++)
                assert_true(cost_predict(&chosen->cost, bytes).total <=
                            slack * cost_predict(&other->cost, bytes).total);
        }
        selector_free(rising);
        selector_free(informed);
        testbed_free(bed);
    }
}

static void one_worker_moves_nothing(void **state)
{
    (void)state;
    testbed *bed = testbed_new(mesh_graph(1));
    selector *s = selector_new(&bed->net, NULL);
    for (collective kind = 0; kind < COLLECTIVE_COUNT; kind++) {
        assert_int_equal(choose(s, kind, LARGE, false)->cost.messages, 0);
        plan_limit limit;
        fc_error error;
        assert_ok(selector_limit(s, kind, &limit, &error), error);
        assert_true(isinf(limit.bandwidth));
    }
    selector_free(s);
    testbed_free(bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_buffers_take_the_fewest_latencies),
        cmocka_unit_test(large_buffers_take_the_searched_plan),
        cmocka_unit_test(a_near_tie_goes_to_the_shallower_plan),
        cmocka_unit_test(a_shallow_plan_at_the_cut_bound_needs_no_search),
        cmocka_unit_test(four_bytes_never_search),
        cmocka_unit_test(a_search_waits_for_leave_and_is_kept),
        cmocka_unit_test(a_cancelled_search_can_be_tried_again),
        cmocka_unit_test(choices_are_near_the_cheapest_whatever_was_asked_before),
        cmocka_unit_test(one_worker_moves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
