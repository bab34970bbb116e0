/* Mistakes in a file that a person wrote. */
#ifndef TOPOLOGY_MISTAKE_H
#define TOPOLOGY_MISTAKE_H

#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *source; /* the file's name */
    fc_error *error;
} mistakes;

/* Fills the error with FC_CONFIG and "FILE:LINE: text", or "FILE: text" for line 0. Control
 * characters are masked, since the text quotes the file and goes to a terminal. */
void describe_mistake(const mistakes *report, uint32_t line, const char *format, ...)
    FC_PRINTF(3, 4);

#define MISTAKE(...) (describe_mistake(__VA_ARGS__), FC_CONFIG)

#endif
