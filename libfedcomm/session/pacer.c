#include "libfedcomm/session/pacer.h"

#include <math.h>

#include "libfedcomm/wire/frame.h"
#include "libfedcomm/wire/knob.h"

#define TARGET_WAIT KNOB("TARGET", 0.5e-3)
#define SHORTEST_ROUND KNOB("ROUND", 10e-3)
#define FRAME_SECONDS KNOB("FRAME", 2e-3)
/* The least delay is forgotten after one to two periods: clocks drift, and routes change. */
#define LEAST_DELAY_PERIOD 10.0
#define FIRST_WINDOW (32 << 10)
#define LEAST_WINDOW KNOB("MINWIN", 32000)
#define LEAST_FRAME KNOB("MINFRAME", 6 << 10)
#define MOST_WINDOW (8 << 20)

void pacer_init(pacer *p, double now, double stated_rate)
{
    double safe = stated_rate * KNOB("PRIOR", 3e-3);
    *p = (pacer){.window = fmin(fmax(FIRST_WINDOW, safe), 256 << 10), .safe_window = safe,
                 .least_delay = {INFINITY, INFINITY},
                 .least_since = now,
                 .round_start = now,
                 .round_wait = INFINITY};
}

static double time_in_queues(pacer *p, double now, double sent, uint32_t arrival)
{
    uint32_t raw = arrival - clock_stamp(sent);
    if (!p->has_offset) {
        p->has_offset = true;
        p->offset = raw;
    }
    double delay = (int32_t)(raw - p->offset) * 1e-6;
    if (now - p->least_since > LEAST_DELAY_PERIOD) {
        bool stale = now - p->least_since > 2 * LEAST_DELAY_PERIOD;
        p->least_delay[1] = stale ? INFINITY : p->least_delay[0];
        p->least_delay[0] = INFINITY;
        p->least_since = now;
    }
    p->least_delay[0] = fmin(p->least_delay[0], delay);
    return delay - fmin(p->least_delay[0], p->least_delay[1]);
}

/* It goes by the round's shortest wait, which a busy processor at either end disturbs least. */
static void end_round(pacer *p, double now)
{
    double rate = (double)p->round_bytes / (now - p->round_start);
    if (p->held || rate > p->rate)
        p->rate += (rate - p->rate) / 2;

    double target = p->window <= p->safe_window ? KNOB("TARGET2", 5e-3) : TARGET_WAIT;
    double change = (target - p->round_wait) / fmax(p->round_trip, target);
    if (p->round_wait < TARGET_WAIT / 4)
        change = fmax(change, 1); /* next to no queue: a long link fills in a few rounds */
    if (change < 0)
        p->window *= 1 + fmax(change, -1) / 2;
    else if (p->held)
        p->window *= 1 + change / 2;
    p->window =
        fmin(fmax(p->window, fmax(LEAST_WINDOW, p->rate * KNOB("RATEWIN", 3e-3))), MOST_WINDOW);

    p->held = false;
    p->round_start = now;
    p->round_bytes = 0;
    p->round_wait = INFINITY;
}

double pacer_acknowledge(pacer *p, double now, size_t bytes, double sent, uint32_t arrival)
{
    double wait = time_in_queues(p, now, sent, arrival);
    if (p->round_bytes == 0)
        p->round_start = fmax(p->round_start, sent); /* idle time is no part of a round */
    p->round_bytes += bytes;
    if (wait < p->round_wait) {
        p->round_wait = wait;
        p->round_trip = now - sent;
    }
    if (sent >= p->round_start && now - p->round_start >= SHORTEST_ROUND)
        end_round(p, now);
    return wait;
}

size_t pacer_frame_size(const pacer *p)
{
    double bytes = fmin(p->rate * FRAME_SECONDS, p->window / 2);
    return (size_t)fmin(fmax(bytes, LEAST_FRAME), KNOB("MAXFRAME", FRAME_MAX_BODIES));
}
