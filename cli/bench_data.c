#include "cli/bench_data.h"

#include <string.h>

#include "base/random.h"

/* A contribution is a digit for the position plus a digit for the rank. */
static int32_t position_digit(const bench_case *c, uint64_t position)
{
    return (int32_t)(fc_mix(position + ((uint64_t)c->round << 48)) >> 58);
}

static int32_t rank_digit(uint32_t rank)
{
    return (int32_t)(rank * 37 % 61);
}

/* Converts as a sum is finished: floats round once, and integers wrap. */
static void put(element_type type, void *element, int32_t value)
{
    union {
        float f32;
        double f64;
        uint8_t i8;
        int32_t i32;
        int64_t i64;
    } as;
    if (type == ELEMENT_F64)
        as.f64 = value;
    else if (type == ELEMENT_I64)
        as.i64 = value;
    else if (type == ELEMENT_I32)
        as.i32 = value;
    else if (type == ELEMENT_I8 || type == ELEMENT_U8)
        as.i8 = (uint8_t)value;
    else
        as.f32 = (float)value;
    if (type == ELEMENT_F16 || type == ELEMENT_BF16)
        reduce(&(reduction){type, REDUCE_SUM, 1}, element, false, &(reduce_operand){&as, true}, 1,
               1);
    else
        memcpy(element, &as, element_size(type));
}

enum { DIGITS = 64 };

/* The element for each position digit: `times` the digit, plus `offset`. */
typedef struct {
    uint8_t of[DIGITS][8];
} element_table;

static element_table tabulate(element_type type, int32_t times, int32_t offset)
{
    element_table table;
    for (int32_t digit = 0; digit < DIGITS; digit++)
        put(type, table.of[digit], digit * times + offset);
    return table;
}

void bench_fill(const bench_case *c, void *send)
{
    size_t size = element_size(c->type);
    element_table table = tabulate(c->type, 1, rank_digit(c->rank));
    uint64_t count = c->count * collective_buffer_blocks(c->kind, c->ranks);
    for (uint64_t i = 0; i < count; i++)
        memcpy((uint8_t *)send + i * size, table.of[position_digit(c, i)], size);
}

static uint64_t count_wrong(const bench_case *c, const uint8_t *got, uint64_t first_position,
                            const element_table *table)
{
    size_t size = element_size(c->type);
    uint64_t wrong = 0;
    for (uint64_t i = 0; i < c->count; i++)
        wrong +=
            memcmp(got + i * size, table->of[position_digit(c, first_position + i)], size) != 0;
    return wrong;
}

uint64_t bench_count_wrong(const bench_case *c, const void *recv)
{
    if (c->kind == COLLECTIVE_ALLREDUCE) {
        int32_t rank_digits = 0;
        for (uint32_t rank = 0; rank < c->ranks; rank++)
            rank_digits += rank_digit(rank);
        element_table sums = tabulate(c->type, (int32_t)c->ranks, rank_digits);
        return count_wrong(c, recv, 0, &sums);
    }
    uint64_t wrong = 0;
    for (uint32_t from = 0; from < c->ranks; from++) {
        element_table sent = tabulate(c->type, 1, rank_digit(from));
        wrong += count_wrong(c, (const uint8_t *)recv + from * c->count * element_size(c->type),
                             c->rank * c->count, &sent);
    }
    return wrong;
}
