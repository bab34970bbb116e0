#include "libfedcomm/session/tunnel.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "libfedcomm/wire/bytes.h"

/* Each handshake message carries the ciphers that its sender offers. */
enum { PAYLOAD = 1 };

static void begin(noise_handshake *state, const node *n, const uint8_t *remote_static)
{
    static const char purpose[] = "fedcomm tunnel";
    uint8_t prologue[sizeof purpose + GRAPH_DIGEST_BYTES + sizeof n->view];
    memcpy(prologue, purpose, sizeof purpose);
    memcpy(prologue + sizeof purpose, n->digest, GRAPH_DIGEST_BYTES);
    put_fixed(prologue + sizeof purpose + GRAPH_DIGEST_BYTES, n->view, sizeof n->view);
    noise_begin(state, &n->key, remote_static, prologue, sizeof prologue);
}

static block *write_message(noise_handshake *state, node *n)
{
    uint8_t offer = (uint8_t)cipher_offer();
    key_pair ephemeral;
    key_generate(&ephemeral);
    size_t overhead = state->initiator ? NOISE_FIRST_OVERHEAD : NOISE_SECOND_OVERHEAD;
    block *message = block_new(&n->pool, overhead + PAYLOAD);
    if (!message)
        node_out_of_memory(n);
    bool good = message && (state->initiator ? noise_write_first : noise_write_second)(
                               state, &ephemeral, &offer, PAYLOAD, message->data);
    key_wipe(&ephemeral);
    if (good)
        return message;
    block_release(&n->pool, message);
    return NULL;
}

static cipher *initiators_cipher(noise_handshake *state, node *n, uint8_t their_offer)
{
    bool initiator = state->initiator;
    noise_keys keys;
    noise_split(state, &keys);
    cipher *c = cipher_new(cipher_choose(cipher_offer(), their_offer),
                           initiator ? keys.send : keys.receive);
    sodium_memzero(&keys, sizeof keys);
    if (!c)
        node_out_of_memory(n);
    return c;
}

block *tunnel_start(tunnel *t, node *n, uint32_t peer)
{
    t->starting = malloc(sizeof *t->starting);
    if (!t->starting)
        return NULL;
    begin(t->starting, n, n->overlay->nodes[peer].key);
    return write_message(t->starting, n);
}

block *tunnel_answer(tunnel *t, node *n, uint32_t peer, const uint8_t *first, size_t length)
{
    noise_handshake state;
    uint8_t offer;
    block *answer = NULL;
    begin(&state, n, NULL);
    if (length == NOISE_FIRST_OVERHEAD + PAYLOAD &&
        noise_read_first(&state, first, length, &offer) &&
        memcmp(state.remote_static, n->overlay->nodes[peer].key, KEY_BYTES) == 0)
        answer = write_message(&state, n);
    if (answer)
        t->in = initiators_cipher(&state, n, offer);
    sodium_memzero(&state, sizeof state);
    if (t->in)
        return answer;
    block_release(&n->pool, answer);
    return NULL;
}

bool tunnel_finish(tunnel *t, node *n, const uint8_t *second, size_t length)
{
    uint8_t offer;
    if (!t->starting || length != NOISE_SECOND_OVERHEAD + PAYLOAD ||
        !noise_read_second(t->starting, second, length, &offer))
        return false;
    t->out = initiators_cipher(t->starting, n, offer);
    free(t->starting);
    t->starting = NULL;
    return t->out != NULL;
}

tunnel_result tunnel_open(tunnel *t, node *n, uint64_t counter, const void *context,
                          size_t context_length, const uint8_t *sealed, size_t length, void *plain)
{
    if (seen_has(&t->opened, counter))
        return TUNNEL_REPLAYED;
    if (!t->in || length < cipher_tag_size(t->in) ||
        !cipher_open(t->in, counter, context, context_length, sealed,
                     length - cipher_tag_size(t->in), plain))
        return TUNNEL_FORGED;
    if (!seen_add(&t->opened, counter))
        node_out_of_memory(n);
    return TUNNEL_OPENED;
}

void tunnel_free(tunnel *t)
{
    if (t->starting)
        sodium_memzero(t->starting, sizeof *t->starting);
    free(t->starting);
    cipher_free(t->out);
    cipher_free(t->in);
    seen_free(&t->opened);
}
