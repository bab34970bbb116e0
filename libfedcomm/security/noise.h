/* The Noise_IK_25519_ChaChaPoly_SHA256 handshake:
 *
 *   <- s
 *   ...
 *   -> e, es, s, ss
 *   <- e, ee, se
 *
 * A step that fails, or is out of turn, returns false and leaves the state as it was.
 */
#ifndef SECURITY_NOISE_H
#define SECURITY_NOISE_H

#include <stdbool.h>
#include <stddef.h>

#include "libfedcomm/security/keys.h"

/* What each message adds to its payload. */
enum { NOISE_FIRST_OVERHEAD = 96, NOISE_SECOND_OVERHEAD = 48, NOISE_HASH_BYTES = 32 };
enum { NOISE_MAX_MESSAGE = 65535 };

typedef enum {
    NOISE_WIPED,
    NOISE_WRITE_FIRST,
    NOISE_READ_FIRST,
    NOISE_WRITE_SECOND,
    NOISE_READ_SECOND,
    NOISE_SPLIT
} noise_step;

typedef struct {
    noise_step step; /* the one that is due */
    bool initiator;
    const key_pair *own; /* borrowed */
    key_pair ephemeral;
    uint8_t remote_static[KEY_BYTES], remote_ephemeral[KEY_BYTES];
    uint8_t chaining_key[NOISE_HASH_BYTES], hash[NOISE_HASH_BYTES];
} noise_handshake;

typedef struct {
    uint8_t send[KEY_BYTES], receive[KEY_BYTES];
    uint8_t hash[NOISE_HASH_BYTES]; /* the same at both ends, and no secret */
} noise_keys;

/* The initiator gives `remote_static`. The responder gives NULL, and finds it in the state after
 * reading the first message. */
void noise_begin(noise_handshake *state, const key_pair *own, const uint8_t *remote_static,
                 const void *prologue, size_t prologue_length);

/* Writers take a fresh ephemeral key. In turn, they fail only on a public key of low order or a
 * message past NOISE_MAX_MESSAGE. Readers need room in `payload` for `length` less the overhead. */
bool noise_write_first(noise_handshake *state, const key_pair *ephemeral, const uint8_t *payload,
                       size_t payload_length, uint8_t *message);
bool noise_read_first(noise_handshake *state, const uint8_t *message, size_t length,
                      uint8_t *payload);
bool noise_write_second(noise_handshake *state, const key_pair *ephemeral, const uint8_t *payload,
                        size_t payload_length, uint8_t *message);
bool noise_read_second(noise_handshake *state, const uint8_t *message, size_t length,
                       uint8_t *payload);

/* After the second message. Wipes the state. */
void noise_split(noise_handshake *state, noise_keys *keys);
/* For a handshake that is given up. */
void noise_wipe(noise_handshake *state);

#endif
