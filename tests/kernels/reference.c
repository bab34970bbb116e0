#include "reference.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef __int128 i128;
__extension__ typedef unsigned __int128 u128;

/* Integers have no fraction bits. */
typedef struct {
    int bits, fraction_bits;
    bool is_signed;
} format;

static format format_of(const reduction *how, bool partial)
{
    static const format elements[ELEMENT_TYPE_COUNT] = {
        {16, 10, true}, {16, 7, true}, {32, 23, true}, {64, 52, true},
        {8, 0, true},   {8, 0, false}, {32, 0, true},  {64, 0, true}};
    static const format of_mean[ELEMENT_TYPE_COUNT] = {
        {32, 23, true}, {32, 23, true}, {32, 23, true}, {64, 52, true},
        {32, 0, true},  {32, 0, true},  {64, 0, true},  {128, 0, true}};
    bool rounds = elements[how->type].fraction_bits > 0 &&
                  (how->op == REDUCE_SUM || how->op == REDUCE_PRODUCT);
    return partial && (rounds || how->op == REDUCE_MEAN) ? of_mean[how->type] : elements[how->type];
}

size_t reference_width(const reduction *how, bool partial)
{
    return (size_t)format_of(how, partial).bits / 8;
}

static u128 get(format f, const void *data, size_t index)
{
    u128 bits = 0;
    size_t width = (size_t)f.bits / 8;
    memcpy(&bits, (const uint8_t *)data + index * width, width);
    return bits;
}

static void put(format f, void *data, size_t index, u128 bits)
{
    size_t width = (size_t)f.bits / 8;
    memcpy((uint8_t *)data + index * width, &bits, width);
}

static uint64_t infinity_of(format f)
{
    return (UINT64_C(1) << (f.bits - 1)) - (UINT64_C(1) << f.fraction_bits);
}

/* The least subnormal is 2 to this power. */
static int least_exponent(format f)
{
    return 2 - (1 << (f.bits - f.fraction_bits - 2)) - f.fraction_bits;
}

static double decode(format f, u128 bits)
{
    uint64_t sign = UINT64_C(1) << (f.bits - 1), magnitude = (uint64_t)bits & ~sign;
    if (magnitude > infinity_of(f))
        return NAN;
    uint64_t exponent = magnitude >> f.fraction_bits, shift = exponent > 0 ? exponent - 1 : 0;
    double value = magnitude == infinity_of(f)
                       ? INFINITY
                       : ldexp((double)(magnitude - (shift << f.fraction_bits)),
                               least_exponent(f) + (int)shift);
    return bits & sign ? -value : value;
}

static uint64_t encode_magnitude(format f, double value)
{
    if (isinf(value))
        return infinity_of(f);
    int last_place = value == 0 ? least_exponent(f) : ilogb(value) - f.fraction_bits;
    if (last_place < least_exponent(f))
        last_place = least_exponent(f);
    uint64_t bits = (uint64_t)nearbyint(ldexp(value, -last_place)) +
                    ((uint64_t)(last_place - least_exponent(f)) << f.fraction_bits);
    return bits < infinity_of(f) ? bits : infinity_of(f);
}

static uint64_t encode(format f, double value)
{
    if (isnan(value))
        return infinity_of(f) | UINT64_C(1) << (f.fraction_bits - 1);
    return encode_magnitude(f, fabs(value)) | (signbit(value) ? UINT64_C(1) << (f.bits - 1) : 0);
}

static double combine_floats(reduce_op op, double a, double b)
{
    if (op == REDUCE_PRODUCT)
        return a * b;
    if (op == REDUCE_SUM || op == REDUCE_MEAN)
        return a + b;
    if (isnan(a) || isnan(b))
        return NAN;
    bool a_is_lower = a < b || (a == b && signbit(a));
    return a_is_lower == (op == REDUCE_MIN) ? a : b;
}

/* A double has over twice the digits of an f32, so rounding through one changes nothing. */
static u128 fold_floats(const reduction *how, bool partial, const reduce_operand *operands,
                        size_t operand_count, size_t index)
{
    format wide = format_of(how, true);
    double total = 0;
    for (size_t k = 0; k < operand_count; k++) {
        format f = format_of(how, operands[k].partial);
        double value = decode(f, get(f, operands[k].data, index));
        total = k == 0 ? value : decode(wide, encode(wide, combine_floats(how->op, total, value)));
    }
    if (how->op == REDUCE_MEAN && !partial)
        total /= how->contributors;
    return encode(format_of(how, partial), total);
}

static i128 wrap(format f, u128 bits)
{
    int spare = 128 - f.bits;
    return f.is_signed ? (i128)(bits << spare) >> spare : (i128)(bits << spare >> spare);
}

static u128 combine_integers(reduce_op op, i128 a, i128 b)
{
    if (op == REDUCE_MIN || op == REDUCE_MAX)
        return (u128)((a < b) == (op == REDUCE_MIN) ? a : b);
    return op == REDUCE_PRODUCT ? (u128)a * (u128)b : (u128)a + (u128)b;
}

static u128 fold_integers(const reduction *how, bool partial, const reduce_operand *operands,
                          size_t operand_count, size_t index)
{
    i128 total = 0;
    for (size_t k = 0; k < operand_count; k++) {
        format f = format_of(how, operands[k].partial);
        i128 value = wrap(f, get(f, operands[k].data, index));
        total =
            k == 0 ? value : wrap(format_of(how, true), combine_integers(how->op, total, value));
    }
    return (u128)(how->op == REDUCE_MEAN && !partial ? total / how->contributors : total);
}

void reference_reduce(const reduction *how, void *out, bool partial, const reduce_operand *operands,
                      size_t operand_count, size_t count)
{
    format f = format_of(how, partial);
    for (size_t i = 0; i < count; i++)
        put(f, out, i,
            f.fraction_bits > 0 ? fold_floats(how, partial, operands, operand_count, i)
                                : fold_integers(how, partial, operands, operand_count, i));
}

static u128 edge_case(format f, fc_random *random)
{
    u128 sign = (u128)1 << (f.bits - 1);
    const u128 edges[] = {0, (u128)1 << f.fraction_bits, f.fraction_bits ? infinity_of(f) : 0};
    u128 near = edges[fc_random_below(random, 3)] + fc_random_below(random, 3) - 1;
    return fc_random_below(random, 2) ? near ^ sign : near;
}

/* Wild values are rare in half of the positions, or long folds would all end in NaN. */
void fill_varied(const reduction *how, void *data, bool partial, size_t count, fc_random *random)
{
    format f = format_of(how, partial);
    for (size_t i = 0; i < count; i++) {
        u128 bits = (u128)fc_random_next(random) << 64;
        bits |= fc_random_next(random);
        uint32_t kind = fc_random_below(random, i % 2 ? 3 : 1000);
        if (kind == 0)
            bits = edge_case(f, random);
        else if (kind > 1 && f.fraction_bits > 0)
            bits = encode(f, (bits & 1 ? 1 : -1) * exp2(2 * fc_random_unit(random) - 1));
        else if (kind > 1)
            bits |= 1; /* so that a product does not end as 0 */
        put(f, data, i, bits);
    }
}

void for_each_set(void (*check)(const instruction_set *set))
{
    for (size_t i = 0; i < instruction_set_count; i++) {
        if (instruction_sets[i].runs_here())
            check(&instruction_sets[i]);
        else
            printf("not tested: this processor has no %s\n", instruction_sets[i].name);
    }
}
