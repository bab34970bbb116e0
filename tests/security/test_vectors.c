/* The handshake and the ciphers against cacophony's published Noise vectors. */
#include <jansson.h>
#include <sodium.h>
#include <unistd.h>

#include "fixture.h"
#include "libfedcomm/security/cipher.h"
#include "libfedcomm/security/noise.h"
#include "testing.h"

#define VECTORS SHARED_DIR "/data/noise/cacophony-subset.json"

typedef struct {
    uint8_t data[256];
    size_t length;
} bytes;

typedef struct {
    bytes sent[2];
    noise_keys initiator, responder;
} outcome;

static json_t *load_vector(const char *protocol)
{
    if (access(VECTORS, F_OK) != 0) {
        print_message("%s is absent\n", VECTORS);
        skip();
    }
    json_t *root = json_load_file(VECTORS, 0, NULL), *vector, *found = NULL;
    size_t index;
    json_array_foreach(json_object_get(root, "vectors"), index, vector)
    {
        if (strcmp(json_string_value(json_object_get(vector, "protocol_name")), protocol) == 0)
            found = json_incref(vector);
    }
    json_decref(root);
    assert_non_null(found);
    return found;
}

static bytes field(const json_t *object, const char *name)
{
    const json_t *hex = json_object_get(object, name);
    assert_non_null(hex);
    bytes out;
    assert_int_equal(sodium_hex2bin(out.data, sizeof out.data, json_string_value(hex),
                                    json_string_length(hex), NULL, &out.length, NULL),
                     0);
    return out;
}

static bytes message_field(const json_t *vector, size_t index, const char *name)
{
    return field(json_array_get(json_object_get(vector, "messages"), index), name);
}

static key_pair key_field(const json_t *vector, const char *name)
{
    bytes secret = field(vector, name);
    key_pair key;
    key_from_secret(secret.data, &key);
    return key;
}

static void assert_bytes(const uint8_t *actual, size_t length, bytes expected)
{
    assert_int_equal(length, expected.length);
    assert_memory_equal(actual, expected.data, length);
}

/* The transport keys depend only on the protocol's name and on the Diffie-Hellman results. So
 * starting the chaining key from the vector's name gives its keys, whichever cipher it names. */
static void begin(noise_handshake *state, const json_t *vector, const key_pair *own,
                  const uint8_t *remote, const char *prologue_field)
{
    bytes prologue = field(vector, prologue_field);
    noise_begin(state, own, remote, prologue.data, prologue.length);
    const json_t *name = json_object_get(vector, "protocol_name");
    if (json_string_length(name) < NOISE_HASH_BYTES) {
        memset(state->chaining_key, 0, NOISE_HASH_BYTES);
        memcpy(state->chaining_key, json_string_value(name), json_string_length(name));
    }
}

static outcome shake_hands(const json_t *vector)
{
    key_pair initiator_key = key_field(vector, "init_static");
    key_pair responder_key = key_field(vector, "resp_static");
    bytes remote = field(vector, "init_remote_static");
    noise_handshake initiator, responder;
    begin(&initiator, vector, &initiator_key, remote.data, "init_prologue");
    begin(&responder, vector, &responder_key, NULL, "resp_prologue");

    outcome out;
    uint8_t read[sizeof(bytes)];
    bytes payload = message_field(vector, 0, "payload"), *sent = &out.sent[0];
    key_pair ephemeral = key_field(vector, "init_ephemeral");
    sent->length = payload.length + NOISE_FIRST_OVERHEAD;
    assert_true(
        noise_write_first(&initiator, &ephemeral, payload.data, payload.length, sent->data));
    assert_true(noise_read_first(&responder, sent->data, sent->length, read));
    assert_bytes(read, payload.length, payload);

    payload = message_field(vector, 1, "payload");
    sent = &out.sent[1];
    ephemeral = key_field(vector, "resp_ephemeral");
    sent->length = payload.length + NOISE_SECOND_OVERHEAD;
    assert_true(
        noise_write_second(&responder, &ephemeral, payload.data, payload.length, sent->data));
    assert_true(noise_read_second(&initiator, sent->data, sent->length, read));
    assert_bytes(read, payload.length, payload);

    noise_split(&initiator, &out.initiator);
    noise_split(&responder, &out.responder);
    return out;
}

static void check_transport(const json_t *vector, const outcome *keys, cipher_kind kind)
{
    size_t count = json_array_size(json_object_get(vector, "messages"));
    assert_true(count > 4); /* so that a counter other than 0 is seen */
    for (size_t i = 2; i < count; i++) {
        cipher *sender = cipher_new(kind, i % 2 ? keys->responder.send : keys->initiator.send);
        cipher *receiver =
            cipher_new(kind, i % 2 ? keys->initiator.receive : keys->responder.receive);
        bytes payload = message_field(vector, i, "payload");
        uint8_t buffer[sizeof(bytes)];
        uint64_t counter = i / 2 - 1;

        cipher_seal(sender, counter, NULL, 0, payload.data, payload.length, buffer);
        assert_bytes(buffer, payload.length + cipher_tag_size(sender),
                     message_field(vector, i, "ciphertext"));
        assert_true(cipher_open(receiver, counter, NULL, 0, buffer, payload.length, buffer));
        assert_bytes(buffer, payload.length, payload);
        cipher_free(sender);
        cipher_free(receiver);
    }
}

static void handshake_and_chacha_match(void **state)
{
    (void)state;
    json_t *vector = load_vector("Noise_IK_25519_ChaChaPoly_SHA256");
    outcome out = shake_hands(vector);
    for (size_t i = 0; i < 2; i++)
        assert_bytes(out.sent[i].data, out.sent[i].length, message_field(vector, i, "ciphertext"));
    assert_bytes(out.initiator.hash, NOISE_HASH_BYTES, field(vector, "handshake_hash"));
    assert_bytes(out.responder.hash, NOISE_HASH_BYTES, field(vector, "handshake_hash"));
    check_transport(vector, &out, CIPHER_CHACHA20_POLY1305);
    json_decref(vector);
}

static void aes_gcm_matches(void **state)
{
    (void)state;
    if (!(cipher_offer() & 1U << CIPHER_AES256_GCM))
        skip();
    json_t *vector = load_vector("Noise_IK_25519_AESGCM_SHA256");
    outcome out = shake_hands(vector);
    check_transport(vector, &out, CIPHER_AES256_GCM);
    json_decref(vector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handshake_and_chacha_match),
        cmocka_unit_test(aes_gcm_matches),
    };
    return cmocka_run_group_tests(tests, start_security, NULL);
}
