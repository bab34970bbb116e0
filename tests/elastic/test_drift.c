/* Which links are blamed for the waiting that a round shows, and when they are tried again. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libfedcomm/elastic/drift.h"
#include "testing.h"

#define RATE 10e6
enum { HOSTS = 8, HUB = HOSTS };

typedef struct {
    graph g;
    drift d;
    speed_list believed, changes;
} bench;

/* Hosts on one switch. The link from `slowed` to it is believed to have that share of its rate. */
static void set_up(bench *b, uint32_t slowed, double share)
{
    *b = (bench){0};
    for (uint32_t n = 0; n <= HOSTS; n++)
        assert_int_equal(graph_add_node(&b->g, "n", n == HUB ? ROLE_SWITCH : ROLE_WORKER, NULL),
                         FC_OK);
    for (uint32_t n = 0; n < HOSTS; n++)
        assert_int_equal(graph_join(&b->g, n, HUB, RATE, 0, NULL), FC_OK);
    b->g.links[(size_t)2 * slowed].bandwidth *= share;
    assert_true(share == 1 || speeds_put(&b->believed, (speed){slowed, HUB, share, 3, false}));
    assert_int_equal(drift_init(&b->d, &b->g, NULL), FC_OK);
}

static void tear_down(bench *b)
{
    drift_free(&b->d);
    graph_free(&b->g);
    free(b->believed.items);
    free(b->changes.items);
}

/* Each host sends `bytes` in all, to the others alike. Those in `senders`, a bit each, wait
 * throughout for the receivers in `receivers`. */
static void play_round(bench *b, double bytes, double seconds, uint32_t senders, uint32_t receivers)
{
    for (uint32_t from = 0; from < HOSTS; from++) {
        for (uint32_t to = 0; to < HOSTS; to++) {
            double waited = senders >> from & receivers >> to & 1 ? seconds : 0;
            if (from != to)
                drift_note(
                    &b->d, from, to,
                    (link_load){(uint64_t)(bytes / (HOSTS - 1)), seconds, waited, waited, 0});
        }
    }
    assert_true(drift_judge(&b->d, &b->believed, &b->changes));
}

static void expect_change(const bench *b, uint32_t from, uint32_t to, double share)
{
    assert_int_equal(b->changes.count, 1);
    const speed *found = speeds_find(&b->changes, from, to);
    assert_true(found && fabs(found->share / share - 1) < 0.01);
}

static void the_one_slow_link_of_a_path_is_blamed_in_the_second_round(void **state)
{
    (void)state;
    for (int is_inward = 0; is_inward < 2; is_inward++) {
        bench b;
        set_up(&b, 0, 1);
        for (int round = 0; round < 2; round++) {
            assert_int_equal(b.changes.count, 0);
            play_round(&b, RATE, 10, is_inward ? 0xFF : 1 << 3, is_inward ? 1 << 3 : 0xFF);
        }
        expect_change(&b, is_inward ? HUB : 3, is_inward ? 3 : HUB, 0.1);
        tear_down(&b);
    }
}

static void a_pause_a_full_link_and_a_network_slow_all_over_change_nothing(void **state)
{
    (void)state;
    bench b;
    set_up(&b, 0, 1);
    for (int round = 0; round < 8; round++)
        play_round(&b, RATE, round % 2 ? 10 : 1, 0xFF, 1 << 3);
    for (int round = 0; round < 4; round++)
        play_round(&b, RATE, 10, 0xFF, 0xFF);
    assert_int_equal(b.changes.count, 0);
    tear_down(&b);
}

static void a_busy_host_is_not_blamed_while_the_call_keeps_its_pace(void **state)
{
    (void)state;
    bench b;
    set_up(&b, 0, 0.1);
    for (int round = 0; round < 2; round++)
        play_round(&b, RATE, 11, 1 << 3, 0xFF);
    assert_int_equal(b.changes.count, 0);
    tear_down(&b);
}

static void a_slowed_link_is_raised_only_once_it_is_filled_and_has_no_queue(void **state)
{
    (void)state;
    bench b;
    set_up(&b, 3, 0.1);
    for (int round = 0; round < 6; round++)
        play_round(&b, RATE, 10.5, 1 << 3, 0xFF);
    for (int round = 0; round < 6; round++)
        play_round(&b, RATE, 20, 0, 0);
    for (int round = 0; round < 3; round++) {
        assert_int_equal(b.changes.count, 0);
        play_round(&b, RATE, 10.5, 0, 0);
    }
    expect_change(&b, 3, HUB, 1);
    tear_down(&b);
}

/* For ten seconds, hosts 0 to 2 each send the next two a twentieth of what their links could carry.
 * Only the hop from 0 to 1 waits. */
static void play_queue(bench *b, double held, double backlog)
{
    for (uint32_t from = 0; from < 3; from++) {
        for (uint32_t to = from + 1; to <= from + 2; to++) {
            link_load load = {.bytes = (uint64_t)(RATE / 2), .active_seconds = 10};
            if (from == 0 && to == 1)
                load = (link_load){load.bytes, 10, 10, held, backlog};
            drift_note(&b->d, from, to, load);
        }
    }
    assert_true(drift_judge(&b->d, &b->believed, &b->changes));
}

static void a_standing_queue_accuses_a_link_and_jitter_does_not(void **state)
{
    (void)state;
    bench b;
    set_up(&b, 0, 1);
    for (int round = 0; round < 4; round++)
        play_queue(&b, 0, 4);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(b.changes.count, 0);
        play_queue(&b, 0, 9);
    }
    expect_change(&b, HUB, 1, 0.05);
    tear_down(&b);
}

static void a_window_that_is_seldom_full_spares_a_link_that_others_cross_freely(void **state)
{
    (void)state;
    bench b;
    set_up(&b, 0, 1);
    for (int round = 0; round < 2; round++)
        play_queue(&b, 3, 0);
    expect_change(&b, HUB, 1, 0.05);
    tear_down(&b);
}

static void a_link_that_proves_faster_is_raised_at_once_unless_a_try_has_failed(void **state)
{
    (void)state;
    for (uint32_t patience = 3; patience <= 6; patience += 3) {
        bench b;
        set_up(&b, 3, 0.1);
        b.believed.items[0].patience = patience;
        for (uint32_t round = 0; round < (patience == 3 ? 1 : patience); round++) {
            assert_int_equal(b.changes.count, 0);
            play_round(&b, RATE, 1.25, 1 << 3, 0xFF);
        }
        expect_change(&b, 3, HUB, 0.8);
        tear_down(&b);
    }
}

static void a_link_that_was_overrated_is_raised_when_it_speeds_up_behind_another_queue(void **state)
{
    (void)state;
    for (int has_recovered = 0; has_recovered < 2; has_recovered++) {
        bench b;
        set_up(&b, 3, 0.125);
        for (int round = 0; round < 4; round++)
            play_round(&b, RATE, 10.5, 1 << 3, 0xFF);
        for (int round = 0; round < 3; round++) {
            assert_int_equal(b.changes.count, 0);
            play_round(&b, RATE, has_recovered ? 7.7 : 10, 1 << 3, 0xFF);
        }
        if (has_recovered)
            expect_change(&b, 3, HUB, 0.5);
        else
            assert_int_equal(b.changes.count, 0);
        tear_down(&b);
    }
}

static void a_guess_that_holds_is_raised_again_and_one_that_fails_is_measured(void **state)
{
    (void)state;
    for (int holds = 0; holds < 2; holds++) {
        bench b;
        set_up(&b, 3, 0.4);
        b.believed.items[0].is_guess = true;
        for (int round = 0; round < 2 + holds; round++) {
            assert_int_equal(b.changes.count, 0);
            play_round(&b, RATE, holds ? 2.6 : 10, 1 << 3, 0xFF);
        }
        expect_change(&b, 3, HUB, holds ? 1 : 0.1);
        assert_int_equal(b.changes.items[0].is_guess, holds);
        tear_down(&b);
    }
}

static void only_a_link_that_was_slow_before_can_fail_a_try(void **state)
{
    (void)state;
    for (int was_slow = 0; was_slow < 2; was_slow++) {
        bench b;
        set_up(&b, 3, was_slow ? 0.5 : 1);
        for (int round = 0; round < 2; round++)
            play_round(&b, RATE, 10, 1 << 3, 0xFF);
        expect_change(&b, 3, HUB, 0.1);
        assert_int_equal(b.changes.items[0].patience, was_slow ? 6 : 3);
        tear_down(&b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_one_slow_link_of_a_path_is_blamed_in_the_second_round),
        cmocka_unit_test(a_pause_a_full_link_and_a_network_slow_all_over_change_nothing),
        cmocka_unit_test(a_busy_host_is_not_blamed_while_the_call_keeps_its_pace),
        cmocka_unit_test(a_slowed_link_is_raised_only_once_it_is_filled_and_has_no_queue),
        cmocka_unit_test(a_standing_queue_accuses_a_link_and_jitter_does_not),
        cmocka_unit_test(a_window_that_is_seldom_full_spares_a_link_that_others_cross_freely),
        cmocka_unit_test(a_link_that_proves_faster_is_raised_at_once_unless_a_try_has_failed),
        cmocka_unit_test(
            a_link_that_was_overrated_is_raised_when_it_speeds_up_behind_another_queue),
        cmocka_unit_test(a_guess_that_holds_is_raised_again_and_one_that_fails_is_measured),
        cmocka_unit_test(only_a_link_that_was_slow_before_can_fail_a_try),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
