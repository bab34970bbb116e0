/* Bad arguments are refused with their cause, and cost the caller no place in the order of calls.
 */
#include <math.h>
#include <stdlib.h>

#include "party.h"
#include "testing.h"

#define CHECK_INVALID(m, call, phrase) CHECK_FAILS(m, call, FEDCOMM_ERROR_INVALID, phrase)

static void assert_refused(const fedcomm_config *config, fedcomm_status status, const char *phrase)
{
    fedcomm_t *comm = (fedcomm_t *)&comm;
    assert_int_equal(fedcomm_open(&comm, config), status);
    assert_contains(fedcomm_last_error(), phrase);
    assert_null(comm);
}

static void null_handles(void **state)
{
    (void)state;
    float x = 0;
    assert_int_equal(fedcomm_open(NULL, NULL), FEDCOMM_ERROR_INVALID);
    assert_int_equal(fedcomm_close(NULL), FEDCOMM_OK);
    assert_int_equal(fedcomm_rank(NULL), -1);
    assert_int_equal(fedcomm_size(NULL), -1);
    assert_int_equal(fedcomm_allreduce(NULL, &x, &x, 1, FEDCOMM_F32, FEDCOMM_SUM, NULL),
                     FEDCOMM_ERROR_INVALID);
    assert_contains(fedcomm_last_error(), "communicator is NULL");
    assert_int_equal(fedcomm_test(NULL, 0), FEDCOMM_ERROR_INVALID);
    assert_int_equal(fedcomm_wait(NULL), FEDCOMM_ERROR_INVALID);
    assert_int_equal(fedcomm_cancel(NULL), FEDCOMM_ERROR_INVALID);
    assert_string_equal(fedcomm_version(), FEDCOMM_VERSION_TEXT);
}

static void bad_configs(void **state)
{
    (void)state;
    party p;
    party_prepare(&p, 1);
    const fedcomm_config good = member_config(&p.members[0]);
    unsetenv("FEDCOMM_OVERLAY");
    assert_refused(NULL, FEDCOMM_ERROR_CONFIG, "FEDCOMM_OVERLAY is not set");
    fedcomm_config bad = good;
    bad.size = 0;
    assert_refused(&bad, FEDCOMM_ERROR_INVALID, "`size`");
    bad = good;
    bad.overlay = "missing.yaml";
    assert_refused(&bad, FEDCOMM_ERROR_CONFIG, "missing.yaml");
    bad = good;
    bad.key = "missing.key";
    assert_refused(&bad, FEDCOMM_ERROR_CONFIG, "missing.key");
    const double timeouts[] = {-1, 1e-9, NAN, INFINITY};
    for (size_t i = 0; i < sizeof timeouts / sizeof *timeouts; i++) {
        bad = good;
        bad.peer_timeout = timeouts[i];
        assert_refused(&bad, FEDCOMM_ERROR_CONFIG, "PEER_TIMEOUT");
    }
    party_end(&p);
}

static void bad_variables(void **state)
{
    (void)state;
    static const char *const settings[][2] = {
        {"FEDCOMM_ALGO", "magic"},      {"FEDCOMM_LOG", "loud"},
        {"FEDCOMM_WINDOW", "-1"},       {"FEDCOMM_PEER_TIMEOUT", "soon"},
        {"FEDCOMM_STALL_TIMEOUT", "0"}, {"FEDCOMM_CONNECT_TIMEOUT", "5 parsecs"},
    };
    party p;
    party_prepare(&p, 1);
    fedcomm_config paths = {.size = sizeof paths, .overlay = p.overlay, .key = p.members[0].key};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        setenv(settings[i][0], settings[i][1], 1);
        assert_refused(&paths, FEDCOMM_ERROR_CONFIG, settings[i][0]);
        unsetenv(settings[i][0]);
    }
    party_end(&p);
}

static void configs_of_older_and_newer_headers(void **state)
{
    (void)state;
    party p;
    party_prepare(&p, 1);
    member *m = &p.members[0];
    fedcomm_config older = member_config(m);
    older.size = offsetof(fedcomm_config, connect_timeout);
    older.connect_timeout = -1;
    assert_int_equal(fedcomm_open(&m->comm, &older), FEDCOMM_OK);
    member_close(m);

    struct {
        fedcomm_config known;
        uint64_t added;
    } newer = {member_config(m), 1};
    newer.known.size = sizeof newer;
    assert_refused(&newer.known, FEDCOMM_ERROR_INVALID, "does not have");
    newer.added = 0;
    assert_int_equal(fedcomm_open(&m->comm, &newer.known), FEDCOMM_OK);
    party_end(&p);
}

static fedcomm_status sum_with(member *m, fedcomm_options options)
{
    float x = 1;
    return fedcomm_allreduce(m->comm, &x, &x, 1, FEDCOMM_F32, FEDCOMM_SUM, &options);
}

static void make_bad_calls(member *m)
{
    fedcomm_t *c = m->comm;
    float x[8] = {0};
    CHECK_INVALID(m, fedcomm_allreduce(c, NULL, x, 1, FEDCOMM_F32, FEDCOMM_SUM, NULL), "`send`");
    CHECK_INVALID(m, fedcomm_alltoall(c, x, NULL, 1, FEDCOMM_F32, NULL), "`recv`");
    CHECK_INVALID(m, fedcomm_allreduce(c, x, x, 1, 8, FEDCOMM_SUM, NULL), "fedcomm_type");
    CHECK_INVALID(m, fedcomm_allreduce(c, x, x, 1, FEDCOMM_F32, 5, NULL), "fedcomm_op");
    CHECK_INVALID(m, fedcomm_allreduce(c, x, x + 1, 2, FEDCOMM_F32, FEDCOMM_SUM, NULL), "overlap");
    CHECK_INVALID(m, fedcomm_alltoall(c, x + 3, x, 2, FEDCOMM_F32, NULL), "overlap");
    CHECK_INVALID(m, fedcomm_alltoall(c, x, x, UINT64_MAX / 8 + 1, FEDCOMM_F32, NULL), "count");
    CHECK_INVALID(m, fedcomm_ialltoall(c, x, x, 1, FEDCOMM_F32, NULL, NULL), "request");
    fedcomm_request *request = (fedcomm_request *)x;
    CHECK_INVALID(m, fedcomm_ialltoall(c, x, x, 1, 99, &request, NULL), "fedcomm_type");
    CHECK(m, !request);

    const size_t size = sizeof(fedcomm_options);
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){0}), "`size`");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){sizeof(void *), .deadline = 1}), "`size`");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){size, .algorithm = "magic"}), "magic");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){size, .algorithm = "flow"}), "no algorithm");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){size, .deadline = -1}), "deadline");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){size, .deadline = NAN}), "deadline");
    CHECK_INVALID(m, sum_with(m, (fedcomm_options){size, .report = &(fedcomm_report){0}}),
                  "`size`");
}

static void one_makes_bad_calls(member *m)
{
    if (m->rank == 0)
        make_bad_calls(m);
    member_sum(m, 1000, 0);
    CHECK(m, m->rank == 0 || !*fedcomm_last_error());
    CHECK(m, fedcomm_alltoall(m->comm, NULL, NULL, 0, FEDCOMM_F32, NULL) == FEDCOMM_OK);
    fedcomm_options older = {.size = offsetof(fedcomm_options, deadline), .deadline = -1};
    CHECK(m, sum_with(m, older) == FEDCOMM_OK);
    CHECK(m, sum_with(m, (fedcomm_options){sizeof older, .deadline = INFINITY}) == FEDCOMM_OK);
}

static void bad_calls_stay_with_their_caller(void **state)
{
    (void)state;
    with_party(2, one_makes_bad_calls);
}

static void ask_for_report(member *m)
{
    uint8_t contributed[] = {0, 0, 0, 7};
    fedcomm_report report = {.size = sizeof report, .contributed = contributed};
    fedcomm_options options = {.size = sizeof options, .algorithm = "ring", .report = &report};
    CHECK(m, sum_with(m, options) == FEDCOMM_OK);
    CHECK(m, report.contributors == 3 && report.algorithm && !strcmp(report.algorithm, "ring"));
    CHECK(m, memcmp(contributed, "\1\1\1\7", sizeof contributed) == 0);
}

static void a_report_says_who_was_counted(void **state)
{
    (void)state;
    with_party(3, ask_for_report);
}

/* Rank 1 calls only after rank 0 has wiped what it passed. */
static void wipe_the_arguments(member *m)
{
    struct {
        char algorithm[8], name[8];
        uint64_t counts[2], offsets[2];
        fedcomm_options options;
        fedcomm_tensor tensor;
        fedcomm_round round;
    } a = {.algorithm = "ring", .name = "w", .counts = {1, 1}, .offsets = {1, 0}};
    float own = (float)m->rank + 1, gathered[2], mean;
    a.options = (fedcomm_options){.size = sizeof a.options, .algorithm = a.algorithm};
    a.tensor = (fedcomm_tensor){a.name, &own, &mean, 1, FEDCOMM_F32, .shape = a.name};
    a.round = (fedcomm_round){sizeof a.round, &a.tensor, 1, .weight = 1};
    if (m->rank == 1)
        member_meet(m);
    fedcomm_request *round, *gather;
    CHECK(m, fedcomm_iaverage(m->comm, &a.round, &round, &a.options) == FEDCOMM_OK);
    CHECK(m, fedcomm_iallgatherv(m->comm, &own, gathered, a.counts, a.offsets, FEDCOMM_F32, &gather,
                                 &a.options) == FEDCOMM_OK);
    memset(&a, 0, sizeof a);
    if (m->rank == 0)
        member_meet(m);
    CHECK(m, fedcomm_wait(round) == FEDCOMM_OK && mean == 1.5F);
    CHECK(m, fedcomm_wait(gather) == FEDCOMM_OK && gathered[0] == 2 && gathered[1] == 1);
}

static void only_the_data_must_outlast_a_start(void **state)
{
    (void)state;
    with_party(2, wipe_the_arguments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(null_handles),
        cmocka_unit_test(bad_configs),
        cmocka_unit_test(bad_variables),
        cmocka_unit_test(configs_of_older_and_newer_headers),
        cmocka_unit_test(bad_calls_stay_with_their_caller),
        cmocka_unit_test(a_report_says_who_was_counted),
        cmocka_unit_test(only_the_data_must_outlast_a_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
