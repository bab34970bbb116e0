/* What submitters ask of a scheduler. Each sees only its own jobs. */
#include <errno.h>

#include "agents/jobs/scheduler.h"
#include "agents/jobs/submission.h"
#include "base/array.h"
#include "base/units.h"
#include "topology/json_text.h"

enum { MOST_LISTED = 1000, MOST_VALUES = 64, OUTPUT_AN_ANSWER = 256 << 10 };
#define SUMMARY "id AS job, time, name, state, attempt, note"

typedef struct {
    scheduler *s;
    book *book;
    const graph_key *submitter;
    key_text owner;
    json_t *request;
    size_t request_bytes;
} inquiry;

static json_t *refuse(const char *format, ...) FC_PRINTF(1, 2);
static json_t *refuse(const char *format, ...)
{
    fc_error why;
    va_list arguments;
    va_start(arguments, format);
    fc_vfail(&why, FC_INVALID, format, arguments);
    va_end(arguments);
    return json_pack("{so}", "error", json_tamed(why.text));
}

static size_t bytes_held(const inquiry *q)
{
    size_t bytes = 0;
    for (size_t i = 0; i < q->s->job_count; i++)
        if (strcmp(q->s->jobs[i]->submitter.text, q->owner.text) == 0)
            bytes += q->s->jobs[i]->request_bytes;
    return bytes;
}

/* In one transaction, so that a job that was refused does not run after a restart. */
static open_job *store_job(const inquiry *q, const char *id, fc_error *error)
{
    bool is_written =
        book_begin(q->book) &&
        book_write(q->book,
                   "INSERT OR IGNORE INTO jobs (id, time, submitter, name, state, attempt, note,"
                   " request) VALUES (?, ?, ?, ?, 'waiting', 0, '', ?)",
                   "[sfssO]", id, book_time(), q->owner.text, field_text(q->request, "name"),
                   q->request);
    open_job *j = is_written ? open_job_load(q->s->home, id, error) : NULL;
    if (book_end(q->book, j != NULL))
        return j;
    if (j || !is_written)
        *error = q->book->failure;
    if (j)
        open_job_free(j);
    return NULL;
}

/* The same warrant again is the same job, so a submitter may safely repeat itself. */
static json_t *enter(const inquiry *q, const char *id)
{
    scheduler *s = q->s;
    if (s->job_count == JOBS_MOST_OPEN)
        return refuse("this agent has %d unfinished jobs; try later", JOBS_MOST_OPEN);
    if (bytes_held(q) + q->request_bytes > JOBS_MOST_HELD)
        return refuse("your unfinished jobs here would take over %s; try later",
                      format_size(JOBS_MOST_HELD).text);
    fc_error why;
    if (!scheduler_find(s, id)) {
        if (!(s->jobs[s->job_count] = store_job(q, id, &why)))
            return refuse("the agent cannot store the job: %s", why.text);
        s->job_count++;
        home_log(s->home, LOG_INFO, "it takes job %s from %s", id,
                 policy_submitter(&s->home->policy, q->submitter)->name);
    }
    return json_pack("{ss}", "job", id);
}

static json_t *submit(const inquiry *q)
{
    const agent_home *h = q->s->home;
    job_submission asked;
    warrant w;
    fc_error why;
    fc_status status = warrant_open(json_object_get(q->request, "warrant"), &h->policy,
                                    h->key.public_key, &w, &why);
    if (status == FC_OK && (memcmp(&w.submitter, q->submitter, sizeof w.submitter) != 0 ||
                            !submission_unpack(q->request, &asked) || w.measures != !*asked.file ||
                            strlen(field_text(q->request, "name")) > JOB_MAX_NAME))
        status = fc_fail(&why, FC_PROTOCOL, "the request is malformed");
    warrant_free(&w);
    return status == FC_OK ? enter(q, w.job) : refuse("%s", why.text);
}

static json_t *list(const inquiry *q)
{
    json_t *rows = book_query(q->book,
                              "SELECT * FROM (SELECT " SUMMARY " FROM jobs WHERE submitter = ?"
                              " ORDER BY time DESC LIMIT ?) ORDER BY time",
                              "[si]", q->owner.text, MOST_LISTED);
    return rows ? json_pack("{so}", "jobs", rows) : refuse("%s", q->book->failure.text);
}

/* Takes over the job. */
static json_t *refuse_as_damaged(const inquiry *q, json_t *found, const char *column)
{
    fc_error why;
    open_job_damaged(q->book, field_text(found, "job"), column, &why);
    json_decref(found);
    return refuse("%s", why.text);
}

/* The job, or a refusal. */
static json_t *find(const inquiry *q, const char *if_unknown)
{
    const char *id = field_text(q->request, "job");
    json_t *rows = book_query(q->book,
                              "SELECT " SUMMARY ", status, step_seconds, tasks FROM jobs"
                              " WHERE id = ? AND submitter = ?",
                              "[ss]", id, q->owner.text);
    json_t *found =
        !rows ? refuse("%s", q->book->failure.text) : json_incref(json_array_get(rows, 0));
    bool was_read = rows != NULL;
    json_decref(rows);
    if (!found)
        return refuse("this agent has no job '%.60s' of yours%s", id, if_unknown);
    if (!was_read)
        return found;
    const char *text = field_text(found, "tasks");
    json_t *tasks = *text ? json_parse_string(text, 0) : json_array();
    if (!tasks && errno == ENOMEM) {
        json_decref(found);
        return refuse("the agent is out of memory");
    }
    bool is_list = json_is_array(tasks);
    json_object_set_new(found, "tasks", tasks);
    return is_list ? found : refuse_as_damaged(q, found, "tasks");
}

static json_t *show(const inquiry *q)
{
    json_t *found = find(q, "");
    const char *id = field_text(found, "job");
    json_t *output = book_query(q->book,
                                "SELECT position, attempt, rank, text FROM output WHERE job = ?1"
                                " AND position > ?2 AND position <= ?3 + (SELECT min(position)"
                                " FROM output WHERE job = ?1 AND position > ?2) ORDER BY position",
                                "[sIi]", id, field_number(q->request, "after"), OUTPUT_AN_ANSWER);
    bool is_in_order = true; /* or else the submitter would ask for the same for ever */
    for (size_t i = 0; i < json_array_size(output); i++)
        is_in_order &= json_is_integer(json_object_get(json_array_get(output, i), "position"));
    if (json_object_set_new(found, "output", output) == 0)
        return is_in_order ? found : refuse_as_damaged(q, found, "output.position");
    json_decref(found); /* with no output, a job that has ended would seem to have no more */
    return refuse("the agent cannot read the job's output: %s", q->book->failure.text);
}

/* Every host hears of it, since the job's own scheduler may be down, or not to be trusted. */
static json_t *cancel(const inquiry *q)
{
    const agent_home *h = q->s->home;
    graph_key signer;
    if (!cancellation_open(q->request, &h->policy, &signer))
        return refuse("that is no job's id, or its cancellation is not signed");
    for (uint32_t n = 0; n < h->fleet.node_count; n++)
        mail_send(q->s->mail, n, json_incref(q->request));
    return find(q, "; if another has, the hosts that this one reaches stop it");
}

static json_t *answer(const inquiry *q)
{
    static const struct {
        const char *kind;
        json_t *(*answer)(const inquiry *q);
        size_t most_bytes;
    } kinds[] = {{"submit", submit, JOBS_MOST_MESSAGE},
                 {"list", list, JOBS_SHORT_MESSAGE},
                 {"show", show, JOBS_SHORT_MESSAGE},
                 {"cancel", cancel, JOBS_SHORT_MESSAGE}};
    for (size_t i = 0; i < FC_COUNT(kinds); i++)
        if (strcmp(field_text(q->request, "kind"), kinds[i].kind) == 0 &&
            q->request_bytes <= kinds[i].most_bytes)
            return kinds[i].answer(q);
    return refuse("this agent does not know that request");
}

json_t *scheduler_answer(scheduler *s, const graph_key *submitter, byte_reader message)
{
    const char *text = (const char *)message.at;
    size_t length = bytes_left(&message);
    if (!policy_submitter(&s->home->policy, submitter))
        return refuse("this agent no longer lists your key");
    if (json_has_more_than(text, length, MOST_VALUES))
        return refuse("the request is malformed");
    inquiry q = {s,
                 &s->home->book,
                 submitter,
                 key_to_base64(submitter->bytes),
                 json_parse(text, length, 0, NULL),
                 length};
    json_t *given =
        !q.request && errno == ENOMEM ? refuse("the agent is out of memory") : answer(&q);
    json_decref(q.request);
    return given;
}
