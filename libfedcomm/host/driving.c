/* Who takes the engine's next turn, and when. */
#define _GNU_SOURCE /* sched_getaffinity */

#include <math.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/engine/board_calls.h"
#include "libfedcomm/host/driver.h"
#include "libfedcomm/session/nearby.h"
#include "libfedcomm/transport/helpers.h"

/* The progress thread keeps out of the way for this long after a caller has driven the engine,
 * since another call often follows at once. A caller looks at the sockets at least as often. */
#define CALLER_GRACE 1e-3
#define LONGEST_SLEEP 1.0

/* A node needs one for its caller and one for ZeroMQ. A frame has work for four. */
enum { OWN_CORES = 2, USUAL_HELPERS = 3 };

static void wait_until(driver *d, pthread_cond_t *condition, double time)
{
    double whole = floor(time);
    struct timespec until = {.tv_sec = (time_t)whole, .tv_nsec = (long)((time - whole) * 1e9)};
    pthread_cond_timedwait(condition, &d->lock, &until);
}

void driver_wake(void *argument)
{
    const driver *d = argument;
    waiter_wake(&d->caller_waiter);
    waiter_wake(&d->progress_waiter);
}

/* A call that only a peer has begun is most often the one that our caller is about to make. */
static bool has_own_calls(const driver *d)
{
    const calls *c = &d->engine.calls;
    const call *at = c->active;
    while (at && !at->request)
        at = at->next;
    return at || c->waiting || d->elastic.ledger.first;
}

static int free_cores(long cores, int nodes)
{
    cpu_set_t allowed;
    int share = (int)(cores / nodes);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        share = FC_MIN(share, CPU_COUNT(&allowed));
    return share - OWN_CORES;
}

static void settle_in(driver *d)
{
    const mesh *m = &d->engine.mesh;
    int nodes = 1;
    uint32_t sharers = 0;
    for (const peer_state *with = m->neighbours; with < m->neighbours + m->neighbour_count;
         with++) {
        nodes += with->same_machine;
        sharers += nearby_is_on(with);
    }
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    waiter *w = &d->caller_waiter;
    /* Among many, looking at sockets again and again takes the time that they need to send. */
    w->may_spin = sharers > 0 || nodes <= 2 * cores;
    w->is_crowded = nodes > cores;
    w->has_sharers = sharers > 0;
    w->only_sharers = sharers > 0 && sharers == m->neighbour_count;
    int helpers = d->helpers >= 0   ? d->helpers
                  : w->only_sharers ? 0 /* memory sets the pace, and not the adding */
                                    : FC_MIN(free_cores(cores, nodes), USUAL_HELPERS);
    if (helpers > 0)
        d->engine.node.crew = helpers_new((unsigned)helpers);
    d->is_settled_in = true;
}

/* Plans are for one view, whose leader starts planning when it is first asked for one. */
static void follow_view(driver *d)
{
    terrain *current = d->elastic.terrain;
    if (d->planned && d->planned != current) {
        planning_stop(d->planning);
        terrain_release(d->planned);
        d->planning = NULL;
        d->planned = NULL;
    }
    if (d->planning || !d->engine.plans.orders)
        return;
    fc_error error;
    if (planning_start(&d->planning, &current->graph, !current->is_whole, d->costs.text,
                       driver_wake, d, &error) == FC_OK)
        d->planned = terrain_share(current);
    else
        node_fail(&d->engine.node, error.status, "%s", error.text);
}

static double step_elastic(driver *d)
{
    overlay_watch_look(&d->watch, &d->elastic);
    double due = elastic_step(&d->elastic);
    follow_view(d);
    return due;
}

static void turn(driver *d)
{
    engine *e = &d->engine;
    e->node.now = clock_now();
    transport_receive(d->transport);
    sharing_receive(d->sharing);
    if (d->planning && d->planned == d->elastic.terrain)
        planning_collect(d->planning, &e->plans);
    double due = driver_is_elastic(d) ? step_elastic(d) : engine_step(e);
    d->due = fmin(fmin(due, transport_perform(d->transport)), sharing_due(d->sharing));
    if (d->planning)
        planning_take_orders(d->planning, &e->plans);
    atomic_store_explicit(&d->secure_rule, e->node.overlay->rules.secure, memory_order_relaxed);
    if (e->summonses.count > 0 && d->on_summons)
        d->on_summons(d->summons_context);
    if (d->callers > 0)
        d->last_call_turn = e->node.now;
    d->has_turned = true;
    pthread_cond_broadcast(&d->turned);
}

static void await_news(driver *d, waiter *w, double until)
{
    bool must_poll = d->engine.node.now > d->last_poll + CALLER_GRACE;
    waiter_prepare(w, &d->engine, d->transport, d->sharing, fmin(until, d->due));
    pthread_mutex_unlock(&d->lock);
    waiter_wait(w, &d->engine, must_poll);
    pthread_mutex_lock(&d->lock);
    w->is_waiting = false;
}

static void take_news(driver *d, waiter *w)
{
    if (w->has_polled)
        waiter_report(w, d->transport, d->sharing);
    turn(d);
    if (w->has_polled)
        d->last_poll = d->engine.node.now;
}

void *driver_make_progress(void *argument)
{
    driver *d = argument;
    unsigned visits_seen = 0;
    pthread_mutex_lock(&d->lock);
    while (!d->stopping) {
        if (d->callers > 0) {
            /* One long visit is slept through; among short ones, nobody has to wake us. */
            d->parked = d->visits == visits_seen;
            visits_seen = d->visits;
            wait_until(d, &d->resume, clock_now() + (d->parked ? LONGEST_SLEEP : CALLER_GRACE));
            d->parked = false;
        } else if (!has_own_calls(d) && clock_now() < d->last_call_turn + CALLER_GRACE) {
            wait_until(d, &d->resume, d->last_call_turn + CALLER_GRACE);
        } else {
            d->has_turned = false;
            await_news(d, &d->progress_waiter, INFINITY);
            if (d->callers == 0)
                take_news(d, &d->progress_waiter);
        }
    }
    pthread_mutex_unlock(&d->lock);
    return NULL;
}

void driver_enter(driver *d)
{
    d->callers++;
    pthread_mutex_lock(&d->lock);
    d->visits++;
    d->engine.node.now = clock_now();
}

/* A caller's turns may have left it waiting for the wrong things. */
static void correct_progress_thread(driver *d)
{
    const waiter *w = &d->progress_waiter;
    struct pollfd polled[FC_COUNT(w->polled)];
    d->has_turned = false;
    if (d->due < w->until || !calls_are_idle(&d->engine.calls) || d->elastic.ledger.first ||
        !d->is_settled_in ||
        transport_descriptors(d->transport, polled) != w->count - w->first_socket ||
        !engine_fall_asleep(&d->engine, 0))
        waiter_wake(w);
}

static void step_out(driver *d)
{
    bool is_last = --d->callers == 0;
    if (is_last && d->progress_waiter.is_waiting && d->has_turned)
        correct_progress_thread(d);
    else if (is_last && (d->parked || has_own_calls(d)))
        pthread_cond_signal(&d->resume);
}

void driver_leave(driver *d)
{
    step_out(d);
    pthread_mutex_unlock(&d->lock);
}

void driver_sleep(driver *d, double until)
{
    step_out(d);
    if (isfinite(until))
        wait_until(d, &d->stewarded, fmin(until, clock_now() + LONGEST_SLEEP));
    else
        pthread_cond_wait(&d->stewarded, &d->lock);
    d->callers++;
    d->visits++;
    d->engine.node.now = clock_now();
}

static bool is_neglected(const driver *d)
{
    /* A progress thread whose wait is over may not be getting the lock. */
    double since = d->progress_waiter.is_waiting ? d->progress_waiter.until : -INFINITY;
    return !d->caller_waiter.is_waiting &&
           d->engine.node.now > fmax(since, d->last_poll) + CALLER_GRACE;
}

bool driver_try_board(driver *d, local_call *r)
{
    calls *c = &d->engine.calls;
    if (driver_is_elastic(d) || !board_call_begin(c, r))
        return false;
    if (d->engine.node.action_count > 0)
        d->due = fmin(d->due, transport_perform(d->transport));
    return waiter_watch_board(&d->caller_waiter, &c->board) && board_call_end(c, r);
}

void driver_nudge(driver *d)
{
    turn(d);
    if (d->caller_waiter.is_waiting)
        waiter_wake(&d->caller_waiter); /* its time-out is stale, and the turn may have swallowed a
                                           signal */
}

static void drive(driver *d, double until)
{
    if (d->engine.group.open && !d->is_settled_in)
        settle_in(d);
    d->waiting_caller = pthread_self();
    await_news(d, &d->caller_waiter, until);
    take_news(d, &d->caller_waiter);
}

bool driver_await(driver *d, driver_condition *condition, const void *argument, double seconds)
{
    double until = d->engine.node.now + seconds;
    if (is_neglected(d))
        drive(d, 0); /* visits that need no wait must not starve the engine */
    while (!condition(d, argument)) {
        if (!d->caller_waiter.is_waiting)
            drive(d, until);
        else if (seconds > 0)
            wait_until(d, &d->turned, fmin(until, clock_now() + LONGEST_SLEEP));
        if (isfinite(until) && clock_now() >= until)
            return condition(d, argument);
    }
    return true;
}

bool driver_await_or_give_up(driver *d, driver_condition *condition, const void *argument,
                             double seconds)
{
    double until = d->engine.node.now + seconds, most = d->interrupt ? INTERRUPT_PERIOD : INFINITY;
    while (!driver_await(d, condition, argument, fmin(until - d->engine.node.now, most))) {
        if (is_interrupted(d->interrupt) || (d->engine.node.now = clock_now()) >= until)
            return false;
    }
    return true;
}
