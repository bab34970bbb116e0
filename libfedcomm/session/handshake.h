/* Opens a connection between neighbours, in three messages:
 *
 *   pass          dialler to acceptor   Noise's first message, shown at the gate
 *   answer        acceptor to dialler   Noise's second, with the acceptor's greeting
 *   confirmation  dialler to acceptor   the dialler's greeting, under the new keys
 *
 * A pass can be replayed, so the acceptor believes nothing until the confirmation.
 */
#ifndef SESSION_HANDSHAKE_H
#define SESSION_HANDSHAKE_H

#include "libfedcomm/session/link.h"
#include "topology/token.h"

typedef struct {
    uint32_t version;
    uint32_t ciphers; /* on offer */
    uint8_t digest[GRAPH_DIGEST_BYTES];
    uint64_t incarnation;
    uint64_t known_incarnation; /* of the other end, or 0 */
    uint64_t allowance;
    uint32_t catalogue;
    double timeout; /* seconds of silence that it bears */
    uint64_t machine;
    doorway doorway;
    bool is_elastic;
    uint32_t sender, receiver; /* their places in its overlay */
} greeting;

/* A pass that was sealed for our key. */
typedef struct {
    noise_handshake state; /* with the dialler's key */
    uint32_t claimed_node, lane, ciphers;
    bool is_check;   /* from `fedcomm check`, which never confirms to a node */
    bool has_ticket; /* it is a guest's, for the porch */
    uint8_t ticket[TICKET_BYTES];
} gate_pass;

/* As the lane of a pass, it says `is_check`. */
enum { CHECK_LANE = 1 << 16 };

/* Writers return NULL on failure. `allowance` is what this end takes without credit. */

/* `ticket` may be NULL. A lack of memory fails the node; any other failure is of the peer's key. */
block *handshake_write_pass(noise_handshake *state, node *n, uint32_t peer, uint32_t lane,
                            const uint8_t *ticket);
bool handshake_read_pass(const node *n, const uint8_t *bytes, size_t length, gate_pass *pass);

block *handshake_write_answer(connection *c, const gate_pass *pass, uint64_t allowance);
bool handshake_read_answer(connection *c, const uint8_t *bytes, size_t length, greeting *theirs);

block *handshake_write_confirmation(connection *c, uint64_t allowance);
bool handshake_read_confirmation(connection *c, const uint8_t *bytes, size_t length,
                                 greeting *theirs);

#endif
