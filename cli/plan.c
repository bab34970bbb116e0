#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/plan_report.h"
#include "topology/overlay.h"

enum { DEFAULT_BYTES = 64 << 20 };

static const char help[] =
    "Plan a collective on an overlay, check the plan, and explain it. Nothing is sent, and the\n"
    "overlay needs no addresses or keys.\n\n"
    "usage: fedcomm plan COLLECTIVE FILE [--algo NAME] [--bytes SIZE] [--json]\n"
    "       fedcomm plan --list [--json]\n\n"
    "  COLLECTIVE     allreduce or alltoall\n"
    "  FILE           an overlay file\n"
    "  --algo NAME    the algorithm (default: FEDCOMM_ALGO, or else auto: the cheapest)\n"
    "  --bytes SIZE   one worker's whole buffer (default: 64MiB)\n"
    "  --json         print one object, in bytes, seconds and bytes a second\n"
    "  --list         name the algorithms\n\n"
    "examples:\n"
    "  fedcomm plan allreduce examples/five-sites.yaml\n"
    "  fedcomm plan allreduce examples/five-sites.yaml --algo ring\n"
    "  fedcomm plan alltoall examples/hub.yaml --bytes 4KiB --json\n";

typedef struct {
    const char *algorithm_name; /* or NULL */
    uint64_t bytes;
    bool json, list, help;
    collective kind;
    const char *path;
    const algorithm *wanted; /* NULL for auto */
} plan_options;

/* These return EXIT_SUCCESS, or the status of their complaint. */

static int read_flags(int argc, char **argv, plan_options *options)
{
    static const struct option known[] = {
        {"algo", required_argument, NULL, 'a'}, {"bytes", required_argument, NULL, 'b'},
        {"json", no_argument, NULL, 'j'},       {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},       {0},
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
    if (count > 0 && !collective_from_name(operands[0], &options->kind)) {
        suggestion close = {.word = operands[0]};
        for (collective kind = 0; kind < COLLECTIVE_COUNT; kind++)
            suggestion_offer(&close, collective_name(kind));
        if (!close.best)
            return complain_of_usage("plan", "unknown collective '%s'", operands[0]);
        return complain_of_usage("plan", "unknown collective '%s'; did you mean '%s'?", operands[0],
                                 close.best);
    }
    if (count < 2)
        return complain_of_usage("plan", "plan needs a collective and an overlay file");
    if (count > 2)
        return complain_of_usage("plan", "unexpected argument '%s'", operands[2]);
    options->path = operands[1];
    return EXIT_SUCCESS;
}

/* FEDCOMM_ALGO may name another collective's algorithm, as it may for a running worker. */
static int find_algorithm(plan_options *options)
{
    const char *name = options->algorithm_name ? options->algorithm_name : getenv("FEDCOMM_ALGO");
    if (!name || strcmp(name, "auto") == 0 || (!options->algorithm_name && !*name))
        return EXIT_SUCCESS;
    fc_error error;
    if (algorithm_check_name(name, &error) != FC_OK)
        return complain_of_usage("plan", "%s: %s",
                                 options->algorithm_name ? "--algo" : "FEDCOMM_ALGO", error.text);
    options->wanted = algorithm_find(options->kind, name);
    if (!options->wanted && options->algorithm_name)
        return complain_of_usage("plan", "%s has no algorithm '%s'; --list names those that it has",
                                 collective_name(options->kind), name);
    return EXIT_SUCCESS;
}

static void list_algorithms(void)
{
    size_t count;
    const algorithm *all = algorithm_list(&count);
    printf("%-12s%-10s%s\n", "collective", "name", "idea");
    for (size_t i = 0; i < count; i++)
        printf("%-12s%-10s%s\n", collective_name(all[i].kind), all[i].name, all[i].idea);
    printf("%-12s%-10s%s\n", "any", "auto", "the cheapest of these for the network and the size");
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

static fc_status choose_and_print(const plan_options *options, const network *net, selector *s,
                                  fc_error *error)
{
    plan_report report = {.net = net, .selector = s, .bytes = options->bytes};
    bool by_name = options->wanted != NULL;
    report.reason = by_name ? CHOSEN_BY_NAME : CHOSEN_WITHOUT_SEARCH;
    fc_status status = selector_choose(s, options->kind, options->wanted, options->bytes, by_name,
                                       &report.chosen, error);
    if (status == FC_PENDING) {
        report.reason = CHOSEN_AMONG_ALL;
        status =
            selector_choose(s, options->kind, NULL, options->bytes, true, &report.chosen, error);
    }
    if (status != FC_OK)
        return status;

    fc_error no_limit;
    if (selector_limit(s, options->kind, &report.limit, &no_limit) != FC_OK)
        report.why_no_limit = no_limit.text;
    return options->json ? plan_report_print_json(&report, error)
                         : plan_report_print(&report, error);
}

static fc_status plan_overlay(const plan_options *options, fc_error *error)
{
    graph g = {0};
    network net = {0};
    fc_status status = overlay_read(options->path, &g, error);
    if (status == FC_OK)
        status = network_build(&g, &net, error);
    if (status == FC_OK) {
        selector *s = selector_new(&net, NULL);
        status = s ? choose_and_print(options, &net, s, error) : fc_out_of_memory(error);
        selector_free(s);
    }
    network_free(&net);
    graph_free(&g);
    return status;
}

int command_plan(int argc, char **argv)
{
    plan_options options = {.bytes = DEFAULT_BYTES};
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
    if (status == EXIT_SUCCESS)
        status = find_algorithm(&options);
    if (status != EXIT_SUCCESS)
        return status;
    fc_error error;
    return plan_overlay(&options, &error) == FC_OK ? EXIT_SUCCESS : complain("%s", error.text);
}
