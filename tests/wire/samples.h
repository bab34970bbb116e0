/* Random records, and random damage. */
#ifndef TESTS_WIRE_SAMPLES_H
#define TESTS_WIRE_SAMPLES_H

#include "base/random.h"
#include "libfedcomm/wire/record.h"

/* Below 2^bits, with every length as likely. */
uint64_t random_number(fc_random *random, unsigned bits);

/* Often names the call of `previous`, which may be NULL. */
record random_record(fc_random *random, const record *previous, uint32_t longest_body);
void assert_record_equal(const record *a, const record *b);

/* A damaged copy, in memory of exactly its new `*length`. The caller frees it. */
uint8_t *damaged_copy(fc_random *random, const uint8_t *bytes, size_t *length);

#endif
