#include "agents/jobs/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { CANNOT_RUN = 127, KILL_ROUNDS = 200, GLANCE_MS = 100 };
enum { COPY_BYTES = 16 << 10, LARGEST_PIPE = 1 << 20 };

/* The keeper's own descriptors. The program writes to a pipe, and not to its log, which a script's
 * `> /dev/stderr` would empty. */
typedef struct {
    int from_program, to_keeper, signals;
} channels;

static _Noreturn void give_up(const char *path)
{
    const char *words[] = {"fedcomm: cannot run ", path, ": ", strerror(errno), "\n"};
    struct iovec parts[5];
    for (int i = 0; i < 5; i++)
        parts[i] = (struct iovec){(void *)words[i], strlen(words[i])};
    _exit(writev(STDERR_FILENO, parts, 5) < 0 ? EXIT_FAILURE : CANNOT_RUN);
}

static bool follow_into_death(pid_t parent, int signal_number)
{
    return prctl(PR_SET_PDEATHSIG, signal_number) == 0 && getppid() == parent;
}

static bool open_channels(channels *c)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    *c = (channels){ends[0], ends[1], signalfd(-1, &awaited, SFD_CLOEXEC)};
    return c->signals >= 0 && fcntl(c->from_program, F_SETFL, O_NONBLOCK) == 0;
}

/* Only a pipe's owner can open it again by name. */
static bool write_to_keeper(const kept_program *p, const channels *c)
{
    return (!p->changes_user || fchown(c->to_keeper, p->user, p->group) == 0) &&
           (p->output >= 0 || dup2(c->to_keeper, STDOUT_FILENO) >= 0) &&
           dup2(c->to_keeper, STDERR_FILENO) >= 0 && close(c->to_keeper) == 0 &&
           close(c->from_program) == 0;
}

/* Returns whether there was any. What a full disk does not take is lost, and the program runs on.
 */
static bool copy_to_log(const channels *c)
{
    char bytes[COPY_BYTES];
    ssize_t got = read(c->from_program, bytes, sizeof bytes);
    for (ssize_t put = 0, moved = 1; put < got && moved > 0; put += moved)
        moved = write(STDERR_FILENO, bytes + put, (size_t)(got - put));
    return got > 0;
}

static _Noreturn void become(const kept_program *p, const channels *c, pid_t keeper)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    bool is_ready =
        write_to_keeper(p, c) && setpgid(0, 0) == 0 &&
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        (!p->changes_user || (!setgroups(0, NULL) && !setgid(p->group) && !setuid(p->user))) &&
        chdir(p->folder) == 0 && follow_into_death(keeper, SIGKILL) &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0;
    if (is_ready)
        execve(p->path, (char *const *)p->arguments, (char *const *)p->environment);
    give_up(p->path);
}

/* The agent's port and its lock on its folder must not outlive it. */
static bool keep_only_streams(const kept_program *p)
{
    int nothing = open("/dev/null", O_RDONLY), errors = fcntl(p->log, F_DUPFD, 3),
        output = p->output >= 0 ? fcntl(p->output, F_DUPFD, 3) : errors;
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(errors, STDERR_FILENO) < 0)
        return false;
    if (syscall(SYS_close_range, 3U, ~0U, 0U) != 0)
        for (long file = sysconf(_SC_OPEN_MAX); file-- > 3;)
            close((int)file);
    return true;
}

static int as_a_shell_gives_it(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* It is left unreaped, so that nobody else can get its group's number. */
static bool has_ended(pid_t program)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == program)
            return true;
        if (info.si_pid == 0)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

static void await_end(pid_t program, const channels *c, double grace)
{
    for (double until = 0; !has_ended(program) && (until == 0 || clock_now() < until);) {
        struct pollfd polled[] = {{c->signals, POLLIN, 0}, {c->from_program, POLLIN, 0}};
        struct signalfd_siginfo taken;
        poll(polled, 2, until > 0 ? GLANCE_MS : -1);
        copy_to_log(c);
        if (polled[0].revents && read(c->signals, &taken, sizeof taken) > 0 &&
            taken.ssi_signo == SIGTERM && until == 0) {
            kill(-program, SIGTERM);
            until = clock_now() + grace;
        }
    }
}

/* Those that left the group become our children, as their parents go. */
static void kill_strays(void)
{
    for (int round = 0; round < KILL_ROUNDS && waitpid(-1, NULL, WNOHANG) >= 0; round++) {
        char list[4096] = "", *rest = list;
        int file = open("/proc/thread-self/children", O_RDONLY);
        if (file < 0 || read(file, list, sizeof list - 1) < 0)
            return;
        close(file);
        for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            if (waitpid(child, NULL, WNOHANG) == 0) /* it is ours, whatever /proc is mounted */
                kill(child, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 5 * 1000 * 1000}, NULL);
    }
}

static _Noreturn void keep(const kept_program *p, pid_t agent)
{
    pid_t self = getpid(), program = -1;
    channels c;
    prctl(PR_SET_NAME, "fedcomm-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!keep_only_streams(p) || !open_channels(&c) || setsid() < 0 ||
        !follow_into_death(agent, SIGTERM) || (program = fork()) < 0)
        give_up(p->path);
    if (program == 0)
        become(p, &c, self);
    setpgid(program, program);
    await_end(program, &c, p->grace);
    kill(-program, SIGKILL);
    kill(program, SIGKILL);
    int status = 0;
    waitpid(program, &status, 0);
    unlink(p->key);
    kill_strays();
    for (int left = LARGEST_PIPE; left > 0 && copy_to_log(&c);)
        left -= COPY_BYTES;
    _exit(as_a_shell_gives_it(status));
}

pid_t keeper_start(const kept_program *program)
{
    sigset_t all, before;
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard the statuses */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t agent = getpid(), keeper = fork();
    if (keeper == 0)
        keep(program, agent);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return keeper;
}

void keeper_stop(pid_t keeper)
{
    kill(keeper, SIGTERM);
}

int keeper_reap(pid_t keeper, bool waits)
{
    int status;
    pid_t reaped = waitpid(keeper, &status, waits ? 0 : WNOHANG);
    return reaped == keeper ? as_a_shell_gives_it(status) : STILL_RUNNING;
}

void keeper_hide_memory(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
