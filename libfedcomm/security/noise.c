/* Names follow section 5 of the Noise specification, revision 34. */
#include "libfedcomm/security/noise.h"

#include <sodium.h>
#include <string.h>

#include "libfedcomm/security/hmac.h"

enum {
    TAG_BYTES = crypto_aead_chacha20poly1305_ietf_ABYTES,
    SEALED_KEY_BYTES = KEY_BYTES + TAG_BYTES,
};

static const char protocol_name[] = "Noise_IK_25519_ChaChaPoly_SHA256";
_Static_assert(sizeof protocol_name - 1 == NOISE_HASH_BYTES, "neither padded nor hashed");

/* In IK a new key precedes each encryption, so the nonce never leaves 0. */
static const uint8_t nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES] = {0};

/* A message is worked out on a copy of the state, which replaces it only on success. */
typedef struct {
    noise_handshake state;
    uint8_t key[KEY_BYTES];
} draft;

static bool settle(noise_handshake *state, draft *next, bool success, noise_step step)
{
    if (success) {
        *state = next->state;
        state->step = step;
    }
    sodium_memzero(next, sizeof *next);
    return success;
}

/* `first` may be the chaining key. */
static void hkdf(const uint8_t chaining_key[NOISE_HASH_BYTES], const uint8_t *input, size_t length,
                 uint8_t first[KEY_BYTES], uint8_t second[KEY_BYTES])
{
    uint8_t extracted[NOISE_HASH_BYTES], block[KEY_BYTES + 1] = {1};
    hmac(extracted, chaining_key, input, length);
    hmac(first, extracted, block, 1);
    memcpy(block, first, KEY_BYTES);
    block[KEY_BYTES] = 2;
    hmac(second, extracted, block, sizeof block);
    sodium_memzero(extracted, sizeof extracted);
    sodium_memzero(block, sizeof block);
}

static void mix_hash(noise_handshake *state, const void *data, size_t length)
{
    crypto_hash_sha256_state hash;
    crypto_hash_sha256_init(&hash);
    crypto_hash_sha256_update(&hash, state->hash, NOISE_HASH_BYTES);
    crypto_hash_sha256_update(&hash, data, length);
    crypto_hash_sha256_final(&hash, state->hash);
}

/* MixKey(DH(own, remote)). libsodium refuses points of low order, whose result anyone knows. */
static bool mix_key(draft *next, const key_pair *own, const uint8_t remote[KEY_BYTES])
{
    uint8_t shared[KEY_BYTES];
    bool agreed = crypto_scalarmult_curve25519(shared, own->secret, remote) == 0;
    if (agreed)
        hkdf(next->state.chaining_key, shared, sizeof shared, next->state.chaining_key, next->key);
    sodium_memzero(shared, sizeof shared);
    return agreed;
}

static bool encrypt_and_hash(draft *next, const uint8_t *plain, size_t length, uint8_t *sealed)
{
    if (crypto_aead_chacha20poly1305_ietf_encrypt(sealed, NULL, plain, length, next->state.hash,
                                                  NOISE_HASH_BYTES, NULL, nonce, next->key) != 0)
        return false;
    mix_hash(&next->state, sealed, length + TAG_BYTES);
    return true;
}

/* Hashes first, so that `plain` may be `sealed`. */
static bool decrypt_and_hash(draft *next, const uint8_t *sealed, size_t length, uint8_t *plain)
{
    uint8_t context[NOISE_HASH_BYTES];
    memcpy(context, next->state.hash, sizeof context);
    mix_hash(&next->state, sealed, length + TAG_BYTES);
    return crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, sealed, length + TAG_BYTES,
                                                     context, sizeof context, nonce,
                                                     next->key) == 0;
}

static void write_ephemeral(noise_handshake *state, const key_pair *ephemeral, uint8_t *message)
{
    state->ephemeral = *ephemeral;
    memcpy(message, ephemeral->public_key, KEY_BYTES);
    mix_hash(state, message, KEY_BYTES);
}

static void read_ephemeral(noise_handshake *state, const uint8_t *message)
{
    memcpy(state->remote_ephemeral, message, KEY_BYTES);
    mix_hash(state, message, KEY_BYTES);
}

void noise_begin(noise_handshake *state, const key_pair *own, const uint8_t *remote_static,
                 const void *prologue, size_t prologue_length)
{
    noise_handshake fresh = {.step = remote_static ? NOISE_WRITE_FIRST : NOISE_READ_FIRST,
                             .initiator = remote_static != NULL,
                             .own = own};
    if (remote_static)
        memcpy(fresh.remote_static, remote_static, KEY_BYTES);
    memcpy(fresh.hash, protocol_name, sizeof fresh.hash);
    memcpy(fresh.chaining_key, fresh.hash, sizeof fresh.hash);
    mix_hash(&fresh, prologue, prologue_length);
    mix_hash(&fresh, remote_static ? remote_static : own->public_key, KEY_BYTES);
    *state = fresh;
}

bool noise_write_first(noise_handshake *state, const key_pair *ephemeral, const uint8_t *payload,
                       size_t payload_length, uint8_t *message)
{
    if (state->step != NOISE_WRITE_FIRST ||
        payload_length > NOISE_MAX_MESSAGE - NOISE_FIRST_OVERHEAD)
        return false;
    uint8_t *sealed_static = message + KEY_BYTES;
    draft next = {.state = *state};
    write_ephemeral(&next.state, ephemeral, message);
    bool success =
        mix_key(&next, ephemeral, state->remote_static) &&                           /* es */
        encrypt_and_hash(&next, state->own->public_key, KEY_BYTES, sealed_static) && /* s */
        mix_key(&next, state->own, state->remote_static) &&                          /* ss */
        encrypt_and_hash(&next, payload, payload_length, sealed_static + SEALED_KEY_BYTES);
    return settle(state, &next, success, NOISE_READ_SECOND);
}

bool noise_read_first(noise_handshake *state, const uint8_t *message, size_t length,
                      uint8_t *payload)
{
    if (state->step != NOISE_READ_FIRST || length < NOISE_FIRST_OVERHEAD ||
        length > NOISE_MAX_MESSAGE)
        return false;
    const uint8_t *sealed_static = message + KEY_BYTES;
    draft next = {.state = *state};
    read_ephemeral(&next.state, message);
    bool success =
        mix_key(&next, state->own, next.state.remote_ephemeral) &&                     /* es */
        decrypt_and_hash(&next, sealed_static, KEY_BYTES, next.state.remote_static) && /* s */
        mix_key(&next, state->own, next.state.remote_static) &&                        /* ss */
        decrypt_and_hash(&next, sealed_static + SEALED_KEY_BYTES, length - NOISE_FIRST_OVERHEAD,
                         payload);
    return settle(state, &next, success, NOISE_WRITE_SECOND);
}

bool noise_write_second(noise_handshake *state, const key_pair *ephemeral, const uint8_t *payload,
                        size_t payload_length, uint8_t *message)
{
    if (state->step != NOISE_WRITE_SECOND ||
        payload_length > NOISE_MAX_MESSAGE - NOISE_SECOND_OVERHEAD)
        return false;
    draft next = {.state = *state};
    write_ephemeral(&next.state, ephemeral, message);
    bool success = mix_key(&next, ephemeral, state->remote_ephemeral) && /* ee */
                   mix_key(&next, ephemeral, state->remote_static) &&    /* se */
                   encrypt_and_hash(&next, payload, payload_length, message + KEY_BYTES);
    return settle(state, &next, success, NOISE_SPLIT);
}

bool noise_read_second(noise_handshake *state, const uint8_t *message, size_t length,
                       uint8_t *payload)
{
    if (state->step != NOISE_READ_SECOND || length < NOISE_SECOND_OVERHEAD ||
        length > NOISE_MAX_MESSAGE)
        return false;
    draft next = {.state = *state};
    read_ephemeral(&next.state, message);
    bool success =
        mix_key(&next, &state->ephemeral, next.state.remote_ephemeral) && /* ee */
        mix_key(&next, state->own, next.state.remote_ephemeral) &&        /* se */
        decrypt_and_hash(&next, message + KEY_BYTES, length - NOISE_SECOND_OVERHEAD, payload);
    return settle(state, &next, success, NOISE_SPLIT);
}

void noise_split(noise_handshake *state, noise_keys *keys)
{
    uint8_t *from_initiator = state->initiator ? keys->send : keys->receive;
    uint8_t *from_responder = state->initiator ? keys->receive : keys->send;
    hkdf(state->chaining_key, NULL, 0, from_initiator, from_responder);
    memcpy(keys->hash, state->hash, sizeof keys->hash);
    noise_wipe(state);
}

void noise_wipe(noise_handshake *state)
{
    sodium_memzero(state, sizeof *state);
}
