/* A hash table from text to an index. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FC_ABSENT UINT32_MAX

/* Zeroed, it is empty. It keeps copies of its keys. */
typedef struct {
    struct fc_table_slot *slots;
    size_t count, capacity;
} fc_table;

/* Adds or replaces. False if memory ran out, and the table is as it was. */
bool fc_table_set(fc_table *table, const char *key, uint32_t value);
uint32_t fc_table_get(const fc_table *table, const char *key); /* or FC_ABSENT */
void fc_table_free(fc_table *table);

#endif
