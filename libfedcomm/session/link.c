#include "libfedcomm/session/link.h"

#include <assert.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static_assert(2 * MAX_LANES <= FRAME_MAX_ACKS, "one frame acknowledges every connection");

/* Time for an acknowledgement that is not urgent to find a frame that goes anyway. */
#define ACK_DELAY 100e-3
/* What a frame costs on a connection with empty queues, beside the waits on the others. */
#define LEAST_WAIT 1e-3
#define TOLERATED_WAIT 20e-3
/* Just under what lockstep lets a transfer lead by, all of which queues at the slowest link. */
#define BACKLOG_WAIT 15e-3

void link_init(peer_link *l, node *n, uint32_t peer, path_kind path)
{
    *l = (peer_link){
        .node = n, .peer = peer, .last_heard = n->now, .held_since = INFINITY, .ack_due = INFINITY};
    while (l->incarnation == 0)
        randombytes_buf(&l->incarnation, sizeof l->incarnation);
    pacer_init(&l->pacer, n->now, path);
}

static void forget_frames(connection *c, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        c->link->in_flight -= c->unacked[i].sealed->length;
        c->link->node->in_flight -= c->unacked[i].sealed->length;
        block_release(&c->link->node->pool, c->unacked[i].sealed);
    }
    c->unacked_count -= count;
    if (count > 0)
        memmove(c->unacked, c->unacked + count, c->unacked_count * sizeof *c->unacked);
}

static void free_connection(connection *c)
{
    forget_frames(c, c->unacked_count);
    free(c->unacked);
    cipher_free(c->out.cipher);
    cipher_free(c->in.cipher);
    sodium_memzero(c, sizeof *c);
    free(c);
}

void link_free(peer_link *l)
{
    while (l->dead) {
        connection *c = l->dead;
        l->dead = c->next_dead;
        free_connection(c);
    }
    for (size_t i = 0; i < l->queue_count; i++)
        block_release(&l->node->pool, l->queue[i].body);
    free(l->queue);
    seen_free(&l->received);
}

void link_attach(connection *c)
{
    peer_link *l = c->link;
    c->live = true;
    c->last_heard = c->last_sent = l->last_heard = l->node->now;
    c->turn = l->live_count > 0 ? l->live[0]->turn : 0;
    l->live[l->live_count++] = c;
}

void link_detach(connection *c)
{
    peer_link *l = c->link;
    for (size_t i = 0; i < l->live_count; i++) {
        if (l->live[i] == c)
            l->live[i] = l->live[--l->live_count];
    }
    if (c->unacked_count == 0) {
        free_connection(c);
        return;
    }
    c->next_dead = l->dead;
    l->dead = c;
}

void link_queue(peer_link *l, const record *r, block *body)
{
    if (FC_RESERVE(l->queue, l->queue_capacity, l->queue_count + 1)) {
        l->queue[l->queue_count++] = (queued_record){*r, body};
    } else {
        block_release(&l->node->pool, body);
        node_out_of_memory(l->node);
    }
}

/* Each connection gets a share of the frames in inverse proportion to how long its frames wait, so
 * traffic leaves a slow or crowded path but keeps probing it. One far slower than the best gets
 * less still, since a transfer waits for its slowest segment. */
static double turn_length(const connection *c)
{
    double best = c->wait;
    for (size_t i = 0; i < c->link->live_count; i++)
        best = fmin(best, c->link->live[i]->wait);
    double length = c->wait + LEAST_WAIT;
    return length * fmax(1, length / (best + TOLERATED_WAIT));
}

static connection *choose_connection(peer_link *l)
{
    connection *best = NULL;
    double best_turn = INFINITY;
    for (size_t i = 0; i < l->live_count; i++) {
        connection *c = l->live[i];
        double overdue = c->unacked_count > 0 ? l->node->now - c->unacked[0].sent : 0;
        double turn = c->turn + fmax(c->wait, overdue) + LEAST_WAIT;
        if (!best || turn < best_turn) {
            best = c;
            best_turn = turn;
        }
    }
    return best;
}

static void add_acks(peer_link *l, frame *f)
{
    f->ack_count = 0;
    for (size_t i = 0; i < l->live_count; i++) {
        connection *c = l->live[i];
        if (c->frames_reported < c->frames_received)
            f->acks[f->ack_count++] =
                (frame_ack){c->tag, c->frames_received, clock_stamp(c->last_arrival)};
        c->frames_reported = c->frames_received;
    }
    l->ack_due = INFINITY;
}

static void transmit(connection *c, frame *f)
{
    peer_link *l = c->link;
    node *n = l->node;
    add_acks(l, f);
    f->crew = n->crew;
    sent_frame kept = {.counter = c->out.counter, .sent = n->now};
    if (FC_RESERVE(c->unacked, c->unacked_capacity, c->unacked_count + 1))
        kept.sealed = frame_seal(f, &c->out, &n->pool);
    if (kept.sealed) {
        if (f->entry_count > 0) {
            if (l->in_flight == 0)
                l->awaiting_since = n->now;
            block_retain(kept.sealed);
            c->unacked[c->unacked_count++] = kept;
            l->in_flight += kept.sealed->length;
            n->in_flight += kept.sealed->length;
        }
        c->last_sent = n->now;
        node_act(n, (action){.kind = ACTION_SEND, .connection = c->id, .bytes = kept.sealed});
    } else {
        node_out_of_memory(n);
    }
    frame_end(f, &n->pool);
}

void link_send_frame(peer_link *l, frame *f)
{
    connection *c = choose_connection(l);
    if (f->entry_count > 0) {
        f->sequence = l->next_sequence++;
        l->bytes_sent += f->body_bytes;
        l->all_sent += f->body_bytes;
        c->turn += turn_length(c) * fmin(1, (double)f->body_bytes / 4096);
        /* An acknowledgement by itself costs both ends as much as a frame of data does. So one
         * is asked for only twice a window; the rest ride on data that comes the other way. */
        l->unasked = FC_MIN(l->unasked, l->in_flight) + f->body_bytes;
        f->wants_ack |= f->sequence == 0; /* to learn the round trip */
        f->wants_ack |= (double)l->unasked >= l->pacer.window / 2 ||
                        l->node->in_flight + f->body_bytes >= l->node->window;
        if (f->wants_ack)
            l->unasked = 0;
    }
    transmit(c, f);
}

bool link_admits(peer_link *l)
{
    bool over_budget = l->node->in_flight >= l->node->window && l->in_flight > 0;
    bool has_room = pacer_admits(&l->pacer, l->in_flight);
    if (!has_room && l->node->now < l->held_since)
        l->held_since = l->node->now;
    return has_room && !over_budget && l->live_count > 0;
}

void link_begin_frame(peer_link *l, frame *f)
{
    frame_begin(f);
    for (size_t i = 0; i < l->queue_count; i++) {
        queued_record *queued = &l->queue[i];
        if (!frame_has_room(f, queued->record.length))
            link_send_frame(l, f);
        frame_add(f, &queued->record, queued->body ? queued->body->data : NULL, queued->body);
        f->wants_ack |= queued->record.kind == RECORD_PARCEL; /* closing waits for these */
    }
    l->queue_count = 0;
}

/* No plain copy was kept, so each frame is opened again with the key that sealed it. */
static void resend(connection *dead, frame *f)
{
    peer_link *l = dead->link;
    for (size_t i = 0; i < dead->unacked_count; i++) {
        const sent_frame *lost = &dead->unacked[i];
        frame_key key = {dead->out.cipher, lost->counter};
        if (frame_open_header(f, &key, lost->sealed->data, lost->sealed->length) != FRAME_OK ||
            frame_open_bodies(f, &key, &l->node->pool, NULL, NULL) != FRAME_OK) {
            frame_end(f, &l->node->pool);
            node_out_of_memory(l->node);
            return;
        }
        f->wants_ack = true;
        transmit(choose_connection(l), f);
    }
}

void link_resend(peer_link *l)
{
    while (l->dead && l->live_count > 0) {
        frame f;
        connection *dead = l->dead;
        l->dead = dead->next_dead;
        resend(dead, &f);
        free_connection(dead);
    }
}

void link_flush(peer_link *l)
{
    if (l->live_count == 0 || (l->queue_count == 0 && l->ack_due > l->node->now))
        return;
    frame f;
    link_begin_frame(l, &f);
    if (f.entry_count > 0 || l->ack_due <= l->node->now)
        link_send_frame(l, &f);
}

/* It repeats the connection's acknowledgement, in case that was lost with another connection. */
void link_send_heartbeat(connection *c)
{
    frame f;
    frame_begin(&f);
    c->frames_reported = 0;
    transmit(c, &f);
}

/* A receiver that paused makes frames wait too, but then takes them all at once. So only the time
 * between two long waits counts, and only if the link did not run empty. */
static void note_backlog(peer_link *l, double wait, uint32_t arrival)
{
    int32_t microseconds = (int32_t)(arrival - l->last_arrival);
    bool is_latest = !l->has_backlog || microseconds > 0; /* connections overtake each other */
    if (l->has_backlog && is_latest && wait >= BACKLOG_WAIT)
        l->load.backlog_seconds += microseconds * 1e-6;
    l->has_backlog = wait >= BACKLOG_WAIT && l->in_flight > 0;
    l->last_arrival = is_latest ? arrival : l->last_arrival;
}

static bool take_ack(peer_link *l, const frame_ack *ack)
{
    for (size_t i = 0; i < l->live_count; i++) {
        connection *c = l->live[i];
        if (c->tag != ack->connection || ack->frames <= c->frames_acked)
            continue;
        if (ack->frames - c->frames_acked > c->unacked_count)
            return false;
        size_t count = (size_t)(ack->frames - c->frames_acked), before = l->in_flight;
        double sent = c->unacked[count - 1].sent;
        forget_frames(c, count);
        c->frames_acked = ack->frames;
        l->load.bytes += before - l->in_flight;
        l->load.held_seconds += fmax(l->node->now - l->held_since, 0);
        l->held_since = INFINITY;
        double since_last = l->node->now - l->awaiting_since;
        l->awaiting_since = l->node->now;
        double wait = pacer_acknowledge(&l->pacer, l->node->now, before - l->in_flight, sent,
                                        ack->arrival, l->in_flight);
        l->load.active_seconds += since_last;
        l->load.queued_seconds += fmin(wait, since_last);
        note_backlog(l, wait, ack->arrival);
        c->wait += (wait - c->wait) / 2;
    }
    return true;
}

typedef struct {
    const link_listener *listener;
    uint32_t neighbour;
} landing_context;

static uint8_t *ask_listener(void *context, const record *r)
{
    const landing_context *asking = context;
    return asking->listener->landing(asking->listener->context, asking->neighbour, r);
}

static void accept_frame(connection *c, frame *f, bool fresh, const link_listener *listener)
{
    peer_link *l = c->link;
    node *n = l->node;
    c->last_heard = l->last_heard = n->now;
    for (size_t i = 0; i < f->ack_count; i++) {
        if (!take_ack(l, &f->acks[i]))
            node_blame(n, l->peer, "an acknowledgement of frames that were never sent");
    }
    if (f->entry_count == 0)
        return;
    c->frames_received++;
    l->bytes_received += f->body_bytes;
    l->all_received += f->body_bytes;
    c->last_arrival = n->now;
    l->ack_due = fmin(l->ack_due, n->now + (f->wants_ack ? 0 : ACK_DELAY));
    if (fresh && !seen_add(&l->received, f->sequence))
        node_out_of_memory(n);
    for (size_t i = 0; fresh && i < f->entry_count; i++)
        listener->deliver(listener->context, l->peer, &f->entries[i]);
}

bool link_receive(connection *c, const uint8_t *bytes, size_t length, const link_listener *listener)
{
    peer_link *l = c->link;
    frame f;
    frame_result result = frame_open_header(&f, &c->in, bytes, length);
    bool fresh = !seen_has(&l->received, f.sequence);
    landing_context asking = {listener, l->peer};
    f.crew = l->node->crew;
    if (result == FRAME_OK)
        result =
            frame_open_bodies(&f, &c->in, &l->node->pool, fresh ? ask_listener : NULL, &asking);
    if (result == FRAME_OK)
        accept_frame(c, &f, fresh, listener);
    else if (result == FRAME_MALFORMED)
        node_blame(l->node, l->peer, "a malformed frame");
    else if (result == FRAME_NO_MEMORY)
        node_out_of_memory(l->node);
    frame_end(&f, &l->node->pool);
    return result == FRAME_OK;
}

bool link_is_drained(const peer_link *l)
{
    return l->queue_count == 0 && l->in_flight == 0;
}
