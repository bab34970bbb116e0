/* Runs one node's engine on real sockets and the real clock.
 *
 * A caller that waits drives the engine itself, which saves two thread switches a call. Otherwise a
 * progress thread does, so that heartbeats and forwarding go on while the trainer computes.
 */
#ifndef HOST_DRIVER_H
#define HOST_DRIVER_H

#include <pthread.h>
#include <sys/types.h>

#include "libfedcomm/engine/engine.h"
#include "libfedcomm/host/planning.h"
#include "libfedcomm/host/settings.h"
#include "libfedcomm/transport/transport.h"

typedef struct driver {
    graph graph;
    engine engine;
    transport *transport;
    planning *planning; /* at the leader */
    pid_t process;

    pthread_mutex_t lock;
    atomic_uint callers; /* inside, or waiting for the lock */
    unsigned visits;
    double last_call_turn, due;
    int wake_pipe[2];
    bool polling; /* one thread at a time waits on the sockets, without the lock */
    pthread_t poller;
    pthread_cond_t turned; /* for callers, while another polls */

    pthread_t progress;
    pthread_cond_t resume;
    bool progress_started, parked, stopping;

    struct driver *next_open;
} driver;

typedef bool driver_condition(const engine *e, const void *argument);

/* `worker`: whether the key must be a worker's, or must not. It starts connecting, and returns. */
fc_status driver_open(driver **out, const settings *s, bool worker, fc_error *error);
/* Leaves the group, waits for that to settle, and frees everything. */
void driver_close(driver *d);

/* The engine may be touched only between these two. */
void driver_enter(driver *d);
void driver_leave(driver *d);

/* Lets the engine act on what the caller has just told it. */
void driver_nudge(driver *d);
/* Drives until the condition holds or `seconds` pass, and returns whether it does. */
bool driver_await(driver *d, driver_condition *condition, const void *argument, double seconds);

#endif
