#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "libfedcomm/kernels/packed.h"

static void *allocate(size_t bytes)
{
    void *block = fc_zeroed(bytes, 1);
    if (!block)
        abort();
    return block;
}

static bool takes_part(const table *t, uint32_t rank, uint32_t call)
{
    return call < t->seats[rank].lost_in;
}

static size_t block_bytes(const round_call *c, uint32_t rank)
{
    return (c->recv_counts ? c->recv_counts[rank] : c->count) * element_size(c->type);
}

static size_t bytes_sent(const round_call *c, uint32_t ranks, uint32_t rank)
{
    size_t most = 0;
    for (uint32_t to = 0; c->send_counts && to < ranks; to++)
        most = FC_MAX(most, block_bytes(c, to));
    return c->send_counts ? most : block_bytes(c, rank) * collective_send_blocks(c->kind, ranks);
}

static void serve_sum(const table *t, const round_call *c, uint32_t call)
{
    reduce_operand operands[MOST_SEATS];
    size_t count = 0;
    for (uint32_t from = 0; from < t->size; from++) {
        if (takes_part(t, from, call))
            operands[count++] = (reduce_operand){t->seats[from].sent[call], false};
    }
    if (c->type < ELEMENT_TYPE_COUNT)
        reduce(&(reduction){c->type, c->op, 1}, c->recv, false, operands, count, c->count);
    else
        packs_add(c->type, (pack_rounding){.seed = t->rounds}, c->recv, operands, count, c->count);
}

static void serve_blocks(const table *t, const round_call *c, uint32_t to, uint32_t call)
{
    uint8_t *at = c->recv;
    for (uint32_t from = 0; from < t->size; at += block_bytes(c, from++)) {
        size_t bytes = block_bytes(c, from);
        size_t offset = c->kind == COLLECTIVE_ALLTOALL && !c->send_counts ? to * bytes : 0;
        if (takes_part(t, from, call))
            memcpy(at, t->seats[from].sent[call] + offset, bytes);
    }
}

static void serve_if_all_have_come(table *t, uint32_t call)
{
    for (uint32_t rank = 0; rank < t->size; rank++) {
        if (takes_part(t, rank, call) && t->seats[rank].calls_made <= call)
            return;
    }
    for (uint32_t to = 0; to < t->size; to++) {
        const round_call *c = t->seats[to].posted;
        if (takes_part(t, to, call) && c->kind == COLLECTIVE_ALLREDUCE)
            serve_sum(t, c, call);
        else if (takes_part(t, to, call))
            serve_blocks(t, c, to, call);
    }
    t->calls_served++;
    pthread_cond_broadcast(&t->served);
}

static fc_status call_at_table(round_channel *channel, const round_call *c, uint8_t *present,
                               fc_error *error)
{
    seat *s = (seat *)channel;
    table *t = s->table;
    pthread_mutex_lock(&t->lock);
    uint32_t call = s->calls_made++;
    size_t bytes = s->sent_bytes[call] = bytes_sent(c, t->size, channel->rank);
    s->sent[call] = allocate(bytes);
    if (bytes > 0)
        memcpy(s->sent[call], c->send, bytes);
    s->posted = c;
    bool is_lost = !takes_part(t, channel->rank, call);
    if (!is_lost)
        serve_if_all_have_come(t, call);
    while (!is_lost && t->calls_served <= call)
        pthread_cond_wait(&t->served, &t->lock);
    pthread_mutex_unlock(&t->lock);
    for (uint32_t rank = 0; rank < t->size; rank++)
        present[rank] = takes_part(t, rank, call);
    return is_lost ? fc_fail(error, FC_DROPPED, "lost") : FC_OK;
}

static bool find_in_line(round_channel *channel, const uint8_t *is_in, uint8_t *found)
{
    for (uint32_t rank = 0; rank < channel->ranks; rank++)
        found[rank] = is_in[rank] && (rank + 1 == channel->rank || rank == channel->rank + 1);
    return true;
}

static rank_label label(round_channel *channel, uint32_t rank)
{
    (void)channel;
    rank_label out;
    snprintf(out.text, sizeof out.text, "w%u", rank);
    return out;
}

float table_value(uint32_t rank, size_t index)
{
    return (float)(fc_hash(fc_hash(1, rank), index) % 20001) / 10000 - 1;
}

table *table_new(uint32_t size, fedcomm_round asked)
{
    table *t = allocate(sizeof *t);
    t->size = size;
    pthread_mutex_init(&t->lock, NULL);
    pthread_cond_init(&t->served, NULL);
    if (security_init(NULL) != FC_OK)
        abort();
    for (uint32_t rank = 0; rank < size; rank++) {
        seat *s = &t->seats[rank];
        *s = (seat){.channel = {size, rank, call_at_table, find_in_line, label},
                    .table = t,
                    .doubles = {rank, -1e9 * rank, 1e-3},
                    .counter = 100 * (int64_t)rank,
                    .asked = asked,
                    .lost_in = NEVER};
        s->asked.weight = rank + 1;
        for (size_t i = 0; i < VALUES; i++)
            s->floats[i] = table_value(rank, i);
    }
    return t;
}

static void forget_calls(table *t)
{
    t->calls_served = 0;
    for (seat *s = t->seats; s < t->seats + t->size; s++) {
        while (s->calls_made > 0)
            free(s->sent[--s->calls_made]);
    }
}

void table_free(table *t)
{
    forget_calls(t);
    for (seat *s = t->seats; s < t->seats + t->size; s++)
        keepsakes_free(&s->kept);
    free(t);
}

void seat_run(seat *s)
{
    const fedcomm_tensor tensors[] = {
        {.name = "floats", s->floats, s->floats, VALUES, FEDCOMM_F32},
        {.name = "doubles", s->doubles, s->doubles, FC_COUNT(s->doubles), FEDCOMM_F64},
        {.name = "counter", &s->counter, &s->counter, 1, FEDCOMM_I64}};
    fedcomm_round asked = s->asked;
    asked.tensors = tensors;
    asked.tensor_count = FC_COUNT(tensors);
    round_input input;
    s->error.status = FC_OK;
    if (round_input_read(&input, &asked, s->table->kind, 0, 0, &s->error) == FC_OK) {
        round_state r = {
            .channel = &s->channel, .kept = &s->kept, .input = s->is_late ? NULL : &input};
        round_run(&r);
        round_deliver(&r, &input, &s->error);
        memcpy(s->outcomes, r.outcomes, r.ranks);
        round_free(&r);
    }
    model_free(&input.model);
}

static void *take_seat(void *s)
{
    seat_run(s);
    return NULL;
}

void table_run(table *t)
{
    pthread_t threads[MOST_SEATS];
    uint32_t size = t->size;
    forget_calls(t);
    t->rounds++;
    for (uint32_t rank = 0; rank < size; rank++) {
        if (pthread_create(&threads[rank], NULL, take_seat, &t->seats[rank]) != 0)
            abort();
    }
    for (uint32_t rank = 0; rank < size; rank++)
        pthread_join(threads[rank], NULL);
}
