#include "libfedcomm/engine/plans.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "libfedcomm/engine/descriptor.h"

enum { MOST_SIZE_CLASS = 46, NODE_BYTES = 2 };

static void free_choice(void *choice)
{
    free(((plan_choice *)choice)->failure);
    free(choice);
}

static void free_program(void *gone)
{
    program_free(gone);
}

void plan_order_free(plan_order *order, const graph *g)
{
    for (uint32_t i = 0; order->parts && i < g->node_count; i++)
        part_free(&order->parts[i]);
    free(order->parts);
    free(order->members.nodes);
    schedule_file_free(&order->file);
    free(order);
}

void plans_free(plans *p)
{
    fc_map_free(&p->choices, free_choice);
    fc_map_free(&p->programs, free_program);
    fc_map_free(&p->owned, NULL);
    for (plan_order *order; (order = plans_take_order(p));)
        plan_order_free(order, p->group->node->graph);
}

void plans_forget_team(plans *p, uint64_t team_id)
{
    for (plan_choice *choice = fc_map_take(&p->owned, team_id), *next; choice; choice = next) {
        next = choice->next;
        if (choice->has_program)
            program_free(fc_map_take(&p->programs, choice->id));
        free_choice(fc_map_take(&p->choices, choice->hash));
    }
}

/* False if memory is short. */
static bool give_to_owner(plans *p, uint64_t owner, plan_choice *choice)
{
    plan_choice *first = fc_map_get(&p->owned, owner);
    if (!first)
        return owner == EVERYONE || fc_map_add(&p->owned, owner, choice);
    choice->next = first->next;
    first->next = choice;
    return true;
}

static plan_choice *find_or_add_choice(plans *p, uint64_t members_hash, plan_key key)
{
    uint64_t call = (uint64_t)key.root << 32 | key.size_class << 8 | key.kind;
    uint64_t hash = fc_hash(fc_hash(fc_hash(members_hash, call), key.algorithm), key.owner);
    plan_choice *choice = fc_map_get(&p->choices, hash);
    if (choice)
        return choice;
    choice = calloc(1, sizeof *choice);
    if (choice && fc_map_add(&p->choices, hash, choice)) {
        choice->hash = hash;
        choice->owner = key.owner;
        if (!give_to_owner(p, key.owner, choice))
            node_out_of_memory(p->group->node);
        return choice;
    }
    free(choice);
    node_out_of_memory(p->group->node);
    return NULL;
}

static void begin_note(note_writer *note, note_kind kind, plan_key key, const roster *members)
{
    note_begin(note, kind);
    note_put(note, key.kind);
    note_put(note, key.root);
    note_put(note, key.algorithm);
    note_put(note, key.size_class);
    note_put(note, key.owner);
    note_put(note, members->is_pair);
    uint8_t *nodes = fc_zeroed(members->size, NODE_BYTES);
    note->failed |= !nodes;
    for (uint32_t rank = 0; nodes && rank < members->size; rank++)
        put_fixed(nodes + (size_t)rank * NODE_BYTES, members->nodes[rank], NODE_BYTES);
    if (nodes)
        note_put_bytes(note, nodes, (size_t)members->size * NODE_BYTES);
    free(nodes);
}

/* They must be distinct workers. False if the note has failed, or memory is short. */
static bool get_members(note_reader *note, const graph *g, roster *members)
{
    size_t length;
    members->is_pair = note_get(note, 1);
    const uint8_t *bytes = note_get_bytes(note, &length);
    note->failed |= length < NODE_BYTES || length / NODE_BYTES > g->worker_count;
    if (note->failed)
        return false;
    members->size = (uint32_t)(length / NODE_BYTES);
    members->nodes = fc_zeroed(members->size, sizeof *members->nodes);
    bool *listed = fc_zeroed(g->node_count, sizeof *listed), allocated = members->nodes && listed;
    byte_reader reader = read_bytes(bytes, length);
    for (uint32_t rank = 0; allocated && !note->failed && rank < members->size; rank++) {
        uint32_t n = members->nodes[rank] = (uint32_t)get_fixed(&reader, NODE_BYTES);
        note->failed = n >= g->node_count || g->nodes[n].role != ROLE_WORKER || listed[n];
        if (!note->failed)
            listed[n] = true;
    }
    free(listed);
    return allocated && !note->failed;
}

static plan_key get_key(note_reader *note)
{
    plan_key key;
    key.kind = (collective)note_get(note, COLLECTIVE_COUNT - 1);
    key.root = (uint32_t)note_get(note, UINT32_MAX);
    key.algorithm = note_get(note, UINT64_MAX);
    key.size_class = (uint32_t)note_get(note, MOST_SIZE_CLASS);
    key.owner = note_get(note, UINT64_MAX);
    note->failed |=
        !descriptor_makes_sense(&(descriptor){.collective = key.kind, .algorithm = key.algorithm});
    return key;
}

const plan_choice *plans_choose(plans *p, const team *t, const descriptor *asked,
                                const schedule_file *file)
{
    descriptor d = descriptor_effective(asked);
    plan_key key = {(collective)d.collective, d.root, d.algorithm, 0,
                    t->members.is_pair ? EVERYONE : t->id};
    if (d.algorithm == 0) /* a named algorithm has one plan for all sizes */
        key.size_class = size_class_of(descriptor_bytes(&d, t->members.size));
    plan_choice *choice = find_or_add_choice(p, t->members_hash, key);
    if (!choice || choice->known)
        return choice;
    /* A file may be large, so only one rank sends it: the one that all others wait for anyway. */
    bool from_file = algorithm_from_code(d.algorithm) == &algorithm_from_file;
    if (!choice->asked && (!from_file || t->rank == d.root)) {
        choice->asked = true;
        note_writer note;
        begin_note(&note, NOTE_NEED_PLAN, key, &t->members);
        if (from_file) {
            note_put_text(&note, file->path);
            note_put_bytes(&note, file->text, file->length);
        }
        courier_send(p->group->courier, p->group->leader, &note);
        note_discard(&note);
    }
    return NULL;
}

const program *plans_find(const plans *p, uint32_t id)
{
    return fc_map_get(&p->programs, id);
}

plan_order *plans_take_order(plans *p)
{
    plan_order *first = p->orders;
    if (first)
        p->orders = first->next;
    return first;
}

void plans_publish(plans *p, const plan_order *order)
{
    for (uint32_t i = 0; i < p->group->node->graph->node_count; i++) {
        bool has_part = order->parts && order->parts[i].stream_count > 0;
        if (!has_part && roster_rank(&order->members, i) == NO_NODE)
            continue;
        note_writer note;
        begin_note(&note, NOTE_PLAN, order->key, &order->members);
        note_put(&note, order->error.status);
        if (order->error.status != FC_OK) {
            note_put_text(&note, order->error.text);
        } else {
            note_put(&note, order->id);
            note_put(&note, order->parts ? algorithm_code(order->algorithm) : 0);
            note_put(&note, order->hash);
            if (order->parts)
                part_put(&note, &order->parts[i]);
        }
        courier_send(p->group->courier, i, &note);
        note_discard(&note);
    }
}

static void take_program(plans *p, plan_choice *choice, const roster *members, note_reader *note)
{
    uint32_t id = choice->id;
    const algorithm *maker = algorithm_from_code(note_get(note, UINT64_MAX));
    uint64_t hash = note_get(note, UINT64_MAX);
    note->failed |= maker && plans_find(p, id);
    if (!maker || note->failed)
        return;
    program *received = program_get(note, p->group->mesh, members);
    if (!received || !fc_map_add(&p->programs, id, received)) {
        program_free(received);
        if (!note->failed)
            node_out_of_memory(p->group->node);
        return;
    }
    choice->has_program = true;
    received->algorithm = maker;
    received->hash = hash;
    received->owner = choice->owner;
    node_log(p->group->node, LOG_INFO, "plan %u: %s among %u by %s, %u steps; %u streams here", id,
             collective_name(received->part.kind), members->size, maker->name,
             received->part.shape.steps, received->part.stream_count);
}

static void take_plan(plans *p, plan_choice *choice, const roster *members, note_reader *note)
{
    fc_status status = (fc_status)note_get(note, FC_PROTOCOL);
    note->failed |= choice->known || status == FC_PENDING;
    if (note->failed)
        return;
    if (status == FC_OK) {
        choice->id = (uint32_t)note_get(note, UINT32_MAX);
        take_program(p, choice, members, note);
    } else if ((choice->failure = malloc(sizeof *choice->failure))) {
        choice->failure->status = status;
        note_get_text(note, choice->failure->text, sizeof choice->failure->text);
    } else {
        node_out_of_memory(p->group->node);
        return;
    }
    choice->known = true;
}

static bool get_file(note_reader *note, schedule_file *file)
{
    char path[PATH_MAX];
    note_get_text(note, path, sizeof path);
    const uint8_t *text = note_get_bytes(note, &file->length);
    file->path = strdup(path);
    file->text = fc_zeroed(file->length, 1);
    if (file->text && !note->failed)
        memcpy(file->text, text, file->length);
    return file->path && file->text;
}

static void take_need(plans *p, plan_choice *choice, plan_key key, const roster *members,
                      note_reader *note)
{
    if (choice->ordered)
        return;
    choice->ordered = true;
    plan_order *order = calloc(1, sizeof *order), **last = &p->orders;
    bool from_file = algorithm_from_code(key.algorithm) == &algorithm_from_file;
    bool made = order && roster_copy(&order->members, members) &&
                (!from_file || get_file(note, &order->file));
    if (!made)
        node_out_of_memory(p->group->node);
    if (!made || note->failed) {
        if (order)
            plan_order_free(order, p->group->node->graph);
        return;
    }
    order->key = key;
    while (*last)
        last = &(*last)->next;
    *last = order;
}

void plans_take_note(plans *p, uint32_t source, note_kind kind, note_reader *note)
{
    node *n = p->group->node;
    plan_key key = get_key(note);
    if (group_has_buried(p->group, key.owner))
        return;
    roster members = {0};
    if (!get_members(note, n->graph, &members) && !note->failed) {
        node_out_of_memory(n);
    } else {
        note->failed |=
            key.root >= members.size || (kind == NOTE_PLAN ? source : n->self) != p->group->leader;
        note->failed |= kind == NOTE_NEED_PLAN && roster_rank(&members, source) == NO_NODE;
        plan_choice *choice =
            note->failed ? NULL : find_or_add_choice(p, roster_hash(&members), key);
        if (choice && kind == NOTE_PLAN)
            take_plan(p, choice, &members, note);
        else if (choice)
            take_need(p, choice, key, &members, note);
    }
    free(members.nodes);
}
