/* Runs parts as the engine would, on one number for each slice. */
#ifndef TESTS_ALGOS_INTERPRETER_H
#define TESTS_ALGOS_INTERPRETER_H

#include "algos/part.h"

/* Fails the test unless every stream completes, the two ends of every send agree, and each rank
 * stores exactly the blocks that it receives, with the right sums. */
void assert_parts_compute(const graph *g, const part *parts, const task *t);

#endif
