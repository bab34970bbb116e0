/* Lets a node that makes no calls outlast a restart as the same member, which an only voter must.
 * Its bulletin is stored before anyone can hear of a promise, an acceptance or a view in it. */
#ifndef ELASTIC_VOTES_H
#define ELASTIC_VOTES_H

#include "libfedcomm/elastic/elastic.h"

bool votes_are_of(const uint8_t *bytes, size_t length, const graph *overlay,
                  const uint8_t *public_key);
/* For a fresh core. Votes of another overlay, node or version are ignored, and stay stored until it
 * enters a view. */
void votes_resume(elastic *e, const uint8_t *bytes, size_t length);
/* One that has only just resumed would take all whose links are not back yet for lost. Returns
 * until when it waits for them, or infinity once `is_resuming` is false. */
double votes_await_links(elastic *e);
/* False if the bulletin must not be sent. */
bool votes_keep(elastic *e);
/* Whether the group would end with it, and can wait for it to resume instead. */
bool votes_are_needed(const elastic *e);

#endif
