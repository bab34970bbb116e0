#include "testing.h"

#include "base/array.h"
#include "base/suggest.h"
#include "base/text.h"

static const char *const words[] = {"name", "role", "bandwidth", "to", "node-12", "node-123"};

static void the_closest_word_is_suggested(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"nmae", "name"},
                                           {"ROLE", "role"},
                                           {"bandwith", "bandwidth"},
                                           {"too", "to"},
                                           {"node123", "node-123"}};
    for (size_t i = 0; i < FC_COUNT(cases); i++)
        assert_string_equal(suggest_among(cases[i][0], words, FC_COUNT(words)), cases[i][1]);
}

static void a_distant_word_is_not(void **state)
{
    (void)state;
    char long_word[300] = "";
    memset(long_word, 'n', sizeof long_word - 1);
    assert_null(suggest_among(long_word, words, FC_COUNT(words)));
    assert_null(suggest_among("speed", words, FC_COUNT(words)));
    assert_null(suggest_among("", words, FC_COUNT(words)));
}

static void words_are_found_in_any_case(void **state)
{
    (void)state;
    assert_int_equal(text_find("BandWidth", words, FC_COUNT(words)), 2);
    assert_int_equal(text_find("node-1", words, FC_COUNT(words)), FC_COUNT(words));
    assert_int_equal(text_find("names", words, FC_COUNT(words)), FC_COUNT(words));
}

static void only_well_formed_text_is_printable(void **state)
{
    (void)state;
    assert_true(text_is_printable("São Paulo 東京 🏥"));
    static const char *const bad[] = {"a\tb",     "\x1b[0m",      "\xc2\x85",
                                      "caf\xe9",  "\xc0\xaf",     "\xe0\x80\xaf",
                                      "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < FC_COUNT(bad); i++)
        assert_false(text_is_printable(bad[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_closest_word_is_suggested),
        cmocka_unit_test(a_distant_word_is_not),
        cmocka_unit_test(words_are_found_in_any_case),
        cmocka_unit_test(only_well_formed_text_is_printable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
