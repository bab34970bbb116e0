/* A job that has not ended, as its scheduler holds it in memory and in its record. */
#ifndef AGENTS_JOBS_OPEN_JOB_H
#define AGENTS_JOBS_OPEN_JOB_H

#include "agents/jobs/home.h"
#include "agents/jobs/letters.h"
#include "agents/jobs/warrant.h"

typedef enum {
    JOB_WAITING,
    JOB_STARTING,
    JOB_RUNNING,
    JOB_STOPPING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATES
} job_state;

extern const char *const job_state_names[JOB_STATES];

typedef struct {
    bool is_used;
    run_state state;
    bool has_more;   /* output to fetch */
    double heard;    /* when its last report came */
    double answered; /* when the order that it answered had left */
    double due;      /* for the next order */
} job_host;

typedef struct {
    uint32_t node;
    uint64_t logged; /* bytes of its log that have been fetched */
} placed_task;

typedef struct {
    agent_home *home;
    char id[JOB_ID_LETTERS + 1];
    key_text submitter;
    size_t request_bytes;
    job_state state, next_state; /* the latter once it has stopped */
    uint32_t attempt;
    fc_error note;
    int status; /* of the first task that failed, or 0 */
    double step_seconds;
    json_t *request, *plan;
    json_t *tasks; /* each with a name, a host and a status */

    placed_task *placed; /* for each task */
    job_host *hosts;     /* for each node of the fleet */
    double due, stuck_since;

    bool has_changed, cannot_save;
    double refused_output; /* when an order last left that asked for none, as it cannot save */
    json_t *unsaved_output;
    int64_t output_end;
} open_job;

/* From its row in the record, or NULL. */
open_job *open_job_load(agent_home *home, const char *id, fc_error *error);
fc_status open_job_damaged(const book *b, const char *id, const char *column, fc_error *error);
void open_job_free(open_job *j);
/* Whether all is on disk. */
bool open_job_save(open_job *j);

/* After `tasks` and `plan` have been set. False if a host is unknown, or if memory ran out; then
 * `placed` is NULL. */
bool open_job_find_hosts(open_job *j);

/* A line for the submitter, in the job's output. */
void open_job_tell(open_job *j, const char *format, ...) FC_PRINTF(2, 3);
/* Changes its state, and tells why if that is news. */
void open_job_turn(open_job *j, job_state state, const char *why);
/* A piece of a task's log, unless it has that already. */
void open_job_take_log(open_job *j, size_t rank, json_int_t from, const char *text);

static inline bool open_job_measures(const open_job *j)
{
    return !*field_text(j->request, "file");
}

#endif
