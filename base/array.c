#include "base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool fc_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = FC_MAX(needed, *capacity + *capacity / 2 + 4);
    if (wanted > SIZE_MAX / item_size)
        return false;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = realloc(items, wanted * item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}

void *fc_zeroed(size_t count, size_t item_size)
{
    return calloc(FC_MAX(count, 1), item_size);
}
