#include "agents/jobs/runner.h"

#include <stdlib.h>

#include "agents/jobs/launch.h"
#include "agents/jobs/letters.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "libfedcomm/transport/regions.h"

enum { LOG_BYTES_A_REPORT = 64 << 10, LEAST_LOG_BYTES = 1024 };
/* Seconds without an order, until it asks for one; gives up a run that has not started; tells the
 * other hosts that its tasks still run; and stops a hub that no host has spoken for either. */
#define REMINDER_SECONDS 2.0
#define READY_SECONDS 300.0
#define VOUCH_SECONDS 600.0
#define IDLE_SECONDS 86400.0
#define CANCELLED "its submitter has cancelled the job"

struct job_run {
    launch launch;
    uint32_t scheduler;
    run_state state;
    fc_error trouble; /* why it could not start, or go on */
    double ordered, reminded, vouched;
    double needed;   /* when another host last said that it runs tasks of this attempt */
    bool is_resting; /* its hub is stopped, but its scheduler may still come for the tasks' results
                      */
};

static bool holds_nothing(const job_run *run)
{
    return run->state == RUN_ENDED || (run->is_resting && !run->launch.hub.keeper);
}

static uint32_t slots_taken(const job_run *run)
{
    uint32_t taken = 0;
    for (size_t i = 0; i < run->launch.task_count; i++)
        taken += run->state == RUN_READY || run->launch.tasks[i].keeper != 0;
    return taken;
}

uint32_t runner_free_slots(const runner *r)
{
    uint32_t taken = 0, slots = r->home->policy.slots;
    for (size_t i = 0; i < r->run_count; i++)
        taken += slots_taken(r->runs[i]);
    return slots - FC_MIN(taken, slots);
}

static bool is_port_free(const runner *r, uint16_t port)
{
    for (size_t i = 0; i < r->run_count; i++)
        if (!holds_nothing(r->runs[i]) && r->runs[i]->launch.hub.port == port)
            return false;
    int trial = stream_listen(NULL, port);
    bool is_free = trial >= 0;
    close_descriptor(&trial);
    return is_free;
}

/* `*port` is 0 for any. */
static bool find_port(const runner *r, uint16_t *port)
{
    const task_policy *p = &r->home->policy;
    *port = 0;
    for (uint32_t next = p->first_port; next > 0 && next <= p->last_port; next++)
        if (is_port_free(r, *port = (uint16_t)next))
            return true;
    return p->first_port == 0;
}

static void remove_run(runner *r, size_t place)
{
    launch_free(&r->runs[place]->launch);
    free(r->runs[place]);
    r->runs[place] = r->runs[--r->run_count];
}

/* The run that ended longest ago makes way. */
static bool has_room(runner *r)
{
    if (r->run_count < JOBS_MOST_OPEN)
        return true;
    size_t oldest = SIZE_MAX;
    for (size_t i = 0; i < r->run_count; i++)
        if (holds_nothing(r->runs[i]) &&
            (oldest == SIZE_MAX || r->runs[i]->ordered < r->runs[oldest]->ordered))
            oldest = i;
    if (oldest != SIZE_MAX)
        remove_run(r, oldest);
    return oldest != SIZE_MAX;
}

/* Takes over the answer. */
static void reply(runner *r, uint32_t scheduler, json_t *letter, json_t *answer)
{
    static const char *const repeated[] = {"job", "attempt", "echo"};
    for (size_t i = 0; i < FC_COUNT(repeated); i++)
        json_object_set(answer, repeated[i], json_object_get(letter, repeated[i]));
    mail_send(r->mail, scheduler, answer);
}

static json_t *bare_report(run_state state, const char *why)
{
    return json_pack("{ss si so}", "kind", "report", "state", state, "why", json_tamed(why));
}

static fc_status open_warrant(const runner *r, uint32_t scheduler, json_t *letter, warrant *w,
                              fc_error *error)
{
    book *b = &r->home->book;
    if (warrant_open(json_object_get(letter, "warrant"), &r->home->policy,
                     r->home->fleet.nodes[scheduler].key, w, error) != FC_OK)
        return error->status;
    json_t *rows = book_query(b, "SELECT 1 FROM cancellations WHERE job = ? AND submitter = ?",
                              "[ss]", w->job, key_to_base64(w->submitter.bytes).text);
    fc_status status =
        !rows ? fc_fail(error, FC_SYSTEM, "it cannot read its record: %s", b->failure.text)
        : json_array_size(rows) > 0 ? fc_fail(error, FC_SECURITY, CANCELLED)
                                    : FC_OK;
    json_decref(rows);
    return status;
}

/* A host that refuses every command may still forward for the job. */
static json_t *offer(runner *r, uint32_t scheduler, json_t *letter)
{
    warrant w;
    fc_error why = {0};
    bool serves = open_warrant(r, scheduler, letter, &w, &why) == FC_OK;
    json_t *refusals = json_array();
    for (size_t i = 0; serves && i < json_array_size(w.commands); i++) {
        const listed_program *program;
        fc_error refusal = {0};
        command_find_program(json_array_get(w.commands, i), &r->home->policy, &program, &refusal);
        json_array_append_new(refusals, json_tamed(refusal.text));
    }
    warrant_free(&w);
    uint16_t port;
    return json_pack("{ss so so sb si si}", "kind", "offer", "why", json_tamed(why.text),
                     "refusals", refusals, "full", serves && !(has_room(r) && find_port(r, &port)),
                     "slots", r->home->policy.slots, "free", runner_free_slots(r));
}

static fc_status read_order(const runner *r, job_run *run, json_t *order, fc_error *error)
{
    launch *l = &run->launch;
    json_int_t attempt = field_number(order, "attempt");
    if (open_warrant(r, run->scheduler, order, &l->warrant, error) != FC_OK)
        return error->status;
    if (strcmp(l->warrant.job, field_text(order, "job")) != 0 || attempt < 1 ||
        attempt > JOBS_MOST_ATTEMPTS)
        return fc_fail(error, FC_PROTOCOL, "the order does not fit the job's warrant");
    l->attempt = (uint32_t)attempt;
    fc_status status = launch_take_tasks(l, json_object_get(order, "ranks"), error);
    return status == FC_OK ? launch_check(l, error) : status;
}

static json_t *list_tasks(const launch *l)
{
    json_t *tasks = json_object();
    for (size_t i = 0; i < l->task_count && !l->warrant.measures; i++)
        json_object_set(tasks, field_text(l->tasks[i].entry, "name"),
                        json_object_get(l->tasks[i].entry, "command"));
    return tasks;
}

/* On disk before anything starts, so that no order can be followed twice. */
static fc_status record_run(runner *r, const job_run *run, fc_error *error)
{
    book *b = &r->home->book;
    const warrant *w = &run->launch.warrant;
    if (!book_write(b,
                    "INSERT INTO runs SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS"
                    " (SELECT 1 FROM runs WHERE job = ?1 AND attempt >= ?2)",
                    "[sifssof]", w->job, run->launch.attempt, book_time(),
                    key_to_base64(w->submitter.bytes).text, home_name_of(r->home, run->scheduler),
                    list_tasks(&run->launch), w->expires))
        return fc_fail(error, FC_SYSTEM, "it cannot keep its record: %s", b->failure.text);
    return sqlite3_changes(b->db) == 1 ? FC_OK : fc_fail(error, FC_DROPPED, "it has restarted");
}

static void stop_run(const runner *r, job_run *run)
{
    if (run->state >= RUN_STOPPING)
        return;
    if (run->trouble.status != FC_OK)
        home_log(r->home, LOG_WARN, "it stops job %s: %s", run->launch.warrant.job,
                 run->trouble.text);
    run->state = launch_stop(&run->launch) ? RUN_ENDED : RUN_STOPPING;
}

static fc_status admit_run(runner *r, job_run *run, json_t *order, fc_error *error)
{
    launch *l = &run->launch;
    uint16_t port;
    if (read_order(r, run, order, error) != FC_OK)
        return error->status;
    if (!has_room(r) || !find_port(r, &port) ||
        (!l->warrant.measures && l->task_count > runner_free_slots(r)))
        return fc_fail(error, FC_PENDING, "it is busy");
    return record_run(r, run, error) || launch_prepare(l, port, error) ? error->status : FC_OK;
}

/* NULL, with a report of why not. */
static job_run *prepare(runner *r, uint32_t scheduler, json_t *order, json_t **report)
{
    job_run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    *run = (job_run){.launch.home = r->home, .scheduler = scheduler, .state = RUN_READY};
    fc_error error;
    fc_status status = admit_run(r, run, order, &error);
    if (status == FC_OK)
        return r->runs[r->run_count++] = run;
    home_log(r->home, LOG_WARN, "it declines an order of %s: %s", home_name_of(r->home, scheduler),
             error.text);
    *report = bare_report(status == FC_PENDING   ? RUN_BUSY
                          : status == FC_DROPPED ? RUN_LOST
                                                 : RUN_ENDED,
                          error.text);
    launch_free(&run->launch);
    free(run);
    return NULL;
}

/* A scheduler can keep a run ready for as long as it likes. */
static void start_run(const runner *r, job_run *run, const json_t *order)
{
    launch *l = &run->launch;
    if (warrant_check_time(&l->warrant, &run->trouble) != FC_OK) {
        stop_run(r, run);
        return;
    }
    run->state = RUN_RUNNING;
    home_log(r->home, LOG_INFO, "it starts %zu of the tasks of job %s, attempt %u, for %s",
             l->task_count, l->warrant.job, l->attempt,
             policy_submitter(&r->home->policy, &l->warrant.submitter)->name);
    if (launch_start(l, field_text(order, "overlay"), json_object_get(order, "members"),
                     &run->trouble) != FC_OK)
        stop_run(r, run);
}

static void add_measurement(const launch *l, json_t *report)
{
    char *text;
    size_t length;
    if (file_read(launch_file(l, l->tasks, "out").text, JOBS_MOST_MESSAGE / 2, &text, &length) == 0)
        json_object_set_new(report, "measured", json_stringn(text, length));
    free(text);
}

static json_t *describe(const job_run *run, const json_t *offsets)
{
    const launch *l = &run->launch;
    json_t *report = bare_report(run->state, run->trouble.text), *tasks = json_array();
    for (size_t i = 0; i < l->task_count; i++) {
        const launched *task = &l->tasks[i];
        json_t *entry =
            json_pack("{si ss si}", "rank", task->rank, "key",
                      run->state == RUN_READY ? task->key.text : "", "exit", task->exit);
        size_t share = FC_MAX(LOG_BYTES_A_REPORT / l->task_count, (size_t)LEAST_LOG_BYTES);
        if (i < json_array_size(offsets))
            launch_read_log(l, task, (uint64_t)json_integer_value(json_array_get(offsets, i)),
                            share, entry);
        json_array_append_new(tasks, entry);
    }
    json_object_set_new(report, "tasks", tasks);
    json_object_set_new(report, "key", json_string(l->hub.key.text));
    json_object_set_new(report, "port", json_integer(l->hub.port));
    if (l->warrant.measures && l->tasks[0].rank == 0 && l->tasks[0].exit == 0)
        add_measurement(l, report);
    return report;
}

/* An order for a later attempt ends the earlier ones. */
static job_run *find_run(runner *r, uint32_t scheduler, const json_t *order)
{
    job_run *found = NULL;
    for (size_t i = 0; i < r->run_count; i++) {
        job_run *run = r->runs[i];
        if (run->scheduler != scheduler ||
            strcmp(run->launch.warrant.job, field_text(order, "job")) != 0)
            continue;
        if (run->launch.attempt == field_number(order, "attempt"))
            found = run;
        else if (run->launch.attempt < field_number(order, "attempt"))
            stop_run(r, run);
    }
    return found;
}

static json_t *obey(runner *r, uint32_t scheduler, const char *kind, json_t *order)
{
    job_run *run = find_run(r, scheduler, order);
    json_t *report = NULL;
    if (!run && strcmp(kind, "prepare") != 0)
        return bare_report(RUN_LOST, "it has restarted");
    if (!run && !(run = prepare(r, scheduler, order, &report)))
        return report;
    run->ordered = clock_now();
    if (strcmp(kind, "start") == 0 && run->state == RUN_READY)
        start_run(r, run, order);
    if (strcmp(kind, "stop") == 0)
        stop_run(r, run);
    return describe(run, json_object_get(order, "offsets"));
}

static void take_cancellation(runner *r, const json_t *letter)
{
    graph_key submitter;
    const char *id = cancellation_open(letter, &r->home->policy, &submitter);
    if (!id)
        return;
    if (!book_write(&r->home->book, "INSERT OR IGNORE INTO cancellations VALUES (?, ?, ?)", "[ssf]",
                    id, key_to_base64(submitter.bytes).text, book_time()))
        home_log(r->home, LOG_ERROR, "it cannot store that job %s is cancelled: %s", id,
                 r->home->book.failure.text);
    for (size_t i = 0; i < r->run_count; i++) {
        job_run *run = r->runs[i];
        const warrant *w = &run->launch.warrant;
        if (run->state >= RUN_STOPPING || strcmp(w->job, id) != 0 ||
            memcmp(&w->submitter, &submitter, sizeof submitter) != 0)
            continue;
        fc_fail(&run->trouble, FC_DROPPED, CANCELLED);
        stop_run(r, run);
    }
}

static void take_need(runner *r, const json_t *letter)
{
    for (size_t i = 0; i < r->run_count; i++) {
        const launch *l = &r->runs[i]->launch;
        if (strcmp(l->warrant.job, field_text(letter, "job")) == 0 &&
            l->attempt == field_number(letter, "attempt"))
            r->runs[i]->needed = r->now;
    }
}

void runner_take(runner *r, uint32_t scheduler, json_t *letter)
{
    static const char *const orders[] = {"prepare", "start", "watch", "stop"};
    const char *kind = field_text(letter, "kind");
    if (strcmp(kind, "cancel") == 0)
        take_cancellation(r, letter);
    if (strcmp(kind, "need") == 0)
        take_need(r, letter);
    if (strcmp(kind, "ask") == 0)
        reply(r, scheduler, letter, offer(r, scheduler, letter));
    for (size_t i = 0; i < FC_COUNT(orders); i++)
        if (strcmp(kind, orders[i]) == 0)
            reply(r, scheduler, letter, obey(r, scheduler, kind, letter));
}

static void tell(runner *r, uint32_t site, const char *kind, const launch *l)
{
    mail_send(r->mail, site,
              json_pack("{ss ss si}", "kind", kind, "job", l->warrant.job, "attempt", l->attempt));
}

/* A job outlasts its scheduler for as long as any of its tasks runs, and may need every hub. */
static void tend_hub(runner *r, job_run *run, bool has_news, double now)
{
    launch *l = &run->launch;
    if (slots_taken(run) == 0) {
        run->is_resting |= now > FC_MAX(run->ordered, run->needed) + IDLE_SECONDS;
    } else if (now > FC_MAX(run->ordered, run->vouched) + VOUCH_SECONDS) {
        run->vouched = run->needed = now;
        for (uint32_t n = 0; n < r->home->fleet.node_count; n++)
            if (n != r->home->self)
                tell(r, n, "need", l);
    }
    if (run->is_resting && (l->hub.keeper || l->hub.held_port >= 0 || has_news))
        launch_stop(l);
    if (!run->is_resting && l->hub.exit != STILL_RUNNING)
        fc_fail(&run->trouble, FC_SYSTEM, "the job's hub has ended with status %d; see %s",
                l->hub.exit, launch_file(l, &l->hub, "log").text);
}

static void tend_run(runner *r, job_run *run, double now)
{
    launch *l = &run->launch;
    bool has_news = launch_reap(l);
    if (run->state == RUN_RUNNING)
        tend_hub(r, run, has_news, now);
    if (run->state == RUN_READY && now > run->ordered + READY_SECONDS)
        fc_fail(&run->trouble, FC_TIMEOUT, "the scheduler never started it");
    if (run->trouble.status != FC_OK)
        stop_run(r, run);
    if (run->state == RUN_STOPPING && launch_stop(l))
        run->state = RUN_ENDED;
    if (!has_news &&
        (run->state == RUN_ENDED || now < FC_MAX(run->ordered, run->reminded) + REMINDER_SECONDS))
        return;
    run->reminded = now;
    tell(r, run->scheduler, "news", l);
}

void runner_tend(runner *r, double now)
{
    r->now = now;
    for (size_t i = r->run_count; i-- > 0;) {
        job_run *run = r->runs[i];
        tend_run(r, run, now);
        if (holds_nothing(run) &&
            now > FC_MAX(run->ordered, run->needed) + FC_MAX(IDLE_SECONDS, r->home->policy.keep))
            remove_run(r, i);
    }
}

void runner_review(runner *r)
{
    for (size_t i = 0; i < r->run_count; i++) {
        job_run *run = r->runs[i];
        if (run->state < RUN_STOPPING && !run->is_resting &&
            launch_check(&run->launch, &run->trouble) != FC_OK)
            stop_run(r, run);
    }
}

bool runner_uses(const runner *r, const char *job, double seconds)
{
    for (size_t i = 0; i < r->run_count; i++)
        if (strcmp(r->runs[i]->launch.warrant.job, job) == 0 &&
            (r->runs[i]->state != RUN_ENDED || clock_now() < r->runs[i]->ordered + seconds))
            return true;
    return false;
}

json_t *runner_list(const runner *r)
{
    static const char *const names[] = {[RUN_READY] = "starting", "running", "stopping"};
    json_t *list = json_array();
    for (size_t i = 0; i < r->run_count; i++) {
        const job_run *run = r->runs[i];
        if (!holds_nothing(run))
            json_array_append_new(
                list, json_pack("{ss si ss ss si}", "job", run->launch.warrant.job, "attempt",
                                run->launch.attempt, "state", names[run->state], "scheduler",
                                home_name_of(r->home, run->scheduler), "tasks", slots_taken(run)));
    }
    return list;
}

void runner_close(runner *r)
{
    for (size_t i = 0; i < r->run_count; i++)
        stop_run(r, r->runs[i]);
    while (r->run_count > 0)
        remove_run(r, r->run_count - 1);
}
