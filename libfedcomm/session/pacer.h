/* How much one link may have on its way, and in how large frames.
 *
 * A long queue in the network delays every transfer behind it, and so every later hop of a
 * pipeline. The window therefore follows the measured one-way delay: it grows while frames wait
 * less than a few milliseconds, and shrinks when they wait longer. Stated rates play no part, so a
 * network that is faster than its overlay says is still filled.
 */
#ifndef SESSION_PACER_H
#define SESSION_PACER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double window; /* bytes */
    double safe_window;
    double rate;   /* bytes a second, as acknowledged lately */
    bool held;     /* the window held something back in this round */

    /* The two clocks differ by an unknown offset, which drops out against the least delay. */
    bool has_offset;
    uint32_t offset;
    double least_delay[2], least_since; /* in this period and the last */

    double round_start, round_wait, round_trip;
    size_t round_bytes;
} pacer;

void pacer_init(pacer *p, double now, double stated_rate);

static inline uint32_t clock_stamp(double seconds)
{
    return (uint32_t)(uint64_t)(seconds * 1e6);
}

/* `bytes` were acknowledged, the last of which left at `sent` and arrived at the other clock's
 * `arrival`. Returns the seconds that they waited in queues. */
double pacer_acknowledge(pacer *p, double now, size_t bytes, double sent, uint32_t arrival);

/* A frame is closed once it holds this many bytes. */
size_t pacer_frame_size(const pacer *p);

#endif
