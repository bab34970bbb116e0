/* The state that the stages of packing trees share. */
#ifndef ALGOS_TREE_SEARCH_H
#define ALGOS_TREE_SEARCH_H

#include "algos/tree_oracle.h"

/* Times are for a buffer of one byte. */
typedef struct {
    workspace w;
    flownet f;
    packing p;
    demand *trees; /* the packing's only one */
    tree_oracle oracle;
    double *price;     /* scratch, for each resource */
    double least_time; /* no packing is faster */
    double *proof;     /* the prices that show it */
    double kept_time;  /* of the packing that was last kept */
} tree_search;

/* Raises `least_time` if these prices prove more, and returns the cheapest tree's cost. */
double tree_search_prove(tree_search *s, const double *price);

/* The kept packing takes at most 1 + `slack` times the least time. */
static inline bool tree_search_within(const tree_search *s, double slack)
{
    return s->kept_time <= s->least_time * (1 + slack);
}

size_t tree_search_count(const tree_search *s); /* of the trees that have weight */

/* Keeps the packing as it is now if it is the fastest so far, or whatever its speed. */
void tree_search_keep_if_faster(tree_search *s);
void tree_search_keep(tree_search *s);

#endif
