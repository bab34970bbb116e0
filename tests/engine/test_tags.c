/* Messages with ever new tags: what they leave behind, and that nothing needed is forgotten. */
#include <stdlib.h>

#include "base/array.h"
#include "jobs.h"
#include "libfedcomm/engine/budget.h"
#include "libfedcomm/engine/disband.h"
#include "memory_cap.h"

/* Rank 1 forwards between the two ends. So many tags have each node shelve twice. */
enum { SENDER = 0, RECEIVER = 2, MANY_TAGS = 2500, BATCH = 100, FEW_ENTRIES = 1100 };

typedef struct {
    local_call call;
    uint32_t value;
} message;

static world *open_line(void)
{
    world *w = world_new(line_graph(3, 1e8, 1e-4), 0);
    world_open(w);
    return w;
}

/* Either end. With no parent, it is everyone's. */
static void post(world *w, team *parent, uint32_t rank, uint32_t tag, message *m)
{
    engine *e = world_enter(w, rank);
    m->call = (local_call){.asked = call_of(COLLECTIVE_BROADCAST, 1, NULL),
                           .buffers = {.send = rank == SENDER ? &m->value : NULL,
                                       .recv = rank == SENDER ? NULL : &m->value}};
    m->call.asked.form = FORM_PAIR;
    engine_submit_message(e, parent ? parent : e->calls.everyone, SENDER, RECEIVER, tag, &m->call);
}

static fc_status status_of(world *w, const message *m)
{
    for (double until = w->now + 5; !m->call.done && w->now < until;)
        world_run(w, 1e-3);
    return m->call.done ? m->call.error.status : FC_PENDING;
}

/* One message for each tag. `parents` are for each rank. */
static void exchange(world *w, team *const *parents, uint32_t first_tag, uint32_t count)
{
    static message sent[BATCH], received[BATCH];
    for (uint32_t done = 0; done < count; done += BATCH) {
        uint32_t size = FC_MIN(count - done, BATCH);
        for (uint32_t i = 0; i < size; i++) {
            sent[i].value = world_below(w, UINT32_MAX);
            post(w, parents ? parents[SENDER] : NULL, SENDER, first_tag + done + i, &sent[i]);
            post(w, parents ? parents[RECEIVER] : NULL, RECEIVER, first_tag + done + i,
                 &received[i]);
        }
        for (uint32_t i = 0; i < size; i++) {
            assert_int_equal(status_of(w, &sent[i]), FC_OK);
            assert_int_equal(status_of(w, &received[i]), FC_OK);
            assert_int_equal(received[i].value, sent[i].value);
        }
    }
}

/* Receives for which no message ever comes. */
static void give_up_on(world *w, team *parent, uint32_t first_tag, uint32_t count)
{
    for (uint32_t tag = first_tag; tag < first_tag + count; tag++) {
        message m;
        post(w, parent, RECEIVER, tag, &m);
        engine_cancel(world_enter(w, RECEIVER), &m.call);
        world_run(w, 1e-4);
    }
    world_run(w, 1);
}

static void expect_little_kept(const world *w)
{
    for (uint32_t n = 0; n < 3; n++) {
        const calls *c = &w->hosts[n].engine.calls;
        assert_in_range(c->teams.count, 1, FEW_ENTRIES);
        assert_in_range(c->shelf.ids.count, 1, 40);
        assert_in_range(c->shelf.histories.count, 1, 3);
    }
}

static void a_new_tag_for_each_step_takes_no_more_memory(void **state)
{
    (void)state;
    world *w = open_line();
    for (int pass = 0; pass < 2; pass++) { /* the second uses them all again */
        exchange(w, NULL, UINT32_MAX - MANY_TAGS / 2, MANY_TAGS);
        expect_at_rest(w);
        expect_little_kept(w);
    }
    world_free(w);
}

static void a_shelved_tag_still_fails_the_end_that_comes_late(void **state)
{
    (void)state;
    world *w = open_line();
    give_up_on(w, NULL, 0, MANY_TAGS);
    expect_little_kept(w);
    message late = {0};
    post(w, NULL, SENDER, 7, &late);
    assert_int_equal(status_of(w, &late), FC_CANCELLED);
    exchange(w, NULL, 7, 1);
    expect_at_rest(w);
    world_free(w);
}

static void a_sender_that_leaves_accounts_for_its_shelved_tags(void **state)
{
    (void)state;
    world *w = open_line();
    message early = {.value = 42}, late, unsent;
    post(w, NULL, SENDER, 0, &early);
    exchange(w, NULL, 1, MANY_TAGS);
    uint64_t id = team_pair_id(EVERYONE, TEAM_FOR_MESSAGES, SENDER, RECEIVER, 0);
    assert_true(stretches_get(&w->hosts[SENDER].engine.calls.shelf.ids, id));
    world_leave(w, SENDER);
    world_run(w, 1);
    post(w, NULL, RECEIVER, 0, &late);
    post(w, NULL, RECEIVER, 1, &unsent);
    assert_int_equal(status_of(w, &late), FC_OK);
    assert_int_equal(late.value, early.value);
    assert_int_equal(status_of(w, &unsent), FC_PEER_LOST);
    world_free(w);
}

static void a_sub_group_takes_its_pairs_with_it_even_those_with_one_end(void **state)
{
    (void)state;
    world *w = open_line();
    team *parents[3];
    for (uint32_t n = 0; n < 3; n++)
        parents[n] = engine_join(world_enter(w, n), 1, &(roster){w->graph->workers, 3, false});
    give_up_on(w, parents[RECEIVER], 100000, 3);
    exchange(w, parents, 0, MANY_TAGS / 2);
    message unreceived = {0};
    post(w, parents[SENDER], SENDER, 200000, &unreceived);
    assert_int_equal(status_of(w, &unreceived), FC_OK);
    for (uint32_t n = 0; n < 3; n++)
        team_quit(world_enter(w, n), parents[n]);
    expect_at_rest(w);
    for (uint32_t n = 0; n < 3; n++) {
        const engine *e = &w->hosts[n].engine;
        assert_int_equal(e->calls.teams.count, 1);
        assert_int_equal(e->calls.shelf.ids.count + e->calls.shelf.histories.count, 0);
        assert_int_equal(e->calls.doomed_count, 0);
        assert_in_range(e->group.buried.count, 4, 6);
    }
    world_free(w);
}

static void a_pair_in_use_cannot_be_disbanded(void **state)
{
    (void)state;
    world *w = open_line();
    message waiting;
    post(w, NULL, RECEIVER, 0, &waiting);
    note_writer note;
    note_begin(&note, NOTE_DISBAND);
    note_put(&note, 1);
    stretches_put(&note, &(stretch){waiting.call.team->id, waiting.call.team->id, 1}, 1);
    courier_send(&world_enter(w, 1)->courier, RECEIVER, &note);
    note_discard(&note);
    assert_int_equal(status_of(w, &waiting), FC_PROTOCOL);
    world_free(w);
}

static void catching_up_counts_its_tags_up_by_one(void **state)
{
    (void)state;
    world *w = world_new(line_graph(2, 1e9, 1e-4), 0);
    world_open(w);
    descriptor too_large = call_of(COLLECTIVE_BROADCAST, MOST_KEPT_BYTES / 8 + 1, NULL);
    too_large.type = ELEMENT_I64;
    for (uint32_t tag = 1; tag <= 2; tag++) {
        jobs_complete(w, job_new(w, allreduce_of(1, NULL)), 0);
        job *j = job_new(w, too_large);
        job_make(w, j, 0);
        world_run(w, 5);
        jobs_complete(w, j, 0);
        assert_non_null(fc_map_get(&w->hosts[0].engine.calls.teams,
                                   team_pair_id(EVERYONE, TEAM_FOR_CATCHING_UP, 0, 1, tag)));
    }
    world_free(w);
}

static void scattered_tags_are_refused_past_the_limit_and_the_worker_can_still_leave(void **state)
{
    (void)state;
    world *w = open_line();
    exchange(w, NULL, 1, 1);
    calls *c = &w->hosts[SENDER].engine.calls;
    team used = {.next_number = 1, .over.next = 1};
    for (uint32_t tag = 10; c->teams.count + c->shelf.ids.count < MOST_TEAM_ENTRIES; tag += 2) {
        used.id = team_pair_id(EVERYONE, TEAM_FOR_MESSAGES, SENDER, RECEIVER, tag);
        assert_true(shelf_put(&c->shelf, &used));
    }
    message refused;
    post(w, NULL, SENDER, 3, &refused);
    assert_int_equal(status_of(w, &refused), FC_INVALID);
    assert_non_null(strstr(refused.call.error.text, "1048576 tags"));
    exchange(w, NULL, 1, 1);
    world_leave(w, SENDER);
    world_run(w, 10);
    assert_int_equal(group_calls_before_leaving(&w->hosts[RECEIVER].engine.group, SENDER, used.id),
                     1);
    world_free(w);
}

static void stretches_hold_what_an_array_would_in_the_fewest_entries(void **state)
{
    (void)state;
    enum { KEYS = 40 };
    const uint64_t starts[] = {0, UINT64_MAX - KEYS + 1};
    for (size_t s = 0; s < FC_COUNT(starts); s++) {
        fc_random random = {s};
        stretches all = {0};
        uint64_t values[KEYS] = {0};
        for (int turn = 0; turn < 5000; turn++) {
            uint32_t first = fc_random_below(&random, KEYS), value = fc_random_below(&random, 3);
            uint32_t last = first + fc_random_below(&random, turn % 8 ? 1 : KEYS - first);
            assert_true(stretches_set(&all, (stretch){starts[s] + first, starts[s] + last, value}));
            size_t count = 0;
            for (uint32_t key = 0; key < KEYS; key++) {
                values[key] = key >= first && key <= last ? value : values[key];
                assert_int_equal(stretches_get(&all, starts[s] + key), values[key]);
                count += values[key] != 0 && (key == 0 || values[key] != values[key - 1]);
            }
            assert_int_equal(all.count, count);
        }
        stretches_free(&all);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_tag_for_each_step_takes_no_more_memory),
        cmocka_unit_test(a_shelved_tag_still_fails_the_end_that_comes_late),
        cmocka_unit_test(a_sender_that_leaves_accounts_for_its_shelved_tags),
        cmocka_unit_test(a_sub_group_takes_its_pairs_with_it_even_those_with_one_end),
        cmocka_unit_test(a_pair_in_use_cannot_be_disbanded),
        cmocka_unit_test(catching_up_counts_its_tags_up_by_one),
        cmocka_unit_test(scattered_tags_are_refused_past_the_limit_and_the_worker_can_still_leave),
        cmocka_unit_test(stretches_hold_what_an_array_would_in_the_fewest_entries),
    };
    return cmocka_run_group_tests(tests, cap_memory, uncap_memory);
}
