/* Connections that break, stall, crawl, or carry something other than what was sent. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "jobs.h"

/* Workers under two switches at once, so that every link has several connections. */
static graph two_switch_graph(uint32_t workers, double bandwidth)
{
    graph g = star_graph(workers, ROLE_SWITCH, bandwidth, 0);
    fc_error error;
    assert_ok(graph_add_node(&g, "other", ROLE_SWITCH, &error), error);
    for (uint32_t i = 0; i < workers; i++)
        assert_ok(graph_join(&g, i, workers + 1, bandwidth, 0, &error), error);
    return g;
}

static void calm_down(world *w)
{
    memset(w->wiring.chances, 0, sizeof w->wiring.chances);
}

static void cuts_lose_and_repeat_nothing(void **state)
{
    (void)state;
    uint64_t cuts = 0;
    for (uint64_t seed = 0; seed < seed_count(20); seed++) {
        world *w = random_world(2, 6, seed);
        w->settings.window = seed % 3 ? w->settings.window : 1;
        w->wiring.chances[FAULT_CUT] = world_scale(w, 0.005, 0.08);
        world_open(w);
        jobs_complete(w, random_jobs(w, 8, 100 << 10), 10e-3);
        calm_down(w);
        expect_at_rest(w);
        cuts += w->wiring.faults[FAULT_CUT];
        world_free(w);
    }
    assert_true(cuts > 200);
}

static void handshakes_survive_every_fault(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(3 * FAULT_KIND_COUNT); seed++) {
        world *w = random_world(2, 4, seed);
        w->wiring.chances[seed % FAULT_KIND_COUNT] = 0.5;
        world_start_all(w, NO_NODE);
        world_run(w, 0.3);
        calm_down(w);
        world_open(w);
        expect_usable(w);
        assert_int_equal(w->wiring.forgeries_kept, 0);
        world_free(w);
    }
}

/* All are neighbours and nothing is forwarded, so every byte is under a link's own seal. */
static void false_frames_are_refused_and_sent_again(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(4 * FAULT_KIND_COUNT); seed++) {
        world *w =
            world_new(seed / FAULT_KIND_COUNT % 2 ? two_switch_graph(3, 1e8) : mesh_graph(4), seed);
        world_open(w);
        fault_kind fault = (fault_kind)(seed % FAULT_KIND_COUNT);
        w->wiring.chances[fault] = 0.04;
        for (int i = 0; i < 3; i++) {
            job_new(w, allreduce_of(40000, "ring"));
            job_new(w, alltoall_of(9000, "direct"));
        }
        jobs_complete(w, w->jobs, 1e-3);
        calm_down(w);
        expect_at_rest(w);
        assert_true(w->wiring.faults[fault] > 0);
        assert_int_equal(w->wiring.forgeries_kept, 0);
        world_free(w);
    }
}

/* Links pass a tunnelled body on unchecked, so only its destination can tell. */
static void a_flipped_bit_never_reaches_a_result(void **state)
{
    (void)state;
    uint64_t refused = 0;
    for (uint64_t seed = 0; seed < seed_count(10); seed++) {
        world *w = world_new(star_graph(3, ROLE_RELAY, 1e8, 0), seed);
        world_open(w);
        w->wiring.chances[FAULT_FLIP] = 0.02;
        random_jobs(w, 10, 100 << 10);
        jobs_make_all(w, 1e-3);
        jobs_await(w, 60);
        for (const job *j = w->jobs; j; j = j->next) {
            if (j->shares[0].call.error.status == FC_OK)
                continue;
            expect_outcome(w, j, 0, FC_SECURITY, "changed on its way through hub");
            refused++;
        }
        calm_down(w);
        expect_usable(w);
        world_free(w);
    }
    assert_true(refused > 0);
}

static void a_replayed_pass_is_turned_away(void **state)
{
    (void)state;
    world *w = world_new(two_switch_graph(3, 1e8), 0);
    world_open(w);
    size_t replays = 0;
    for (const wire *c = w->wiring.wires; c; c = c->next) {
        for (uint32_t i = 0; wire_is_live(c) && i < w->graph->worker_count; i++, replays++)
            assert_int_equal(mesh_admit(&world_enter(w, i)->mesh, c->pass->data, c->pass->length),
                             0);
    }
    assert_true(replays > 0);
    expect_usable(w);
    world_free(w);
}

static void record_dialler(world *w, const wire_end *to, const block *bytes)
{
    block **confirmation = w->context;
    if (to == &to->wire->acceptor && !*confirmation)
        *confirmation = block_copy(&w->wiring.pool, bytes->data, bytes->length);
}

/* A node that has been started again does not remember the passes that it has seen. */
static void a_replayed_handshake_never_comes_up(void **state)
{
    (void)state;
    world *w = world_new(mesh_graph(2), 0);
    block *confirmation = NULL;
    w->context = &confirmation;
    w->before_delivery = record_dialler;
    world_open(w);
    const wire *old = w->wiring.wires;
    while (!wire_is_live(old))
        old = old->next;
    world_crash(w, 0);
    world_crash(w, 1);
    world_start(w, old->acceptor.host);

    mesh *m = &world_enter(w, old->acceptor.host)->mesh;
    connection_id id = mesh_admit(m, old->pass->data, old->pass->length);
    assert_int_not_equal(id, 0);
    mesh_receive(m, id, confirmation->data, confirmation->length);
    assert_int_equal(m->neighbours[0].link.live_count, 0);
    assert_int_equal(m->neighbours[0].link.peer_incarnation, 0);

    world_open(w);
    expect_usable(w);
    block_release(NULL, confirmation);
    world_free(w);
}

static void connections_that_go_mute_are_replaced(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(10); seed++) {
        world *w = random_world(2, 6, seed);
        world_open(w);
        random_jobs(w, 6, 100 << 10);
        jobs_make_all(w, 0);
        world_run(w, world_scale(w, 1e-3, 0.1));
        for (wire *c = w->wiring.wires; c; c = c->next)
            c->mute = wire_is_live(c) && world_below(w, 2);
        jobs_complete(w, w->jobs, 0);
        expect_usable(w);
        world_free(w);
    }
}

static void a_slow_connection_gets_less(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(3); seed++) {
        world *w = world_new(two_switch_graph(2, 1e8), seed);
        world_open(w);
        world_run(w, 0.1);
        const wire *slow = NULL;
        uint64_t live = 0, total = 0;
        for (wire *c = w->wiring.wires; c; c = c->next) {
            if (!wire_is_live(c))
                continue;
            slow = slow ? slow : c;
            c->rate = c == slow ? 0.1e6 : 1e6;
            c->delay = 200e-6;
            live++;
        }
        double started = w->now;
        jobs_complete(w, job_new(w, allreduce_of(1 << 20, "ring")), 0);
        for (const wire *c = w->wiring.wires; c; c = c->next)
            total += c->dialler.bytes_sent;
        assert_true(live >= 4);
        uint64_t carried = slow ? slow->dialler.bytes_sent : total;
        expect(w, carried * live < total / 2, "the slow one carried %" PRIu64 " of %" PRIu64,
               carried, total);
        double with_equal_shares = (double)total / (double)live / 0.1e6;
        expect(w, w->now - started < with_equal_shares / 2, "it took %g s", w->now - started);
        world_free(w);
    }
}

static void a_long_fast_link_has_several_connections(void **state)
{
    (void)state;
    world *w = world_new(line_graph(2, 1e9 / 8, 30e-3), 0);
    world_open(w);
    world_run(w, 1);
    assert_int_equal(w->hosts[0].engine.mesh.neighbours[0].link.live_count, 4);
    expect_usable(w);
    world_free(w);
}

/* Heartbeats queue behind data, so the queue must stay short enough for them. */
static void a_crawling_link_is_not_taken_for_dead(void **state)
{
    (void)state;
    world *w = world_new(line_graph(3, 128e3 / 8, 0.3), 0);
    world_open(w);
    job_new(w, allreduce_of(100000, NULL));
    job_new(w, alltoall_of(20000, NULL));
    jobs_complete(w, w->jobs, 0);
    expect_at_rest(w);
    world_free(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_lose_and_repeat_nothing),
        cmocka_unit_test(handshakes_survive_every_fault),
        cmocka_unit_test(false_frames_are_refused_and_sent_again),
        cmocka_unit_test(a_flipped_bit_never_reaches_a_result),
        cmocka_unit_test(a_replayed_pass_is_turned_away),
        cmocka_unit_test(a_replayed_handshake_never_comes_up),
        cmocka_unit_test(connections_that_go_mute_are_replaced),
        cmocka_unit_test(a_slow_connection_gets_less),
        cmocka_unit_test(a_long_fast_link_has_several_connections),
        cmocka_unit_test(a_crawling_link_is_not_taken_for_dead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
