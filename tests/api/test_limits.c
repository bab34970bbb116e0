/* Calls just past each limit of docs/limits.md are refused under a cap on memory, and the
 * communicator goes on. */
#include <stdio.h>
#include <unistd.h>

#include "libfedcomm/host/communicator.h"
#include "memory_cap.h"
#include "party.h"
#include "testing.h"

#define CHECK_INVALID(m, call, phrase) CHECK_FAILS(m, call, FEDCOMM_ERROR_INVALID, phrase)
#define CHECK_TOO_LARGE(m, call) CHECK_INVALID(m, call, "over 64 TiB")

#define MOST_FLOATS ((uint64_t)1 << 44)

static void pass_the_largest_buffer(member *m)
{
    fedcomm_t *c = m->comm;
    const fedcomm_type type = FEDCOMM_F32;
    const uint64_t whole = MOST_FLOATS + 1, half = MOST_FLOATS / 2 + 1;
    float x[2] = {0}, y[2];
    CHECK_TOO_LARGE(m, fedcomm_allreduce(c, x, x, whole, type, FEDCOMM_SUM, NULL));
    CHECK_TOO_LARGE(m, fedcomm_reduce(c, x, x, whole, type, FEDCOMM_SUM, 0, NULL));
    CHECK_TOO_LARGE(m, fedcomm_scan(c, x, x, whole, type, FEDCOMM_SUM, NULL));
    CHECK_TOO_LARGE(m, fedcomm_broadcast(c, x, x, whole, type, 0, NULL));
    CHECK_TOO_LARGE(m, fedcomm_send(c, x, whole, type, 1 - m->rank, NULL));
    CHECK_TOO_LARGE(m, fedcomm_recv(c, x, whole, type, 1 - m->rank, NULL));
    CHECK_TOO_LARGE(m, fedcomm_reduce_scatter(c, x, y, half, type, FEDCOMM_SUM, NULL));
    CHECK_TOO_LARGE(m, fedcomm_scatter(c, x, y, half, type, 0, NULL));
    CHECK_TOO_LARGE(m, fedcomm_gather(c, x, y, half, type, 0, NULL));
    CHECK_TOO_LARGE(m, fedcomm_allgather(c, x, y, half, type, NULL));
    CHECK_TOO_LARGE(m, fedcomm_alltoall(c, x, x, half, type, NULL));

    const uint64_t ones[] = {1, 1}, sum[] = {MOST_FLOATS, 1}, wrapping[] = {2, UINT64_MAX};
    const uint64_t far[] = {0, MOST_FLOATS};
    CHECK_TOO_LARGE(m, fedcomm_allgatherv(c, x, y, sum, NULL, type, NULL));
    CHECK_TOO_LARGE(m, fedcomm_alltoallv(c, x, wrapping, NULL, y, ones, NULL, type, NULL));
    CHECK_TOO_LARGE(m, fedcomm_alltoallv(c, x, ones, NULL, y, ones, far, type, NULL));

    /* At the limit, what is wrong is something else. */
    CHECK_INVALID(m, fedcomm_allreduce(c, NULL, x, MOST_FLOATS, type, FEDCOMM_SUM, NULL), "NULL");
    member_sum(m, 1000, 0);
}

static void buffers_have_a_limit(void **state)
{
    (void)state;
    with_party(2, pass_the_largest_buffer);
}

static void pass_the_largest_round(member *m)
{
    static char long_name[1026];
    memset(long_name, 'a', sizeof long_name - 1);
    float x = 0;
    fedcomm_tensor t = {.name = "x", .send = &x, .recv = &x, .count = 1, .type = FEDCOMM_F32};
    fedcomm_round r = {.size = sizeof r, .tensors = &t, .tensor_count = (1 << 20) + 1, .weight = 1};
    CHECK_INVALID(m, fedcomm_average(m->comm, &r, NULL), "at most 1048576 tensors");
    r.tensor_count = 1;
    t.count = ((uint64_t)1 << 41) + 1;
    CHECK_INVALID(m, fedcomm_average(m->comm, &r, NULL), "2^41 values");
    t.name = long_name;
    CHECK_INVALID(m, fedcomm_average(m->comm, &r, NULL), "1024");

    fedcomm_buffer b = {long_name, &x, sizeof x};
    fedcomm_state s = {.size = sizeof s, .buffers = &b, .buffer_count = (1 << 20) + 1};
    CHECK_INVALID(m, fedcomm_sync(m->comm, &s, NULL), "at most 1048576 buffers");
    s.buffer_count = 1;
    CHECK_INVALID(m, fedcomm_sync(m->comm, &s, NULL), "at most 1024 bytes");
    b = (fedcomm_buffer){"x", &x, MOST_FLOATS * sizeof x + 1};
    CHECK_TOO_LARGE(m, fedcomm_sync(m->comm, &s, NULL));
    member_sum(m, 1000, 0);
}

static void rounds_and_states_have_limits(void **state)
{
    (void)state;
    with_party(1, pass_the_largest_round);
}

static fedcomm_status try_subset(member *m, const int *ranks, int count)
{
    fedcomm_t *sub;
    fedcomm_status status = fedcomm_subset(m->comm, ranks, count, &sub);
    fedcomm_close(sub);
    return status;
}

/* Two workers have too few lists to reach it. */
static void pass_the_most_lists(member *m)
{
    CHECK(m, try_subset(m, &m->rank, 1) == FEDCOMM_OK);
    m->comm->subsets.count += (1 << 20) - 1;
    CHECK_INVALID(m, try_subset(m, (int[]){0, 1}, 2), "1048576 different lists");
    CHECK(m, try_subset(m, &m->rank, 1) == FEDCOMM_OK);
    m->comm->subsets.count -= (1 << 20) - 1;
    member_sum(m, 1000, 0);
}

static void lists_of_ranks_have_a_limit(void **state)
{
    (void)state;
    with_party(2, pass_the_most_lists);
}

static fedcomm_status sum_by_file(member *m, int number)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%d.json", m->party->folder, number);
    FILE *file = fopen(path, "w");
    CHECK(m, file != NULL);
    if (!file)
        return FEDCOMM_ERROR_SYSTEM;
    fputs("{\"fedcomm_schedule\": 1, \"collective\": \"allreduce\", \"ranks\": 1, \"blocks\": 1, "
          "\"transfers\": []}",
          file);
    fclose(file);
    float x = 1;
    fedcomm_options options = {.size = sizeof options, .algorithm = path};
    fedcomm_status status =
        fedcomm_allreduce(m->comm, &x, &x, 1, FEDCOMM_F32, FEDCOMM_SUM, &options);
    unlink(path);
    return status;
}

static void pass_the_most_files(member *m)
{
    for (int number = 0; number < 4096; number++)
        CHECK(m, sum_by_file(m, number) == FEDCOMM_OK);
    CHECK_INVALID(m, sum_by_file(m, 4096), "4096 schedule files");
    CHECK(m, sum_by_file(m, 0) == FEDCOMM_OK);
}

static void schedule_files_have_a_limit(void **state)
{
    (void)state;
    with_party(1, pass_the_most_files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_have_a_limit),
        cmocka_unit_test(rounds_and_states_have_limits),
        cmocka_unit_test(lists_of_ranks_have_a_limit),
        cmocka_unit_test(schedule_files_have_a_limit),
    };
    return cmocka_run_group_tests(tests, cap_memory, uncap_memory);
}
