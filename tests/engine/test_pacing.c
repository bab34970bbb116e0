/* Windows fill a link, whatever its overlay says and however long it is. Times are virtual. */
#include <math.h>

#include "jobs.h"

/* The share of the link that an exchange of `seconds` of data each way gets, after a first one. */
static double share_of_link(world *w, double rate, double delay, double seconds)
{
    for (wire *c = w->wiring.wires; c; c = c->next) {
        c->rate = rate;
        c->delay = delay;
    }
    world_run(w, 11); /* for the old round trip to be forgotten */
    uint64_t count = (uint64_t)(rate * seconds / sizeof(float));
    double started = 0;
    for (int round = 0; round < 2; round++) {
        started = w->now;
        jobs_complete(w, job_new(w, alltoall_of(count, "direct")), 0);
    }
    return seconds / (w->now - started - 2 * delay);
}

static void expect_filled(double stated_rate, double rate, double delay, double seconds)
{
    world *w = world_new(line_graph(2, stated_rate, delay), 0);
    world_open(w);
    double used = share_of_link(w, rate, delay, seconds);
    expect(w, used > 0.9, "%.0f%% of %g bytes a second, %g s away", 100 * used, rate, delay);
    world_free(w);
}

static void stated_rates_play_no_part(void **state)
{
    (void)state;
    expect_filled(1e5, 1e7, 1e-3, 0.3);
    expect_filled(1e9, 1e6, 1e-3, 1);
}

static void a_long_link_is_filled(void **state)
{
    (void)state;
    expect_filled(4e6, 4e6, 50e-3, 2);
}

static void the_window_and_the_connections_grow_on_a_long_link(void **state)
{
    (void)state;
    world *w = world_new(line_graph(2, 1e6, 0.1), 0);
    w->settings.window = 256 << 10;
    w->settings.most_window = 64 << 20;
    world_open(w);
    const engine *e = &w->hosts[0].engine;
    assert_int_equal(e->mesh.neighbours[0].link.live_count, 1);
    for (wire *c = w->wiring.wires; c; c = c->next)
        c->rate = 1e7;
    jobs_complete(w, job_new(w, alltoall_of(6 << 20, "direct")), 0);
    assert_in_range(e->node.window, 4 << 20, 16 << 20);
    assert_true(e->mesh.neighbours[0].link.live_count > 1);
    world_free(w);
}

static bool is_slow(const wire *c)
{
    return c->dialler.host + c->acceptor.host == 2;
}

/* Where links share a cap, it would take from the slow one what that needs. */
static void a_transfer_with_room_to_spare_keeps_abreast_of_the_slowest(void **state)
{
    (void)state;
    const double block_bytes = 2e6, slow_rate = 1e6;
    world *w = world_new(ring_graph(3, 1e7, 1e-3), 0);
    world_open(w);
    for (wire *c = w->wiring.wires; c; c = c->next)
        c->rate = is_slow(c) ? slow_rate : 20 * slow_rate;
    job *j = job_new(w, alltoall_of((uint64_t)block_bytes / sizeof(float), "direct"));
    job_place_all(w, j, false);
    jobs_make_all(w, 0);
    world_run(w, block_bytes / slow_rate / 2);
    for (const wire *c = w->wiring.wires; c; c = c->next) {
        double share_sent = (double)c->dialler.bytes_sent / block_bytes;
        expect(w, !wire_is_live(c) || (share_sent > 0.4 && share_sent < 0.7),
               "%.0f%% sent at half time", 100 * share_sent);
    }
    jobs_await(w, block_bytes / slow_rate * 0.6);
    world_free(w);
}

/* Acknowledgements for the smaller window wait behind all that the larger one has sent. */
static void a_window_is_not_starved_by_the_one_opposite(void **state)
{
    (void)state;
    const double rate = 1e7, wait = 1e-3, way_back = 20e-3;
    pacer p;
    pacer_init(&p, 0, PATH_OWN);
    pacer_acknowledge(&p, 1e-4, 100, 0, clock_stamp(0), 0);
    size_t frame_bytes = 10000, in_flight = (size_t)(rate * (wait + way_back));
    for (int i = 1; i < 1000; i++) {
        double sent = i * (double)frame_bytes / rate;
        pacer_acknowledge(&p, sent + wait + way_back, frame_bytes, sent, clock_stamp(sent + wait),
                          in_flight);
    }
    assert_true(pacer_admits(&p, in_flight));
    assert_false(pacer_admits(&p, 2 * in_flight));
}

/* For a call of 4 MB, over a link that stops for `pause` seconds in every tenth of a second. */
static link_load load_of_call(double rate, double pause)
{
    world *w = world_new(line_graph(2, 1e8, 1e-3), 0);
    world_open(w);
    job *j = job_new(w, allreduce_of(1000000, "recursive-doubling"));
    jobs_make_all(w, 0);
    while (!j->shares[0].ended || !j->shares[1].ended) {
        for (wire *c = w->wiring.wires; c; c = c->next) {
            c->rate = rate;
            wire_end *from = c->dialler.host == 0 ? &c->dialler : &c->acceptor;
            from->busy_until = fmax(from->busy_until, w->now + pause);
        }
        world_run(w, 0.1);
    }
    expect_success(w, j);
    link_load load = w->hosts[0].engine.mesh.neighbours[0].link.load;
    world_free(w);
    return load;
}

static void a_slow_link_has_a_backlog_and_one_that_pauses_has_none(void **state)
{
    (void)state;
    link_load slow = load_of_call(5e5, 0), pausing = load_of_call(1e8, 0.09);
    assert_in_range((double)slow.bytes / slow.backlog_seconds, 5e5, 6e5);
    assert_true(pausing.queued_seconds > pausing.active_seconds / 2);
    assert_true(pausing.backlog_seconds < pausing.active_seconds / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stated_rates_play_no_part),
        cmocka_unit_test(a_long_link_is_filled),
        cmocka_unit_test(the_window_and_the_connections_grow_on_a_long_link),
        cmocka_unit_test(a_transfer_with_room_to_spare_keeps_abreast_of_the_slowest),
        cmocka_unit_test(a_window_is_not_starved_by_the_one_opposite),
        cmocka_unit_test(a_slow_link_has_a_backlog_and_one_that_pauses_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
