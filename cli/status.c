#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agents/export.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/json_memory.h"
#include "cli/status_report.h"
#include "libfedcomm/host/responder.h"
#include "libfedcomm/host/status.h"

static const char help[] =
    "usage: fedcomm status [DIR] [--json] [--export rounds|views|measurements]\n\n"
    "Shows the members, links and recent rounds of each node that answers in DIR: an agent's "
    "--state,\n"
    "or the FEDCOMM_STATUS of workers, which is also the default.\n\n"
    "      --export TABLE   print that part of an agent's record as CSV; the agent need not run\n"
    "      --json           one object, in bytes and seconds\n\n"
    "examples:\n"
    "  fedcomm status /var/lib/fedcomm\n"
    "  fedcomm status /var/lib/fedcomm --export rounds > audit.csv\n";

enum { PATIENCE_MILLISECONDS = 5000 };

static int is_socket_name(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return dot && strcmp(dot, SOCKET_SUFFIX) == 0;
}

static size_t read_more(void *buffer, size_t capacity, void *socket)
{
    struct pollfd polled = {.fd = *(int *)socket, .events = POLLIN};
    return poll(&polled, 1, PATIENCE_MILLISECONDS) > 0 ? (size_t)read(polled.fd, buffer, capacity)
                                                       : (size_t)-1;
}

/* False if one that still runs did not answer. */
static bool ask(const char *folder, const char *name, json_t *answers)
{
    int socket = responder_call(folder, name);
    if (socket < 0 && (errno == ECONNREFUSED || errno == ENOENT)) /* its node was killed */
        return true;
    int cause = errno;
    json_t *answer = socket < 0 ? NULL : json_load_callback(read_more, &socket, 0, NULL);
    if (!answer)
        remark("%s/%s: %s", folder, name,
               socket < 0 ? strerror(cause) : "no answer; is its process frozen?");
    if (socket >= 0)
        close(socket);
    return json_array_append_new(answers, answer) == 0;
}

static int show(const char *folder, bool as_json)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_socket_name, alphasort);
    if (count < 0)
        return complain("cannot read %s: %s", folder, strerror(errno));
    insist_on_memory_for_json();
    json_t *answers = json_array();
    bool is_whole = true;
    for (int i = 0; i < count; i++) {
        is_whole &= ask(folder, entries[i]->d_name, answers);
        free(entries[i]);
    }
    free((void *)entries);
    size_t answered = json_array_size(answers);
    for (size_t i = 0; i < answered; i++) {
        fputs(!as_json ? (i > 0 ? "\n" : "") : i > 0 ? ", " : "{\"nodes\": [", stdout);
        if (as_json)
            json_dumpf(json_array_get(answers, i), stdout, JSON_REAL_PRECISION(14));
        else
            status_report_print(json_array_get(answers, i));
    }
    fputs(as_json && answered > 0 ? "]}\n" : "", stdout);
    json_decref(answers);
    if (answered == 0 && is_whole)
        return complain(
            "no node answers in %s; start an agent with --state, or workers with FEDCOMM_STATUS",
            folder);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_status(int argc, char **argv)
{
    static const struct option options[] = {{"export", required_argument, NULL, 'e'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *table = NULL;
    bool as_json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option != 'e' && option != 'j')
            return flags_help_or_complain(option, argv, options, help);
        table = option == 'e' ? optarg : table;
        as_json |= option == 'j';
    }
    const char *folder = optind < argc ? argv[optind] : getenv("FEDCOMM_STATUS");
    if (!folder || !*folder || optind + 1 < argc)
        return complain_of_usage("status", "status takes one folder");
    if (!table)
        return show(folder, as_json);
    fc_error error;
    return export_record(folder, table, as_json, stdout, &error) == FC_OK
               ? EXIT_SUCCESS
               : complain_of("status", &error);
}
