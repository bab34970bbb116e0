/* "Did you mean": the known word that a mistyped one is closest to. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include <stddef.h>

/* Set `word`, zero the rest, and offer each known word. */
typedef struct {
    const char *word;
    const char *best; /* NULL while nothing offered is close enough to be worth suggesting */
    size_t distance;
} suggestion;

void suggestion_offer(suggestion *s, const char *known);

/* The same over an array. */
const char *suggest_among(const char *word, const char *const *known, size_t count);

#endif
