/* Rounding, special values and limits, on every instruction set. */
#include <fenv.h>
#include <inttypes.h>

#include "reference.h"
#include "testing.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { HALVES = 1 << 16, MAX_VALUES = 4 };

/* One element of each contributor, and the result, as bits. */
typedef struct {
    element_type type;
    reduce_op op;
    uint32_t contributors;
    uint64_t values[MAX_VALUES], result;
} example;

#define NEGATIVE(n) (0 - UINT64_C(n))
#define I64_MAX UINT64_C(0x7fffffffffffffff)
#define I64_MIN UINT64_C(0x8000000000000000)

static const example examples[] = {
    /* The mean of 60000 does not overflow, nor that of 2^-24 underflow. */
    {ELEMENT_F16, REDUCE_MEAN, 4, {0x7b53, 0x7b53, 0x7b53, 0x7b53}, 0x7b53},
    {ELEMENT_F16, REDUCE_MEAN, 4, {1, 1, 1, 1}, 1},
    /* Ties go to even, once: 2048 + 1, 2050 + 1, 2048 + 1 + 1; and so from 256 and 2^24. */
    {ELEMENT_F16, REDUCE_SUM, 2, {0x6800, 0x3c00}, 0x6800},
    {ELEMENT_F16, REDUCE_SUM, 2, {0x6801, 0x3c00}, 0x6802},
    {ELEMENT_F16, REDUCE_SUM, 3, {0x6800, 0x3c00, 0x3c00}, 0x6801},
    {ELEMENT_BF16, REDUCE_SUM, 2, {0x4380, 0x3f80}, 0x4380},
    {ELEMENT_BF16, REDUCE_SUM, 2, {0x4381, 0x3f80}, 0x4382},
    {ELEMENT_BF16, REDUCE_SUM, 3, {0x4380, 0x3f80, 0x3f80}, 0x4381},
    {ELEMENT_F32, REDUCE_SUM, 2, {0x4b800000, 0x3f800000}, 0x4b800000},
    {ELEMENT_F32, REDUCE_SUM, 2, {0x4b800001, 0x3f800000}, 0x4b800002},
    /* From the left: 2^25 + 1 - 2^25 + 1 is 1. */
    {ELEMENT_F32, REDUCE_SUM, 4, {0x4c000000, 0x3f800000, 0xcc000000, 0x3f800000}, 0x3f800000},
    /* 5 / 3, which is not 5 * (1 / 3). */
    {ELEMENT_F32, REDUCE_MEAN, 3, {0x40a00000, 0, 0}, 0x3fd55555},
    {ELEMENT_F64, REDUCE_MEAN, 3, {0x4014000000000000, 0, 0}, 0x3ffaaaaaaaaaaaab},
    /* Subnormals. */
    {ELEMENT_F16, REDUCE_MEAN, 2, {1, 0}, 0},
    {ELEMENT_F16, REDUCE_MEAN, 2, {1, 2}, 2},
    {ELEMENT_F16, REDUCE_SUM, 2, {0x03ff, 1}, 0x0400},
    {ELEMENT_BF16, REDUCE_SUM, 2, {1, 2}, 3},
    {ELEMENT_F32, REDUCE_SUM, 2, {0x00800000, 0x80000001}, 0x007fffff},
    {ELEMENT_F32, REDUCE_MAX, 2, {1, 2}, 2},
    {ELEMENT_F64, REDUCE_PRODUCT, 2, {0x0010000000000000, 0x3fe0000000000000}, 0x0008000000000000},
    /* Overflow: 65504 + 15 and + 16; twice the largest f32. */
    {ELEMENT_F16, REDUCE_SUM, 2, {0x7bff, 0x4b80}, 0x7bff},
    {ELEMENT_F16, REDUCE_SUM, 2, {0x7bff, 0x4c00}, 0x7c00},
    {ELEMENT_F32, REDUCE_SUM, 2, {0xff7fffff, 0xff7fffff}, 0xff800000},
    /* One NaN, whether made or passed on. */
    {ELEMENT_F16, REDUCE_SUM, 2, {0x7c00, 0xfc00}, 0x7e00},
    {ELEMENT_BF16, REDUCE_PRODUCT, 2, {0x7f80, 0}, 0x7fc0},
    {ELEMENT_BF16, REDUCE_SUM, 2, {0xffff, 0x7f81}, 0x7fc0},
    {ELEMENT_F32, REDUCE_SUM, 2, {0x7f800001, 0xffc12345}, 0x7fc00000},
    {ELEMENT_F16, REDUCE_MIN, 3, {0xfc00, 0x7c01, 0xfc00}, 0x7e00},
    {ELEMENT_BF16, REDUCE_MAX, 3, {0xff81, 0x7f80, 0}, 0x7fc0},
    {ELEMENT_F64, REDUCE_MAX, 2, {0x7ff0000000000000, 0xfff0000000000001}, 0x7ff8000000000000},
    /* Signed zeros. */
    {ELEMENT_F16, REDUCE_SUM, 2, {0x8000, 0x8000}, 0x8000},
    {ELEMENT_F32, REDUCE_SUM, 2, {0x3f800000, 0xbf800000}, 0},
    {ELEMENT_F32, REDUCE_MIN, 3, {0, 0x80000000, 0}, 0x80000000},
    {ELEMENT_BF16, REDUCE_MAX, 3, {0x8000, 0, 0x8000}, 0},
    {ELEMENT_F64, REDUCE_MIN, 2, {0, 0x8000000000000000}, 0x8000000000000000},
    /* Integers wrap, but their means are exact and round toward zero. */
    {ELEMENT_I8, REDUCE_SUM, 2, {127, 1}, 0x80},
    {ELEMENT_U8, REDUCE_PRODUCT, 2, {16, 17}, 16},
    {ELEMENT_I64, REDUCE_SUM, 2, {I64_MAX, 1}, I64_MIN},
    {ELEMENT_U8, REDUCE_MEAN, 3, {255, 255, 254}, 254},
    {ELEMENT_I8, REDUCE_MEAN, 2, {0x80, 0x81}, 0x81},
    {ELEMENT_I32, REDUCE_MEAN, 2, {0x7fffffff, 0x7fffffff}, 0x7fffffff},
    {ELEMENT_I64, REDUCE_MEAN, 3, {I64_MAX, I64_MAX, I64_MAX}, I64_MAX},
    {ELEMENT_I64, REDUCE_MEAN, 3, {I64_MAX, I64_MAX, I64_MAX - 1}, I64_MAX - 1},
    {ELEMENT_I64, REDUCE_MEAN, 3, {I64_MIN, I64_MIN, I64_MIN}, I64_MIN},
    {ELEMENT_I64, REDUCE_MEAN, 3, {I64_MIN, I64_MIN, I64_MIN + 1}, I64_MIN + 1},
    {ELEMENT_I64, REDUCE_MEAN, 2, {I64_MIN, I64_MAX}, 0},
    {ELEMENT_I64, REDUCE_MEAN, 2, {NEGATIVE(10), NEGATIVE(13)}, NEGATIVE(11)},
};

static void check_examples(const instruction_set *set)
{
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const example *e = &examples[i];
        reduce_operand operands[MAX_VALUES];
        for (size_t k = 0; k < MAX_VALUES; k++)
            operands[k] = (reduce_operand){&e->values[k], false};
        uint64_t result = 0;
        reduce_using(set, &(reduction){e->type, e->op, e->contributors}, &result, false, operands,
                     e->contributors, 1);
        if (result != e->result)
            fail_msg("%s: example %zu (%s %s) gives %#" PRIx64 ", not %#" PRIx64, set->name, i,
                     element_name(e->type), reduce_op_name(e->op), result, e->result);
    }
}

static void worked_examples(void **state)
{
    (void)state;
    for_each_set(check_examples);
}

static void the_rounding_mode_is_ignored_and_kept(void **state)
{
    (void)state;
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        assert_int_equal(fesetround(modes[i]), 0);
        for_each_set(check_examples);
        /* fegetround may read another unit than the one that does the arithmetic. */
        volatile float one = 1, tiny = 0x1p-40F;
        assert_int_equal(one + tiny > one, modes[i] == FE_UPWARD);
        assert_int_equal(-one - tiny < -one, modes[i] == FE_DOWNWARD);
        assert_int_equal(one - tiny < one, modes[i] != FE_UPWARD);
    }
}

static void flushing_and_traps_are_ignored_and_kept(void **state)
{
    (void)state;
#if defined(__x86_64__)
    enum { DENORMALS_ARE_ZERO = 0x40 };
    static const unsigned modes[] = {_MM_MASK_MASK | _MM_FLUSH_ZERO_ON,
                                     _MM_MASK_MASK | DENORMALS_ARE_ZERO,
                                     _MM_MASK_MASK & ~(_MM_MASK_INVALID | _MM_MASK_OVERFLOW)};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        _mm_setcsr(modes[i]);
        for_each_set(check_examples);
        assert_int_equal(_mm_getcsr(), modes[i]);
    }
#elif defined(__aarch64__)
    uint64_t flush_to_zero = 1 << 24, after;
    __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero) : "memory");
    for_each_set(check_examples);
    __asm__ volatile("mrs %0, fpcr" : "=r"(after) : : "memory");
    assert_int_equal(after, flush_to_zero);
#else
    skip();
#endif
}

static int restore_float_mode(void **state)
{
    (void)state;
    return fesetenv(FE_DFL_ENV);
}

static void check_all(const instruction_set *set, const reduction *how, bool partial,
                      const reduce_operand *operands, size_t operand_count)
{
    static uint32_t actual[HALVES], expected[HALVES];
    reduce_using(set, how, actual, partial, operands, operand_count, HALVES);
    reference_reduce(how, expected, partial, operands, operand_count, HALVES);
    if (memcmp(actual, expected, HALVES * reference_width(how, partial)) != 0)
        fail_msg("%s: %s %s differs from the reference", set->name, element_name(how->type),
                 reduce_op_name(how->op));
}

static void check_conversions_of(const instruction_set *set, element_type type, int dropped_bits)
{
    static uint16_t all[HALVES], next[HALVES];
    static uint32_t wide[HALVES], nudged[HALVES];
    for (uint32_t i = 0; i < HALVES; i++) {
        all[i] = (uint16_t)i;
        next[i] = (uint16_t)(i + 1);
    }
    const reduce_operand neighbours[] = {{all, false}, {next, false}};
    const reduction sum = {type, REDUCE_SUM, 1}, halve = {ELEMENT_F32, REDUCE_MEAN, 2};
    check_all(set, &sum, true, neighbours, 1);
    check_all(set, &sum, false, neighbours, 1);
    for (reduce_op op = 0; op < REDUCE_OP_COUNT; op++)
        check_all(set, &(reduction){type, op, 3}, false, neighbours, 2);

    /* Each tie between neighbours, and the f32 on either side of it. */
    reference_reduce(&sum, wide, true, neighbours, 2, HALVES);
    reference_reduce(&halve, wide, false, &(reduce_operand){wide, false}, 1, HALVES);
    for (int nudge = -1; nudge <= 1; nudge++) {
        for (uint32_t i = 0; i < HALVES; i++)
            nudged[i] = wide[i] + (uint32_t)nudge;
        check_all(set, &sum, false, &(reduce_operand){nudged, true}, 1);
    }
    /* Ties of neighbours too large to add, and that between the largest and infinity. */
    reference_reduce(&sum, wide, true, neighbours, 1, HALVES);
    for (uint32_t nudge = 0; nudge <= 1; nudge++) {
        for (uint32_t i = 0; i < HALVES; i++)
            nudged[i] = wide[i] + (1U << (dropped_bits - 1)) - nudge;
        check_all(set, &sum, false, &(reduce_operand){nudged, true}, 1);
    }
}

static void check_conversions(const instruction_set *set)
{
    check_conversions_of(set, ELEMENT_F16, 13);
    check_conversions_of(set, ELEMENT_BF16, 16);
}

static void every_f16_and_bf16_converts(void **state)
{
    (void)state;
    for_each_set(check_conversions);
}

static void check_divisors(const instruction_set *set)
{
    enum { MOST = INT32_MAX / 255 };
    const int32_t sums[] = {255 * MOST, 255 * MOST - 1, MOST, MOST - 1};
    const uint8_t expected[] = {255, 254, 1, 0};
    uint8_t means[4];
    reduce_using(set, &(reduction){ELEMENT_U8, REDUCE_MEAN, MOST}, means, false,
                 &(reduce_operand){sums, true}, 1, 4);
    assert_memory_equal(means, expected, sizeof expected);

    int32_t value = 7;
    reduce_using(set, &(reduction){ELEMENT_I32, REDUCE_MEAN, 0}, &value, false,
                 &(reduce_operand){&value, false}, 1, 1);
    assert_int_equal(value, 7);
}

static void means_of_very_many_and_of_none(void **state)
{
    (void)state;
    for_each_set(check_divisors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(worked_examples),
        cmocka_unit_test_teardown(the_rounding_mode_is_ignored_and_kept, restore_float_mode),
        cmocka_unit_test_teardown(flushing_and_traps_are_ignored_and_kept, restore_float_mode),
        cmocka_unit_test(every_f16_and_bf16_converts),
        cmocka_unit_test(means_of_very_many_and_of_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
