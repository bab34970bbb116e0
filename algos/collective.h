/* What a collective asks for: who holds each block before it, and who after. */
#ifndef ALGOS_COLLECTIVE_H
#define ALGOS_COLLECTIVE_H

#include <stdbool.h>
#include <stdint.h>

/* The values travel on the wire. */
typedef enum { COLLECTIVE_ALLREDUCE, COLLECTIVE_ALLTOALL, COLLECTIVE_COUNT } collective;

/* All-reduce has one block. In all-to-all, block i * ranks + j goes from rank i to rank j, and
 * takes part only if i contributes and j receives. */
typedef struct {
    collective kind;
    uint32_t ranks;
    const bool *contributes; /* for each rank, borrowed; NULL for all */
    const bool *receives;    /* the same */
} task;

typedef struct {
    uint32_t begin, end;
} rank_range;

const char *collective_name(collective kind);
bool collective_from_name(const char *name, collective *kind);

/* How many blocks one worker's buffer holds. */
uint32_t collective_buffer_blocks(collective kind, uint32_t ranks);

uint32_t task_block_count(const task *t);
bool task_contributes(const task *t, uint32_t rank, uint32_t block);
bool task_receives(const task *t, uint32_t rank, uint32_t block);
bool task_has_contributor(const task *t, uint32_t block);
bool task_has_receiver(const task *t, uint32_t block);
/* No rank outside these can contribute to the block, or receive it. */
rank_range task_possible_contributors(const task *t, uint32_t block);
rank_range task_possible_receivers(const task *t, uint32_t block);
/* Where a block lies in its contributor's send buffer, and in its receiver's recv buffer. */
uint32_t task_send_position(const task *t, uint32_t block);
uint32_t task_recv_position(const task *t, uint32_t block);

#endif
