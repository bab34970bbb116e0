#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "cli/check_report.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/json_memory.h"

#define DEFAULT_TIMEOUT 3.0

static const char help[] =
    "usage: fedcomm check [--overlay FILE] [--key FILE] [--wait T] [--timeout T] [--json]\n\n"
    "Tries every link of this site, and says why those that fail do, and what to do. At the\n"
    "other end may be a running node, which is not disturbed, or another check. It dials through\n"
    "$FEDCOMM_PROXY. While it runs it holds the site's port, if that is free.\n\n"
    "  --overlay FILE   default: $FEDCOMM_OVERLAY\n"
    "  --key FILE       says which node this is; default: $FEDCOMM_KEY\n"
    "  --wait T         go on trying and listening until all neighbours are met, for at most T\n"
    "  --timeout T      for one try; default: 3s\n"
    "  --json           print one JSON object instead of the table\n\n"
    "The status is 1 if the site, or a link that was tried, is at fault.\n\n"
    "examples:\n"
    "  fedcomm check --overlay overlay.yaml --key paris.key\n"
    "  fedcomm check --wait 60s        # at every site, before any trainer is up\n";

static int run(const fedcomm_config *config, const check_options *options, bool as_json)
{
    check_report report;
    fc_error error;
    int status;
    if (check_run(config, options, &report, &error) ||
        (as_json ? check_print_json : check_print_table)(&report, &error))
        status = complain("%s", error.text);
    else
        status = check_has_passed(&report) ? EXIT_SUCCESS : EXIT_FAILURE;
    check_report_free(&report);
    return status;
}

int command_check(int argc, char **argv)
{
    static const struct option options[] = {{"overlay", required_argument, NULL, 'o'},
                                            {"key", required_argument, NULL, 'k'},
                                            {"wait", required_argument, NULL, 'w'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    fedcomm_config config = {.size = sizeof config};
    check_options chosen = {.timeout = DEFAULT_TIMEOUT};
    bool as_json = false;
    fc_error error;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            config.overlay = optarg;
            break;
        case 'k':
            config.key = optarg;
            break;
        case 'w':
        case 't':
            if (parse_duration(optarg, option == 'w' ? &chosen.wait : &chosen.timeout, &error))
                return complain_of_usage("check", "%s", error.text);
            break;
        case 'j':
            as_json = true;
            break;
        default:
            return flags_help_or_complain(option, argv, options, help);
        }
    }
    if (chosen.timeout <= 0)
        return complain_of_usage("check", "--timeout must be more than 0");
    int refusal = flags_check_node(argc, argv, config.overlay, config.key);
    insist_on_memory_for_json();
    return refusal == GO_ON ? run(&config, &chosen, as_json) : refusal;
}
