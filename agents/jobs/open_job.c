#include "agents/jobs/open_job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agents/jobs/bounds.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "topology/json_text.h"

const char *const job_state_names[JOB_STATES] = {"waiting", "starting", "running",  "stopping",
                                                 "done",    "failed",   "cancelled"};

void open_job_free(open_job *j)
{
    json_decref(j->request);
    json_decref(j->plan);
    json_decref(j->tasks);
    json_decref(j->unsaved_output);
    free(j->placed);
    free(j->hosts);
    free(j);
}

bool open_job_find_hosts(open_job *j)
{
    const graph *fleet = &j->home->fleet;
    const json_t *names = json_object_get(j->plan, "hosts");
    free(j->placed);
    memset(j->hosts, 0, fleet->node_count * sizeof *j->hosts);
    bool good = (j->placed = fc_zeroed(json_array_size(j->tasks), sizeof *j->placed));
    for (size_t i = 0; good && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        uint32_t site = name ? graph_find_name(fleet, name) : NO_NODE;
        if ((good = site != NO_NODE))
            j->hosts[site] = (job_host){.is_used = true, .heard = clock_now()};
    }
    for (size_t i = 0; good && i < json_array_size(j->tasks); i++) {
        j->placed[i].node = graph_find_name(fleet, field_text(json_array_get(j->tasks, i), "host"));
        good = j->placed[i].node != NO_NODE;
    }
    return good;
}

static job_state state_named(const json_t *row, const char *column)
{
    return (job_state)text_find(field_text(row, column), job_state_names, JOB_STATES);
}

static bool is_count(const json_t *row, const char *column, json_int_t most)
{
    const json_t *value = json_object_get(row, column);
    return json_is_null(value) || (json_is_integer(value) && json_integer_value(value) >= 0 &&
                                   json_integer_value(value) <= most);
}

/* Returns whether memory sufficed. */
static bool parse_column(const json_t *row, const char *column, json_t **value)
{
    *value = json_parse_string(field_text(row, column), 0);
    return *value || errno != ENOMEM;
}

static bool take_row(open_job *j, const json_t *row)
{
    j->state = state_named(row, "state");
    j->next_state = *field_text(row, "next_state") ? state_named(row, "next_state") : JOB_WAITING;
    j->attempt = (uint32_t)field_number(row, "attempt");
    j->status = (int)field_number(row, "status");
    j->step_seconds = json_number_value(json_object_get(row, "step_seconds"));
    j->output_end = field_number(row, "output_end");
    fc_fail(&j->note, FC_OK, "%s", field_text(row, "note"));
    snprintf(j->submitter.text, sizeof j->submitter.text, "%s", field_text(row, "submitter"));
    j->request_bytes = strlen(field_text(row, "request"));
    return parse_column(row, "request", &j->request) && parse_column(row, "plan", &j->plan) &&
           parse_column(row, "tasks", &j->tasks);
}

static bool is_under_way(job_state state)
{
    return state > JOB_WAITING && state < JOB_DONE;
}

static bool plans_every_task(const open_job *j)
{
    const json_t *hosts = json_object_get(j->plan, "hosts");
    bool found = json_array_size(j->tasks) > 0;
    for (size_t rank = 0; found && rank < json_array_size(j->tasks); rank++) {
        const json_t *host = json_object_get(json_array_get(j->tasks, rank), "host");
        found = false;
        for (size_t i = 0; !found && i < json_array_size(hosts); i++)
            found = json_equal(host, json_array_get(hosts, i));
    }
    return found;
}

/* The column that holds what no scheduler writes, or NULL. */
static const char *find_damage(const open_job *j, const json_t *row)
{
    if (!warrant_is_id(field_text(row, "id")))
        return "id";
    if (j->state == JOB_STATES)
        return "state";
    if (j->next_state == JOB_STATES || is_under_way(j->next_state))
        return "next_state";
    if (!is_count(row, "attempt", INT32_MAX / 2))
        return "attempt";
    if (!is_count(row, "output_end", INT64_MAX / 2))
        return "output.position";
    if (!json_is_object(j->request))
        return "request";
    if (is_under_way(j->state) && json_array_size(json_object_get(j->plan, "hosts")) == 0)
        return "plan";
    return is_under_way(j->state) && !plans_every_task(j) ? "tasks" : NULL;
}

static fc_status resume(open_job *j, fc_error *error)
{
    if (!open_job_find_hosts(j)) {
        if (!j->placed)
            return fc_out_of_memory(error);
        if (j->state == JOB_STOPPING && j->next_state >= JOB_DONE)
            open_job_turn(j, j->next_state, j->note.text);
        else
            open_job_turn(j, JOB_WAITING, "the fleet has changed");
        return FC_OK;
    }
    json_t *rows = book_query(&j->home->book,
                              "SELECT rank, max(ends_at) AS logged FROM output"
                              " WHERE job = ? AND attempt = ? AND rank NOT NULL GROUP BY rank",
                              "[si]", j->id, j->attempt);
    if (!rows)
        return fc_fail(error, FC_SYSTEM, "%s", j->home->book.failure.text);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t rank = (size_t)field_number(json_array_get(rows, i), "rank");
        if (rank < json_array_size(j->tasks))
            j->placed[rank].logged = (uint64_t)field_number(json_array_get(rows, i), "logged");
    }
    json_decref(rows);
    return FC_OK;
}

fc_status open_job_damaged(const book *b, const char *id, const char *column, fc_error *error)
{
    char row[64];
    snprintf(row, sizeof row, "job %.40s", id);
    return database_damaged(b->db, row, column, error);
}

static fc_status load(open_job *j, const char *id, fc_error *error)
{
    book *b = &j->home->book;
    json_t *rows = book_query(b,
                              "SELECT *, (SELECT max(position) FROM output WHERE job = ?1)"
                              " AS output_end FROM jobs WHERE id = ?1",
                              "[s]", id);
    if (!rows)
        return fc_fail(error, FC_SYSTEM, "job %.40s: %s", id, b->failure.text);
    snprintf(j->id, sizeof j->id, "%s", id);
    j->hosts = fc_zeroed(j->home->fleet.node_count, sizeof *j->hosts);
    j->unsaved_output = json_array();
    bool has_memory = j->hosts && j->unsaved_output && take_row(j, json_array_get(rows, 0));
    const char *damaged = find_damage(j, json_array_get(rows, 0));
    json_decref(rows);
    if (!has_memory)
        return fc_out_of_memory(error);
    if (damaged)
        return open_job_damaged(b, id, damaged, error);
    return is_under_way(j->state) ? resume(j, error) : FC_OK;
}

open_job *open_job_load(agent_home *home, const char *id, fc_error *error)
{
    open_job *j = calloc(1, sizeof *j);
    if (!j) {
        fc_out_of_memory(error);
        return NULL;
    }
    j->home = home;
    if (load(j, id, error) == FC_OK)
        return j;
    open_job_free(j);
    return NULL;
}

static bool save_row(const open_job *j)
{
    return book_write(
        &j->home->book,
        "UPDATE jobs SET state = ?, next_state = ?, attempt = ?, note = ?, status = ?,"
        " step_seconds = ?, tasks = ?, plan = ?, ended = ? WHERE id = ?",
        "[ssioifO?O?o?s]", job_state_names[j->state], job_state_names[j->next_state], j->attempt,
        json_tamed(j->note.text), j->status, j->step_seconds, j->tasks,
        j->state < JOB_DONE ? j->plan : NULL, j->state < JOB_DONE ? NULL : json_real(book_time()),
        j->id);
}

/* A commit that failed may yet have reached the disk. */
static bool save_output(const open_job *j)
{
    book *b = &j->home->book;
    bool good = true;
    for (size_t i = 0; good && i < json_array_size(j->unsaved_output); i++)
        good = book_write(b, "INSERT OR REPLACE INTO output VALUES (?, ?, ?, ?, ?, ?)", "O",
                          json_array_get(j->unsaved_output, i));
    return good && book_write(b, "DELETE FROM output WHERE job = ? AND position < ?", "[sI]", j->id,
                              (json_int_t)j->output_end - JOBS_KEPT_OUTPUT);
}

bool open_job_save(open_job *j)
{
    if (!j->has_changed && json_array_size(j->unsaved_output) == 0)
        return true;
    book *b = &j->home->book;
    bool is_saved =
        book_end(b, book_begin(b) && (!j->has_changed || save_row(j)) && save_output(j));
    if (!is_saved && !j->cannot_save)
        home_log(j->home, LOG_ERROR, "job %s stands still until it can be stored: %s", j->id,
                 b->failure.text);
    j->cannot_save = !is_saved;
    j->has_changed &= !is_saved;
    if (is_saved)
        json_array_clear(j->unsaved_output);
    return is_saved;
}

/* A row's position is where its text ends, in all of the job's output. Takes over the values. */
static void add_output(open_job *j, json_t *rank, json_t *ends_at, json_t *text)
{
    j->output_end += (int64_t)json_string_length(text);
    json_array_append_new(
        j->unsaved_output,
        json_pack("[sIio?o?o]", j->id, (json_int_t)j->output_end, j->attempt, rank, ends_at, text));
}

void open_job_tell(open_job *j, const char *format, ...)
{
    fc_error line;
    va_list arguments;
    va_start(arguments, format);
    fc_vfail(&line, FC_OK, format, arguments);
    va_end(arguments);
    add_output(j, NULL, NULL, json_tamed(line.text));
}

void open_job_turn(open_job *j, job_state state, const char *why)
{
    bool is_news = strcmp(why, j->note.text) != 0;
    if (is_news)
        fc_fail(&j->note, FC_OK, "%s", why);
    if (is_news && *why && state < JOB_DONE)
        open_job_tell(j, "%s: %s", job_state_names[state], why);
    if (state != j->state)
        home_log(j->home, LOG_INFO, "job %s: %s%s%s", j->id, job_state_names[state],
                 *why ? ": " : "", why);
    j->has_changed |= is_news || state != j->state;
    j->state = state;
}

void open_job_take_log(open_job *j, size_t rank, json_int_t from, const char *text)
{
    uint64_t *logged = &j->placed[rank].logged;
    if (!*text || from < 0 || (uint64_t)from < *logged || from > INT64_MAX / 2)
        return;
    if ((uint64_t)from > *logged)
        open_job_tell(j, "%s writes too fast; part of its output stays on its host",
                      field_text(json_array_get(j->tasks, rank), "name"));
    *logged = (uint64_t)from + strlen(text);
    add_output(j, json_integer((json_int_t)rank), json_integer((json_int_t)*logged),
               json_string(text));
}
