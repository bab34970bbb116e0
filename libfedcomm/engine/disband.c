#include "libfedcomm/engine/disband.h"

#include <stdlib.h>

#include "base/array.h"

enum { STRETCHES_A_NOTE = 1 << 18 };

void team_quit(engine *e, team *t)
{
    t->has_quit = true;
    if (e->group.ended || e->node.fault.status != FC_OK)
        return;
    stretch *pairs = stretches_list(&t->pairs);
    note_writer note;
    note_begin(&note, NOTE_QUIT);
    note_put(&note, t->id);
    note_put(&note, t->members.size);
    note.failed |= !pairs;
    stretches_put(&note, pairs, pairs && e->node.self != e->group.leader ? t->pairs.count : 0);
    courier_send(&e->courier, e->group.leader, &note);
    note_discard(&note);
    free(pairs);
}

/* In as many notes as it takes, each of which stands by itself. */
static void spread(engine *e, uint64_t id, const stretch *pairs, size_t count, uint32_t source)
{
    for (size_t done = 0; done == 0 || done < count; done += STRETCHES_A_NOTE) {
        note_writer note;
        note_begin(&note, NOTE_DISBAND);
        note_put(&note, id);
        stretches_put(&note, pairs + done, FC_MIN(count - done, STRETCHES_A_NOTE));
        group_spread(&e->group, &note, source);
        note_discard(&note);
    }
}

/* False if the team or one of its pairs is still in use here. */
static bool disband(engine *e, uint64_t id, const stretches *pairs, uint32_t source)
{
    const team *t = calls_team(&e->calls, id);
    if ((t && t->members.nodes && !t->has_quit) || stretches_get(pairs, id) ||
        !calls_forget_pairs(&e->calls, pairs))
        return false;
    stretch *list = stretches_list(pairs);
    if (!list) {
        node_out_of_memory(&e->node);
        return true;
    }
    spread(e, id, list, pairs->count, source);
    for (size_t i = 0; i < pairs->count; i++)
        group_bury_teams(&e->group, list[i]);
    free(list);

    group_bury_teams(&e->group, (stretch){id, id, 1});
    if (t)
        calls_forget_team(&e->calls, id);
    plans_forget_team(&e->plans, id);
    free(fc_map_take(&e->summonses, id));
    return true;
}

static void take_quit(engine *e, uint64_t id, note_reader *note)
{
    uint64_t size = note_get(note, e->node.graph->worker_count);
    team *t = note->failed ? NULL : calls_team(&e->calls, id);
    if (!t)
        return;
    if (!stretches_read(note, &t->pairs))
        node_out_of_memory(&e->node);
    else if (!note->failed && ++t->quit_count >= size)
        note->failed = !disband(e, id, &t->pairs, NO_NODE);
}

static void take_disband(engine *e, uint64_t id, uint32_t source, note_reader *note)
{
    stretches pairs = {0};
    if (!stretches_read(note, &pairs))
        node_out_of_memory(&e->node);
    else if (!note->failed)
        note->failed = !disband(e, id, &pairs, source);
    stretches_free(&pairs);
}

void disband_take_note(engine *e, uint32_t source, note_kind kind, note_reader *note)
{
    uint64_t id = note_get(note, UINT64_MAX);
    note->failed |= id == EVERYONE || (kind == NOTE_QUIT) != (e->node.self == e->group.leader);
    if (kind == NOTE_QUIT)
        take_quit(e, id, note);
    else
        take_disband(e, id, source, note);
}
