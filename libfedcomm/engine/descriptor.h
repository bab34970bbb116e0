/* What a call's descriptor means. */
#ifndef ENGINE_DESCRIPTOR_H
#define ENGINE_DESCRIPTOR_H

#include "algos/algorithm.h"
#include "libfedcomm/wire/record.h"

/* Of one worker's buffer: 64 TiB. */
#define MOST_BUFFER_BYTES ((uint64_t)1 << 46)

bool descriptor_is_valid(const descriptor *d, uint32_t ranks);
uint64_t descriptor_bytes(const descriptor *d, uint32_t ranks);

/* What is run for it. An empty call all-reduces one byte, so that it cannot succeed while another
 * worker asks for something else. */
descriptor descriptor_effective(const descriptor *d);

/* `code` is a descriptor's algorithm; NULL stands for auto. */
const algorithm *algorithm_from_code(uint32_t code);
uint32_t algorithm_code(const algorithm *a);
/* Equal on two nodes if their codes mean the same. */
uint32_t algorithm_catalogue(void);

typedef struct {
    char text[112];
} descriptor_text;

/* "allreduce (sum) of 1000 f32" */
descriptor_text describe(const descriptor *d);

#endif
