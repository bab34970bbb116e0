#include "cli/supervise.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/loopback.h"

#define SECONDS_TO_REPORT 10.0 /* for the other workers to say what they saw of a failure */
#define SECONDS_AFTER_INTERRUPT 2.0
#define SECONDS_AFTER_TERMINATE 3.0
#define SECONDS_FOR_RELAYED_SIGNAL 0.1
#define SECONDS_BETWEEN_CHECKS 3600.0

/* As shells have them. */
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* A run only moves forward through these, when a deadline passes or sooner. */
typedef enum { RUNNING, REPORTING, INTERRUPTED, TERMINATING, KILLING } phase;

typedef struct {
    const process_guard *guard;
    const graph *graph;
    starting_line line;
    pid_t *pids; /* for each node; 0 if it is not running */
    uint32_t workers_running;
    bool is_elastic; /* the others outlive a worker that fails */
    phase phase;
    double deadline;
    int exit_status;
} supervisor;

static void enter(supervisor *s, phase next, double seconds)
{
    s->phase = next;
    s->deadline = clock_now() + seconds;
}

static void fail_with(supervisor *s, int exit_status)
{
    if (s->exit_status == EXIT_SUCCESS)
        s->exit_status = exit_status;
}

static void terminate(supervisor *s)
{
    signal_descendants(SIGTERM);
    signal_descendants(SIGCONT);
    enter(s, TERMINATING, SECONDS_AFTER_TERMINATE);
}

static void take_signal(supervisor *s, int received)
{
    if (received == 0)
        return;
    fail_with(s, EXIT_SIGNALLED + received);
    if (s->phase == TERMINATING) {
        s->phase = KILLING;
    } else if (s->phase < INTERRUPTED && (received == SIGINT || received == SIGNAL_FROM_TERMINAL)) {
        if (received == SIGINT)
            signal_descendants(SIGINT);
        enter(s, INTERRUPTED, SECONDS_AFTER_INTERRUPT);
    } else if (s->phase < TERMINATING) {
        terminate(s);
    }
}

static void report_failure(supervisor *s, const graph_node *node, int status)
{
    char rank[24] = "";
    if (node->role == ROLE_WORKER)
        snprintf(rank, sizeof rank, " (rank %u)", node->rank);
    if (WIFEXITED(status))
        complain("the %s '%s'%s exited with status %d", role_name(node->role), node->name, rank,
                 WEXITSTATUS(status));
    else
        complain("the %s '%s'%s was killed by signal %d (%s)", role_name(node->role), node->name,
                 rank, WTERMSIG(status), strsignal(WTERMSIG(status)));
    fail_with(s, WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
}

static void take_exit(supervisor *s, uint32_t node, int status)
{
    bool worker = s->graph->nodes[node].role == ROLE_WORKER;
    s->pids[node] = 0;
    s->workers_running -= worker;
    if (status == 0)
        return;
    /* Ctrl-C reaches the children before the front can tell us of it, and is no failure. */
    if (s->phase == RUNNING)
        take_signal(s, guard_pause(s->guard, SECONDS_FOR_RELAYED_SIGNAL, false));
    if (s->phase >= INTERRUPTED)
        return;
    report_failure(s, &s->graph->nodes[node], status);
    /* Whether they can go on without an agent is for the workers to find out. */
    if (worker && s->phase == RUNNING && !s->is_elastic)
        enter(s, REPORTING, SECONDS_TO_REPORT);
}

/* False once we have no child left, adopted ones included. */
static bool reap(supervisor *s)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        for (uint32_t n = 0; n < s->graph->node_count; n++)
            if (s->pids[n] == pid)
                take_exit(s, n, status);
    return pid == 0;
}

static void pass_deadline(supervisor *s)
{
    if (s->phase == REPORTING)
        complain("stopping the %u worker%s still running %g s after the failure",
                 s->workers_running, s->workers_running == 1 ? "" : "s", SECONDS_TO_REPORT);
    if (s->phase == TERMINATING)
        s->phase = KILLING;
    else
        terminate(s);
}

static void watch(supervisor *s)
{
    while (reap(s) && s->phase != KILLING) {
        double left = s->phase == RUNNING ? SECONDS_BETWEEN_CHECKS : s->deadline - clock_now();
        if (s->workers_running == 0 && s->phase < TERMINATING)
            terminate(s);
        else if (left <= 0)
            pass_deadline(s);
        else
            take_signal(s, guard_pause(s->guard, left, true));
    }
    if (!kill_descendants())
        fail_with(s, complain("some processes could not be killed, and are still running"));
}

static bool set_number(const char *name, uint32_t number)
{
    char text[sizeof "4294967295"];
    snprintf(text, sizeof text, "%u", number);
    return setenv(name, text, 1) == 0;
}

/* As torchrun sets them for one machine. */
static bool set_place(const graph *g, uint32_t node)
{
    uint32_t rank = g->nodes[node].rank;
    return rank == NO_NODE || (set_number("RANK", rank) && set_number("LOCAL_RANK", rank) &&
                               set_number("WORLD_SIZE", g->worker_count) &&
                               set_number("LOCAL_WORLD_SIZE", g->worker_count));
}

static void fail_to_run(supervisor *s, const char *program, int cause)
{
    complain("cannot run '%s': %s", program, strerror(cause));
    fail_with(s, cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
    terminate(s);
}

static void start_node(supervisor *s, const fleet *files, uint32_t node, const char *program,
                       char *const *argv)
{
    int cause = ENOMEM;
    if (set_place(s->graph, node) &&
        setenv("FEDCOMM_OVERLAY", fleet_overlay_of(files, node), 1) == 0 &&
        setenv("FEDCOMM_KEY", files->key_paths[node], 1) == 0)
        cause = guard_spawn(s->guard, &s->line, program, argv, &s->pids[node]);
    if (cause != 0) {
        fail_to_run(s, program, cause);
        return;
    }
    s->workers_running += s->graph->nodes[node].role == ROLE_WORKER;
    take_signal(s, guard_pause(s->guard, 0, false));
}

static void start_all(supervisor *s, const fleet *files, char *const *command)
{
    const graph *g = s->graph;
    int cause = guard_open_line(&s->line);
    if (cause != 0) {
        fail_to_run(s, command[0], cause);
        return;
    }
    for (uint32_t rank = 0; rank < g->worker_count && s->phase == RUNNING; rank++)
        start_node(s, files, g->workers[rank], command[0], command);

    char *self = own_executable();
    char *const agent[] = {self ? self : "fedcomm", "agent", "--once", NULL};
    for (uint32_t n = 0; n < g->node_count && s->phase == RUNNING; n++)
        if (g->nodes[n].role == ROLE_RELAY || g->nodes[n].role == ROLE_AGGREGATOR)
            start_node(s, files, n, agent[0], agent);

    pid_t failed;
    cause = guard_release(s->guard, &s->line, &failed);
    for (uint32_t n = 0; n < g->node_count && cause != 0 && s->phase == RUNNING; n++)
        if (s->pids[n] == failed)
            fail_to_run(s, g->nodes[n].role == ROLE_WORKER ? command[0] : agent[0], cause);
    free(self);
}

int supervise(const process_guard *guard, const graph *g, const fleet *files, char *const *command)
{
    supervisor s = {.guard = guard, .graph = g, .pids = fc_zeroed(g->node_count, sizeof *s.pids)};
    if (!s.pids)
        return complain("out of memory");
    const char *elastic = getenv("FEDCOMM_ELASTIC");
    s.is_elastic = elastic && strtol(elastic, NULL, 10) == 1;
    uint16_t port = 0;
    int held = loopback_bind(&port);
    if (held >= 0 && set_number("MASTER_PORT", port))
        setenv("MASTER_ADDR", "127.0.0.1", 1);
    start_all(&s, files, command);
    watch(&s);
    if (held >= 0)
        close(held);
    free(s.pids);
    return s.exit_status;
}
