#include "agents/desk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agents/log.h"
#include "agents/metrics.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/memory_stream.h"
#include "libfedcomm/host/status.h"

#define RETRY_SECONDS 1.0 /* after a store that failed */

void desk_init(desk *k, log_level level)
{
    *k = (desk){.log_level = level};
    pthread_mutex_init(&k->lock, NULL);
}

void desk_take_name(desk *k, const char *name, uint32_t self)
{
    if (k->name[0]) /* other threads read it */
        return;
    snprintf(k->name, sizeof k->name, "%s", name);
    k->self = self;
}

void desk_log(const desk *k, log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (level <= k->log_level)
        log_formatted(k->name, level, format, arguments);
    va_end(arguments);
}

static void answer_status(void *context, const char *request, FILE *out)
{
    desk *k = context;
    (void)request;
    pthread_mutex_lock(&k->lock);
    fputc('{', out);
    if (k->shown) {
        driver_enter(k->shown);
        status_print(k->shown, out);
        driver_leave(k->shown);
    } else {
        fprintf(out, "\"version\": %d, \"state\": \"starting\", \"name\": ", STATUS_VERSION);
        json_print_string(out, k->name);
    }
    if (k->store)
        fprintf(out, ", \"rounds_stored\": %" PRIu64 ", \"rounds_missed\": %" PRIu64,
                k->rounds_stored, k->rounds_missed);
    if (k->store_failure.status != FC_OK) {
        fputs(", \"store_error\": ", out);
        json_print_string(out, k->store_failure.text);
    }
    fputs("}\n", out);
    pthread_mutex_unlock(&k->lock);
}

static void answer_metrics(void *context, const char *request, FILE *out)
{
    char *text = NULL;
    size_t length;
    FILE *status = memory_stream_open(&text, &length);
    if (status)
        answer_status(context, "", status);
    metrics_answer(request, status && fclose(status) == 0 ? text : "", out);
    free(text);
}

fc_status desk_open(desk *k, const char *state, const char *shown_in, const char *metrics,
                    fc_error *error)
{
    int listener;
    bool failed =
        (state && (store_open(&k->store, state, error) ||
                   recorder_flush(&k->recorder, k->store, &k->rounds_stored, error))) ||
        (shown_in && responder_start_in(&k->status, shown_in, status_socket_name(k->self).text,
                                        answer_status, k, error)) ||
        (metrics && (metrics_listen(metrics, &listener, error) ||
                     responder_start(&k->metrics, listener, true, answer_metrics, k, error)));
    return failed ? error->status : FC_OK;
}

fc_status desk_close(desk *k, fc_error *error)
{
    responder_stop(k->metrics);
    responder_stop(k->status);
    k->next_flush = 0;
    desk_flush(k);
    fc_status status = k->store_failure.status;
    if (status != FC_OK)
        fc_fail(error, status, "the record after round %" PRIu64 " is lost: %s", k->rounds_stored,
                k->store_failure.text);
    store_close(k->store);
    recorder_free(&k->recorder);
    pthread_mutex_destroy(&k->lock);
    return status;
}

void desk_show(desk *k, driver *d)
{
    pthread_mutex_lock(&k->lock);
    k->shown = d;
    pthread_mutex_unlock(&k->lock);
}

static bool keep_votes(void *context, const uint8_t *bytes, size_t length)
{
    const desk *k = context;
    bool is_safe;
    fc_error error;
    if (store_write_votes(k->store, bytes, length, &is_safe, &error) != FC_OK)
        desk_log(k, LOG_ERROR, "it cannot store its votes, so %s: %s",
                 is_safe ? "until it can, a restart makes it a new member"
                         : "it must leave the group",
                 error.text);
    return is_safe;
}

fc_status desk_lend_votes(desk *k, settings *s, uint8_t **votes, fc_error *error)
{
    *votes = NULL;
    if (!k->store)
        return FC_OK;
    fc_status status = store_read_votes(k->store, votes, &s->keeper.length, error);
    s->keeper.stored = *votes;
    s->keeper.context = k;
    s->keeper.keep = keep_votes;
    return status;
}

void desk_collect(desk *k, const driver *d, bool is_last)
{
    if (k->store)
        recorder_collect(&k->recorder, d, is_last);
}

void desk_flush(desk *k)
{
    if (!k->store || clock_now() < k->next_flush)
        return;
    uint64_t stored = k->rounds_stored;
    fc_error outcome = {0};
    if (store_retry_votes(k->store, &outcome) ||
        (k->recorder.length > 0 && recorder_flush(&k->recorder, k->store, &stored, &outcome)))
        k->next_flush = clock_now() + RETRY_SECONDS;
    if (outcome.status != FC_OK && k->store_failure.status == FC_OK)
        desk_log(k, LOG_ERROR, "it keeps its record in memory until it can be stored: %s",
                 outcome.text);
    else if (outcome.status == FC_OK && k->store_failure.status != FC_OK)
        desk_log(k, LOG_INFO, "its record is being stored again");
    pthread_mutex_lock(&k->lock);
    k->rounds_stored = stored;
    k->rounds_missed = k->recorder.all_missed;
    k->store_failure = outcome;
    pthread_mutex_unlock(&k->lock);
}
