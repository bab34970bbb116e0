#include "tensor.h"

#include <math.h>
#include <string.h>

static const struct {
    size_t size;
    int magnitude_bits; /* of exact data */
    int fraction_bits;  /* 0 for integers */
    int least_exponent; /* of a normal number */
} types[] = {
    [FEDCOMM_F16] = {2, 6, 10, -14},   [FEDCOMM_BF16] = {2, 3, 7, -126},
    [FEDCOMM_F32] = {4, 19, 23, -126}, [FEDCOMM_F64] = {8, 44, 52, -1022},
    [FEDCOMM_I8] = {1, 2, 0, 0},       [FEDCOMM_U8] = {1, 3, 0, 0},
    [FEDCOMM_I32] = {4, 26, 0, 0},     [FEDCOMM_I64] = {8, 44, 0, 0},
};

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
    return x ^ x >> 32;
}

static uint64_t elements(const tensor *t)
{
    return t->count * (t->alltoall ? t->ranks : 1);
}

uint64_t tensor_bytes(const tensor *t)
{
    return elements(t) * types[t->type].size;
}

static double input(const tensor *t, uint64_t rank, uint64_t index)
{
    static const char text[] = "confidential....";
    if (t->data == DATA_TEXT)
        return rank == 0 ? text[index % (sizeof text - 1)] : 0;
    if (t->data == DATA_EXTREME)
        return index % 2 ? 0x1p-24 : 60000;
    uint64_t random = mix(index + (rank << 40) + (t->seed << 48));
    int64_t sign = t->type == FEDCOMM_U8 ? 1 : 1 - (int64_t)(random >> 63) * 2;
    if (t->data == DATA_ROUNDED)
        return ldexp((double)(sign * (int64_t)(random & 0xff)), (int)(random >> 8 & 31) - 24);
    if (t->op == FEDCOMM_PRODUCT)
        return (double)(sign * (rank % 3 == index % 3 && random & 1 ? 2 : 1));
    return (double)(sign * (int64_t)(random & ((1ULL << types[t->type].magnitude_bits) - 1)));
}

static double reduced(const tensor *t, uint64_t index)
{
    double result = input(t, 0, index);
    for (uint64_t rank = 1; rank < t->ranks; rank++) {
        double next = input(t, rank, index);
        result = t->op == FEDCOMM_PRODUCT ? result * next
                 : t->op == FEDCOMM_MIN   ? fmin(result, next)
                 : t->op == FEDCOMM_MAX   ? fmax(result, next)
                                          : result + next;
    }
    return t->op == FEDCOMM_MEAN ? result / (double)t->ranks : result;
}

/* Rounds to nearest even; a carry out of the fraction raises the exponent, as it should. */
static uint16_t to_short_float(fedcomm_type type, double value)
{
    int fraction_bits = types[type].fraction_bits, least = types[type].least_exponent;
    int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
    int significand = (int)rint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)((value < 0) << 15 | (((exponent - least) << fraction_bits) + significand));
}

typedef union {
    uint8_t byte;
    uint16_t half;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
} element;

static element encode(fedcomm_type type, double value)
{
    element e = {.i64 = 0};
    if (type == FEDCOMM_F64)
        e.f64 = value;
    else if (type == FEDCOMM_F32)
        e.f32 = (float)value;
    else if (type == FEDCOMM_I64)
        e.i64 = (int64_t)value;
    else if (type == FEDCOMM_I32)
        e.i32 = (int32_t)value;
    else if (types[type].size == 1)
        e.byte = (uint8_t)(int)value;
    else
        e.half = to_short_float(type, value);
    return e;
}

static bool holds(const tensor *t, const uint8_t *buffer, uint64_t index, double value)
{
    element e = encode(t->type, value);
    return memcmp(buffer + index * types[t->type].size, &e, types[t->type].size) == 0;
}

void tensor_fill(const tensor *t, uint8_t *send)
{
    for (uint64_t i = 0; i < elements(t); i++) {
        element e = encode(t->type, input(t, t->rank, i));
        memcpy(send + i * types[t->type].size, &e, types[t->type].size);
    }
}

uint64_t tensor_count_changed(const tensor *t, const uint8_t *send)
{
    uint64_t changed = 0;
    for (uint64_t i = 0; i < elements(t); i++)
        changed += !holds(t, send, i, input(t, t->rank, i));
    return changed;
}

uint64_t tensor_count_wrong(const tensor *t, const uint8_t *recv)
{
    uint64_t wrong = 0;
    for (uint64_t block = 0; block < (t->alltoall ? t->ranks : 1); block++) {
        for (uint64_t i = 0; i < t->count; i++) {
            double right = t->alltoall ? input(t, block, t->rank * t->count + i) : reduced(t, i);
            wrong += !holds(t, recv, block * t->count + i, right);
        }
    }
    return wrong;
}

uint64_t tensor_hash(const tensor *t, const uint8_t *buffer)
{
    uint64_t hash = 0;
    for (uint64_t i = 0; i < tensor_bytes(t); i++)
        hash = mix(hash + buffer[i] + 1);
    return hash;
}
