/* The numbers seen so far, of a sequence that arrives roughly in order: a replay window. */
#ifndef WIRE_SEEN_H
#define WIRE_SEEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Past this many gaps the oldest closes, and its numbers count as seen. */
enum { SEEN_MAX_GAPS = 1 << 16 };

typedef struct {
    uint64_t begin, end;
} seen_gap;

/* Zeroed, it is empty. */
typedef struct {
    uint64_t next; /* above every number seen */
    seen_gap *gaps;
    size_t gap_count, gap_capacity;
} seen_set;

bool seen_has(const seen_set *set, uint64_t number);
/* `number` is below UINT64_MAX. False if memory is short. */
bool seen_add(seen_set *set, uint64_t number);
void seen_free(seen_set *set);

#endif
