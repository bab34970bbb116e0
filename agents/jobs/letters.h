/* What schedulers and runners write to each other: JSON objects with a `kind`, a `job` and an
 * `attempt`. An order says what is wanted, and a report how things stand, so that either may be
 * lost or repeated, and either end may restart. An answer has its question's `echo`.
 *
 *   ask     warrant                        offer   why (not at all), refusals, full, slots, free
 *   prepare warrant, ranks                 report  state, why, key, port, measured,
 *   start   overlay, members                       tasks: rank, key, exit, from, text, more
 *   watch   offsets
 *   stop    offsets                        news    (a runner asks for an order)
 *   need                                   (to all hosts, from one whose tasks run on unwatched)
 *   cancel  submitter, signature           (from any agent, and for every attempt)
 */
#ifndef AGENTS_JOBS_LETTERS_H
#define AGENTS_JOBS_LETTERS_H

/* The values travel. */
typedef enum {
    RUN_UNHEARD,
    RUN_READY,
    RUN_RUNNING,
    RUN_STOPPING,
    RUN_ENDED,
    RUN_BUSY, /* it has no slot or port now */
    RUN_LOST, /* the runner has restarted, or is silent */
    RUN_STATES
} run_state;

#endif
