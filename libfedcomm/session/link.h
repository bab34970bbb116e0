/* Delivers records to one neighbour exactly once, in any order, over any number of connections.
 *
 * A frame is kept until it is acknowledged. If its connection dies first, it is sealed again for
 * another, and the receiver knows it by its sequence number if it has had it already.
 */
#ifndef SESSION_LINK_H
#define SESSION_LINK_H

#include "libfedcomm/security/noise.h"
#include "libfedcomm/session/node.h"
#include "libfedcomm/session/pacer.h"
#include "libfedcomm/wire/frame.h"
#include "libfedcomm/wire/seen.h"

typedef struct peer_link peer_link;

typedef struct {
    block *sealed;
    uint64_t counter; /* of its header */
    double sent;
} sent_frame;

typedef struct connection {
    connection_id id;
    peer_link *link;
    uint32_t lane;
    bool dialled; /* by this end */
    bool live;    /* the handshake is over */
    noise_handshake handshake;
    uint32_t tag; /* names it at both ends */
    frame_key out, in;
    double opened, last_heard, last_sent;

    sent_frame *unacked; /* oldest first */
    size_t unacked_count, unacked_capacity;
    uint64_t frames_acked;
    double wait; /* in queues, lately */
    double turn; /* the connection with the lowest takes the next frame */

    uint64_t frames_received, frames_reported;
    double last_arrival;

    struct connection *next_dead;
} connection;

typedef struct {
    record record;
    block *body;
} queued_record;

/* What a link has carried, and for how long. */
typedef struct {
    uint64_t bytes;
    double active_seconds;  /* with anything on its way */
    double queued_seconds;  /* with frames seen to stand in a queue */
    double held_seconds;    /* with a full window that held more back */
    double backlog_seconds; /* delivering from a long queue that did not drain */
} link_load;

struct peer_link {
    node *node;
    uint32_t peer;
    uint64_t incarnation;      /* random and never 0: tells this run of the link from others */
    uint64_t peer_incarnation; /* the same at its other end; 0 until it has been up */
    uint64_t allowance;        /* bytes that the peer takes without credit */

    connection *live[2 * MAX_LANES];
    size_t live_count;
    connection *dead; /* with frames still to send again */
    double last_heard;
    double awaiting_since; /* the last acknowledgement, or the send that ended a pause */

    queued_record *queue; /* these go first, and whatever the window says */
    size_t queue_count, queue_capacity;
    uint64_t next_sequence;
    seen_set received;
    size_t in_flight;
    size_t unasked; /* bytes of those, sent since an acknowledgement was last asked for */
    pacer pacer;
    uint64_t bytes_sent, bytes_received; /* since the mesh last looked */
    uint64_t all_sent, all_received;
    link_load load;        /* its reader clears it */
    double held_since;     /* infinite unless it is held */
    bool has_backlog;      /* at the last acknowledgement */
    uint32_t last_arrival; /* of what that was for, on the peer's clock */
    double ack_due;        /* infinite if nothing is owed */
};

/* Whoever takes the records. `deliver` may take an entry's block, by setting its owner to NULL. */
typedef struct {
    void *context;
    uint8_t *(*landing)(void *context, uint32_t neighbour, const record *r);
    void (*deliver)(void *context, uint32_t neighbour, frame_entry *entry);
    /* In elastic mode. What was on its way over a link that goes down is lost. */
    void (*link_changed)(void *context, uint32_t neighbour, bool is_up);
} link_listener;

void link_init(peer_link *l, node *n, uint32_t peer, path_kind path);
void link_free(peer_link *l);

void link_attach(connection *c);
/* Frees the connection, now or once its frames have gone another way. */
void link_detach(connection *c);

/* Takes over `body`, which may be NULL. */
void link_queue(peer_link *l, const record *r, block *body);

/* Whether the window lets another frame of segments go; if not, it notes the demand. */
bool link_admits(peer_link *l);
/* Starts a frame with queued records, and sends any frames that they fill. The link must be up. */
void link_begin_frame(peer_link *l, frame *f);
void link_send_frame(peer_link *l, frame *f);
/* Sends the frames that dead connections left unacknowledged. */
void link_resend(peer_link *l);
/* Sends what is due: queued records, acknowledgements. */
void link_flush(peer_link *l);
void link_send_heartbeat(connection *c);

/* False if the bytes are not the connection's next frame. */
bool link_receive(connection *c, const uint8_t *bytes, size_t length,
                  const link_listener *listener);

/* Everything queued has been acknowledged. */
bool link_is_drained(const peer_link *l);

#endif
