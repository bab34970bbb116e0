/* The end of a team. Each member tells the leader when it has made its last call, and when all
 * have, every node frees the team, its plans, and the pairs that any of them made from it. */
#ifndef ENGINE_DISBAND_H
#define ENGINE_DISBAND_H

#include "libfedcomm/engine/engine.h"

/* This worker's calls in it have all ended, and it makes no more; nor in the pairs made from it.
 * The team may be freed at any time from now on. */
void team_quit(engine *e, team *t);

void disband_take_note(engine *e, uint32_t source, note_kind kind, note_reader *note);

#endif
