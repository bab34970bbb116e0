/* The cost model: what a schedule asks of the network, and how long it will take.
 * docs/planning.md gives the formula. Schedules must have passed the checker. */
#ifndef ALGOS_COST_H
#define ALGOS_COST_H

#include "algos/schedule.h"
#include "topology/hops.h"

/* What the engine spends beyond the links' own latency and rate. */
#define COST_HOP_SECONDS 30e-6    /* from one host's hands into the next one's */
#define COST_MESSAGE_SECONDS 1e-6 /* for a host to send a segment, or to take one in */
#define COST_MESSAGE_BYTES 40.0   /* on the wire, around each segment */
#define COST_SEGMENT_SECONDS 1e-3 /* a segment fills the slowest hop for this long, */
#define COST_SEGMENT_LEAST 8192.0 /* but has at least */
#define COST_SEGMENT_MOST 65536.0 /* and at most this many bytes */

/* Enough to predict the time for any size. "The buffer" is one worker's whole buffer, and a
 * message is one slice on one hop. */
typedef struct {
    double bandwidth; /* bytes of the buffer a second, at the busiest resource; may be infinite */
    uint32_t steps;   /* the longest chain of hops */
    double latency;   /* seconds, on the slowest chain, with no bytes to move */
    uint64_t messages;

    double segment_bytes;
    double widest_slice;     /* as a share of the buffer */
    double segment_crossing; /* seconds, for each of its bytes, to take one segment all the way */
    double slice_crossing;   /* the same for a whole slice, for each byte of the buffer */
    double header_seconds;   /* one header for each message, on the resource where that is most */
    double host_messages;    /* at the busiest host, less those that `latency` counts */
    double host_load;        /* bytes through the busiest host, for each byte of the buffer */
} schedule_cost;

/* Seconds. The first four add up to `total`. */
typedef struct {
    double latency;  /* the critical chain */
    double fill;     /* the busiest resource idles while the pipeline fills and drains */
    double transfer; /* the bytes on the busiest resource */
    double overhead; /* of segments: their headers and their handling */
    double total;
} predicted_time;

/* loads[r] becomes the bytes on resource r for each byte of the buffer. */
fc_status schedule_loads(const schedule *s, const network *net, double *loads, fc_error *error);

/* The seconds that a byte of the buffer takes on the busiest resource. */
double loads_seconds_per_byte(const network *net, const double *loads);

fc_status schedule_summarise(const schedule *s, const network *net, schedule_cost *cost,
                             fc_error *error);

predicted_time cost_predict(const schedule_cost *cost, uint64_t bytes);

/* The hop that a transfer takes from its host number `i` to the next. */
uint32_t hop_on_path(const schedule *s, const network *net, const transfer *move, uint32_t i);

#endif
