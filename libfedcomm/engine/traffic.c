#include "libfedcomm/engine/traffic.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/run.h"

bool traffic_init(traffic *t, mesh *m, courier *c)
{
    *t = (traffic){
        .mesh = m, .courier = c, .outlets = fc_zeroed(m->neighbour_count, sizeof *t->outlets)};
    return t->outlets != NULL;
}

void traffic_free(traffic *t)
{
    for (uint32_t i = 0; t->outlets && i < t->mesh->neighbour_count; i++)
        free(t->outlets[i].offers);
    free(t->outlets);
}

static bool goes_before(const offer *a, const offer *b)
{
    return a->call_order != b->call_order ? a->call_order < b->call_order
                                          : a->fraction < b->fraction;
}

static void heap_push(outlet *o, offer added)
{
    size_t at = o->offer_count++;
    for (; at > 0 && goes_before(&added, &o->offers[(at - 1) / 2]); at = (at - 1) / 2)
        o->offers[at] = o->offers[(at - 1) / 2];
    o->offers[at] = added;
}

static void heap_pop(outlet *o)
{
    offer last = o->offers[--o->offer_count];
    size_t at = 0;
    for (size_t child = 1; child < o->offer_count; at = child, child = 2 * at + 1) {
        if (child + 1 < o->offer_count && goes_before(&o->offers[child + 1], &o->offers[child]))
            child++;
        if (!goes_before(&o->offers[child], &last))
            break;
        o->offers[at] = o->offers[child];
    }
    o->offers[at] = last;
}

static bool starts_tunnel(const part *p, const part_send *spec)
{
    return spec->destination != spec->neighbour && p->streams[spec->stream].kind != STREAM_FORWARD;
}

void traffic_offer(traffic *t, run *r, uint32_t send)
{
    const part *p = &r->program->part;
    const part_send *spec = &p->sends[send];
    const stream_state *stream = &r->streams[spec->stream];
    send_state *state = &r->sends[send];
    if (state->offered || state->next == stream->ready ||
        (state->credited && state->next >= state->limit) ||
        (starts_tunnel(p, spec) && !courier_tunnel(t->courier, spec->destination)->out))
        return;
    outlet *o = &t->outlets[t->mesh->place[spec->neighbour]];
    if (!FC_RESERVE(o->offers, o->offer_capacity, o->offer_count + 1)) {
        node_out_of_memory(r->node);
        return;
    }
    state->offered = true;
    double fraction = (double)state->next / (double)stream->layout.segments;
    heap_push(o, (offer){r->ref.number | (uint64_t)!r->urgent << 63, fraction, r, send});
}

void traffic_withdraw(traffic *t, const run *r)
{
    for (uint32_t i = 0; r->unfinished > 0 && i < t->mesh->neighbour_count; i++) {
        outlet *o = &t->outlets[i];
        size_t count = o->offer_count;
        o->offer_count = 0;
        for (size_t k = 0; k < count; k++) {
            if (o->offers[k].run != r)
                heap_push(o, o->offers[k]);
        }
    }
}

void traffic_refund(traffic *t, uint32_t neighbour, uint32_t charge)
{
    outlet *o = &t->outlets[t->mesh->place[neighbour]];
    o->freed += charge;
    if (o->freed - o->announced <= t->mesh->allowance / 4)
        return;
    o->announced = o->freed;
    link_queue(mesh_link(t->mesh, neighbour), &(record){.kind = RECORD_REFUND, .offset = o->freed},
               NULL);
}

void traffic_take_refund(traffic *t, uint32_t neighbour, uint64_t total)
{
    outlet *o = &t->outlets[t->mesh->place[neighbour]];
    o->refunded = FC_MIN(FC_MAX(o->refunded, total), o->spent);
}

static void ask_for_credit(peer_link *l, run *r, uint32_t place)
{
    if (!r->asked_for_credit[place])
        link_queue(l, &(record){.kind = RECORD_WANT, .call = r->ref}, NULL);
    r->asked_for_credit[place] = true;
}

/* Moves the next offer's segment into the frame, or sets the offer aside until it has credit.
 * False if the frame is full. */
static bool load_segment(traffic *t, uint32_t place, frame *f, size_t most)
{
    outlet *o = &t->outlets[place];
    peer_link *l = &t->mesh->neighbours[place].link;
    offer next = o->offers[0];
    run *r = next.run;
    const part *p = &r->program->part;
    const part_send *spec = &p->sends[next.send];
    send_state *state = &r->sends[next.send];
    segment loaded = run_segment(r, spec->stream, state->next);
    tunnel *through = starts_tunnel(p, spec) ? courier_tunnel(t->courier, spec->destination) : NULL;
    record outgoing = {.kind = RECORD_SEGMENT,
                       .length =
                           loaded.length + (through ? (uint32_t)cipher_tag_size(through->out) : 0),
                       .call = r->ref,
                       .transfer = spec->neighbour_stream,
                       .offset = state->next,
                       .eager = !state->credited,
                       .tunnelled = through || p->streams[spec->stream].kind == STREAM_FORWARD,
                       .counter = through ? through->next_counter : loaded.counter};
    if (!frame_has_room(f, outgoing.length) ||
        (f->body_bytes > 0 && f->body_bytes + outgoing.length > most))
        return false;

    heap_pop(o);
    state->offered = false;
    if (state->credited && state->next >= state->limit)
        return true;
    if (outgoing.eager && o->spent - o->refunded + eager_charge(&outgoing) > l->allowance) {
        ask_for_credit(l, r, place);
        return true;
    }
    frame_entry *entry = frame_add(f, &outgoing, loaded.data, NULL);
    if (through) {
        through->next_counter++;
        entry->tunnel = through->out;
        entry->final_stream = spec->destination_stream;
    }
    o->spent += eager_charge(&outgoing);
    lockstep_note_sent(r, next.fraction);
    if (state->next == 0)
        state->latency = lockstep_latency(r);
    state->next++;
    run_touch(r, spec->stream); /* it is released only later, after the frame is sealed */
    traffic_offer(t, r, next.send);
    return true;
}

static bool has_due_offer(const outlet *o)
{
    return o->offer_count > 0 && lockstep_allows(o->offers[0].run, o->offers[0].fraction);
}

static size_t send_frame(traffic *t, uint32_t place)
{
    peer_link *l = &t->mesh->neighbours[place].link;
    size_t most = pacer_frame_size(&l->pacer);
    frame f;
    link_begin_frame(l, &f);
    while (has_due_offer(&t->outlets[place]) && load_segment(t, place, &f, most))
        continue;
    size_t bytes = f.body_bytes;
    if (f.entry_count > 0)
        link_send_frame(l, &f);
    return bytes;
}

bool traffic_pump(traffic *t, int64_t *quota)
{
    bool moved = false;
    for (uint32_t i = 0; i < t->mesh->neighbour_count; i++) {
        if (!has_due_offer(&t->outlets[i]) || !link_admits(&t->mesh->neighbours[i].link))
            continue;
        *quota -= (int64_t)send_frame(t, i);
        t->last_sent = t->mesh->node->now;
        moved = true;
    }
    return moved;
}
