/* Runs on this host what schedulers order, as far as its own policy allows. */
#ifndef AGENTS_JOBS_RUNNER_H
#define AGENTS_JOBS_RUNNER_H

#include "agents/jobs/bounds.h"
#include "agents/jobs/mail.h"

typedef struct job_run job_run;

typedef struct {
    agent_home *home;
    mail *mail;
    job_run *runs[JOBS_MOST_OPEN];
    size_t run_count;
    double now; /* when it was last tended */
} runner;

/* Ignores letters that are not for a runner. */
void runner_take(runner *r, uint32_t scheduler, json_t *letter);
void runner_tend(runner *r, double now);
/* Stops what the policy no longer allows. */
void runner_review(runner *r);
/* Whether a run of that job has not ended, or has had an order in the last so many seconds. */
bool runner_uses(const runner *r, const char *job, double seconds);
uint32_t runner_free_slots(const runner *r);
/* Those that have not ended, for `fedcomm status`. */
json_t *runner_list(const runner *r);
/* Stops everything, and waits for that. */
void runner_close(runner *r);

#endif
