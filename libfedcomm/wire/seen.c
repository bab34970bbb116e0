#include "libfedcomm/wire/seen.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The first gap that ends above `number`. */
static size_t find_gap(const seen_set *set, uint64_t number)
{
    size_t low = 0, high = set->gap_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->gaps[middle].end <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_gap(seen_set *set, size_t at)
{
    set->gap_count--;
    memmove(&set->gaps[at], &set->gaps[at + 1], (set->gap_count - at) * sizeof *set->gaps);
}

static bool insert_gap(seen_set *set, size_t at, seen_gap gap)
{
    if (!FC_RESERVE(set->gaps, set->gap_capacity, set->gap_count + 1))
        return false;
    memmove(&set->gaps[at + 1], &set->gaps[at], (set->gap_count - at) * sizeof *set->gaps);
    set->gaps[at] = gap;
    set->gap_count++;
    return true;
}

bool seen_has(const seen_set *set, uint64_t number)
{
    if (number >= set->next)
        return false;
    size_t at = find_gap(set, number);
    return at == set->gap_count || number < set->gaps[at].begin;
}

static bool fill_in(seen_set *set, uint64_t number)
{
    size_t at = find_gap(set, number);
    seen_gap gap = set->gaps[at];
    if (number == gap.begin && number + 1 == gap.end) {
        remove_gap(set, at);
    } else if (number == gap.begin) {
        set->gaps[at].begin++;
    } else {
        if (number + 1 < gap.end && !insert_gap(set, at + 1, (seen_gap){number + 1, gap.end}))
            return false;
        set->gaps[at].end = number;
    }
    return true;
}

bool seen_add(seen_set *set, uint64_t number)
{
    if (number >= set->next) {
        if (number > set->next && !insert_gap(set, set->gap_count, (seen_gap){set->next, number}))
            return false;
        set->next = number + 1;
    } else if (!seen_has(set, number) && !fill_in(set, number)) {
        return false;
    }
    if (set->gap_count > SEEN_MAX_GAPS)
        remove_gap(set, 0);
    return true;
}

void seen_free(seen_set *set)
{
    free(set->gaps);
    *set = (seen_set){0};
}
