/* Elastic groups: each promise by itself, and then all faults at once by chance. */
#include <math.h>

#include "base/array.h"
#include "jobs.h"
#include "trainers.h"

#define A_FEW_CALLS 2.0 /* seconds */

/* With `chords`, every worker is linked to every other. */
static graph ring_of(uint32_t workers, bool chords)
{
    graph g = {0};
    for (uint32_t n = 0; n < workers; n++) {
        char name[16];
        snprintf(name, sizeof name, "w%u", n);
        assert_int_equal(graph_add_node(&g, name, ROLE_WORKER, NULL), FC_OK);
    }
    for (uint32_t n = 0; !chords && n < workers; n++)
        assert_int_equal(graph_join(&g, n, (n + 1) % workers, 12e6, 1e-3, NULL), FC_OK);
    return g;
}

static training *start(graph g, uint64_t seed)
{
    training *t = training_new(world_new(g, seed));
    world_start_all(t->world, NO_NODE);
    assert_true(training_reaches(t, all_ranks(t->world), 5));
    return t;
}

static void block_pair(world *w, uint32_t a, uint32_t b, bool is_blocked)
{
    w->is_blocked[a * w->graph->node_count + b] = w->is_blocked[b * w->graph->node_count + a] =
        is_blocked;
}

/* `side` has a bit for each node. */
static void partition(world *w, uint32_t side, bool is_blocked)
{
    for (uint32_t a = 0; a < w->graph->node_count; a++) {
        for (uint32_t b = 0; b < a; b++) {
            if ((side >> a ^ side >> b) & 1)
                block_pair(w, a, b, is_blocked);
        }
    }
}

static void survivors_go_on_after_a_crash_and_take_the_worker_back(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < seed_count(2); seed++) {
        training *t = start(ring_of(5, seed % 2), seed);
        uint32_t lost = seed % 5;
        world_crash(t->world, lost);
        expect_calls(t, 0x1FU & ~(1U << lost), 3);
        training_restart(t, lost);
        expect_calls(t, 0x1FU, 5);
        training_free(t);
    }
}

static void a_lost_link_evicts_nobody(void **state)
{
    (void)state;
    training *t = start(ring_of(5, false), 1);
    const elastic *e = &t->world->hosts[0].elastic;
    t->world->is_blocked[1 * 5 + 2] = true;
    training_run(t, 12);
    assert_int_equal(current_view(e)->cut_count, 1);
    expect_calls(t, 0x1FU, A_FEW_CALLS);
    block_pair(t->world, 1, 2, false);
    training_run(t, 12);
    assert_int_equal(current_view(e)->cut_count, 0);
    assert_int_equal(t->failures, 0);
    training_free(t);
}

static void a_minority_says_so_and_never_goes_on(void **state)
{
    (void)state;
    training *t = start(ring_of(5, true), 2);
    partition(t->world, 0x03, true);
    expect_calls(t, 0x1CU, 12);
    assert_false(training_reaches(t, 0x03, 32));
    expect_fault(t->world, 0, FC_NO_QUORUM, "it can reach 2 of 5 voters, and not w2 (rank 2)");
    expect_fault(t->world, 1, FC_NO_QUORUM, "no quorum");
    training_free(t);
}

static void halves_wait_for_each_other(void **state)
{
    (void)state;
    training *t = start(ring_of(4, true), 3);
    partition(t->world, 0x05, true);
    training_run(t, 1);
    uint64_t ended = t->last_ended;
    training_run(t, 15);
    assert_int_equal(t->last_ended, ended);
    partition(t->world, 0x05, false);
    expect_calls(t, 0x0FU, 13);
    training_free(t);
}

static void one_named_voter_of_two_goes_on_alone(void **state)
{
    (void)state;
    graph g = ring_of(2, true);
    g.rules.names_voters = g.nodes[1].is_named_voter = true;
    training *t = start(g, 4);
    world_crash(t->world, 0);
    expect_calls(t, 0x02U, 3);
    training_free(t);
}

static void a_frozen_worker_learns_that_it_was_dropped(void **state)
{
    (void)state;
    training *t = start(ring_of(3, true), 5);
    t->world->hosts[0].state = HOST_SILENT;
    expect_calls(t, 0x06U, 10);
    t->world->hosts[0].state = HOST_RUNNING;
    training_run(t, 3);
    expect_fault(t->world, 0, FC_DROPPED, "w0 (rank 0) was dropped");
    training_free(t);
}

static void leaving_costs_no_time_out_even_for_one_of_two(void **state)
{
    (void)state;
    training *t = start(ring_of(4, true), 6);
    for (uint32_t rank = 0; rank < 3; rank++) {
        world_leave(t->world, rank);
        training_run(t, 0.1);
        assert_int_equal(t->world->hosts[rank].state, HOST_DOWN);
        assert_false(set_has(current_view(&t->world->hosts[3].elastic)->seats, rank));
        expect_calls(t, 0x0FU & ~((2U << rank) - 1), A_FEW_CALLS);
    }
    training_free(t);
}

static void a_deadline_fails_the_call_for_the_late_worker_too(void **state)
{
    (void)state;
    training *t = start(ring_of(3, true), 7);
    t->time_limit = 1;
    t->trainers[1].is_held_up = true;
    training_run(t, 5);
    assert_true(t->failures >= 3);
    assert_int_equal(t->outcomes[t->last_ended - 1].status, FC_TIMEOUT);
    t->time_limit = 0;
    t->trainers[1].is_held_up = false;
    expect_calls(t, 0x07U, 10);
    training_free(t);
}

static void a_group_starts_at_its_minimum_and_a_late_worker_joins(void **state)
{
    (void)state;
    graph g = ring_of(4, true);
    g.rules.minimum = 3;
    training *t = training_new(world_new(g, 8));
    world_start(t->world, 1);
    world_start(t->world, 2);
    training_run(t, 5);
    assert_int_equal(t->last_ended, 0);
    world_start(t->world, 3);
    expect_calls(t, 0x0EU, 5);
    world_start(t->world, 0);
    expect_calls(t, 0x0FU, 5);
    training_free(t);
}

static void without_a_minimum_restarted_workers_found_no_second_group(void **state)
{
    (void)state;
    training *t = start(ring_of(5, true), 9);
    for (uint32_t rank = 0; rank < 3; rank++) {
        world_leave(t->world, rank);
        training_run(t, 1);
    }
    partition(t->world, 0x07, true);
    for (uint32_t rank = 0; rank < 3; rank++)
        training_restart(t, rank);
    training_run(t, 20);
    assert_null(current_view(&t->world->hosts[0].elastic));
    partition(t->world, 0x07, false);
    expect_calls(t, 0x1FU, 20);
    training_free(t);
}

static void a_newcomer_is_taken_in_while_the_leader_waits_for_a_late_worker(void **state)
{
    (void)state;
    training *t = start(ring_of(4, true), 11);
    world_crash(t->world, 3);
    expect_calls(t, 0x07U, 3);
    t->trainers[1].is_held_up = true;
    training_run(t, 1);
    training_restart(t, 3);
    training_run(t, 4);
    assert_true(t->world->hosts[3].elastic.is_open);
    training_free(t);
}

static void set_rate(world *w, uint32_t a, uint32_t b, double rate)
{
    for (wire *c = w->wiring.wires; c; c = c->next) {
        if (c->dialler.host + c->acceptor.host == a + b &&
            (c->dialler.host == a || c->dialler.host == b))
            c->rate = rate;
    }
}

static double believed_share(const training *t, uint32_t rank, uint32_t from, uint32_t to)
{
    const speed *known = speeds_find(&t->world->hosts[rank].elastic.terms.speeds, from, to);
    return known ? known->share : 1;
}

static void the_plan_follows_a_link_that_slows_unless_any_worker_pins_it(void **state)
{
    (void)state;
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        training *t = training_new(world_new(ring_of(4, false), 10));
        world *w = t->world;
        world_start_all(w, 3);
        w->settings.pins_plan = is_pinned;
        world_start(w, 3);
        t->only_count = 1 << 18;
        expect_calls(t, 0x0FU, 5);
        for (uint32_t n = 0; n < 4; n++)
            set_rate(w, n, (n + 1) % 4, n == 1 ? 0.6e6 : 12e6);
        training_run(t, 12);
        for (uint32_t rank = 0; rank < 4; rank++) {
            double least = fmin(believed_share(t, rank, 1, 2), believed_share(t, rank, 2, 1));
            assert_true(is_pinned ? least == 1 : least > 0.03 && least < 0.08);
            assert_true(believed_share(t, rank, 0, 1) == 1);
        }
        assert_int_equal(t->failures, 0);
        training_free(t);
    }
}

static void expect_open_windows(world *w, uint32_t index)
{
    const mesh *m = &w->hosts[index].engine.mesh;
    for (uint32_t i = 0; i < m->neighbour_count; i++)
        expect(w, m->neighbours[i].link.load.held_seconds < 0.1, "%s", "a window has filled");
}

/* With so little memory, senders wait for credit first. */
static void a_slow_link_is_found_though_its_window_never_fills(void **state)
{
    (void)state;
    training *t = training_new(world_new(ring_of(3, false), 12));
    world *w = t->world;
    w->settings.window = 32 << 10;
    t->only_count = 1 << 16;
    t->algorithm = allreduce_of(1, "recursive-doubling").algorithm;
    world_start_all(w, NO_NODE);
    expect_calls(t, 0x07U, 5);
    for (uint32_t n = 0; n < 3; n++)
        set_rate(w, n, (n + 1) % 3, n == 0 ? 0.24e6 : 12e6);
    w->before_step = expect_open_windows;
    for (double until = w->now + 10; w->now < until && believed_share(t, 0, 0, 1) == 1;)
        training_run(t, 0.01);
    assert_in_range(believed_share(t, 0, 0, 1) * 12e6, 0.2e6, 0.3e6);
    assert_true(believed_share(t, 0, 0, 2) == 1 && believed_share(t, 0, 2, 0) == 1);
    training_free(t);
}

/* Its last workers have left, and the next group may be plain. */
static void an_agent_whose_group_is_over_admits_nobody(void **state)
{
    (void)state;
    training *t = start(star_graph(2, ROLE_RELAY, 12e6, 1e-3), 14);
    world *w = t->world;
    uint32_t hub = 0;
    while (w->graph->nodes[hub].role != ROLE_RELAY)
        hub++;
    assert_true(w->graph->nodes[hub].address_count > 0);
    for (uint32_t rank = 0; rank < 2; rank++)
        world_leave(w, w->graph->workers[rank]);
    world_run(w, 3);
    assert_true(w->hosts[hub].elastic.is_over && w->hosts[hub].state == HOST_DOWN);

    w->settings.is_elastic = false;
    uint32_t next = w->graph->workers[0];
    world_start(w, next);
    const wire *before = w->wiring.wires;
    while (w->wiring.wires == before && w->now < 20)
        world_run(w, 0.01);
    const wire *dialled = w->wiring.wires;
    assert_true(dialled != before && dialled->acceptor.host == hub);
    mesh *m = &world_enter(w, hub)->mesh;
    assert_int_equal(mesh_admit(m, dialled->pass->data, dialled->pass->length), 0);
    m->admits_nobody = false; /* the pass itself is good */
    assert_int_not_equal(mesh_admit(m, dialled->pass->data, dialled->pass->length), 0);
    training_free(t);
}

static void strike(training *t)
{
    world *w = t->world;
    uint32_t a = world_any_host(w), b = world_any_host(w), kind = world_below(w, 8);
    host *h = &w->hosts[a];
    if (w->graph->nodes[a].is_named_voter && kind < 3)
        return;
    if (kind == 0)
        world_crash(w, a);
    else if (kind == 1 && h->state == HOST_RUNNING)
        world_leave(w, a);
    else if (kind == 2 || h->state == HOST_DOWN)
        training_restart(t, a);
    else if (kind == 3 && h->state != HOST_LEAVING)
        h->state = h->state == HOST_SILENT ? HOST_RUNNING : HOST_SILENT;
    else if (kind == 4)
        partition(w, (uint32_t)fc_random_next(&w->random), world_below(w, 2));
    else
        w->is_blocked[a * w->graph->node_count + b] ^= true;
}

static void heal(training *t)
{
    world *w = t->world;
    memset(w->is_blocked, 0, (size_t)w->graph->node_count * w->graph->node_count * sizeof(bool));
    memset(w->wiring.chances, 0, sizeof w->wiring.chances);
    t->cancel_chance = 0;
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        host *h = &w->hosts[i];
        if (h->state == HOST_SILENT)
            h->state = HOST_RUNNING;
        else if (h->state != HOST_RUNNING && w->graph->nodes[i].role != ROLE_SWITCH)
            training_restart(t, i);
    }
}

/* One worker is the only voter and never dies, so there is a group to come back to. */
static void calls_end_alike_whatever_goes_wrong(void **state)
{
    (void)state;
    uint64_t successes = 0, failures = 0;
    for (uint64_t seed = 0; seed < seed_count(6); seed++) {
        graph g = random_graph(random_recipe(2 + (uint32_t)(seed % 5), seed), seed);
        bool has_anchor = seed % 2;
        g.rules.names_voters = g.nodes[g.workers[seed % g.worker_count]].is_named_voter =
            has_anchor;
        training *t = training_new(world_new(g, seed));
        world *w = t->world;
        w->settings.peer_timeout = 2;
        w->settings.quorum_timeout = 1000;
        w->settings.connect_timeout = 1000;
        w->wiring.chances[FAULT_CUT] = 1e-3;
        t->cancel_chance = 0.005;
        t->restarts = true;
        world_start_all(w, NO_NODE);
        training_run(t, 1);
        for (int faults = 0; faults < 12; faults++) {
            strike(t);
            training_run(t, world_scale(w, 0.01, 4));
        }
        heal(t);
        if (has_anchor)
            expect_calls(t, all_ranks(w), 40);
        else
            training_run(t, 10);
        successes += t->successes;
        failures += t->failures;
        training_free(t);
    }
    assert_true(successes > 200 && failures > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survivors_go_on_after_a_crash_and_take_the_worker_back),
        cmocka_unit_test(a_lost_link_evicts_nobody),
        cmocka_unit_test(a_minority_says_so_and_never_goes_on),
        cmocka_unit_test(halves_wait_for_each_other),
        cmocka_unit_test(one_named_voter_of_two_goes_on_alone),
        cmocka_unit_test(a_frozen_worker_learns_that_it_was_dropped),
        cmocka_unit_test(leaving_costs_no_time_out_even_for_one_of_two),
        cmocka_unit_test(a_deadline_fails_the_call_for_the_late_worker_too),
        cmocka_unit_test(a_group_starts_at_its_minimum_and_a_late_worker_joins),
        cmocka_unit_test(without_a_minimum_restarted_workers_found_no_second_group),
        cmocka_unit_test(a_newcomer_is_taken_in_while_the_leader_waits_for_a_late_worker),
        cmocka_unit_test(the_plan_follows_a_link_that_slows_unless_any_worker_pins_it),
        cmocka_unit_test(a_slow_link_is_found_though_its_window_never_fills),
        cmocka_unit_test(an_agent_whose_group_is_over_admits_nobody),
        cmocka_unit_test(calls_end_alike_whatever_goes_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
