#include "libfedcomm/wire/bytes.h"

#include "testing.h"

static void varints_come_back_and_need_every_byte(void **state)
{
    (void)state;
    for (unsigned bit = 0; bit < 64; bit++) {
        for (uint64_t below = 0; below < 3; below++) {
            uint64_t value = (1ULL << bit) - below;
            uint8_t bytes[VARINT_MAX];
            size_t length = (size_t)(put_varint(bytes, value) - bytes);
            assert_int_equal(length, (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1);

            byte_reader whole = read_bytes(bytes, length), cut = read_bytes(bytes, length - 1);
            assert_int_equal(get_varint(&whole, value), value);
            assert_true(!whole.failed && bytes_left(&whole) == 0);
            assert_int_equal(get_varint(&cut, UINT64_MAX), 0);
            assert_true(cut.failed);

            byte_reader limited = read_bytes(bytes, length);
            get_varint(&limited, value - 1);
            assert_true(limited.failed == (value > 0));
        }
    }
}

static void varints_beyond_64_bits_are_refused(void **state)
{
    (void)state;
    uint8_t bytes[VARINT_MAX + 1];
    memset(bytes, 0x80, sizeof bytes);
    bytes[VARINT_MAX] = 0;
    byte_reader too_long = read_bytes(bytes, sizeof bytes);
    get_varint(&too_long, UINT64_MAX);
    assert_true(too_long.failed);

    bytes[VARINT_MAX - 1] = 2;
    byte_reader too_large = read_bytes(bytes, sizeof bytes);
    get_varint(&too_large, UINT64_MAX);
    assert_true(too_large.failed);
}

static void fixed_numbers_are_little_endian(void **state)
{
    (void)state;
    uint8_t bytes[3];
    assert_ptr_equal(put_fixed(bytes, 0xff030201, 3), bytes + 3);
    assert_memory_equal(bytes, "\1\2\3", 3);
    byte_reader reader = read_bytes(bytes, 3);
    assert_int_equal(get_fixed(&reader, 3), 0x030201);
}

static void a_reader_that_has_failed_yields_nothing_more(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {1, 2, 3};
    byte_reader reader = read_bytes(bytes, sizeof bytes);
    assert_null(get_bytes(&reader, SIZE_MAX));
    assert_null(get_bytes(&reader, 1));
    assert_int_equal(get_fixed(&reader, 1), 0);
    assert_int_equal(get_varint32(&reader), 0);
    assert_true(reader.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(varints_come_back_and_need_every_byte),
        cmocka_unit_test(varints_beyond_64_bits_are_refused),
        cmocka_unit_test(fixed_numbers_are_little_endian),
        cmocka_unit_test(a_reader_that_has_failed_yields_nothing_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
