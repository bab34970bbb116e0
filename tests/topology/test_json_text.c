/* Our parser of JSON against jansson's, and with an allocator that fails. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "testing.h"
#include "topology/json_text.h"

/* jansson's buffer grows at a token's sixteenth byte. */
static const char *const samples[] = {
    "[123456789012345]",
    "[\"abcdefghijklmn\"]",
    " {\"a\": [true, false, null, {}, []],\r\n\t\"b\": {\"\": -0, \"c\": 0.10}, \"d\": 1}\n",
    "[9223372036854775807, -9223372036854775808, 1.7976931348623157e308, 4.9E-324, 12.5e+3]",
    "[0.1e-99999999999999999999, 0.0e99999999999999999999, -10.0625]",
    "[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\", \"\\u0001\\u00e9\\u20AC\\ud83d\\ude00\\udbff\\udfff\"]",
    "[\"\xc3\xa9\xe2\x82\xac\xed\x9f\xbf\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf\"]",
};

/* From a block of its very length, so that the sanitizers see a read past it. */
static bool is_taken_by_both(const char *text, size_t length, size_t flags)
{
    char *exact = fc_zeroed(length, 1);
    assert_non_null(exact);
    json_t *ours = json_parse(memcpy(exact, text, length), length, flags, NULL);
    assert_int_equal(errno, 0);
    json_t *theirs = memchr(text, 0, length) ? NULL : json_loadb(text, length, flags, NULL);
    bool is_taken = ours != NULL;
    if (ours ? !json_equal(ours, theirs) : theirs != NULL)
        fail_msg("they differ on %.*s", (int)length, text);
    json_decref(ours);
    json_decref(theirs);
    free(exact);
    return is_taken;
}

static void it_agrees_with_jansson_on_every_change_of_a_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i < FC_COUNT(samples); i++) {
        char text[128];
        size_t length = strlen(samples[i]);
        assert_true(is_taken_by_both(samples[i], length, 0));
        for (size_t at = 0; at < length; at++) {
            is_taken_by_both(samples[i], at, 0);
            is_taken_by_both(samples[i] + at, length - at, JSON_DECODE_ANY);
            memcpy(text, samples[i], length);
            for (int byte = 0; byte < 256; byte++) {
                text[at] = (char)byte;
                is_taken_by_both(text, length, byte % 2 ? JSON_REJECT_DUPLICATES : 0);
            }
        }
    }
}

static void depth_has_janssons_limit(void **state)
{
    (void)state;
    static char text[2 * 2049];
    memset(text, '[', 2049);
    memset(text + 2049, ']', 2049);
    assert_false(is_taken_by_both(text, sizeof text, 0));
    assert_true(is_taken_by_both(text + 1, sizeof text - 2, 0));
}

static void a_mistake_is_named_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\": 1,\n\"a\": 2}", "a name is a duplicate, at '\"a\": 2}'"},
        {"[1,\n]\n", "expected a value, at ']'"},
        {"[\n1", "expected a comma or ], where the text ends"},
        {"[\n1e999]", "a number is too large, at '1e999]'"},
        {"[\n\"C:\\data\"]", "an escape is invalid, at '\\data\"]'"},
    };
    for (size_t i = 0; i < FC_COUNT(cases); i++) {
        json_error_t fault;
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), JSON_REJECT_DUPLICATES, &fault));
        assert_string_equal(fault.text, cases[i][1]);
        assert_int_equal(fault.line, 2);
    }
}

static int allocations_left;

/* glibc's too may succeed and leave ENOMEM, when it falls back from brk to mmap. */
static void *fail_once(size_t size)
{
    void *block = allocations_left-- == 0 ? NULL : malloc(size);
    errno = block ? ENOMEM : 0;
    return block;
}

static void only_a_failed_allocation_is_lack_of_memory(void **state)
{
    (void)state;
    json_set_alloc_funcs(fail_once, free);
    for (size_t i = 0; i < FC_COUNT(samples); i++) {
        json_t *parsed = NULL;
        for (int failing = 0; !parsed; failing++) {
            allocations_left = failing;
            parsed = json_parse_string(samples[i], 0);
            assert_int_equal(errno, allocations_left < 0 ? ENOMEM : 0);
            assert_int_equal(parsed == NULL, allocations_left < 0);
        }
        json_decref(parsed);
    }
    json_set_alloc_funcs(malloc, free);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_jansson_on_every_change_of_a_byte),
        cmocka_unit_test(depth_has_janssons_limit),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(only_a_failed_allocation_is_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
