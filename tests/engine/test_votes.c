/* Voters that come back from a restart with their votes. */
#include "libfedcomm/elastic/votes.h"
#include "trainers.h"

/* Of two hubs, the first has the odd ranks. */
enum { WORKERS = 4, HUB = WORKERS, OTHER_HUB, ODD_RANKS = 0x0A, RESTARTS = 25 };

typedef struct {
    uint8_t bytes[1024];
    size_t length;
} stored_votes;

static bool keep_votes(void *context, const uint8_t *bytes, size_t length)
{
    stored_votes *votes = context;
    assert_true(length <= sizeof votes->bytes);
    memcpy(votes->bytes, bytes, votes->length = length);
    return true;
}

/* The hubs are the voters. `votes` has a place for each. */
static training *start(uint32_t hubs, stored_votes *votes, uint64_t seed)
{
    graph g = mesh_graph(WORKERS);
    g.rules.names_voters = true;
    for (uint32_t i = 0; i < hubs; i++) {
        assert_int_equal(graph_add_node(&g, i ? "other" : "hub", ROLE_AGGREGATOR, NULL), FC_OK);
        g.nodes[HUB + i].is_named_voter = true;
    }
    for (uint32_t n = 0; n < WORKERS + hubs - 1; n++)
        assert_int_equal(graph_join(&g, n, HUB + (n + 1) % hubs, 12e6, 1e-3, NULL), FC_OK);
    training *t = training_new(world_new(g, seed));
    world_start_all(t->world, NO_NODE);
    expect_calls(t, all_ranks(t->world), 5);
    for (uint32_t i = 0; i < hubs; i++) {
        elastic *hub = &t->world->hosts[HUB + i].elastic;
        hub->keeper = (vote_keeper){.context = &votes[i], .keep = keep_votes};
        assert_true(votes_keep(hub));
    }
    return t;
}

static void restart_with_votes(world *w, uint32_t index)
{
    elastic *e = &w->hosts[index].elastic;
    vote_keeper keeper = e->keeper;
    const stored_votes *votes = keeper.context;
    world_crash(w, index);
    world_start(w, index);
    e->keeper = keeper;
    votes_resume(e, votes->bytes, votes->length);
}

/* What one promised in a brief life must not let the first worker to come back drop the rest. */
static void voters_that_restart_at_any_moment_drop_nobody(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < seed_count(8); seed++) {
        uint32_t hubs = seed % 4 == 3 ? 2 : 1;
        stored_votes votes[2];
        training *t = start(hubs, votes, seed);
        world *w = t->world;
        for (uint32_t restart = 0; restart < RESTARTS; restart++) {
            restart_with_votes(w, HUB + (hubs > 1 ? world_below(w, hubs) : 0));
            training_run(t, world_scale(w, 0.02, 0.5));
            const view *v = current_view(&w->hosts[HUB].elastic);
            for (uint32_t n = 0; n < WORKERS + hubs; n++)
                expect(w, v->lives[n], "%s was dropped", world_label(w, n).text);
        }
        expect_calls(t, all_ranks(w), 5);
        assert_int_equal(t->failures, 0);
        training_free(t);
    }
}

static void a_peer_with_another_overlay_fails_alone(void **state)
{
    (void)state;
    stored_votes votes;
    training *t = start(1, &votes, 1);
    restart_with_votes(t->world, HUB);
    training_restart(t, 0);
    t->world->hosts[0].engine.node.digest[0] ^= 1;
    world_run(t->world, 3);
    expect_fault(t->world, 0, FC_MISMATCH, "different overlay files");
    t->world->hosts[0].state = HOST_SILENT; /* trainers take no such fault */
    expect_calls(t, 0x0EU, 5);
    training_free(t);
}

static void an_only_voter_that_is_stopped_at_once_keeps_its_votes(void **state)
{
    (void)state;
    stored_votes votes;
    training *t = start(1, &votes, 1);
    restart_with_votes(t->world, HUB);
    world_leave(t->world, HUB);
    training_run(t, 3);
    restart_with_votes(t->world, HUB);
    expect_calls(t, 0x0FU, 5);
    training_free(t);
}

/* As from a backup, or after a run with no state folder. */
static void votes_of_an_earlier_life_are_dropped(void **state)
{
    (void)state;
    stored_votes votes;
    training *t = start(1, &votes, 1);
    elastic *hub = &t->world->hosts[HUB].elastic;
    vote_keeper keeper = hub->keeper;
    training_restart(t, HUB);
    training_run(t, 3);
    hub->keeper = keeper;
    restart_with_votes(t->world, HUB);
    training_run(t, 5);
    expect_fault(t->world, HUB, FC_DROPPED, "hub (aggregator) was dropped");
    training_free(t);
}

static void one_of_two_votes_on_its_own_going(void **state)
{
    (void)state;
    stored_votes votes[2];
    training *t = start(2, votes, 1);
    t->world->settings.peer_timeout = 1; /* less than it waits for w0 */
    world_crash(t->world, 0);
    restart_with_votes(t->world, OTHER_HUB);
    world_leave(t->world, OTHER_HUB);
    training_run(t, 1);
    expect_calls(t, ODD_RANKS, 5);
    training_free(t);
}

static void restarts_in_a_minority_do_not_prolong_its_wait(void **state)
{
    (void)state;
    stored_votes votes[2];
    training *t = start(2, votes, 1);
    world_crash(t->world, HUB);
    for (int restart = 0; restart < 4; restart++) {
        restart_with_votes(t->world, OTHER_HUB);
        training_run(t, t->world->settings.quorum_timeout / 3);
    }
    expect_fault(t->world, 0, FC_NO_QUORUM, "no quorum");
    training_free(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(voters_that_restart_at_any_moment_drop_nobody),
        cmocka_unit_test(a_peer_with_another_overlay_fails_alone),
        cmocka_unit_test(an_only_voter_that_is_stopped_at_once_keeps_its_votes),
        cmocka_unit_test(votes_of_an_earlier_life_are_dropped),
        cmocka_unit_test(one_of_two_votes_on_its_own_going),
        cmocka_unit_test(restarts_in_a_minority_do_not_prolong_its_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
