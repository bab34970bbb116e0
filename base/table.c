#include "base/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

struct fc_table_slot {
    char *key;
    uint32_t value;
};

/* The key's slot, or the empty one where it belongs. At least half of the slots are empty. */
static struct fc_table_slot *find_slot(const fc_table *table, const char *key)
{
    uint64_t hash = 0;
    for (const char *c = key; *c; c++)
        hash = fc_mix(hash + (unsigned char)*c);
    for (;; hash++) {
        struct fc_table_slot *slot = &table->slots[hash & (table->capacity - 1)];
        if (!slot->key || strcmp(slot->key, key) == 0)
            return slot;
    }
}

static bool grow(fc_table *table)
{
    fc_table larger = {.count = table->count,
                       .capacity = table->capacity ? 2 * table->capacity : 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].key)
            *find_slot(&larger, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

bool fc_table_set(fc_table *table, const char *key, uint32_t value)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    struct fc_table_slot *slot = find_slot(table, key);
    if (!slot->key) {
        slot->key = strdup(key);
        if (!slot->key)
            return false;
        table->count++;
    }
    slot->value = value;
    return true;
}

uint32_t fc_table_get(const fc_table *table, const char *key)
{
    if (table->capacity == 0)
        return FC_ABSENT;
    const struct fc_table_slot *slot = find_slot(table, key);
    return slot->key ? slot->value : FC_ABSENT;
}

void fc_table_free(fc_table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->slots[i].key);
    free(table->slots);
    *table = (fc_table){0};
}
