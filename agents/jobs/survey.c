#include "agents/jobs/scheduler.h"
#include "base/array.h"
#include "base/clock.h"
#include "topology/base64.h"

#define ASK_AGAIN_SECONDS 0.5
#define NO_ROUTE_SECONDS 2.5 /* in which a host that is up gets a line again */
#define RETRY_SECONDS 1.0

void survey_take_offer(scheduler *s, const open_job *j, uint32_t from, json_t *offer, double asked)
{
    job_survey *v = &s->survey;
    if (j == v->job && !v->deciding && asked >= v->began)
        json_object_set_new(v->offers, home_name_of(s->home, from), json_deep_copy(offer));
}

void survey_end(scheduler *s)
{
    job_survey *v = &s->survey;
    deciding_end(v->deciding);
    json_decref(v->offers);
    *v = (job_survey){0};
}

/* While a job is starting, its hosts may not have taken its slots yet. */
static void begin(scheduler *s, double now)
{
    open_job *next = NULL;
    for (size_t i = 0; i < s->job_count; i++) {
        open_job *j = s->jobs[i];
        if (j->state == JOB_STARTING)
            return;
        if (j->state == JOB_WAITING && j->due <= now && (!next || j->due < next->due))
            next = j;
    }
    if (!next)
        return;
    s->survey = (job_survey){.job = next, .began = now, .offers = json_object()};
}

/* Whether any host is still worth waiting for. */
static bool ask_all(scheduler *s, double now)
{
    job_survey *v = &s->survey;
    double timeout = s->home->peer_timeout;
    uint32_t reached = 0;
    for (uint32_t n = 0; n < s->home->fleet.node_count; n++)
        reached += mail_reaches(s->mail, n);
    bool is_due = reached > v->reached || now >= v->asked + ASK_AGAIN_SECONDS, waits = false;
    v->reached = reached;
    for (uint32_t n = 0; n < s->home->fleet.node_count; n++) {
        if (!home_trusts(s->home, n) || json_object_get(v->offers, home_name_of(s->home, n)))
            continue;
        waits |= now < (mail_reaches(s->mail, n) ? v->began + timeout
                                                 : FC_MIN(v->began, s->mail->routes[n].lost) +
                                                       FC_MIN(timeout, NO_ROUTE_SECONDS));
        if (is_due)
            scheduler_write(
                s, v->job, n, "ask",
                json_pack("{sO}", "warrant", json_object_get(v->job->request, "warrant")));
    }
    v->asked = is_due ? now : v->asked;
    return waits;
}

static void start_deciding(scheduler *s)
{
    job_survey *v = &s->survey;
    json_t *rows = book_query(&s->home->book, "SELECT overlay FROM probes WHERE fleet = ?", "[s]",
                              base64_format(s->home->digest, sizeof s->home->digest).text);
    siting asked = {.fleet = &s->home->fleet,
                    .request = v->job->request,
                    .offers = v->offers,
                    .earlier = v->job->tasks,
                    .measured = json_object_get(json_array_get(rows, 0), "overlay")};
    v->deciding = rows ? deciding_start(&asked) : NULL;
    if (!v->deciding) {
        open_job_turn(v->job, JOB_WAITING,
                      rows ? "the scheduler lacks the memory or a thread to place it"
                           : s->home->book.failure.text);
        v->job->due = clock_now() + RETRY_SECONDS;
        survey_end(s);
    }
    json_decref(rows);
}

/* It waits for other jobs as long as it takes, but not for hosts that do not answer. */
static void act_on(open_job *j, siting *decided, double now)
{
    bool is_stuck = decided->verdict == SITING_ABSENT;
    j->stuck_since = !is_stuck ? 0 : j->stuck_since > 0 ? j->stuck_since : now;
    j->due = now + RETRY_SECONDS;
    if (decided->verdict == SITED)
        job_attempt_begin(j, decided);
    else if (decided->verdict == SITING_FAILED ||
             (is_stuck && now > j->stuck_since + j->home->connect_timeout))
        open_job_turn(j, JOB_FAILED, decided->why.text);
    else
        open_job_turn(j, JOB_WAITING, decided->why.text);
}

void survey_tend(scheduler *s)
{
    job_survey *v = &s->survey;
    double now = clock_now();
    if (!v->job)
        begin(s, now);
    siting *decided = v->deciding ? deciding_result(v->deciding) : NULL;
    if (!v->job || (v->deciding && !decided))
        return;
    if (decided && v->job->state == JOB_WAITING)
        act_on(v->job, decided, now);
    if (decided || v->job->state != JOB_WAITING)
        survey_end(s);
    else if (!ask_all(s, now))
        start_deciding(s);
}
