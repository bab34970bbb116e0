/* HMAC-SHA256, from which every key in this folder is derived. */
#ifndef SECURITY_HMAC_H
#define SECURITY_HMAC_H

#include <sodium.h>

#include "libfedcomm/security/keys.h"

/* `out` may overlap the inputs. Unlike libsodium's one-call form, wipes the keyed state. */
static inline void hmac(uint8_t out[KEY_BYTES], const uint8_t key[KEY_BYTES], const void *data,
                        size_t length)
{
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key, KEY_BYTES);
    crypto_auth_hmacsha256_update(&state, data, length);
    crypto_auth_hmacsha256_final(&state, out);
    sodium_memzero(&state, sizeof state);
}

#endif
