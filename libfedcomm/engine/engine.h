/* One node's whole protocol, without sockets, threads or a clock.
 *
 * Its host sets `node.now`, reports events (mesh_admit, mesh_receive, mesh_closed, calls_submit,
 * plans_publish), calls engine_step, and then carries out `node.actions` and plans_take_order.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "libfedcomm/engine/calls.h"

/* Teams, and stretches of them on the shelf, past which a worker takes on no new tag. The note with
 * which it leaves must hold them all. */
enum { MOST_TEAM_ENTRIES = 1 << 20 };

/* Its parts point at each other, so it must not move. */
typedef struct {
    node node;
    mesh mesh;
    courier courier;
    group group;
    plans plans;
    traffic traffic;
    calls calls;
    fc_map summonses;
    round_log *rounds; /* borrowed; or NULL */
    /* Elastic mode's notes; or NULL. It gets the mesh's context. */
    void (*take_elastic_note)(void *context, uint32_t source, note_kind kind, note_reader *note);
} engine;

/* Borrows the graph. Free it even after a failure. If elastic, it has only its links so far. */
fc_status engine_init(engine *e, const graph *g, uint32_t self, const key_pair *key,
                      const node_settings *settings, double now, fc_error *error);
void engine_free(engine *e);

/* Makes all but the node and the mesh, for the node's `graph` and `view`; and frees them again,
 * also after a failure. Local calls that still run are forgotten. */
fc_status engine_begin_view(engine *e, uint64_t first_call, fc_error *error);
void engine_end_view(engine *e);

/* From now on it notes the calls that pass through it there. */
void engine_keep_rounds(engine *e, round_log *kept);

/* Does a bounded amount of what can be done, and returns when to call it again at the latest. */
double engine_step(engine *e);
/* The same between the mesh's tick and its flush. */
double engine_work(engine *e);

/* News in shared memory needs a step too, but is no event. The host may watch for it, or ask to be
 * woken by it, which fails if there is some already. Neither needs the engine to itself, given
 * `calls.board.mark` as it was after the last step. */
bool engine_has_news(const engine *e, uint64_t board_mark);
bool engine_fall_asleep(const engine *e, uint64_t board_mark);

/* A sub-group or a pair, which this worker is one of. NULL if memory is short. */
team *engine_join(engine *e, uint64_t id, const roster *members);
/* Makes a call of FORM_PAIR between two ranks of `parent`, of which this worker is one. */
void engine_submit_message(engine *e, team *parent, uint32_t sender, uint32_t receiver,
                           uint32_t tag, local_call *r);

void engine_cancel(engine *e, const local_call *r);
/* Abandons the calls that still run. Keep stepping until group_is_settled. */
void engine_leave(engine *e);

#endif
