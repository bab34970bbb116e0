#include "libfedcomm/host/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "libfedcomm/transport/regions.h"

#define LONGEST_SLEEP 1.0
/* Seconds of looking at shared memory without a break; and then, of looking at everything and
 * offering the core to others in between. Waking an idle core takes tens of microseconds. */
#define TIGHT_SPIN 3e-6
#define MEMORY_SPIN 500e-6
#define SOCKET_SPIN 150e-6
/* A thread that takes the core for this long is computing. Sleepers get it back sooner. */
#define LONG_ABSENCE 2e-3
#define CALM_SECONDS 20e-3

enum { LOOKS_A_READING = 16 }; /* of the clock */
enum { BOARD_LOOKS = 128 };

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

fc_status waiter_open(waiter *w, fc_error *error)
{
    if (pipe(w->alarm) != 0)
        return fc_fail_system(error, errno, "cannot make a pipe");
    for (size_t i = 0; i < 2; i++) {
        fcntl(w->alarm[i], F_SETFD, FD_CLOEXEC);
        fcntl(w->alarm[i], F_SETFL, O_NONBLOCK);
    }
    return FC_OK;
}

void waiter_close(waiter *w)
{
    close_descriptor(&w->alarm[0]);
    close_descriptor(&w->alarm[1]);
}

void waiter_wake(const waiter *w)
{
    if (write(w->alarm[1], "", 1) < 0)
        return; /* the pipe is full, so it wakes anyway */
}

void waiter_prepare(waiter *w, const engine *e, const transport *t, const sharing *s, double until)
{
    w->polled[0] = (struct pollfd){.fd = w->alarm[0], .events = POLLIN};
    w->first_socket = 1 + sharing_descriptors(s, w->polled + 1);
    w->count = w->first_socket + transport_descriptors(t, w->polled + w->first_socket);
    w->board_mark = e->calls.board.mark;
    w->until = until;
    w->has_polled = false;
    w->is_waiting = true;
    /* A thread that keeps offering its core would be late in turning a flood away. */
    if (transport_has_strangers(t))
        w->calm_until = e->node.now + CALM_SECONDS;
}

static bool poll_for(waiter *w, double seconds)
{
    w->has_polled = true;
    return poll(w->polled, w->count, (int)ceil(fmin(fmax(seconds, 0), LONGEST_SLEEP) * 1e3)) != 0;
}

static bool spin_tightly(const waiter *w, const engine *e, double until)
{
    do {
        for (int i = 0; i < LOOKS_A_READING; i++, relax()) {
            if (engine_has_news(e, w->board_mark))
                return true;
        }
    } while (clock_now() < until);
    return false;
}

/* Returns whether there is news. */
static bool spin(waiter *w, const engine *e, double start)
{
    if (w->has_sharers && !w->is_crowded && spin_tightly(w, e, start + TIGHT_SPIN))
        return true;
    /* On a slow link it would only burn time. */
    double seconds = w->has_sharers ? MEMORY_SPIN : SOCKET_SPIN;
    if (w->last_wait > 2 * seconds && !w->only_sharers)
        return false;
    for (double now = start, until = fmin(w->until, start + seconds); now < until;) {
        sched_yield();
        double before = now;
        now = clock_now();
        if (now - before > LONG_ABSENCE)
            w->calm_until = now + CALM_SECONDS;
        if (engine_has_news(e, w->board_mark) || poll_for(w, 0))
            return true;
    }
    return false;
}

void waiter_wait(waiter *w, const engine *e, bool must_poll)
{
    double start = clock_now();
    bool has_news = w->until <= start || engine_has_news(e, w->board_mark);
    if (!has_news) {
        has_news = (w->may_spin && start >= w->calm_until && spin(w, e, start)) ||
                   !engine_fall_asleep(e, w->board_mark);
        if (!has_news)
            poll_for(w, w->until - clock_now());
        w->last_wait = clock_now() - start;
    }
    if (!w->has_polled && (must_poll || !w->only_sharers))
        poll_for(w, 0);
}

void waiter_report(waiter *w, transport *t, const sharing *s)
{
    char drained[64];
    if (w->polled[0].revents && read(w->alarm[0], drained, sizeof drained) < 0)
        return;
    sharing_signalled(s, w->polled + 1);
    transport_signalled(t, w->polled + w->first_socket, w->count - w->first_socket);
}

bool waiter_watch_board(const waiter *w, const board *b)
{
    for (int looks = 0; board_awaited(b, b->mark) != NO_NODE; looks++, relax()) {
        if (w->is_crowded || looks == BOARD_LOOKS)
            return false;
    }
    return true;
}
