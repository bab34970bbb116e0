/* What the security tests share. */
#ifndef TESTS_SECURITY_FIXTURE_H
#define TESTS_SECURITY_FIXTURE_H

#include "libfedcomm/security/keys.h"

/* A cmocka group set-up. */
int start_security(void **state);

void fill_seeded(void *bytes, size_t length, uint64_t seed);
key_pair seeded_key(uint64_t seed);
void flip_bit(uint8_t *bytes, size_t bit);

#endif
