/* The side of a rendezvous that calls on rank 0, again and again until it has a verdict. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "libfedcomm/host/rendezvous/line.h"
#include "libfedcomm/host/rendezvous/meeting.h"
#include "libfedcomm/host/rendezvous/sockets.h"
#include "libfedcomm/transport/address.h"
#include "libfedcomm/wire/record.h"

/* Seconds. */
#define FIRST_PAUSE 0.005
#define LONGEST_PAUSE 0.5
#define LONGEST_GREETING 5.0
/* A refusal is not authenticated, and may be an earlier job's. */
#define REFUSAL_GRACE 3.0

/* In the order of how much each tells. */
typedef enum {
    NO_NAME,
    NO_CONNECTION,
    NO_CHALLENGE,
    NO_VERDICT,
    REFUSED,
    NO_LOGIN,
    DECIDED
} outcome;

typedef struct {
    meeting *meeting;
    line line;
    outcome furthest;
    parsed_address dialled;
    int cause;         /* the errno of NO_CONNECTION */
    fc_error of_proxy; /* or else what the proxy did */
} attendance;

static void pause_for(double seconds, double deadline)
{
    socket_await(-1, 0, fmin(clock_now() + seconds, deadline));
}

static bool look_up_venue(attendance *a, uint32_t choice)
{
    meeting *m = a->meeting;
    endpoint at;
    lookup_state state = LOOKUP_FOUND;
    if (!endpoint_from_literal(m->venue.host, m->venue.port, &at)) {
        lookup *l = lookup_start(&(graph_address){m->venue.host, m->venue.port}, choice);
        a->line.lacked_memory = !l && errno == ENOMEM;
        if (!l)
            return false;
        while ((state = lookup_poll(l, &at)) == LOOKUP_RUNNING && clock_now() < m->deadline)
            pause_for(FIRST_PAUSE, m->deadline);
        lookup_end(l);
        a->line.lacked_memory = state == LOOKUP_NO_MEMORY;
    }
    return state == LOOKUP_FOUND &&
           address_parse(at.text + strlen("tcp://"), &a->dialled, NULL) == FC_OK;
}

static bool await_message(const meeting *m, line *l, size_t most, double deadline,
                          byte_reader *message)
{
    line_news news;
    while ((news = line_receive(l, most, message)) == LINE_WAITING && clock_now() < deadline &&
           !is_interrupted(m->interrupt))
        socket_await(l->socket, POLLIN, fmin(deadline, clock_now() + INTERRUPT_PERIOD));
    return news == LINE_MESSAGE;
}

static bool apply(const meeting *m, line *l)
{
    roster_entry own = m->own;
    if (!own.address.host[0]) {
        parsed_address near = socket_near_end(l->socket);
        snprintf(own.address.host, sizeof own.address.host, "%s",
                 host_is_loopback(near.host) ? BESIDE_RANK_0 : near.host);
    }
    double patience = fmin(fmax(m->deadline - clock_now(), 0) * 1e3, UINT32_MAX);
    uint32_t fields[APPLICATION_FIELDS] = {WIRE_VERSION, m->place.rank, m->place.size,
                                           (uint32_t)patience};
    uint8_t application[MOST_APPLICATION_BYTES], *at = application;
    for (size_t i = 0; i < APPLICATION_FIELDS; i++)
        at = put_fixed(at, fields[i], FIELD_BYTES);
    return line_send(l, application, (size_t)(put_entry(at, &own) - application), m->deadline);
}

static double soon_for(const meeting *m)
{
    return fmin(clock_now() + LONGEST_GREETING, m->deadline);
}

/* Both give NO_CHALLENGE once the line leads to the venue. */
static outcome dial_directly(attendance *a, uint32_t number)
{
    meeting *m = a->meeting;
    if (!look_up_venue(a, number))
        return NO_NAME;
    a->line.socket = socket_dial(&a->dialled, soon_for(m));
    if (a->line.socket >= 0)
        return NO_CHALLENGE;
    a->line.lacked_memory = errno == ENOMEM;
    if (a->cause == 0 || clock_now() < m->deadline) /* or else it was cut short */
        a->cause = errno;
    return NO_CONNECTION;
}

static outcome dial_through_proxy(attendance *a)
{
    const meeting *m = a->meeting;
    stream way = {.socket = -1, .until = soon_for(m)};
    close_reason reason;
    fc_error detail;
    bool is_through = proxy_connect(&m->proxy, &way, &m->venue, &reason, &detail);
    a->line.socket = way.socket;
    if (is_through)
        return NO_CHALLENGE;
    if (!*a->of_proxy.text || clock_now() < m->deadline)
        a->of_proxy = detail;
    return reason == CLOSED_PROXY_LOGIN ? NO_LOGIN : NO_CONNECTION;
}

static outcome call_on_rank_0(attendance *a, uint32_t number, byte_reader *verdict)
{
    meeting *m = a->meeting;
    line *l = &a->line;
    outcome dialling =
        m->proxy.kind == PROXY_NONE ? dial_directly(a, number) : dial_through_proxy(a);
    if (dialling != NO_CHALLENGE)
        return dialling;
    double soon = soon_for(m);
    uint8_t knock[KNOCK_BYTES];
    byte_reader challenge;
    knock_make(m->secret, knock);
    if (!line_send(l, knock, sizeof knock, soon) ||
        !await_message(m, l, NONCE_BYTES, soon, &challenge))
        return NO_CHALLENGE;
    if (bytes_left(&challenge) < NONCE_BYTES)
        return bytes_left(&challenge) == 0 ? REFUSED : NO_CHALLENGE;
    size_t most = FC_ERROR_TEXT + (size_t)m->place.size * MOST_ENTRY_BYTES;
    return line_take_keys(l, m->secret, knock, challenge.at, true) && apply(m, l) &&
                   await_message(m, l, most, m->deadline + VERDICT_GRACE, verdict)
               ? DECIDED
               : NO_VERDICT;
}

static fc_status read_verdict(meeting *m, byte_reader *verdict, fc_error *error)
{
    fc_status status = (fc_status)get_fixed(verdict, 1);
    if (status != FC_OK)
        return fc_fail(error, status > FC_PENDING && status <= FC_DROPPED ? status : FC_PROTOCOL,
                       "rank 0 reports: %.*s", (int)bytes_left(verdict), (const char *)verdict->at);
    for (roster_entry *e = m->roster; e < m->roster + m->place.size; e++) {
        get_entry(verdict, e);
        /* A proxy on rank 0's machine has made this rank look like one of that machine's. */
        if (m->proxy.kind != PROXY_NONE && host_is_loopback(e->address.host))
            memcpy(e->address.host, m->venue.host, sizeof e->address.host);
    }
    if (verdict->failed)
        return fc_fail(error, FC_PROTOCOL, "rank 0 sent a malformed list of the ranks");
    return FC_OK;
}

static fc_status give_up(const attendance *a, fc_error *error)
{
    const parsed_address *at = &a->meeting->venue;
    address_text venue = address_format(at->host, at->port);
    switch (a->furthest) {
    case NO_NAME:
        return fc_fail(error, FC_TIMEOUT, "FEDCOMM_RENDEZVOUS: the name %s does not resolve",
                       at->host);
    case NO_LOGIN:
        return fc_fail(error, FC_CONFIG, "FEDCOMM_PROXY: %s", a->of_proxy.text);
    case NO_CONNECTION:
        if (*a->of_proxy.text)
            return fc_fail(error, FC_TIMEOUT,
                           "rank 0 was not reached at %s (FEDCOMM_RENDEZVOUS): %s", venue.text,
                           a->of_proxy.text);
        fc_fail_system(error, a->cause,
                       "rank 0 has not started, has gone on without this rank, or is not at %s "
                       "(FEDCOMM_RENDEZVOUS), which is %s from here",
                       venue.text, a->dialled.host);
        return error->status = FC_TIMEOUT;
    case NO_CHALLENGE:
        return fc_fail(error, FC_TIMEOUT,
                       "what listens at %s does not answer as rank 0 would; give "
                       "FEDCOMM_RENDEZVOUS a port of its own",
                       venue.text);
    case REFUSED:
        return fc_fail(error, FC_SECURITY,
                       "rank 0 at %s refused this rank's secret: FEDCOMM_SECRET differs, or "
                       "another job uses that port",
                       venue.text);
    default:
        return fc_fail(error, FC_TIMEOUT, "rank 0 at %s answered, but then stopped or went away",
                       venue.text);
    }
}

fc_status meeting_attend(meeting *m, fc_error *error)
{
    attendance a = {.meeting = m, .line.socket = -1};
    double pause = FIRST_PAUSE, until = m->deadline;
    for (uint32_t number = 0; number == 0 || (clock_now() < until && !is_interrupted(m->interrupt));
         number++) {
        byte_reader verdict;
        outcome result = call_on_rank_0(&a, number, &verdict);
        fc_status status = result == DECIDED ? read_verdict(m, &verdict, error) : FC_PENDING;
        if (a.line.lacked_memory)
            status = fc_out_of_memory(error);
        line_close(&a.line);
        if (status != FC_PENDING)
            return status;
        if (result == REFUSED || result == NO_LOGIN)
            until = fmin(until, clock_now() + (result == REFUSED ? REFUSAL_GRACE : 0));
        a.furthest = result > a.furthest ? result : a.furthest;
        pause_for(pause, until);
        pause = fmin(pause * 1.5, LONGEST_PAUSE);
    }
    return give_up(&a, error);
}
