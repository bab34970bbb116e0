/* What must be remembered of teams that are at rest: which of their calls were made here, which
 * are over, and which failed.
 *
 * Each tag of messages is a team, and no node can know that a tag will not be used again. But tags
 * that follow each other have ids that do, and nearly always the same history. So they share one
 * entry, and a program with a new tag for each step needs no more memory as it goes on.
 */
#ifndef ENGINE_SHELF_H
#define ENGINE_SHELF_H

#include "libfedcomm/engine/team.h"

/* Zeroed, it is empty. */
typedef struct {
    stretches ids; /* to the keys of histories */
    fc_map histories;
} shelf;

void shelf_free(shelf *s);

/* These three are false if memory is short. */

/* For a team that is not on it. */
bool shelf_put(shelf *s, const team *t);
/* Gives a new team its history, if it has one. */
bool shelf_take(shelf *s, team *t);
bool shelf_drop(shelf *s, stretch ids);

/* Like stretches_list, with the number of calls made here for each value. */
stretch *shelf_list_calls(const shelf *s);

#endif
