#include "libfedcomm/elastic/terms.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/wire/note.h"

enum { SHARE_SCALE = 1 << 24 };

void terms_free(terms *t)
{
    charter_free(&t->charter);
    free(t->speeds.items);
    *t = (terms){0};
}

speed *speeds_find(const speed_list *list, uint32_t from, uint32_t to)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].from == from && list->items[i].to == to)
            return &list->items[i];
    }
    return NULL;
}

bool speeds_put(speed_list *list, speed measured)
{
    speed *known = speeds_find(list, measured.from, measured.to);
    if (!known && !FC_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    *(known ? known : &list->items[list->count++]) = measured;
    return true;
}

uint8_t *guest_put(uint8_t *at, const guest *g)
{
    size_t length = strlen(g->address.host);
    at = put_varint(put_varint(put_varint(at, g->token_expiry), g->address.port), length);
    at = put_bytes(put_bytes(at, g->key.bytes, KEY_BYTES), g->token_id.bytes, KEY_BYTES);
    return put_bytes(at, g->address.host, length);
}

guest guest_get(byte_reader *reader)
{
    guest g = {.token_expiry = get_varint(reader, UINT64_MAX)};
    g.address.port = (uint16_t)get_varint(reader, UINT16_MAX);
    size_t length = get_varint(reader, ADDRESS_MAX_HOST);
    const uint8_t *bytes = get_bytes(reader, 2 * (size_t)KEY_BYTES + length);
    if (bytes) {
        memcpy(g.key.bytes, bytes, KEY_BYTES);
        memcpy(g.token_id.bytes, bytes += KEY_BYTES, KEY_BYTES);
        memcpy(g.address.host, bytes + KEY_BYTES, length);
    }
    return g;
}

static uint8_t *put_tables(uint8_t *at, const terms *t)
{
    const charter *c = &t->charter;
    at = put_varint(at, c->guest_count);
    for (size_t i = 0; i < c->guest_count; i++)
        at = guest_put(at, &c->guests[i]);
    at = put_varint(at, c->rank_count);
    for (size_t i = 0; i < c->rank_count; i++)
        at = put_varint(at, c->ranked[i]);
    at = put_varint(at, t->speeds.count);
    for (size_t i = 0; i < t->speeds.count; i++) {
        const speed *s = &t->speeds.items[i];
        at = put_varint(put_varint(put_varint(at, s->from), s->to), s->patience);
        at = put_varint(at, FC_MAX((uint64_t)(s->share * SHARE_SCALE), 1));
        at = put_varint(at, s->is_guess);
    }
    return at;
}

bool terms_write(const terms *t, view *v)
{
    const charter *c = &t->charter;
    uint8_t *tables = malloc(c->guest_count * MOST_GUEST_BYTES +
                             (3 + c->rank_count + 5 * t->speeds.count) * VARINT_MAX);
    if (!tables)
        return false;
    note_writer note;
    note_begin(&note, t->failure.status);
    note_put_text(&note, t->failure.status == FC_OK ? "" : t->failure.text);
    note_put(&note, t->admissions);
    note_put(&note, t->was_by_sync);
    note_put(&note, t->is_finished);
    note_put(&note, t->size);
    note_put(&note, c->edition);
    note_put_bytes(&note, c->text, c->length);
    note_put_bytes(&note, tables, (size_t)(put_tables(tables, t) - tables));
    free(tables);
    free(v->terms);
    v->terms_length = note.buffer.size;
    v->terms = (uint8_t *)msgpack_sbuffer_release(&note.buffer);
    return !note.failed;
}

/* False if memory is short. */
static bool get_tables(byte_reader *reader, terms *t)
{
    charter *c = &t->charter;
    c->guest_count = c->guest_capacity = get_varint(reader, OWNED_MOST_NODES - OPEN_MOST_LISTED);
    if (!(c->guests = fc_zeroed(c->guest_count, sizeof *c->guests)))
        return false;
    for (size_t i = 0; i < c->guest_count; i++)
        c->guests[i] = guest_get(reader);
    c->rank_count = c->rank_capacity = get_varint(reader, OWNED_MOST_NODES);
    if (!(c->ranked = fc_zeroed(c->rank_count, sizeof *c->ranked)))
        return false;
    for (size_t i = 0; i < c->rank_count; i++)
        c->ranked[i] = get_varint32(reader);
    t->speeds.count = t->speeds.capacity = get_varint(reader, bytes_left(reader));
    if (!(t->speeds.items = fc_zeroed(t->speeds.count, sizeof *t->speeds.items)))
        return false;
    for (speed *s = t->speeds.items; s < t->speeds.items + t->speeds.count; s++) {
        s->from = get_varint32(reader);
        s->to = get_varint32(reader);
        s->patience = get_varint32(reader);
        s->share = (double)get_varint(reader, SHARE_SCALE) / SHARE_SCALE;
        s->is_guess = get_varint(reader, 1);
        reader->failed |= s->share == 0;
    }
    return true;
}

fc_status terms_read(const view *v, terms *out, fc_error *error)
{
    *out = (terms){0};
    charter *c = &out->charter;
    note_reader note;
    note_open(&note, v->terms, v->terms_length);
    out->failure.status = (fc_status)note_get(&note, FC_PROTOCOL);
    note_get_text(&note, out->failure.text, sizeof out->failure.text);
    out->admissions = note_get(&note, UINT64_MAX);
    out->was_by_sync = note_get(&note, 1);
    out->is_finished = note_get(&note, 1);
    out->size = (uint32_t)note_get(&note, GRAPH_MAX_NODES);
    c->edition = note_get(&note, UINT64_MAX);
    const uint8_t *text = note_get_bytes(&note, &c->length);
    if ((c->text = fc_zeroed(c->length, 1)))
        memcpy(c->text, text, c->length);
    size_t length;
    const uint8_t *tables = note_get_bytes(&note, &length);
    byte_reader reader = read_bytes(tables, length);
    bool has_memory = !note.lacks_memory && c->text && get_tables(&reader, out);
    bool is_malformed = note.failed || reader.failed || out->failure.status == FC_PENDING;
    note_close(&note);
    if (!has_memory)
        return fc_out_of_memory(error);
    return is_malformed ? fc_fail(error, FC_PROTOCOL, "a peer sent a view with malformed terms")
                        : FC_OK;
}
