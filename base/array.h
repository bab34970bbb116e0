/* Growable arrays: a pointer, a count and a capacity that the owner keeps. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define FC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Makes room for `needed` items. On failure the array is as it was. */
#define FC_RESERVE(items, capacity, needed)                                                        \
    ((needed) <= (capacity) || fc_grow(&(items), &(capacity), (needed), sizeof *(items)))

bool fc_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* calloc, but NULL only on failure, even for no items. */
void *fc_zeroed(size_t count, size_t item_size);

#endif
