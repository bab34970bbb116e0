/* Carries control messages of any size to any node: in pieces, along the fewest hops, and sealed
 * end to end unless the two are neighbours. Messages may overtake each other. */
#ifndef SESSION_COURIER_H
#define SESSION_COURIER_H

#include "libfedcomm/session/mesh.h"
#include "libfedcomm/session/tunnel.h"
#include "libfedcomm/wire/note.h"

typedef struct {
    void *context;
    void (*note)(void *context, uint32_t source, note_reader *note);
    void (*tunnel_ready)(void *context);
} courier_listener;

typedef struct {
    tunnel tunnel;
    block *waiting; /* pieces, until the tunnel is ready */
} correspondent;

enum { NOTE_PIECE_BYTES = 32 << 10 }; /* of all but a note's last */

typedef struct {
    uint32_t source;
    uint64_t id;
    size_t missing;
    block *bytes;
    uint8_t has_come[NOTE_MAX_BYTES / NOTE_PIECE_BYTES / 8]; /* a bit for each piece */
} partial_note;

typedef struct {
    mesh *mesh;
    courier_listener listener;
    uint32_t view;                 /* that its parcels name */
    uint32_t *next_hop;            /* towards each node; NULL if it serves neighbours only */
    correspondent *correspondents; /* for each node */
    uint64_t next_id;
    partial_note *partials;
    size_t partial_count, partial_capacity;
} courier;

fc_status courier_init(courier *c, mesh *m, courier_listener listener, fc_error *error);
/* One that outlasts the views, and reaches only neighbours. */
courier courier_for_neighbours(mesh *m, courier_listener listener);
void courier_free(courier *c);
/* Drops the notes from there that have only partly come. */
void courier_forget(courier *c, uint32_t source);

/* A note to this node itself is delivered at once. */
void courier_send(courier *c, uint32_t destination, const note_writer *note);
void courier_receive(courier *c, uint32_t neighbour, frame_entry *parcel);

/* Starts the tunnel's sending direction if need be; it is ready once it has `out`. */
tunnel *courier_tunnel(courier *c, uint32_t peer);

#endif
