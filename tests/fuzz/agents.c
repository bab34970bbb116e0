/* What agents and their clients say to each other in JSON. No process is started. */
#define _GNU_SOURCE /* nftw */
#include <ftw.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agents/jobs/keeper.h"
#include "agents/jobs/runner.h"
#include "agents/jobs/scheduler.h"
#include "agents/jobs/submission.h"
#include "agents/metrics.h"
#include "agents/schema.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/status_report.h"
#include "cli/submit_follow.h"
#include "lies.h"
#include "topology/json_text.h"

enum { AGENTS = 2, MOST_TURNS = 24, TASK_PROCESS = 2, HUB_PROCESS };

typedef struct {
    agent_home home;
    exchange exchange;
    fleet_peer peers[AGENTS];
    contact line, *contacts[1];
    mail mail;
    runner runner;
    scheduler scheduler;
} agent;

static key_pair submitter;
static unsigned hubs_to_stop;

/* A task writes a line and ends; a hub ends when it is told to. */
WRAP(pid_t, keeper_start, (const kept_program *program))
{
    static const char measured[] = "{fedcomm: 1, nodes: [{name: a}, {name: b}]}";
    REQUIRE(write(program->output >= 0 ? program->output : program->log, measured,
                  strlen(measured)) > 0);
    bool is_hub = program->arguments[1] && strcmp(program->arguments[1], "agent") == 0;
    return is_hub ? HUB_PROCESS : TASK_PROCESS;
}

WRAP(void, keeper_stop, (pid_t keeper))
{
    hubs_to_stop += keeper == HUB_PROCESS;
}

WRAP(int, keeper_reap, (pid_t keeper, bool waits))
{
    bool has_ended = keeper == TASK_PROCESS || waits || hubs_to_stop > 0;
    return has_ended ? 0 : STILL_RUNNING;
}

static void *do_nothing(void *nothing)
{
    return nothing;
}

/* The work is done at once, so that it ends at the same turn in every run. */
WRAP(int, thread_start, (pthread_t * thread, void *(*work)(void *), void *argument))
{
    work(argument);
    return __real_thread_start(thread, do_nothing, NULL);
}

WRAP(int, fsync, (int file))
{
    (void)file;
    return 0;
}

static void open_agent(agent *a, const graph *fleet, uint32_t self, const key_pair *key,
                       const char *folder)
{
    char tasks[256];
    snprintf(tasks, sizeof tasks,
             "{fedcomm_tasks: 1, submitters: [{name: lab, key: '%s'}], programs: [{name: train,"
             " command: [/train], arguments: true}]}",
             key_to_base64(submitter.public_key).text);
    agent_home *h = &a->home;
    *h = (agent_home){.fleet = *fleet, .self = self, .key = *key, .peer_timeout = 20};
    h->folder = file_path_in(folder, fleet->nodes[self].name, "");
    REQUIRE(mkdir(h->folder, S_IRWXU) == 0);
    REQUIRE_OK(policy_read(sample_file((sample){tasks, strlen(tasks), 0}), &h->policy, &complaint));
    REQUIRE_OK(
        schema_open(folder, SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY, &h->book.db, &complaint));
    a->line.node = !self;
    a->contacts[0] = a->peers[!self].line = &a->line;
    a->exchange =
        (exchange){.home = h, .peers = a->peers, .contacts = a->contacts, .contact_count = 1};
    a->runner = (runner){.home = h, .mail = &a->mail};
    REQUIRE_OK(mail_open(&a->mail, &a->exchange, &complaint));
    REQUIRE_OK(scheduler_open(&a->scheduler, h, &a->mail, &complaint));
}

static void close_agent(agent *a)
{
    scheduler_close(&a->scheduler);
    mail_close(&a->mail);
    runner_close(&a->runner);
    circuit_free(&a->line.circuit);
    sqlite3_close(a->home.book.db);
    policy_free(&a->home.policy);
    free(a->home.folder);
}

/* Takes over the value. */
static json_t *perhaps_twisted(json_t *honest)
{
    byte_reader how;
    if (!honest || !lie_is_due(SITE_JSON, &how))
        return honest;
    json_t *other = json_deep_copy(honest);
    json_decref(honest);
    twist_json(&how, other);
    return other;
}

static void deliver(agent *a, uint32_t from, json_t *letter)
{
    if (!(letter = perhaps_twisted(letter)))
        return;
    runner_take(&a->runner, from, letter);
    scheduler_take(&a->scheduler, from, letter);
    json_decref(letter);
}

static void take_messages(agent *a)
{
    circuit *c = &a->line.circuit;
    byte_reader message, how;
    uint32_t writer = 0;
    if (c->socket >= 0 && lie_is_due(SITE_WIRE, &how))
        send(c->socket, how.at, bytes_left(&how), MSG_NOSIGNAL);
    for (circuit_news news; (news = circuit_receive(c, &message)) != CIRCUIT_QUIET;) {
        if (news == CIRCUIT_KNOCKED)
            circuit_admit(c);
        json_t *letter =
            news == CIRCUIT_MESSAGE ? mail_take(&a->mail, a->line.node, message, &writer) : NULL;
        deliver(a, writer, letter);
    }
}

static void take_turn(agent *a)
{
    take_messages(a);
    mail_tend(&a->mail);
    for (json_t *letter; (letter = mail_take_own(&a->mail));)
        deliver(a, a->home.self, letter);
    runner_tend(&a->runner, clock_now());
    scheduler_tend(&a->scheduler);
}

static json_t *ask(agent *a, json_t *request)
{
    graph_key key;
    memcpy(key.bytes, submitter.public_key, KEY_BYTES);
    char *text = json_dumps(request = perhaps_twisted(request), 0);
    json_t *answer =
        scheduler_answer(&a->scheduler, &key, read_bytes((uint8_t *)text, strlen(text)));
    free(text);
    json_decref(request);
    REQUIRE(answer);
    return answer;
}

/* The signature is for one job, and the file may hold another. */
static json_t *submit(agent *a, bool measures)
{
    static const char file[] = "{fedcomm_job: 1, parallel: {data: {size: 2, bytes: 1MB}}, run:"
                               " {program: train, args: [x]}}";
    job_spec spec = {0};
    byte_reader how = {0};
    size_t length = measures ? 0 : strlen(file);
    if (!measures)
        REQUIRE_OK(job_parse(file, length, "job", &spec, &complaint));
    lie_is_due(SITE_BYTES, &how);
    uint8_t *sent = twisted_copy(&how, file, &length);
    char *encoded = submission_encode((char *)sent, length);
    json_t *request = submission_pack(
        &(job_submission){encoded, "job", .placing.method = PLACE_GREEDY, .chooses_links = true});
    json_object_set_new(
        request, "warrant",
        warrant_sign(&submitter, a->home.key.public_key, &spec, (double)time(NULL) + 3600));
    job_free(&spec);
    free(encoded);
    free(sent);
    return ask(a, request);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

/* A job or a measurement on two agents, from its submission to its end. */
static bool play_job(unsigned scene)
{
    static agent agents[AGENTS];
    char folder[] = "/tmp/fedcomm-fuzz-XXXXXX";
    graph fleet = {0};
    key_pair keys[AGENTS];
    int ends[2];
    REQUIRE(mkdtemp(folder) && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    owner_key_generate(&submitter);
    memset(agents, 0, sizeof agents);
    hubs_to_stop = 0;
    for (uint32_t n = 0; n < AGENTS; n++) {
        key_generate(&keys[n]);
        REQUIRE_OK(graph_add_node(&fleet, n ? "b" : "a", ROLE_WORKER, &complaint));
        REQUIRE_OK(graph_add_address(&fleet, n, n ? "b.invalid" : "a.invalid", 1, &complaint));
        memcpy(fleet.nodes[n].key, keys[n].public_key, KEY_BYTES);
    }
    for (uint32_t n = 0; n < AGENTS; n++)
        open_agent(&agents[n], &fleet, n, &keys[n], folder);
    circuit_dial(&agents[0].line.circuit, ends[0], &keys[0], keys[1].public_key,
                 (uint8_t[CIRCUIT_PASS_BYTES]){0});
    circuit_accept(&agents[1].line.circuit, ends[1], &keys[1]);

    json_t *taken = submit(agents, scene == 1);
    for (int turn = 0; turn < MOST_TURNS * AGENTS && agents->scheduler.job_count > 0; turn++) {
        take_turn(&agents[turn % AGENTS]);
        fuzz_pass_time(0.1);
    }
    const char *id = field_text(taken, "job");
    json_t *shown = ask(agents, json_pack("{ss ss si}", "kind", "show", "job", id, "after", 0));
    bool went_well = strcmp(field_text(shown, "state"), "done") == 0;
    json_decref(ask(agents, json_pack("{ss ss}", "kind", "cancel", "job", id)));
    json_decref(ask(agents, json_pack("{ss}", "kind", "list")));
    json_decref(shown);
    json_decref(taken);
    for (uint32_t n = 0; n < AGENTS; n++)
        close_agent(&agents[n]);
    graph_free(&fleet);
    REQUIRE(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return went_well;
}

bool fuzz_letters(sample s)
{
    return play_with_lies(s, play_job, 2,
                          AT(SITE_JSON) | AT(SITE_BYTES) | AT(SITE_SEALED) | AT(SITE_WIRE));
}

static json_t *next_answer;

WRAP(fc_status, client_ask, (job_client * c, json_t *request, json_t **answer, fc_error *error))
{
    (void)c;
    json_decref(request);
    *answer = next_answer;
    next_answer = NULL;
    return *answer ? FC_OK : fc_fail(error, FC_INVALID, "there is no more");
}

/* As a request for metrics, as a node's status, and as a job that `fedcomm submit` follows. */
bool fuzz_status(sample s)
{
    char *text = sample_string(s);
    metrics_answer(text, "{}", nowhere());
    metrics_answer("GET /metrics ", text, nowhere());
    json_t *parsed = json_parse_string(text, 0), *ended = NULL;
    free(text);
    if (!parsed)
        return false;
    status_report_print(parsed);
    if (json_object_get(parsed, "output")) {
        next_answer = json_incref(parsed);
        follow_job(&(job_client){0}, "job", nowhere(), &ended, &complaint);
    }
    json_decref(ended);
    json_decref(parsed);
    return true;
}
