/* What the local searches share: a current assignment that they change, and the best so far. */
#ifndef PLACEMENT_SEARCH_SEARCH_H
#define PLACEMENT_SEARCH_SEARCH_H

#include "base/clock.h"
#include "placement/construction.h"
#include "placement/search/moves.h"

typedef struct {
    const place_problem *problem;
    outline outline;
    construction maker;
    move_maker moves;
    fc_random random;

    seating seats;
    tally current;
    uint32_t moved[2 * MOVE_MOST_SWAPS], moved_count; /* by the move that is being tried */

    uint32_t *best;
    double best_cost;
} local_search;

/* It must not be copied. False if memory is short; free it either way. */
bool search_init(local_search *s, const place_problem *p, uint64_t seed);
void search_free(local_search *s);

/* Keeps the tally's assignment if it is the best so far. */
void search_offer(local_search *s, const tally *t);
void search_start_from(local_search *s, const uint32_t *nodes, unsigned squarings);

/* Makes the move on the seats, and returns the energy: infinite if the move changes nothing or is
 * not allowed. One of the two functions below must follow. */
double search_try(local_search *s, const seat_move *move);
void search_accept(local_search *s);
void search_undo(local_search *s, const seat_move *move);

/* Temperatures are shares of the traffic's energy for each task. */
typedef struct {
    double hot, cold;
} cooling;

/* These go on from the current assignment. */
void search_anneal(local_search *s, cooling range, double deadline);
/* It starts anew at random whenever it is stuck. False if memory is short. */
bool search_tabu(local_search *s, double deadline);

/* Whether there are so few assignments that search_exhaust may get through them. */
bool search_is_small(const local_search *s);
/* Branch and bound. True if it has shown the best to be optimal. */
bool search_exhaust(local_search *s, double deadline);

#endif
