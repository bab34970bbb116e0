/* A Noise session with a node that others forward for. Each direction has its own, which its
 * sender starts. What it seals may arrive in any order, so counters are explicit, and each is
 * accepted once. */
#ifndef SESSION_TUNNEL_H
#define SESSION_TUNNEL_H

#include "libfedcomm/security/cipher.h"
#include "libfedcomm/security/noise.h"
#include "libfedcomm/session/node.h"
#include "libfedcomm/wire/seen.h"

/* Zeroed, it is closed. */
typedef struct {
    noise_handshake *starting;
    cipher *out, *in;
    uint64_t next_counter;
    seen_set opened;
} tunnel;

typedef enum { TUNNEL_OPENED, TUNNEL_REPLAYED, TUNNEL_FORGED } tunnel_result;

/* The handshake's first message and its answer; NULL on failure. */
block *tunnel_start(tunnel *t, node *n, uint32_t peer);
block *tunnel_answer(tunnel *t, node *n, uint32_t peer, const uint8_t *first, size_t length);
bool tunnel_finish(tunnel *t, node *n, const uint8_t *second, size_t length);

/* `length` includes the tag. */
tunnel_result tunnel_open(tunnel *t, node *n, uint64_t counter, const void *context,
                          size_t context_length, const uint8_t *sealed, size_t length, void *plain);

void tunnel_free(tunnel *t);

#endif
