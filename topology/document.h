/* A YAML document as a tree of text, with line numbers and with bounds on what it can cost.
 *
 * Scalars have no types: `no` and `010` are text like any other. An alias shares its anchor's
 * contents and is never expanded.
 */
#ifndef TOPOLOGY_DOCUMENT_H
#define TOPOLOGY_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>

#include "topology/mistake.h"

enum {
    DOCUMENT_MAX_BYTES = 64 << 20,
    DOCUMENT_MAX_VALUES = 1 << 24,
    DOCUMENT_MAX_DEPTH = 16,
    DOCUMENT_MAX_SCALAR = 1024, /* bytes */
    DOCUMENT_MAX_MERGES = 16,   /* into one mapping, by `<<` */
};

typedef enum { VALUE_SCALAR, VALUE_LIST, VALUE_MAPPING } value_kind;

typedef struct {
    uint8_t kind; /* a value_kind */
    bool plain;   /* a scalar without quotes */
    uint32_t line;
    uint32_t content; /* a scalar's place in `text`; else the first child, or 0 */
    uint32_t next;    /* sibling, or 0. A mapping's children are key, value, key, value... */
} document_value;

typedef struct {
    document_value *values; /* the first is the root */
    size_t value_count, value_capacity;
    char *text;
    size_t text_size, text_capacity;
    mistakes report;
} document;

/* The caller frees `out`, also after a failure. An empty file gives no values. */
fc_status document_parse(const char *text, size_t length, mistakes report, document *out);
void document_free(document *d);

static inline const char *document_text(const document *d, const document_value *scalar)
{
    return d->text + scalar->content;
}

static inline const document_value *document_first(const document *d, const document_value *parent)
{
    return parent->content ? &d->values[parent->content] : NULL;
}

static inline const document_value *document_next(const document *d, const document_value *child)
{
    return child->next ? &d->values[child->next] : NULL;
}

/* Nothing at all, `~` or `null`. */
bool document_is_null(const document *d, const document_value *value);

/* The value of a mapping's own field, in any letter case, or NULL. */
const document_value *document_find(const document *d, const document_value *mapping,
                                    const char *name);

/* The fields that a kind of mapping may have. */
typedef struct {
    const char *what;    /* "a node" */
    const char *example; /* of a whole mapping */
    const char *const *names;
    size_t count;
} document_form;

/* found[i] becomes the value of form->names[i], in any letter case, or NULL. Anything but a
 * mapping is a mistake, and so is an unknown or repeated field. */
fc_status document_fields(const document *d, const document_value *mapping,
                          const document_form *form, const document_value **found);

#endif
