#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/jobs/launch.h"
#include "base/array.h"
#include "topology/base64.h"
#include "topology/overlay.h"

enum { FARTHEST_BEHIND = 4 << 20 };
#define OVERLAY_SOURCE "the job's overlay"

launch_path launch_file(const launch *l, const launched *process, const char *name)
{
    char stem[16] = "";
    if (process)
        snprintf(stem, sizeof stem, process->rank == NO_NODE ? "hub." : "%u.", process->rank);
    launch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s/%u/%s%s", l->home->folder, l->warrant.job,
             l->attempt, stem, name);
    return path;
}

launch_path launch_work_folder(const launch *l)
{
    launch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s/work", l->home->folder, l->warrant.job);
    return path;
}

static bool hand_over(const launch *l, const char *path)
{
    const task_policy *p = &l->home->policy;
    return !p->has_user || lchown(path, p->user, p->group) == 0;
}

/* Another user may pass through the agent's folders, but change nothing in them. */
static bool make_folder(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0 ? chmod(path, mode) == 0 : errno == EEXIST;
}

fc_status launch_make_folders(const launch *l, fc_error *error)
{
    launch_path work = launch_work_folder(l), job = work;
    *strrchr(job.text, '/') = '\0';
    mode_t mode = l->home->policy.has_user ? S_IRWXU | S_IXGRP | S_IXOTH : S_IRWXU;
    if (make_folder(job.text, mode) && make_folder(launch_file(l, NULL, "").text, mode) &&
        make_folder(work.text, S_IRWXU) && hand_over(l, work.text))
        return FC_OK;
    return fc_fail_system(error, errno, "cannot make the job's folder");
}

fc_status launch_make_key(const launch *l, launched *process, fc_error *error)
{
    launch_path path = launch_file(l, process, "key");
    key_pair key;
    key_generate(&key);
    process->key = key_to_base64(key.public_key);
    fc_status status = key_file_write(path.text, &key, error);
    key_wipe(&key);
    if (status == FC_OK && !hand_over(l, path.text))
        return fc_fail_system(error, errno, "cannot hand a key to the tasks' user");
    return status;
}

/* Only its own hub dials a task, so the others' copies of its address lead nowhere. */
static fc_status address_task(const launch *l, graph *g, uint32_t site, fc_error *error)
{
    for (size_t i = 0; i < l->task_count; i++)
        if (l->tasks[i].rank == g->nodes[site].rank)
            return graph_add_address(g, site, "127.0.0.1", l->tasks[i].port, error);
    char nowhere[32];
    snprintf(nowhere, sizeof nowhere, "task%u.invalid", site);
    return graph_add_address(g, site, nowhere, 1, error);
}

/* The hosts are this site's own, so a scheduler cannot have it dial outside the fleet. */
static fc_status address_host(const launch *l, graph *g, uint32_t site, json_int_t port,
                              fc_error *error)
{
    const agent_home *h = l->home;
    uint32_t known = graph_find_name(&h->fleet, g->nodes[site].name);
    if (known == NO_NODE || !home_trusts(h, known) || port < 0 || port > UINT16_MAX)
        return fc_fail(error, FC_PROTOCOL, "the job's overlay has a host that is not in the fleet");
    const graph_node *host = &h->fleet.nodes[known];
    fc_status status = FC_OK;
    for (size_t i = 0; i < host->address_count && status == FC_OK; i++) {
        bool is_new = true;
        for (size_t j = 0; j < i; j++)
            is_new &= strcmp(host->addresses[j].host, host->addresses[i].host) != 0;
        if (is_new)
            status = graph_add_address(g, site, host->addresses[i].host,
                                       known == h->self ? l->hub.port : (uint16_t)port, error);
    }
    return status;
}

static fc_status complete_overlay(const launch *l, graph *g, const json_t *members, fc_error *error)
{
    if (graph_has_addresses(g) || g->rules.is_open || g->rules.has_owner)
        return fc_fail(error, FC_PROTOCOL, "the job's overlay says more than a scheduler may");
    fc_status status = FC_OK;
    for (uint32_t n = 0; n < g->node_count && status == FC_OK; n++) {
        graph_node *entry = &g->nodes[n];
        const json_t *member = json_object_get(members, entry->name);
        if (entry->role == ROLE_SWITCH)
            continue;
        entry->has_key = base64_parse(field_text(member, "key"), entry->key, sizeof entry->key);
        status = entry->role == ROLE_WORKER && !l->warrant.measures
                     ? address_task(l, g, n, error)
                     : address_host(l, g, n, field_number(member, "port"), error);
    }
    return status;
}

static fc_status store_overlay(const launch *l, const graph *g, fc_error *error)
{
    FILE *file = fopen(launch_file(l, NULL, "overlay.yaml").text, "wxe");
    if (!file)
        return fc_fail_system(error, errno, "cannot write " OVERLAY_SOURCE);
    fc_status status = overlay_write(g, file, error);
    bool is_readable = fchmod(fileno(file), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0;
    if ((fclose(file) != 0 || !is_readable) && status == FC_OK)
        return fc_fail_system(error, errno, "cannot write " OVERLAY_SOURCE);
    return status;
}

fc_status launch_write_overlay(const launch *l, const char *text, const json_t *members,
                               fc_error *error)
{
    graph g;
    bool has_failed = overlay_parse(text, strlen(text), OVERLAY_SOURCE, &g, error) ||
                      complete_overlay(l, &g, members, error) ||
                      overlay_check_runnable(&g, OVERLAY_SOURCE, error) ||
                      store_overlay(l, &g, error);
    graph_free(&g);
    return has_failed ? error->status : FC_OK;
}

/* Less a character that the end cuts in two. */
static size_t whole_characters(const char *text, size_t length)
{
    for (size_t back = 1; back <= FC_MIN(length, (size_t)3); back++) {
        uint8_t byte = (uint8_t)text[length - back];
        if (byte >= 0xc0)
            return (byte >= 0xf0 ? 4U : byte >= 0xe0 ? 3U : 2U) > back ? length - back : length;
    }
    return length;
}

void launch_read_log(const launch *l, const launched *process, uint64_t offset, size_t most,
                     json_t *into)
{
    int file = open(launch_file(l, process, "log").text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    struct stat info;
    uint64_t size = fstat(file, &info) == 0 ? (uint64_t)info.st_size : 0;
    char *text = size > offset ? malloc(most + 1) : NULL;
    offset = text && size - offset > FARTHEST_BEHIND ? size - FARTHEST_BEHIND / 2 : offset;
    ssize_t got = text ? pread(file, text, most, (off_t)offset) : 0;
    if (got > 0) {
        bool has_more = offset + (uint64_t)got < size;
        size_t length =
            has_more || process->keeper ? whole_characters(text, (size_t)got) : (size_t)got;
        text[length] = '\0';
        tame_text(text, length);
        json_object_set_new(into, "from", json_integer((json_int_t)offset));
        json_object_set_new(into, "text", json_string(text));
        json_object_set_new(into, "more", json_boolean(has_more));
    } else if (size > offset && !text) {
        json_object_set_new(into, "more", json_true());
    }
    free(text);
    close(file);
}
