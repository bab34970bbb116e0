/* What a submitter signs. Each agent checks a warrant itself, so no scheduler can make one up. */
#ifndef AGENTS_JOBS_WARRANT_H
#define AGENTS_JOBS_WARRANT_H

#include <jansson.h>

#include "agents/jobs/policy.h"
#include "libfedcomm/security/keys.h"
#include "placement/job.h"

enum { JOB_ID_LETTERS = 16, LOGIN_BYTES = GRAPH_KEY_BYTES + GRAPH_SIGNATURE_BYTES };

/* Lets one agent start these tasks, as one job. With none, it is to measure the network. */
typedef struct {
    char job[JOB_ID_LETTERS + 1]; /* a hash of the rest, and of a random number */
    graph_key submitter;
    double expires; /* no attempt starts after that */
    bool measures;
    json_t *commands; /* each a listed program, and its arguments */
    json_t *tasks;    /* each a name, and the number of a command */
} warrant;

/* Every task must have a command. NULL if memory ran out. */
json_t *warrant_sign(const key_pair *submitter, const uint8_t scheduler[KEY_BYTES],
                     const job_spec *spec, double expires);
/* FC_SECURITY, unless a listed submitter has signed it for that scheduler, and it has not expired.
 * Free `out` either way. */
fc_status warrant_open(json_t *sealed, const task_policy *policy,
                       const uint8_t scheduler[KEY_BYTES], warrant *out, fc_error *error);
/* FC_SECURITY, unless it holds now. */
fc_status warrant_check_time(const warrant *w, fc_error *error);
/* Only its lists go. */
void warrant_free(warrant *w);
/* Whether a job could have that id. */
bool warrant_is_id(const char *text);

/* Both take only a rank that it has. */
const char *warrant_task_name(const warrant *w, size_t rank);
json_t *warrant_task_command(const warrant *w, size_t rank);

/* Whether the policy lets one of a warrant's commands run. */
fc_status command_find_program(const json_t *command, const task_policy *policy,
                               const listed_program **program, fc_error *error);

/* Takes a job back, from every host and whichever agent schedules it. NULL if memory ran out. */
json_t *cancellation_sign(const key_pair *submitter, const char *job);
/* The job's id if a listed submitter has signed that, and else NULL. The job may be another's. */
const char *cancellation_open(const json_t *sealed, const task_policy *policy,
                              graph_key *submitter);

/* A submitter vouches for the throwaway key with which it dials one agent. */
void login_sign(const key_pair *submitter, const uint8_t throwaway[KEY_BYTES],
                const uint8_t agent[KEY_BYTES], uint8_t login[LOGIN_BYTES]);
bool login_open(const uint8_t login[LOGIN_BYTES], const task_policy *policy,
                const uint8_t throwaway[KEY_BYTES], const uint8_t agent[KEY_BYTES],
                graph_key *submitter);

#endif
