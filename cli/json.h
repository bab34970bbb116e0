/* What --json needs beyond printf. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdio.h>

/* Quotes and escapes `text`. A byte that is not UTF-8, as in some paths, becomes U+FFFD. */
void json_print_string(FILE *file, const char *text);

#endif
