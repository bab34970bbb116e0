#include "agents/agent.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "agents/desk.h"
#include "agents/log.h"
#include "base/clock.h"
#include "libfedcomm/host/identity.h"
#include "topology/document_values.h"

#define LOOK_SECONDS 0.25 /* at signals, and at what is to be recorded */
#define FOR_EVER 1e9
/* Seconds before another life, after ones that failed within the last of them. */
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 5.0

typedef struct {
    const agent_options *options;
    settings settings; /* with the text of the last overlay that was good */
    char *text;
    desk desk;
    bool turns_elastic; /* for its next life */
    bool was_in_group;  /* that it has been trying to get back into */
    bool has_new_overlay;
} agent;

/* It changes nothing unless this node could run on the file as it is now. */
static fc_status load_overlay(agent *a, fc_error *error)
{
    settings trial = a->settings;
    char *text;
    if (document_load(trial.overlay, "overlay", &text, &trial.overlay_length, error) != FC_OK)
        return error->status;
    trial.overlay_text = text;
    graph g = {0};
    identity who = {.held_port = -1};
    fc_status status = identity_find(&trial, false, &g, &who, error);
    if (status == FC_OK) {
        a->has_new_overlay |= a->text && (trial.overlay_length != a->settings.overlay_length ||
                                          memcmp(text, a->text, trial.overlay_length) != 0);
        desk_take_name(&a->desk, g.nodes[who.self].name, who.self);
        a->settings = trial;
    }
    free(status == FC_OK ? a->text : text);
    a->text = status == FC_OK ? text : a->text;
    identity_clear(&who);
    graph_free(&g);
    return status;
}

static void reload(agent *a)
{
    fc_error error;
    if (load_overlay(a, &error) != FC_OK)
        desk_log(&a->desk, LOG_ERROR, "it keeps its overlay: %s", error.text);
}

static bool is_in_group(const driver *d)
{
    return driver_is_elastic(d) ? current_view(&d->elastic) != NULL : d->engine.group.open;
}

static bool has_ended(const driver *d, const void *argument)
{
    (void)argument;
    return d->engine.group.ended || d->elastic.is_over || d->engine.node.fault.status != FC_OK;
}

static void answer_hangup(agent *a, bool is_busy, bool follows_file)
{
    reload(a);
    desk_log(&a->desk, LOG_INFO, "%s",
             !a->has_new_overlay ? "it goes on with the same overlay"
             : !is_busy          ? "it starts again on the new overlay"
             : follows_file      ? "it offers the new overlay to the group"
                                 : "it will take the new overlay when this group has ended");
}

static void attend(agent *a, driver *d)
{
    for (bool is_over = false; !is_over && !*a->options->stop;) {
        driver_enter(d);
        is_over = driver_await(d, has_ended, NULL, LOOK_SECONDS);
        bool is_busy = is_in_group(d), follows_file = d->watch.path != NULL;
        desk_collect(&a->desk, d, false);
        driver_leave(d);
        desk_flush(&a->desk);
        if (atomic_exchange(a->options->reload, false))
            answer_hangup(a, is_busy, follows_file);
        is_over |= a->has_new_overlay && !is_busy;
    }
}

/* Returns whether the group that it has tried to serve may still need it. */
static bool judge_life(agent *a, const driver *d, fc_error *error)
{
    *error = d->engine.node.fault;
    bool is_out = error->status == FC_DROPPED || error->status == FC_NO_QUORUM;
    bool is_kept_waiting = error->status == FC_TIMEOUT && d->elastic.core.outlook.touches_group;
    /* The workers that it served may simply have finished. */
    bool is_left_behind = error->status == FC_TIMEOUT && a->was_in_group;
    a->turns_elastic = d->engine.node.must_turn_elastic || is_out || is_kept_waiting;
    a->was_in_group = is_out || (a->was_in_group && is_kept_waiting);
    if (a->turns_elastic || is_left_behind)
        error->status = FC_OK;
    return a->turns_elastic || (a->has_new_overlay && !is_in_group(d));
}

/* False if it could not even start. `*is_needed` is as judge_life returns it. */
static bool live(agent *a, bool *is_needed, fc_error *error)
{
    settings s = a->settings;
    uint8_t *votes;
    if (desk_lend_votes(&a->desk, &s, &votes, error) != FC_OK)
        return false;
    s.node.is_elastic |= a->turns_elastic;
    if (!a->options->once && !s.node.is_elastic) /* the workers have time-outs of their own */
        s.node.connect_timeout = FOR_EVER;
    driver *d;
    fc_status status = driver_open(&d, &s, false, error);
    free(votes);
    if (status != FC_OK)
        return false;
    a->has_new_overlay = false;
    desk_show(&a->desk, d);
    attend(a, d);
    driver_enter(d);
    *is_needed = judge_life(a, d, error);
    driver_part(d);
    desk_collect(&a->desk, d, true);
    driver_leave(d);
    desk_show(&a->desk, NULL);
    driver_close(d);
    desk_flush(&a->desk);
    return true;
}

static void rest(const agent *a, double seconds)
{
    for (double until = clock_now() + seconds; !*a->options->stop && clock_now() < until;)
        poll(NULL, 0, (int)(FIRST_PAUSE * 1e3));
}

static fc_status serve(agent *a, fc_error *error)
{
    double pause = 0;
    for (bool is_first = true, is_needed = true; !*a->options->stop; is_first = false) {
        double born = clock_now();
        bool has_lived = live(a, &is_needed, error);
        /* Such as a proxy's password, which more tries would only get locked. */
        bool has_bad_setting = has_lived && error->status == FC_CONFIG;
        if ((!has_lived && is_first) || has_bad_setting ||
            (a->options->once && (!has_lived || !is_needed)))
            return error->status;
        if (!has_lived)
            desk_log(&a->desk, LOG_ERROR, "%s", error->text);
        else if (!is_needed && !*a->options->stop)
            desk_log(&a->desk, LOG_INFO, "the group is over; it waits for the next");
        bool was_brief = error->status != FC_OK && clock_now() < born + LONGEST_PAUSE;
        pause = was_brief ? fmin(fmax(2 * pause, FIRST_PAUSE), LONGEST_PAUSE) : 0;
        rest(a, pause);
        reload(a);
    }
    desk_log(&a->desk, LOG_INFO, "it has been stopped");
    return FC_OK;
}

fc_status agent_serve(const agent_options *options, fc_error *error)
{
    agent a = {.options = options};
    settings *s = &a.settings;
    if (settings_read(&options->config, s, error) || security_init(error))
        return error->status;
    if (!s->overlay)
        return fc_fail(
            error, FC_CONFIG,
            "an agent needs the overlay file and its key; a token or a rendezvous is for workers");
    s->node.log = log_as_json;
    if (!options->once && !s->has_log_level)
        s->node.log_level = LOG_INFO;
    const char *shown_in = options->state ? options->state : s->status;
    s->status = NULL; /* its desk answers, also between lives */
    s->keeps_rounds = shown_in || options->metrics;
    desk_init(&a.desk, s->node.log_level);
    fc_status status = load_overlay(&a, error);
    if (status == FC_OK)
        status = desk_open(&a.desk, options->state, shown_in, options->metrics, error);
    if (a.desk.store && options->kept_rows > 0)
        store_keep_rows(a.desk.store, options->kept_rows);
    if (status == FC_OK)
        status = serve(&a, error);
    fc_error loss;
    if (desk_close(&a.desk, &loss) != FC_OK && status == FC_OK) {
        *error = loss;
        status = loss.status;
    }
    free(a.text);
    return status;
}
