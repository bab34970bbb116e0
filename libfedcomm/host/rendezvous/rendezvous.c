#include "libfedcomm/host/rendezvous/rendezvous.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "libfedcomm/host/rendezvous/meeting.h"
#include "libfedcomm/host/rendezvous/secret.h"
#include "libfedcomm/host/rendezvous/sockets.h"

static fc_status read_address(const char *name, const char *text, parsed_address *out,
                              fc_error *error)
{
    fc_error cause;
    return address_parse(text, out, &cause) == FC_OK
               ? FC_OK
               : fc_fail(error, FC_CONFIG, "%s: %s", name, cause.text);
}

static fc_status choose_proxy(const char *text, meeting *m, fc_error *error)
{
    fc_status status = proxy_parse(text, &m->proxy, error);
    if (m->place.rank == 0 || !proxy_serves(&m->proxy, m->venue.host))
        m->proxy.kind = PROXY_NONE;
    return status;
}

/* Behind a proxy it only dials out. */
static fc_status choose_address(const char *given, meeting *m, identity *who, fc_error *error)
{
    if (given ? text_same_letters(given, "none")
              : m->place.size == 1 || m->proxy.kind != PROXY_NONE)
        return FC_OK;
    if (given)
        return read_address("FEDCOMM_ADDRESS", given, &m->own.address, error);
    who->held_port = socket_hold_port(&m->own.address.port);
    return who->held_port >= 0 ? FC_OK : fc_fail_system(error, errno, "cannot find a free port");
}

static fc_status exchange(meeting *m, fc_error *error)
{
    m->roster = fc_zeroed(m->place.size, sizeof *m->roster);
    if (!m->roster)
        return fc_out_of_memory(error);
    if (m->place.size > 1)
        return m->place.rank == 0 ? meeting_hold(m, error) : meeting_attend(m, error);
    m->roster[0] = m->own;
    return FC_OK;
}

fc_status rendezvous(const settings *s, graph *overlay, identity *who, fc_error *error)
{
    meeting m = {.deadline = clock_now() + s->node.connect_timeout, .interrupt = s->interrupt};
    key_generate(&who->key);
    memcpy(m.own.key.bytes, who->key.public_key, KEY_BYTES);
    bool failed = launch_read(s, "FEDCOMM_RENDEZVOUS is set", &m.place, error) ||
                  read_address("FEDCOMM_RENDEZVOUS", s->rendezvous, &m.venue, error) ||
                  secret_read(s->secret, m.secret, error) || choose_proxy(s->proxy, &m, error) ||
                  choose_address(s->address, &m, who, error) || exchange(&m, error) ||
                  roster_to_graph(m.roster, m.place.size, overlay, error);
    who->self = m.place.rank;
    if (failed && is_interrupted(s->interrupt))
        fail_for_interrupt(error);
    free(m.roster);
    sodium_memzero(&m, sizeof m);
    return failed ? error->status : FC_OK;
}
