#include <stdlib.h>

#include "base/array.h"
#include "samples.h"
#include "testing.h"

static size_t encode(uint8_t *bytes, const record *r, const record *previous)
{
    return (size_t)(record_encode(bytes, r, previous) - bytes);
}

static void records_come_back_and_need_every_byte(void **state)
{
    (void)state;
    fc_random random = {1};
    record previous = random_record(&random, NULL, RECORD_MAX_BODY);
    for (int i = 0; i < 5000; i++) {
        record sent = random_record(&random, &previous, RECORD_MAX_BODY), got;
        uint8_t bytes[RECORD_MAX_ENCODED];
        size_t length = encode(bytes, &sent, &previous);
        for (size_t kept = 0; kept <= length; kept++) {
            byte_reader reader = read_bytes(bytes, kept);
            record_decode(&reader, &got, &previous);
            assert_true(reader.failed == (kept < length));
        }
        assert_record_equal(&got, &sent);
        previous = sent;
    }
}

static void a_repeated_call_is_sent_once(void **state)
{
    (void)state;
    record want = {.kind = RECORD_WANT, .call = {.number = 1 << 30}}, got;
    uint8_t bytes[RECORD_MAX_ENCODED];
    assert_int_equal(encode(bytes, &want, &want), 1);
    const record *no_call[] = {NULL, &(record){.kind = RECORD_REFUND}};
    for (size_t i = 0; i < FC_COUNT(no_call); i++) {
        byte_reader reader = read_bytes(bytes, 1);
        record_decode(&reader, &got, no_call[i]);
        assert_true(reader.failed);
    }
}

static void garbage_is_refused_or_is_a_record(void **state)
{
    (void)state;
    fc_random random = {2};
    size_t refused = 0, rounds = 50000;
    for (size_t i = 0; i < rounds; i++) {
        record sent = random_record(&random, NULL, RECORD_MAX_BODY), got, again;
        uint8_t bytes[RECORD_MAX_ENCODED];
        size_t length = encode(bytes, &sent, NULL);
        uint8_t *garbage = damaged_copy(&random, bytes, &length);
        byte_reader reader = read_bytes(garbage, length);
        record_decode(&reader, &got, i % 2 ? &sent : NULL);
        free(garbage);
        refused += reader.failed;
        if (reader.failed)
            continue;
        assert_true(got.kind < RECORD_KIND_COUNT && got.length <= RECORD_MAX_BODY);
        reader = read_bytes(bytes, encode(bytes, &got, NULL));
        record_decode(&reader, &again, NULL);
        assert_record_equal(&again, &got);
    }
    assert_in_range(refused, rounds / 10, rounds - rounds / 20);
}

static bool same_context(const record *a, uint32_t a_stream, const record *b, uint32_t b_stream)
{
    uint8_t x[RECORD_MAX_ENCODED], y[RECORD_MAX_ENCODED];
    size_t length = segment_context(x, a, a_stream);
    return segment_context(y, b, b_stream) == length && memcmp(x, y, length) == 0;
}

static void a_context_binds_all_that_places_a_segment(void **state)
{
    (void)state;
    const record base = {.kind = RECORD_SEGMENT};
    const record moved[] = {{.offset = 1},
                            {.call.group = 1},
                            {.call.view = 1},
                            {.call.attempt = 1},
                            {.call.plan = 1},
                            {.call.number = 1},
                            {.call.asked.type = 1},
                            {.call.asked.collective = 1},
                            {.call.asked.op = 1},
                            {.call.asked.root = 1},
                            {.call.asked.algorithm = 1},
                            {.call.asked.count = 1}};
    for (size_t i = 0; i < FC_COUNT(moved); i++)
        assert_false(same_context(&base, 0, &moved[i], 0));
    assert_false(same_context(&base, 0, &base, 1));
    const record next_hop = {.transfer = 1, .eager = true, .call.author = 1};
    assert_true(same_context(&base, 0, &next_hop, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_and_need_every_byte),
        cmocka_unit_test(a_repeated_call_is_sent_once),
        cmocka_unit_test(garbage_is_refused_or_is_a_record),
        cmocka_unit_test(a_context_binds_all_that_places_a_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
