/* What a host does with orders that no honest scheduler would give, and with changed bytes. */
#define _XOPEN_SOURCE 700 /* nftw */

#include <ftw.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "agents/jobs/launch.h"
#include "agents/jobs/letters.h"
#include "agents/jobs/runner.h"
#include "agents/jobs/scheduler.h"
#include "agents/jobs/submission.h"
#include "agents/jobs/sweeping.h"
#include "agents/jobs/warrant.h"
#include "base/array.h"
#include "base/clock.h"
#include "testing.h"

enum { SELF, OTHER };
#define JOB "0123456789abcdef"

typedef struct {
    char folder[32];
    key_pair submitter, other;
    listed_submitter listed;
    double valid; /* seconds, of the next warrant */
    listed_program program;
    agent_home home;
    fleet_peer peers[2];
    exchange exchange;
    mail mail;
    runner runner;
} fixture;

static void add_host(graph *g, const char *name, const key_pair *key)
{
    assert_int_equal(graph_add_node(g, name, ROLE_WORKER, NULL), FC_OK);
    g->nodes[g->node_count - 1].has_key = true;
    memcpy(g->nodes[g->node_count - 1].key, key->public_key, KEY_BYTES);
}

static int set_up(void **state)
{
    static const char *command[] = {"/bin/true", NULL};
    static fixture storage;
    fixture *f = *state = &storage;
    *f = (fixture){.folder = "/tmp/fedcomm-jobs-XXXXXX",
                   .valid = 3600,
                   .program = {"train", command, command + 1, false}};
    fc_error error;
    assert_ok(security_init(&error), error);
    owner_key_generate(&f->submitter);
    key_generate(&f->home.key);
    key_generate(&f->other);
    add_host(&f->home.fleet, "self", &f->home.key);
    add_host(&f->home.fleet, "other", &f->other);
    f->listed.name = "lab";
    memcpy(f->listed.key.bytes, f->submitter.public_key, KEY_BYTES);
    f->home.policy = (task_policy){.submitters = &f->listed,
                                   .submitter_count = 1,
                                   .programs = &f->program,
                                   .program_count = 1,
                                   .slots = 1};
    assert_non_null(f->home.folder = mkdtemp(f->folder));
    assert_ok(schema_open(f->folder, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &f->home.book.db,
                          &error),
              error);
    f->exchange = (exchange){.home = &f->home, .peers = f->peers};
    assert_ok(mail_open(&f->mail, &f->exchange, &error), error);
    f->runner = (runner){.home = &f->home, .mail = &f->mail};
    return 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    fixture *f = *state;
    runner_close(&f->runner);
    mail_close(&f->mail);
    sqlite3_close(f->home.book.db);
    graph_free(&f->home.fleet);
    return nftw(f->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* For the first of three tasks, of which the second may not run here. */
static json_t *order_from(const fixture *f, const key_pair *signer, uint32_t site)
{
    static const char text[] = "{fedcomm_job: 1, run: {program: train},"
                               " tasks: [a, {name: b, run: {program: rm}}, c]}";
    job_spec spec;
    fc_error error;
    assert_ok(job_parse(text, strlen(text), "job", &spec, &error), error);
    const uint8_t *key = f->home.fleet.nodes[site].key;
    json_t *sealed = warrant_sign(signer, key, &spec, book_time() + f->valid);
    warrant w;
    warrant_open(sealed, &f->home.policy, key, &w, &error);
    warrant_free(&w);
    job_free(&spec);
    return json_pack("{ss ss si so s[i]}", "kind", "prepare", "job", w.job, "attempt", 1, "warrant",
                     sealed, "ranks", 0);
}

/* With the fields of `changes` in place of the order's. */
static void expect(fixture *f, json_t *order, const char *changes, run_state state, const char *why)
{
    json_t *changed = json_deep_copy(order), *fields = json_loads(changes, 0, NULL);
    assert_int_equal(json_object_update(changed, fields), 0);
    runner_take(&f->runner, SELF, changed);
    json_t *report = mail_take_own(&f->mail);
    assert_contains(field_text(report, "why"), why);
    assert_int_equal(field_number(report, "state"), state);
    json_decref(report);
    json_decref(fields);
    json_decref(changed);
}

static void only_what_a_listed_submitter_has_signed_is_prepared(void **state)
{
    fixture *f = *state;
    key_pair stranger;
    owner_key_generate(&stranger);
    json_t *unlisted = order_from(f, &stranger, SELF),
           *anothers = order_from(f, &f->submitter, OTHER);
    json_t *forged = order_from(f, &f->submitter, SELF),
           *sealed = json_object_get(forged, "warrant");
    char terms[512];
    snprintf(terms, sizeof terms, "%s", field_text(sealed, "terms"));
    strstr(terms, "[\"b\",1]")[5] = '0';
    json_object_set_new(sealed, "terms", json_string(terms));
    expect(f, unlisted, "{}", RUN_ENDED, "does not list the submitter");
    expect(f, anothers, "{}", RUN_ENDED, "not signed for this scheduler");
    expect(f, forged, "{}", RUN_ENDED, "not signed for this scheduler");
    expect(f, forged, "{\"warrant\": 1}", RUN_ENDED, "malformed");
    assert_int_equal(f->runner.run_count, 0);
    json_decref(unlisted);
    json_decref(anothers);
    json_decref(forged);
}

static void a_scheduler_cannot_go_beyond_its_warrant(void **state)
{
    fixture *f = *state;
    json_t *order = order_from(f, &f->submitter, SELF);
    expect(f, order, "{\"ranks\": [1]}", RUN_ENDED, "does not list the program 'rm'");
    expect(f, order, "{\"ranks\": [3]}", RUN_ENDED, "does not fit");
    expect(f, order, "{\"ranks\": [0, 0]}", RUN_ENDED, "does not fit");
    expect(f, order, "{\"job\": \"../x\"}", RUN_ENDED, "does not fit");
    expect(f, order, "{\"attempt\": 33}", RUN_ENDED, "does not fit");
    expect(f, order, "{\"ranks\": [0, 2]}", RUN_BUSY, "busy");
    expect(f, order, "{}", RUN_READY, "");
    expect(f, order,
           "{\"kind\": \"start\", \"overlay\": \"{fedcomm: 1, nodes: [{name: w},"
           " {name: outside.invalid, role: relay}]}\"}",
           RUN_ENDED, "not in the fleet");
    json_decref(order);
}

static void an_attempt_is_its_schedulers_and_never_starts_twice(void **state)
{
    fixture *f = *state;
    json_t *order = order_from(f, &f->submitter, SELF), *stop = json_deep_copy(order);
    expect(f, order, "{\"attempt\": 2}", RUN_READY, "");
    json_object_set_new(stop, "kind", json_string("stop"));
    json_object_set_new(stop, "attempt", json_integer(2));
    runner_take(&f->runner, OTHER, stop);
    expect(f, order, "{\"attempt\": 2}", RUN_READY, "");
    assert_int_equal(f->runner.run_count, 1);
    runner_close(&f->runner);
    expect(f, order, "{\"attempt\": 2}", RUN_LOST, "restarted");
    expect(f, order, "{}", RUN_LOST, "restarted");
    expect(f, order, "{\"attempt\": 3}", RUN_READY, "");
    json_decref(stop);
    json_decref(order);
}

static void a_warrant_holds_only_for_its_time(void **state)
{
    fixture *f = *state;
    f->valid = -1;
    json_t *old = order_from(f, &f->submitter, SELF);
    f->valid = 400 * 86400;
    json_t *endless = order_from(f, &f->submitter, SELF);
    expect(f, old, "{}", RUN_ENDED, "has expired");
    expect(f, endless, "{}", RUN_ENDED, "lasts too long");
    json_decref(old);
    json_decref(endless);
}

static void an_attempt_that_was_prepared_in_time_does_not_start_late(void **state)
{
    fixture *f = *state;
    json_t *order = order_from(f, &f->submitter, SELF);
    expect(f, order, "{}", RUN_READY, "");
    launch *prepared = (launch *)f->runner.runs[0]; /* a run begins with that */
    prepared->warrant.expires = book_time() - 1;
    expect(f, order, "{\"kind\": \"start\"}", RUN_ENDED, "has expired");
    json_decref(order);
}

static void a_warrant_of_too_many_words_is_not_parsed(void **state)
{
    fixture *f = *state;
    static char terms[JOBS_MOST_TERMS + 1];
    memset(terms, ',', JOBS_MOST_TERMS);
    json_t *order = order_from(f, &f->submitter, SELF);
    json_object_set_new(json_object_get(order, "warrant"), "terms", json_string(terms));
    expect(f, order, "{}", RUN_ENDED, "too many words");
    json_decref(order);
    static const char three[] = "[\"\\\",[{\\\\\", 1]";
    assert_false(json_has_more_than(three, strlen(three), 3));
    assert_true(json_has_more_than(three, strlen(three), 2));
}

static void cancel(fixture *f, const key_pair *signer, const char *signed_job, json_t *order)
{
    json_t *letter = cancellation_sign(signer, signed_job);
    json_object_set(letter, "job", json_object_get(order, "job"));
    runner_take(&f->runner, OTHER, letter);
    json_decref(letter);
}

static void only_its_submitter_cancels_a_job_and_then_for_good(void **state)
{
    fixture *f = *state;
    key_pair colleague;
    owner_key_generate(&colleague);
    listed_submitter both[] = {f->listed, {.name = "colleague"}};
    memcpy(both[1].key.bytes, colleague.public_key, KEY_BYTES);
    f->home.policy.submitters = both;
    f->home.policy.submitter_count = 2;
    json_t *order = order_from(f, &f->submitter, SELF);
    expect(f, order, "{}", RUN_READY, "");
    cancel(f, &colleague, field_text(order, "job"), order);
    cancel(f, &f->submitter, JOB, order);
    expect(f, order, "{}", RUN_READY, "");
    expect(f, order, "{\"attempt\": 2}", RUN_READY, "");
    cancel(f, &f->submitter, field_text(order, "job"), order);
    expect(f, order, "{\"attempt\": 2}", RUN_ENDED, "has cancelled");
    runner_close(&f->runner);
    sweep_ended_jobs(&f->runner);
    expect(f, order, "{\"attempt\": 3}", RUN_ENDED, "has cancelled");
    json_decref(order);
}

static void an_attempt_that_has_been_swept_cannot_be_ordered_again(void **state)
{
    fixture *f = *state;
    json_t *order = order_from(f, &f->submitter, SELF);
    char folder[64], key[80];
    snprintf(folder, sizeof folder, "%s/%s/1", f->folder, field_text(order, "job"));
    snprintf(key, sizeof key, "%s/0.key", folder);
    expect(f, order, "{}", RUN_READY, "");
    assert_int_equal(utimes(folder, (struct timeval[2]){{0}}), 0);
    sweep_ended_jobs(&f->runner);
    assert_int_equal(access(key, F_OK), 0);
    assert_true(book_write(&f->home.book, "UPDATE runs SET time = 2 * time", "[]"));
    sweep_keys(&f->home); /* after a power cut, the clock may be far behind */
    assert_int_equal(access(key, F_OK), -1);

    runner_close(&f->runner);
    assert_true(book_write(&f->home.book, "UPDATE runs SET time = 0", "[]"));
    f->home.policy.keep = 100;
    sweep_ended_jobs(&f->runner);
    assert_int_equal(access(folder, F_OK), 0); /* it began long ago, but has just ended */
    assert_int_equal(utimes(folder, (struct timeval[2]){{0}}), 0);
    sweep_ended_jobs(&f->runner);
    *strrchr(folder, '/') = '\0';
    assert_int_equal(access(folder, F_OK), -1);
    expect(f, order, "{}", RUN_LOST, "restarted");

    assert_true(book_write(&f->home.book, "UPDATE runs SET expires = 0", "[]"));
    sweep_ended_jobs(&f->runner);
    json_t *rows = book_query(&f->home.book, "SELECT 1 FROM runs", "[]");
    assert_true(rows && json_array_size(rows) == 0);
    json_decref(rows);
    json_decref(order);
}

/* As after a restart, with one job in the record. A host that is silent is lost at once. */
static open_job *resume_job(fixture *f, scheduler *s, const char *state, const char *next,
                            const char *host)
{
    assert_true(
        book_write(&f->home.book,
                   "INSERT INTO jobs (id, time, submitter, state, next_state, attempt, note,"
                   " request, tasks, plan) VALUES ('" JOB "', 0, ?, ?, ?, 1, '', '{}', ?, ?)",
                   "[sss [{ss}] {s[s]}]", key_to_base64(f->listed.key.bytes).text, state, next,
                   "host", host, "hosts", host));
    f->home.peer_timeout = -1;
    *s = (scheduler){0};
    fc_error error;
    assert_ok(scheduler_open(s, &f->home, &f->mail, &error), error);
    return s->jobs[0];
}

static void expect_end(fixture *f, scheduler *s, const char *state)
{
    scheduler_tend(s);
    scheduler_close(s);
    json_t *rows = book_query(&f->home.book, "SELECT state FROM jobs", "[]");
    assert_string_equal(field_text(json_array_get(rows, 0), "state"), state);
    json_decref(rows);
}

static void a_job_that_is_cancelled_as_it_fails_is_not_tried_again(void **state)
{
    fixture *f = *state;
    scheduler s;
    resume_job(f, &s, "stopping", "failed", "other");
    json_t *cancellation = cancellation_sign(&f->submitter, JOB);
    scheduler_take(&s, OTHER, cancellation);
    json_decref(cancellation);
    expect_end(f, &s, "cancelled");
}

static void a_cancelled_job_stays_so_when_its_host_leaves_the_fleet(void **state)
{
    scheduler s;
    resume_job(*state, &s, "stopping", "cancelled", "gone");
    expect_end(*state, &s, "cancelled");
}

static void a_host_that_claims_to_run_too_soon_is_not_heard(void **state)
{
    scheduler s;
    open_job *j = resume_job(*state, &s, "starting", "waiting", "other");
    j->hosts[OTHER].heard = 0;
    json_t *report = json_pack("{si}", "state", RUN_RUNNING);
    job_attempt_take_report(j, OTHER, report, 1);
    json_decref(report);
    assert_true(j->hosts[OTHER].heard == 0);
    expect_end(*state, &s, "waiting");
}

static void placing_waits_only_for_a_host_that_has_just_gone(void **state)
{
    fixture *f = *state;
    scheduler s;
    open_job *j = resume_job(f, &s, "waiting", "waiting", "other");
    f->home.peer_timeout = 1e3;
    f->mail.routes[OTHER].lost = clock_now() + 1e3; /* the clock stands still, as it were */
    s.survey =
        (job_survey){.job = j, .began = clock_now() + 1e3, .offers = json_pack("{s{}}", "self")};
    survey_tend(&s);
    assert_null(s.survey.deciding);
    f->mail.routes[OTHER].lost = clock_now() - 10;
    survey_tend(&s);
    assert_non_null(s.survey.deciding);
    while (!deciding_result(s.survey.deciding))
        poll(NULL, 0, 1);
    scheduler_close(&s);
}

static void expect_answer(fixture *f, scheduler *s, json_t *request, const char *refusal)
{
    char *text = json_dumps(request, 0);
    json_t *answer = scheduler_answer(s, &f->listed.key, read_bytes((uint8_t *)text, strlen(text)));
    assert_contains(field_text(answer, "error"), refusal);
    assert_int_equal(json_object_get(answer, "job") != NULL, !*refusal);
    json_decref(answer);
    free(text);
}

static void a_submitter_cannot_have_much_held(void **state)
{
    fixture *f = *state;
    scheduler s;
    open_job *earlier = resume_job(f, &s, "waiting", "waiting", "other");
    json_t *order = order_from(f, &f->submitter, SELF),
           *request = submission_pack(&(job_submission){.file = "AAAA", .source = ""});
    json_object_set(request, "warrant", json_object_get(order, "warrant"));
    earlier->request_bytes = JOBS_MOST_HELD - 100;
    expect_answer(f, &s, request, "would take over 32MiB");
    earlier->submitter.text[0] = '!';
    expect_answer(f, &s, request, "");
    assert_true(s.jobs[1]->request_bytes > 100);
    json_t *padding = json_array();
    for (int i = 0; i < 100; i++)
        json_array_append_new(padding, json_array());
    json_object_set_new(request, "padding", padding);
    expect_answer(f, &s, request, "malformed");
    json_decref(request);
    json_decref(order);
    scheduler_close(&s);
}

static void output_that_cannot_be_read_does_not_pass_for_its_end(void **state)
{
    fixture *f = *state;
    scheduler s;
    resume_job(f, &s, "waiting", "waiting", "other");
    json_t *request = json_pack("{ss ss}", "kind", "show", "job", JOB);
    expect_answer(f, &s, request, "");
    assert_true(book_write(&f->home.book, "DROP TABLE output", "[]"));
    expect_answer(f, &s, request, "no such table");
    json_decref(request);
    scheduler_close(&s);
}

static void a_damaged_job_is_named_with_its_column(void **state)
{
    fixture *f = *state;
    static const char *const edits[][2] = {
        {"id = id || '0'", "'id'"},
        {"state = 'paused'", "'state' of job " JOB},
        {"next_state = 'running'", "'next_state'"},
        {"attempt = -1", "'attempt'"},
        {"request = '{'", "'request'"},
        {"plan = NULL", "'plan'"},
        {"tasks = '[]'", "'tasks'"},
        {"tasks = '[{\"host\": \"self\"}]'", "'tasks'"},
        {"note = CAST(x'ff' AS TEXT)", "'note'"},
        {"step_seconds = 1e999", "'step_seconds'"},
    };
    for (size_t i = 0; i < FC_COUNT(edits); i++) {
        scheduler s;
        fc_error error;
        char sql[128];
        resume_job(f, &s, "running", "waiting", "other");
        scheduler_close(&s);
        snprintf(sql, sizeof sql, "UPDATE jobs SET %s", edits[i][0]);
        assert_true(book_write(&f->home.book, sql, "[]"));
        assert_int_not_equal(scheduler_open(&s, &f->home, &f->mail, &error), FC_OK);
        assert_contains(error.text, "state.sqlite: the column");
        assert_contains(error.text, edits[i][1]);
        assert_true(book_write(&f->home.book, "DELETE FROM jobs", "[]"));
    }
}

static void a_submitter_is_told_of_damaged_rows(void **state)
{
    fixture *f = *state;
    scheduler s;
    resume_job(f, &s, "done", "done", "other");
    json_t *request = json_pack("{ss ss}", "kind", "show", "job", JOB);
    assert_true(
        book_write(&f->home.book, "INSERT INTO output VALUES (?, 1.5, 1, 0, 1, 'x')", "[s]", JOB));
    expect_answer(f, &s, request, "'output.position' of job " JOB);
    assert_true(book_write(&f->home.book, "UPDATE jobs SET tasks = '['", "[]"));
    expect_answer(f, &s, request, "'tasks' of job " JOB);
    json_decref(request);
    scheduler_close(&s);
}

static void a_damaged_run_removes_no_file(void **state)
{
    fixture *f = *state;
    char path[64];
    snprintf(path, sizeof path, "%s/site.key", f->folder);
    assert_int_equal(symlink("anything", path), 0);
    assert_true(
        book_write(&f->home.book, "INSERT INTO runs VALUES ('.', '.', 0, '', '', '', 0)", "[]"));
    sweep_keys(&f->home);
    assert_int_equal(unlink(path), 0);
}

/* OR ROLLBACK stands for a full disk, after which SQLite may do the same. */
static void nothing_is_written_after_sqlite_has_rolled_back(void **state)
{
    book *b = &((fixture *)*state)->home.book;
    assert_true(book_begin(b));
    assert_false(book_write(b, "INSERT OR ROLLBACK INTO probes VALUES ('', NULL, '')", "[]"));
    assert_false(book_write(b, "INSERT INTO probes VALUES ('a', 0, '')", "[]"));
    assert_false(book_end(b, true));
    assert_contains(b->failure.text, "NOT NULL");
    assert_true(book_write(b, "INSERT INTO probes VALUES ('a', 0, '')", "[]"));
}

static json_int_t patience_of(book *b)
{
    json_t *rows = book_query(b, "PRAGMA busy_timeout", "[]");
    json_int_t milliseconds = field_number(json_array_get(rows, 0), "timeout");
    json_decref(rows);
    return milliseconds;
}

/* Or else every turn would wait, and its neighbours would give the agent up. */
static void a_program_that_holds_the_record_is_waited_for_once(void **state)
{
    fixture *f = *state;
    book *b = &f->home.book, other = {0};
    static const char insert[] = "INSERT INTO probes VALUES ('a', 0, '')";
    assert_int_equal(schema_open(f->folder, SQLITE_OPEN_READWRITE, &other.db, NULL), FC_OK);
    assert_true(book_begin(&other));
    sqlite3_busy_timeout(b->db, 1);
    assert_false(book_write(b, insert, "[]"));
    assert_int_equal(patience_of(b), 0);
    sqlite3_close(other.db);
    assert_true(book_write(b, insert, "[]"));
    assert_int_equal(patience_of(b), DATABASE_BUSY_MILLISECONDS);
}

static void a_login_holds_for_one_key_and_one_agent(void **state)
{
    const fixture *f = *state;
    const uint8_t *one = f->home.key.public_key, *other = f->other.public_key;
    uint8_t login[LOGIN_BYTES];
    graph_key who;
    login_sign(&f->submitter, other, one, login);
    assert_true(login_open(login, &f->home.policy, other, one, &who));
    assert_false(login_open(login, &f->home.policy, one, one, &who));
    assert_false(login_open(login, &f->home.policy, other, other, &who));
}

static void connect_pair(const fixture *f, circuit *near, circuit *far)
{
    int ends[2];
    byte_reader message;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    circuit_dial(near, ends[0], &f->home.key, f->other.public_key,
                 (uint8_t[CIRCUIT_PASS_BYTES]){0});
    circuit_accept(far, ends[1], &f->other);
    assert_int_equal(circuit_receive(far, &message), CIRCUIT_KNOCKED);
    circuit_admit(far);
    assert_false(far->is_open);
    assert_int_equal(circuit_receive(near, &message), CIRCUIT_OPENED);
    assert_int_equal(circuit_receive(far, &message), CIRCUIT_OPENED);
}

static void a_frame_that_comes_twice_ends_its_circuit(void **state)
{
    circuit near, far;
    connect_pair(*state, &near, &far);
    circuit_send(&near, "stop", 4);
    uint8_t sealed[64];
    ssize_t length = recv(far.socket, sealed, sizeof sealed, MSG_PEEK);
    assert_int_equal(write(near.socket, sealed, (size_t)length), length);
    byte_reader message;
    assert_int_equal(circuit_receive(&far, &message), CIRCUIT_MESSAGE);
    assert_memory_equal(message.at, "stop", 4);
    assert_int_equal(circuit_receive(&far, &message), CIRCUIT_QUIET);
    assert_false(far.is_open);
    circuit_free(&near);
    circuit_free(&far);
}

static void count_message(void *count, contact *from, byte_reader message)
{
    (void)from, (void)message;
    ++*(int *)count;
}

static void a_stalled_upload_holds_up_no_other(void **state)
{
    fixture *f = *state;
    static const uint8_t request[2 * JOBS_SHORT_MESSAGE], start[] = {0, 0, 128, 0}; /* of 8 MiB */
    exchange x;
    circuit near[4];
    f->home.peer_timeout = 1e3;
    assert_int_equal(exchange_open(&x, &f->home, NULL), FC_OK);
    for (size_t i = 0; i < FC_COUNT(near); i++) {
        assert_non_null(x.contacts[x.contact_count++] = calloc(1, sizeof(contact)));
        x.contacts[i]->node = NO_NODE;
        x.contacts[i]->submitter = f->listed.key;
        connect_pair(f, &near[i], &x.contacts[i]->circuit);
    }
    int taken = 0;
    assert_int_equal(write(near[0].socket, start, sizeof start), sizeof start);
    circuit_send(&near[2], request, sizeof request);
    exchange_turn(&x, 0, count_message, &taken);
    assert_int_equal(taken, 1);

    x.contacts[0]->circuit.heard = clock_now() - 10;
    exchange_turn(&x, 0, count_message, &taken);
    assert_int_equal(x.contact_count, 4); /* it is in nobody's way */
    x.contacts[0]->circuit.heard = clock_now() + 1e3;
    assert_int_equal(write(near[1].socket, start, sizeof start), sizeof start);
    circuit_send(&near[2], request, sizeof request);
    circuit_send(&near[3], request, 100);
    exchange_turn(&x, 0, count_message, &taken);
    assert_int_equal(taken, 2);
    assert_null(x.contacts[2]->circuit.body);

    x.contacts[0]->circuit.heard = clock_now() - 10;
    exchange_turn(&x, 0, count_message, &taken);
    exchange_turn(&x, 0, count_message, &taken);
    assert_int_equal(taken, 3);
    assert_int_equal(x.contact_count, 3);
    for (size_t i = 0; i < FC_COUNT(near); i++)
        circuit_free(&near[i]);
    exchange_close(&x);
}

static void a_letter_opens_only_unchanged_and_at_its_address(void **state)
{
    fixture *f = *state;
    contact line = {.node = OTHER};
    circuit far;
    connect_pair(f, &line.circuit, &far);
    f->peers[OTHER].line = &line;
    f->mail.routes[OTHER].distance = 1;
    f->mail.routes[OTHER].via = OTHER;
    mail_send(&f->mail, OTHER, json_pack("{ss}", "kind", "stop"));
    byte_reader letter;
    assert_int_equal(circuit_receive(&far, &letter), CIRCUIT_MESSAGE);

    agent_home theirs = {.fleet = f->home.fleet, .self = OTHER, .key = f->other};
    exchange x = {.home = &theirs, .peers = (fleet_peer[2]){{0}}};
    mail m;
    uint32_t from;
    assert_int_equal(mail_open(&m, &x, NULL), FC_OK);
    json_t *opened = mail_take(&m, SELF, letter, &from);
    assert_string_equal(field_text(opened, "kind"), "stop");
    json_decref(opened);
    for (size_t i = 2; i < bytes_left(&letter); i++) { /* the second byte counts hops */
        far.body[i] ^= 1;
        assert_null(mail_take(&m, SELF, letter, &from));
        far.body[i] ^= 1;
    }
    far.body[2] = OTHER;
    far.body[4] = SELF;
    assert_null(mail_take(&f->mail, OTHER, letter, &from));
    mail_close(&m);
    circuit_free(&line.circuit);
    circuit_free(&far);
}

#define DAY 86400.0

/* Its hub is this program, which then only waits. */
static launch *start_one_task(fixture *f, json_t *order)
{
    expect(f, order, "{}", RUN_READY, "");
    launch *l = (launch *)f->runner.runs[0];
    json_object_set_new(order, "members",
                        json_pack("{s{ss} s{ss}}", "self", "key", l->hub.key.text, "a", "key",
                                  l->tasks[0].key.text));
    expect(f, order,
           "{\"kind\": \"start\", \"overlay\": \"{fedcomm: 1, nodes: [{name: a},"
           " {name: self, role: aggregator}]}\"}",
           RUN_RUNNING, "");
    return l;
}

static void tend_at(fixture *f, double days)
{
    poll(NULL, 0, 1);
    runner_tend(&f->runner, clock_now() + days * DAY);
    json_array_clear(f->mail.own_letters);
}

static void a_hub_stays_while_any_host_needs_it_and_results_stay_longer(void **state)
{
    fixture *f = *state;
    f->home.policy.keep = 30 * DAY;
    json_t *order = order_from(f, &f->submitter, SELF);
    launch *l = start_one_task(f, order);
    while (l->tasks[0].keeper)
        tend_at(f, 0);
    json_object_set_new(order, "kind", json_string("need"));
    for (int half_days = 1; half_days <= 10; half_days++) {
        tend_at(f, half_days / 2.0);
        runner_take(&f->runner, OTHER, order);
    }
    for (int turn = 0; turn < 50; turn++)
        tend_at(f, 5.9);
    assert_int_not_equal(l->hub.keeper, 0);

    while (l->hub.keeper)
        tend_at(f, 6.1);
    assert_int_equal(l->hub.held_port, -1);
    runner_review(&f->runner);
    tend_at(f, 34);
    expect(f, order, "{\"kind\": \"watch\"}", RUN_RUNNING, "");
    assert_int_equal(l->tasks[0].exit, 0);
    tend_at(f, 36);
    assert_int_equal(f->runner.run_count, 0);
    json_decref(order);
}

static void a_host_whose_tasks_run_unwatched_tells_the_others(void **state)
{
    fixture *f = *state;
    contact line = {.node = OTHER};
    circuit far;
    byte_reader sealed;
    connect_pair(f, &line.circuit, &far);
    f->peers[OTHER].line = &line;
    f->mail.routes[OTHER].distance = 1;
    f->mail.routes[OTHER].via = OTHER;
    f->program.command = (const char *[]){"/bin/sleep", "600", NULL};
    json_t *order = order_from(f, &f->submitter, SELF);
    start_one_task(f, order);
    tend_at(f, 0);
    assert_int_equal(circuit_receive(&far, &sealed), CIRCUIT_QUIET);
    tend_at(f, 0.1);
    assert_int_equal(circuit_receive(&far, &sealed), CIRCUIT_MESSAGE);

    agent_home theirs = {.fleet = f->home.fleet, .self = OTHER, .key = f->other};
    exchange x = {.home = &theirs, .peers = (fleet_peer[2]){{0}}};
    mail m;
    assert_int_equal(mail_open(&m, &x, NULL), FC_OK);
    json_t *letter = mail_take(&m, SELF, sealed, &(uint32_t){0});
    assert_string_equal(field_text(letter, "kind"), "need");
    assert_string_equal(field_text(letter, "job"), field_text(order, "job"));
    assert_int_equal(field_number(letter, "attempt"), 1);
    tend_at(f, 0.1);
    assert_int_equal(circuit_receive(&far, &sealed), CIRCUIT_QUIET);
    json_decref(letter);
    json_decref(order);
    mail_close(&m);
    circuit_free(&line.circuit);
    circuit_free(&far);
}

static void a_record_from_before_jobs_gains_their_tables(void **state)
{
    fixture *f = *state;
    book *b = &f->home.book;
    assert_int_equal(
        sqlite3_exec(b->db,
                     "DROP TABLE jobs; DROP TABLE output; DROP TABLE runs; DROP TABLE probes;"
                     "DROP TABLE cancellations;"
                     "INSERT INTO votes VALUES (1, 'mine'); PRAGMA user_version = 1",
                     NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(b->db);
    assert_int_equal(schema_open(f->folder, SQLITE_OPEN_READWRITE, &b->db, NULL), FC_OK);
    json_t *rows = book_query(b, "SELECT bulletin FROM votes LEFT JOIN jobs", "[]");
    assert_string_equal(field_text(json_array_get(rows, 0), "bulletin"), "mine");
    json_decref(rows);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "agent") == 0)
        return pause();
    const struct CMUnitTest tests[] = {
        TEST(only_what_a_listed_submitter_has_signed_is_prepared),
        TEST(a_scheduler_cannot_go_beyond_its_warrant),
        TEST(an_attempt_is_its_schedulers_and_never_starts_twice),
        TEST(a_warrant_holds_only_for_its_time),
        TEST(an_attempt_that_was_prepared_in_time_does_not_start_late),
        TEST(a_warrant_of_too_many_words_is_not_parsed),
        TEST(only_its_submitter_cancels_a_job_and_then_for_good),
        TEST(an_attempt_that_has_been_swept_cannot_be_ordered_again),
        TEST(a_job_that_is_cancelled_as_it_fails_is_not_tried_again),
        TEST(a_cancelled_job_stays_so_when_its_host_leaves_the_fleet),
        TEST(a_host_that_claims_to_run_too_soon_is_not_heard),
        TEST(placing_waits_only_for_a_host_that_has_just_gone),
        TEST(a_submitter_cannot_have_much_held),
        TEST(output_that_cannot_be_read_does_not_pass_for_its_end),
        TEST(a_damaged_job_is_named_with_its_column),
        TEST(a_submitter_is_told_of_damaged_rows),
        TEST(a_damaged_run_removes_no_file),
        TEST(nothing_is_written_after_sqlite_has_rolled_back),
        TEST(a_program_that_holds_the_record_is_waited_for_once),
        TEST(a_login_holds_for_one_key_and_one_agent),
        TEST(a_frame_that_comes_twice_ends_its_circuit),
        TEST(a_stalled_upload_holds_up_no_other),
        TEST(a_letter_opens_only_unchanged_and_at_its_address),
        TEST(a_hub_stays_while_any_host_needs_it_and_results_stay_longer),
        TEST(a_host_whose_tasks_run_unwatched_tells_the_others),
        TEST(a_record_from_before_jobs_gains_their_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
