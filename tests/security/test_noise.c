#include <sodium.h>

#include "fixture.h"
#include "libfedcomm/security/noise.h"
#include "testing.h"

enum {
    PAYLOAD = 5,
    FIRST = NOISE_FIRST_OVERHEAD + PAYLOAD,
    SECOND = NOISE_SECOND_OVERHEAD + PAYLOAD,
};

static const char prologue[] = "prologue";
static const uint8_t question[PAYLOAD] = {1, 2, 3, 4, 5}, answer[PAYLOAD] = {6, 7, 8, 9, 10};

/* Alice dials Bob. */
typedef struct {
    key_pair alice_key, bob_key, alice_ephemeral, bob_ephemeral;
    noise_handshake alice, bob;
    uint8_t first[FIRST + 1], second[SECOND + 1], payload[PAYLOAD + 1];
} pair;

typedef bool reader(noise_handshake *state, const uint8_t *message, size_t length,
                    uint8_t *payload);

static void begin(pair *p, uint64_t ephemeral_seed)
{
    *p = (pair){.alice_key = seeded_key(1),
                .bob_key = seeded_key(2),
                .alice_ephemeral = seeded_key(ephemeral_seed),
                .bob_ephemeral = seeded_key(ephemeral_seed + 1)};
    noise_begin(&p->alice, &p->alice_key, p->bob_key.public_key, prologue, sizeof prologue);
    noise_begin(&p->bob, &p->bob_key, NULL, prologue, sizeof prologue);
}

static bool write_first(pair *p)
{
    return noise_write_first(&p->alice, &p->alice_ephemeral, question, PAYLOAD, p->first);
}

static bool read_first(pair *p)
{
    return noise_read_first(&p->bob, p->first, FIRST, p->payload);
}

static bool write_second(pair *p)
{
    return noise_write_second(&p->bob, &p->bob_ephemeral, answer, PAYLOAD, p->second);
}

static bool read_second(pair *p)
{
    return noise_read_second(&p->alice, p->second, SECOND, p->payload);
}

/* Checks that the two ends agree, and returns Alice's keys. */
static noise_keys split(pair *p)
{
    noise_keys alice, bob;
    noise_split(&p->alice, &alice);
    noise_split(&p->bob, &bob);
    assert_memory_equal(alice.send, bob.receive, KEY_BYTES);
    assert_memory_equal(alice.receive, bob.send, KEY_BYTES);
    assert_memory_equal(alice.hash, bob.hash, NOISE_HASH_BYTES);
    assert_memory_not_equal(alice.send, alice.receive, KEY_BYTES);
    return alice;
}

static noise_keys complete(pair *p)
{
    assert_true(write_first(p) && read_first(p) && write_second(p) && read_second(p));
    return split(p);
}

static void both_ends_agree_and_forget(void **state)
{
    (void)state;
    pair p;
    begin(&p, 10);
    assert_true(write_first(&p) && read_first(&p));
    assert_memory_equal(p.payload, question, PAYLOAD);
    assert_memory_equal(p.bob.remote_static, p.alice_key.public_key, KEY_BYTES);
    assert_true(write_second(&p) && read_second(&p));
    assert_memory_equal(p.payload, answer, PAYLOAD);
    split(&p);
    assert_true(sodium_is_zero((const uint8_t *)&p.alice, sizeof p.alice));
    assert_true(sodium_is_zero((const uint8_t *)&p.bob, sizeof p.bob));
}

static void prologue_and_payloads_may_be_absent(void **state)
{
    (void)state;
    pair p;
    begin(&p, 10);
    noise_begin(&p.alice, &p.alice_key, p.bob_key.public_key, NULL, 0);
    noise_begin(&p.bob, &p.bob_key, NULL, NULL, 0);
    assert_true(noise_write_first(&p.alice, &p.alice_ephemeral, NULL, 0, p.first));
    assert_true(noise_read_first(&p.bob, p.first, NOISE_FIRST_OVERHEAD, NULL));
    assert_true(noise_write_second(&p.bob, &p.bob_ephemeral, NULL, 0, p.second));
    assert_true(noise_read_second(&p.alice, p.second, NOISE_SECOND_OVERHEAD, NULL));
    split(&p);
}

static void refuses_all_damage(reader *read, noise_handshake *state, uint8_t *message,
                               size_t length)
{
    uint8_t payload[PAYLOAD + 1];
    for (size_t bit = 0; bit < 8 * length; bit++) {
        flip_bit(message, bit);
        assert_false(read(state, message, length, payload));
        flip_bit(message, bit);
    }
    for (size_t cut = 0; cut < length; cut++)
        assert_false(read(state, message, cut, payload));
    assert_false(read(state, message, length + 1, payload));
}

static void damage_is_refused_and_changes_nothing(void **state)
{
    (void)state;
    pair p, undisturbed;
    begin(&p, 10);
    assert_true(write_first(&p));
    refuses_all_damage(noise_read_first, &p.bob, p.first, FIRST);
    assert_true(read_first(&p) && write_second(&p));
    refuses_all_damage(noise_read_second, &p.alice, p.second, SECOND);
    assert_true(read_second(&p));

    begin(&undisturbed, 10);
    noise_keys keys = split(&p), expected = complete(&undisturbed);
    assert_memory_equal(&keys, &expected, sizeof keys);
}

static void a_wrong_responder_key_is_refused(void **state)
{
    (void)state;
    pair p;
    begin(&p, 10);
    key_pair other = seeded_key(3);
    noise_begin(&p.alice, &p.alice_key, other.public_key, prologue, sizeof prologue);
    assert_true(write_first(&p));
    assert_false(read_first(&p));
}

static void an_initiator_needs_the_secret_of_the_key_it_claims(void **state)
{
    (void)state;
    pair p;
    begin(&p, 10);
    fill_seeded(p.alice_key.secret, KEY_BYTES, 3);
    assert_true(write_first(&p));
    assert_false(read_first(&p));
    assert_true(sodium_is_zero(p.bob.remote_static, KEY_BYTES));
}

static void a_wrong_prologue_is_refused(void **state)
{
    (void)state;
    pair p;
    begin(&p, 10);
    noise_begin(&p.bob, &p.bob_key, NULL, prologue, sizeof prologue - 1);
    assert_true(write_first(&p));
    assert_false(read_first(&p));
}

static void replays_never_repeat_a_session(void **state)
{
    (void)state;
    pair old, p;
    begin(&old, 10);
    noise_keys old_keys = complete(&old), keys;

    begin(&p, 20);
    assert_true(write_first(&p));
    assert_false(noise_read_second(&p.alice, old.second, SECOND, p.payload));

    assert_true(noise_read_first(&p.bob, old.first, FIRST, p.payload) && write_second(&p));
    noise_split(&p.bob, &keys);
    assert_memory_not_equal(keys.receive, old_keys.send, KEY_BYTES);
}

/* The sender cannot be ours, as it would refuse the point too. A forger knows that the shared
 * secret is zero, so this one follows the specification with that. */
static void forge_second(const noise_handshake *initiator, const uint8_t *point, uint8_t *message)
{
    uint8_t chain[KEY_BYTES + 1], key[KEY_BYTES], extracted[KEY_BYTES];
    const uint8_t zeros[KEY_BYTES] = {0}, one = 1;
    memcpy(chain, initiator->chaining_key, KEY_BYTES);
    chain[KEY_BYTES] = 2;
    for (int token = 0; token < 2; token++) {
        crypto_auth_hmacsha256(extracted, zeros, sizeof zeros, chain);
        crypto_auth_hmacsha256(chain, &one, 1, extracted);
        crypto_auth_hmacsha256(key, chain, sizeof chain, extracted);
    }
    uint8_t hashed[NOISE_HASH_BYTES + KEY_BYTES], hash[NOISE_HASH_BYTES];
    memcpy(hashed, initiator->hash, NOISE_HASH_BYTES);
    memcpy(hashed + NOISE_HASH_BYTES, point, KEY_BYTES);
    crypto_hash_sha256(hash, hashed, sizeof hashed);
    memcpy(message, point, KEY_BYTES);
    crypto_aead_chacha20poly1305_ietf_encrypt(message + KEY_BYTES, NULL, answer, PAYLOAD, hash,
                                              sizeof hash, NULL, zeros, key);
}

static void refuses_point(const uint8_t point[KEY_BYTES])
{
    pair p;
    begin(&p, 10);
    noise_begin(&p.alice, &p.alice_key, point, prologue, sizeof prologue);
    assert_false(write_first(&p));

    begin(&p, 10);
    memcpy(p.alice_ephemeral.public_key, point, KEY_BYTES);
    assert_true(write_first(&p));
    assert_false(read_first(&p));

    begin(&p, 10);
    memcpy(p.alice_key.public_key, point, KEY_BYTES);
    assert_true(write_first(&p));
    assert_false(read_first(&p));

    begin(&p, 10);
    assert_true(write_first(&p));
    forge_second(&p.alice, point, p.second);
    assert_false(read_second(&p));
}

static void points_of_low_order_are_refused(void **state)
{
    (void)state;
    static const char *const points[] = {
        "0000000000000000000000000000000000000000000000000000000000000000",
        "0100000000000000000000000000000000000000000000000000000000000000",
        "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800", /* order 8 */
        "5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157", /* order 8 */
        "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f", /* p - 1 */
        "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f", /* p */
        "eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f", /* p + 1 */
    };
    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        uint8_t point[KEY_BYTES];
        assert_int_equal(
            sodium_hex2bin(point, KEY_BYTES, points[i], strlen(points[i]), NULL, NULL, NULL), 0);
        refuses_point(point);
        flip_bit(point, 255); /* which X25519 ignores */
        refuses_point(point);
    }
}

static void steps_out_of_turn_are_refused(void **state)
{
    (void)state;
    bool (*const steps[])(pair *) = {write_first, read_first, write_second, read_second};
    pair p;
    begin(&p, 10);
    assert_false(write_second(&p) || read_second(&p));
    for (size_t i = 0; i < 4; i++) {
        assert_true(steps[i](&p));
        assert_false(steps[i](&p));
    }
    split(&p);
    for (size_t i = 0; i < 4; i++)
        assert_false(steps[i](&p));
}

static void messages_have_a_limit(void **state)
{
    (void)state;
    enum {
        MOST_FIRST = NOISE_MAX_MESSAGE - NOISE_FIRST_OVERHEAD,
        MOST_SECOND = NOISE_MAX_MESSAGE - NOISE_SECOND_OVERHEAD
    };
    static uint8_t payload[NOISE_MAX_MESSAGE], message[NOISE_MAX_MESSAGE];
    pair p;
    begin(&p, 10);
    assert_false(noise_write_first(&p.alice, &p.alice_ephemeral, payload, MOST_FIRST + 1, message));
    assert_true(noise_write_first(&p.alice, &p.alice_ephemeral, payload, MOST_FIRST, message));
    assert_false(noise_read_first(&p.bob, message, NOISE_MAX_MESSAGE + 1, payload));
    assert_true(noise_read_first(&p.bob, message, NOISE_MAX_MESSAGE, payload));
    assert_false(noise_write_second(&p.bob, &p.bob_ephemeral, payload, MOST_SECOND + 1, message));
    assert_true(noise_write_second(&p.bob, &p.bob_ephemeral, payload, MOST_SECOND, message));
    assert_false(noise_read_second(&p.alice, message, NOISE_MAX_MESSAGE + 1, payload));
    assert_true(noise_read_second(&p.alice, message, NOISE_MAX_MESSAGE, payload));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_agree_and_forget),
        cmocka_unit_test(prologue_and_payloads_may_be_absent),
        cmocka_unit_test(damage_is_refused_and_changes_nothing),
        cmocka_unit_test(a_wrong_responder_key_is_refused),
        cmocka_unit_test(an_initiator_needs_the_secret_of_the_key_it_claims),
        cmocka_unit_test(a_wrong_prologue_is_refused),
        cmocka_unit_test(replays_never_repeat_a_session),
        cmocka_unit_test(points_of_low_order_are_refused),
        cmocka_unit_test(steps_out_of_turn_are_refused),
        cmocka_unit_test(messages_have_a_limit),
    };
    return cmocka_run_group_tests(tests, start_security, NULL);
}
