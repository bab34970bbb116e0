#include "agents/jobs/service.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/jobs/keeper.h"
#include "agents/jobs/runner.h"
#include "agents/jobs/scheduler.h"
#include "agents/jobs/showing.h"
#include "agents/jobs/sweeping.h"
#include "agents/store.h"
#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/host/settings.h"
#include "topology/ownership.h"

enum { MOST_NODES = 4 * JOBS_MOST_HOSTS, MOST_FOLDER = 3000 };
#define TURN_SECONDS 0.05

typedef struct {
    agent_home home;
    store *store; /* for its lock on the folder */
    exchange exchange;
    mail mail;
    runner runner;
    scheduler scheduler;
    showing showing;
    double next_sweep;
} service;

static fc_status find_self(agent_home *h, const settings *s, fc_error *error)
{
    h->log_level = s->has_log_level ? s->node.log_level : LOG_INFO;
    h->peer_timeout = s->node.peer_timeout;
    h->connect_timeout = s->node.connect_timeout;
    h->proxy_text = s->proxy;
    if (!s->overlay || !s->key)
        return fc_fail(error, FC_CONFIG, "an agent needs the overlay file and its key");
    if (overlay_read(s->overlay, &h->fleet, error) ||
        overlay_check_runnable(&h->fleet, s->overlay, error) ||
        overlay_check_signature(&h->fleet, s->overlay, error) ||
        key_file_read(s->key, &h->key, error) || proxy_parse(s->proxy, &h->proxy, error))
        return error->status;
    h->self = graph_find_key(&h->fleet, h->key.public_key);
    if (h->self == NO_NODE || !home_trusts(h, h->self))
        return fc_fail(error, FC_SECURITY,
                       "wrong key: %s does not list the key in %s, or revokes it", s->overlay,
                       s->key);
    uint32_t hosts = 0;
    for (uint32_t n = 0; n < h->fleet.node_count; n++)
        hosts += h->fleet.nodes[n].role != ROLE_SWITCH;
    if (hosts > JOBS_MOST_HOSTS || h->fleet.node_count > MOST_NODES)
        return fc_fail(error, FC_CONFIG,
                       "a fleet that runs jobs has at most %d hosts, and %d nodes", JOBS_MOST_HOSTS,
                       MOST_NODES);
    graph_digest(&h->fleet, h->digest);
    return FC_OK;
}

/* It writes there with its own rights, so nobody else may. */
static fc_status find_folder(agent_home *h, const char *state, fc_error *error)
{
    char usual[MOST_FOLDER];
    snprintf(usual, sizeof usual, "%s/jobs", state);
    const char *path = h->policy.folder ? h->policy.folder : usual;
    mode_t mode = h->policy.has_user ? S_IRWXU | S_IXGRP | S_IXOTH : S_IRWXU;
    struct stat info;
    if ((mkdir(path, mode) == 0 ? chmod(path, mode) != 0 : errno != EEXIST) ||
        !(h->folder = realpath(path, NULL)) || stat(h->folder, &info) != 0)
        return fc_fail_system(error, errno, "cannot use the folder %s", path);
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() ||
        (info.st_mode & (S_IWGRP | S_IWOTH)) || strlen(h->folder) > MOST_FOLDER)
        return fc_fail(error, FC_CONFIG,
                       "%s must be a folder that only this agent's user can change", path);
    return FC_OK;
}

/* A task that could swap its log for a link would have root read it any file. */
static fc_status check_own_files(const agent_home *h, const settings *s, const char *state,
                                 const char *tasks, fc_error *error)
{
    const char *paths[] = {s->overlay, s->key, state, tasks, h->folder};
    fc_status status = FC_OK;
    for (size_t i = 0; i < FC_COUNT(paths) && status == FC_OK; i++)
        status = policy_check_beyond_tasks(&h->policy, paths[i], error);
    return status;
}

static fc_status open_service(service *v, const agent_options *options, const char *tasks,
                              fc_error *error)
{
    agent_home *h = &v->home;
    settings chosen;
    v->runner.home = h;
    v->runner.mail = &v->mail;
    bool has_failed = settings_read(&options->config, &chosen, error) || security_init(error) ||
                      find_self(h, &chosen, error) || policy_read(tasks, &h->policy, error) ||
                      store_open(&v->store, options->state, error) ||
                      schema_open(options->state, SQLITE_OPEN_READWRITE, &h->book.db, error) ||
                      find_folder(h, options->state, error) ||
                      check_own_files(h, &chosen, options->state, tasks, error) ||
                      exchange_open(&v->exchange, h, error) ||
                      mail_open(&v->mail, &v->exchange, error) ||
                      scheduler_open(&v->scheduler, h, &v->mail, error) ||
                      showing_open(&v->showing, &v->runner, &v->scheduler, options, error);
    if (has_failed)
        return error->status;
    sweep_keys(h);
    return FC_OK;
}

static void close_service(service *v)
{
    showing_close(&v->showing);
    scheduler_close(&v->scheduler);
    mail_close(&v->mail);
    exchange_close(&v->exchange);
    runner_close(&v->runner);
    sqlite3_close(v->home.book.db);
    store_close(v->store);
    policy_free(&v->home.policy);
    key_wipe(&v->home.key);
    graph_free(&v->home.fleet);
    free(v->home.folder);
    free(v);
}

/* Takes over the letter. */
static void deliver(service *v, uint32_t from, json_t *letter)
{
    runner_take(&v->runner, from, letter);
    scheduler_take(&v->scheduler, from, letter);
    json_decref(letter);
}

static void take_message(void *context, contact *from, byte_reader message)
{
    service *v = context;
    if (from->node != NO_NODE) {
        uint32_t writer;
        json_t *letter = mail_take(&v->mail, from->node, message, &writer);
        if (letter)
            deliver(v, writer, letter);
        return;
    }
    json_t *answer = scheduler_answer(&v->scheduler, &from->submitter, message);
    char *text = json_dumps(answer, JSON_COMPACT);
    if (text)
        circuit_send(&from->circuit, text, strlen(text));
    free(text);
    json_decref(answer);
}

/* Tasks' files are owned and placed by the settings that it started with. */
static void reload(service *v, const char *tasks)
{
    task_policy fresh, *held = &v->home.policy;
    fc_error error;
    fc_status status = policy_read(tasks, &fresh, &error);
    if (status == FC_OK && (fresh.has_user != held->has_user || fresh.user != held->user))
        status = fc_fail(&error, FC_CONFIG, "a new 'user' needs a restart");
    if (status != FC_OK) {
        home_log(&v->home, LOG_ERROR, "it keeps its tasks file: %s", error.text);
        policy_free(&fresh);
        return;
    }
    policy_free(held);
    *held = fresh;
    home_log(&v->home, LOG_INFO, "it has read its tasks file again");
    runner_review(&v->runner);
    v->next_sweep = 0;
}

static void take_turn(service *v)
{
    bool is_idle = json_array_size(v->mail.own_letters) == 0;
    exchange_turn(&v->exchange, is_idle ? TURN_SECONDS : 0, take_message, v);
    mail_tend(&v->mail);
    for (json_t *letter; (letter = mail_take_own(&v->mail));)
        deliver(v, v->home.self, letter);
    runner_tend(&v->runner, clock_now());
    scheduler_tend(&v->scheduler);
    showing_tend(&v->showing);
    if (clock_now() >= v->next_sweep)
        v->next_sweep = clock_now() + sweep_ended_jobs(&v->runner);
}

fc_status agent_serve_jobs(const agent_options *options, const char *tasks, fc_error *error)
{
    service *v = calloc(1, sizeof *v);
    if (!v)
        return fc_out_of_memory(error);
    keeper_hide_memory();
    fc_status status = open_service(v, options, tasks, error);
    if (status == FC_OK)
        home_log(&v->home, LOG_INFO, "it waits for jobs");
    while (status == FC_OK && !*options->stop) {
        take_turn(v);
        if (atomic_exchange(options->reload, false))
            reload(v, tasks);
    }
    if (status == FC_OK)
        home_log(&v->home, LOG_INFO, "it has been stopped");
    close_service(v);
    return status;
}
