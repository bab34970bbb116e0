#include <stdlib.h>
#include <time.h>

#include "agents/jobs/book.h"
#include "agents/jobs/bounds.h"
#include "agents/jobs/job_overlay.h"
#include "agents/jobs/submission.h"
#include "agents/jobs/warrant.h"
#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/json_memory.h"
#include "cli/submit_follow.h"
#include "topology/document_values.h"
#include "topology/overlay.h"
#include "topology/ownership.h"

static const char help[] =
    "Run a job on a fleet of agents, and follow it.\n\n"
    "usage: fedcomm submit JOB --key FILE [options]\n"
    "       fedcomm submit (--measure | --list | --follow ID | --cancel ID) --key FILE "
    "[options]\n\n"
    "The agents run 'fedcomm agent --tasks'. A job goes on if this command is interrupted.\n\n"
    "  --key FILE           the submitter's key, from 'fedcomm keygen --owner'\n"
    "  --overlay FILE       the fleet (default: $FEDCOMM_OVERLAY)\n"
    "  --agent NAME         the agent that schedules (default: the first with an address)\n"
    "  --address HOST:PORT  where to dial it (default: as in the overlay)\n"
    "  --measure            have the agents probe the network, for the jobs that follow\n"
    "  --detach             print the job's id, and do not follow it\n"
    "  --valid T            how long the job may be started, or started again (default: 7d)\n"
    "  --method M, --seconds S, --seed N       as for 'fedcomm place'\n"
    "  --shape S, --max-degree K, --survive    as for 'fedcomm links' (default: keep all links)\n"
    "  --json               print one JSON object, and the tasks' lines on standard error\n\n"
    "examples:\n"
    "  fedcomm submit train.yaml --overlay fleet.yaml --key lab.key\n"
    "  fedcomm submit --list --overlay fleet.yaml --key lab.key\n";

enum { DAY = 86400, LONGEST_TASK_NAME = OVERLAY_MAX_NAME - (sizeof TASK_PREFIX - 1) };

typedef struct {
    int action, action_count; /* an option's letter, or 0 to submit a file */
    const char *subject;      /* the file, or a job's id */
    const char *key, *overlay, *agent;
    parsed_address address;
    double valid; /* seconds */
    bool detaches, json;
    job_submission submission;
} submit_options;

static fc_status read_planning_option(int flag, const char *text, job_submission *s,
                                      fc_error *error)
{
    uint64_t degree = 0;
    fc_status status = FC_OK;
    char *end;
    s->chooses_links |= flag == 'S' || flag == 'D' || flag == 'V';
    switch (flag) {
    case 'M':
        s->placing.method = (place_method)text_find(text, place_method_names, PLACE_METHODS);
        return s->placing.method < PLACE_METHODS
                   ? FC_OK
                   : fc_fail(error, FC_INVALID, "\"%s\" is no method of 'fedcomm place'", text);
    case 'T':
        s->placing.seconds = strtod(text, &end);
        status = end > text && !*end ? FC_OK : parse_duration(text, &s->placing.seconds, error);
        return status != FC_OK ||
                       (s->placing.seconds >= 0 && s->placing.seconds <= MOST_PLACING_SECONDS)
                   ? status
                   : fc_fail(error, FC_INVALID, "give 0 to %g seconds", MOST_PLACING_SECONDS);
    case 'N':
        return parse_number(text, 0, INT64_MAX, &s->placing.seed, error);
    case 'S':
        return links_parse_shape(text, &s->links.shape, error);
    case 'D':
        status = parse_number(text, 1, GRAPH_MAX_NODES, &degree, error);
        s->links.max_degree = (uint32_t)degree;
        return status;
    default:
        s->links.survives = true;
        return FC_OK;
    }
}

static fc_status read_validity(const char *text, double *seconds, fc_error *error)
{
    fc_status status = parse_duration(text, seconds, error);
    return status != FC_OK || (*seconds > 0 && *seconds <= JOBS_LONGEST_WARRANT - DAY)
               ? status
               : fc_fail(error, FC_INVALID, "give more than 0, and at most 365d");
}

/* Capitals are for planning. */
static fc_status read_option(int flag, const char *text, void *into, fc_error *error)
{
    submit_options *o = into;
    if (flag >= 'A' && flag <= 'Z')
        return read_planning_option(flag, text, &o->submission, error);
    if (flag == 'v')
        return read_validity(text, &o->valid, error);
    if (strchr("mlfc", flag)) {
        o->action = flag;
        o->action_count++;
        o->subject = text;
    }
    o->key = flag == 'k' ? text : o->key;
    o->overlay = flag == 'o' ? text : o->overlay;
    o->agent = flag == 'a' ? text : o->agent;
    o->detaches |= flag == 'd';
    o->json |= flag == 'j';
    return flag == 'r' ? address_parse(text, &o->address, error) : FC_OK;
}

static fc_status find_agent(const graph *fleet, const submit_options *o, job_client *c,
                            fc_error *error)
{
    uint32_t site = o->agent ? graph_find_name(fleet, o->agent) : 0;
    while (!o->agent && site + 1 < fleet->node_count && fleet->nodes[site].address_count == 0)
        site++;
    if (site == NO_NODE || !fleet->nodes[site].has_key ||
        graph_revokes(fleet, fleet->nodes[site].key))
        return fc_fail(error, FC_CONFIG, "%s has no host '%s' with a valid key", o->overlay,
                       o->agent ? o->agent : fleet->nodes[site].name);
    c->agent = &fleet->nodes[site];
    if (c->address_count > 0)
        return FC_OK;
    c->addresses = c->agent->addresses;
    c->address_count = c->agent->address_count;
    return c->address_count > 0 ? FC_OK
                                : fc_fail(error, FC_CONFIG,
                                          "%s has no address; give its tasks file a 'listen', and "
                                          "dial that with --address",
                                          c->agent->name);
}

static fc_status read_job(const char *path, char **text, job_spec *spec, fc_error *error)
{
    size_t length;
    const mistakes report = {path, error};
    if (document_load(input_path(path), "job", text, &length, error) != FC_OK)
        return error->status;
    if (length > JOBS_MOST_FILE)
        return MISTAKE(&report, 0, "a job to submit holds at most %s",
                       format_size(JOBS_MOST_FILE).text);
    if (job_parse(*text, length, path, spec, error) != FC_OK)
        return error->status;
    for (const job_task *t = spec->tasks; t < spec->tasks + spec->task_count; t++) {
        if (strlen(t->name) > LONGEST_TASK_NAME)
            return MISTAKE(
                &report, t->line,
                "'%.60s...' is too long; a task to submit has a name of at most %d bytes", t->name,
                LONGEST_TASK_NAME);
        if (t->command == JOB_NO_COMMAND)
            return MISTAKE(
                &report, t->line,
                "'%.60s' has nothing to run; add 'run: {program: NAME}' to it or the job", t->name);
    }
    char *bytes = *text;
    *text = submission_encode(bytes, length);
    free(bytes);
    return *text ? FC_OK : fc_out_of_memory(error);
}

static fc_status send_job(job_client *c, const submit_options *o, json_t **answer, fc_error *error)
{
    job_spec spec = {0};
    char *text = NULL;
    fc_status status = o->subject ? read_job(o->subject, &text, &spec, error) : FC_OK;
    if (status == FC_OK) {
        job_submission s = o->submission;
        s.file = text ? text : "";
        s.source = o->subject ? o->subject : "";
        json_t *request = submission_pack(&s);
        json_object_set_new(
            request, "warrant",
            warrant_sign(c->submitter, c->agent->key, &spec, book_time() + o->valid));
        json_object_set_new(request, "name",
                            json_string(!text       ? "measurement"
                                        : spec.name ? spec.name
                                                    : ""));
        status = client_ask(c, request, answer, error);
    }
    job_free(&spec);
    free(text);
    return status;
}

static void print_jobs(const json_t *jobs)
{
    printf("%-16s  %-20s  %-9s  %7s  %s\n", "job", "submitted", "state", "attempt", "name");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *row = json_array_get(jobs, i);
        time_t when =
            (time_t)FC_MAX(FC_MIN(json_number_value(json_object_get(row, "time")), 1e11), 0);
        char day[32];
        strftime(day, sizeof day, "%Y-%m-%dT%H:%M:%SZ", gmtime(&when));
        printf("%-16s  %-20s  %-9s  %7lld  %s%s%s\n", tamed_field(row, "job").text, day,
               tamed_field(row, "state").text, field_number(row, "attempt"),
               tamed_field(row, "name").text, *field_text(row, "note") ? "  # " : "",
               tamed_field(row, "note").text);
    }
}

/* With the status of the first task that failed. */
static int report_end(const json_t *ended, bool was_cancelling)
{
    fc_error state = tamed_field(ended, "state"), note = tamed_field(ended, "note");
    remark("job %s: %s%s%s", tamed_field(ended, "job").text, state.text, *note.text ? ": " : "",
           note.text);
    json_int_t status = field_number(ended, "status");
    if (was_cancelling || strcmp(state.text, "done") == 0)
        return EXIT_SUCCESS;
    return status > 0 && status <= UINT8_MAX ? (int)status : EXIT_FAILURE;
}

static fc_status converse(job_client *c, const submit_options *o, json_t **answer, fc_error *error)
{
    FILE *lines = o->json ? stderr : stdout;
    if (o->action == 'l')
        return client_ask(c, json_pack("{ss}", "kind", "list"), answer, error);
    if (o->action == 'f')
        return follow_job(c, o->subject, lines, answer, error);
    fc_status status =
        o->action == 'c' ? client_ask(c, cancellation_sign(c->submitter, o->subject), answer, error)
                         : send_job(c, o, answer, error);
    if (status != FC_OK || o->detaches)
        return status;
    fc_error id = tamed_field(*answer, "job");
    json_decref(*answer);
    *answer = NULL;
    if (o->action != 'c')
        remark("%s has taken job %s", c->agent->name, id.text);
    return follow_job(c, id.text, o->action == 'c' ? NULL : lines, answer, error);
}

static int print_answer(const json_t *answer, const submit_options *o)
{
    if (o->json) {
        json_dumpf(answer, stdout, 0);
        putchar('\n');
    } else if (o->action == 'l') {
        print_jobs(json_object_get(answer, "jobs"));
    } else if (o->detaches) {
        puts(tamed_field(answer, "job").text);
    }
    fflush(stdout);
    return o->action == 'l' || (o->detaches && o->action != 'f')
               ? EXIT_SUCCESS
               : report_end(answer, o->action == 'c');
}

static int submit(submit_options *o)
{
    graph fleet = {0};
    key_pair key;
    graph_address given = {o->address.host, o->address.port};
    job_client c = {.submitter = &key, .addresses = &given, .address_count = given.port != 0};
    const char *through = getenv("FEDCOMM_PROXY");
    json_t *answer = NULL;
    fc_error error;
    bool has_failed = overlay_read(o->overlay, &fleet, &error) ||
                      overlay_check_signature(&fleet, o->overlay, &error) ||
                      proxy_parse(through && *through ? through : NULL, &c.proxy, &error) ||
                      find_agent(&fleet, o, &c, &error) ||
                      owner_key_file_read(o->key, &key, &error) || converse(&c, o, &answer, &error);
    int result = has_failed ? complain("%s", error.text) : print_answer(answer, o);
    json_decref(answer);
    client_close(&c);
    key_wipe(&key);
    graph_free(&fleet);
    return result;
}

int command_submit(int argc, char **argv)
{
    static const struct option known[] = {
        {"key", required_argument, NULL, 'k'},
        {"overlay", required_argument, NULL, 'o'},
        {"agent", required_argument, NULL, 'a'},
        {"address", required_argument, NULL, 'r'},
        {"measure", no_argument, NULL, 'm'},
        {"list", no_argument, NULL, 'l'},
        {"follow", required_argument, NULL, 'f'},
        {"cancel", required_argument, NULL, 'c'},
        {"detach", no_argument, NULL, 'd'},
        {"method", required_argument, NULL, 'M'},
        {"seconds", required_argument, NULL, 'T'},
        {"seed", required_argument, NULL, 'N'},
        {"shape", required_argument, NULL, 'S'},
        {"max-degree", required_argument, NULL, 'D'},
        {"survive", no_argument, NULL, 'V'},
        {"json", no_argument, NULL, 'j'},
        {"valid", required_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    submit_options o = {
        .overlay = getenv("FEDCOMM_OVERLAY"), .valid = 7 * DAY, .submission.placing.seconds = 1};
    int status = flags_read(argc, argv, known, help, read_option, &o);
    if (status != GO_ON)
        return status;
    if (argc - optind + o.action_count != 1)
        return complain_of_usage("submit",
                                 "submit takes one job file, or one of --measure, --list, "
                                 "--follow and --cancel");
    if (!o.key || !o.overlay || !*o.overlay)
        return complain_of_usage("submit", "submit needs %s", o.key ? "--overlay" : "--key");
    o.subject = o.action ? o.subject : argv[optind];
    insist_on_memory_for_json();
    return submit(&o);
}
