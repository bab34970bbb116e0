#include "libfedcomm/kernels/instruction_set.h"

#include <stdatomic.h>

#ifdef __x86_64__
#include <cpuid.h>

static bool has_avx2(void)
{
    /* The builtin also asks whether the system saves the registers, but Clang's lacks F16C. */
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (ecx & bit_F16C);
}
#endif

static bool always(void)
{
    return true;
}

const instruction_set instruction_sets[] = {
    {"portable", always, &kernels_portable},
#ifdef __x86_64__
    {"avx2", has_avx2, &kernels_avx2},
#endif
};
const size_t instruction_set_count = sizeof instruction_sets / sizeof *instruction_sets;

const instruction_set *instruction_set_best(void)
{
    /* Threads that race here find the same answer. */
    static const instruction_set *_Atomic known;
    const instruction_set *best = atomic_load_explicit(&known, memory_order_relaxed);
    if (!best) {
        best = &instruction_sets[instruction_set_count - 1];
        while (!best->runs_here())
            best--;
        atomic_store_explicit(&known, best, memory_order_relaxed);
    }
    return best;
}
