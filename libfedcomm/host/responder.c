#define _GNU_SOURCE /* accept4, pipe2 */

#include "libfedcomm/host/responder.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory_stream.h"
#include "libfedcomm/transport/regions.h"
#include "libfedcomm/transport/thread.h"

#define PATIENCE 2.0 /* seconds for each caller */
enum {
    LONGEST_REQUEST = 8 << 10,
    BACKLOG = 16,
    PAUSE_MS = 100,
    MOST_NAMESAKES = 64,
    NAME_BYTES = 48
};

struct responder {
    int listener, stop[2];
    int folder; /* that its socket is in, or -1 */
    char name[NAME_BYTES];
    bool reads_request, is_started;
    responder_answer *answer;
    void *context;
    pthread_t thread;
};

/* False if it must stop, or the time is up. */
static bool await(const responder *r, int socket, short events, double until)
{
    struct pollfd polled[] = {{.fd = r->stop[0], .events = POLLIN},
                              {.fd = socket, .events = events}};
    int milliseconds = isinf(until) ? -1 : (int)ceil(fmax(until - clock_now(), 0) * 1e3);
    return milliseconds != 0 && poll(polled, 2, milliseconds) != 0 && !polled[0].revents;
}

static bool read_request(const responder *r, int caller, char *text, double until)
{
    for (size_t length = 0; !strstr(text, "\r\n\r\n") && !strstr(text, "\n\n");) {
        ssize_t got = await(r, caller, POLLIN, until)
                          ? read(caller, text + length, LONGEST_REQUEST - length)
                          : 0;
        if (got <= 0)
            return false;
        length += (size_t)got;
    }
    return true;
}

static void serve(const responder *r, int caller)
{
    double until = clock_now() + PATIENCE;
    char request[LONGEST_REQUEST + 1] = "", *text = NULL;
    size_t length = 0;
    FILE *out = !r->reads_request || read_request(r, caller, request, until)
                    ? memory_stream_open(&text, &length)
                    : NULL;
    if (!out)
        return;
    r->answer(r->context, request, out);
    bool is_whole = fclose(out) == 0;
    until = clock_now() + PATIENCE;
    ssize_t sent = 1;
    for (size_t done = 0; is_whole && done < length && sent > 0 && await(r, caller, POLLOUT, until);
         done += (size_t)sent)
        sent = send(caller, text + done, length - done, MSG_NOSIGNAL);
    free(text);
}

static void *respond(void *argument)
{
    const responder *r = argument;
    /* The program's own may write a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    while (await(r, r->listener, POLLIN, INFINITY)) {
        int caller = accept4(r->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (caller >= 0)
            serve(r, caller);
        else if (errno != EAGAIN) /* descriptors may have run out */
            poll(NULL, 0, PAUSE_MS);
        close_descriptor(&caller);
    }
    uselocale(before);
    if (plain)
        freelocale(plain);
    return NULL;
}

fc_status responder_start(responder **out, int listener, bool reads_request,
                          responder_answer *answer, void *context, fc_error *error)
{
    responder *r = malloc(sizeof *r);
    if (!r) {
        close(listener);
        return fc_out_of_memory(error);
    }
    *r = (responder){.listener = listener,
                     .stop = {-1, -1},
                     .folder = -1,
                     .reads_request = reads_request,
                     .answer = answer,
                     .context = context};
    bool is_ready = fcntl(listener, F_SETFL, O_NONBLOCK) == 0 && listen(listener, BACKLOG) == 0 &&
                    pipe2(r->stop, O_CLOEXEC) == 0;
    int cause = is_ready ? thread_start(&r->thread, respond, r) : errno;
    r->is_started = cause == 0;
    if (cause != 0) {
        responder_stop(r);
        return fc_fail_system(error, cause, "cannot answer on a socket");
    }
    *out = r;
    return FC_OK;
}

/* A socket's own address has room for only a short path. */
static struct sockaddr_un address_in(int folder, const char *name)
{
    struct sockaddr_un at = {.sun_family = AF_UNIX};
    snprintf(at.sun_path, sizeof at.sun_path, "/proc/self/fd/%d/%.60s", folder, name);
    return at;
}

int responder_call(const char *folder, const char *name)
{
    int place = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int called = place < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un at = address_in(place, name);
    bool is_connected = called >= 0 && connect(called, (struct sockaddr *)&at, sizeof at) == 0;
    int cause = errno;
    if (!is_connected)
        close_descriptor(&called);
    close_descriptor(&place);
    errno = cause;
    return called;
}

static int listen_in(const char *folder, int place, const char *name)
{
    int earlier = responder_call(folder, name);
    struct stat found;
    if (earlier < 0 && errno == ECONNREFUSED &&
        fstatat(place, name, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(found.st_mode))
        unlinkat(place, name, 0);
    close_descriptor(&earlier);
    struct sockaddr_un at = address_in(place, name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || (fchmod(listener, S_IRUSR | S_IWUSR) == 0 &&
                         bind(listener, (struct sockaddr *)&at, sizeof at) == 0))
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static int listen_under_free_name(const char *folder, int place, const char *stem, char *name)
{
    snprintf(name, NAME_BYTES, "%s" SOCKET_SUFFIX, stem);
    int listener = listen_in(folder, place, name);
    for (int i = 2; listener < 0 && errno == EADDRINUSE && i <= MOST_NAMESAKES; i++) {
        snprintf(name, NAME_BYTES, "%s_%d" SOCKET_SUFFIX, stem, i);
        listener = listen_in(folder, place, name);
    }
    return listener;
}

fc_status responder_start_in(responder **out, const char *folder, const char *stem,
                             responder_answer *answer, void *context, fc_error *error)
{
    int place = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST
                    ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)
                    : -1;
    char name[NAME_BYTES];
    int listener = place < 0 ? -1 : listen_under_free_name(folder, place, stem, name);
    fc_status status = listener < 0
                           ? fc_fail_system(error, errno, "cannot make a socket in %s", folder)
                           : responder_start(out, listener, false, answer, context, error);
    if (status != FC_OK) {
        close_descriptor(&place);
        return status;
    }
    (*out)->folder = place;
    snprintf((*out)->name, sizeof(*out)->name, "%s", name);
    return FC_OK;
}

void responder_stop(responder *r)
{
    if (!r)
        return;
    if (r->is_started && write(r->stop[1], "", 1) == 1)
        pthread_join(r->thread, NULL);
    if (r->folder >= 0)
        unlinkat(r->folder, r->name, 0);
    responder_disown(r);
    free(r);
}

void responder_disown(responder *r)
{
    if (!r)
        return;
    r->is_started = false;
    close_descriptor(&r->folder);
    close_descriptor(&r->listener);
    close_descriptor(&r->stop[0]);
    close_descriptor(&r->stop[1]);
}
