/* Members' messages, one kind at a time and behind the cipher. */
#include "libfedcomm/elastic/bulletin_note.h"
#include "libfedcomm/elastic/terms.h"
#include "lies.h"

static bool are_alike(const record *a, const record *b)
{
    uint8_t first[RECORD_MAX_ENCODED], second[RECORD_MAX_ENCODED];
    size_t length = (size_t)(record_encode(first, a, NULL) - first);
    return record_encode(second, b, NULL) == second + length && !memcmp(first, second, length) &&
           a->offset == b->offset && descriptor_equal(&a->call.asked, &b->call.asked);
}

static void seal_and_open_again(frame *f, cipher *c)
{
    static const uint8_t body[RECORD_MAX_BODY];
    static frame again;
    block_pool pool = {0};
    for (size_t i = 0; i < f->entry_count; i++)
        f->entries[i].body = body;
    block *sealed = frame_seal(f, &(frame_key){c, 0}, &pool);
    frame_key key = {c, 0};
    REQUIRE(frame_open_header(&again, &key, sealed->data, sealed->length) == FRAME_OK);
    REQUIRE(frame_open_bodies(&again, &key, &pool, NULL, NULL) == FRAME_OK);
    REQUIRE(again.entry_count == f->entry_count && again.ack_count == f->ack_count);
    for (size_t i = 0; i < f->entry_count; i++)
        REQUIRE(are_alike(&again.entries[i].record, &f->entries[i].record));
    frame_end(&again, &pool);
    block_release(&pool, sealed);
}

static void read_ring(sample s)
{
    static region_view shared = {.ring_count = 1};
    if (!shared.region)
        REQUIRE((shared.region = aligned_alloc(LINE_BYTES, region_bytes(1))));
    shared_ring *ring = shared.region->rings;
    memcpy(memset(ring->bytes, 0, RING_BYTES), s.text, FC_MIN(s.length, RING_BYTES));
    ring->written = s.length;
    conduit c = conduit_open(shared, 0, shared, 0);
    frame_entry entry;
    for (bool is_lent; conduit_read(&c, &entry, &is_lent) == CONDUIT_RECORD; conduit_consume(&c))
        REQUIRE(entry.body + entry.record.length <= (uint8_t *)shared.region + region_bytes(1));
}

/* As a stranger's frame, as a ring in shared memory, and as the header of a member's frame. */
bool fuzz_frame(sample s)
{
    static frame f;
    static cipher *c;
    c = c ? c : cipher_new(cipher_choose(cipher_offer(), UINT32_MAX), (uint8_t[KEY_BYTES]){1});
    REQUIRE(frame_open_header(&f, &(frame_key){c, 0}, (const uint8_t *)s.text, s.length) ==
            FRAME_FORGED);
    read_ring(s);
    size_t length = 2 + s.length + cipher_tag_size(c);
    uint8_t *sealed = malloc(length);
    REQUIRE(sealed);
    cipher_seal(c, 0, NULL, 0, s.text, s.length, put_fixed(sealed, s.length, 2));
    bool is_good = frame_open_header(&f, &(frame_key){c, 0}, sealed, length) != FRAME_MALFORMED;
    if (is_good)
        seal_and_open_again(&f, c);
    free(sealed);
    return is_good;
}

static bulletin *read_bulletin(const void *bytes, size_t length)
{
    note_reader note;
    note_open(&note, bytes, length);
    note_get(&note, UINT64_MAX);
    bulletin *b = bulletin_get(&note, 70);
    note_close(&note);
    return b;
}

static void rewrite_terms(view *v)
{
    terms read, again;
    if (is_taken(terms_read(v, &read, &complaint))) {
        REQUIRE(terms_write(&read, v));
        REQUIRE_OK(terms_read(v, &again, &complaint));
        REQUIRE(again.charter.guest_count == read.charter.guest_count &&
                again.speeds.count == read.speeds.count && again.size == read.size);
        terms_free(&again);
    }
    terms_free(&read);
}

/* The richest control message, so it stands for the msgpack of all. */
bool fuzz_bulletin(sample s)
{
    bulletin *b = read_bulletin(s.text, s.length);
    if (!b)
        return false;
    note_writer note;
    note_begin(&note, 0);
    bulletin_put(&note, b, true);
    bulletin *again = read_bulletin(note.buffer.data, note.buffer.size);
    REQUIRE(again && again->edition == b->edition && !again->view == !b->view);
    if (b->view && b->view->node_count > 0) {
        REQUIRE(views_match(again->view, b->view));
        rewrite_terms(b->view);
    }
    note_discard(&note);
    bulletin_release(again);
    bulletin_release(b);
    return true;
}
