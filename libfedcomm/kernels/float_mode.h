/* Puts the thread's floating-point unit in IEEE 754's default mode for a while: nearest even,
 * subnormals kept, no traps. Trainers often turn on flush-to-zero, and not on every peer. Reading
 * the mode is cheap and writing it is not, so it is written only where it differs. */
#ifndef KERNELS_FLOAT_MODE_H
#define KERNELS_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned float_mode; /* MXCSR */

static inline bool float_mode_is_default(float_mode mode)
{
    return (mode & ~(unsigned)_MM_EXCEPT_MASK) == _MM_MASK_MASK;
}

static inline float_mode float_mode_enter(void)
{
    float_mode saved = _mm_getcsr();
    if (!float_mode_is_default(saved))
        _mm_setcsr(_MM_MASK_MASK);
    return saved;
}

static inline void float_mode_leave(float_mode saved)
{
    if (!float_mode_is_default(saved))
        _mm_setcsr(saved);
}

#elif defined(__aarch64__)

typedef uint64_t float_mode; /* FPCR, whose default is 0 */

static inline float_mode float_mode_enter(void)
{
    float_mode saved;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
    if (saved != 0)
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return saved;
}

static inline void float_mode_leave(float_mode saved)
{
    if (saved != 0)
        __asm__ volatile("msr fpcr, %0" : : "r"(saved) : "memory");
}

#else
#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

static inline void float_mode_leave(float_mode saved)
{
    fesetenv(&saved);
}

#endif
#endif
