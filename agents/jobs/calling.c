#include "agents/jobs/calling.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "libfedcomm/transport/thread.h"

#define CALL_SECONDS 10.0

struct calling {
    const proxy *through;
    const graph_address *to;
    pthread_t thread;
    atomic_bool is_abandoned, is_over;
    int socket;
    fc_error error;
};

int call_address(const proxy *through, const graph_address *to, const atomic_bool *abandoned,
                 fc_error *error)
{
    stream s = {.socket = -1, .until = clock_now() + CALL_SECONDS, .abandoned = abandoned};
    address_text shown = address_format(to->host, to->port);
    if (proxy_serves(through, to->host)) {
        parsed_address target = {.port = to->port};
        snprintf(target.host, sizeof target.host, "%s", to->host);
        close_reason reason;
        fc_error detail = {0};
        if (proxy_connect(through, &s, &target, &reason, &detail))
            return s.socket;
        fc_fail(error, FC_SYSTEM, "cannot reach %s through the proxy: %s", shown.text, detail.text);
    } else {
        int cause = stream_connect(&s, to->host, to->port);
        if (cause == 0)
            return s.socket;
        if (cause == STREAM_UNRESOLVED)
            fc_fail(error, FC_SYSTEM, "cannot look up the name %s", to->host);
        else
            fc_fail_system(error, cause, "cannot reach %s", shown.text);
    }
    stream_close(&s);
    return -1;
}

static void *call_aside(void *argument)
{
    calling *c = argument;
    c->socket = call_address(c->through, c->to, &c->is_abandoned, &c->error);
    c->is_over = true;
    return NULL;
}

calling *calling_start(const proxy *through, const graph_address *to)
{
    calling *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    c->through = through;
    c->to = to;
    if (thread_start(&c->thread, call_aside, c) == 0)
        return c;
    free(c);
    return NULL;
}

bool calling_is_over(const calling *c)
{
    return c->is_over;
}

int calling_end(calling *c, fc_error *error)
{
    c->is_abandoned = true;
    pthread_join(c->thread, NULL);
    int socket = c->socket;
    *error = c->error;
    free(c);
    return socket;
}
