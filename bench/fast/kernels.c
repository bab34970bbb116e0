/* Prints each sum kernel's bytes read and written a second, over memcpy's, far out of cache. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "libfedcomm/kernels/instruction_set.h"

enum { BYTES = 256 << 20, ROUNDS = 7 };

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double against_memcpy(const instruction_set *set, element_type type, uint8_t *a,
                             const uint8_t *b)
{
    double ratios[ROUNDS];
    const reduce_operand operands[] = {{a, false}, {b, false}};
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_now();
        memcpy(a, b, BYTES);
        double copied = clock_now();
        reduce_using(set, &(reduction){type, REDUCE_SUM, 2}, a, false, operands, 2,
                     BYTES / element_size(type));
        ratios[round] = 3 / (clock_now() - copied) / (2 / (copied - start));
    }
    qsort(ratios, ROUNDS, sizeof *ratios, compare);
    return ratios[ROUNDS / 2];
}

int main(int argc, char **argv)
{
    (void)argv;
    uint8_t *memory = malloc(2 * (size_t)BYTES);
    if (!memory)
        return 1;
    memset(memory, 0x3c, 2 * (size_t)BYTES);
    const instruction_set *best = instruction_set_best();
    for (const instruction_set *set = argc > 1 ? instruction_sets : best; set <= best; set++) {
        for (element_type type = 0; set->runs_here() && type < ELEMENT_TYPE_COUNT; type++)
            printf("%s %s %.3f\n", set->name, element_name(type),
                   against_memcpy(set, type, memory, memory + BYTES));
    }
    free(memory);
    return 0;
}
