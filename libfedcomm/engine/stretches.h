/* A table from number to number, in which consecutive keys with one value take one entry. */
#ifndef ENGINE_STRETCHES_H
#define ENGINE_STRETCHES_H

#include "base/map.h"
#include "libfedcomm/wire/note.h"

/* A stretch ends with its page, which bounds what an insertion has to move. */
enum { STRETCH_PAGE_BITS = 16 };

typedef struct {
    uint64_t first, last, value;
} stretch;

/* Zeroed, it is empty: every key has the value 0. */
typedef struct {
    fc_map pages;
    size_t count;
} stretches;

void stretches_free(stretches *all);

uint64_t stretches_get(const stretches *all, uint64_t key);
/* The first that has a value and keys of `within`, cut to those. False if there is none. */
bool stretches_find(const stretches *all, stretch within, stretch *found);
/* False if memory is short, and the table is as it was. */
bool stretches_set(stretches *all, stretch given);

/* All `count` of them, for the caller to free. NULL if memory is short. */
stretch *stretches_list(const stretches *all);

void stretches_put(note_writer *note, const stretch *list, size_t count);
/* Sets what was put. False if memory is short. */
bool stretches_read(note_reader *note, stretches *all);

#endif
