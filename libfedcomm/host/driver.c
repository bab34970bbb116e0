/* Opening and closing, also at a fork and at exit. */
#include "libfedcomm/host/driver.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/elastic/votes.h"
#include "libfedcomm/host/identity.h"
#include "libfedcomm/host/status.h"
#include "libfedcomm/transport/helpers.h"
#include "libfedcomm/transport/thread.h"

enum { KEPT_ROUNDS = 4096, KEPT_FOR_THE_LOG = 1 };
enum { LIFE_RANDOM_BITS = 20 }; /* below the milliseconds since 1970 */

static pthread_mutex_t open_drivers_lock = PTHREAD_MUTEX_INITIALIZER;
static driver *open_drivers;
static _Atomic pid_t opening_process;

static fc_status start_elastic(driver *d, const settings *s, const identity *who, fc_error *error)
{
    node *n = &d->engine.node;
    n->calendar = clock_calendar();
    elastic_setup setup = {.life = (uint64_t)((n->now + n->calendar) * 1e3) << LIFE_RANDOM_BITS |
                                   randombytes_uniform(1 << LIFE_RANDOM_BITS),
                           .identity = s->token ? who->overlay_identity : NULL,
                           .keeper = s->keeper};
    char *text = NULL;
    fc_status status = FC_OK;
    if (!s->token && d->graph.rules.has_owner)
        status = overlay_watch_start(&d->watch, s->overlay, &text, &setup.length, error);
    setup.text = text && s->overlay_text ? s->overlay_text : text;
    setup.length = text && s->overlay_text ? s->overlay_length : setup.length;
    if (status == FC_OK)
        status = elastic_init(&d->elastic, &d->engine, &setup, error);
    free(text);
    return status;
}

static fc_status keep_rounds(driver *d, const settings *s, fc_error *error)
{
    bool is_shown = s->status || s->keeps_rounds;
    if (!is_shown && s->node.log_level < LOG_INFO)
        return FC_OK;
    size_t count = is_shown ? KEPT_ROUNDS : KEPT_FOR_THE_LOG;
    d->rounds = (round_log){.entries = fc_zeroed(count, sizeof(round_entry)), .capacity = count};
    engine_keep_rounds(&d->engine, d->rounds.entries ? &d->rounds : NULL);
    return d->rounds.entries ? FC_OK : fc_out_of_memory(error);
}

static fc_status start_node(driver *d, const settings *s, const identity *who, fc_error *error)
{
    node_settings chosen = s->node;
    bool resumes = s->keeper.stored &&
                   votes_are_of(s->keeper.stored, s->keeper.length, &d->graph, who->key.public_key);
    /* It follows the workers' mode; but only its votes may know an owned overlay's neighbours. */
    chosen.is_elastic |= d->graph.rules.is_open || (resumes && d->graph.rules.has_owner);
    if (engine_init(&d->engine, &d->graph, who->self, &who->key, &chosen, clock_now(), error) ||
        keep_rounds(d, s, error) || (chosen.is_elastic && start_elastic(d, s, who, error)))
        return error->status;
    if (s->keeper.stored && !resumes)
        node_log(&d->engine.node, LOG_WARN,
                 "its stored votes are of another overlay or key; if that group still runs, start "
                 "it on those files again");
    /* A region would outlast the peers that hold its slots. */
    d->sharing = s->shares_memory && !chosen.is_elastic ? sharing_open(&d->engine.mesh) : NULL;
    return transport_open(&d->transport, &d->engine.mesh, d->sharing, s->proxy, error);
}

/* Any elastic worker may come to lead, so each looks at its file now. */
static fc_status prepare_planning(driver *d, const settings *s, fc_error *error)
{
    cost_model model;
    bool found;
    d->costs = cost_file_path(s->overlay);
    if (driver_is_elastic(d))
        return cost_file_read(d->costs.text, &model, &found, error);
    if (d->engine.node.self != d->engine.group.leader)
        return FC_OK;
    return planning_start(&d->planning, &d->graph, false, d->costs.text, driver_wake, d, error);
}

static fc_status start(driver *d, const settings *s, bool worker, fc_error *error)
{
    identity who = {.held_port = -1};
    bool failed = security_init(error) || identity_find(s, worker, &d->graph, &who, error) ||
                  start_node(d, s, &who, error);
    identity_clear(&who);
    if (failed || waiter_open(&d->caller_waiter, error) ||
        waiter_open(&d->progress_waiter, error) || prepare_planning(d, s, error))
        return error->status;
    d->helpers = s->helpers;
    d->interrupt = s->interrupt;
    d->secure_rule = d->graph.rules.secure;
    if (s->status &&
        responder_start_in(&d->status, s->status, status_socket_name(d->engine.node.self).text,
                           status_answer, d, error))
        return error->status;
    pthread_mutex_lock(&d->lock);
    int result = thread_start(&d->progress, driver_make_progress, d);
    d->progress_started = result == 0;
    pthread_mutex_unlock(&d->lock);
    return result == 0 ? FC_OK : fc_fail_system(error, result, "cannot start the progress thread");
}

static void destroy(driver *d)
{
    responder_stop(d->status);
    if (d->progress_started) {
        pthread_mutex_lock(&d->lock);
        d->stopping = true;
        pthread_cond_signal(&d->resume);
        driver_wake(d);
        pthread_mutex_unlock(&d->lock);
        pthread_join(d->progress, NULL);
    }
    planning_stop(d->planning);
    transport_close(d->transport);
    helpers_free(d->engine.node.crew);
    terrain_release(d->planned);
    elastic_free(&d->elastic);
    engine_free(&d->engine);
    rounds_free(&d->rounds);
    overlay_watch_stop(&d->watch);
    sharing_close(d->sharing);
    graph_free(&d->graph);
    waiter_close(&d->caller_waiter);
    waiter_close(&d->progress_waiter);
    pthread_cond_destroy(&d->turned);
    pthread_cond_destroy(&d->resume);
    pthread_cond_destroy(&d->stewarded);
    pthread_mutex_destroy(&d->lock);
    free(d);
}

static void before_fork(void)
{
    pthread_mutex_lock(&open_drivers_lock);
    for (driver *d = open_drivers; d; d = d->next_open)
        pthread_mutex_lock(&d->lock);
}

static void after_fork(void)
{
    for (driver *d = open_drivers; d; d = d->next_open)
        pthread_mutex_unlock(&d->lock);
    pthread_mutex_unlock(&open_drivers_lock);
}

/* A child that kept the sockets would hold the port, and hide its parent's death from peers. */
static void after_fork_in_child(void)
{
    for (driver *d = open_drivers; d; d = d->next_open) {
        d->is_inherited = true;
        transport_disown(d->transport);
        sharing_disown(d->sharing);
        responder_disown(d->status);
    }
    after_fork();
    open_drivers = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

fc_status driver_open(driver **out, const settings *s, bool worker, fc_error *error)
{
    driver *d = calloc(1, sizeof *d);
    if (!d)
        return fc_out_of_memory(error);
    d->process = getpid();
    d->caller_waiter = d->progress_waiter = (waiter){.alarm = {-1, -1}};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&d->turned, &monotonic);
    pthread_cond_init(&d->resume, &monotonic);
    pthread_cond_init(&d->stewarded, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&d->lock, NULL);

    fc_status status = start(d, s, worker, error);
    if (status != FC_OK) {
        destroy(d);
        return status;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&open_drivers_lock);
    opening_process = d->process;
    d->next_open = open_drivers;
    open_drivers = *out = d;
    pthread_mutex_unlock(&open_drivers_lock);
    return FC_OK;
}

static bool is_settled(const driver *d, const void *argument)
{
    (void)argument;
    return driver_is_elastic(d) ? elastic_has_left(&d->elastic)
                                : group_is_settled(&d->engine.group);
}

void driver_part(driver *d)
{
    if (d->has_parted)
        return;
    d->has_parted = true;
    if (driver_is_elastic(d))
        elastic_leave(&d->elastic);
    else
        engine_leave(&d->engine);
    driver_nudge(d);
    driver_await_or_give_up(d, is_settled, NULL, INFINITY);
}

void driver_close(driver *d)
{
    pthread_mutex_lock(&open_drivers_lock);
    driver **at = &open_drivers;
    while (*at != d)
        at = &(*at)->next_open;
    *at = d->next_open;
    pthread_mutex_unlock(&open_drivers_lock);

    driver_enter(d);
    driver_part(d);
    driver_leave(d);
    destroy(d);
}

/* A worker's call returns before its last frames have left, and a program may exit without
 * closing. exit() may also come from a signal handler that interrupted us, with a lock held. */
__attribute__((destructor)) static void leave_at_exit(void)
{
    if (opening_process != getpid() || pthread_mutex_trylock(&open_drivers_lock) != 0)
        return;
    for (driver *d = open_drivers; d; d = d->next_open) {
        struct timespec patience;
        clock_gettime(CLOCK_REALTIME, &patience);
        patience.tv_sec++;
        d->callers++;
        if (d->process != getpid() || pthread_mutex_timedlock(&d->lock, &patience) != 0)
            continue;
        d->caller_waiter.is_waiting &= !pthread_equal(d->waiting_caller, pthread_self());
        d->engine.node.now = clock_now();
        driver_part(d);
        driver_leave(d);
    }
    pthread_mutex_unlock(&open_drivers_lock);
}
