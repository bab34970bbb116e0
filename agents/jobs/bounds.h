/* The bounds of running jobs, in one place. docs/submit.md lists them. */
#ifndef AGENTS_JOBS_BOUNDS_H
#define AGENTS_JOBS_BOUNDS_H

enum {
    JOBS_PROTOCOL = 1,
    JOBS_MOST_HOSTS = 256,
    JOBS_MOST_SLOTS = 256,
    JOBS_MOST_OPEN = 256, /* unfinished jobs at one scheduler, and runs at one host */
    JOBS_MOST_ATTEMPTS = 32,
    JOBS_MOST_WORDS = 256, /* of a listed command, or of its environment */
    JOBS_MOST_FILE = 4 << 20,
    JOBS_MOST_MESSAGE = 16 << 20,
    JOBS_SHORT_MESSAGE = 4 << 10, /* a submitter's longer ones share JOBS_MOST_MESSAGE */
    JOBS_MOST_HELD = 32 << 20,    /* of one submitter's unfinished jobs, at a scheduler */
    JOBS_MOST_TERMS = 1 << 16,    /* values in a warrant */
    JOBS_LONGEST_WARRANT =
        366 * 86400,             /* seconds; a day more than `submit` signs, for the clocks */
    JOBS_KEPT_OUTPUT = 16 << 20, /* of each job, at its scheduler */
};

#endif
