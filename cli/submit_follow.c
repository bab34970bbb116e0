#include "cli/submit_follow.h"

#include <poll.h>
#include <stdlib.h>

#include "agents/jobs/open_job.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"

enum { GLANCE_MS = 100, LONGEST_LINE = 4096 };
#define RESTART_SECONDS 180.0

typedef struct {
    char text[LONGEST_LINE];
    size_t length;
    bool was_returned; /* the last line ended at a carriage return, and nothing has followed */
} unfinished_line;

typedef struct {
    FILE *lines;
    json_t *job;                 /* as it was shown last */
    unfinished_line *unfinished; /* for each task */
    json_int_t position, attempt;
} follower;

fc_error tamed_field(const json_t *object, const char *name)
{
    fc_error copy;
    fc_fail(&copy, FC_OK, "%s", field_text(object, name));
    tame_text(copy.text, strlen(copy.text));
    return copy;
}

static void end_line(follower *f, size_t rank)
{
    unfinished_line *line = &f->unfinished[rank];
    const json_t *entry = json_array_get(json_object_get(f->job, "tasks"), rank);
    line->text[line->length] = '\0';
    tame_text(line->text, line->length);
    fprintf(f->lines, "%s| %s\n", tamed_field(entry, "name").text, line->text);
    line->length = 0;
}

static void end_all_lines(follower *f)
{
    for (size_t rank = 0; rank < JOB_MAX_TASKS; rank++)
        if (f->unfinished[rank].length > 0)
            end_line(f, rank);
}

/* A carriage return ends a line too, so that no task can write over its name. */
static void copy_lines(follower *f, size_t rank, const char *text)
{
    unfinished_line *line = &f->unfinished[rank];
    for (; *text; text++) {
        bool is_within_character = ((uint8_t)*text & 0xc0) == 0x80;
        if (line->length >= LONGEST_LINE - (is_within_character ? 1 : 4))
            end_line(f, rank);
        bool ends = *text == '\n' ? !line->was_returned : *text == '\r' && line->length > 0;
        line->was_returned = *text == '\r' && (ends || line->was_returned);
        if (ends)
            end_line(f, rank);
        else if (*text != '\r' && *text != '\n')
            line->text[line->length++] = *text;
    }
}

static void copy_output(follower *f, const json_t *output)
{
    for (size_t i = 0; i < json_array_size(output); i++) {
        const json_t *piece = json_array_get(output, i), *rank = json_object_get(piece, "rank");
        f->position = field_number(piece, "position");
        if (field_number(piece, "attempt") != f->attempt)
            end_all_lines(f);
        f->attempt = field_number(piece, "attempt");
        if (!json_is_integer(rank)) {
            fflush(f->lines);
            remark("%s", tamed_field(piece, "text").text);
        } else if ((size_t)json_integer_value(rank) < JOB_MAX_TASKS) {
            copy_lines(f, (size_t)json_integer_value(rank), field_text(piece, "text"));
        }
    }
    fflush(f->lines);
}

static fc_status ask_patiently(job_client *c, const char *id, follower *f, fc_error *error)
{
    json_t *shown;
    bool has_warned = false;
    for (double until = clock_now() + RESTART_SECONDS;; poll(NULL, 0, GLANCE_MS)) {
        json_t *request =
            json_pack("{ss so sI}", "kind", "show", "job", json_tamed(id), "after", f->position);
        fc_status status = client_ask(c, request, &shown, error);
        if (status == FC_OK)
            break;
        if (!c->was_answered || status == FC_INVALID || clock_now() > until)
            return status;
        if (!has_warned)
            remark("%s; waiting for it to come back", error->text);
        has_warned = true;
    }
    json_decref(f->job);
    f->job = shown;
    return FC_OK;
}

fc_status follow_job(job_client *c, const char *id, FILE *lines, json_t **ended, fc_error *error)
{
    follower f = {.lines = lines ? lines : stderr, .position = lines ? 0 : INT64_MAX};
    if (!(f.unfinished = fc_zeroed(JOB_MAX_TASKS, sizeof *f.unfinished)))
        return fc_out_of_memory(error);
    fc_status status;
    while ((status = ask_patiently(c, id, &f, error)) == FC_OK) {
        const json_t *output = json_object_get(f.job, "output");
        copy_output(&f, output);
        if (json_array_size(output) > 0)
            continue;
        if (text_find(field_text(f.job, "state"), job_state_names, JOB_STATES) >= JOB_DONE)
            break;
        poll(NULL, 0, GLANCE_MS);
    }
    end_all_lines(&f);
    free(f.unfinished);
    json_object_del(f.job, "output");
    *ended = f.job;
    return status;
}
