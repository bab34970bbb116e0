#include "libfedcomm/wire/seen.h"

#include "base/random.h"
#include "testing.h"

enum { SPAN = 200 };

static void it_agrees_with_an_array_of_flags(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        fc_random random = {seed};
        seen_set set = {0};
        bool flags[2 * SPAN] = {0};
        uint32_t spread = 1 + fc_random_below(&random, SPAN);
        for (uint32_t i = 0; i < 3 * SPAN; i++) {
            uint32_t number = i / 3 + fc_random_below(&random, spread);
            assert_true(seen_add(&set, number));
            flags[number] = true;
            size_t gaps = 0;
            for (uint32_t k = 0; k < 2 * SPAN; k++) {
                assert_true(seen_has(&set, k) == flags[k]);
                gaps += k > 0 && flags[k] && !flags[k - 1];
            }
            assert_int_equal(set.gap_count, gaps);
        }
        seen_free(&set);
    }
}

static void a_far_number_costs_one_gap(void **state)
{
    (void)state;
    seen_set set = {0};
    assert_true(seen_add(&set, UINT64_MAX - 1));
    assert_int_equal(set.gap_count, 1);
    assert_true(seen_has(&set, UINT64_MAX - 1));
    assert_false(seen_has(&set, UINT64_MAX - 2) || seen_has(&set, UINT64_MAX) || seen_has(&set, 0));
    seen_free(&set);
}

/* Forgetting errs on the side of refusing a number, never of taking it twice. */
static void past_the_limit_the_oldest_gaps_close(void **state)
{
    (void)state;
    seen_set set = {0};
    for (uint64_t i = 0; i < SEEN_MAX_GAPS + 10; i++)
        assert_true(seen_add(&set, 2 * i + 1));
    assert_int_equal(set.gap_count, SEEN_MAX_GAPS);
    for (uint64_t number = 0; number < set.next; number++)
        assert_true(seen_has(&set, number) == (number < 20 || number % 2));
    seen_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array_of_flags),
        cmocka_unit_test(a_far_number_costs_one_gap),
        cmocka_unit_test(past_the_limit_the_oldest_gaps_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
