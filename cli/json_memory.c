#include "cli/json_memory.h"

#include <jansson.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"

enum { TRIES = 10, PAUSE_MILLISECONDS = 50 };

static void *allocate_or_exit(size_t size)
{
    for (int i = 0; i < TRIES; i++) {
        void *block = malloc(size);
        if (block)
            return block;
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    fflush(stdout);
    _exit(complain("out of memory")); /* other threads still run */
}

void insist_on_memory_for_json(void)
{
    json_set_alloc_funcs(allocate_or_exit, free);
}
