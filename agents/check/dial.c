/* One try at one address. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agents/check/site.h"
#include "base/clock.h"
#include "base/units.h"

static finding explain_connecting(const site *s, int cause)
{
    fc_error text;
    if (cause == STREAM_UNRESOLVED)
        return finding_of(FOUND_NO_NAME, "the name does not resolve");
    if (cause == ECONNREFUSED)
        return finding_of(FOUND_REFUSED, "the connection is refused");
    if (cause == ETIMEDOUT)
        return finding_of(FOUND_TIMEOUT, "nothing comes back within %s",
                          format_duration(s->options.timeout).text);
    fc_fail_system(&text, cause, "cannot connect");
    bool has_no_route = cause == ENETUNREACH || cause == EHOSTUNREACH || cause == ENETDOWN;
    return finding_of(has_no_route ? FOUND_NO_ROUTE : FOUND_SYSTEM, "%s", text.text);
}

static bool connect_through(const proxy *p, meeting *m, const graph_address *address, finding *f)
{
    static const finding_kind kinds[] = {
        [CLOSED_PROXY_UNREACHABLE] = FOUND_PROXY_UNREACHABLE,
        [CLOSED_PROXY_BROKEN] = FOUND_PROXY_BROKEN,
        [CLOSED_PROXY_LOGIN] = FOUND_PROXY_LOGIN,
        [CLOSED_PROXY_REFUSED] = FOUND_PROXY_REFUSED,
        [CLOSED_BEYOND_PROXY] = FOUND_BEYOND_PROXY,
    };
    parsed_address to = {.port = address->port};
    snprintf(to.host, sizeof to.host, "%s", address->host);
    close_reason reason;
    fc_error detail;
    if (proxy_connect(p, &m->stream, &to, &reason, &detail))
        return true;
    *f = finding_of(kinds[reason], "%s", detail.text);
    return false;
}

static finding explain_handshake(int cause)
{
    switch (cause) {
    case EACCES:
        return finding_of(FOUND_KEY, "fedcomm answers and refuses: its key is not the one listed "
                                     "here, or it does not take this site's");
    case ETIMEDOUT:
        return finding_of(FOUND_SILENCE, "it takes the connection, and does not answer");
    case EBUSY:
        return finding_of(FOUND_SILENCE, "fedcomm answers, and is too busy with others that dial");
    case ECONNRESET:
        return finding_of(FOUND_STRANGER, "it takes the connection, and closes it");
    case ENOKEY:
        return finding_of(FOUND_BAD_FILE, "the key that is listed for it is no valid key");
    case ENOMEM:
        return finding_of(FOUND_SYSTEM, "out of memory");
    default:
        return finding_of(FOUND_STRANGER, "something other than fedcomm answers");
    }
}

static int show_pass(meeting *m)
{
    block *pass =
        handshake_write_pass(&m->connection.handshake, &m->node, m->link.peer, CHECK_LANE, NULL);
    if (!pass)
        return m->node.fault.status == FC_MEMORY ? ENOMEM : ENOKEY;
    zmtp_hello hello = {.pass.length = pass->length};
    memcpy(hello.pass.bytes, pass->data, pass->length);
    block_release(&m->node.pool, pass);
    snprintf(hello.user, sizeof hello.user, CHECK_USER "%u", m->node.self);
    int cause = zmtp_greet(&m->stream, false);
    return cause ? cause : zmtp_enter(&m->stream, &hello);
}

/* The answer is ready by then, and waits only for the empty message. */
static finding shake_hands(meeting *m)
{
    zmtp_message answer;
    greeting theirs;
    int cause = show_pass(m);
    double asked = clock_now();
    if (cause != 0 || (cause = zmtp_send(&m->stream, "", 0)) != 0 ||
        (cause = zmtp_receive(&m->stream, &answer)) != 0)
        return explain_handshake(cause);
    double round_trip = clock_now() - asked;
    if (!handshake_read_answer(&m->connection, answer.bytes, answer.length, &theirs))
        return explain_handshake(EPROTO);
    finding f = meeting_judge(m, &theirs);
    f.round_trip = round_trip;
    if (!f.is_from_node)
        meeting_send(m, handshake_write_confirmation(&m->connection, CHECK_ALLOWANCE));
    return f;
}

finding dial_once(const site *s, uint32_t peer, const graph_address *address, const proxy *through)
{
    meeting *m = meeting_begin(s);
    if (!m)
        return explain_handshake(ENOMEM);
    m->link.peer = peer;
    finding f;
    if (!through) {
        int cause = stream_connect(&m->stream, address->host, address->port);
        f = cause ? explain_connecting(s, cause) : shake_hands(m);
    } else if (connect_through(through, m, address, &f)) {
        f = shake_hands(m);
    }
    meeting_end(m);
    return f;
}
