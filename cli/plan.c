#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "algos/cost_file.h"
#include "algos/schedule_file.h"
#include "base/escape.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/command.h"
#include "cli/plan_compare.h"
#include "topology/overlay.h"

#define COLLECTIVES COLLECTIVE_NAMES("                 ")

static const char help[] =
    "Plan a collective on an overlay, check the plan, and explain it. Nothing is sent, and the\n"
    "overlay needs no addresses or keys.\n\n"
    "usage: fedcomm plan COLLECTIVE FILE [options]\n"
    "       fedcomm plan --list [--json]\n\n"
    "  COLLECTIVE     " COLLECTIVES "\n"
    "  FILE           an overlay file\n"
    "  --algo NAME    the algorithm, or a schedule file (default: FEDCOMM_ALGO, or else auto)\n"
    "  --bytes SIZE   one worker's whole buffer (default: 64MiB)\n"
    "  --root RANK    (default: 0)\n"
    "  --compare      also show every algorithm, the fastest first\n"
    "  --save PATH    write the schedule as JSON\n"
    "  --json         print one object, in bytes, seconds and bytes a second\n"
    "  --list         name the algorithms\n\n"
    "examples:\n"
    "  fedcomm plan allreduce examples/five-sites.yaml --compare\n"
    "  fedcomm plan allreduce examples/five-sites.yaml --algo ring --save ring.json\n"
    "  fedcomm plan alltoall examples/hub.yaml --bytes 4KiB --json\n";

typedef struct {
    const char *algorithm_name, *save_path; /* or NULL */
    uint64_t bytes, root;
    bool json, list, help, compare, has_root;
    collective kind;
    const char *path;
    algorithm_choice choice;
} plan_options;

/* These return EXIT_SUCCESS, or the status of their complaint. */

static int read_flags(int argc, char **argv, plan_options *options)
{
    static const struct option known[] = {
        {"algo", required_argument, NULL, 'a'},
        {"bytes", required_argument, NULL, 'b'},
        {"json", no_argument, NULL, 'j'},
        {"list", no_argument, NULL, 'l'},
        {"root", required_argument, NULL, 'r'},
        {"save", required_argument, NULL, 's'},
        {"compare", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    fc_error error;
    for (int flag; (flag = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (flag) {
        case 'a':
            options->algorithm_name = optarg;
            break;
        case 'b':
            if (parse_size(optarg, &options->bytes, &error) != FC_OK)
                return complain_of_usage("plan", "--bytes: %s", error.text);
            break;
        case 'r':
            options->has_root = true;
            if (parse_number(optarg, 0, GRAPH_MAX_NODES - 1, &options->root, &error) != FC_OK)
                return complain_of_usage("plan", "--root: %s", error.text);
            break;
        case 's':
            options->save_path = optarg;
            break;
        case 'c':
            options->compare = true;
            break;
        case 'j':
            options->json = true;
            break;
        case 'l':
            options->list = true;
            break;
        case 'h':
            options->help = true;
            break;
        default:
            return complain_of_option(flag, argv, known);
        }
    }
    return EXIT_SUCCESS;
}

static int read_operands(int count, char **operands, plan_options *options)
{
    fc_error error;
    if (count > 0 && parse_collective(operands[0], &options->kind, NULL, &error) != FC_OK)
        return complain_of_usage("plan", "%s", error.text);
    if (count < 2)
        return complain_of_usage("plan", "plan needs a collective and an overlay file");
    if (count > 2)
        return complain_of_usage("plan", "unexpected argument '%s'", operands[2]);
    if (options->has_root && !collective_has_root(options->kind))
        return complain_of_usage("plan", "%s has no root", operands[0]);
    options->path = operands[1];
    options->bytes = options->kind == COLLECTIVE_BARRIER ? 0 : options->bytes;
    return EXIT_SUCCESS;
}

static void list_algorithms(void)
{
    size_t count;
    const algorithm *all = algorithm_list(&count);
    printf("%-16s%-20s%s\n", "collective", "name", "idea");
    for (collective kind = 0; kind < COLLECTIVE_COUNT; kind++) {
        for (size_t i = 0; i < count; i++) {
            if (all[i].kind == kind)
                printf("%-16s%-19s %s\n", collective_name(kind), all[i].name, all[i].idea);
        }
    }
    printf("%-16s%-20s%s\n", "any", "auto", "the cheapest of these for the network and the size");
    puts("\nalltoallv has the algorithms of alltoall, and allgatherv those of allgather.");
}

static void list_algorithms_as_json(void)
{
    size_t count;
    const algorithm *all = algorithm_list(&count);
    fputs("{\"algorithms\": [", stdout);
    for (size_t i = 0; i < count; i++) {
        printf("%s{\"collective\": \"%s\", \"name\": \"%s\", \"idea\": ", i > 0 ? ", " : "",
               collective_name(all[i].kind), all[i].name);
        json_print_string(stdout, all[i].idea);
        putchar('}');
    }
    puts("]}");
}

static fc_status choose(const plan_options *options, plan_report *report, fc_error *error)
{
    bool by_name = options->choice.wanted != NULL;
    report->reason = by_name ? CHOSEN_BY_NAME : CHOSEN_WITHOUT_SEARCH;
    uint64_t bytes = size_class_bytes(size_class_of(options->bytes));
    fc_status status = selector_choose(report->selector, options->choice.wanted, bytes, by_name,
                                       &report->chosen, error);
    if (status != FC_PENDING)
        return status;
    report->reason = CHOSEN_AMONG_ALL;
    return selector_choose(report->selector, NULL, bytes, true, &report->chosen, error);
}

static fc_status save_and_print(const plan_options *options, plan_report report, fc_error *error)
{
    if (options->save_path &&
        schedule_file_write(options->save_path, &report.chosen->schedule, report.net->graph, error))
        return error->status;
    fc_error no_limit;
    fc_status found = selector_limit(report.selector, &report.limit, &no_limit);
    if (found == FC_MEMORY)
        return fc_out_of_memory(error);
    if (found != FC_OK)
        report.why_no_limit = no_limit.text;
    fc_status status =
        options->json ? plan_report_print_json(&report, error) : plan_report_print(&report, error);
    if (status == FC_OK && options->compare)
        status = plan_compare_print(&report, options->json, error);
    if (status == FC_OK && options->json)
        puts("}");
    return status;
}

static fc_status plan_network(const plan_options *options, const network *net, fc_error *error)
{
    task t = {
        .kind = options->kind, .ranks = net->graph->worker_count, .root = (uint32_t)options->root};
    if (choice_check_root(&t, error) != FC_OK)
        return FC_INVALID;
    cost_model model;
    cost_path costs = cost_file_path(options->path);
    bool fitted;
    plan read = {0};
    fc_status status = cost_file_read(costs.text, &model, &fitted, error);
    if (status == FC_OK)
        status = choice_read_schedule(&options->choice, net, options->has_root, &t, &read, error);
    plan_report report = {.net = net,
                          .selector = selector_new(net, t, &model, NULL),
                          .model = &model,
                          .cost_file = fitted ? costs.text : NULL,
                          .chosen = &read,
                          .bytes = options->bytes};
    if (status == FC_OK && !report.selector)
        status = fc_out_of_memory(error);
    if (status == FC_OK && !read.algorithm)
        status = choose(options, &report, error);
    if (status == FC_OK)
        status = save_and_print(options, report, error);
    selector_free(report.selector);
    schedule_free(&read.schedule);
    return status;
}

static fc_status plan_overlay(const plan_options *options, fc_error *error)
{
    graph g = {0};
    network net = {0};
    fc_status status = overlay_read(options->path, &g, error);
    if (status == FC_OK)
        status = overlay_check_has_workers(&g, options->path, error);
    if (status == FC_OK)
        status = network_build(&g, &net, error);
    if (status == FC_OK)
        status = plan_network(options, &net, error);
    network_free(&net);
    graph_free(&g);
    return status;
}

int command_plan(int argc, char **argv)
{
    plan_options options = {.bytes = CHOICE_DEFAULT_BYTES};
    int status = read_flags(argc, argv, &options);
    if (status != EXIT_SUCCESS)
        return status;
    if (options.help) {
        fputs(help, stdout);
        return EXIT_SUCCESS;
    }
    if (options.list) {
        options.json ? list_algorithms_as_json() : list_algorithms();
        return EXIT_SUCCESS;
    }
    status = read_operands(argc - optind, argv + optind, &options);
    if (status != EXIT_SUCCESS)
        return status;
    fc_error error;
    if (options.algorithm_name && strcmp(options.algorithm_name, "all") == 0)
        return complain_of_usage("plan", "--algo takes one name; --compare shows them all");
    if (choice_parse(options.algorithm_name, options.kind, &options.choice, &error) != FC_OK)
        return complain_of_usage("plan", "%s", error.text);
    return plan_overlay(&options, &error) == FC_OK ? EXIT_SUCCESS : complain("%s", error.text);
}
