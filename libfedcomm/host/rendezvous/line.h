/* One connection of a rendezvous: messages with their lengths in front, and the keys that seal the
 * last two. */
#ifndef RENDEZVOUS_LINE_H
#define RENDEZVOUS_LINE_H

#include "libfedcomm/security/cipher.h"
#include "libfedcomm/wire/bytes.h"

enum { NONCE_BYTES = 32, KNOCK_BYTES = NONCE_BYTES + KEY_BYTES, LINE_HEADER_BYTES = 4 };

typedef struct {
    int socket; /* -1 if it is closed */
    cipher *out, *in;
    uint8_t header[LINE_HEADER_BYTES], *body;
    size_t received;    /* of the header and the body together */
    bool lacked_memory; /* which is no fault of the other end's */
} line;

typedef enum { LINE_WAITING, LINE_MESSAGE, LINE_BROKEN } line_news;

void line_close(line *l);

void knock_make(const uint8_t secret[KEY_BYTES], uint8_t knock[KNOCK_BYTES]);
bool knock_is_good(const uint8_t secret[KEY_BYTES], const uint8_t knock[KNOCK_BYTES]);
/* From now on it seals. Each end may then send one message. */
bool line_take_keys(line *l, const uint8_t secret[KEY_BYTES], const uint8_t knock[KNOCK_BYTES],
                    const uint8_t challenge[NONCE_BYTES], bool has_knocked);

bool line_send(line *l, const uint8_t *bytes, size_t length, double deadline);
/* Never waits. A message lasts until the next call, and one over `most` bytes breaks the line. */
line_news line_receive(line *l, size_t most, byte_reader *message);

#endif
