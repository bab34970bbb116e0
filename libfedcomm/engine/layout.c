#include "libfedcomm/engine/layout.h"

#include <math.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/kernels/reduce.h"
#include "libfedcomm/wire/frame.h"

enum {
    STRIPE_BYTES = 3 << 20,       /* over all of a buffer's blocks */
    LEAST_BLOCK_STRIPE = 2 << 10, /* bytes */
    LEAST_SEGMENT = 2 << 10,
    MOST_SEGMENT = 64 << 10,
    /* Every stream may hold one segment whatever the window; together, no more than this. */
    RESERVE_BYTES = 4 << 20,
    FEWEST_STEPS = 4, /* a short pipeline still has queues to fill */
    VECTOR = 16,      /* elements */
};

/* What one more segment costs: bytes on the wire, and time at its two ends. */
#define SEGMENT_OVERHEAD_BYTES 200.0
#define SEGMENT_OVERHEAD_SECONDS 0.5e-6
/* On a shared link, a segment waits for about this many from other hops. */
#define CONTENDERS 4

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

/* Overhead falls with the segments' size, and the time to fill the pipeline grows with it. Their
 * sum is least at the square root. */
static double best_segment_bytes(uint64_t buffer_bytes, const plan_shape *shape)
{
    double rate = shape->seconds_per_byte > 0 ? 1 / shape->seconds_per_byte : 0;
    double overhead = SEGMENT_OVERHEAD_BYTES + SEGMENT_OVERHEAD_SECONDS * rate;
    double waits = (double)FC_MAX(shape->steps, FEWEST_STEPS) * (shape->contended ? CONTENDERS : 1);
    double best = sqrt((double)buffer_bytes * overhead / waits);
    return fmin(fmax(best, LEAST_SEGMENT), frame_burst_bytes(rate));
}

call_layout layout_call(const descriptor *d, uint32_t ranks, const plan_shape *shape)
{
    size_t size = element_size((element_type)d->type);
    size_t widest = accumulator_size((element_type)d->type, (reduce_op)d->op);
    uint32_t blocks = collective_buffer_blocks((collective)d->collective, ranks);

    call_layout call = {.count = d->count, .stripe_length = d->count};
    if (blocks > 1) {
        uint64_t longest = FC_MAX(STRIPE_BYTES / blocks, LEAST_BLOCK_STRIPE) / size;
        call.stripe_length = divide_up(d->count, divide_up(d->count, longest));
    }
    call.stripes = divide_up(d->count, call.stripe_length);

    uint32_t most = FC_MIN(MOST_SEGMENT, RESERVE_BYTES / FC_MAX(shape->most_streams, 1));
    double bytes = fmin(best_segment_bytes(descriptor_bytes(d, ranks), shape), most);
    call.segment_length = FC_MAX((uint64_t)bytes / widest / VECTOR, 1) * VECTOR;
    return call;
}

/* length * share / SLICE_SCALE, without overflow. */
static uint64_t scale(uint64_t length, uint32_t share)
{
    return length / SLICE_SCALE * share + length % SLICE_SCALE * share / SLICE_SCALE;
}

slice_layout layout_slice(const call_layout *call, slice s)
{
    slice_layout out = {.begin = scale(call->stripe_length, s.begin),
                        .end = scale(call->stripe_length, s.end)};
    uint64_t span = out.end - out.begin;
    if (span == 0)
        return out;
    uint64_t even = divide_up(span, divide_up(span, call->segment_length));
    out.segment_length = divide_up(even, VECTOR) * VECTOR;
    out.per_stripe = divide_up(span, out.segment_length);

    uint64_t full = call->stripes - 1;
    uint64_t last_end = FC_MIN(out.end, call->count - full * call->stripe_length);
    uint64_t last_span = last_end > out.begin ? last_end - out.begin : 0;
    out.segments = full * out.per_stripe + divide_up(last_span, out.segment_length);
    out.elements = full * span + last_span;
    return out;
}

segment_range layout_segment(const call_layout *call, const slice_layout *s, uint64_t index)
{
    uint64_t stripe = index / s->per_stripe, base = stripe * call->stripe_length;
    uint64_t start = base + s->begin + index % s->per_stripe * s->segment_length;
    uint64_t end = FC_MIN(FC_MIN(start + s->segment_length, base + s->end), call->count);
    return (segment_range){stripe, start, (size_t)(end - start)};
}
