#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/suggest.h"
#include "cli/actions.h"
#include "cli/command.h"
#include "libfedcomm/security/keys.h"

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a program as every worker of an overlay, on this machine", command_run},
    {"plan", "plan a collective on an overlay, check it and explain it", command_plan},
    {"sim", "simulate a collective or a training run on an overlay", command_sim},
    {"place", "assign a job's tasks to an overlay's nodes", command_place},
    {"topo", "import, generate, show or export an overlay", command_topo},
    {"links", "pick the links that make a round of training fastest", command_links},
    {"bench", "as a worker: time and check a collective over a range of sizes", command_bench},
    {"init", "make the keys and the overlay file of a whole fleet", command_init},
    {"keygen", "make one site's key and print its public half", command_keygen},
    {"overlay", "assemble an overlay from public keys, sign it and update it", command_overlay},
    {"status", "show a running node's members, links and rounds, or export its record",
     command_status},
    {"agent", "run a relay or an aggregator", command_agent},
    {"check", "try this site's links, and say why those that fail do", command_check},
    {"probe", "on every host: measure the network, and write it as an overlay", command_probe},
    {"submit", "run a job on a fleet of agents; list, follow and cancel jobs", command_submit},
};

static void print_help(FILE *file)
{
    fputs("Encrypted collectives that follow the network's topology.\n\n"
          "usage: fedcomm COMMAND [ARGUMENT...]\n"
          "       fedcomm COMMAND --help\n"
          "       fedcomm --version\n\n"
          "commands:\n",
          file);
    for (size_t i = 0; i < FC_COUNT(commands); i++)
        fprintf(file, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nexamples:\n"
          "  fedcomm run -n 4 -- fedcomm bench allreduce\n"
          "  fedcomm plan allreduce examples/five-sites.yaml\n"
          "  fedcomm init sites.yaml --dir fleet\n",
          file);
}

/* Or NULL. An action may have been typed without its command, or a short name in full. */
static const char *guess_command(const char *word)
{
    const command_action *action = find_action(&overlay_menu, word);
    if (action || (action = find_action(&topo_menu, word)))
        return action->full_name;
    suggestion close = {.word = word};
    for (size_t i = 0; i < FC_COUNT(commands); i++) {
        if (strncmp(word, commands[i].name, strlen(commands[i].name)) == 0)
            return commands[i].name;
        suggestion_offer(&close, commands[i].name);
    }
    suggestion_offer(&close, "--help");
    suggestion_offer(&close, "--version");
    return close.best;
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < FC_COUNT(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    const char *kind = argv[0][0] == '-' ? "option" : "command", *meant = guess_command(argv[0]);
    if (!meant)
        return complain_of_usage("", "unknown %s '%s'", kind, argv[0]);
    return complain_of_usage("", "unknown %s '%s'; did you mean '%s'?", kind, argv[0], meant);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 3)
        return run_command(3, (char *[]){argv[2], argv[3], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("fedcomm " FEDCOMM_VERSION_TEXT);
        return EXIT_SUCCESS;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    fc_error error;
    if (security_init(&error) != FC_OK) /* reading any overlay uses libsodium */
        return complain("%s", error.text);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 && status == EXIT_SUCCESS)
        return complain("cannot write to standard output: %s", strerror(errno));
    if (ferror(stdout) && status == EXIT_SUCCESS) /* errno has changed since */
        return complain("cannot write to standard output");
    return status;
}
