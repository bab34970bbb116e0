/* A subcommand that has subcommands of its own. */
#ifndef CLI_ACTIONS_H
#define CLI_ACTIONS_H

#include <stddef.h>

typedef struct {
    const char *name;
    char *full_name; /* becomes its first argument, for its complaints */
    const char *summary;
    int (*run)(int argc, char **argv);
} command_action;

typedef struct {
    const char *name, *summary, *examples;
    const command_action *actions;
    size_t count;
} action_menu;

extern const action_menu overlay_menu, topo_menu;

/* NULL if the menu has none of that name. */
const command_action *find_action(const action_menu *menu, const char *name);
int run_action(const action_menu *menu, int argc, char **argv);

#endif
