#include "cli/command.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"

/* One write, so that the lines of processes that share a terminal do not mix. */
static void say(const char *command, const char *format, va_list arguments) FC_PRINTF(2, 0);
static void say(const char *command, const char *format, va_list arguments)
{
    char text[4 * FC_ERROR_TEXT];
    vsnprintf(text, sizeof text, format, arguments);
    if (command)
        fprintf(stderr, "fedcomm: %s\nTry 'fedcomm %s%s--help'.\n", text, command,
                *command ? " " : "");
    else
        fprintf(stderr, "fedcomm: %s\n", text);
}

void remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(NULL, format, arguments);
    va_end(arguments);
}

int complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(NULL, format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int complain_of_usage(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(command, format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

int complain_of(const char *command, const fc_error *error)
{
    return error->status == FC_INVALID ? complain_of_usage(command, "%s", error->text)
                                       : complain("%s", error->text);
}

int complain_of_option(int result, char **argv, const struct option *options)
{
    const char *given = argv[optind - 1];
    if (result == ':')
        return complain_of_usage(argv[0], "%s needs a value", given);
    if (strncmp(given, "--", 2) != 0)
        return complain_of_usage(argv[0], "unknown option '-%c'", optopt);

    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(given + 2, "="), given + 2);
    suggestion close = {.word = name};
    for (; options->name; options++)
        suggestion_offer(&close, options->name);
    if (!close.best)
        return complain_of_usage(argv[0], "unknown option '%s'", given);
    return complain_of_usage(argv[0], "unknown option '%s'; did you mean --%s?", given, close.best);
}

const char *input_path(const char *given)
{
    return strcmp(given, "-") == 0 ? "/dev/stdin" : given;
}

fc_status parse_collective(const char *text, collective *kind, bool *varied, fc_error *error)
{
    if (collective_from_name(text, kind, varied))
        return FC_OK;
    suggestion close = {.word = text};
    for (collective known = 0; known < COLLECTIVE_COUNT; known++)
        suggestion_offer(&close, collective_name(known));
    if (!close.best)
        return fc_fail(error, FC_INVALID,
                       "unknown collective '%s'; start with one, such as allreduce", text);
    return fc_fail(error, FC_INVALID, "unknown collective '%s'; did you mean '%s'?", text,
                   close.best);
}

fc_status parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                       fc_error *error)
{
    char *end;
    *number = strtoull(text, &end, 10);
    if (end > text && !*end && *number >= least && *number <= most)
        return FC_OK;
    return fc_fail(error, FC_INVALID, "\"%s\" is not a number from %" PRIu64 " to %" PRIu64, text,
                   least, most);
}
