/* The subcommands. Each takes its own arguments, its name first, and returns the exit status. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "algos/collective.h"
#include "base/error.h"

enum { EXIT_USAGE = 2 };

int command_agent(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_check(int argc, char **argv);
int command_init(int argc, char **argv);
int command_keygen(int argc, char **argv);
int command_links(int argc, char **argv);
int command_overlay(int argc, char **argv);
int command_place(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_probe(int argc, char **argv);
int command_run(int argc, char **argv);
int command_sim(int argc, char **argv);
int command_status(int argc, char **argv);
int command_submit(int argc, char **argv);
int command_topo(int argc, char **argv);
int command_topo_export(int argc, char **argv);
int command_topo_gen(int argc, char **argv);
int command_topo_import(int argc, char **argv);
int command_topo_show(int argc, char **argv);

/* Prints "fedcomm: ..." on standard error. */
void remark(const char *format, ...) FC_PRINTF(1, 2);
/* The same, and returns EXIT_FAILURE. */
int complain(const char *format, ...) FC_PRINTF(1, 2);
/* The same with a pointer to the command's --help, and returns EXIT_USAGE. */
int complain_of_usage(const char *command, const char *format, ...) FC_PRINTF(2, 3);
/* One or the other: FC_INVALID is wrong usage. */
int complain_of(const char *command, const fc_error *error);
/* As of usage, for the ':' or '?' that getopt_long returned, its short options starting with ':'.
 */
struct option;
int complain_of_option(int result, char **argv, const struct option *options);

/* For a help text. */
#define COLLECTIVE_NAMES(indent)                                                                   \
    "allreduce, alltoall, alltoallv, broadcast, reduce, scatter, gather,\n" indent                 \
    "allgather, allgatherv, reduce-scatter, scan or barrier"

/* "-" stands for standard input. */
const char *input_path(const char *given);

fc_status parse_collective(const char *text, collective *kind, bool *varied, fc_error *error);
fc_status parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                       fc_error *error);

#endif
