/* Routes are by distance vectors: each agent's heartbeat says how far it is from every other. */
#include "agents/jobs/mail.h"

#include <sodium.h>
#include <stdlib.h>

#include "agents/jobs/bounds.h"
#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/security/hmac.h"
#include "topology/json_text.h"

enum { PULSE, LETTER };
enum { TOO_FAR = 64, PULSES_A_TIMEOUT = 4, LONG_LETTER = 128 << 10, MOST_UNSENT = 64 << 20 };
/* A letter's head: its kind, the lines that it may still cross, its two ends and a nonce. */
enum { NONCE_AT = 6, HEAD_BYTES = NONCE_AT + crypto_secretbox_NONCEBYTES };
enum { LETTER_OVERHEAD = HEAD_BYTES + crypto_secretbox_MACBYTES };
#define LEAST_PULSE_SECONDS 0.05
#define KEY_PURPOSE "fedcomm letters 1"

static uint32_t node_count(const mail *m)
{
    return m->exchange->home->fleet.node_count;
}

static uint32_t self(const mail *m)
{
    return m->exchange->home->self;
}

/* Each direction has a key of its own, so that no letter can be sent back to its writer. Noise
 * has the same shared secret, so it is used as there: only in HMAC-SHA256, under another key. */
static void derive(const uint8_t *shared, const uint8_t *writer, uint8_t key[KEY_BYTES])
{
    uint8_t label[sizeof KEY_PURPOSE + KEY_BYTES];
    put_bytes(put_bytes(label, KEY_PURPOSE, sizeof KEY_PURPOSE), writer, KEY_BYTES);
    crypto_hash_sha256(key, label, sizeof label);
    hmac(key, key, shared, KEY_BYTES);
}

static void find_keys(const agent_home *h, uint32_t site, mail_route *route)
{
    uint8_t shared[KEY_BYTES] = {0};
    const uint8_t *theirs = h->fleet.nodes[site].key;
    route->has_keys = crypto_scalarmult_curve25519(shared, h->key.secret, theirs) == 0;
    derive(shared, h->key.public_key, route->to_key);
    derive(shared, theirs, route->from_key);
    sodium_memzero(shared, sizeof shared);
}

fc_status mail_open(mail *m, exchange *x, fc_error *error)
{
    *m = (mail){.exchange = x, .own_letters = json_array()};
    m->too_far = (uint8_t)FC_MIN(node_count(m), (uint32_t)TOO_FAR);
    m->routes = fc_zeroed(node_count(m), sizeof *m->routes);
    m->pulse = fc_zeroed(1 + node_count(m), 1);
    if (!m->routes || !m->pulse || !m->own_letters)
        return fc_out_of_memory(error);
    for (uint32_t n = 0; n < node_count(m); n++) {
        m->routes[n].distance = n == self(m) ? 0 : m->too_far;
        m->routes[n].lost = clock_now();
        if (n != self(m) && home_trusts(x->home, n))
            find_keys(x->home, n, &m->routes[n]);
    }
    return FC_OK;
}

void mail_close(mail *m)
{
    for (uint32_t n = 0; m->routes && n < node_count(m); n++) {
        free(m->routes[n].offered);
        sodium_memzero(&m->routes[n], sizeof m->routes[n]);
    }
    free(m->routes);
    free(m->pulse);
    json_decref(m->own_letters);
}

bool mail_reaches(const mail *m, uint32_t site)
{
    return m->routes[site].distance < m->too_far;
}

static size_t bytes_unsent(const exchange *x)
{
    size_t bytes = 0;
    for (size_t i = 0; i < x->contact_count; i++)
        bytes += x->contacts[i]->node != NO_NODE ? x->contacts[i]->circuit.unsent_length : 0;
    return bytes;
}

/* A long letter to every host goes out in batches, as it is repeated. */
static void pass_on(mail *m, uint32_t to, const uint8_t *bytes, size_t length)
{
    contact *line = mail_reaches(m, to) ? m->exchange->peers[m->routes[to].via].line : NULL;
    if (line && (length <= LONG_LETTER || bytes_unsent(m->exchange) < MOST_UNSENT))
        circuit_send(&line->circuit, bytes, length);
}

void mail_send(mail *m, uint32_t to, json_t *letter)
{
    if (to == self(m)) {
        json_array_append_new(m->own_letters, letter);
        return;
    }
    char *text = letter && m->routes[to].has_keys ? json_dumps(letter, JSON_COMPACT) : NULL;
    size_t length = text ? strlen(text) : 0;
    uint8_t *bytes = text ? malloc(LETTER_OVERHEAD + length) : NULL;
    if (bytes) {
        put_fixed(put_fixed(put_bytes(bytes, (uint8_t[]){LETTER, TOO_FAR}, 2), self(m), 2), to, 2);
        randombytes_buf(bytes + NONCE_AT, crypto_secretbox_NONCEBYTES);
        crypto_secretbox_easy(bytes + HEAD_BYTES, (uint8_t *)text, length, bytes + NONCE_AT,
                              m->routes[to].to_key);
        pass_on(m, to, bytes, LETTER_OVERHEAD + length);
    }
    free(bytes);
    free(text);
    json_decref(letter);
}

static json_t *take_letter(mail *m, byte_reader message, uint32_t *from)
{
    size_t length = bytes_left(&message);
    byte_reader head = message;
    get_bytes(&head, 1);
    uint64_t reach = get_fixed(&head, 1);
    *from = (uint32_t)get_fixed(&head, 2);
    uint32_t to = (uint32_t)get_fixed(&head, 2);
    uint8_t *copy = length >= LETTER_OVERHEAD && *from < node_count(m) && to < node_count(m)
                        ? malloc(length)
                        : NULL;
    json_t *letter = NULL;
    if (copy && to != self(m) && reach > 1) {
        put_bytes(copy, message.at, length);
        copy[1]--;
        pass_on(m, to, copy, length);
    } else if (copy && to == self(m) && m->routes[*from].has_keys &&
               crypto_secretbox_open_easy(copy, message.at + HEAD_BYTES, length - HEAD_BYTES,
                                          message.at + NONCE_AT, m->routes[*from].from_key) == 0) {
        letter = json_parse((char *)copy, length - LETTER_OVERHEAD, 0, NULL);
    }
    free(copy);
    return letter;
}

json_t *mail_take(mail *m, uint32_t neighbour, byte_reader message, uint32_t *from)
{
    size_t length = bytes_left(&message), count = node_count(m);
    if (length > 0 && message.at[0] == LETTER)
        return take_letter(m, message, from);
    uint8_t **offered = &m->routes[neighbour].offered;
    if (length != 1 + count || message.at[0] != PULSE ||
        (*offered && memcmp(*offered, message.at + 1, count) == 0) ||
        !(*offered || (*offered = malloc(count))))
        return NULL;
    memcpy(*offered, message.at + 1, count);
    m->has_news = true;
    return NULL;
}

json_t *mail_take_own(mail *m)
{
    json_t *letter = json_incref(json_array_get(m->own_letters, 0));
    json_array_remove(m->own_letters, 0);
    return letter;
}

/* A line of its own always wins, whatever others claim. */
static bool choose_route(mail *m, uint32_t to)
{
    mail_route *route = &m->routes[to];
    uint32_t distance = m->too_far, via = to;
    for (uint32_t n = 0; n < node_count(m); n++) {
        const uint8_t *offered = m->routes[n].offered;
        uint32_t through = !offered ? TOO_FAR : n == to ? 1 : 1U + FC_MAX(offered[to], 1U);
        via = through < distance ? n : via;
        distance = FC_MIN(distance, through);
    }
    bool has_changed = distance != route->distance || via != route->via;
    route->lost = mail_reaches(m, to) ? clock_now() : route->lost;
    route->distance = (uint8_t)distance;
    route->via = via;
    return has_changed;
}

/* A neighbour is not offered the routes that lead through itself. */
static void send_pulse(mail *m, contact *to)
{
    m->pulse[0] = PULSE;
    for (uint32_t n = 0; n < node_count(m); n++)
        m->pulse[1 + n] =
            n != self(m) && m->routes[n].via == to->node ? TOO_FAR : m->routes[n].distance;
    circuit_send(&to->circuit, m->pulse, 1 + node_count(m));
    to->has_routes = true;
}

void mail_tend(mail *m)
{
    const exchange *x = m->exchange;
    for (uint32_t n = 0; n < node_count(m); n++) {
        if (m->routes[n].offered && !x->peers[n].line) {
            free(m->routes[n].offered);
            m->routes[n].offered = NULL;
            m->has_news = true;
        }
    }
    for (uint32_t n = 0; m->has_news && n < node_count(m); n++)
        if (m->routes[n].has_keys && choose_route(m, n))
            m->next_pulse = FC_MIN(m->next_pulse, m->last_pulse + LEAST_PULSE_SECONDS);
    m->has_news = false;

    double now = clock_now();
    bool is_due = now >= m->next_pulse;
    for (size_t i = 0; i < x->contact_count; i++) {
        contact *c = x->contacts[i];
        if (c->node != NO_NODE && c->circuit.is_open && (is_due || !c->has_routes))
            send_pulse(m, c);
    }
    if (is_due) {
        m->last_pulse = now;
        m->next_pulse = now + FC_MIN(x->home->peer_timeout / PULSES_A_TIMEOUT, 1.0);
    }
}
