#include "libfedcomm/session/handshake.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

/* Later versions must keep the prologue and start each payload as these do, so that peers on
 * different versions can still tell each other so. */
static const char prologue[] = "fedcomm link";
enum { PASS_PAYLOAD = 12, GREETING_BYTES = 8 + GRAPH_DIGEST_BYTES + 81, MAX_PAYLOAD = 256 };
_Static_assert(NOISE_FIRST_OVERHEAD + PASS_PAYLOAD + TICKET_BYTES <= UINT8_MAX,
               "a pass must fit in ZeroMQ's password");

static void encode_greeting(const connection *c, uint64_t allowance, uint8_t *at)
{
    const node *n = c->link->node;
    at = put_fixed(put_fixed(at, WIRE_VERSION, 4), cipher_offer(), 4);
    memcpy(at, n->digest, sizeof n->digest);
    at = put_fixed(at + sizeof n->digest, c->link->incarnation, 8);
    at = put_fixed(put_fixed(at, c->link->peer_incarnation, 8), allowance, 8);
    double milliseconds = fmin(n->settings.peer_timeout * 1e3, UINT32_MAX);
    at = put_fixed(put_fixed(at, n->catalogue, 4), (uint64_t)milliseconds, 4);
    at = put_fixed(at, n->settings.machine, 8);
    bool is_relay = n->overlay->nodes[c->link->peer].role == ROLE_RELAY;
    doorway ours = is_relay ? (doorway){0} : n->doorway;
    at = put_fixed(put_fixed(at, ours.place, 8), ours.door, 8);
    memcpy(at, ours.token, sizeof ours.token);
    at = put_fixed(at + sizeof ours.token, n->settings.is_elastic, 1);
    put_fixed(put_fixed(at, n->self, 4), c->link->peer, 4);
}

static bool decode_greeting(const uint8_t *bytes, size_t length, greeting *g)
{
    byte_reader reader = read_bytes(bytes, length);
    *g = (greeting){.version = (uint32_t)get_fixed(&reader, 4)};
    g->ciphers = (uint32_t)get_fixed(&reader, 4);
    const uint8_t *digest = get_bytes(&reader, sizeof g->digest);
    if (digest)
        memcpy(g->digest, digest, sizeof g->digest);
    g->incarnation = get_fixed(&reader, 8);
    g->known_incarnation = get_fixed(&reader, 8);
    g->allowance = get_fixed(&reader, 8);
    g->catalogue = (uint32_t)get_fixed(&reader, 4);
    g->timeout = (double)get_fixed(&reader, 4) * 1e-3;
    if (g->version != WIRE_VERSION)
        return !reader.failed && g->incarnation != 0 && g->timeout > 0;
    g->machine = get_fixed(&reader, 8);
    g->doorway.place = get_fixed(&reader, 8);
    g->doorway.door = get_fixed(&reader, 8);
    const uint8_t *secret = get_bytes(&reader, sizeof g->doorway.token);
    if (secret)
        memcpy(g->doorway.token, secret, sizeof g->doorway.token);
    g->is_elastic = get_fixed(&reader, 1);
    g->sender = (uint32_t)get_fixed(&reader, 4);
    g->receiver = (uint32_t)get_fixed(&reader, 4);
    return !reader.failed && g->incarnation != 0 && g->timeout > 0;
}

static bool take_keys(connection *c, uint32_t their_ciphers)
{
    noise_keys keys;
    noise_split(&c->handshake, &keys);
    cipher_kind kind = cipher_choose(cipher_offer(), their_ciphers);
    c->out = (frame_key){.cipher = cipher_new(kind, keys.send)};
    c->in = (frame_key){.cipher = cipher_new(kind, keys.receive)};
    byte_reader hash = read_bytes(keys.hash, sizeof keys.hash);
    c->tag = (uint32_t)get_fixed(&hash, 4);
    sodium_memzero(&keys, sizeof keys);
    return c->out.cipher && c->in.cipher;
}

static block *keep_if(bool good, node *n, block *b)
{
    if (good)
        return b;
    block_release(&n->pool, b);
    return NULL;
}

block *handshake_write_pass(noise_handshake *state, node *n, uint32_t peer, uint32_t lane,
                            const uint8_t *ticket)
{
    uint8_t payload[PASS_PAYLOAD + TICKET_BYTES];
    size_t length = ticket ? sizeof payload : PASS_PAYLOAD;
    put_fixed(put_fixed(put_fixed(payload, cipher_offer(), 4), n->self, 4), lane, 4);
    if (ticket)
        memcpy(payload + PASS_PAYLOAD, ticket, TICKET_BYTES);
    key_pair ephemeral;
    key_generate(&ephemeral);
    noise_begin(state, &n->key, n->overlay->nodes[peer].key, prologue, sizeof prologue - 1);
    block *pass = block_new(&n->pool, NOISE_FIRST_OVERHEAD + length);
    if (!pass)
        node_out_of_memory(n);
    bool good = pass && noise_write_first(state, &ephemeral, payload, length, pass->data);
    key_wipe(&ephemeral);
    return keep_if(good, n, pass);
}

bool handshake_read_pass(const node *n, const uint8_t *bytes, size_t length, gate_pass *pass)
{
    uint8_t payload[MAX_PAYLOAD];
    if (length < NOISE_FIRST_OVERHEAD + PASS_PAYLOAD || length > NOISE_FIRST_OVERHEAD + MAX_PAYLOAD)
        return false;
    noise_begin(&pass->state, &n->key, NULL, prologue, sizeof prologue - 1);
    if (!noise_read_first(&pass->state, bytes, length, payload))
        return false;
    byte_reader reader = read_bytes(payload, PASS_PAYLOAD);
    pass->ciphers = (uint32_t)get_fixed(&reader, 4);
    pass->claimed_node = (uint32_t)get_fixed(&reader, 4);
    uint32_t lane = (uint32_t)get_fixed(&reader, 4);
    pass->lane = lane % MAX_LANES;
    pass->is_check = lane == CHECK_LANE;
    pass->has_ticket = length == NOISE_FIRST_OVERHEAD + PASS_PAYLOAD + TICKET_BYTES;
    if (pass->has_ticket)
        memcpy(pass->ticket, payload + PASS_PAYLOAD, TICKET_BYTES);
    return true;
}

block *handshake_write_answer(connection *c, const gate_pass *pass, uint64_t allowance)
{
    node *n = c->link->node;
    uint8_t payload[GREETING_BYTES];
    encode_greeting(c, allowance, payload);
    key_pair ephemeral;
    key_generate(&ephemeral);
    c->handshake = pass->state;
    block *answer = block_new(&n->pool, NOISE_SECOND_OVERHEAD + sizeof payload);
    bool good = answer && noise_write_second(&c->handshake, &ephemeral, payload, sizeof payload,
                                             answer->data);
    key_wipe(&ephemeral);
    return keep_if(good && take_keys(c, pass->ciphers), n, answer);
}

bool handshake_read_answer(connection *c, const uint8_t *bytes, size_t length, greeting *theirs)
{
    uint8_t payload[MAX_PAYLOAD];
    return length >= NOISE_SECOND_OVERHEAD && length <= NOISE_SECOND_OVERHEAD + MAX_PAYLOAD &&
           noise_read_second(&c->handshake, bytes, length, payload) &&
           decode_greeting(payload, length - NOISE_SECOND_OVERHEAD, theirs) &&
           take_keys(c, theirs->ciphers);
}

block *handshake_write_confirmation(connection *c, uint64_t allowance)
{
    uint8_t payload[GREETING_BYTES];
    encode_greeting(c, allowance, payload);
    block *b = block_new(&c->link->node->pool, sizeof payload + cipher_tag_size(c->out.cipher));
    if (b)
        cipher_seal(c->out.cipher, c->out.counter++, NULL, 0, payload, sizeof payload, b->data);
    return b;
}

bool handshake_read_confirmation(connection *c, const uint8_t *bytes, size_t length,
                                 greeting *theirs)
{
    uint8_t payload[MAX_PAYLOAD];
    size_t tag_size = cipher_tag_size(c->in.cipher);
    return length >= tag_size && length <= tag_size + MAX_PAYLOAD &&
           cipher_open(c->in.cipher, c->in.counter++, NULL, 0, bytes, length - tag_size, payload) &&
           decode_greeting(payload, length - tag_size, theirs);
}
