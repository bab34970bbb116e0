#include "base/array.h"
#include "graphs.h"
#include "interpreter.h"
#include "planning.h"
#include "testing.h"

typedef struct {
    testbed *bed;
    schedule s;
    part *parts;
} compiled;

static compiled compile(graph g, collective kind, const char *name)
{
    compiled c = {.bed = testbed_new(g)};
    c.s = checked_plan(c.bed, name, task_for_all(c.bed, kind));
    c.parts = validated_parts(c.bed, &c.s);
    return c;
}

static void release(compiled *c)
{
    free_parts(c->bed, c->parts);
    schedule_free(&c->s);
    testbed_free(c->bed);
}

static void adds_fold_into_one_sum_in_the_order_of_the_schedule(void **state)
{
    (void)state;
    compiled c = compile(star_graph(3, ROLE_WORKER, 1e6, 0), COLLECTIVE_ALLREDUCE, "tree");
    const part *hub = &c.parts[3];
    assert_int_equal(hub->stream_count, 5);
    const part_stream *sum = &hub->streams[4];
    assert_int_equal(sum->kind, STREAM_SUM);
    assert_int_equal(sum->operand_count, 4);
    assert_true(sum->stored && !sum->partial);
    assert_int_equal(hub->operands[sum->first_operand], sum->own_input);
    for (uint32_t i = 1; i < 4; i++)
        assert_int_equal(hub->streams[hub->operands[sum->first_operand + i]].neighbour,
                         c.s.transfers[i - 1].from);
    assert_int_equal(hub->shape.contributors, 4);
    assert_int_equal(hub->shape.most_streams, 5);
    assert_true(hub->shape.seconds_per_byte == 1 / 1e6);
    release(&c);
}

static void a_sum_that_is_sent_stays_and_one_that_is_overwritten_goes(void **state)
{
    (void)state;
    compiled c = {.bed = testbed_new(mesh_graph(4))};
    c.s.task = task_for_all(c.bed, COLLECTIVE_ALLREDUCE);
    const struct {
        transfer_action action;
        uint32_t from, to;
    } moves[] = {{TRANSFER_ADD, 1, 0},  {TRANSFER_COPY, 0, 1}, {TRANSFER_ADD, 2, 0},
                 {TRANSFER_ADD, 2, 1},  {TRANSFER_ADD, 3, 0},  {TRANSFER_COPY, 0, 1},
                 {TRANSFER_COPY, 0, 2}, {TRANSFER_COPY, 0, 3}};
    fc_error error;
    assert_ok(schedule_cut(&c.s, 0, NULL, 1, &error), error);
    for (uint32_t i = 0; i < FC_COUNT(moves); i++) {
        transfer move = {.from = moves[i].from,
                         .to = moves[i].to,
                         .slices = one_slice(0),
                         .action = moves[i].action,
                         .step = i,
                         .after = i};
        assert_ok(schedule_add(&c.s, move, NULL, 0, &error), error);
    }
    c.parts = validated_parts(c.bed, &c.s);
    assert_parts_compute(&c.bed->g, c.parts, &c.s.task);
    assert_int_equal(c.parts[0].operand_count, 2 + 3);
    assert_int_equal(c.parts[1].operand_count, 0);
    assert_int_equal(c.parts[1].stream_count, 1 + 3);
    release(&c);
}

static void a_lone_rank_stores_its_input(void **state)
{
    (void)state;
    compiled alone[] = {compile(mesh_graph(1), COLLECTIVE_ALLREDUCE, "tree"),
                        compile(mesh_graph(1), COLLECTIVE_ALLTOALL, "direct")};
    for (size_t i = 0; i < FC_COUNT(alone); i++) {
        const part *p = &alone[i].parts[0];
        assert_int_equal(p->stream_count, 1);
        assert_true(p->streams[0].kind == STREAM_INPUT && p->streams[0].stored);
        assert_int_equal(p->streams[0].own_input, 0);
        assert_int_equal(p->send_count + p->shape.steps, 0);
        assert_true(p->shape.seconds_per_byte == 0);
        release(&alone[i]);
    }
}

static void assert_refused(const compiled *c, uint32_t node, const char *complaint)
{
    fc_error error;
    assert_int_equal(part_validate(&c->parts[node], &c->bed->g, node, &error), FC_PROTOCOL);
    assert_contains(error.text, complaint);
}

/* Sets one field of a part, expects the complaint, and puts the field back. */
#define assert_refused_with(c, node, type, field, wrong, complaint)                                \
    do {                                                                                           \
        type right = (c).parts[node].field;                                                        \
        (c).parts[node].field = (wrong);                                                           \
        assert_refused(&(c), node, complaint);                                                     \
        (c).parts[node].field = right;                                                             \
    } while (0)

static void refuses_corrupt_streams(void **state)
{
    (void)state;
    /* w1's streams are its input, one from each side, and their sum. */
    compiled c = compile(line_graph(3, 1e6, 0), COLLECTIVE_ALLREDUCE, "tree");
    assert_refused_with(c, 1, collective, kind, COLLECTIVE_COUNT, "no known collective");
    assert_refused_with(c, 1, double, shape.seconds_per_byte, -1, "no valid rate");
    assert_refused_with(c, 1, uint32_t, shape.contributors, 4, "more contributors");
    assert_refused_with(c, 1, uint32_t, shape.most_streams, 3, "more streams");
    assert_refused_with(c, 1, stream_kind, streams[1].kind, STREAM_SUM + 1, "no known kind");
    assert_refused_with(c, 1, uint32_t, streams[0].slice.block, 1, "out of range");
    assert_refused_with(c, 1, uint32_t, streams[0].slice.end, 5, "of another slice");
    assert_refused_with(c, 1, bool, streams[0].partial, true, "no contribution");
    assert_refused_with(c, 1, uint32_t, streams[1].neighbour, 1, "from no neighbour");
    assert_refused_with(c, 1, uint32_t, streams[1].origin, 3, "cannot have sent it");
    assert_refused_with(c, 1, stream_kind, streams[1].kind, STREAM_FORWARD, "sealed for another");
    assert_refused_with(c, 1, stream_kind, streams[1].kind, STREAM_INPUT, "another stream reads");
    assert_refused_with(c, 1, bool, streams[1].stored, true, "finished result");
    assert_refused_with(c, 1, uint32_t, streams[3].operand_count, 1, "operands");
    assert_refused_with(c, 1, uint32_t, streams[3].first_operand, UINT32_MAX, "operands");
    assert_refused_with(c, 1, uint32_t, operands[2], 3, "does not come before");
    assert_refused_with(c, 1, bool, streams[3].partial, true, "no result");
    assert_refused_with(c, 1, uint32_t, streams[3].own_input, NO_STREAM, "input of its slice");
    assert_refused_with(c, 1, uint32_t, streams[3].own_input, 1, "input of its slice");
    assert_refused_with(c, 0, uint32_t, streams[1].neighbour, 2, "from no neighbour");
    assert_refused_with(c, 0, uint32_t, streams[1].slice.begin, 5, "do not tile");
    assert_refused_with(c, 0, uint32_t, send_count, 0, "neither read nor stored");
    assert_int_equal(part_validate(&c.parts[0], &c.bed->g, 3, NULL), FC_PROTOCOL);
    release(&c);
}

static void refuses_corrupt_sends(void **state)
{
    (void)state;
    compiled c = compile(line_graph(3, 1e6, 0), COLLECTIVE_ALLREDUCE, "tree");
    assert_refused_with(c, 0, uint32_t, sends[0].stream, 2, "reads no stream");
    assert_refused_with(c, 0, uint32_t, sends[0].neighbour, 2, "to no neighbour");
    assert_refused_with(c, 0, uint32_t, sends[0].destination, 0, "cannot open it");
    assert_refused_with(c, 0, uint32_t, sends[0].neighbour_stream, 4, "no node has");
    assert_refused_with(c, 0, uint32_t, sends[0].destination_stream, 0, "two streams");
    assert_refused_with(c, 0, uint32_t, sends[0].depth, 2, "deeper than its plan");
    assert_refused_with(c, 0, uint32_t, sends[0].depth, 1, "does not fit");
    release(&c);
}

static void refuses_what_a_relay_must_not_do(void **state)
{
    (void)state;
    /* The hub forwards w0's block for w1, then w1's for w0. */
    compiled c = compile(star_graph(2, ROLE_RELAY, 1e6, 0), COLLECTIVE_ALLTOALL, "direct");
    assert_refused_with(c, 2, stream_kind, streams[0].kind, STREAM_RECEIVE, "role");
    assert_refused_with(c, 2, bool, streams[0].stored, true, "no result");
    assert_refused_with(c, 2, bool, streams[0].partial, true, "one contributor");
    assert_refused_with(c, 2, uint32_t, send_count, 1, "exactly once");
    assert_refused_with(c, 2, uint32_t, sends[0].destination, 0, "returns to its origin");
    assert_refused_with(c, 0, uint32_t, sends[0].destination, 2, "cannot open it");
    assert_refused_with(c, 0, uint32_t, streams[0].slice.block, 2, "no contribution");
    release(&c);
}

static uint32_t *random_index_field(part *p, fc_random *random)
{
    part_stream *stream = &p->streams[fc_random_below(random, p->stream_count)];
    part_send *send = &p->sends[fc_random_below(random, p->send_count)];
    uint32_t *fields[14] = {&stream->slice.block,    &stream->slice.begin,      &stream->slice.end,
                            &send->stream,           &send->neighbour,          &send->destination,
                            &send->neighbour_stream, &send->destination_stream, &send->depth};
    uint32_t count = 9;
    if (stream->stored)
        fields[count++] = &stream->own_input;
    if (stream->kind == STREAM_SUM) {
        fields[count++] = &stream->first_operand;
        fields[count++] = &stream->operand_count;
        fields[count++] = &p->operands[stream->first_operand];
    } else if (stream->kind != STREAM_INPUT) {
        fields[count++] = &stream->neighbour;
        fields[count++] = &stream->origin;
    }
    return fields[fc_random_below(random, count)];
}

static void refuses_any_index_out_of_range(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 60; seed++) {
        graph g = random_graph(random_recipe(2 + seed % 7, seed), seed);
        compiled c = seed % 2 ? compile(g, COLLECTIVE_ALLREDUCE, "ring")
                              : compile(g, COLLECTIVE_ALLTOALL, "direct");
        fc_random random = {seed};
        for (int i = 0; i < 100; i++) {
            uint32_t node = g.workers[fc_random_below(&random, g.worker_count)];
            uint32_t *field = random_index_field(&c.parts[node], &random), right = *field;
            *field = UINT32_MAX - 1 - fc_random_below(&random, 1U << (i % 31));
            assert_refused(&c, node, "in the plan for w");
            *field = right;
        }
        release(&c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adds_fold_into_one_sum_in_the_order_of_the_schedule),
        cmocka_unit_test(a_sum_that_is_sent_stays_and_one_that_is_overwritten_goes),
        cmocka_unit_test(a_lone_rank_stores_its_input),
        cmocka_unit_test(refuses_corrupt_streams),
        cmocka_unit_test(refuses_corrupt_sends),
        cmocka_unit_test(refuses_what_a_relay_must_not_do),
        cmocka_unit_test(refuses_any_index_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
