#include "trainers.h"

#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

#define LOOK_SECONDS 5e-3
enum { SYNC_EVERY = 4, LARGEST = 20000, UNWRITTEN = -7 };

training *training_new(world *w)
{
    training *t = calloc(1, sizeof *t);
    assert_non_null(t);
    assert_true(w->graph->worker_count <= MOST_TRAINERS);
    t->world = w;
    w->settings.is_elastic = true;
    return t;
}

static void free_call(training_call *c)
{
    free(c->send);
    free(c->recv);
    block_release(NULL, c->call.present);
    *c = (training_call){0};
}

static void forget_calls(trainer *who)
{
    for (size_t i = 0; i < CALLS_AT_ONCE; i++)
        free_call(&who->calls[i]);
    *who = (trainer){0};
}

void training_free(training *t)
{
    world_free(t->world);
    for (size_t rank = 0; rank < MOST_TRAINERS; rank++)
        forget_calls(&t->trainers[rank]);
    free(t);
}

void training_restart(training *t, uint32_t index)
{
    world *w = t->world;
    world_crash(w, index);
    world_start(w, index);
    if (w->graph->nodes[index].role == ROLE_WORKER)
        forget_calls(&t->trainers[w->graph->nodes[index].rank]);
}

static int32_t number_for(uint64_t call_number, uint32_t rank, uint64_t position)
{
    return (int32_t)(fc_hash(call_number * MOST_TRAINERS + rank, position) % 100000);
}

static uint64_t varied_count(const descriptor *d, uint64_t longest, uint32_t from, uint32_t to)
{
    return fc_hash(from, d->collective == COLLECTIVE_ALLTOALL ? to : 0) % 3 * longest / 2;
}

/* `*block_length` becomes the room for each block. */
static descriptor describe_call(const training *t, uint64_t number, uint64_t *block_length)
{
    fc_random random = {fc_hash(t->world->seed, number)};
    uint32_t ranks = t->world->graph->worker_count;
    *block_length = 0;
    if (number % SYNC_EVERY == 0)
        return sync_descriptor;
    collective kind = (collective)fc_random_below(&random, COLLECTIVE_COUNT + 2);
    kind = kind >= COLLECTIVE_BARRIER ? COLLECTIVE_ALLREDUCE : kind;
    *block_length = fc_random_below(&random, fc_random_below(&random, 3) ? 20 : LARGEST);
    if (t->only_count) {
        kind = COLLECTIVE_ALLREDUCE;
        *block_length = t->only_count;
    }
    descriptor d = {.collective = kind,
                    .type = ELEMENT_I32,
                    .op = collective_adds(kind) ? REDUCE_SUM : REDUCE_MAX,
                    .root = collective_has_root(kind) ? fc_random_below(&random, ranks) : 0,
                    .algorithm = t->algorithm,
                    .count = *block_length};
    if ((kind == COLLECTIVE_ALLTOALL || kind == COLLECTIVE_ALLGATHER) &&
        fc_random_below(&random, 2)) {
        d.form = FORM_VARIED;
        d.count = 0;
    }
    return d;
}

static void make_call(training *t, uint32_t rank, elastic *e)
{
    world *w = t->world;
    trainer *who = &t->trainers[rank];
    training_call *c = &who->calls[who->made++ % CALLS_AT_ONCE];
    uint64_t number = e->ledger.next_number, length;
    uint32_t ranks = w->graph->worker_count;
    descriptor d = describe_call(t, number, &length);
    task all = {.kind = (collective)d.collective, .ranks = ranks, .root = d.root};
    c->length = length * ranks;
    c->send = fc_zeroed(c->length, sizeof *c->send);
    c->recv = fc_zeroed(c->length, sizeof *c->recv);
    for (size_t i = 0; i < c->length; i++) {
        c->send[i] = number_for(number, rank, i);
        c->recv[i] = UNWRITTEN;
    }
    c->call = (local_call){.asked = d,
                           .buffers = {.send = task_uses_send(&all, rank) ? c->send : NULL,
                                       .recv = task_uses_recv(&all, rank) ? c->recv : NULL},
                           .time_limit = t->time_limit};
    for (uint32_t other = 0; d.form == FORM_VARIED && other < ranks; other++) {
        c->spans[other] = (block_span){other * length, varied_count(&d, length, rank, other)};
        c->spans[ranks + other] =
            (block_span){other * length, varied_count(&d, length, other, rank)};
        c->call.buffers.send_spans = c->spans;
        c->call.buffers.recv_spans = c->spans + ranks;
    }
    world_enter(w, e->node->self);
    elastic_submit(e, &c->call);
    if (fc_random_unit(&w->random) < t->cancel_chance)
        ledger_cancel(&e->ledger, &c->call);
}

static int32_t expected_at(const training *t, const training_call *c, uint32_t rank,
                           uint32_t present, size_t i)
{
    const descriptor *d = &c->call.asked;
    uint32_t ranks = t->world->graph->worker_count;
    task all = {.kind = (collective)d->collective, .ranks = ranks, .root = d->root};
    uint64_t length = c->length / ranks, place = i / length, within = i % length;
    if (!c->call.buffers.recv || place >= collective_recv_blocks(all.kind, ranks) ||
        (d->form == FORM_VARIED && within >= c->spans[ranks + place].count))
        return UNWRITTEN;
    uint64_t position = (collective_send_blocks(all.kind, 2) > 1 ? rank * length : 0) + within;
    if (!collective_adds(all.kind)) {
        uint32_t from = collective_recv_blocks(all.kind, 2) > 1 ? (uint32_t)place : d->root;
        return present >> from & 1 ? number_for(c->call.number, from, position) : UNWRITTEN;
    }
    int32_t sum = 0;
    for (uint32_t from = 0; from < (all.kind == COLLECTIVE_SCAN ? rank + 1 : ranks); from++)
        sum += present >> from & 1 ? number_for(c->call.number, from, position) : 0;
    return sum;
}

/* Once every node has been restarted, the calls begin again from the first. */
static void follow_group(training *t, uint64_t group_id)
{
    const world *w = t->world;
    if (group_id == t->group)
        return;
    for (const host *h = w->hosts; h < w->hosts + w->graph->node_count; h++) {
        const view *v = h->state == HOST_RUNNING ? current_view(&h->elastic) : NULL;
        expect(w, !v || v->group != t->group, "%s", "two groups run at once");
    }
    memset(t->outcomes, 0, sizeof t->outcomes);
    t->last_ended = 0;
    t->group = group_id;
}

static void conclude(training *t, uint32_t rank, training_call *c, bool has_failed_alone)
{
    const world *w = t->world;
    const local_call *r = &c->call;
    outcome got = {.is_known = true, .status = r->error.status};
    for (size_t i = 0; got.status == FC_OK && i < r->present->length / sizeof(uint32_t); i++)
        got.present |= 1U << ((const uint32_t *)r->present->data)[i];
    for (size_t i = 0; i < c->length; i++)
        expect(w,
               c->send[i] == number_for(r->number, rank, i) &&
                   c->recv[i] ==
                       (got.status == FC_OK ? expected_at(t, c, rank, got.present, i) : UNWRITTEN),
               "call %" PRIu64 ", %s, is wrong in element %zu at rank %u", r->number,
               describe(&r->asked).text, i, rank);
    if (has_failed_alone && got.status != FC_OK)
        return;
    assert_true(r->number < MOST_TRAINING_CALLS);
    follow_group(t, current_view(&w->hosts[w->graph->workers[rank]].elastic)->group);
    outcome *known = &t->outcomes[r->number];
    expect(w, got.status != FC_OK || got.present >> rank & 1, "rank %u was not counted", rank);
    expect(w,
           !known->is_known ||
               ((known->status == FC_OK) == (got.status == FC_OK) && known->present == got.present),
           "call %" PRIu64 " ended with %d and %x at rank %u, and with %d and %x elsewhere",
           r->number, got.status, got.present, rank, known->status, known->present);
    t->successes += !known->is_known && got.status == FC_OK;
    t->failures += !known->is_known && got.status != FC_OK;
    t->last_ended = FC_MAX(t->last_ended, r->number + 1);
    *known = got;
}

/* Like a real trainer, it has nothing else running in a sync. */
static bool may_call(const trainer *who, const elastic *e)
{
    uint64_t running = who->made - who->ended;
    return running == 0 || (running < CALLS_AT_ONCE && e->ledger.next_number % SYNC_EVERY != 1);
}

static void train(training *t, uint32_t rank)
{
    world *w = t->world;
    trainer *who = &t->trainers[rank];
    host *h = &w->hosts[w->graph->workers[rank]];
    elastic *e = &h->elastic;
    bool is_out = h->state != HOST_RUNNING || e->node->fault.status != FC_OK;
    for (training_call *c;
         who->ended < who->made && (c = &who->calls[who->ended % CALLS_AT_ONCE])->call.done;
         who->ended++) {
        conclude(t, rank, c, is_out);
        free_call(c);
    }
    if (!is_out && e->is_open && !e->has_seat && !e->wants_seat) {
        world_enter(w, e->node->self);
        e->wants_seat = true;
    }
    while (!is_out && e->has_seat && !who->is_held_up && w->now >= who->next_call &&
           may_call(who, e)) {
        make_call(t, rank, e);
        who->next_call = w->now + (world_below(w, 2) ? 0 : world_scale(w, 1e-3, 0.4));
    }
}

static void look_after(training *t, uint32_t index)
{
    world *w = t->world;
    const host *h = &w->hosts[index];
    if (!h->elastic.engine || h->state == HOST_SILENT)
        return;
    const fc_error *fault = &h->engine.node.fault;
    if (w->graph->nodes[index].role == ROLE_WORKER)
        train(t, w->graph->nodes[index].rank);
    bool is_lost = fault->status == FC_DROPPED || fault->status == FC_NO_QUORUM;
    expect(w, fault->status == FC_OK || is_lost || h->elastic.is_over, "%s", fault->text);
    if (is_lost && t->restarts && elastic_has_left(&h->elastic))
        training_restart(t, index);
}

void training_run(training *t, double seconds)
{
    world *w = t->world;
    for (double until = w->now + seconds; w->now < until;) {
        world_run(w, LOOK_SECONDS);
        for (uint32_t i = 0; i < w->graph->node_count; i++)
            look_after(t, i);
    }
}

bool training_reaches(training *t, uint32_t present, double seconds)
{
    uint64_t next = t->last_ended;
    for (double until = t->world->now + seconds; t->world->now < until;) {
        training_run(t, LOOK_SECONDS);
        for (; next < t->last_ended; next++) {
            if (t->outcomes[next].status == FC_OK && t->outcomes[next].present == present)
                return true;
        }
    }
    return false;
}
