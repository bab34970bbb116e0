#include "algos/collective.h"

#include <string.h>

static const char *const names[COLLECTIVE_COUNT] = {
    [COLLECTIVE_ALLREDUCE] = "allreduce",
    [COLLECTIVE_ALLTOALL] = "alltoall",
};

const char *collective_name(collective kind)
{
    return (unsigned)kind < COLLECTIVE_COUNT ? names[kind] : "unknown";
}

bool collective_from_name(const char *name, collective *kind)
{
    for (unsigned i = 0; i < COLLECTIVE_COUNT; i++) {
        if (strcmp(name, names[i]) == 0) {
            *kind = (collective)i;
            return true;
        }
    }
    return false;
}

uint32_t collective_buffer_blocks(collective kind, uint32_t ranks)
{
    return kind == COLLECTIVE_ALLTOALL ? ranks : 1;
}

uint32_t task_block_count(const task *t)
{
    return t->kind == COLLECTIVE_ALLTOALL ? t->ranks * t->ranks : 1;
}

static bool includes(const bool *set, uint32_t rank)
{
    return !set || set[rank];
}

/* An all-to-all block takes part only if both of its ends do. */
static bool exchanged(const task *t, uint32_t block)
{
    return includes(t->contributes, block / t->ranks) && includes(t->receives, block % t->ranks);
}

bool task_contributes(const task *t, uint32_t rank, uint32_t block)
{
    if (t->kind == COLLECTIVE_ALLTOALL)
        return rank == block / t->ranks && exchanged(t, block);
    return includes(t->contributes, rank);
}

bool task_receives(const task *t, uint32_t rank, uint32_t block)
{
    if (t->kind == COLLECTIVE_ALLTOALL)
        return rank == block % t->ranks && exchanged(t, block);
    return includes(t->receives, rank);
}

rank_range task_possible_contributors(const task *t, uint32_t block)
{
    if (t->kind == COLLECTIVE_ALLTOALL)
        return (rank_range){block / t->ranks, block / t->ranks + 1};
    return (rank_range){0, t->ranks};
}

rank_range task_possible_receivers(const task *t, uint32_t block)
{
    if (t->kind == COLLECTIVE_ALLTOALL)
        return (rank_range){block % t->ranks, block % t->ranks + 1};
    return (rank_range){0, t->ranks};
}

bool task_has_contributor(const task *t, uint32_t block)
{
    rank_range ranks = task_possible_contributors(t, block);
    for (uint32_t rank = ranks.begin; rank < ranks.end; rank++) {
        if (task_contributes(t, rank, block))
            return true;
    }
    return false;
}

bool task_has_receiver(const task *t, uint32_t block)
{
    rank_range ranks = task_possible_receivers(t, block);
    for (uint32_t rank = ranks.begin; rank < ranks.end; rank++) {
        if (task_receives(t, rank, block))
            return true;
    }
    return false;
}

uint32_t task_send_position(const task *t, uint32_t block)
{
    return t->kind == COLLECTIVE_ALLTOALL ? block % t->ranks : 0;
}

uint32_t task_recv_position(const task *t, uint32_t block)
{
    return t->kind == COLLECTIVE_ALLTOALL ? block / t->ranks : 0;
}
