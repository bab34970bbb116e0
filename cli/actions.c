#include "cli/actions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "cli/command.h"

static void print_help(const action_menu *menu, FILE *file)
{
    fprintf(file,
            "%s\n\n"
            "usage: fedcomm %s ACTION [ARGUMENT...]\n"
            "       fedcomm %s ACTION --help\n\n"
            "actions:\n",
            menu->summary, menu->name, menu->name);
    for (size_t i = 0; i < menu->count; i++)
        fprintf(file, "  %-8s %s\n", menu->actions[i].name, menu->actions[i].summary);
    fprintf(file, "\nexamples:\n%s", menu->examples);
}

const command_action *find_action(const action_menu *menu, const char *name)
{
    for (size_t i = 0; i < menu->count; i++)
        if (strcmp(name, menu->actions[i].name) == 0)
            return &menu->actions[i];
    return NULL;
}

int run_action(const action_menu *menu, int argc, char **argv)
{
    if (argc < 2) {
        print_help(menu, stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help(menu, stdout);
        return EXIT_SUCCESS;
    }
    const command_action *action = find_action(menu, argv[1]);
    if (action) {
        argv[1] = action->full_name;
        return action->run(argc - 1, argv + 1);
    }
    suggestion close = {.word = argv[1]};
    for (size_t i = 0; i < menu->count; i++)
        suggestion_offer(&close, menu->actions[i].name);
    if (!close.best)
        return complain_of_usage(menu->name, "unknown action '%s'", argv[1]);
    return complain_of_usage(menu->name, "unknown action '%s'; did you mean '%s'?", argv[1],
                             close.best);
}
