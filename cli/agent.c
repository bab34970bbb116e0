#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "agents/jobs/service.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/json_memory.h"
#include "cli/loopback.h"

static const char help[] =
    "usage: fedcomm agent [--overlay FILE] [--key FILE] [OPTION...]\n\n"
    "Runs a relay or an aggregator of the overlay, for one group of workers after another.\n"
    "It logs JSON lines on standard error, stops on SIGTERM, and rereads the overlay on SIGHUP.\n\n"
    "      --overlay FILE          default: $FEDCOMM_OVERLAY\n"
    "      --key FILE              says which node this is; default: $FEDCOMM_KEY\n"
    "      --state DIR             keep its votes and its record there, and answer `fedcomm "
    "status`\n"
    "      --keep-rows N           of each table of that record (default: 10000000)\n"
    "      --metrics [HOST:]PORT   serve Prometheus metrics, on loopback unless HOST is given\n"
    "      --tasks FILE            run and schedule the jobs that FILE allows, instead; needs "
    "--state\n"
    "      --once                  end with the first group, and log only if $FEDCOMM_LOG is "
    "set\n\n"
    "examples:\n"
    "  fedcomm agent --overlay overlay.yaml --key hub.key\n"
    "  fedcomm agent --overlay overlay.yaml --key hub.key --state /var/lib/fedcomm --metrics "
    "9400\n";

enum { FILES_FOR_JOBS = 2048 }; /* enough in the largest fleet */

static atomic_bool stop, reload;

static void take_signal(int signal_number)
{
    *(signal_number == SIGHUP ? &reload : &stop) = true;
}

int command_agent(int argc, char **argv)
{
    static const struct option options[] = {{"overlay", required_argument, NULL, 'o'},
                                            {"key", required_argument, NULL, 'k'},
                                            {"state", required_argument, NULL, 's'},
                                            {"metrics", required_argument, NULL, 'm'},
                                            {"tasks", required_argument, NULL, 't'},
                                            {"once", no_argument, NULL, '1'},
                                            {"keep-rows", required_argument, NULL, 'r'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    agent_options chosen = {.config.size = sizeof chosen.config, .stop = &stop, .reload = &reload};
    const char *tasks = NULL;
    fc_error error;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            chosen.config.overlay = optarg;
            break;
        case 'k':
            chosen.config.key = optarg;
            break;
        case 's':
            chosen.state = optarg;
            break;
        case 'r':
            if (parse_number(optarg, 1, INT64_MAX, &chosen.kept_rows, &error) != FC_OK)
                return complain_of_usage("agent", "--keep-rows: %s", error.text);
            break;
        case 'm':
            chosen.metrics = optarg;
            break;
        case 't':
            tasks = optarg;
            break;
        case '1':
            chosen.once = true;
            break;
        default:
            return flags_help_or_complain(option, argv, options, help);
        }
    }
    if (tasks && (!chosen.state || chosen.once))
        return complain_of_usage("agent", "--tasks needs --state, and takes no --once");
    if (chosen.kept_rows > 0 && (!chosen.state || tasks))
        return complain_of_usage("agent", "--keep-rows needs --state, and takes no --tasks");
    int refusal = flags_check_node(argc, argv, chosen.config.overlay, chosen.config.key);
    if (refusal != GO_ON)
        return refusal;

    struct sigaction on_signal = {.sa_handler = take_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &on_signal, NULL);
    sigaction(SIGINT, &on_signal, NULL);
    sigaction(SIGHUP, &on_signal, NULL);
    /* Whoever reads its log may go away, and a file may reach its limit. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (tasks) {
        allow_open_files(FILES_FOR_JOBS);
        insist_on_memory_for_json();
    }
    fc_status status =
        tasks ? agent_serve_jobs(&chosen, tasks, &error) : agent_serve(&chosen, &error);
    return status == FC_OK ? EXIT_SUCCESS : complain("%s", error.text);
}
