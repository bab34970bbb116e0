/* A job's tasks start together and stop together. When one fails, its host may in truth have lost a
 * peer: so the job is given up only once every host has answered. If one has not, it is placed
 * again.
 */
#include "agents/jobs/job_overlay.h"
#include "agents/jobs/scheduler.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"
#include "topology/base64.h"
#include "topology/overlay.h"

#define WATCH_SECONDS 0.25
#define ORDER_AGAIN_SECONDS 1.0
#define STOPPING_SECONDS 0.05

static uint32_t node_count(const open_job *j)
{
    return j->home->fleet.node_count;
}

static bool has_status(const open_job *j, size_t rank)
{
    return json_is_integer(json_object_get(json_array_get(j->tasks, rank), "status"));
}

static void order_all_now(open_job *j)
{
    for (uint32_t n = 0; n < node_count(j); n++)
        j->hosts[n].due = 0;
}

void job_attempt_stop(open_job *j, job_state next, const char *why)
{
    j->next_state = next;
    j->status = next == JOB_FAILED ? j->status : 0;
    j->has_changed = true;
    open_job_turn(j, JOB_STOPPING, why);
    order_all_now(j);
}

void job_attempt_begin(open_job *j, siting *decided)
{
    json_decref(j->tasks);
    json_decref(j->plan);
    j->tasks = json_deep_copy(decided->tasks);
    j->plan = json_deep_copy(decided->plan);
    j->step_seconds = decided->step_seconds;
    j->status = 0;
    j->attempt++;
    if (!open_job_find_hosts(j)) {
        open_job_turn(j, JOB_FAILED,
                      j->placed ? "the measurement has a host that the fleet lacks; measure again"
                                : "its scheduler ran out of memory");
        return;
    }
    open_job_turn(j, JOB_STARTING, "");
    if (open_job_measures(j))
        return;
    open_job_tell(j, "attempt %u: a step should take %s, by %s", j->attempt,
                  format_duration(j->step_seconds).text,
                  decided->measured ? "the agents' measurement" : "the overlay's rates");
    for (size_t rank = 0; rank < json_array_size(j->tasks); rank++) {
        const json_t *entry = json_array_get(j->tasks, rank);
        open_job_tell(j, "%s runs on %s", field_text(entry, "name"), field_text(entry, "host"));
    }
}

/* A host whose tasks have all ended matters only if the others turn out to need it. */
static void lose(open_job *j, uint32_t site, const char *why)
{
    size_t tasks = 0, ended = 0;
    for (size_t rank = 0; rank < json_array_size(j->tasks); rank++) {
        tasks += j->placed[rank].node == site;
        ended += j->placed[rank].node == site && has_status(j, rank);
    }
    fc_error note;
    fc_fail(&note, FC_OK, "%s is lost: %s", home_name_of(j->home, site), why);
    j->hosts[site].state = RUN_LOST;
    j->hosts[site].has_more = false;
    if (j->state == JOB_STOPPING ? j->next_state == JOB_FAILED : tasks == 0 || ended < tasks)
        job_attempt_stop(j, JOB_WAITING, note.text);
    else
        open_job_tell(j, "%s", note.text);
}

static bool has_lost_a_host(const open_job *j)
{
    for (uint32_t n = 0; n < node_count(j); n++)
        if (j->hosts[n].state == RUN_LOST)
            return true;
    return false;
}

static void take_status(open_job *j, size_t rank, json_int_t status)
{
    json_t *entry = json_array_get(j->tasks, rank);
    if (status < 0 || status > UINT8_MAX || has_status(j, rank))
        return;
    json_object_set_new(entry, "status", json_integer(status));
    j->has_changed = true;
    if (status == 0 || j->state == JOB_STOPPING)
        return;
    fc_error note;
    fc_fail(&note, FC_OK, "%s on %s has ended with status %d", field_text(entry, "name"),
            field_text(entry, "host"), (int)status);
    j->status = (int)status;
    job_attempt_stop(j, has_lost_a_host(j) ? JOB_WAITING : JOB_FAILED, note.text);
}

static void take_member(open_job *j, const char *prefix, const char *name, const json_t *told)
{
    char full[sizeof TASK_PREFIX + JOB_MAX_NAME + OVERLAY_MAX_NAME];
    snprintf(full, sizeof full, "%s%s", prefix, name);
    json_object_set_new(
        json_object_get(j->plan, "members"), full,
        json_pack("{ss sI}", "key", field_text(told, "key"), "port", field_number(told, "port")));
}

static void take_tasks(open_job *j, uint32_t from, const json_t *tasks, double asked)
{
    j->hosts[from].has_more = false;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *told = json_array_get(tasks, i);
        size_t rank = (size_t)field_number(told, "rank");
        if (rank >= json_array_size(j->tasks) || j->placed[rank].node != from)
            continue;
        if (j->state == JOB_STARTING && !open_job_measures(j))
            take_member(j, TASK_PREFIX, field_text(json_array_get(j->tasks, rank), "name"), told);
        if (!j->cannot_save)
            open_job_take_log(j, rank, field_number(told, "from"), field_text(told, "text"));
        j->hosts[from].has_more |= json_is_true(json_object_get(told, "more")) || j->cannot_save ||
                                   asked <= j->refused_output;
        take_status(j, rank, field_number(told, "exit"));
    }
}

static void store_measurement(open_job *j, const char *text)
{
    agent_home *h = j->home;
    graph g;
    fc_error error;
    fc_status status = overlay_parse(text, strlen(text), "the measurement", &g, &error);
    graph_free(&g);
    if (status != FC_OK)
        job_attempt_stop(j, JOB_FAILED, error.text);
    else if (!book_write(&h->book, "INSERT OR REPLACE INTO probes VALUES (?, ?, ?)", "[sfs]",
                         base64_format(h->digest, sizeof h->digest).text, book_time(), text))
        job_attempt_stop(j, JOB_FAILED, h->book.failure.text);
}

/* It has ended without being told to. */
static void take_trouble(open_job *j, uint32_t from, run_state state, const char *why)
{
    fc_error note;
    fc_fail(&note, FC_OK, "%s: %s", home_name_of(j->home, from), why);
    job_attempt_stop(j, state == RUN_BUSY ? JOB_WAITING : JOB_FAILED, note.text);
}

void job_attempt_take_report(open_job *j, uint32_t from, json_t *report, double asked)
{
    job_host *host = &j->hosts[from];
    json_int_t state = field_number(report, "state");
    if (!host->is_used || host->state == RUN_LOST || asked <= host->answered || state < RUN_READY ||
        state >= RUN_STATES)
        return;
    if (j->state == JOB_STARTING &&
        state == RUN_RUNNING) /* untrue, and it would hold up all jobs */
        return;
    host->answered = asked;
    host->heard = clock_now();
    if (state == RUN_LOST) {
        lose(j, from, field_text(report, "why"));
        return;
    }
    host->state = (run_state)state;
    if (state >= RUN_STOPPING && j->state != JOB_STOPPING)
        take_trouble(j, from, host->state, field_text(report, "why"));
    if (j->state == JOB_STARTING)
        take_member(j, "", home_name_of(j->home, from), report);
    if (open_job_measures(j) && j->placed[0].node == from && !has_status(j, 0) &&
        *field_text(report, "measured"))
        store_measurement(j, field_text(report, "measured"));
    job_state before = j->state;
    take_tasks(j, from, json_object_get(report, "tasks"), asked);
    bool is_urgent = (host->has_more && !j->cannot_save) || j->state != before;
    host->due =
        is_urgent ? 0 : host->heard + (j->state == JOB_STOPPING ? STOPPING_SECONDS : WATCH_SECONDS);
}

static void order(scheduler *s, open_job *j, uint32_t site)
{
    json_t *ranks = json_array(), *offsets = json_array(), *letter = json_object();
    for (size_t rank = 0; rank < json_array_size(j->tasks); rank++) {
        if (j->placed[rank].node != site)
            continue;
        json_array_append_new(ranks, json_integer((json_int_t)rank));
        json_array_append_new(offsets, json_integer((json_int_t)j->placed[rank].logged));
    }
    const char *kind = j->state == JOB_STOPPING ? "stop" : "watch";
    if (j->state == JOB_STARTING) {
        kind = "prepare";
        json_object_set(letter, "warrant", json_object_get(j->request, "warrant"));
        json_object_set(letter, "ranks", ranks);
    } else if (j->state == JOB_RUNNING && j->hosts[site].state == RUN_READY) {
        kind = "start";
        json_object_update(letter, j->plan);
    } else if (!j->cannot_save) {
        json_object_set(letter, "offsets", offsets);
    }
    json_decref(ranks);
    json_decref(offsets);
    scheduler_write(s, j, site, kind, letter);
    if (j->cannot_save)
        j->refused_output = clock_now();
}

static bool is_finished(const job_host *host)
{
    return !host->is_used || (host->state >= RUN_ENDED && !host->has_more);
}

static void advance(open_job *j)
{
    bool are_ready = true, are_finished = true, have_ended = true;
    for (uint32_t n = 0; n < node_count(j); n++) {
        are_ready &= !j->hosts[n].is_used || j->hosts[n].state == RUN_READY;
        are_finished &= is_finished(&j->hosts[n]);
    }
    for (size_t rank = 0; rank < json_array_size(j->tasks); rank++)
        have_ended &= has_status(j, rank);
    if (j->state == JOB_STARTING && are_ready) {
        open_job_turn(j, JOB_RUNNING, "");
        order_all_now(j);
    } else if (j->state == JOB_RUNNING && have_ended) {
        job_attempt_stop(j, JOB_DONE, "");
    } else if (j->state == JOB_STOPPING && are_finished) {
        bool is_last = j->next_state == JOB_WAITING && j->attempt == JOBS_MOST_ATTEMPTS;
        if (is_last)
            open_job_tell(j, "it is given up after %d attempts", JOBS_MOST_ATTEMPTS);
        open_job_turn(j, is_last ? JOB_FAILED : j->next_state, j->note.text);
    }
}

/* Nothing starts that is not in the record. */
void job_attempt_tend(scheduler *s, open_job *j)
{
    double now = clock_now(), timeout = j->home->peer_timeout;
    for (uint32_t n = 0; n < node_count(j); n++)
        if (!is_finished(&j->hosts[n]) && now > j->hosts[n].heard + timeout)
            lose(j, n, "it does not answer");
    advance(j);
    if (j->state == JOB_WAITING || j->state >= JOB_DONE)
        return;
    bool may_order = open_job_save(j) || j->state == JOB_STOPPING;
    for (uint32_t n = 0; n < node_count(j); n++) {
        job_host *host = &j->hosts[n];
        if (!may_order)
            host->heard = now;
        if (!may_order || is_finished(host) || now < host->due)
            continue;
        order(s, j, n);
        host->due = now + FC_MIN(ORDER_AGAIN_SECONDS, timeout / 4);
    }
}
