/* Parses JSON into jansson's values. When an allocation fails, jansson's own parser blames the
 * text, aborts, or writes past a buffer. */
#ifndef TOPOLOGY_JSON_TEXT_H
#define TOPOLOGY_JSON_TEXT_H

#include <jansson.h>

/* As json_loadb, with JSON_REJECT_DUPLICATES, JSON_DECODE_ANY and JSON_DISABLE_EOF_CHECK; of
 * `fault`, it sets `line`, `position` and `text`. After a failure, errno is ENOMEM if memory ran
 * out, and else 0. */
json_t *json_parse(const char *text, size_t length, size_t flags, json_error_t *fault);
json_t *json_parse_string(const char *text, size_t flags);

#endif
