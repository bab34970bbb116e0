/* One host during a probe: the overlay's links, with no engine above them.
 *
 * So nothing is planned, forwarded or put in shared memory: a flow is filler on one link, sealed
 * and paced as a collective's segments are. The leader gives orders, and awaits every answer before
 * it gives more. station.c has the links and the loop, and duties.c carries out the orders. */
#ifndef PROBE_STATION_H
#define PROBE_STATION_H

#include "agents/probe/probe.h"
#include "agents/probe/processors.h"
#include "libfedcomm/engine/group.h"
#include "libfedcomm/host/settings.h"
#include "libfedcomm/transport/transport.h"

/* Lists are bytes, with LIST_ITEM_BYTES for each number. Times are in microseconds. */
typedef enum {
    ORDER_PING = NOTE_NEED_PLAN, /* answer: the machine, then each neighbour and its round trip */
    ORDER_FLOOD, /* to whom, and who floods it. answer: 3 loads, then for each of the latter the
                    bytes so far and when the last came */
    ORDER_REST,  /* answer: nothing, once all that it sent has arrived */
    PROBE_ANSWER,
    PROBE_PING,
    PROBE_PONG,
    PROBE_FLOOD_END,
    PROBE_PROGRESS, /* down the tree: trials done and expected, seconds left */
    PROBE_DIGEST,   /* to each host: the report's hash, which no forwarder can change */
    PROBE_RESULT,   /* down the tree: the report */
} probe_note;

enum { LIST_ITEM_BYTES = 8, LOAD_SCALE = 1000, FILLER_BYTES = 64 << 10, REPORT_DIGEST_BYTES = 32 };

/* Zeroed, it is empty. */
typedef struct {
    uint8_t *bytes;
    size_t length, capacity;
    bool failed;
} number_list;

void list_add(number_list *list, uint64_t number);
/* Empties the list. */
void list_put(number_list *list, note_writer *note);

typedef struct {
    bool is_flooded; /* by this node */
    uint64_t bytes;  /* of filler that came from it */
    double last_arrival;
    unsigned pings_left;
    double pinged, round_trip;
} neighbour_duty;

typedef struct station {
    graph overlay;
    node node;
    mesh mesh;
    courier courier;
    group group;
    transport *transport;

    neighbour_duty *duties; /* by place in the mesh */
    bool is_pinging, is_draining;
    processor_watch processors;
    uint8_t filler[FILLER_BYTES], landing[RECORD_MAX_BODY];

    /* At the leader: each node's answer, or NULL while it is awaited. */
    block **answers;
    uint32_t awaited;

    const probe_options *options;
    char *report;
    uint8_t digest[REPORT_DIGEST_BYTES];
    bool has_digest;
} station;

/* If the node has not failed, it is then the leader's. */
static inline bool station_has_report(const station *s)
{
    return s->report && s->has_digest;
}

/* It starts connecting, and returns. */
fc_status station_open(station **out, const probe_options *options, fc_error *error);
/* Waits until the others have heard of the end or the failure. */
void station_close(station *s);
/* What it holds, for a station that has no transport. */
void station_free(station *s);

/* Serves until the condition (which may be NULL) holds, the group fails or `seconds` pass. */
fc_status station_await(station *s, bool (*condition)(const station *s), double seconds);

/* From the leader to every node, itself included. */
void station_announce(station *s, const note_writer *note);

/* The same for the report, which lists the keys that the sites will trust. */
void duties_publish(station *s, const char *report);

/* For station.c. The second returns whether there is more to do at once. */
void duties_take_note(station *s, uint32_t source, probe_note kind, note_reader *note);
bool duties_step(station *s);

#endif
