/* Finds links that are not as fast as the plan takes them to be.
 *
 * A link whose window is full is carrying all that it can, and so is one with a standing queue,
 * where lockstep or credits hold the sender back first. So its bytes, over the time for which it
 * was held back, bound its rate from above. Lockstep slows every other link to the same pace, but
 * leaves their windows open and their queues short. No traffic is added to measure with: a link
 * that was slow, and whose frames have met no queue for a while, is simply given more in the next
 * plan.
 */
#ifndef ELASTIC_DRIFT_H
#define ELASTIC_DRIFT_H

#include "libfedcomm/elastic/terms.h"

typedef struct {
    bool was_slow;        /* in the last round that told anything */
    uint32_t calm_rounds; /* in a row */
    double early_use;     /* the most of its believed rate in this plan's first rounds */
} resource_history;

/* Zeroed, it is empty. */
typedef struct {
    network net;
    link_load *loads; /* of this round, for each hop */
    resource_history *histories;
    uint64_t rounds; /* that told anything */
} drift;

/* Borrows the graph. Free it either way. */
fc_status drift_init(drift *d, const graph *g, fc_error *error);
void drift_free(drift *d);

void drift_note(drift *d, uint32_t from, uint32_t to, link_load load);
/* Ends a round. `believed` is what the graph was made with; `changes` gets what should replace it.
 * False if memory is short. */
bool drift_judge(drift *d, const speed_list *believed, speed_list *changes);

#endif
