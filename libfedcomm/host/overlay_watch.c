#include "libfedcomm/host/overlay_watch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "topology/document_values.h"

#define PERIOD 1.0

fc_status overlay_watch_start(overlay_watch *w, const char *path, char **text, size_t *length,
                              fc_error *error)
{
    char folder[PATH_MAX];
    bool is_relative = path[0] != '/' && getcwd(folder, sizeof folder);
    size_t size = (is_relative ? strlen(folder) : 0) + strlen(path) + 2;
    if (!(w->path = malloc(size)))
        return fc_out_of_memory(error);
    snprintf(w->path, size, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", path);
    stat(w->path, &w->seen);
    return document_load(path, "overlay", text, length, error);
}

void overlay_watch_stop(overlay_watch *w)
{
    free(w->path);
    w->path = NULL;
}

static bool has_changed(overlay_watch *w)
{
    struct stat last = w->seen, *now = &w->seen;
    return w->path && stat(w->path, now) == 0 && S_ISREG(now->st_mode) &&
           (now->st_ino != last.st_ino || now->st_size != last.st_size ||
            now->st_ctim.tv_sec != last.st_ctim.tv_sec ||
            now->st_ctim.tv_nsec != last.st_ctim.tv_nsec);
}

void overlay_watch_look(overlay_watch *w, elastic *e)
{
    node *n = e->node;
    if (n->now < w->next_look)
        return;
    w->next_look = n->now + PERIOD;
    n->calendar = clock_calendar();
    if (!has_changed(w))
        return;
    char *text;
    size_t length;
    fc_error error;
    if (document_load(w->path, "overlay", &text, &length, &error) ||
        elastic_offer_overlay(e, text, length, w->path, &error))
        node_log(n, LOG_WARN, "the group keeps its overlay: %s", error.text);
    free(text);
}
