#include "fixture.h"

#include "base/random.h"

int start_security(void **state)
{
    (void)state;
    return security_init(NULL) == FC_OK ? 0 : -1;
}

void fill_seeded(void *bytes, size_t length, uint64_t seed)
{
    fc_random random = {seed};
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)fc_random_next(&random);
}

key_pair seeded_key(uint64_t seed)
{
    uint8_t secret[KEY_BYTES];
    fill_seeded(secret, sizeof secret, seed);
    key_pair key;
    key_from_secret(secret, &key);
    return key;
}

void flip_bit(uint8_t *bytes, size_t bit)
{
    bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
}
