#include "libfedcomm/engine/team.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"

uint64_t roster_hash(const roster *members)
{
    uint64_t hash = members->is_pair;
    for (uint32_t rank = 0; rank < members->size; rank++)
        hash = fc_hash(hash, members->nodes[rank]);
    return hash;
}

bool roster_equal(const roster *a, const roster *b)
{
    return a->size == b->size && memcmp(a->nodes, b->nodes, a->size * sizeof *a->nodes) == 0;
}

bool roster_copy(roster *copy, const roster *members)
{
    uint32_t *nodes = fc_zeroed(members->size, sizeof *nodes);
    if (!nodes)
        return false;
    memcpy(nodes, members->nodes, members->size * sizeof *nodes);
    *copy = (roster){nodes, members->size, members->is_pair};
    return true;
}

uint32_t roster_rank(const roster *members, uint32_t node)
{
    for (uint32_t rank = 0; rank < members->size; rank++) {
        if (members->nodes[rank] == node)
            return rank;
    }
    return UINT32_MAX;
}

bool parking_add(parking *p, uint32_t neighbour, frame_entry *entry, block_pool *pool)
{
    if (!FC_RESERVE(p->records, p->capacity, p->count + 1))
        return false;
    parked_record kept = {neighbour, *entry};
    if (entry->record.tunnelled && !entry->owner) {
        kept.entry.owner = block_copy(pool, entry->body, entry->record.length);
        if (!kept.entry.owner)
            return false;
        kept.entry.body = kept.entry.owner->data;
    }
    entry->owner = NULL;
    p->records[p->count++] = kept;
    return true;
}

uint64_t team_derive_id(uint64_t parent, uint64_t purpose, uint64_t a, uint64_t b)
{
    return fc_hash(fc_hash(fc_hash(parent, purpose), a), b) >> 1 | 1;
}

uint64_t team_pair_id(uint64_t parent, uint64_t purpose, uint32_t sender, uint32_t receiver,
                      uint32_t tag)
{
    return (team_derive_id(parent, purpose, sender, receiver) >> 1 | 1) + tag;
}
