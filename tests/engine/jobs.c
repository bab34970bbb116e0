#include "jobs.h"

#include <stdlib.h>

#include "base/array.h"

static descriptor call_of(collective kind, uint64_t count, const char *algorithm_name)
{
    const algorithm *forced = algorithm_name ? algorithm_find(kind, algorithm_name) : NULL;
    assert_true(forced || !algorithm_name);
    return (descriptor){.collective = kind,
                        .type = ELEMENT_F32,
                        .op = kind == COLLECTIVE_ALLREDUCE ? REDUCE_SUM : REDUCE_MAX,
                        .algorithm = algorithm_code(forced),
                        .count = count};
}

descriptor allreduce_of(uint64_t count, const char *algorithm_name)
{
    return call_of(COLLECTIVE_ALLREDUCE, count, algorithm_name);
}

descriptor alltoall_of(uint64_t count, const char *algorithm_name)
{
    return call_of(COLLECTIVE_ALLTOALL, count, algorithm_name);
}

descriptor random_call(world *w, uint64_t most_bytes)
{
    size_t algorithms;
    const algorithm *list = algorithm_list(&algorithms);
    const algorithm *chosen = &list[world_below(w, (uint32_t)algorithms)];
    descriptor d = call_of(chosen->kind, 1, world_below(w, 4) ? chosen->name : NULL);
    d.type = world_below(w, ELEMENT_TYPE_COUNT);
    if (chosen->kind == COLLECTIVE_ALLREDUCE)
        d.op = world_below(w, REDUCE_OP_COUNT);
    uint32_t ranks = w->graph->worker_count;
    uint64_t most = most_bytes / descriptor_bytes(&d, ranks) + 1;
    const uint64_t awkward[] = {0, 1, ranks - 1, ranks + 1, most};
    d.count = world_below(w, 2) ? awkward[world_below(w, FC_COUNT(awkward))]
                                : (uint64_t)world_scale(w, 1, (double)most);
    return d;
}

/* Unless the job rounds, floats have so few digits that any order of folding them is exact. */
static uint64_t shape_element(const job *j, const descriptor *d, uint64_t noise)
{
    static const struct {
        unsigned exponent, fraction;
    } bits[] = {[ELEMENT_F16] = {5, 10},
                [ELEMENT_BF16] = {8, 7},
                [ELEMENT_F32] = {8, 23},
                [ELEMENT_F64] = {11, 52}};
    if (d->type > ELEMENT_F64 || d->collective != COLLECTIVE_ALLREDUCE)
        return noise;
    unsigned exponent_bits = bits[d->type].exponent, fraction_bits = bits[d->type].fraction;
    unsigned digits = j->rounds ? fraction_bits : d->op == REDUCE_PRODUCT ? 0 : 7;
    uint64_t fraction = (noise & ((1ULL << digits) - 1)) << (fraction_bits - digits);
    uint64_t exponent = (1ULL << (exponent_bits - 1)) - 3 + (noise >> 62);
    return ((noise >> 61 & 1) << exponent_bits | exponent) << fraction_bits | fraction;
}

static void fill(const job *j, uint32_t rank, uint64_t first, uint64_t count, uint8_t *out)
{
    const descriptor *d = &j->shares[rank].call.asked;
    size_t size = element_size((element_type)d->type);
    uint64_t base = fc_mix(j->salt + rank);
    for (uint64_t i = first; i < first + count; i++)
        out = put_fixed(out, shape_element(j, d, fc_mix(base + i)), size);
}

static uint8_t *allocate(size_t bytes)
{
    uint8_t *memory = malloc(FC_MAX(bytes, 1));
    assert_non_null(memory);
    return memory;
}

uint8_t *job_input(const world *w, const job *j, uint32_t rank)
{
    const descriptor *d = &j->shares[rank].call.asked;
    size_t bytes = descriptor_bytes(d, w->graph->worker_count);
    uint8_t *input = allocate(bytes);
    fill(j, rank, 0, bytes / element_size((element_type)d->type), input);
    return input;
}

job *job_new(world *w, descriptor asked)
{
    job *j = calloc(1, sizeof *j), **last = &w->jobs;
    assert_non_null(j);
    j->asked = asked;
    j->salt = fc_random_next(&w->random);
    j->shares = fc_zeroed(w->graph->worker_count, sizeof *j->shares);
    assert_non_null(j->shares);
    for (uint32_t rank = 0; rank < w->graph->worker_count; rank++)
        j->shares[rank] = (share){.call.asked = asked, .in_place = world_below(w, 2)};
    while (*last)
        last = &(*last)->next;
    return *last = j;
}

void job_place_all(const world *w, job *j, bool in_place)
{
    for (uint32_t rank = 0; rank < w->graph->worker_count; rank++)
        j->shares[rank].in_place = in_place;
}

void job_make(world *w, job *j, uint32_t rank)
{
    share *s = &j->shares[rank];
    size_t bytes = descriptor_bytes(&s->call.asked, w->graph->worker_count);
    s->made = true;
    s->made_at = w->now;
    s->call.send = s->send = job_input(w, j, rank);
    s->call.recv = s->recv = s->in_place ? s->send : memset(allocate(bytes), 0xee, bytes);
    calls_submit(&world_enter(w, w->graph->workers[rank])->calls, &s->call);
}

void job_cancel(world *w, job *j, uint32_t rank)
{
    engine_cancel(world_enter(w, w->graph->workers[rank]), &j->shares[rank].call);
}

static uint8_t *reduce_inputs(const world *w, const job *j)
{
    uint32_t ranks = w->graph->worker_count;
    reduce_operand *inputs = fc_zeroed(ranks, sizeof *inputs);
    assert_non_null(inputs);
    for (uint32_t rank = 0; rank < ranks; rank++)
        inputs[rank].data = job_input(w, j, rank);
    uint8_t *result = allocate(descriptor_bytes(&j->asked, ranks));
    reduction how = {(element_type)j->asked.type, (reduce_op)j->asked.op, ranks};
    reduce(&how, result, false, inputs, ranks, j->asked.count);
    for (uint32_t rank = 0; rank < ranks; rank++)
        free((void *)inputs[rank].data);
    free(inputs);
    return result;
}

static void expect_bytes(const world *w, const job *j, uint32_t rank, const uint8_t *got,
                         const uint8_t *wanted, const char *buffer)
{
    size_t bytes = descriptor_bytes(&j->asked, w->graph->worker_count), at = 0;
    if (memcmp(got, wanted, bytes) == 0)
        return;
    while (got[at] == wanted[at])
        at++;
    expect(w, false, "%s: byte %zu of rank %u's %s is wrong%s", describe(&j->asked).text, at, rank,
           buffer, j->shares[rank].in_place ? ", in place" : "");
}

static void check_result(const world *w, job *j, uint32_t rank)
{
    const share *s = &j->shares[rank];
    uint32_t ranks = w->graph->worker_count;
    size_t bytes = descriptor_bytes(&j->asked, ranks);
    for (uint32_t other = 0; other < ranks; other++)
        expect(w,
               j->shares[other].made && descriptor_equal(&j->shares[other].call.asked, &j->asked),
               "%s succeeded at rank %u without rank %u", describe(&j->asked).text, rank, other);
    expect(w, s->call.contributors == ranks, "%u contributors", s->call.contributors);

    if (j->asked.collective == COLLECTIVE_ALLREDUCE) {
        if (!j->expected)
            j->expected = j->rounds ? memcpy(allocate(bytes), s->recv, bytes) : reduce_inputs(w, j);
        expect_bytes(w, j, rank, s->recv, j->expected, "result");
    } else {
        uint8_t *wanted = allocate(bytes);
        for (uint32_t from = 0; from < ranks; from++)
            fill(j, from, rank * j->asked.count, j->asked.count, wanted + bytes / ranks * from);
        expect_bytes(w, j, rank, s->recv, wanted, "result");
        free(wanted);
    }
    if (!s->in_place) {
        uint8_t *input = job_input(w, j, rank);
        expect_bytes(w, j, rank, s->send, input, "input");
        free(input);
    }
}

static void free_buffers(share *s)
{
    if (s->recv != s->send)
        free(s->recv);
    free(s->send);
    s->send = s->recv = NULL;
}

size_t jobs_collect(world *w, uint32_t index)
{
    uint32_t rank = w->graph->nodes[index].rank;
    size_t count = 0;
    for (job *j = w->jobs; j && rank != NO_NODE; j = j->next) {
        share *s = &j->shares[rank];
        if (!s->made || s->ended || !s->call.done)
            continue;
        s->ended = true;
        s->took = w->now - s->made_at;
        if (s->call.error.status == FC_OK)
            check_result(w, j, rank);
        free_buffers(s);
        count++;
    }
    return count;
}

void jobs_free(world *w)
{
    for (job *j = w->jobs, *next; j; j = next) {
        next = j->next;
        for (uint32_t rank = 0; rank < w->graph->worker_count; rank++)
            free_buffers(&j->shares[rank]);
        free(j->shares);
        free(j->expected);
        free(j);
    }
}

static job *next_job(const world *w, uint32_t rank)
{
    job *j = w->hosts[w->graph->workers[rank]].state == HOST_RUNNING ? w->jobs : NULL;
    while (j && j->shares[rank].made)
        j = j->next;
    return j;
}

bool jobs_make_next(world *w, uint32_t rank)
{
    job *j = next_job(w, rank);
    if (j)
        job_make(w, j, rank);
    return j != NULL;
}

void jobs_make_all(world *w, double longest_pause)
{
    uint32_t ranks = w->graph->worker_count;
    for (uint32_t rank = world_below(w, ranks), skipped = 0; skipped < ranks;) {
        if (!jobs_make_next(w, rank)) {
            rank = (rank + 1) % ranks;
            skipped++;
            continue;
        }
        skipped = 0;
        if (longest_pause > 0)
            world_run(w, world_scale(w, longest_pause / 1e4, longest_pause));
        if (world_below(w, 2))
            rank = world_below(w, ranks);
    }
}

static const job *first_unended(const world *w, uint32_t *rank)
{
    for (const job *j = w->jobs; j; j = j->next) {
        for (*rank = 0; *rank < w->graph->worker_count; ++*rank) {
            const share *s = &j->shares[*rank];
            if (s->made && !s->ended && host_is_up(&w->hosts[w->graph->workers[*rank]]))
                return j;
        }
    }
    return NULL;
}

static bool have_ended(const world *w)
{
    uint32_t rank;
    return !first_unended(w, &rank);
}

void jobs_await(world *w, double seconds)
{
    world_run_until(w, have_ended, seconds);
    uint32_t rank;
    const job *stuck = first_unended(w, &rank);
    expect(w, !stuck, "call %" PRIu64 ", %s, hangs at rank %u", stuck->shares[rank].call.number,
           describe(&stuck->asked).text, rank);
}

void expect_outcome(const world *w, const job *j, uint32_t rank, fc_status status,
                    const char *words)
{
    const share *s = &j->shares[rank];
    const fc_error *error = &s->call.error;
    expect(w, s->ended && error->status == status && strstr(error->text, words),
           "%s at rank %u should have ended with %d and \"%s\", not with %d and \"%s\"",
           describe(&j->asked).text, rank, status, words, s->ended ? error->status : FC_PENDING,
           error->text);
}

void expect_success(const world *w, const job *j)
{
    for (uint32_t rank = 0; rank < w->graph->worker_count; rank++)
        expect_outcome(w, j, rank, FC_OK, "");
}

void jobs_complete(world *w, const job *first, double longest_pause)
{
    jobs_make_all(w, longest_pause);
    jobs_await(w, 600);
    for (const job *j = first; j; j = j->next)
        expect_success(w, j);
}

job *random_jobs(world *w, size_t count, uint64_t most_bytes)
{
    job *first = job_new(w, random_call(w, most_bytes));
    for (size_t i = 1; i < count; i++)
        job_new(w, random_call(w, most_bytes));
    return first;
}

void expect_usable(world *w)
{
    jobs_complete(w, random_jobs(w, 2, 20 << 10), 1e-3);
    expect_at_rest(w);
}
