#include "libfedcomm/engine/catch_up.h"

#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/aborts.h"
#include "libfedcomm/engine/budget.h"
#include "libfedcomm/engine/descriptor.h"

typedef struct repair {
    struct repair *next;
    local_call message;
} repair;

struct catch_up {
    repair *repairs;
    uint32_t report_count;
    bool reported[]; /* for each rank */
};

bool catch_up_applies(const call *c)
{
    const descriptor *d = &c->ref.asked;
    return d->collective == COLLECTIVE_BROADCAST && d->form == FORM_PLAIN &&
           c->run->program->rank != NO_NODE && descriptor_bytes(d, 1) > MOST_KEPT_BYTES;
}

static bool prepare(calls *c, call *broadcast)
{
    if (!broadcast->catch_up)
        broadcast->catch_up =
            calloc(1, sizeof(struct catch_up) + broadcast->team->members.size * sizeof(bool));
    if (!broadcast->catch_up)
        node_out_of_memory(c->node);
    return broadcast->catch_up != NULL;
}

/* The root and the late rank both come here, and make the two ends of one message. */
static void note_report(calls *c, call *broadcast, uint32_t late, uint64_t missed, uint32_t tag)
{
    struct catch_up *state = broadcast->catch_up;
    state->reported[late] = true;
    state->report_count++;
    if (missed == 0)
        return;
    team *t = broadcast->team;
    const descriptor *asked = &broadcast->ref.asked;
    uint32_t ends[] = {t->members.nodes[asked->root], t->members.nodes[late]};
    uint64_t id = team_pair_id(t->id, TEAM_FOR_CATCHING_UP, asked->root, late, tag);
    team *pair = calls_join_pair(c, t, id, ends);
    repair *made = pair ? malloc(sizeof *made) : NULL;
    if (!made) {
        node_out_of_memory(c->node);
        return;
    }
    *made = (repair){.next = state->repairs,
                     .message = {.team = pair, .buffers = broadcast->request->buffers}};
    made->message.asked = (descriptor){.collective = COLLECTIVE_BROADCAST,
                                       .form = FORM_PAIR,
                                       .type = asked->type,
                                       .op = asked->op,
                                       .count = missed};
    if (t->rank == asked->root)
        made->message.buffers.recv = NULL;
    state->repairs = made;
    calls_submit(c, &made->message);
}

/* The late rank counts its messages from each root, so that their pairs share a place on the shelf.
 */
static void report(calls *c, call *broadcast)
{
    team *t = broadcast->team;
    if (!t->catch_ups && !(t->catch_ups = fc_zeroed(t->members.size, sizeof *t->catch_ups))) {
        node_out_of_memory(c->node);
        return;
    }
    uint32_t tag = t->catch_ups[broadcast->ref.asked.root] += broadcast->run->skipped > 0;
    note_writer note;
    note_begin(&note, NOTE_MISSED);
    note_put(&note, t->id);
    note_put(&note, broadcast->ref.number);
    note_put(&note, broadcast->run->skipped);
    note_put(&note, tag);
    courier_send(c->group->courier, t->members.nodes[broadcast->ref.asked.root], &note);
    note_discard(&note);
    note_report(c, broadcast, t->rank, broadcast->run->skipped, tag);
}

void catch_up_take_note(calls *c, uint32_t source, note_reader *note)
{
    uint64_t id = note_get(note, UINT64_MAX), number = note_get(note, UINT64_MAX);
    call *broadcast = calls_find(c, id, number);
    if (!broadcast || note->failed)
        return;
    const team *t = broadcast->team;
    uint64_t missed = note_get(note, broadcast->ref.asked.count);
    uint32_t tag = (uint32_t)note_get(note, UINT32_MAX), late = roster_rank(&t->members, source);
    note->failed |= !broadcast->request || !broadcast->run || !broadcast->run->may_skip ||
                    t->rank != broadcast->ref.asked.root || late == NO_NODE;
    if (note->failed || !prepare(c, broadcast))
        return;
    note->failed = broadcast->catch_up->reported[late];
    if (!note->failed)
        note_report(c, broadcast, late, missed, tag);
}

catch_up_state catch_up_step(calls *c, call *broadcast)
{
    team *t = broadcast->team;
    bool is_root = t->rank == broadcast->ref.asked.root;
    if (!prepare(c, broadcast))
        return CATCH_UP_WAITING;
    const struct catch_up *state = broadcast->catch_up;
    if (!is_root && state->report_count == 0) {
        report(c, broadcast);
        return CATCH_UP_MOVED;
    }
    bool done = !is_root || state->report_count == t->members.size - 1;
    for (const repair *r = state->repairs; r; r = r->next) {
        done &= r->message.done;
        if (r->message.done && r->message.error.status != FC_OK) {
            fc_error why = r->message.error;
            calls_abort(c, t, broadcast->ref.number, &why);
            return CATCH_UP_MOVED;
        }
    }
    return done ? CATCH_UP_DONE : CATCH_UP_WAITING;
}

uint32_t catch_up_awaited(const call *broadcast)
{
    const team *t = broadcast->team;
    bool is_root = t->rank == broadcast->ref.asked.root;
    for (uint32_t rank = 0; is_root && broadcast->catch_up && rank < t->members.size; rank++) {
        if (rank != t->rank && !broadcast->catch_up->reported[rank])
            return t->members.nodes[rank];
    }
    return NO_NODE;
}

void catch_up_free(calls *c, struct catch_up *state, const fc_error *why)
{
    for (repair *r = state ? state->repairs : NULL, *next; r; r = next) {
        next = r->next;
        if (!r->message.done && why)
            calls_abort(c, r->message.team, r->message.number, why);
        free(r);
    }
    free(state);
}
