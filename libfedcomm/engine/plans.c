#include "libfedcomm/engine/plans.h"

#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

enum { MOST_SIZE_CLASS = 46 };

void plans_free(plans *p)
{
    for (size_t i = 0; i < p->choice_count; i++)
        free(p->choices[i].failure);
    free(p->choices);
    while (p->programs) {
        program *first = p->programs;
        p->programs = first->next;
        program_free(first);
    }
}

static bool leads(const plans *p)
{
    return p->group->node->self == p->group->leader;
}

static plan_choice *find_choice(const plans *p, plan_key key)
{
    for (size_t i = 0; i < p->choice_count; i++) {
        const plan_key *k = &p->choices[i].key;
        if (k->size_class == key.size_class && k->kind == key.kind && k->algorithm == key.algorithm)
            return &p->choices[i];
    }
    return NULL;
}

static plan_choice *find_or_add_choice(plans *p, plan_key key)
{
    plan_choice *choice = find_choice(p, key);
    if (choice)
        return choice;
    if (!FC_RESERVE(p->choices, p->choice_capacity, p->choice_count + 1)) {
        node_out_of_memory(p->group->node);
        return NULL;
    }
    p->unordered += leads(p);
    p->choices[p->choice_count] = (plan_choice){.key = key};
    return &p->choices[p->choice_count++];
}

static void begin_note(note_writer *note, note_kind kind, plan_key key)
{
    note_begin(note, kind);
    note_put(note, key.kind);
    note_put(note, key.algorithm);
    note_put(note, key.size_class);
}

static plan_key get_key(note_reader *note)
{
    plan_key key;
    key.kind = (collective)note_get(note, COLLECTIVE_COUNT - 1);
    key.algorithm = (uint32_t)note_get(note, UINT32_MAX);
    key.size_class = (uint32_t)note_get(note, MOST_SIZE_CLASS);
    const algorithm *forced = algorithm_from_code(key.algorithm);
    note->failed |= key.algorithm != 0 && (!forced || forced->kind != key.kind);
    return key;
}

const plan_choice *plans_choose(plans *p, const descriptor *asked)
{
    descriptor d = descriptor_effective(asked);
    uint64_t bytes = descriptor_bytes(&d, p->group->node->graph->worker_count);
    plan_key key = {(collective)d.collective, d.algorithm, 0};
    if (d.algorithm == 0) /* a named algorithm has one plan for all sizes */
        key.size_class = 63 - (uint32_t)__builtin_clzll(bytes);
    const plan_choice *choice = find_choice(p, key);
    if (!choice && find_or_add_choice(p, key) && !leads(p)) {
        note_writer note;
        begin_note(&note, NOTE_NEED_PLAN, key);
        courier_send(p->group->courier, p->group->leader, &note);
        note_discard(&note);
    }
    return choice && choice->known ? choice : NULL;
}

const program *plans_find(const plans *p, uint32_t id)
{
    const program *found = p->programs;
    while (found && found->id != id)
        found = found->next;
    return found;
}

bool plans_take_order(plans *p, plan_key *key)
{
    for (size_t i = 0; p->unordered > 0 && i < p->choice_count; i++) {
        if (!p->choices[i].ordered) {
            p->choices[i].ordered = true;
            p->unordered--;
            *key = p->choices[i].key;
            return true;
        }
    }
    return false;
}

void plans_publish(plans *p, const plan_outcome *outcome)
{
    const graph *g = p->group->node->graph;
    for (uint32_t i = 0; i < g->node_count; i++) {
        if (g->nodes[i].role == ROLE_SWITCH)
            continue;
        note_writer note;
        begin_note(&note, NOTE_PLAN, outcome->key);
        note_put(&note, outcome->error.status);
        if (outcome->error.status != FC_OK) {
            note_put_text(&note, outcome->error.text);
        } else {
            note_put(&note, outcome->id);
            note_put(&note, outcome->parts ? algorithm_code(outcome->algorithm) : 0);
            if (outcome->parts)
                part_put(&note, &outcome->parts[i]);
        }
        courier_send(p->group->courier, i, &note);
        note_discard(&note);
    }
}

static void take_program(plans *p, uint32_t id, note_reader *note)
{
    const algorithm *maker = algorithm_from_code((uint32_t)note_get(note, UINT32_MAX));
    if (!maker)
        return;
    program *received = program_get(note, p->group->mesh);
    if (!received) {
        if (!note->failed)
            node_out_of_memory(p->group->node);
        return;
    }
    received->id = id;
    received->algorithm = maker;
    received->next = p->programs;
    p->programs = received;
    node_log(p->group->node, LOG_INFO, "plan %u: %s by %s, %u steps; %u streams here", id,
             collective_name(maker->kind), maker->name, received->part.shape.steps,
             received->part.stream_count);
}

static void take_plan(plans *p, plan_choice *choice, note_reader *note)
{
    fc_status status = (fc_status)note_get(note, FC_PROTOCOL);
    note->failed |= choice->known || status == FC_PENDING;
    if (note->failed)
        return;
    if (status == FC_OK) {
        choice->id = (uint32_t)note_get(note, UINT32_MAX);
        take_program(p, choice->id, note);
    } else if ((choice->failure = malloc(sizeof *choice->failure))) {
        choice->failure->status = status;
        note_get_text(note, choice->failure->text, sizeof choice->failure->text);
    } else {
        node_out_of_memory(p->group->node);
        return;
    }
    choice->known = true;
}

void plans_take_note(plans *p, uint32_t source, note_kind kind, note_reader *note)
{
    plan_key key = get_key(note);
    note->failed |= kind == NOTE_PLAN ? source != p->group->leader : !leads(p);
    plan_choice *choice = note->failed ? NULL : find_or_add_choice(p, key);
    if (choice && kind == NOTE_PLAN)
        take_plan(p, choice, note);
}
