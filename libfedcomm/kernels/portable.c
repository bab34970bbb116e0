/* Kernels for any processor. The compiler maps 16-byte vectors to SSE2, to NEON or to scalars. */
#define VECTOR_BYTES 16
#include "libfedcomm/kernels/vector.h"

enum {
    F16_DROPPED_BITS = 13,
    F16_INFINITY = 0x7c00,
    F16_LEAST_NORMAL = 0x0400,
    F16_REBIAS = (127 - 15) << 10,
};

INLINE u32s widen_halves(halves narrow)
{
    return __builtin_convertvector(narrow, u32s);
}

INLINE halves narrow_halves(u32s wide)
{
    return __builtin_convertvector(wide, halves);
}

INLINE vector widen_f16(halves narrow)
{
    u32s bits = widen_halves(narrow);
    i32s magnitude = (i32s)bits & 0x7fff;
    /* Rebiasing twice takes the exponent of infinities and NaNs to all ones. */
    i32s rebiased = magnitude + F16_REBIAS + ((magnitude >= F16_INFINITY) & F16_REBIAS);
    f32s subnormal = __builtin_convertvector(magnitude, f32s) * 0x1p-24F;
    return SELECT(magnitude < F16_LEAST_NORMAL, subnormal, rebiased << F16_DROPPED_BITS) |
           (bits & 0x8000) << 16;
}

INLINE halves narrow_f16(vector wide)
{
    u32s magnitude = wide & 0x7fffffff;
    u32s odd = magnitude >> F16_DROPPED_BITS & 1;
    i32s normal = (i32s)((magnitude + 0xfff + odd) >> F16_DROPPED_BITS) - F16_REBIAS;
    /* Floats in [0.5, 1) are 2^-24 apart, as subnormal f16 are, so the addition rounds for us. */
    u32s subnormal = (u32s)((f32s)magnitude + 0.5F) & 0x7ff;

    const i32s zero = {0};
    vector bits = SELECT((f32s)magnitude < 0x1p-14F, subnormal, normal);
    bits = SELECT(normal > F16_INFINITY, zero + F16_INFINITY, bits);
    bits |= (u32s)((i32s)magnitude > 0x7f800000) & 0x200; /* a NaN stays one */
    return narrow_halves(bits | (wide >> 16 & 0x8000));
}

#include "libfedcomm/kernels/template.h"

const kernel_table kernels_portable = KERNEL_TABLE;
