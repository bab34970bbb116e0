/* Runs one process for each host of an overlay, and sees them all to their end. */
#ifndef CLI_SUPERVISE_H
#define CLI_SUPERVISE_H

#include "cli/fleet.h"
#include "cli/process.h"

/* Call in the guard. Workers run `command`; relays and aggregators run `fedcomm agent`. Reports
 * failures on standard error, and returns the exit status of the first. */
int supervise(const process_guard *guard, const graph *g, const fleet *files, char *const *command);

#endif
