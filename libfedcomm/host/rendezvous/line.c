#include "libfedcomm/host/rendezvous/line.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "libfedcomm/host/rendezvous/sockets.h"
#include "libfedcomm/security/hmac.h"
#include "libfedcomm/transport/regions.h"

typedef enum { FOR_KNOCK, FOR_APPLICATION, FOR_VERDICT } purpose;

void line_close(line *l)
{
    close_descriptor(&l->socket);
    cipher_free(l->out);
    cipher_free(l->in);
    free(l->body);
    *l = (line){.socket = -1};
}

static void derive(uint8_t out[KEY_BYTES], const uint8_t *secret, purpose use, const uint8_t *knock,
                   const uint8_t *challenge)
{
    static const char label[] = "fedcomm rendezvous";
    uint8_t input[sizeof label + 1 + NONCE_BYTES + NONCE_BYTES] = {0};
    uint8_t *at = put_fixed(put_bytes(input, label, sizeof label), use, 1);
    at = put_bytes(at, knock, NONCE_BYTES);
    if (challenge)
        put_bytes(at, challenge, NONCE_BYTES);
    hmac(out, secret, input, sizeof input);
}

void knock_make(const uint8_t secret[KEY_BYTES], uint8_t knock[KNOCK_BYTES])
{
    randombytes_buf(knock, NONCE_BYTES);
    derive(knock + NONCE_BYTES, secret, FOR_KNOCK, knock, NULL);
}

bool knock_is_good(const uint8_t secret[KEY_BYTES], const uint8_t knock[KNOCK_BYTES])
{
    uint8_t expected[KEY_BYTES];
    derive(expected, secret, FOR_KNOCK, knock, NULL);
    return sodium_memcmp(expected, knock + NONCE_BYTES, KEY_BYTES) == 0;
}

bool line_take_keys(line *l, const uint8_t secret[KEY_BYTES], const uint8_t knock[KNOCK_BYTES],
                    const uint8_t challenge[NONCE_BYTES], bool has_knocked)
{
    uint8_t key[KEY_BYTES];
    derive(key, secret, has_knocked ? FOR_APPLICATION : FOR_VERDICT, knock, challenge);
    l->out = cipher_new(CIPHER_CHACHA20_POLY1305, key);
    derive(key, secret, has_knocked ? FOR_VERDICT : FOR_APPLICATION, knock, challenge);
    l->in = cipher_new(CIPHER_CHACHA20_POLY1305, key);
    sodium_memzero(key, sizeof key);
    l->lacked_memory |= !l->out || !l->in;
    return l->out && l->in;
}

static bool must_wait(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static bool send_all(int socket, const uint8_t *bytes, size_t length, double deadline)
{
    for (size_t done = 0; done < length;) {
        ssize_t sent = send(socket, bytes + done, length - done, MSG_NOSIGNAL);
        if (sent > 0)
            done += (size_t)sent;
        else if (!must_wait(sent) || !socket_await(socket, POLLOUT, deadline))
            return false;
    }
    return true;
}

bool line_send(line *l, const uint8_t *bytes, size_t length, double deadline)
{
    size_t body_length = length + (l->out ? cipher_tag_size(l->out) : 0);
    uint8_t *message = malloc(LINE_HEADER_BYTES + body_length);
    l->lacked_memory |= !message;
    if (!message)
        return false;
    uint8_t *body = put_fixed(message, body_length, LINE_HEADER_BYTES);
    if (l->out)
        cipher_seal(l->out, 0, NULL, 0, bytes, length, body);
    else
        memcpy(body, bytes, length);
    bool sent = send_all(l->socket, message, LINE_HEADER_BYTES + body_length, deadline);
    free(message);
    return sent;
}

/* `part` stands for the bytes of the message from `start` on. */
static line_news fill(line *l, uint8_t *part, size_t start, size_t length)
{
    while (l->received < start + length) {
        size_t done = l->received - start;
        ssize_t got = recv(l->socket, part + done, length - done, 0);
        if (got <= 0)
            return must_wait(got) ? LINE_WAITING : LINE_BROKEN;
        l->received += (size_t)got;
    }
    return LINE_MESSAGE;
}

line_news line_receive(line *l, size_t most, byte_reader *message)
{
    if (l->received == 0) {
        free(l->body);
        l->body = NULL;
    }
    line_news news = fill(l, l->header, 0, LINE_HEADER_BYTES);
    if (news != LINE_MESSAGE)
        return news;
    byte_reader header = read_bytes(l->header, LINE_HEADER_BYTES);
    size_t length = get_fixed(&header, LINE_HEADER_BYTES), tag = l->in ? cipher_tag_size(l->in) : 0;
    if (length < tag || length - tag > most)
        return LINE_BROKEN;
    if (!l->body)
        l->body = malloc(length + 1);
    l->lacked_memory |= !l->body;
    news = l->body ? fill(l, l->body, LINE_HEADER_BYTES, length) : LINE_BROKEN;
    if (news != LINE_MESSAGE)
        return news;
    l->received = 0;
    *message = read_bytes(l->body, length - tag);
    bool is_good = !l->in || cipher_open(l->in, 0, NULL, 0, l->body, length - tag, l->body);
    return is_good ? LINE_MESSAGE : LINE_BROKEN;
}
