/* reduce.h's contract, one element at a time, by other means than the kernels use. */
#ifndef TESTS_KERNELS_REFERENCE_H
#define TESTS_KERNELS_REFERENCE_H

#include "base/random.h"
#include "libfedcomm/kernels/instruction_set.h"

/* The bytes of one element, or with `partial` of one accumulator. */
size_t reference_width(const reduction *how, bool partial);

/* Needs the default float mode. */
void reference_reduce(const reduction *how, void *out, bool partial, const reduce_operand *operands,
                      size_t operand_count, size_t count);

/* Random bits, edge cases, and values close enough in size that adding them rounds. */
void fill_varied(const reduction *how, void *data, bool partial, size_t count, fc_random *random);

/* Runs `check` for each instruction set that this processor has. */
void for_each_set(void (*check)(const instruction_set *set));

#endif
