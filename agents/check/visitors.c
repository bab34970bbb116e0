/* Those who dial the site's port while the check holds it.
 *
 * A node that was answered would take the check for its peer, and one that was refused would give
 * up. So on nodes it only hangs up, and they dial again.
 */
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "agents/check/site.h"
#include "base/clock.h"
#include "base/text.h"
#include "libfedcomm/transport/thread.h"

enum { MOST_VISITORS = 256 };

typedef struct {
    site *site;
    meeting *meeting;
} visitor;

static checked_link *link_with(const site *s, uint32_t peer)
{
    for (uint32_t i = 0; i < s->report->link_count; i++) {
        if (s->report->links[i].peer == peer)
            return &s->report->links[i];
    }
    return NULL;
}

/* A check's confirmation outweighs a node's bare pass, and that what a dialler only claims. */
static int weight_of(const finding *f)
{
    return !finding_is_final(f) ? 0 : f->is_from_node ? 1 : 2;
}

static void note(site *s, uint32_t peer, finding f)
{
    checked_link *l = link_with(s, peer);
    pthread_mutex_lock(&s->lock);
    if (!l)
        s->stray = finding_of(FOUND_STRAY_DIALLER,
                              "someone who is no known neighbour dialled in: %s", f.detail);
    else if (weight_of(&f) >= weight_of(&l->inward))
        l->inward = f;
    pthread_mutex_unlock(&s->lock);
}

static void answer_check(site *s, meeting *m, const gate_pass *pass)
{
    zmtp_message said;
    greeting theirs;
    if (zmtp_admit(&m->stream) != 0 || zmtp_receive(&m->stream, &said) != 0)
        return;
    block *answer = handshake_write_answer(&m->connection, pass, CHECK_ALLOWANCE);
    double asked = clock_now();
    if (meeting_send(m, answer) != 0 || zmtp_receive(&m->stream, &said) != 0)
        return;
    double round_trip = clock_now() - asked;
    if (!handshake_read_confirmation(&m->connection, said.bytes, said.length, &theirs))
        return;
    finding f = meeting_judge(m, &theirs);
    f.round_trip = round_trip;
    if (m->link.peer != m->node.self)
        note(s, m->link.peer, f);
}

/* Returns whether its key is welcome. */
static bool take_pass(site *s, meeting *m, const gate_pass *pass)
{
    const graph *g = m->node.overlay;
    const uint8_t *key = pass->state.remote_static;
    uint32_t peer = m->link.peer = graph_find_key(g, key);
    if (peer == NO_NODE || graph_revokes(g, key)) {
        note(s, peer == NO_NODE ? pass->claimed_node : peer,
             finding_of(FOUND_THEIR_KEY, "it has the key %s, which this site's overlay %s",
                        key_to_base64(key).text,
                        graph_revokes(g, key) ? "revokes" : "does not list"));
        return false;
    }
    if (peer != m->node.self && !link_with(s, peer)) {
        note(s, peer, finding_of(FOUND_OVERLAY, "%s has a link to here", g->nodes[peer].name));
        return false;
    }
    if (pass->is_check) {
        answer_check(s, m, pass);
    } else {
        finding f = finding_of(FOUND_WORKING, "met its node; overlay and version are not compared");
        f.is_from_node = true;
        note(s, peer, f);
    }
    return true;
}

static uint32_t claimed_by_check(const zmtp_hello *hello)
{
    const char *number = hello->user + strlen(CHECK_USER);
    bool is_check = strncmp(hello->user, CHECK_USER, strlen(CHECK_USER)) == 0 &&
                    text_made_of(number, TEXT_DIGITS);
    return is_check ? (uint32_t)strtoul(number, NULL, 10) : NO_NODE;
}

static void receive_visitor(site *s, meeting *m)
{
    zmtp_hello hello;
    if (zmtp_greet(&m->stream, true) != 0 || zmtp_hear_hello(&m->stream, &hello) != 0)
        return;
    gate_pass pass;
    uint32_t claimed = claimed_by_check(&hello);
    bool is_welcome = handshake_read_pass(&m->node, hello.pass.bytes, hello.pass.length, &pass);
    if (!is_welcome)
        note(s, claimed, finding_of(FOUND_OUR_KEY, "it expects another key at this address"));
    else if (!pass.has_ticket)
        is_welcome = take_pass(s, m, &pass);
    if (!is_welcome && claimed != NO_NODE)
        zmtp_refuse(&m->stream);
    sodium_memzero(&pass, sizeof pass);
}

static void *run_visit(void *argument)
{
    visitor v = *(visitor *)argument;
    free(argument);
    receive_visitor(v.site, v.meeting);
    meeting_end(v.meeting);
    v.site->visitors--;
    return NULL;
}

static bool let_in(site *s, int listener)
{
    visitor *v = s->visitors < MOST_VISITORS ? malloc(sizeof *v) : NULL;
    meeting *m = v ? meeting_begin(s) : NULL;
    if (!m) {
        free(v);
        return false;
    }
    *v = (visitor){s, m};
    s->visitors++;
    pthread_t thread;
    if (stream_accept(&m->stream, listener) == 0 && thread_start(&thread, run_visit, v) == 0) {
        pthread_detach(thread);
        s->last_visit = clock_now();
        return true;
    }
    s->visitors--;
    meeting_end(m);
    free(v);
    return false;
}

void visitors_serve(site *s, int milliseconds)
{
    struct pollfd polled[OVERLAY_MAX_ADDRESSES];
    for (size_t i = 0; i < OVERLAY_MAX_ADDRESSES; i++)
        polled[i] = (struct pollfd){.fd = s->listeners[i], .events = POLLIN};
    poll(polled, OVERLAY_MAX_ADDRESSES, milliseconds);
    for (size_t i = 0; i < OVERLAY_MAX_ADDRESSES; i++) {
        if (polled[i].revents && !let_in(s, polled[i].fd))
            poll(NULL, 0, milliseconds);
    }
}
