#include "agents/jobs/scheduler.h"

#include <sodium.h>

#include "base/clock.h"

fc_status scheduler_open(scheduler *s, agent_home *home, mail *m, fc_error *error)
{
    s->home = home;
    s->mail = m;
    s->life = randombytes_random();
    json_t *rows =
        book_query(&home->book,
                   "SELECT id FROM jobs WHERE state NOT IN ('done', 'failed', 'cancelled')"
                   " ORDER BY time LIMIT ?",
                   "[i]", JOBS_MOST_OPEN);
    fc_status status = rows ? FC_OK : fc_fail(error, FC_SYSTEM, "%s", home->book.failure.text);
    for (size_t i = 0; i < json_array_size(rows) && status == FC_OK; i++) {
        const char *id = field_text(json_array_get(rows, i), "id");
        if ((s->jobs[s->job_count] = open_job_load(home, id, error)))
            s->job_count++;
        else
            status = error->status;
    }
    json_decref(rows);
    return status;
}

void scheduler_close(scheduler *s)
{
    survey_end(s);
    while (s->job_count > 0) {
        open_job_save(s->jobs[--s->job_count]);
        open_job_free(s->jobs[s->job_count]);
    }
}

open_job *scheduler_find(const scheduler *s, const char *id)
{
    for (size_t i = 0; i < s->job_count; i++)
        if (strcmp(s->jobs[i]->id, id) == 0)
            return s->jobs[i];
    return NULL;
}

void scheduler_write(scheduler *s, const open_job *j, uint32_t to, const char *kind, json_t *letter)
{
    json_t *head = json_pack("{ss ss si s[If]}", "kind", kind, "job", j->id, "attempt", j->attempt,
                             "echo", (json_int_t)s->life, clock_now());
    json_object_update(letter, head);
    json_decref(head);
    mail_send(s->mail, to, letter);
}

/* A host that was given up for lost may come back with tasks that still run. */
static void answer_news(scheduler *s, open_job *j, uint32_t from, json_t *news)
{
    if (j && j->hosts[from].is_used && j->hosts[from].state < RUN_ENDED)
        j->hosts[from].due = 0;
    else
        mail_send(s->mail, from,
                  json_pack("{ss ss sI}", "kind", "stop", "job", field_text(news, "job"), "attempt",
                            field_number(news, "attempt")));
}

static void take_cancellation(scheduler *s, const json_t *letter)
{
    graph_key submitter;
    const char *id = cancellation_open(letter, &s->home->policy, &submitter);
    open_job *j = id ? scheduler_find(s, id) : NULL;
    if (!j || j->state >= JOB_DONE ||
        strcmp(j->submitter.text, key_to_base64(submitter.bytes).text) != 0)
        return;
    if (j->state == JOB_WAITING)
        open_job_turn(j, JOB_CANCELLED, "");
    else if (j->state != JOB_STOPPING || j->next_state != JOB_DONE) /* a failure may be retried */
        job_attempt_stop(j, JOB_CANCELLED, "");
}

void scheduler_take(scheduler *s, uint32_t from, json_t *letter)
{
    const char *kind = field_text(letter, "kind");
    if (strcmp(kind, "cancel") == 0)
        take_cancellation(s, letter);
    open_job *j = scheduler_find(s, field_text(letter, "job"));
    if (j && j->attempt != field_number(letter, "attempt"))
        j = NULL;
    bool is_under_way = j && j->state > JOB_WAITING && j->state < JOB_DONE;
    if (strcmp(kind, "news") == 0)
        answer_news(s, is_under_way ? j : NULL, from, letter);
    json_int_t life;
    double asked;
    if (!j || json_unpack(letter, "{s[IF]}", "echo", &life, &asked) != 0 || life != s->life)
        return;
    if (strcmp(kind, "offer") == 0)
        survey_take_offer(s, j, from, letter, asked);
    if (strcmp(kind, "report") == 0 && is_under_way)
        job_attempt_take_report(j, from, letter, asked);
}

void scheduler_tend(scheduler *s)
{
    survey_tend(s);
    size_t kept = 0;
    bool has_freed_slots = false;
    for (size_t i = 0; i < s->job_count; i++) {
        open_job *j = s->jobs[i];
        if (j->state > JOB_WAITING && j->state < JOB_DONE) {
            job_attempt_tend(s, j);
            has_freed_slots |= j->state >= JOB_DONE;
        }
        if (open_job_save(j) && j->state >= JOB_DONE && j != s->survey.job)
            open_job_free(j);
        else
            s->jobs[kept++] = j;
    }
    s->job_count = kept;
    for (size_t i = 0; i < kept && has_freed_slots; i++)
        s->jobs[i]->due = 0; /* so the oldest that waits is tried first */
}
