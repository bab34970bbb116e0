/* Reading a command's options with getopt_long. Every command has --help, as 'h'. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include <getopt.h>

#include "base/error.h"

enum { GO_ON = -1 }; /* in place of an exit status */

/* Prints the help for 'h', and else complains of the option. Returns the exit status. */
int flags_help_or_complain(int flag, char **argv, const struct option *known, const char *help);

/* After the options of a command that acts as one node, and takes nothing else: it must have an
 * overlay and a key, from those or from the environment. Returns GO_ON, or the exit status. */
int flags_check_node(int argc, char **argv, const char *overlay, const char *key);

typedef fc_status flag_reader(int flag, const char *text, void *into, fc_error *error);

/* For a command whose options are all long. A reader's failure is told with the option's name.
 * Returns GO_ON, or the exit status. */
int flags_read(int argc, char **argv, const struct option *known, const char *help,
               flag_reader *read, void *into);

#endif
