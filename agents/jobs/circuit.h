/* A TCP connection that carries sealed messages after a Noise IK handshake. Nothing here waits.
 *
 * The dialler's first message holds a pass. It could be a replay, so the listener's end opens only
 * with the dialler's next one, which is empty. Until then a circuit holds under a kilobyte.
 */
#ifndef AGENTS_JOBS_CIRCUIT_H
#define AGENTS_JOBS_CIRCUIT_H

#include "libfedcomm/security/cipher.h"
#include "libfedcomm/security/noise.h"
#include "libfedcomm/wire/bytes.h"

enum { CIRCUIT_PASS_BYTES = 96, CIRCUIT_HEADER_BYTES = 4 };

typedef struct {
    int socket; /* -1 once it is closed or broken */
    bool is_open;
    bool lacked_memory;    /* and closed for that */
    uint8_t their_version; /* 0 until they have told it */
    noise_handshake handshake;
    cipher *out, *in;
    uint64_t sent, received; /* messages */
    uint64_t bytes_sent, bytes_received;
    double heard; /* when bytes last came */
    uint8_t header[CIRCUIT_HEADER_BYTES], *body;
    size_t room;   /* a longer message stays unread until this is raised */
    size_t held;   /* the length of the body, while there is one */
    size_t filled; /* of the header and the body together */
    uint8_t *unsent;
    size_t unsent_length, unsent_capacity;
} circuit;

typedef enum {
    CIRCUIT_QUIET,
    CIRCUIT_KNOCKED, /* the message is a pass, from the handshake's remote key: admit or close */
    CIRCUIT_OPENED,
    CIRCUIT_MESSAGE
} circuit_news;

/* Both take over the socket, and borrow `own`. */
void circuit_dial(circuit *c, int socket, const key_pair *own, const uint8_t peer[KEY_BYTES],
                  const uint8_t pass[CIRCUIT_PASS_BYTES]);
void circuit_accept(circuit *c, int socket, const key_pair *own);
void circuit_admit(circuit *c);
/* FC_MISMATCH if the other end has told another version, with which no circuit opens. */
fc_status circuit_compare_versions(const circuit *c, fc_error *why);

/* Ends the connection. The last message lasts until circuit_free. */
void circuit_close(circuit *c);
void circuit_free(circuit *c);

/* A message lasts until the next call. */
circuit_news circuit_receive(circuit *c, byte_reader *message);
/* Dropped if it is too long, or if too much is waiting already. */
void circuit_send(circuit *c, const void *bytes, size_t length);
void circuit_flush(circuit *c);

bool circuit_lacks_room(const circuit *c);
/* For poll. */
short circuit_events(const circuit *c);

#endif
