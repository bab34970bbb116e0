#include "cli/emulate/proxy.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/emulate/crossing.h"
#include "cli/emulate/gauge.h"

#define SECONDS_BETWEEN_LOOKS 0.05 /* for hosts that have begun to listen */

enum { EVENTS_A_WAIT = 64 };

/* An event names its source, and above that a hop for a gate, or a descriptor for an end. */
typedef enum { FROM_STOP, FROM_TIMER, FROM_GATE, FROM_END, SOURCES } source;

struct proxy {
    gates *entrances;
    pthread_t thread;
    int poller, timer, stop;
    double alarm; /* what the timer is set to */
    double next_look;

    gauge gauge;
    double period_start, idle_seconds;

    bool is_stopped;
    fc_error error;
    carrier carrier;
};

static fc_status watch(proxy *p, int descriptor, source kind, uint64_t number)
{
    uint32_t wanted = EPOLLIN | EPOLLET | (kind == FROM_END ? EPOLLOUT | EPOLLRDHUP : 0);
    struct epoll_event event = {.events = wanted, .data.u64 = number * SOURCES + kind};
    if (descriptor >= 0 && epoll_ctl(p->poller, EPOLL_CTL_ADD, descriptor, &event) == 0)
        return FC_OK;
    return fc_fail_system(&p->error, errno, "cannot watch the emulated network");
}

static fc_status watch_end(proxy *p, const crossing_end *end)
{
    return watch(p, end->socket, FROM_END, (uint64_t)end->socket);
}

/* Closing alone would leave it watched while a child that is being started has a copy. */
static void remove_crossing(proxy *p, crossing *x)
{
    for (const crossing_end *end = x->ends; end < x->ends + 2; end++)
        epoll_ctl(p->poller, EPOLL_CTL_DEL, end->socket, NULL);
    crossing_close(&p->carrier, x);
}

static void admit(proxy *p, uint32_t hop_index)
{
    int sockets[2];
    while (p->error.status == FC_OK &&
           gates_accept(p->entrances, hop_index, sockets, &p->error) == FC_OK) {
        crossing *x = crossing_open(&p->carrier, &p->entrances->net->hops[hop_index], sockets);
        if (!x)
            fc_out_of_memory(&p->error);
        else if (watch_end(p, &x->ends[0]) != FC_OK || watch_end(p, &x->ends[1]) != FC_OK)
            remove_crossing(p, x);
    }
    p->next_look = fmin(p->next_look, clock_now() + SECONDS_BETWEEN_LOOKS);
}

static void pump(proxy *p, crossing_end *from)
{
    if (!crossing_pump(&p->carrier, from))
        fc_out_of_memory(&p->error);
}

/* The event may be for a socket that has just been closed, and its descriptor used again. That
 * costs at most a call that finds nothing to do. */
static void serve_end(proxy *p, crossing_end *end, uint32_t events)
{
    if (!end)
        return;
    end->has_hung_up |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    end->is_readable |= (events & EPOLLIN) || end->has_hung_up;
    end->is_writable |= (events & EPOLLOUT) || end->has_hung_up;
    pump(p, end);
    pump(p, end->other);
    if (crossing_is_finished(end->whole))
        remove_crossing(p, end->whole);
}

static void serve_event(proxy *p, const struct epoll_event *event)
{
    source kind = (source)(event->data.u64 % SOURCES);
    uint64_t number = event->data.u64 / SOURCES;
    p->is_stopped |= kind == FROM_STOP;
    if (kind == FROM_TIMER)
        p->alarm = NAN; /* so that it is set again, whatever comes next */
    else if (kind == FROM_GATE)
        admit(p, (uint32_t)number);
    else if (kind == FROM_END)
        serve_end(p, shaper_owner(&p->carrier.shaper, number), event->events);
}

/* epoll's own time-out counts whole milliseconds. */
static void set_alarm(proxy *p, double time)
{
    if (time == p->alarm)
        return;
    p->alarm = time;
    struct itimerspec setting = {0};
    if (isfinite(time)) {
        double seconds, fraction = modf(time + 1e-8, &seconds); /* never early, by rounding */
        setting.it_value = (struct timespec){(time_t)seconds, (long)(fraction * 1e9)};
    }
    timerfd_settime(p->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void await_events(proxy *p)
{
    double due = fmin(shaper_next_visit(&p->carrier.shaper), p->next_look), start = clock_now();
    if (due > start)
        set_alarm(p, due);
    struct epoll_event events[EVENTS_A_WAIT];
    int count = epoll_wait(p->poller, events, EVENTS_A_WAIT, due > start ? -1 : 0);
    p->idle_seconds += fmax(fmin(clock_now(), due) - start, 0);
    for (int i = 0; i < count; i++)
        serve_event(p, &events[i]);
}

static void judge_period(proxy *p, double now)
{
    carrier *c = &p->carrier;
    gauge_period period = {.seconds = now - p->period_start,
                           .idle_seconds = p->idle_seconds,
                           .busiest_seconds = shaper_take_busiest(&c->shaper),
                           .bytes = c->bytes,
                           .reads = c->reads};
    if (gauge_judge(&p->gauge, &period))
        complain("this machine is too slow or too busy for the overlay's rates: it carries about "
                 "%s on all links together, so times are longer than that network's",
                 format_rate(period.bytes / period.seconds).text);
    p->period_start = now;
    p->idle_seconds = c->bytes = c->reads = 0;
}

static void serve_timers(proxy *p)
{
    double now = clock_now();
    for (crossing_end *from; (from = shaper_visit(&p->carrier.shaper, now));)
        serve_end(p, from, 0);
    if (now >= p->next_look)
        p->next_look = gates_open_ready(p->entrances) ? now + SECONDS_BETWEEN_LOOKS : INFINITY;
    if (now - p->period_start >= GAUGE_PERIOD)
        judge_period(p, now);
}

static void *serve(void *context)
{
    proxy *p = context;
    p->period_start = clock_now();
    while (!p->is_stopped && p->error.status == FC_OK) {
        await_events(p);
        serve_timers(p);
    }
    /* First, because stopping the run takes descriptors too. */
    for (size_t number = 0; number < p->carrier.shaper.flow_capacity; number++) {
        const crossing_end *end = shaper_owner(&p->carrier.shaper, number);
        if (end)
            remove_crossing(p, end->whole);
    }
    if (p->error.status != FC_OK) {
        complain("the emulated network failed: %s", p->error.text);
        kill(getpid(), SIGTERM);
    }
    return NULL;
}

static fc_status prepare(proxy *p)
{
    const network *net = p->entrances->net;
    p->poller = epoll_create1(EPOLL_CLOEXEC);
    p->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    p->stop = eventfd(0, EFD_CLOEXEC);
    if (!shaper_init(&p->carrier.shaper, net))
        return fc_out_of_memory(&p->error);
    if (watch(p, p->timer, FROM_TIMER, 0) || watch(p, p->stop, FROM_STOP, 0))
        return p->error.status;
    fc_status status = FC_OK;
    for (uint32_t h = 0; h < net->hop_count && status == FC_OK; h++)
        if (p->entrances->of_hop[h].port)
            status = watch(p, p->entrances->of_hop[h].socket, FROM_GATE, h);
    return status;
}

static void proxy_free(proxy *p)
{
    close(p->poller);
    close(p->timer);
    close(p->stop);
    shaper_free(&p->carrier.shaper);
    free(p);
}

fc_status proxy_start(gates *entrances, proxy **out, fc_error *error)
{
    proxy *p = fc_zeroed(1, sizeof *p);
    if (!p)
        return fc_out_of_memory(error);
    p->entrances = entrances;
    if (prepare(p) == FC_OK) {
        int cause = pthread_create(&p->thread, NULL, serve, p);
        if (cause == 0) {
            *out = p;
            return FC_OK;
        }
        fc_fail_system(&p->error, cause, "cannot start a thread");
    }
    *error = p->error;
    proxy_free(p);
    return error->status;
}

bool proxy_stop(proxy *p)
{
    if (!p)
        return true;
    eventfd_write(p->stop, 1);
    pthread_join(p->thread, NULL);
    bool has_served = p->error.status == FC_OK;
    proxy_free(p);
    return has_served;
}
