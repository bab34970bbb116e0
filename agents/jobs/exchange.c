#include "agents/jobs/exchange.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "agents/jobs/bounds.h"
#include "agents/jobs/warrant.h"
#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/host/rendezvous/sockets.h"
#include "libfedcomm/transport/regions.h"
#include "topology/hops.h"

enum { MOST_STRANGERS = 32, MOST_SUBMITTERS = 64, MESSAGES_A_TURN = 64, ACCEPTS_A_TURN = 16 };
enum { SPARE_DESCRIPTORS = 32 };
#define DEAF_SECONDS 0.25
#define STRANGER_SECONDS 10.0
#define SUBMITTER_SECONDS 60.0 /* of silence */
#define STALL_SECONDS 5.0      /* of silence in a long request, for whose room another waits */
#define FIRST_PAUSE 0.1
#define LONGEST_PAUSE 2.0

_Static_assert((int)LOGIN_BYTES == (int)CIRCUIT_PASS_BYTES, "a submitter's pass is its login");

static fc_status listen_at(exchange *x, const char *host, uint16_t port, bool may_be_taken,
                           fc_error *error)
{
    parsed_address at = {.port = port};
    snprintf(at.host, sizeof at.host, "%s", host);
    int listener = socket_listen(&at);
    if (listener >= 0)
        x->listeners[x->listener_count++] = listener;
    else if (!may_be_taken || errno != EADDRINUSE)
        return fc_fail_system(error, errno, "cannot listen at %s", address_format(host, port).text);
    return FC_OK;
}

static fc_status listen_all(exchange *x, fc_error *error)
{
    const graph_node *self = &x->home->fleet.nodes[x->home->self];
    const parsed_address *extra = &x->home->policy.listen;
    fc_status status = extra->port ? listen_at(x, extra->host, extra->port, false, error) : FC_OK;
    for (size_t i = 0; i < self->address_count && status == FC_OK; i++) {
        bool is_repeated = false; /* a name listens on every interface */
        for (size_t j = 0; j < i; j++)
            is_repeated |= self->addresses[j].port == self->addresses[i].port;
        status = listen_at(x, self->addresses[i].host, self->addresses[i].port, is_repeated, error);
    }
    return status;
}

/* Beside its circuits, it holds a port for each run and each task. */
static fc_status check_descriptors(const exchange *x, size_t circuits, fc_error *error)
{
    struct rlimit most;
    size_t needed = circuits + (1 + ACCEPTS_A_TURN) * x->listener_count + JOBS_MOST_OPEN +
                    x->home->policy.slots + SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &most) != 0 || needed <= most.rlim_cur)
        return FC_OK;
    return fc_fail(error, FC_SYSTEM,
                   "this agent needs %zu file descriptors, and may open %zu; raise `ulimit -n`",
                   needed, (size_t)most.rlim_cur);
}

fc_status exchange_open(exchange *x, agent_home *home, fc_error *error)
{
    *x = (exchange){.home = home};
    hop *hops;
    uint32_t count;
    if (hops_of_node(&home->fleet, home->self, &hops, &count, error) != FC_OK)
        return error->status;
    x->most_strangers = MOST_STRANGERS + count;
    size_t lasting = x->most_strangers + MOST_SUBMITTERS + 2 * (size_t)count;
    size_t most = lasting + ACCEPTS_A_TURN * FC_COUNT(x->listeners);
    x->peers = fc_zeroed(home->fleet.node_count, sizeof *x->peers);
    x->contacts = fc_zeroed(most, sizeof *x->contacts);
    x->polled = fc_zeroed(most + FC_COUNT(x->listeners), sizeof *x->polled);
    for (uint32_t i = 0; i < count && x->peers; i++)
        x->peers[hops[i].to].is_neighbour = home_trusts(home, hops[i].to);
    free(hops);
    if (!x->peers || !x->contacts || !x->polled)
        return fc_out_of_memory(error);
    return listen_all(x, error) || check_descriptors(x, lasting, error) ? error->status : FC_OK;
}

void exchange_close(exchange *x)
{
    fc_error unused;
    for (uint32_t n = 0; x->peers && n < x->home->fleet.node_count; n++)
        if (x->peers[n].call)
            close_descriptor(&(int){calling_end(x->peers[n].call, &unused)});
    for (size_t i = 0; i < x->contact_count; i++) {
        circuit_free(&x->contacts[i]->circuit);
        free(x->contacts[i]);
    }
    for (size_t i = 0; i < x->listener_count; i++)
        close_descriptor(&x->listeners[i]);
    free(x->peers);
    free(x->contacts);
    free(x->polled);
}

static void tell_of_no_memory(const exchange *x)
{
    home_log(x->home, LOG_ERROR, "it drops a connection: out of memory");
}

static contact *add_contact(exchange *x, int socket, uint32_t dialled)
{
    contact *c = malloc(sizeof *c);
    if (!c) {
        tell_of_no_memory(x);
        close_descriptor(&socket);
        return NULL;
    }
    *c = (contact){.born = clock_now(), .node = dialled, .is_dialled = dialled != NO_NODE};
    const agent_home *h = x->home;
    uint8_t pass[CIRCUIT_PASS_BYTES] = {0};
    memcpy(pass, h->digest, sizeof h->digest);
    if (c->is_dialled)
        circuit_dial(&c->circuit, socket, &h->key, h->fleet.nodes[dialled].key, pass);
    else
        circuit_accept(&c->circuit, socket, &h->key);
    return x->contacts[x->contact_count++] = c;
}

/* And once more for a mismatch, as when a neighbour that was away is back with another version. */
static void complain_once(exchange *x, uint32_t site, fc_status kind, const char *why)
{
    fc_error *trouble = &x->peers[site].trouble;
    if (trouble->status == FC_MISMATCH)
        kind = FC_MISMATCH;
    if (trouble->status != kind && !x->peers[site].line)
        home_log(x->home, LOG_WARN, "no line to %s: %s", home_name_of(x->home, site), why);
    fc_fail(trouble, kind, "%s", why);
}

/* A neighbour shows the digest of its overlay, since letters name nodes by number. */
static void judge_pass(exchange *x, contact *c, const uint8_t *pass)
{
    const agent_home *h = x->home;
    const uint8_t *key = c->circuit.handshake.remote_static;
    c->node = graph_find_key(&h->fleet, key);
    bool is_welcome =
        c->node == NO_NODE
            ? login_open(pass, &h->policy, key, h->key.public_key, &c->submitter)
            : x->peers[c->node].is_neighbour && !memcmp(pass, h->digest, sizeof h->digest);
    if (is_welcome) {
        circuit_admit(&c->circuit);
        return;
    }
    if (c->node != NO_NODE)
        complain_once(x, c->node, FC_MISMATCH, "it has another overlay, or a revoked key");
    circuit_close(&c->circuit);
}

/* A neighbour dials again only when it has given its last circuit up. */
static void settle_in(exchange *x, contact *c)
{
    size_t submitters = 0;
    for (size_t i = 0; i < x->contact_count; i++) {
        contact *other = x->contacts[i];
        if (other == c || other->node != c->node || !other->circuit.is_open)
            continue;
        if (c->node == NO_NODE)
            submitters++;
        else if (other->is_dialled == c->is_dialled)
            circuit_close(&other->circuit);
    }
    if (submitters >= MOST_SUBMITTERS)
        circuit_close(&c->circuit);
}

static bool holds_room_of(const contact *other, const contact *c)
{
    return other != c && c->node == NO_NODE && other->node == NO_NODE &&
           other->circuit.held > JOBS_SHORT_MESSAGE &&
           memcmp(&other->submitter, &c->submitter, sizeof c->submitter) == 0;
}

/* A key's long requests share the room of the longest, however many connections it has. */
static size_t room_for(const exchange *x, const contact *c)
{
    size_t held = 0;
    for (size_t i = 0; i < x->contact_count; i++)
        held += holds_room_of(x->contacts[i], c) ? x->contacts[i]->circuit.held : 0;
    if (held == 0)
        return SIZE_MAX;
    return JOBS_MOST_MESSAGE - FC_MIN(held, (size_t)(JOBS_MOST_MESSAGE - JOBS_SHORT_MESSAGE));
}

static void make_room_for(exchange *x, const contact *c, double now)
{
    for (size_t i = 0; i < x->contact_count; i++)
        if (holds_room_of(x->contacts[i], c) && now > x->contacts[i]->circuit.heard + STALL_SECONDS)
            circuit_close(&x->contacts[i]->circuit);
}

static void attend(exchange *x, contact *c, exchange_listener *take, void *context)
{
    circuit_flush(&c->circuit);
    c->circuit.room = room_for(x, c);
    /* A submitter that reads no answers gets no more. */
    for (int i = 0; i < MESSAGES_A_TURN && (c->node != NO_NODE || !c->circuit.unsent_length); i++) {
        byte_reader message;
        circuit_news news = circuit_receive(&c->circuit, &message);
        if (news == CIRCUIT_QUIET)
            break;
        if (news == CIRCUIT_KNOCKED)
            judge_pass(x, c, message.at);
        else if (news == CIRCUIT_OPENED)
            settle_in(x, c);
        else
            take(context, c, message);
    }
}

static bool is_stale(const exchange *x, const contact *c, double now)
{
    if (!c->circuit.is_open)
        return now > c->born + STRANGER_SECONDS;
    if (c->node != NO_NODE)
        return now > c->circuit.heard + x->home->peer_timeout;
    return now > c->circuit.heard + SUBMITTER_SECONDS ||
           !policy_submitter(&x->home->policy, &c->submitter);
}

static void drop(exchange *x, contact *c)
{
    fleet_peer *peer = c->node != NO_NODE ? &x->peers[c->node] : NULL;
    fc_error why;
    if (c->circuit.lacked_memory)
        tell_of_no_memory(x);
    if (peer && peer->line == c) {
        home_log(x->home, LOG_INFO, "a line to %s has ended", home_name_of(x->home, c->node));
        peer->line = NULL;
    } else if (peer && circuit_compare_versions(&c->circuit, &why) != FC_OK) {
        complain_once(x, c->node, why.status, why.text);
    } else if (peer && peer->dialled == c && !c->circuit.in) {
        complain_once(x, c->node, FC_PEER_LOST, "it runs no jobs, or has another key or overlay");
    }
    if (peer && peer->dialled == c)
        peer->dialled = NULL;
    circuit_free(&c->circuit);
    free(c);
}

static void sweep(exchange *x, double now)
{
    size_t strangers = 0, kept = 0;
    for (size_t i = x->contact_count; i-- > 0;) {
        contact *c = x->contacts[i];
        bool is_stranger = c->circuit.socket >= 0 && !c->circuit.is_open && !c->is_dialled;
        if (is_stale(x, c, now) || (is_stranger && ++strangers > x->most_strangers))
            circuit_close(&c->circuit);
        if (c->circuit.is_open && circuit_lacks_room(&c->circuit))
            make_room_for(x, c, now);
    }
    for (size_t i = 0; i < x->contact_count; i++) {
        if (x->contacts[i]->circuit.socket < 0)
            drop(x, x->contacts[i]);
        else
            x->contacts[kept++] = x->contacts[i];
    }
    x->contact_count = kept;
    for (size_t i = 0; i < kept; i++) {
        contact *c = x->contacts[i];
        if (c->node == NO_NODE || !c->circuit.is_open || x->peers[c->node].line)
            continue;
        home_log(x->home, LOG_INFO, "it has a line to %s", home_name_of(x->home, c->node));
        x->peers[c->node].line = c;
        x->peers[c->node].pause = 0;
        x->peers[c->node].trouble.status = FC_OK;
    }
}

static void redial(exchange *x, uint32_t site, double now)
{
    fleet_peer *peer = &x->peers[site];
    const graph_node *n = &x->home->fleet.nodes[site];
    if (peer->call && calling_is_over(peer->call)) {
        fc_error why;
        int socket = calling_end(peer->call, &why);
        peer->call = NULL;
        if (socket >= 0)
            peer->dialled = add_contact(x, socket, site);
        else
            complain_once(x, site, FC_PEER_LOST, why.text);
    }
    if (peer->call || peer->line || peer->dialled || now < peer->next_call)
        return;
    double longest = fmin(LONGEST_PAUSE, x->home->peer_timeout / 4);
    peer->pause = fmin(fmax(2 * peer->pause, FIRST_PAUSE), longest);
    peer->next_call = now + peer->pause;
    peer->call = calling_start(&x->home->proxy, &n->addresses[peer->tries++ % n->address_count]);
}

static void accept_callers(exchange *x, int listener)
{
    for (int i = 0; i < ACCEPTS_A_TURN; i++) {
        int socket = socket_accept(listener);
        if (socket < 0) {
            if (errno != EAGAIN) /* the caller still waits, so poll would return at once */
                x->deaf_until = clock_now() + DEAF_SECONDS;
            return;
        }
        add_contact(x, socket, NO_NODE);
    }
}

static struct pollfd awaited_of(const contact *c)
{
    const circuit *line = &c->circuit;
    bool is_held = c->node == NO_NODE && line->unsent_length > 0;
    return (struct pollfd){circuit_lacks_room(line) ? -1 : line->socket,
                           (short)(is_held ? POLLOUT : circuit_events(line)), 0};
}

void exchange_turn(exchange *x, double seconds, exchange_listener *take, void *context)
{
    size_t count = x->contact_count;
    for (size_t i = 0; i < count; i++)
        x->polled[i] = awaited_of(x->contacts[i]);
    bool is_deaf = clock_now() < x->deaf_until;
    for (size_t i = 0; i < x->listener_count; i++)
        x->polled[count + i] = (struct pollfd){is_deaf ? -1 : x->listeners[i], POLLIN, 0};
    int milliseconds = (int)(seconds * 1e3);
    if (poll(x->polled, count + x->listener_count, milliseconds) < 0 && errno != EINTR)
        poll(NULL, 0, milliseconds);
    for (size_t i = 0; i < count; i++)
        if (x->polled[i].revents || circuit_lacks_room(&x->contacts[i]->circuit))
            attend(x, x->contacts[i], take, context);
    sweep(x, clock_now());
    for (size_t i = 0; i < x->listener_count; i++)
        if (x->polled[count + i].revents)
            accept_callers(x, x->listeners[i]);
    for (uint32_t n = 0; n < x->home->fleet.node_count; n++)
        if (x->peers[n].is_neighbour && x->home->fleet.nodes[n].address_count > 0)
            redial(x, n, clock_now());
}
