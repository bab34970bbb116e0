#include "agents/jobs/circuit.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "agents/jobs/bounds.h"
#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/security/sealing.h"
#include "libfedcomm/transport/regions.h"

/* Later versions must keep the prologue and the first two messages, so that both ends can say that
 * they differ. Each of those starts with a byte for the sender's version. */
static const char prologue[] = "fedcomm jobs";

enum { TAG_BYTES = 16, KNOCK_BYTES = 1 + CIRCUIT_PASS_BYTES };
enum { FIRST_BYTES = NOISE_FIRST_OVERHEAD + KNOCK_BYTES, SECOND_BYTES = NOISE_SECOND_OVERHEAD + 1 };

static void begin(circuit *c, int socket, const key_pair *own, const uint8_t *peer)
{
    *c = (circuit){.socket = socket, .heard = clock_now(), .room = SIZE_MAX};
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    noise_begin(&c->handshake, own, peer, prologue, sizeof prologue - 1);
}

void circuit_close(circuit *c)
{
    close_descriptor(&c->socket);
    c->is_open = false;
}

void circuit_free(circuit *c)
{
    circuit_close(c);
    noise_wipe(&c->handshake);
    cipher_free(c->out);
    cipher_free(c->in);
    free(c->body);
    free(c->unsent);
    *c = (circuit){.socket = -1};
}

/* Room for a message's body, or NULL. */
static uint8_t *queue(circuit *c, size_t length)
{
    size_t needed = c->unsent_length + CIRCUIT_HEADER_BYTES + length;
    if (!FC_RESERVE(c->unsent, c->unsent_capacity, needed)) {
        c->lacked_memory = true;
        circuit_close(c);
        return NULL;
    }
    uint8_t *body = put_fixed(c->unsent + c->unsent_length, length, CIRCUIT_HEADER_BYTES);
    c->unsent_length = needed;
    return body;
}

void circuit_flush(circuit *c)
{
    if (c->socket < 0 || c->unsent_length == 0)
        return;
    ssize_t moved = send(c->socket, c->unsent, c->unsent_length, MSG_NOSIGNAL);
    if (moved < 0 && errno != EAGAIN && errno != EINTR)
        circuit_close(c);
    if (moved <= 0)
        return;
    c->bytes_sent += (size_t)moved;
    memmove(c->unsent, c->unsent + moved, c->unsent_length -= (size_t)moved);
    if (c->unsent_length == 0 && c->unsent_capacity > JOBS_SHORT_MESSAGE) {
        free(c->unsent);
        c->unsent = NULL;
        c->unsent_capacity = 0;
    }
}

bool circuit_lacks_room(const circuit *c)
{
    return c->filled == sizeof c->header && !c->body;
}

short circuit_events(const circuit *c)
{
    return c->unsent_length > 0 ? POLLIN | POLLOUT : POLLIN;
}

void circuit_send(circuit *c, const void *bytes, size_t length)
{
    if (!c->is_open || length > JOBS_MOST_MESSAGE || c->unsent_length > JOBS_MOST_MESSAGE)
        return;
    uint8_t *body = queue(c, length + TAG_BYTES);
    if (body)
        cipher_seal(c->out, c->sent++, NULL, 0, bytes, length, body);
    circuit_flush(c);
}

void circuit_dial(circuit *c, int socket, const key_pair *own, const uint8_t peer[KEY_BYTES],
                  const uint8_t pass[CIRCUIT_PASS_BYTES])
{
    begin(c, socket, own, peer);
    key_pair ephemeral;
    key_generate(&ephemeral);
    uint8_t knock[KNOCK_BYTES] = {JOBS_PROTOCOL}, *body = queue(c, FIRST_BYTES);
    memcpy(knock + 1, pass, CIRCUIT_PASS_BYTES);
    if (body && !noise_write_first(&c->handshake, &ephemeral, knock, sizeof knock, body))
        circuit_close(c);
    key_wipe(&ephemeral);
    circuit_flush(c);
}

void circuit_accept(circuit *c, int socket, const key_pair *own)
{
    begin(c, socket, own, NULL);
}

void circuit_admit(circuit *c)
{
    key_pair ephemeral;
    key_generate(&ephemeral);
    uint8_t version = JOBS_PROTOCOL, *body = queue(c, SECOND_BYTES);
    if (body && !(noise_write_second(&c->handshake, &ephemeral, &version, 1, body) &&
                  sealing_begin(&c->handshake, &c->out, &c->in)))
        circuit_close(c);
    key_wipe(&ephemeral);
    circuit_flush(c);
    if (c->their_version != JOBS_PROTOCOL)
        circuit_close(c);
}

fc_status circuit_compare_versions(const circuit *c, fc_error *why)
{
    if (c->their_version == 0 || c->their_version == JOBS_PROTOCOL)
        return FC_OK;
    return fc_fail(why, FC_MISMATCH,
                   "it speaks version %u of the protocol for jobs, and this fedcomm version %u; "
                   "install the same one on both",
                   c->their_version, JOBS_PROTOCOL);
}

static bool fill(circuit *c, uint8_t *bytes, size_t start, size_t end)
{
    while (c->filled < end) {
        ssize_t moved = recv(c->socket, bytes + (c->filled - start), end - c->filled, 0);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            circuit_close(c);
        if (moved <= 0)
            return false;
        c->filled += (size_t)moved;
        c->bytes_received += (size_t)moved;
        c->heard = clock_now();
    }
    return true;
}

static bool is_expected(const circuit *c, size_t length)
{
    if (c->is_open)
        return length >= TAG_BYTES && length <= JOBS_MOST_MESSAGE + TAG_BYTES;
    return length == (c->in ? TAG_BYTES : c->handshake.initiator ? SECOND_BYTES : FIRST_BYTES);
}

/* The length of the body once it is whole, and else 0. */
static size_t read_body(circuit *c)
{
    if (c->filled == 0) {
        free(c->body);
        c->body = NULL;
        c->held = 0;
    }
    if (c->socket < 0 || !fill(c, c->header, 0, sizeof c->header))
        return 0;
    byte_reader header = read_bytes(c->header, sizeof c->header);
    size_t length = get_fixed(&header, sizeof c->header);
    if (!c->body && is_expected(c, length) && length > c->room)
        return 0;
    if (!c->body && !(is_expected(c, length) && (c->body = malloc(length)))) {
        c->lacked_memory = is_expected(c, length);
        circuit_close(c);
        return 0;
    }
    c->held = length;
    if (!fill(c, c->body, sizeof c->header, sizeof c->header + length))
        return 0;
    c->filled = 0;
    return length;
}

circuit_news circuit_receive(circuit *c, byte_reader *message)
{
    size_t length = read_body(c);
    uint8_t payload[KNOCK_BYTES];
    if (length == 0)
        return CIRCUIT_QUIET;
    if (c->in) {
        if (cipher_open(c->in, c->received++, NULL, 0, c->body, length - TAG_BYTES, c->body)) {
            circuit_news news = c->is_open ? CIRCUIT_MESSAGE : CIRCUIT_OPENED;
            c->is_open = true;
            *message = read_bytes(c->body, length - TAG_BYTES);
            return news;
        }
    } else if (c->handshake.initiator) {
        if (noise_read_second(&c->handshake, c->body, length, payload))
            c->their_version = payload[0];
        if (c->their_version == JOBS_PROTOCOL && sealing_begin(&c->handshake, &c->out, &c->in)) {
            c->is_open = true;
            circuit_send(c, "", 0);
            return CIRCUIT_OPENED;
        }
        c->lacked_memory = c->their_version == JOBS_PROTOCOL;
    } else if (noise_read_first(&c->handshake, c->body, length, payload)) {
        c->their_version = payload[0];
        *message = read_bytes(memcpy(c->body, payload + 1, CIRCUIT_PASS_BYTES), CIRCUIT_PASS_BYTES);
        return CIRCUIT_KNOCKED;
    }
    circuit_close(c);
    return CIRCUIT_QUIET;
}
