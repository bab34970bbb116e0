/* What the public functions add to the engine's calls: counts, groups, sub-groups and messages. */
#include <stdio.h>
#include <stdlib.h>

#include "party.h"
#include "testing.h"

#define CHECK_OK(m, call) CHECK(m, (call) == FEDCOMM_OK)
#define CHECK_INVALID(m, call, phrase) CHECK_FAILS(m, call, FEDCOMM_ERROR_INVALID, phrase)

/* Nobody sends to itself, and in the second round rank 2 exchanges nothing. */
static void exchange_in_place(member *m)
{
    for (int round = 0; round < 2; round++) {
        uint64_t counts[3], offsets[] = {4, 2, 0};
        int32_t data[6] = {0};
        for (int other = 0; other < 3; other++) {
            counts[other] = other != m->rank && !(round == 1 && (other == 2 || m->rank == 2));
            data[offsets[other]] = 10 * m->rank + other;
        }
        CHECK_OK(m, fedcomm_alltoallv(m->comm, data, counts, offsets, data, counts, offsets,
                                      FEDCOMM_I32, NULL));
        for (int other = 0; other < 3; other++)
            CHECK(m, data[offsets[other]] ==
                         (counts[other] ? 10 * other + m->rank : 10 * m->rank + other));
    }
    const uint64_t none[3] = {0};
    CHECK_OK(m, fedcomm_alltoallv(m->comm, NULL, none, NULL, NULL, none, NULL, FEDCOMM_I32, NULL));
    CHECK_OK(m, fedcomm_allgatherv(m->comm, NULL, NULL, none, NULL, FEDCOMM_I32, NULL));
    member_sum(m, 10, 0);
}

static void alltoallv_in_place_with_zero_counts(void **state)
{
    (void)state;
    with_party(3, exchange_in_place);
}

static void disagree_on_counts(member *m)
{
    int32_t send[8] = {0}, recv[8] = {0};
    uint64_t sent[] = {2, 2}, expected[] = {m->rank == 1 ? 1 : 2, 2};
    fedcomm_status status =
        fedcomm_alltoallv(m->comm, send, sent, NULL, recv, expected, NULL, FEDCOMM_I32, NULL);
    if (m->rank == 1)
        CHECK_FAILS(m, status, FEDCOMM_ERROR_MISMATCH,
                    "sends 2 elements to w1 (rank 1), which expects 1");
    uint64_t counts[] = {1 + (uint64_t)m->rank, 2 - (uint64_t)m->rank};
    CHECK_FAILS(m, fedcomm_allgatherv(m->comm, send, recv, counts, NULL, FEDCOMM_I32, NULL),
                FEDCOMM_ERROR_MISMATCH, "allgatherv of 3 i32");
    member_sum(m, 10, 0);
}

static void counts_that_differ_are_an_error(void **state)
{
    (void)state;
    with_party(2, disagree_on_counts);
}

static void make_bad_calls(member *m)
{
    fedcomm_t *c = m->comm;
    int32_t x[8] = {0};
    const uint64_t ones[] = {1, 1}, zeros[] = {0, 0}, huge[] = {1, UINT64_MAX};
    CHECK_INVALID(m, fedcomm_broadcast(c, x, x, 1, FEDCOMM_I32, 2, NULL), "the root is 2");
    CHECK_INVALID(m, fedcomm_send(c, x, 1, FEDCOMM_I32, -1, NULL), "the peer is -1");
    CHECK_INVALID(m, fedcomm_recv(c, x, 1, FEDCOMM_I32, m->rank, NULL), "to itself");
    CHECK_INVALID(m, fedcomm_gather(c, x, NULL, 1, FEDCOMM_I32, m->rank, NULL), "`recv`");
    CHECK_INVALID(m, fedcomm_allgather(c, x + 1 - m->rank, x, 1, FEDCOMM_I32, NULL), "own block");
    CHECK_INVALID(m, fedcomm_allgatherv(c, x, x + 4, NULL, NULL, FEDCOMM_I32, NULL), "counts");
    CHECK_INVALID(m, fedcomm_allgatherv(c, x, x + 4, ones, zeros, FEDCOMM_I32, NULL), "overlap");
    CHECK_INVALID(m, fedcomm_allgatherv(c, x, x + 4, ones, huge, FEDCOMM_I32, NULL), "64 TiB");
    CHECK_INVALID(m, fedcomm_alltoallv(c, x, ones, NULL, x + 4, zeros, NULL, FEDCOMM_I32, NULL),
                  "itself");
    CHECK_INVALID(m, fedcomm_group_end(c), "no group");
    CHECK_INVALID(m, fedcomm_split(c, 0, 0, NULL, NULL), "place");
    fedcomm_options choosy = {.size = sizeof choosy, .algorithm = "dragonfly"};
    CHECK_INVALID(m, fedcomm_allreduce(c, x, x, 1, FEDCOMM_I32, FEDCOMM_SUM, &choosy),
                  "does not apply");
    member_sum(m, 10, 0);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    with_party(2, make_bad_calls);
}

/* The ranks stand in a line, so each half goes through a worker of the other. */
static void split_twice(member *m)
{
    fedcomm_t *half, *alone;
    CHECK_OK(m, fedcomm_split(m->comm, m->rank % 2, -m->rank, &half, NULL));
    CHECK(m, fedcomm_size(half) == 2 && fedcomm_rank(half) == (m->rank < 2));
    int32_t x = m->rank, ranks[2] = {-1, -1};
    for (int i = 0; i <= m->rank % 2; i++) /* the halves need not keep in step */
        CHECK_OK(m, fedcomm_allgather(half, &x, ranks, 1, FEDCOMM_I32, NULL));
    CHECK(m, ranks[0] == m->rank % 2 + 2 && ranks[1] == m->rank % 2);
    CHECK_OK(m, fedcomm_split(half, fedcomm_rank(half) - 1, 0, &alone, NULL));
    CHECK(m, fedcomm_size(alone) == (m->rank < 2 ? 1 : -1));
    CHECK(m, !alone || fedcomm_barrier(alone, NULL) == FEDCOMM_OK);
    CHECK_OK(m, fedcomm_close(alone));
    member_sum(m, 10, 0);
    member_close(m);
    CHECK_INVALID(m, fedcomm_barrier(half, NULL), "is closed");
    CHECK_OK(m, fedcomm_close(half));
}

static void gather_against_a_split(member *m)
{
    const int32_t numbers[] = {0, 0, 1 << 30};
    int32_t gathered[6];
    fedcomm_t *sub;
    if (m->rank == 0)
        CHECK_FAILS(m, fedcomm_split(m->comm, 0, 0, &sub, NULL), FEDCOMM_ERROR_MISMATCH, "rank 1");
    else
        CHECK_OK(m,
                 fedcomm_allgather(m->comm, numbers, gathered, sizeof numbers, FEDCOMM_I8, NULL));
}

static void another_call_does_not_pass_for_a_split(void **state)
{
    (void)state;
    with_party(2, gather_against_a_split);
}

static void sub_groups_nest_and_route_through_others(void **state)
{
    (void)state;
    with_party(4, split_twice);
}

static void exchange_messages(member *m)
{
    enum { COUNT = 70000, RANKS = 3 };
    int32_t *mine = numbers_new(m, COUNT, 1), *all = calloc(RANKS, COUNT * sizeof *all);
    CHECK_OK(m, fedcomm_group_start(m->comm));
    for (int peer = 0; peer < RANKS; peer++) {
        CHECK_OK(m,
                 fedcomm_recv(m->comm, all + (size_t)peer * COUNT, COUNT, FEDCOMM_I32, peer, NULL));
        CHECK_OK(m, fedcomm_send(m->comm, mine, COUNT, FEDCOMM_I32, peer, NULL));
    }
    CHECK_OK(m, fedcomm_group_end(m->comm));
    for (size_t i = COUNT; i < (size_t)RANKS * COUNT; i++)
        all[i % COUNT] += all[i];
    CHECK(m, numbers_are_sum(m, all, COUNT, 1));
    free(mine);
    free(all);

    for (int32_t i = 0, got = -1; i < 200 && m->rank != 1; i++) {
        if (m->rank == 0)
            CHECK_OK(m, fedcomm_send(m->comm, &i, i % 7 > 0, FEDCOMM_I32, 2, NULL));
        else
            CHECK(m, fedcomm_recv(m->comm, &got, i % 7 > 0, FEDCOMM_I32, 0, NULL) == FEDCOMM_OK &&
                         got == i - (i % 7 == 0));
    }
    float x[2] = {0};
    if (m->rank == 0)
        fedcomm_send(m->comm, x, 2, FEDCOMM_F32, 2, NULL);
    else if (m->rank == 2)
        CHECK_FAILS(m, fedcomm_recv(m->comm, x, 1, FEDCOMM_F32, 0, NULL), FEDCOMM_ERROR_MISMATCH,
                    "a message of 2 f32");
}

static void messages_arrive_in_order_and_involve_nobody_else(void **state)
{
    (void)state;
    with_party(3, exchange_messages);
}

static void group_many_calls(member *m)
{
    enum { CALLS = 300, RANKS = 3 };
    int32_t *sums[CALLS], sent[CALLS][RANKS], got[CALLS][RANKS], roots[CALLS];
    fedcomm_report report = {.size = sizeof report};
    fedcomm_options options = {.size = sizeof options, .report = &report};
    fedcomm_request *request;
    CHECK_OK(m, fedcomm_group_start(m->comm));
    CHECK_OK(m, fedcomm_group_start(m->comm));
    for (int i = 0; i < CALLS; i++) {
        size_t count = i == 5 ? 100000 : (size_t)i;
        sums[i] = numbers_new(m, count, i);
        roots[i] = i + m->rank;
        for (int peer = 0; peer < RANKS; peer++)
            sent[i][peer] = 100 * i + 10 * m->rank + peer;
        CHECK_OK(m, fedcomm_allreduce(m->comm, sums[i], sums[i], count, FEDCOMM_I32, FEDCOMM_SUM,
                                      i == 9 ? &options : NULL));
        CHECK_OK(m, fedcomm_alltoall(m->comm, sent[i], got[i], 1, FEDCOMM_I32, NULL));
        CHECK_OK(m,
                 fedcomm_broadcast(m->comm, &roots[i], &roots[i], 1, FEDCOMM_I32, i % RANKS, NULL));
    }
    CHECK_INVALID(m, fedcomm_ibarrier(m->comm, &request, NULL), "inside a group");
    CHECK_OK(m, fedcomm_group_end(m->comm));
    CHECK(m, !report.algorithm);
    CHECK_OK(m, fedcomm_igroup_end(m->comm, &request));
    CHECK_OK(m, fedcomm_wait(request));
    CHECK(m, report.algorithm && report.contributors == RANKS);
    for (int i = 0; i < CALLS; i++) {
        CHECK(m, numbers_are_sum(m, sums[i], i == 5 ? 100000 : (size_t)i, i) &&
                     roots[i] == i + i % RANKS);
        for (int peer = 0; peer < RANKS; peer++)
            CHECK(m, got[i][peer] == 100 * i + 10 * peer + m->rank);
        free(sums[i]);
    }

    /* Seven calls so far: five packed ones, the large one and the empty one. */
    int32_t x[3] = {0};
    size_t first = m->rank == 0 ? 1 : 2;
    fedcomm_group_start(m->comm);
    fedcomm_allreduce(m->comm, x, x, first, FEDCOMM_I32, FEDCOMM_SUM, NULL);
    fedcomm_allreduce(m->comm, x + first, x + first, 3 - first, FEDCOMM_I32, FEDCOMM_SUM, NULL);
    CHECK_FAILS(m, fedcomm_group_end(m->comm), FEDCOMM_ERROR_MISMATCH, "disagree on call 8:");
}

static void a_group_packs_its_small_calls_into_few(void **state)
{
    (void)state;
    with_party(3, group_many_calls);
}

static void *sum_meanwhile(void *argument)
{
    member_sum(argument, 100, 1);
    return NULL;
}

static void call_beside_a_group(member *m)
{
    int32_t *x = numbers_new(m, 10, 0);
    pthread_t other;
    CHECK_OK(m, fedcomm_group_start(m->comm));
    CHECK_OK(m, fedcomm_allreduce(m->comm, x, x, 10, FEDCOMM_I32, FEDCOMM_SUM, NULL));
    pthread_create(&other, NULL, sum_meanwhile, m);
    pthread_join(other, NULL);
    CHECK_OK(m, fedcomm_group_end(m->comm));
    CHECK(m, numbers_are_sum(m, x, 10, 0));
    free(x);
}

static void a_group_takes_only_its_own_threads_calls(void **state)
{
    (void)state;
    with_party(2, call_beside_a_group);
}

static void run_own_schedule(member *m)
{
    char path[128];
    snprintf(path, sizeof path, "%s/own%d.json", m->party->folder, m->rank);
    FILE *file = fopen(path, "w");
    fputs("{\"fedcomm_schedule\": 1, \"collective\": \"reduce\", \"ranks\": 2, \"root\": 1, "
          "\"blocks\": [[1, 2]], \"transfers\": [{\"step\": 0, \"from\": 0, \"to\": 1, "
          "\"action\": \"add\", \"slices\": [0, 1]}]}",
          file);
    fclose(file);
    uint8_t contributed[2];
    fedcomm_report report = {.size = sizeof report, .contributed = contributed};
    fedcomm_options options = {.size = sizeof options, .algorithm = path, .report = &report};
    int32_t *x = numbers_new(m, 1000, 0);
    CHECK_OK(m, fedcomm_reduce(m->comm, x, x, 1000, FEDCOMM_I32, FEDCOMM_SUM, 1, &options));
    remove(path);
    CHECK(m, (m->rank == 0 || numbers_are_sum(m, x, 1000, 0)) && !strcmp(report.algorithm, "file"));
    CHECK_INVALID(m, fedcomm_reduce(m->comm, x, x, 1, FEDCOMM_I32, FEDCOMM_SUM, 0, &options),
                  "with root 1");
    options.algorithm = "missing.json";
    CHECK_FAILS(m, fedcomm_barrier(m->comm, &options), FEDCOMM_ERROR_CONFIG, "missing.json");
    options.algorithm = NULL;
    CHECK_OK(m, fedcomm_broadcast(m->comm, x, x, 1, FEDCOMM_I32, 1, &options));
    CHECK(m, report.contributors == 1 && !contributed[0] && contributed[1]);
    free(x);
}

static void a_call_may_name_a_schedule_file(void **state)
{
    (void)state;
    with_party(2, run_own_schedule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alltoallv_in_place_with_zero_counts),
        cmocka_unit_test(counts_that_differ_are_an_error),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(another_call_does_not_pass_for_a_split),
        cmocka_unit_test(sub_groups_nest_and_route_through_others),
        cmocka_unit_test(messages_arrive_in_order_and_involve_nobody_else),
        cmocka_unit_test(a_group_packs_its_small_calls_into_few),
        cmocka_unit_test(a_group_takes_only_its_own_threads_calls),
        cmocka_unit_test(a_call_may_name_a_schedule_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
