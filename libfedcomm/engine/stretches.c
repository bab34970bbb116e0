#include "libfedcomm/engine/stretches.h"

#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/wire/bytes.h"

#define LAST_IN_PAGE (((uint64_t)1 << STRETCH_PAGE_BITS) - 1)

/* Never empty. */
typedef struct {
    stretch *items; /* in order */
    size_t count, capacity;
    stretch only; /* where `items` points until there are two, as in most pages there never are */
} page;

static void free_page(void *gone)
{
    page *p = gone;
    if (p && p->capacity > 0)
        free(p->items);
    free(p);
}

static bool make_room(page *p, size_t count)
{
    if (p->capacity > 0)
        return FC_RESERVE(p->items, p->capacity, count);
    stretch *items = &p->only;
    if (count > 1) {
        items = NULL;
        if (!FC_RESERVE(items, p->capacity, count))
            return false;
        *items = p->only;
    }
    p->items = items;
    return true;
}

void stretches_free(stretches *all)
{
    fc_map_free(&all->pages, free_page);
    all->count = 0;
}

/* The first that does not end before the key. */
static size_t place_of(const page *p, uint64_t key)
{
    size_t low = 0, high = p->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (p->items[middle].last < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool stretches_find(const stretches *all, stretch within, stretch *found)
{
    const page *p = fc_map_get(&all->pages, within.first >> STRETCH_PAGE_BITS);
    size_t at = p ? place_of(p, within.first) : 0;
    if (!p || at == p->count || p->items[at].first > within.last)
        return false;
    const stretch *s = &p->items[at];
    *found = (stretch){FC_MAX(s->first, within.first), FC_MIN(s->last, within.last), s->value};
    return true;
}

uint64_t stretches_get(const stretches *all, uint64_t key)
{
    stretch found;
    return stretches_find(all, (stretch){key, key, 0}, &found) ? found.value : 0;
}

/* It takes the place of all that it overlaps or touches, of which two ends may remain. */
static bool set_in_page(page *p, stretch given)
{
    size_t begin = place_of(p, FC_MAX(given.first, 1) - 1), end = begin, count = 0;
    while (end < p->count && FC_MAX(p->items[end].first, 1) - 1 <= given.last)
        end++;
    stretch before = begin < end ? p->items[begin] : given;
    stretch after = begin < end ? p->items[end - 1] : given, made[3];
    if (before.value == given.value)
        given.first = FC_MIN(given.first, before.first);
    if (after.value == given.value)
        given.last = FC_MAX(given.last, after.last);
    if (before.first < given.first)
        made[count++] = (stretch){before.first, given.first - 1, before.value};
    if (given.value != 0)
        made[count++] = given;
    if (after.last > given.last)
        made[count++] = (stretch){given.last + 1, after.last, after.value};

    size_t total = p->count - (end - begin) + count;
    if (!make_room(p, total))
        return false;
    if (total > 0) {
        memmove(p->items + begin + count, p->items + end, (p->count - end) * sizeof *p->items);
        memcpy(p->items + begin, made, count * sizeof *made);
    }
    p->count = total;
    return true;
}

bool stretches_set(stretches *all, stretch given)
{
    uint64_t key = given.first >> STRETCH_PAGE_BITS;
    page *p = fc_map_get(&all->pages, key);
    if (!p && given.value == 0)
        return true;
    if (!p && (!(p = calloc(1, sizeof *p)) || !fc_map_add(&all->pages, key, p))) {
        free(p);
        return false;
    }
    all->count -= p->count;
    bool is_set = set_in_page(p, given);
    all->count += p->count;
    if (p->count == 0)
        free_page(fc_map_take(&all->pages, key));
    return is_set;
}

stretch *stretches_list(const stretches *all)
{
    stretch *list = fc_zeroed(all->count, sizeof *list);
    for (size_t i = 0, count = 0; list && i < all->pages.capacity; i++) {
        const page *p = all->pages.slots[i].value;
        for (size_t k = 0; p && k < p->count; k++)
            list[count++] = p->items[k];
    }
    return list;
}

void stretches_put(note_writer *note, const stretch *list, size_t count)
{
    uint8_t *bytes = fc_zeroed(count, (size_t)3 * VARINT_MAX), *at = bytes;
    note->failed |= !bytes;
    if (!bytes)
        return;
    for (const stretch *s = list; s < list + count; s++)
        at = put_varint(put_varint(put_varint(at, s->first), s->last - s->first), s->value);
    note_put_bytes(note, bytes, (size_t)(at - bytes));
    free(bytes);
}

bool stretches_read(note_reader *note, stretches *all)
{
    size_t length;
    const uint8_t *bytes = note_get_bytes(note, &length);
    if (note->failed)
        return true;
    for (byte_reader reader = read_bytes(bytes, length); bytes_left(&reader) > 0;) {
        stretch s = {.first = get_varint(&reader, UINT64_MAX)};
        s.last = s.first + get_varint(&reader, LAST_IN_PAGE - (s.first & LAST_IN_PAGE));
        s.value = get_varint(&reader, UINT64_MAX);
        note->failed = reader.failed;
        if (note->failed || !stretches_set(all, s))
            return note->failed;
    }
    return true;
}
