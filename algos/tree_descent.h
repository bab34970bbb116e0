/* Packs trees by rebuilding one at a time around the others, and reweighing them all.
 *
 * A tree is rebuilt under what its whole weight would cost, not its first byte, so it keeps off
 * links that are too slow for it and spreads its own children out. That is what lets few trees
 * fill a network; more are allowed only while progress stalls.
 */
#ifndef ALGOS_TREE_DESCENT_H
#define ALGOS_TREE_DESCENT_H

#include "algos/tree_search.h"

/* Goes on from the kept packing until it is within `slack` of the limit, or until `deadline`. */
void tree_descend(tree_search *s, double slack, uint64_t deadline);

#endif
