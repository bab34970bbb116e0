/* Child processes that cannot outlive us. The Linux-only calls for that are all here.
 *
 * The process that the user started, the front, forks a guard and then only passes signals on.
 * The guard starts the children, inherits whatever they orphan, and gets SIGTERM if the front dies.
 * It stands outside the front's process group, so it survives a SIGKILL of that whole group. The
 * children stand inside, so the terminal and job control treat them as usual. Before they run, the
 * guard leaves the session too: as a parent within it, it would make each child's end look like
 * the orphaning of that group, which the kernel hangs up if any of its processes is stopped.
 */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Tells the guard of a signal from the terminal, which the children have had already. */
#define SIGNAL_FROM_TERMINAL SIGUSR1

typedef struct {
    pid_t pid;         /* the guard's in the front; 0 in the guard */
    pid_t front_group; /* 0 if it lies outside our PID namespace */
    sigset_t stops;    /* the signals that end a run */
    sigset_t original_mask;
} process_guard;

/* Children that wait to run their programs. Both are pipes. */
typedef struct {
    int gate[2], failures[2];
} starting_line;

/* From here on, signals are only taken by the waiting functions below. */
void guard_hold_signals(process_guard *guard);
/* Returns in both processes. */
fc_status guard_fork(process_guard *guard, fc_error *error);

/* In the front: waits for the guard and returns its exit status. `*stopped_by` is the first
 * signal that asked us to stop, or 0. */
int guard_wait(const process_guard *guard, int *stopped_by);
/* Dies of `signal_number`, so that a calling shell sees what happened. */
void guard_raise(int signal_number);

/* In the guard, once. These two return 0 or an errno. */
int guard_open_line(starting_line *line);
/* The child is to run `program`, found on the PATH, with our environment as it is now. */
int guard_spawn(const process_guard *guard, const starting_line *line, const char *program,
                char *const *argv, pid_t *child);
/* Lets them all run. Returns 0, or the errno of one that could not, which is then `*failed`. */
int guard_release(const process_guard *guard, starting_line *line, pid_t *failed);

/* Waits for a stop signal, which it returns, or else for the time or (if asked) a child's end. */
int guard_pause(const process_guard *guard, double seconds, bool until_child_ends);

void signal_descendants(int signal_number);
/* SIGKILL until none is left. False if some could not be killed within a few seconds. */
bool kill_descendants(void);

/* The file that this program runs from, to be freed; NULL if that is unknown. */
char *own_executable(void);

#endif
