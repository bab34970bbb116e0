/* The life of the whole group: all connect, all run, and all learn of a failure or of the end.
 *
 * Agreements go up and down a spanning tree whose root is the leader, the first worker. When a
 * worker leaves, everybody stays until the calls that it finished are finished everywhere, since
 * anybody may still be needed to forward. Sub-groups and messages do not need every worker, so
 * where those are in use, everybody stays until all have left.
 *
 * In elastic mode each view has a group of its own, which only opens.
 */
#ifndef ENGINE_GROUP_H
#define ENGINE_GROUP_H

#include "libfedcomm/engine/locality.h"
#include "libfedcomm/engine/notes.h"
#include "libfedcomm/engine/stretches.h"

typedef struct {
    bool has_left;
    stretches calls; /* for each team's id, how many the worker had finished */
} departure;

typedef struct {
    node *node;
    mesh *mesh;
    courier *courier;
    uint32_t leader;
    uint32_t *parent; /* of each node in the tree */
    uint32_t children, ready_children, idle_children;

    uint8_t *present;
    bool present_changed;
    uint32_t links_up;
    double last_arrival, next_gossip;

    bool said_ready, open;
    locality locality;
    bool ending, said_idle, ended;
    bool has_left;
    bool has_teams; /* here or at a worker that left, some calls were not everyone's */
    double ending_since, last_working; /* when somebody last said that calls still move */
    departure *departures;             /* for each node */
    uint32_t departure_count;
    uint32_t leaver;
    uint64_t last_calls; /* those of everyone's that are numbered below it may still finish */
    bool said_failed;
    double give_up; /* on a tidy end; infinite until this node leaves or the group fails */

    stretches buried, buried_earlier; /* the ids of teams that have been disbanded */
    double next_clearing;             /* of the earlier ones */
} group;

fc_status group_init(group *g, courier *c, fc_error *error);
void group_free(group *g);

void group_take_note(group *g, uint32_t source, note_kind kind, note_reader *note);
/* `idle`: no call runs at this node, or is awaited of it. `last_moved`: when one last sent or
 * received anything. Returns when it next needs a turn. */
double group_step(group *g, bool idle, double last_moved);

/* While it opens. */
bool group_has_heard_of(const group *g, uint32_t index);

/* This worker makes no more calls. `finished` says how many it has, for the ids of its teams. */
void group_leave(group *g, const stretch *finished, size_t count);
/* UINT64_MAX unless the worker has left. */
uint64_t group_calls_before_leaving(const group *g, uint32_t worker, uint64_t team_id);
/* After leaving or a failure: peers have what they are owed, or the time for that is up. */
bool group_is_settled(const group *g);

/* What is still on its way for a disbanded team must not bring it back. */
void group_bury_teams(group *g, stretch ids);
bool group_has_buried(const group *g, uint64_t team_id);

/* Passes a note to this node's neighbours in the tree, but for the one that it came from. */
void group_spread(group *g, const note_writer *note, uint32_t except);
void group_tell_neighbours(group *g, const note_writer *note, uint32_t except);

#endif
