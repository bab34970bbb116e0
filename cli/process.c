#include "cli/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { KILL_ROUNDS = 500, KILL_ROUND_NANOSECONDS = 10 * 1000 * 1000 };

void guard_hold_signals(process_guard *guard)
{
    *guard = (process_guard){.front_group = getpgrp()};
    sigemptyset(&guard->stops);
    sigaddset(&guard->stops, SIGINT);
    sigaddset(&guard->stops, SIGQUIT);
    sigaddset(&guard->stops, SIGTERM);
    sigaddset(&guard->stops, SIGNAL_FROM_TERMINAL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* mind nohup */
        sigaddset(&guard->stops, SIGHUP);

    /* An inherited SIG_IGN would discard the children's statuses. */
    signal(SIGCHLD, SIG_DFL);
    sigset_t held = guard->stops;
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGTTOU); /* at first the guard is in the terminal's background */
    sigprocmask(SIG_BLOCK, &held, &guard->original_mask);
}

static void signal_me_when_orphaned(pid_t parent, int signal_number)
{
    prctl(PR_SET_PDEATHSIG, signal_number);
    if (getppid() != parent)
        raise(signal_number);
}

fc_status guard_fork(process_guard *guard, fc_error *error)
{
    pid_t front = getpid();
    fflush(NULL);
    guard->pid = fork();
    if (guard->pid < 0)
        return fc_fail_system(error, errno, "cannot start a process");
    /* The front too, in case it is the guard that gets killed. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (guard->pid == 0) {
        prctl(PR_SET_NAME, "fedcomm-guard");
        if (guard->front_group > 0)
            setpgid(0, 0);
        signal_me_when_orphaned(front, SIGTERM);
    }
    return FC_OK;
}

int guard_wait(const process_guard *guard, int *stopped_by)
{
    sigset_t awaited = guard->stops;
    sigaddset(&awaited, SIGCHLD);
    *stopped_by = 0;
    int status = 0;
    while (waitpid(guard->pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        int received = sigwaitinfo(&awaited, &info);
        if (received < 0 || received == SIGCHLD)
            continue;
        bool typed = info.si_code == SI_KERNEL && received != SIGHUP;
        kill(guard->pid, typed ? SIGNAL_FROM_TERMINAL : received);
        if (*stopped_by == 0)
            *stopped_by = received;
    }
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    kill_descendants();
    return 128 + WTERMSIG(status);
}

void guard_raise(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
}

typedef struct {
    pid_t child;
    int cause;
} start_failure;

int guard_open_line(starting_line *line)
{
    if (pipe(line->gate) != 0)
        return errno;
    if (pipe(line->failures) == 0)
        return 0;
    int cause = errno;
    close(line->gate[0]);
    close(line->gate[1]);
    return cause;
}

static _Noreturn void become(const process_guard *guard, const starting_line *line, pid_t parent,
                             const char *program, char *const *argv)
{
    signal_me_when_orphaned(parent, SIGKILL);
    close(line->gate[1]);
    close(line->failures[0]);
    while (read(line->gate[0], &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    close(line->gate[0]);
    sigprocmask(SIG_SETMASK, &guard->original_mask, NULL);
    if (fcntl(line->failures[1], F_SETFD, FD_CLOEXEC) == 0)
        execvp(program, argv);
    start_failure failure = {.cause = errno};
    failure.child = getpid();
    _exit(write(line->failures[1], &failure, sizeof failure) > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

int guard_spawn(const process_guard *guard, const starting_line *line, const char *program,
                char *const *argv, pid_t *child)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return errno;
    if (pid == 0)
        become(guard, line, parent, program, argv);
    if (guard->front_group > 0)
        setpgid(pid, guard->front_group);
    *child = pid;
    return 0;
}

int guard_release(const process_guard *guard, starting_line *line, pid_t *failed)
{
    if (guard->front_group > 0) /* a group's leader cannot start a session */
        setpgid(0, guard->front_group);
    setsid();
    close(line->gate[0]);
    close(line->gate[1]);
    close(line->failures[1]);
    start_failure first = {0}, next;
    while (read(line->failures[0], &next, sizeof next) == sizeof next)
        first = first.child && first.child < next.child ? first : next;
    close(line->failures[0]);
    *failed = first.child;
    return first.cause;
}

int guard_pause(const process_guard *guard, double seconds, bool until_child_ends)
{
    sigset_t awaited = guard->stops;
    if (until_child_ends)
        sigaddset(&awaited, SIGCHLD);
    struct timespec limit = {.tv_sec = (time_t)seconds};
    limit.tv_nsec = (long)((seconds - (double)limit.tv_sec) * 1e9);
    int received = sigtimedwait(&awaited, NULL, &limit);
    return received < 0 || received == SIGCHLD ? 0 : received;
}

/* 0 if the process is gone. */
static pid_t parent_of(pid_t pid)
{
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    /* "pid (name) S parent ...", where the name may hold anything. */
    const char *name_end = strrchr(line, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

static bool is_descendant(pid_t pid)
{
    for (pid_t self = getpid(); pid > 1;) {
        pid = parent_of(pid);
        if (pid == self)
            return true;
    }
    return false;
}

/* Not so after `unshare --pid` without a new mount, when its numbers mean other processes. */
static bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* Process groups would miss a child that starts its own, as shells and launchers do. */
void signal_descendants(int signal_number)
{
    DIR *processes = proc_is_ours() ? opendir("/proc") : NULL;
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (is_descendant(pid))
            kill(pid, signal_number);
    }
    closedir(processes);
}

bool kill_descendants(void)
{
    for (int round = 0; round < KILL_ROUNDS; round++) {
        pid_t reaped;
        do
            reaped = waitpid(-1, NULL, WNOHANG);
        while (reaped > 0);
        if (reaped < 0)
            return true;
        signal_descendants(SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = KILL_ROUND_NANOSECONDS}, NULL);
    }
    return false;
}

char *own_executable(void)
{
    return realpath("/proc/self/exe", NULL);
}
