/* Asks a proxy for a connection: SOCKS5 (RFC 1928, 1929), or HTTP's CONNECT (RFC 9110, 7617). */
#include <arpa/inet.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "libfedcomm/transport/proxy.h"

enum { SOCKS_VERSION = 5, SOCKS_CONNECT = 1, SOCKS_LOGIN_VERSION = 1 };
enum { METHOD_OPEN = 0, METHOD_PASSWORD = 2 };
enum { ADDRESS_IPV4 = 1, ADDRESS_NAME = 3, ADDRESS_IPV6 = 4 };
enum { SOCKS_GRANTED = 0, SOCKS_FORBIDDEN = 2, SOCKS_UNKNOWN_COMMAND = 7 };
enum { MOST_HTTP_HEAD = 16 << 10 };

typedef struct {
    const proxy *proxy;
    const stream *stream;
    const parsed_address *to;
    close_reason *reason;
    fc_error *detail;
} request;

static bool fail(const request *r, close_reason reason, const char *what_it_did)
{
    const parsed_address *at = &r->proxy->address;
    *r->reason = reason;
    fc_fail(r->detail, FC_SYSTEM, "the proxy at %s %s", address_format(at->host, at->port).text,
            what_it_did);
    return false;
}

static bool fail_as_stranger(const request *r)
{
    return fail(r, CLOSED_PROXY_BROKEN,
                r->proxy->kind == PROXY_HTTP ? "does not answer as an HTTP proxy"
                                             : "does not answer as a SOCKS5 proxy");
}

static bool fail_to_log_in(const request *r)
{
    return fail(r, CLOSED_PROXY_LOGIN,
                *r->proxy->user ? "turned down the user and password" : "wants a login");
}

/* A proxy says nothing while it tries the host. */
static bool fail_to_hear(const request *r, int cause)
{
    return cause == ETIMEDOUT ? fail(r, CLOSED_BEYOND_PROXY, "did not get through in time")
                              : fail_as_stranger(r);
}

static int exchange(const request *r, const void *question, size_t length, uint8_t answer[2])
{
    int cause = stream_write(r->stream, question, length);
    return cause ? cause : stream_read(r->stream, answer, 2);
}

static uint8_t *put_counted(uint8_t *at, const char *text)
{
    size_t length = strlen(text);
    *at++ = (uint8_t)length;
    for (size_t i = 0; i < length; i++)
        *at++ = (uint8_t)text[i];
    return at;
}

static bool socks_log_in(const request *r)
{
    bool has_login = *r->proxy->user;
    uint8_t offer[] = {SOCKS_VERSION, 1 + has_login, METHOD_OPEN, METHOD_PASSWORD}, answer[2];
    if (exchange(r, offer, 3 + has_login, answer) != 0 || answer[0] != SOCKS_VERSION)
        return fail_as_stranger(r);
    if (answer[1] == METHOD_OPEN)
        return true;
    if (answer[1] != METHOD_PASSWORD || !has_login)
        return fail_to_log_in(r);
    uint8_t login[3 + 2 * PROXY_MOST_LOGIN] = {SOCKS_LOGIN_VERSION};
    uint8_t *end = put_counted(put_counted(login + 1, r->proxy->user), r->proxy->password);
    int cause = exchange(r, login, (size_t)(end - login), answer);
    sodium_memzero(login, sizeof login);
    return cause ? fail_as_stranger(r) : answer[1] == 0 || fail_to_log_in(r);
}

static uint8_t *put_socks_address(uint8_t *at, const parsed_address *to)
{
    if (inet_pton(AF_INET, to->host, at + 1) == 1) {
        *at = ADDRESS_IPV4;
        at += 1 + sizeof(struct in_addr);
    } else if (inet_pton(AF_INET6, to->host, at + 1) == 1) {
        *at = ADDRESS_IPV6;
        at += 1 + sizeof(struct in6_addr);
    } else {
        *at = ADDRESS_NAME;
        at = put_counted(at + 1, to->host);
    }
    *at++ = (uint8_t)(to->port >> 8);
    *at++ = (uint8_t)to->port;
    return at;
}

/* The reply ends with the address that the proxy dialled from. */
static bool skip_socks_address(const request *r)
{
    uint8_t head[3], rest[UINT8_MAX + 2]; /* reserved, the kind, and the address's first byte */
    if (stream_read(r->stream, head, sizeof head) != 0)
        return fail_as_stranger(r);
    size_t left = head[1] == ADDRESS_IPV4 ? 3 : head[1] == ADDRESS_IPV6 ? 15 : head[2];
    return stream_read(r->stream, rest, left + 2) == 0 || fail_as_stranger(r);
}

static bool socks_connect(const request *r)
{
    static const char *const failures[] = {
        [1] = "failed to connect, and does not say why",
        [SOCKS_FORBIDDEN] = "has a rule against it",
        [3] = "has no route to that network",
        [4] = "cannot find or reach that host",
        [5] = "had its connection refused",
        [6] = "timed out",
        [SOCKS_UNKNOWN_COMMAND] = "makes no connections",
        [8] = "takes no address of that kind",
    };
    uint8_t question[7 + ADDRESS_MAX_HOST] = {SOCKS_VERSION, SOCKS_CONNECT}, answer[2];
    uint8_t *end = put_socks_address(question + 3, r->to);
    int cause = exchange(r, question, (size_t)(end - question), answer);
    if (cause != 0)
        return fail_to_hear(r, cause);
    uint8_t code = answer[1];
    if (answer[0] != SOCKS_VERSION || code >= FC_COUNT(failures))
        return fail_as_stranger(r);
    if (code == SOCKS_GRANTED)
        return skip_socks_address(r);
    bool is_refusal = code == SOCKS_FORBIDDEN || code >= SOCKS_UNKNOWN_COMMAND;
    return fail(r, is_refusal ? CLOSED_PROXY_REFUSED : CLOSED_BEYOND_PROXY, failures[code]);
}

static int http_ask(const request *r)
{
    struct {
        char login[2 * PROXY_MOST_LOGIN + 2];
        char encoded[sodium_base64_ENCODED_LEN(2 * PROXY_MOST_LOGIN + 2, 1)];
        char text[2048];
    } secret = {0};
    bool has_login = *r->proxy->user;
    snprintf(secret.login, sizeof secret.login, "%s:%s", r->proxy->user, r->proxy->password);
    if (has_login)
        sodium_bin2base64(secret.encoded, sizeof secret.encoded, (uint8_t *)secret.login,
                          strlen(secret.login), sodium_base64_VARIANT_ORIGINAL);
    address_text to = address_format(r->to->host, r->to->port);
    int length = snprintf(secret.text, sizeof secret.text,
                          "CONNECT %s HTTP/1.1\r\nHost: %s%s%s\r\n\r\n", to.text, to.text,
                          has_login ? "\r\nProxy-Authorization: Basic " : "", secret.encoded);
    int cause = stream_write(r->stream, secret.text, (size_t)length);
    sodium_memzero(&secret, sizeof secret);
    return cause;
}

/* A byte at a time, since what follows the empty line is the peer's. */
static bool skip_http_head(const request *r)
{
    int line_ends = 0;
    for (size_t read = 0; line_ends < 2; read++) {
        char next;
        if (read == MOST_HTTP_HEAD || stream_read(r->stream, &next, 1) != 0)
            return fail_as_stranger(r);
        if (next != '\r')
            line_ends = next == '\n' ? line_ends + 1 : 0;
    }
    return true;
}

static bool http_connect(const request *r)
{
    char start[sizeof "HTTP/1.1 200"] = "", what[40];
    const char *digits = start + strlen("HTTP/1.1 ");
    int cause = http_ask(r);
    if (cause != 0 || (cause = stream_read(r->stream, start, sizeof start - 1)) != 0)
        return fail_to_hear(r, cause);
    if (strncmp(start, "HTTP/1.", strlen("HTTP/1.")) != 0 || !text_made_of(digits, TEXT_DIGITS))
        return fail_as_stranger(r);
    long status = strtol(digits, NULL, 10);
    if (status / 100 == 2)
        return skip_http_head(r);
    if (status == 407 || status == 401) /* tinyproxy's answer to a wrong password */
        return fail_to_log_in(r);
    snprintf(what, sizeof what, "answered with status %ld", status);
    return fail(r, status >= 500 && status != 501 ? CLOSED_BEYOND_PROXY : CLOSED_PROXY_REFUSED,
                what);
}

bool proxy_connect(const proxy *p, stream *s, const parsed_address *to, close_reason *reason,
                   fc_error *detail)
{
    request r = {p, s, to, reason, detail};
    double until = s->until;
    s->until = (clock_now() + until) / 2;
    int cause = stream_connect(s, p->address.host, p->address.port);
    s->until = until;
    if (cause == 0)
        return p->kind == PROXY_HTTP ? http_connect(&r) : socks_log_in(&r) && socks_connect(&r);
    fc_error why = {.text = "has a name that does not resolve"};
    if (cause != STREAM_UNRESOLVED)
        fc_fail_system(&why, cause, "cannot be reached");
    return fail(&r, CLOSED_PROXY_UNREACHABLE, why.text);
}
