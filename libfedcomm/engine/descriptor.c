#include "libfedcomm/engine/descriptor.h"

#include <inttypes.h>
#include <stdio.h>

#include "libfedcomm/kernels/reduce.h"

static uint64_t bytes_per_count(const descriptor *d, uint32_t ranks)
{
    return element_size((element_type)d->type) *
           collective_buffer_blocks((collective)d->collective, ranks);
}

bool descriptor_is_valid(const descriptor *d, uint32_t ranks)
{
    size_t algorithms;
    const algorithm *list = algorithm_list(&algorithms);
    return d->collective < COLLECTIVE_COUNT && d->type < ELEMENT_TYPE_COUNT &&
           d->op < REDUCE_OP_COUNT && d->root < ranks && d->algorithm <= algorithms &&
           (d->algorithm == 0 || list[d->algorithm - 1].kind == d->collective) &&
           d->count <= MOST_BUFFER_BYTES / bytes_per_count(d, ranks);
}

uint64_t descriptor_bytes(const descriptor *d, uint32_t ranks)
{
    return d->count * bytes_per_count(d, ranks);
}

descriptor descriptor_effective(const descriptor *d)
{
    if (d->count > 0)
        return *d;
    return (descriptor){
        .collective = COLLECTIVE_ALLREDUCE, .type = ELEMENT_U8, .op = REDUCE_MAX, .count = 1};
}

const algorithm *algorithm_from_code(uint32_t code)
{
    size_t count;
    const algorithm *list = algorithm_list(&count);
    return code > 0 && code <= count ? &list[code - 1] : NULL;
}

uint32_t algorithm_code(const algorithm *a)
{
    size_t count;
    return a ? (uint32_t)(a - algorithm_list(&count)) + 1 : 0;
}

uint32_t algorithm_catalogue(void)
{
    size_t count;
    const algorithm *list = algorithm_list(&count);
    uint32_t hash = 0;
    for (const algorithm *a = list; a < list + count; a++) {
        hash = hash * 65599 + a->kind;
        for (const char *letter = a->name; *letter; letter++)
            hash = hash * 65599 + (uint8_t)*letter;
    }
    return hash;
}

descriptor_text describe(const descriptor *d)
{
    descriptor_text out;
    const algorithm *forced = algorithm_from_code(d->algorithm);
    bool reduces = d->collective == COLLECTIVE_ALLREDUCE;
    snprintf(out.text, sizeof out.text, "%s%s%s%s of %" PRIu64 " %s%s%s%s",
             collective_name((collective)d->collective), reduces ? " (" : "",
             reduces ? reduce_op_name((reduce_op)d->op) : "", reduces ? ")" : "", d->count,
             element_name((element_type)d->type), reduces ? "" : " a rank", forced ? " by " : "",
             forced ? forced->name : "");
    return out;
}
