#include "base/suggest.h"

#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum { LONGEST_COMPARED = 64 };

static bool same_letter(char a, char b)
{
    return text_lower(a) == text_lower(b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = FC_MIN(best, FC_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = FC_MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(suggestion *s, const char *known)
{
    size_t length = strnlen(s->word, LONGEST_COMPARED);
    size_t known_length = strnlen(known, LONGEST_COMPARED);
    size_t distance = edit_distance(s->word, length, known, known_length);
    size_t longer = FC_MAX(length, known_length);
    if (distance < longer && distance <= (longer + 2) / 3 && (!s->best || distance < s->distance)) {
        s->best = known;
        s->distance = distance;
    }
}

const char *suggest_among(const char *word, const char *const *known, size_t count)
{
    suggestion s = {.word = word};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&s, known[i]);
    return s.best;
}
