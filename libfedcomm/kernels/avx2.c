/* Kernels for AVX2 with F16C. */
#include "libfedcomm/kernels/instruction_set.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 32
#include "libfedcomm/kernels/vector.h"

INLINE u32s widen_halves(halves narrow)
{
    return (u32s)_mm256_cvtepu16_epi32((__m128i)narrow);
}

INLINE halves narrow_halves(u32s wide)
{
    return (halves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)wide),
                                    _mm256_extracti128_si256((__m256i)wide, 1));
}

INLINE vector widen_f16(halves narrow)
{
    return (vector)_mm256_cvtph_ps((__m128i)narrow);
}

INLINE halves narrow_f16(vector wide)
{
    return (halves)_mm256_cvtps_ph((__m256)wide, _MM_FROUND_TO_NEAREST_INT);
}

#include "libfedcomm/kernels/template.h"

const kernel_table kernels_avx2 = KERNEL_TABLE;
#endif
