/* Rank 0's side of a rendezvous. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "libfedcomm/host/rendezvous/line.h"
#include "libfedcomm/host/rendezvous/meeting.h"
#include "libfedcomm/host/rendezvous/sockets.h"
#include "libfedcomm/transport/regions.h"
#include "libfedcomm/wire/record.h"

/* Seconds for which those who are a little late still hear of a mistake. */
#define LINGER 1.5
enum { SPARE_CALLERS = 64, MOST_NAMED = 8 };

typedef enum { CALLER_NONE, CALLER_UNKNOWN, CALLER_CHALLENGED, CALLER_APPLIED } caller_stage;

typedef struct {
    caller_stage stage;
    line line;
    uint64_t serial;
    uint32_t rank; /* if it has a seat; else 0 */
} caller;

typedef struct {
    meeting *meeting;
    int listener;
    caller *callers;
    struct pollfd *polled;
    uint32_t caller_count;
    uint64_t serial;
    const caller **seats;   /* by rank */
    uint32_t seated;        /* rank 0 included */
    parsed_address refused; /* the last who had another secret */
    fc_error mistake;
} hall;

/* The first is the one that everybody hears. */
FC_PRINTF(3, 4) static void note_mistake(hall *h, fc_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (h->mistake.status == FC_OK)
        fc_vfail(&h->mistake, status, format, arguments);
    va_end(arguments);
    h->meeting->deadline = fmin(h->meeting->deadline, clock_now() + LINGER);
}

static void mind_memory(hall *h, const caller *c)
{
    if (c->line.lacked_memory)
        note_mistake(h, FC_MEMORY, "rank 0 is out of memory");
}

static void dismiss(hall *h, caller *c)
{
    mind_memory(h, c);
    if (c->stage != CALLER_NONE)
        line_close(&c->line);
    if (c->rank != 0) {
        h->seats[c->rank] = NULL;
        h->seated--;
    }
    *c = (caller){0};
}

/* Of those from `least` on that have not applied, the oldest of the least advanced; or NULL. */
static caller *least_deserving(hall *h, caller_stage least)
{
    caller *best = NULL;
    for (caller *c = h->callers; c < h->callers + h->caller_count; c++) {
        if (c->stage >= least && c->stage != CALLER_APPLIED &&
            (!best ||
             (c->stage != best->stage ? c->stage < best->stage : c->serial < best->serial)))
            best = c;
    }
    return best;
}

static void let_in(hall *h)
{
    int socket = socket_accept(h->listener);
    if (socket < 0 && errno != EMFILE && errno != ENFILE)
        return;
    caller *c = least_deserving(h, socket < 0 ? CALLER_UNKNOWN : CALLER_NONE);
    if (!c) {
        note_mistake(h, FC_SYSTEM, "rank 0 has too few descriptors for %u ranks; raise `ulimit -n`",
                     h->meeting->place.size);
        close_descriptor(&socket);
        close_descriptor(&h->listener);
        return;
    }
    dismiss(h, c);
    if (socket >= 0)
        *c = (caller){.stage = CALLER_UNKNOWN, .line.socket = socket, .serial = h->serial++};
}

static bool take_knock(hall *h, caller *c, const byte_reader *knock)
{
    const uint8_t *secret = h->meeting->secret;
    uint8_t challenge[NONCE_BYTES];
    if (bytes_left(knock) != KNOCK_BYTES)
        return false;
    randombytes_buf(challenge, sizeof challenge);
    bool is_good = knock_is_good(secret, knock->at);
    if (!is_good)
        h->refused = socket_far_end(c->line.socket);
    c->stage = CALLER_CHALLENGED;
    return line_send(&c->line, challenge, is_good ? sizeof challenge : 0, 0) && is_good &&
           line_take_keys(&c->line, secret, knock->at, challenge, false);
}

static void take_application(hall *h, caller *c, byte_reader *application)
{
    meeting *m = h->meeting;
    uint64_t version = get_fixed(application, FIELD_BYTES);
    uint32_t rank = (uint32_t)get_fixed(application, FIELD_BYTES);
    uint32_t size = (uint32_t)get_fixed(application, FIELD_BYTES);
    double patience = (double)get_fixed(application, FIELD_BYTES) * 1e-3;
    roster_entry entry;
    get_entry(application, &entry);
    parsed_address from = socket_far_end(c->line.socket);
    c->stage = CALLER_APPLIED;
    if (version != WIRE_VERSION) {
        note_mistake(h, FC_MISMATCH, "rank %u, at %s, speaks another version of fedcomm's protocol",
                     rank, from.host);
    } else if (size != m->place.size) {
        note_mistake(h, FC_MISMATCH, "rank %u, at %s, is one of %u ranks, but rank 0 has %s=%u",
                     rank, from.host, size, m->place.size_variable, m->place.size);
    } else if (application->failed || rank == 0 || rank >= size) {
        note_mistake(h, FC_PROTOCOL,
                     "rank %u, at %s, gave an address that cannot be dialled; set FEDCOMM_ADDRESS",
                     rank, from.host);
    } else if (h->seats[rank]) {
        note_mistake(h, FC_MISMATCH,
                     "two processes are rank %u, at %s and at %s; check %s, and that no other job "
                     "has this rendezvous and secret",
                     rank, socket_far_end(h->seats[rank]->line.socket).host, from.host,
                     m->place.rank_variable);
    } else {
        c->rank = rank;
        h->seats[rank] = c;
        h->seated++;
        m->roster[rank] = entry;
        /* So that the first to give up is told who is missing. */
        m->deadline = fmin(m->deadline, clock_now() + patience);
    }
}

/* One that hangs up loses its seat, which it may take again when it has restarted. */
static void hear(hall *h, caller *c)
{
    byte_reader message;
    line_news news = line_receive(&c->line, MOST_APPLICATION_BYTES, &message);
    if (news == LINE_MESSAGE && c->stage == CALLER_CHALLENGED)
        take_application(h, c, &message);
    else if (news == LINE_BROKEN ||
             (news == LINE_MESSAGE && (c->stage == CALLER_APPLIED || !take_knock(h, c, &message))))
        dismiss(h, c);
}

static void take_turn(hall *h)
{
    nfds_t count = 0;
    for (const caller *c = h->callers; c < h->callers + h->caller_count; c++) {
        if (c->stage != CALLER_NONE)
            h->polled[count++] = (struct pollfd){.fd = c->line.socket, .events = POLLIN};
    }
    h->polled[count] = (struct pollfd){.fd = h->listener, .events = POLLIN};
    double left = fmax(h->meeting->deadline - clock_now(), 0);
    if (poll(h->polled, count + 1, (int)ceil(fmin(left, INTERRUPT_PERIOD) * 1e3)) <= 0)
        return;
    const struct pollfd *next = h->polled;
    for (caller *c = h->callers; c < h->callers + h->caller_count; c++) {
        if (c->stage != CALLER_NONE && next++->revents)
            hear(h, c);
    }
    if (next->revents)
        let_in(h);
}

static void note_missing(hall *h)
{
    uint32_t size = h->meeting->place.size, missing = size - h->seated;
    char names[MOST_NAMED * sizeof ", 16384"] = "";
    size_t length = 0;
    for (uint32_t rank = 1, named = 0; rank < size && named < MOST_NAMED; rank++) {
        if (!h->seats[rank])
            length += (size_t)snprintf(names + length, sizeof names - length, "%s%u",
                                       named++ ? ", " : "", rank);
    }
    note_mistake(h, FC_TIMEOUT,
                 "%u of %u ranks did not come to the rendezvous within FEDCOMM_CONNECT_TIMEOUT: "
                 "rank%s %s%s%s%s",
                 missing, size, text_plural(missing), names,
                 missing > MOST_NAMED ? " and more" : "",
                 h->refused.port ? "; a caller with another FEDCOMM_SECRET was refused, from " : "",
                 h->refused.host);
}

/* Rank 0 and those beside it take the address at which a rank on another machine has reached this
 * one. They stay on loopback only if there is no such rank. */
static void locate_own_machine(hall *h)
{
    meeting *m = h->meeting;
    parsed_address here = socket_near_end(h->seats[1]->line.socket);
    for (uint32_t rank = 2; rank < m->place.size && host_is_loopback(here.host); rank++)
        here = socket_near_end(h->seats[rank]->line.socket);
    m->roster[0] = m->own;
    for (roster_entry *e = m->roster; e < m->roster + m->place.size; e++) {
        if (!e->address.host[0] || strcmp(e->address.host, BESIDE_RANK_0) == 0)
            memcpy(e->address.host, here.host, sizeof here.host);
    }
}

/* A rank that does not get it is missed, and named, when the mesh forms. */
static void announce(hall *h, uint8_t *verdict)
{
    const meeting *m = h->meeting;
    uint8_t *at = put_fixed(verdict, h->mistake.status, 1);
    at = put_bytes(at, h->mistake.text, strlen(h->mistake.text));
    for (uint32_t rank = 0; h->mistake.status == FC_OK && rank < m->place.size; rank++)
        at = put_entry(at, &m->roster[rank]);
    for (caller *c = h->callers; c < h->callers + h->caller_count; c++) {
        if (c->stage == CALLER_APPLIED)
            line_send(&c->line, verdict, (size_t)(at - verdict), m->deadline + VERDICT_GRACE);
        mind_memory(h, c);
    }
}

static fc_status preside(hall *h, uint8_t *verdict, fc_error *error)
{
    meeting *m = h->meeting;
    h->listener = socket_listen(&m->venue);
    if (h->listener < 0)
        return fc_fail_system(error, errno, "rank 0 cannot listen at %s (FEDCOMM_RENDEZVOUS)%s",
                              address_format(m->venue.host, m->venue.port).text,
                              errno == EADDRINUSE ? ", where another program or rank 0 does" : "");
    while (h->seated < m->place.size && clock_now() < m->deadline && !is_interrupted(m->interrupt))
        take_turn(h);
    /* Before the verdict, which may bring the ranks back for another communicator. */
    close_descriptor(&h->listener);
    if (h->seated < m->place.size)
        note_missing(h);
    else
        locate_own_machine(h);
    announce(h, verdict);
    if (h->mistake.status != FC_OK)
        *error = h->mistake;
    return h->mistake.status;
}

fc_status meeting_hold(meeting *m, fc_error *error)
{
    uint32_t size = m->place.size, count = size + SPARE_CALLERS;
    hall h = {.meeting = m,
              .callers = fc_zeroed(count, sizeof *h.callers),
              .polled = fc_zeroed(count + 1, sizeof *h.polled),
              .caller_count = count,
              .seats = fc_zeroed(size, sizeof(const caller *)),
              .seated = 1};
    uint8_t *verdict = malloc(FC_ERROR_TEXT + (size_t)size * MOST_ENTRY_BYTES);
    fc_status status = h.callers && h.polled && h.seats && verdict ? preside(&h, verdict, error)
                                                                   : fc_out_of_memory(error);
    for (uint32_t i = 0; h.callers && i < count; i++) {
        if (h.callers[i].stage != CALLER_NONE)
            line_close(&h.callers[i].line);
    }
    free(h.callers);
    free(h.polled);
    free((void *)h.seats);
    free(verdict);
    return status;
}
