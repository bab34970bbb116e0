#include "libfedcomm/session/courier.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "topology/hops.h"

/* A piece is the note's id, its length, the piece's offset, and then the bytes. */
enum { PIECE_HEAD = 3 * VARINT_MAX, MOST_PARTIALS = 256 };

/* What sealed pieces are bound to; no segment's context looks like it. */
static const char parcel_context[] = "parcel";

fc_status courier_init(courier *c, mesh *m, courier_listener listener, fc_error *error)
{
    const node *n = m->node;
    uint32_t count = n->graph->node_count;
    *c = (courier){.mesh = m,
                   .listener = listener,
                   .view = n->view,
                   .next_hop = fc_zeroed(count, sizeof *c->next_hop),
                   .correspondents = fc_zeroed(count, sizeof *c->correspondents)};
    uint32_t *parent = fc_zeroed(count, sizeof *parent);
    fc_status status = parent && c->next_hop && c->correspondents
                           ? hops_tree(n->graph, n->self, parent, error)
                           : fc_out_of_memory(error);
    for (uint32_t i = 0; status == FC_OK && i < count; i++) {
        uint32_t step = i;
        while (step != NO_NODE && parent[step] != n->self)
            step = parent[step];
        c->next_hop[i] = step;
    }
    free(parent);
    return status;
}

courier courier_for_neighbours(mesh *m, courier_listener listener)
{
    return (courier){.mesh = m, .listener = listener};
}

void courier_forget(courier *c, uint32_t source)
{
    for (size_t i = c->partial_count; i-- > 0;) {
        if (c->partials[i].source != source)
            continue;
        block_release(&c->mesh->node->pool, c->partials[i].bytes);
        c->partials[i] = c->partials[--c->partial_count];
    }
}

static uint32_t step_towards(const courier *c, uint32_t destination)
{
    return c->next_hop ? c->next_hop[destination] : destination;
}

void courier_free(courier *c)
{
    if (!c->mesh)
        return;
    node *n = c->mesh->node;
    for (uint32_t i = 0; c->correspondents && i < n->graph->node_count; i++) {
        tunnel_free(&c->correspondents[i].tunnel);
        for (block *piece = c->correspondents[i].waiting, *next; piece; piece = next) {
            next = piece->next;
            block_release(&n->pool, piece);
        }
    }
    for (size_t i = 0; i < c->partial_count; i++)
        block_release(&n->pool, c->partials[i].bytes);
    free(c->partials);
    free(c->correspondents);
    free(c->next_hop);
}

static void post(courier *c, uint32_t destination, parcel_form form, uint64_t counter, block *body)
{
    node *n = c->mesh->node;
    if (!body) {
        node_out_of_memory(n);
        return;
    }
    record parcel = {.kind = RECORD_PARCEL,
                     .length = (uint32_t)body->length,
                     .call.view = c->view,
                     .source = n->self,
                     .destination = destination,
                     .form = form,
                     .counter = counter};
    link_queue(mesh_link(c->mesh, step_towards(c, destination)), &parcel, body);
}

tunnel *courier_tunnel(courier *c, uint32_t peer)
{
    tunnel *t = &c->correspondents[peer].tunnel;
    if (!t->out && !t->starting)
        post(c, peer, PARCEL_HANDSHAKE_FIRST, 0, tunnel_start(t, c->mesh->node, peer));
    return t;
}

static void send_piece(courier *c, uint32_t destination, block *piece)
{
    if (step_towards(c, destination) == destination) {
        post(c, destination, PARCEL_PLAIN, 0, piece);
        return;
    }
    tunnel *t = courier_tunnel(c, destination);
    if (!t->out) {
        piece->next = c->correspondents[destination].waiting;
        c->correspondents[destination].waiting = piece;
        return;
    }
    block_pool *pool = &c->mesh->node->pool;
    block *sealed = block_new(pool, piece->length + cipher_tag_size(t->out));
    if (sealed)
        cipher_seal(t->out, t->next_counter, parcel_context, sizeof parcel_context, piece->data,
                    piece->length, sealed->data);
    post(c, destination, PARCEL_SEALED, t->next_counter++, sealed);
    block_release(pool, piece);
}

static void deliver(courier *c, uint32_t source, const uint8_t *bytes, size_t length)
{
    note_reader note;
    note_open(&note, bytes, length);
    if (!note.failed)
        c->listener.note(c->listener.context, source, &note);
    if (note.lacks_memory)
        node_out_of_memory(c->mesh->node);
    else if (note.failed)
        node_blame(c->mesh->node, source, "a malformed control message");
    note_close(&note);
}

void courier_send(courier *c, uint32_t destination, const note_writer *note)
{
    node *n = c->mesh->node;
    const uint8_t *bytes = (const uint8_t *)note->buffer.data;
    size_t total = note->buffer.size;
    if (note->failed || total > NOTE_MAX_BYTES) {
        node_out_of_memory(n);
        return;
    }
    if (destination == n->self) {
        deliver(c, destination, bytes, total);
        return;
    }
    uint64_t id = c->next_id++;
    for (size_t offset = 0; offset < total; offset += NOTE_PIECE_BYTES) {
        size_t length = FC_MIN(total - offset, NOTE_PIECE_BYTES);
        block *piece = block_new(&n->pool, PIECE_HEAD + length);
        if (!piece) {
            node_out_of_memory(n);
            return;
        }
        uint8_t *at = put_varint(put_varint(put_varint(piece->data, id), total), offset);
        memcpy(at, bytes + offset, length);
        piece->length = (size_t)(at - piece->data) + length;
        send_piece(c, destination, piece);
    }
}

static partial_note *find_partial(courier *c, uint32_t source, uint64_t id, size_t total)
{
    for (size_t i = 0; i < c->partial_count; i++) {
        if (c->partials[i].source == source && c->partials[i].id == id)
            return &c->partials[i];
    }
    block *bytes = NULL;
    if (c->partial_count < MOST_PARTIALS &&
        FC_RESERVE(c->partials, c->partial_capacity, c->partial_count + 1))
        bytes = block_new(&c->mesh->node->pool, total);
    if (!bytes)
        return NULL;
    c->partials[c->partial_count] = (partial_note){source, id, total, bytes, {0}};
    return &c->partials[c->partial_count++];
}

/* Pieces that overlapped would leave a gap, and what the block held before would pass for a part of
 * the note, which may be sent on. */
static bool claim_place(partial_note *partial, size_t offset)
{
    size_t index = offset / NOTE_PIECE_BYTES;
    bool is_free = !(partial->has_come[index / 8] >> index % 8 & 1);
    partial->has_come[index / 8] |= (uint8_t)(1U << index % 8);
    return is_free;
}

static void take_piece(courier *c, uint32_t source, const uint8_t *piece, size_t piece_length)
{
    node *n = c->mesh->node;
    byte_reader reader = read_bytes(piece, piece_length);
    uint64_t id = get_varint(&reader, UINT64_MAX);
    size_t total = get_varint(&reader, NOTE_MAX_BYTES), offset = get_varint(&reader, total);
    size_t length = bytes_left(&reader);
    if (reader.failed || length == 0 || offset % NOTE_PIECE_BYTES != 0 ||
        length != FC_MIN(total - offset, NOTE_PIECE_BYTES)) {
        node_blame(n, source, "a malformed control message");
        return;
    }
    if (length == total) {
        deliver(c, source, reader.at, length);
        return;
    }
    partial_note *partial = find_partial(c, source, id, total);
    if (!partial) {
        node_out_of_memory(n);
    } else if (partial->bytes->length != total || !claim_place(partial, offset)) {
        node_blame(n, source, "pieces of a control message that do not fit");
    } else {
        memcpy(partial->bytes->data + offset, reader.at, length);
        partial->missing -= length;
        if (partial->missing > 0)
            return;
        block *whole = partial->bytes;
        *partial = c->partials[--c->partial_count];
        deliver(c, source, whole->data, whole->length);
        block_release(&n->pool, whole);
    }
}

static bool take_sealed(courier *c, const record *r, uint8_t *body)
{
    tunnel *t = &c->correspondents[r->source].tunnel;
    tunnel_result result = tunnel_open(t, c->mesh->node, r->counter, parcel_context,
                                       sizeof parcel_context, body, r->length, body);
    if (result == TUNNEL_OPENED)
        take_piece(c, r->source, body, r->length - cipher_tag_size(t->in));
    return result != TUNNEL_FORGED;
}

static bool take_first(courier *c, const record *r, const uint8_t *body)
{
    tunnel *t = &c->correspondents[r->source].tunnel;
    if (t->in)
        return true; /* a replay must not replace the session */
    block *answer = tunnel_answer(t, c->mesh->node, r->source, body, r->length);
    if (answer)
        post(c, r->source, PARCEL_HANDSHAKE_SECOND, 0, answer);
    return answer != NULL;
}

static bool take_second(courier *c, const record *r, const uint8_t *body)
{
    correspondent *with = &c->correspondents[r->source];
    if (with->tunnel.out)
        return true;
    if (!tunnel_finish(&with->tunnel, c->mesh->node, body, r->length))
        return false;
    while (with->waiting) {
        block *piece = with->waiting;
        with->waiting = piece->next;
        send_piece(c, r->source, piece);
    }
    c->listener.tunnel_ready(c->listener.context);
    return true;
}

static bool is_reachable(const courier *c, uint32_t index)
{
    return c->next_hop && index < c->mesh->node->graph->node_count && c->next_hop[index] != NO_NODE;
}

void courier_receive(courier *c, uint32_t neighbour, frame_entry *parcel)
{
    node *n = c->mesh->node;
    const record *r = &parcel->record;
    bool for_us = r->destination == n->self, genuine = true;
    if (r->form == PARCEL_PLAIN
            ? r->source != neighbour || !for_us
            : !is_reachable(c, r->source) || (!for_us && !is_reachable(c, r->destination))) {
        node_blame(n, neighbour, "a control message with a false address");
    } else if (!for_us) {
        link_queue(mesh_link(c->mesh, c->next_hop[r->destination]), r, parcel->owner);
        parcel->owner = NULL;
    } else if (r->form == PARCEL_PLAIN) {
        take_piece(c, r->source, parcel->body, r->length);
    } else if (r->form == PARCEL_SEALED) {
        genuine = take_sealed(c, r, parcel->owner->data);
    } else {
        genuine =
            (r->form == PARCEL_HANDSHAKE_FIRST ? take_first : take_second)(c, r, parcel->body);
    }
    if (!genuine)
        node_fail(n, FC_SECURITY, "a message from %s to %s was changed on its way through %s",
                  label_of(n, r->source).text, label_of(n, n->self).text,
                  label_of(n, neighbour).text);
}
