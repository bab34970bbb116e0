#include "libfedcomm/wire/note.h"

#include <stdlib.h>

#include "base/array.h"
#include "samples.h"
#include "testing.h"

static void open_written(note_reader *reader, const note_writer *writer)
{
    assert_false(writer->failed);
    note_open(reader, (const uint8_t *)writer->buffer.data, writer->buffer.size);
    assert_false(reader->failed);
}

static void fields_of_every_width_come_back(void **state)
{
    (void)state;
    static const uint64_t numbers[] = {0, 127, 128, 255, 256, 65536, 1ULL << 32, UINT64_MAX};
    static const size_t lengths[] = {0, 1, 255, 256, 65535, 65536};
    static uint8_t bytes[65536];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)fc_mix(i);
    note_writer writer;
    note_begin(&writer, 7);
    for (size_t i = 0; i < FC_COUNT(numbers); i++)
        note_put(&writer, numbers[i]);
    for (size_t i = 0; i < FC_COUNT(lengths); i++)
        note_put_bytes(&writer, bytes, lengths[i]);

    note_reader reader;
    open_written(&reader, &writer);
    assert_int_equal(note_get(&reader, 7), 7);
    for (size_t i = 0; i < FC_COUNT(numbers); i++)
        assert_int_equal(note_get(&reader, UINT64_MAX), numbers[i]);
    for (size_t i = 0, length; i < FC_COUNT(lengths); i++) {
        const uint8_t *got = note_get_bytes(&reader, &length);
        assert_int_equal(length, lengths[i]);
        assert_memory_equal(got, bytes, length);
    }
    assert_false(reader.failed);
    assert_int_equal(note_get(&reader, UINT64_MAX), 0);
    assert_true(reader.failed);
    note_close(&reader);
    note_discard(&writer);
}

static void a_wrong_type_or_size_fails_for_good(void **state)
{
    (void)state;
    note_writer writer;
    note_begin(&writer, 7);
    note_put(&writer, 1);
    for (int too_large = 0; too_large < 2; too_large++) {
        note_reader reader;
        size_t length;
        open_written(&reader, &writer);
        if (too_large)
            note_get(&reader, 6);
        else
            note_get_bytes(&reader, &length);
        assert_int_equal(note_get(&reader, UINT64_MAX), 0);
        assert_true(reader.failed);
        note_close(&reader);
    }
    note_discard(&writer);
}

static void text_is_cut_and_made_printable(void **state)
{
    (void)state;
    note_writer writer;
    note_begin(&writer, 0);
    note_put_text(&writer, "a\033[2J\n\177 and more");
    note_reader reader;
    open_written(&reader, &writer);
    note_get(&reader, 0);
    char text[10];
    note_get_text(&reader, text, sizeof text);
    assert_string_equal(text, "a?[2J?? a");
    note_close(&reader);
    note_discard(&writer);
}

static void a_writer_refuses_too_much(void **state)
{
    (void)state;
    note_writer writer;
    note_begin(&writer, 0);
    for (int fields = 2; fields <= NOTE_MAX_FIELDS + 1; fields++) {
        note_put(&writer, 0);
        assert_true(writer.failed == (fields > NOTE_MAX_FIELDS));
    }
    note_discard(&writer);
    note_begin(&writer, 0);
    note_put_bytes(&writer, "", (size_t)NOTE_MAX_BYTES + 1);
    assert_true(writer.failed);
    note_discard(&writer);
}

/* Each would make msgpack-c allocate gigabytes, or recurse. */
static void huge_declared_counts_never_reach_the_unpacker(void **state)
{
    (void)state;
    static const struct {
        uint8_t bytes[12];
        size_t length;
    } notes[] = {
        {{0xdd, 0xff, 0xff, 0xff, 0xff}, 5},
        {{0xdf, 0xff, 0xff, 0xff, 0xff}, 5},
        {{0xdc, 0xff, 0xff}, 3},
        {{0xdc, 0, 0xff}, 3},
        {{0xdc, 0, 1, 0xdd, 0xff, 0xff, 0xff, 0xff}, 8},
        {{0xdc, 0, 1, 0xdf, 0xff, 0xff, 0xff, 0xff}, 8},
        {{0xdc, 0, 1, 0xc6, 0xff, 0xff, 0xff, 0xff}, 8},
        {{0xdc, 0, 1, 0xdb, 0xff, 0xff, 0xff, 0xff}, 8},
        {{0xdc, 0, 1, 0x91, 0x91, 0x91, 0}, 7},
        {{0xdc, 0, 1, 0, 0xdd, 0xff, 0xff, 0xff, 0xff}, 9},
        {{0}, 0},
    };
    for (size_t i = 0; i < FC_COUNT(notes); i++) {
        note_reader reader;
        note_open(&reader, notes[i].bytes, notes[i].length);
        assert_true(reader.failed);
        assert_null(reader.unpacked.zone);
        note_close(&reader);
    }
}

static void garbage_never_points_outside_the_note(void **state)
{
    (void)state;
    fc_random random = {1};
    size_t fields_read = 0;
    for (int round = 0; round < 30000; round++) {
        note_writer writer;
        note_begin(&writer, 0);
        for (int i = 0; i < 3; i++) {
            note_put_bytes(&writer, "0123456789abcdef", fc_random_below(&random, 17));
            note_put(&writer, random_number(&random, 64));
        }
        size_t total = writer.buffer.size, length;
        uint8_t *garbage = damaged_copy(&random, (const uint8_t *)writer.buffer.data, &total);
        note_reader reader;
        for (note_open(&reader, garbage, total); !reader.failed; fields_read += length > 0) {
            note_get(&reader, UINT64_MAX);
            const uint8_t *field = note_get_bytes(&reader, &length);
            assert_true(length == 0 || (field >= garbage && field + length <= garbage + total));
        }
        note_close(&reader);
        free(garbage);
        note_discard(&writer);
    }
    assert_true(fields_read > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_of_every_width_come_back),
        cmocka_unit_test(a_wrong_type_or_size_fails_for_good),
        cmocka_unit_test(text_is_cut_and_made_printable),
        cmocka_unit_test(a_writer_refuses_too_much),
        cmocka_unit_test(huge_declared_counts_never_reach_the_unpacker),
        cmocka_unit_test(garbage_never_points_outside_the_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
