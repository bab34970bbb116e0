#include "agents/jobs/sweeping.h"

#include <dirent.h>
#include <fcntl.h>
#include <float.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/jobs/launch.h"
#include "base/array.h"
#include "base/text.h"

enum { JOBS_A_SWEEP = 8 }; /* each may have much output, and all else waits meanwhile */
#define LONGEST_PAUSE 3600.0

static launch_path folder_of(const agent_home *h, const json_t *run, const char *name)
{
    launch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s/%s", h->folder, field_text(run, "job"), name);
    return path;
}

/* `endings` ends with NULL. */
static void remove_files(const char *folder, const char *const *endings)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        for (const char *const *ending = endings; dot && *ending; ending++)
            if (strcmp(dot, *ending) == 0)
                unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* Only those that name a folder of a job, since files are removed by these names. */
static json_t *runs_before(agent_home *h, double time)
{
    json_t *runs = book_query(
        &h->book, "SELECT job, CAST(attempt AS TEXT) AS attempt FROM runs WHERE time < ?", "[f]",
        time);
    for (size_t i = json_array_size(runs); i-- > 0;) {
        const json_t *run = json_array_get(runs, i);
        bool has_id = warrant_is_id(field_text(run, "job"));
        if (has_id && text_made_of(field_text(run, "attempt"), TEXT_DIGITS))
            continue;
        fc_error why;
        database_damaged(h->book.db, "a row of 'runs'", has_id ? "attempt" : "job", &why);
        home_log(h, LOG_WARN, "%s", why.text);
        json_array_remove(runs, i);
    }
    return runs;
}

void sweep_keys(agent_home *h)
{
    json_t *runs = runs_before(h, DBL_MAX); /* after a power cut, the clock may be behind */
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        remove_files(folder_of(h, run, field_text(run, "attempt")).text,
                     (const char *[]){".key", NULL});
    }
    json_decref(runs);
}

/* An attempt's folder last changed at its end, when its keys went. Returns whether it was due. */
static bool remove_attempt(const runner *r, const json_t *run, double cutoff)
{
    const agent_home *h = r->home;
    launch_path folder = folder_of(h, run, field_text(run, "attempt"));
    struct stat info;
    if (runner_uses(r, field_text(run, "job"), h->policy.keep) ||
        (stat(folder.text, &info) == 0 && (double)info.st_mtime >= cutoff))
        return false;
    remove_files(folder.text, (const char *[]){".key", ".log", ".out", ".yaml", NULL});
    rmdir(folder.text);
    rmdir(folder_of(h, run, "work").text); /* only if it is empty */
    rmdir(folder_of(h, run, "").text);
    return true;
}

/* A row stays while its warrant holds, so that its attempt cannot be ordered again. The files go
 * even if the disk is too full to change the record. */
static bool sweep_runs(const runner *r, double cutoff, bool good)
{
    json_t *runs = runs_before(r->home, cutoff);
    good &= runs != NULL;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (remove_attempt(r, run, cutoff) && good)
            good = book_write(
                &r->home->book, "DELETE FROM runs WHERE job = ? AND attempt = ? AND expires < ?",
                "[ssf]", field_text(run, "job"), field_text(run, "attempt"), book_time());
    }
    json_decref(runs);
    return good;
}

static bool remove_job(book *b, const char *id)
{
    return book_write(b, "DELETE FROM output WHERE job = ?", "[s]", id) &&
           book_write(b, "DELETE FROM jobs WHERE id = ?", "[s]", id);
}

double sweep_ended_jobs(const runner *r)
{
    book *b = &r->home->book;
    double keep = r->home->policy.keep, cutoff = book_time() - keep;
    bool good = sweep_runs(r, cutoff, book_begin(b)) &&
                book_write(b, "DELETE FROM cancellations WHERE time < ?", "[f]",
                           book_time() - JOBS_LONGEST_WARRANT);
    json_t *jobs =
        book_query(b, "SELECT id FROM jobs WHERE ended < ? LIMIT ?", "[fi]", cutoff, JOBS_A_SWEEP);
    good &= jobs != NULL;
    for (size_t i = 0; good && i < json_array_size(jobs); i++)
        good = remove_job(b, field_text(json_array_get(jobs, i), "id"));
    bool has_more = json_array_size(jobs) == JOBS_A_SWEEP;
    json_decref(jobs);
    if (book_end(b, good))
        return has_more ? 1 : FC_MIN(keep, LONGEST_PAUSE);
    home_log(r->home, LOG_WARN, "it cannot remove ended jobs from its record: %s", b->failure.text);
    return LONGEST_PAUSE;
}
