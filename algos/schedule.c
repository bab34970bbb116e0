#include "algos/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

int slice_compare(const void *a, const void *b)
{
    const slice *x = a, *y = b;
    if (x->block != y->block)
        return compare_numbers(x->block, y->block);
    if (x->begin != y->begin)
        return compare_numbers(x->begin, y->begin);
    return compare_numbers(x->end, y->end);
}

void schedule_free(schedule *s)
{
    free(s->slices);
    free(s->transfers);
    free(s->vias);
    *s = (schedule){.task = s->task};
}

/* NaN if a weight is negative. */
static double total_weight(const double *weights, uint32_t count)
{
    if (!weights)
        return count;
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += weights[i] >= 0 ? weights[i] : NAN;
    return total;
}

fc_status schedule_cut(schedule *s, uint32_t block, const double *weights, uint32_t count,
                       fc_error *error)
{
    if (count == 0 || count > SLICE_SCALE)
        return fc_fail(error, FC_INVALID, "block %u cannot be cut into %u slices", block, count);
    if (s->slice_count + count > SCHEDULE_MOST_SLICES)
        return fc_fail(error, FC_INVALID, "the schedule needs more than %d slices",
                       SCHEDULE_MOST_SLICES);
    double total = total_weight(weights, count);
    if (!isfinite(total) || total <= 0)
        return fc_fail(error, FC_INVALID,
                       "the weights of block %u must be finite, not negative and not all zero",
                       block);
    if (!FC_RESERVE(s->slices, s->slice_capacity, (size_t)s->slice_count + count))
        return fc_out_of_memory(error);

    double so_far = 0;
    uint32_t begin = 0;
    for (uint32_t i = 0; i < count; i++) {
        so_far += weights ? weights[i] : 1;
        uint32_t end = (uint32_t)lround(so_far / total * SLICE_SCALE);
        /* No slice is empty, neither this one nor those still to come. */
        end = FC_MIN(FC_MAX(end, begin + 1), SLICE_SCALE - (count - 1 - i));
        s->slices[s->slice_count++] = (slice){.block = block, .begin = begin, .end = end};
        begin = end;
    }
    return FC_OK;
}

fc_status schedule_add(schedule *s, transfer move, const uint32_t *vias, uint32_t via_count,
                       fc_error *error)
{
    uint64_t messages = (uint64_t)slice_set_size(move.slices) * (via_count + UINT64_C(1));
    if (messages > SCHEDULE_MOST_MESSAGES - s->message_count)
        return fc_fail(error, FC_INVALID, "the schedule needs more than %d messages",
                       SCHEDULE_MOST_MESSAGES);
    if (!FC_RESERVE(s->transfers, s->transfer_capacity, s->transfer_count + 1) ||
        !FC_RESERVE(s->vias, s->via_capacity, s->via_count + via_count))
        return fc_out_of_memory(error);
    move.first_via = (uint32_t)s->via_count;
    move.via_count = via_count;
    if (via_count > 0)
        memcpy(s->vias + s->via_count, vias, via_count * sizeof *vias);
    s->via_count += via_count;
    s->message_count += messages;
    s->transfers[s->transfer_count++] = move;
    return FC_OK;
}
