/* Every run draws the same keys, so products on the curve are remembered. They would otherwise be
 * much of a conversation's cost. */
#include <sodium.h>

#include "base/random.h"
#include "fuzz.h"

enum { REMEMBERED = 1 << 12, POINT_BYTES = crypto_scalarmult_curve25519_BYTES };

typedef struct {
    uint8_t secret[POINT_BYTES], point[POINT_BYTES];
} factors;

typedef struct {
    factors of;
    uint8_t result[POINT_BYTES];
    bool is_known;
} product;

WRAP(int, crypto_scalarmult_curve25519,
     (unsigned char *result, const unsigned char *secret, const unsigned char *point))
{
    static _Thread_local product products[REMEMBERED];
    factors asked;
    memcpy(asked.secret, secret, POINT_BYTES);
    memcpy(asked.point, point, POINT_BYTES);
    byte_reader first = read_bytes(secret, POINT_BYTES), second = read_bytes(point, POINT_BYTES);
    product *p = &products[fc_hash(get_fixed(&first, 8), get_fixed(&second, 8)) % REMEMBERED];
    if (!p->is_known || memcmp(&p->of, &asked, sizeof asked) != 0) {
        p->of = asked;
        p->is_known = __real_crypto_scalarmult_curve25519(p->result, secret, point) == 0;
    }
    memcpy(result, p->result, POINT_BYTES);
    return p->is_known ? 0 : -1;
}

WRAP(int, crypto_scalarmult,
     (unsigned char *result, const unsigned char *secret, const unsigned char *point))
{
    return __wrap_crypto_scalarmult_curve25519(result, secret, point);
}

WRAP(int, crypto_scalarmult_curve25519_base, (unsigned char *result, const unsigned char *secret))
{
    return __wrap_crypto_scalarmult_curve25519(result, secret, (uint8_t[POINT_BYTES]){9});
}
