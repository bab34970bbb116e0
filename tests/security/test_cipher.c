#include <sodium.h>
#include <stdlib.h>

#include "fixture.h"
#include "libfedcomm/security/cipher.h"
#include "testing.h"

enum { SHORT = 40, CONTEXT = 13 };

static const uint8_t key[KEY_BYTES] = {3, 1, 4, 1, 5, 9, 2, 6};
static const uint8_t context[CONTEXT] = {2, 7, 1, 8, 2, 8};

static cipher *new_or_skip(cipher_kind kind)
{
    if (!(cipher_offer() & 1U << kind)) {
        print_message("this libsodium or processor has no %s\n", cipher_name(kind));
        assert_null(cipher_new(kind, key));
        skip();
    }
    cipher *c = cipher_new(kind, key);
    assert_non_null(c);
    assert_in_range(cipher_tag_size(c), 16, CIPHER_MAX_TAG);
    return c;
}

/* The buffers are unaligned, and end where their allocations do. */
static void round_trip(cipher *c, size_t length, const void *extra, size_t extra_length)
{
    size_t sealed_length = length + cipher_tag_size(c);
    uint8_t *blocks[] = {malloc(1 + length), malloc(1 + length), malloc(1 + sealed_length),
                         malloc(1 + sealed_length)};
    uint8_t *plain = blocks[0] + 1, *opened = blocks[1] + 1;
    uint8_t *sealed = blocks[2] + 1, *in_place = blocks[3] + 1;
    fill_seeded(plain, length, length);
    fill_seeded(in_place, length, length);

    cipher_seal(c, length, extra, extra_length, plain, length, sealed);
    cipher_seal(c, length, extra, extra_length, in_place, length, in_place);
    assert_memory_equal(in_place, sealed, sealed_length);
    if (length >= 8)
        assert_true(memcmp(sealed, plain, length) != 0);

    assert_true(cipher_open(c, length, extra, extra_length, sealed, length, opened));
    assert_true(cipher_open(c, length, extra, extra_length, in_place, length, in_place));
    assert_memory_equal(opened, plain, length);
    assert_memory_equal(in_place, plain, length);
    for (size_t i = 0; i < 4; i++)
        free(blocks[i]);
}

static void check_lengths(cipher *c)
{
    for (size_t length = 0; length < 70000; length += length < 600 ? 1 : 4099) {
        round_trip(c, length, NULL, 0);
        round_trip(c, length, context, CONTEXT);
    }
    uint8_t tag[CIPHER_MAX_TAG];
    cipher_seal(c, 7, NULL, 0, NULL, 0, tag);
    assert_true(cipher_open(c, 7, NULL, 0, tag, 0, NULL));
    assert_false(cipher_open(c, 8, NULL, 0, tag, 0, NULL));
}

static void check_damage(cipher *c)
{
    uint8_t plain[SHORT], sealed[SHORT + CIPHER_MAX_TAG], extra[CONTEXT];
    fill_seeded(plain, SHORT, 1);
    memcpy(extra, context, CONTEXT);
    cipher_seal(c, 0, extra, CONTEXT, plain, SHORT, sealed);

    for (size_t bit = 0; bit < 8 * (SHORT + cipher_tag_size(c)); bit++) {
        flip_bit(sealed, bit);
        assert_false(cipher_open(c, 0, extra, CONTEXT, sealed, SHORT, plain));
        flip_bit(sealed, bit);
    }
    for (size_t bit = 0; bit < 8 * sizeof extra; bit++) {
        flip_bit(extra, bit);
        assert_false(cipher_open(c, 0, extra, CONTEXT, sealed, SHORT, plain));
        flip_bit(extra, bit);
    }
    for (int bit = 0; bit < 64; bit++)
        assert_false(cipher_open(c, UINT64_C(1) << bit, extra, CONTEXT, sealed, SHORT, plain));
    for (size_t cut = 0; cut < SHORT; cut++)
        assert_false(cipher_open(c, 0, extra, CONTEXT, sealed, cut, plain));
    assert_false(cipher_open(c, 0, NULL, 0, sealed, SHORT, plain));
    assert_true(cipher_open(c, 0, extra, CONTEXT, sealed, SHORT, plain));
}

static void check_every_key_bit_counts(cipher *c, cipher_kind kind)
{
    uint8_t tag[CIPHER_MAX_TAG], other_key[KEY_BYTES];
    cipher_seal(c, 0, context, CONTEXT, NULL, 0, tag);
    for (size_t bit = 0; bit < 8 * sizeof other_key; bit++) {
        memcpy(other_key, key, KEY_BYTES);
        flip_bit(other_key, bit);
        cipher *other = cipher_new(kind, other_key);
        assert_false(cipher_open(other, 0, context, CONTEXT, tag, 0, NULL));
        cipher_free(other);
    }
}

static void check_counters_in_any_order(cipher *sender, cipher_kind kind)
{
    enum { RUN = CIPHER_GCM_COUNTERS_PER_KEY, COUNT = 6 };
    const uint64_t counters[COUNT] = {0, RUN - 1, RUN, RUN + 1, (uint64_t)RUN << 32, UINT64_MAX};
    uint8_t tags[COUNT][CIPHER_MAX_TAG];
    for (size_t i = 0; i < COUNT; i++)
        cipher_seal(sender, counters[i], context, CONTEXT, NULL, 0, tags[i]);

    cipher *receiver = cipher_new(kind, key);
    for (size_t i = COUNT; i-- > 0;)
        for (size_t j = 0; j < COUNT; j++)
            assert_int_equal(cipher_open(receiver, counters[j], context, CONTEXT, tags[i], 0, NULL),
                             i == j);
    cipher_free(receiver);
}

static void check_kind(cipher_kind kind)
{
    cipher *c = new_or_skip(kind);
    check_lengths(c);
    check_damage(c);
    check_every_key_bit_counts(c, kind);
    check_counters_in_any_order(c, kind);
    cipher_free(c);
}

static void chacha20_poly1305(void **state)
{
    (void)state;
    check_kind(CIPHER_CHACHA20_POLY1305);
}

static void aes256_gcm(void **state)
{
    (void)state;
    check_kind(CIPHER_AES256_GCM);
}

static void aegis128l(void **state)
{
    (void)state;
    check_kind(CIPHER_AEGIS128L);
}

/* The next two pin the wire format where the Noise vectors do not. */
static void aes256_gcm_moves_to_a_derived_key(void **state)
{
    (void)state;
    cipher *c = new_or_skip(CIPHER_AES256_GCM);
    static const uint8_t label[] = "\1\0\0\0\0\0\0\0fedcomm AES-256-GCM";
    const uint8_t nonce[12] = {[9] = 4, [11] = 2};
    uint8_t derived[KEY_BYTES], tag[16], expected[16];
    crypto_auth_hmacsha256(derived, label, sizeof label - 1, key);
    crypto_aead_aes256gcm_encrypt(expected, NULL, NULL, 0, context, CONTEXT, NULL, nonce, derived);
    cipher_seal(c, 0x40002, context, CONTEXT, NULL, 0, tag);
    assert_memory_equal(tag, expected, sizeof tag);
    cipher_free(c);
}

static void aegis128l_derives_its_key_and_nonce(void **state)
{
    (void)state;
    cipher *c = new_or_skip(CIPHER_AEGIS128L);
#ifdef crypto_aead_aegis128l_KEYBYTES
    static const uint8_t label[] = "fedcomm AEGIS-128L";
    uint8_t derived[KEY_BYTES], *nonce = derived + 16, tag[32], expected[32];
    crypto_auth_hmacsha256(derived, label, sizeof label - 1, key);
    nonce[4] ^= 2;
    nonce[5] ^= 1;
    crypto_aead_aegis128l_encrypt(expected, NULL, NULL, 0, context, CONTEXT, NULL, nonce, derived);
    cipher_seal(c, 0x102, context, CONTEXT, NULL, 0, tag);
    assert_memory_equal(tag, expected, sizeof tag);
#endif
    cipher_free(c);
}

static void the_fastest_common_kind_is_chosen(void **state)
{
    (void)state;
    assert_true(cipher_offer() & 1U << CIPHER_CHACHA20_POLY1305);
    assert_int_equal(cipher_choose(7, 7), CIPHER_AEGIS128L);
    assert_int_equal(cipher_choose(7, 3), CIPHER_AES256_GCM);
    assert_int_equal(cipher_choose(3, 5), CIPHER_CHACHA20_POLY1305);
    assert_int_equal(cipher_choose(7, 0), CIPHER_CHACHA20_POLY1305);
    assert_int_equal(cipher_choose(3, UINT32_MAX), CIPHER_AES256_GCM); /* a newer peer */
}

static void an_unknown_kind_is_refused(void **state)
{
    (void)state;
    assert_null(cipher_new((cipher_kind)200, key));
    assert_string_equal(cipher_name((cipher_kind)200), "unknown");
    assert_string_equal(cipher_name(CIPHER_AES256_GCM), "AES-256-GCM");
    cipher_free(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chacha20_poly1305),
        cmocka_unit_test(aes256_gcm),
        cmocka_unit_test(aegis128l),
        cmocka_unit_test(aes256_gcm_moves_to_a_derived_key),
        cmocka_unit_test(aegis128l_derives_its_key_and_nonce),
        cmocka_unit_test(the_fastest_common_kind_is_chosen),
        cmocka_unit_test(an_unknown_kind_is_refused),
    };
    return cmocka_run_group_tests(tests, start_security, NULL);
}
