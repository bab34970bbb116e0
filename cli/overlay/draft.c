#include "cli/overlay/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory_stream.h"
#include "cli/command.h"
#include "cli/overlay/report.h"
#include "topology/document_values.h"
#include "topology/overlay.h"
#include "topology/ownership.h"

typedef struct {
    const char *name;
    char path[PATH_MAX]; /* past any symbolic link, which a rename would replace */
    int folder;
    bool exists;
    mode_t mode;
    overlay_text last, next;
} draft;

/* Commands that edit at once take turns. The lock is on the folder, since the file is replaced. */
static void lock_folder(draft *d)
{
    if (!realpath(d->name, d->path))
        snprintf(d->path, sizeof d->path, "%s", d->name);
    char copy[PATH_MAX];
    memcpy(copy, d->path, sizeof copy);
    d->folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (d->folder >= 0)
        flock(d->folder, LOCK_EX);
}

static fc_status load(draft *d, bool may_create, fc_error *error)
{
    struct stat info;
    d->exists = stat(d->path, &info) == 0;
    d->mode = d->exists ? info.st_mode : 0;
    if (d->exists && !S_ISREG(d->mode))
        return fc_fail(error, FC_CONFIG, "%s is not a regular file, so it cannot be edited",
                       d->name);
    if (may_create && (!d->exists || info.st_size == 0))
        return FC_OK;
    fc_status status = document_load(d->name, "overlay", &d->last.text, &d->last.length, error);
    if (status != FC_OK)
        return status;
    return overlay_parse_draft(d->last.text, d->last.length, d->name, &d->last.graph, error);
}

/* Closes the stream that has filled `t`, and reads back what it wrote. */
static fc_status read_back(const draft *d, FILE *stream, fc_status status, overlay_text *t,
                           fc_error *error)
{
    if ((!stream || fclose(stream) != 0) && status == FC_OK)
        return fc_out_of_memory(error);
    char source[FC_ERROR_TEXT];
    snprintf(source, sizeof source, "%.200s (as changed)", d->name);
    return status == FC_OK ? overlay_parse_draft(t->text, t->length, source, &t->graph, error)
                           : status;
}

static fc_status lay_out(const draft *d, const graph *g, overlay_text *out, fc_error *error)
{
    FILE *stream = memory_stream_open(&out->text, &out->length);
    return read_back(d, stream, stream ? overlay_write(g, stream, error) : FC_OK, out, error);
}

static bool has_comments(const draft *d)
{
    if (!d->last.text || !memchr(d->last.text, '#', d->last.length))
        return false;
    if (!memchr(d->last.text, '\0', d->last.length))
        return true;
    remark("%s is in UTF-16, so its comments are not kept", d->name);
    return false;
}

static fc_status compose(draft *d, const graph *g, fc_error *error)
{
    if (!has_comments(d))
        return lay_out(d, g, &d->next, error);
    overlay_text bare = {0};
    fc_status status = lay_out(d, g, &bare, error);
    if (status == FC_OK) {
        FILE *stream = memory_stream_open(&d->next.text, &d->next.length);
        status = stream ? comments_carry(&d->last, &bare, stream, error) : FC_OK;
        status = read_back(d, stream, status, &d->next, error);
    }
    overlay_text_free(&bare);
    return status;
}

static int write_next(FILE *file, const void *context)
{
    const draft *d = context;
    if (d->exists)
        fchmod(fileno(file), d->mode & 0777);
    bool is_written = fwrite(d->next.text, 1, d->next.length, file) == d->next.length &&
                      fflush(file) == 0 && fsync(fileno(file)) == 0;
    return is_written ? 0 : errno;
}

static fc_status check_can_run(const overlay_text *t, const char *source, fc_error *error)
{
    graph g;
    fc_status status = overlay_parse(t->text, t->length, source, &g, error);
    if (status == FC_OK)
        status = overlay_check_runnable(&g, source, error);
    graph_free(&g);
    return status;
}

/* The mistake is better shown at its line in the file as it stands. */
static fc_status check_signable(const draft *d, const graph *g, fc_error *error)
{
    graph complete;
    fc_status status = overlay_parse(d->last.text, d->last.length, d->name, &complete, error);
    graph_free(&complete);
    return status == FC_OK ? overlay_check_runnable(g, d->name, error) : status;
}

static fc_status save(draft *d, const graph *g, fc_error *error)
{
    fc_status status = overlay_check_shape(g, d->name, error);
    if (status == FC_OK)
        status = compose(d, g, error);
    int cause = status == FC_OK ? file_replace(d->path, write_next, d) : 0;
    return cause == 0 ? status : fc_fail_system(error, cause, "cannot write %s", d->name);
}

static fc_status conclude(draft *d, const overlay_request *asked, draft_purpose purpose, graph *g,
                          fc_error *error)
{
    const graph *last = &d->last.graph;
    uint8_t before[GRAPH_DIGEST_BYTES], after[GRAPH_DIGEST_BYTES];
    if (overlay_fingerprint(last, before, error) || overlay_fingerprint(g, after, error))
        return FC_MEMORY;
    bool is_changed = memcmp(before, after, sizeof after) != 0 ||
                      last->rules.is_signed != g->rules.is_signed ||
                      memcmp(last->rules.signature, g->rules.signature, GRAPH_SIGNATURE_BYTES) != 0;
    if (is_changed && purpose != DRAFT_SIGN)
        overlay_start_revision(g);
    fc_status status = purpose == DRAFT_SIGN ? check_signable(d, g, error) : FC_OK;
    if (status == FC_OK && is_changed)
        status = save(d, g, error);
    if (status != FC_OK)
        return status;
    if (is_changed && last->rules.is_signed &&
        overlay_check_signature(last, "", NULL) == FC_SECURITY)
        remark("%s was also edited by hand since it was last signed; be sure that you know how",
               d->name);

    const overlay_text *now = is_changed ? &d->next : &d->last;
    fc_error lack;
    bool can_run = check_can_run(now, d->name, &lack) == FC_OK &&
                   overlay_check_signature(&now->graph, d->name, &lack) == FC_OK;
    if (!can_run && lack.status == FC_MEMORY)
        return fc_out_of_memory(error);
    return report_overlay(asked, &now->graph, can_run ? NULL : lack.text, error);
}

fc_status draft_edit(const overlay_request *asked, draft_purpose purpose, draft_change *change,
                     fc_error *error)
{
    draft d = {.name = asked->path};
    graph g = {0};
    lock_folder(&d);
    fc_status status = load(&d, purpose == DRAFT_CREATE, error);
    if (status == FC_OK)
        status = graph_copy(&d.last.graph, &g, error);
    if (status == FC_OK)
        status = change(asked, &g, error);
    if (status == FC_OK)
        status = conclude(&d, asked, purpose, &g, error);
    graph_free(&g);
    overlay_text_free(&d.last);
    overlay_text_free(&d.next);
    if (d.folder >= 0)
        close(d.folder);
    return status;
}
