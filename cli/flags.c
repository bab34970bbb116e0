#include "cli/flags.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"

int flags_help_or_complain(int flag, char **argv, const struct option *known, const char *help)
{
    if (flag != 'h')
        return complain_of_option(flag, argv, known);
    fputs(help, stdout);
    return EXIT_SUCCESS;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

int flags_check_node(int argc, char **argv, const char *overlay, const char *key)
{
    const char *command = argv[0];
    if (optind < argc)
        return complain_of_usage(command, "%s takes options only, not \"%s\"", command,
                                 argv[optind]);
    if (is_set("FEDCOMM_TOKEN") || is_set("FEDCOMM_RENDEZVOUS")) /* the library judges those */
        return GO_ON;
    if (!overlay && !is_set("FEDCOMM_OVERLAY"))
        return complain_of_usage(command, "%s needs --overlay FILE, or FEDCOMM_OVERLAY", command);
    if (!key && !is_set("FEDCOMM_KEY"))
        return complain_of_usage(command, "%s needs --key FILE, or FEDCOMM_KEY", command);
    return GO_ON;
}

int flags_read(int argc, char **argv, const struct option *known, const char *help,
               flag_reader *read, void *into)
{
    fc_error error;
    for (int flag, index = 0; (flag = getopt_long(argc, argv, ":h", known, &index)) != -1;) {
        if (flag == 'h' || flag == ':' || flag == '?')
            return flags_help_or_complain(flag, argv, known, help);
        if (read(flag, optarg, into, &error) != FC_OK)
            return complain_of_usage(argv[0], "--%s: %s", known[index].name, error.text);
    }
    return GO_ON;
}
