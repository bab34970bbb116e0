/* What every host does on the leader's orders. */
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "agents/probe/station.h"
#include "base/array.h"
#include "base/clock.h"

/* A step seals only so much for one link, so that the sockets are never kept waiting for long. */
enum { PINGS = 8, STEP_BYTES = 256 << 10 };

void list_add(number_list *list, uint64_t number)
{
    list->failed |= !FC_RESERVE(list->bytes, list->capacity, list->length + LIST_ITEM_BYTES);
    if (list->failed)
        return;
    put_fixed(list->bytes + list->length, number, LIST_ITEM_BYTES);
    list->length += LIST_ITEM_BYTES;
}

void list_put(number_list *list, note_writer *note)
{
    note_put_bytes(note, list->bytes ? list->bytes : (const uint8_t *)"", list->length);
    note->failed |= list->failed;
    free(list->bytes);
    *list = (number_list){0};
}

static void answer(station *s, number_list *list)
{
    note_writer note;
    note_begin(&note, PROBE_ANSWER);
    list_put(list, &note);
    courier_send(&s->courier, s->group.leader, &note);
    note_discard(&note);
}

static void tell(station *s, uint32_t peer, probe_note kind)
{
    note_writer note;
    note_begin(&note, kind);
    courier_send(&s->courier, peer, &note);
    note_discard(&note);
}

static void ping(station *s, uint32_t place)
{
    s->duties[place].pinged = clock_now();
    tell(s, s->mesh.neighbours[place].link.peer, PROBE_PING);
}

static void start_pinging(station *s)
{
    s->is_pinging = true;
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        s->duties[i].pings_left = PINGS;
        s->duties[i].round_trip = INFINITY;
        ping(s, i);
    }
}

static void take_pong(station *s, uint32_t source)
{
    uint32_t place = s->mesh.place[source];
    if (place == NO_NODE || s->duties[place].pings_left == 0)
        return;
    neighbour_duty *duty = &s->duties[place];
    duty->round_trip = fmin(duty->round_trip, clock_now() - duty->pinged);
    if (--duty->pings_left > 0)
        ping(s, place);
}

static void finish_pinging(station *s)
{
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        if (s->duties[i].pings_left > 0)
            return;
    }
    s->is_pinging = false;
    number_list list = {0};
    list_add(&list, s->node.settings.machine);
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        list_add(&list, s->mesh.neighbours[i].link.peer);
        list_add(&list, (uint64_t)ceil(s->duties[i].round_trip * 1e6));
    }
    answer(s, &list);
}

static byte_reader get_list(note_reader *note)
{
    size_t length;
    const uint8_t *bytes = note_get_bytes(note, &length);
    return read_bytes(bytes, length);
}

/* NULL at the end of the list. */
static neighbour_duty *next_neighbour(station *s, byte_reader *list, note_reader *note)
{
    if (bytes_left(list) == 0)
        return NULL;
    uint64_t peer = get_fixed(list, LIST_ITEM_BYTES);
    note->failed |= list->failed || peer >= s->overlay.node_count || s->mesh.place[peer] == NO_NODE;
    return note->failed ? NULL : &s->duties[s->mesh.place[peer]];
}

static void take_flood(station *s, note_reader *note)
{
    byte_reader targets = get_list(note), sources = get_list(note);
    for (neighbour_duty *to; (to = next_neighbour(s, &targets, note));)
        to->is_flooded = true;
    processor_load load = processors_look(&s->processors, clock_now());
    number_list list = {0};
    list_add(&list, (uint64_t)(load.thread * LOAD_SCALE));
    list_add(&list, (uint64_t)(load.process * LOAD_SCALE));
    list_add(&list, (uint64_t)(load.machine * LOAD_SCALE));
    for (const neighbour_duty *from; (from = next_neighbour(s, &sources, note));) {
        list_add(&list, from->bytes);
        list_add(&list, (uint64_t)(from->last_arrival * 1e6));
    }
    answer(s, &list);
}

/* A note is acknowledged at once, and all filler before it with it. */
static void rest(station *s)
{
    s->is_draining = true;
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        if (s->duties[i].is_flooded)
            tell(s, s->mesh.neighbours[i].link.peer, PROBE_FLOOD_END);
        s->duties[i].is_flooded = false;
    }
}

static void finish_draining(station *s)
{
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        if (!link_is_drained(&s->mesh.neighbours[i].link))
            return;
    }
    s->is_draining = false;
    answer(s, &(number_list){0});
}

static void take_answer(station *s, uint32_t source, note_reader *note)
{
    size_t length;
    const uint8_t *bytes = note_get_bytes(note, &length);
    note->failed |= s->awaited == 0 || s->answers[source];
    if (note->failed)
        return;
    s->awaited--;
    s->answers[source] = block_copy(&s->node.pool, bytes, length);
    if (!s->answers[source])
        node_out_of_memory(&s->node);
}

static void pass_down(station *s, note_writer *note)
{
    group_spread(&s->group, note, s->group.parent[s->node.self]);
    note_discard(note);
}

static void take_progress(station *s, note_reader *note)
{
    uint64_t figures[3];
    note_writer copy;
    note_begin(&copy, PROBE_PROGRESS);
    for (size_t i = 0; i < FC_COUNT(figures); i++)
        note_put(&copy, figures[i] = note_get(note, UINT32_MAX));
    pass_down(s, &copy);
    if (s->options->progress && !note->failed)
        s->options->progress((size_t)figures[0], (size_t)figures[1], (double)figures[2]);
}

static void hash_report(const char *report, uint8_t digest[REPORT_DIGEST_BYTES])
{
    crypto_generichash(digest, REPORT_DIGEST_BYTES, (const uint8_t *)report, strlen(report), NULL,
                       0);
}

void duties_publish(station *s, const char *report)
{
    uint8_t digest[REPORT_DIGEST_BYTES];
    hash_report(report, digest);
    note_writer note;
    note_begin(&note, PROBE_DIGEST);
    note_put_bytes(&note, digest, sizeof digest);
    for (uint32_t n = 0; n < s->overlay.node_count; n++) {
        if (s->overlay.nodes[n].role != ROLE_SWITCH)
            courier_send(&s->courier, n, &note);
    }
    note_discard(&note);
    note_begin(&note, PROBE_RESULT);
    note_put_text(&note, report);
    station_announce(s, &note);
    note_discard(&note);
}

static void check_report(station *s)
{
    if (!station_has_report(s))
        return;
    uint8_t digest[REPORT_DIGEST_BYTES];
    hash_report(s->report, digest);
    if (memcmp(digest, s->digest, sizeof digest) != 0)
        node_fail(&s->node, FC_SECURITY, "the report of %s was changed on its way to %s",
                  label_of(&s->node, s->group.leader).text, label_of(&s->node, s->node.self).text);
}

static void take_digest(station *s, note_reader *note)
{
    size_t length;
    const uint8_t *digest = note_get_bytes(note, &length);
    note->failed |= length != sizeof s->digest;
    if (note->failed)
        return;
    memcpy(s->digest, digest, length);
    s->has_digest = true;
    check_report(s);
}

static void take_result(station *s, note_reader *note)
{
    size_t length;
    const uint8_t *bytes = note_get_bytes(note, &length);
    if (note->failed || s->report)
        return;
    note_writer copy;
    note_begin(&copy, PROBE_RESULT);
    note_put_bytes(&copy, bytes, length);
    pass_down(s, &copy);
    s->report = strndup((const char *)bytes, length);
    if (!s->report)
        node_out_of_memory(&s->node);
    check_report(s);
}

static bool may_say(const station *s, uint32_t source, probe_note kind)
{
    uint32_t self = s->node.self, leader = s->group.leader;
    if (kind == PROBE_PROGRESS || kind == PROBE_RESULT)
        return source == (self == leader ? self : s->group.parent[self]);
    return source == leader || (kind >= PROBE_ANSWER && kind != PROBE_DIGEST);
}

void duties_take_note(station *s, uint32_t source, probe_note kind, note_reader *note)
{
    if (!may_say(s, source, kind))
        note->failed = true;
    else if (kind == ORDER_PING)
        start_pinging(s);
    else if (kind == ORDER_FLOOD)
        take_flood(s, note);
    else if (kind == ORDER_REST)
        rest(s);
    else if (kind == PROBE_ANSWER)
        take_answer(s, source, note);
    else if (kind == PROBE_PING)
        tell(s, source, PROBE_PONG);
    else if (kind == PROBE_PONG)
        take_pong(s, source);
    else if (kind == PROBE_PROGRESS)
        take_progress(s, note);
    else if (kind == PROBE_DIGEST)
        take_digest(s, note);
    else if (kind == PROBE_RESULT)
        take_result(s, note);
}

static size_t send_filler(const station *s, peer_link *l)
{
    frame f;
    link_begin_frame(l, &f);
    size_t size = pacer_frame_size(&l->pacer);
    record piece = {.kind = RECORD_SEGMENT, .length = (uint32_t)FC_MIN(size, FILLER_BYTES)};
    for (size_t added = piece.length; added <= size && frame_has_room(&f, piece.length);
         added += piece.length)
        frame_add(&f, &piece, s->filler, NULL);
    link_send_frame(l, &f);
    return size;
}

bool duties_step(station *s)
{
    if (s->node.fault.status != FC_OK)
        return false;
    if (s->is_pinging)
        finish_pinging(s);
    if (s->is_draining)
        finish_draining(s);
    bool has_more = false;
    for (uint32_t i = 0; i < s->mesh.neighbour_count; i++) {
        peer_link *l = &s->mesh.neighbours[i].link;
        size_t sent = 0;
        while (s->duties[i].is_flooded && sent < STEP_BYTES && link_admits(l))
            sent += send_filler(s, l);
        has_more |= sent >= STEP_BYTES;
    }
    return has_more;
}
