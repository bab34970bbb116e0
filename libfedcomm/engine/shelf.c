#include "libfedcomm/engine/shelf.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"

typedef struct {
    uint64_t team_count, next_number;
    seen_set over, aborted;
} history;

static void free_history(void *gone)
{
    history *h = gone;
    if (!h)
        return;
    seen_free(&h->over);
    seen_free(&h->aborted);
    free(h);
}

void shelf_free(shelf *s)
{
    stretches_free(&s->ids);
    fc_map_free(&s->histories, free_history);
}

static uint64_t hash_set(uint64_t hash, const seen_set *set)
{
    hash = fc_hash(fc_hash(hash, set->next), set->gap_count);
    for (size_t i = 0; i < set->gap_count; i++)
        hash = fc_hash(fc_hash(hash, set->gaps[i].begin), set->gaps[i].end);
    return hash;
}

/* Into an empty one. */
static bool copy_set(seen_set *copy, const seen_set *set)
{
    if (!FC_RESERVE(copy->gaps, copy->gap_capacity, set->gap_count))
        return false;
    for (; copy->gap_count < set->gap_count; copy->gap_count++)
        copy->gaps[copy->gap_count] = set->gaps[copy->gap_count];
    copy->next = set->next;
    return true;
}

static history *find_or_add_history(shelf *s, uint64_t key, const team *t)
{
    history *h = fc_map_get(&s->histories, key);
    if (h || !(h = calloc(1, sizeof *h)))
        return h;
    h->next_number = t->next_number;
    if (copy_set(&h->over, &t->over) && copy_set(&h->aborted, &t->aborted) &&
        fc_map_add(&s->histories, key, h))
        return h;
    free_history(h);
    return NULL;
}

bool shelf_put(shelf *s, const team *t)
{
    uint64_t key = hash_set(hash_set(fc_mix(t->next_number), &t->over), &t->aborted) | 1;
    history *h = find_or_add_history(s, key, t);
    if (!h || !stretches_set(&s->ids, (stretch){t->id, t->id, key}))
        return false;
    h->team_count++;
    return true;
}

bool shelf_take(shelf *s, team *t)
{
    const history *h = fc_map_get(&s->histories, stretches_get(&s->ids, t->id));
    if (!h)
        return true;
    t->next_number = h->next_number;
    return copy_set(&t->over, &h->over) && copy_set(&t->aborted, &h->aborted) &&
           shelf_drop(s, (stretch){t->id, t->id, 0});
}

bool shelf_drop(shelf *s, stretch ids)
{
    for (stretch found; stretches_find(&s->ids, ids, &found);) {
        if (!stretches_set(&s->ids, (stretch){found.first, found.last, 0}))
            return false;
        history *h = fc_map_get(&s->histories, found.value);
        h->team_count -= found.last - found.first + 1;
        if (h->team_count == 0)
            free_history(fc_map_take(&s->histories, found.value));
    }
    return true;
}

stretch *shelf_list_calls(const shelf *s)
{
    stretch *list = stretches_list(&s->ids);
    for (size_t i = 0; list && i < s->ids.count; i++)
        list[i].value = ((const history *)fc_map_get(&s->histories, list[i].value))->next_number;
    return list;
}
