/* All-reduce round a ring, in one direction and in rank order.
 *
 * Idea: cut the buffer into a slice for each member. Slice k starts at member k + 1 and collects
 *   contributions until it is complete at member k (reduce-scatter), then goes round once more as a
 *   copy (all-gather). Where two neighbours in rank order are not joined, the hosts on the quickest
 *   path forward for them. Any number of ranks works; those that neither contribute nor receive are
 *   no members.
 * Cost: 2 * (p - 1) * (alpha + n / p * beta), with p members, n bytes, alpha seconds a message and
 *   beta seconds a byte, if neighbours are joined and no two share a link.
 */
#include <stdlib.h>

#include "algos/algorithm.h"
#include "algos/routes.h"
#include "base/array.h"

/* A member gets each slice once in each phase, so two steps order everything. */
enum { STEP_REDUCE, STEP_GATHER };

typedef struct {
    const network *net;
    const task *task;
    uint32_t *members; /* ranks */
    uint32_t size;
    routes paths; /* opened at the first pair that is not joined */
} ring;

/* One member's way to the next. */
typedef struct {
    uint32_t from, to;
    const uint32_t *vias;
    uint32_t via_count;
} ring_edge;

static fc_status find_edge(ring *r, uint32_t member, ring_edge *edge, fc_error *error)
{
    const uint32_t *workers = r->net->graph->workers;
    *edge = (ring_edge){.from = workers[r->members[member]],
                        .to = workers[r->members[(member + 1) % r->size]]};
    if (network_find_hop(r->net, edge->from, edge->to) != NO_HOP)
        return FC_OK;
    fc_status status =
        r->paths.search ? FC_OK : routes_open(&r->paths, r->net, ROUTES_FROM_ROOT, error);
    if (status != FC_OK)
        return status;
    routes_grow(&r->paths, edge->from, ROUTES_APART);
    status = routes_check_reach(&r->paths, edge->to, error);
    if (status == FC_OK)
        edge->vias = routes_between(&r->paths, edge->to, edge->from, &edge->via_count);
    return status;
}

/* Passes on `count` slices from `first`, wrapping round, each with all that it gets in `step`. */
static fc_status pass_on(const ring *r, const ring_edge *edge, uint32_t step, uint32_t first,
                         uint32_t count, schedule *out, fc_error *error)
{
    fc_status status = FC_OK;
    for (first %= r->size; status == FC_OK && count > 0; first = 0) {
        uint32_t run = FC_MIN(count, r->size - first);
        transfer move = {.from = edge->from,
                         .to = edge->to,
                         .slices = {.first = first, .run = run, .count = 1, .stride = run},
                         .action = step == STEP_REDUCE ? TRANSFER_ADD : TRANSFER_COPY,
                         .step = step,
                         .after = step + 1};
        status = schedule_add(out, move, edge->vias, edge->via_count, error);
        count -= run;
    }
    return status;
}

static fc_status add_member(ring *r, uint32_t member, schedule *out, fc_error *error)
{
    /* Slices that have met no contributor yet stay behind, as do those with no receiver to come. */
    uint32_t size = r->size, empty = 0, unwanted = 0;
    while (!task_contributes(r->task, r->members[(member + size - empty) % size], 0))
        empty++;
    while (unwanted < size - 1 &&
           !task_receives(r->task, r->members[(member + 1 + unwanted) % size], 0))
        unwanted++;

    ring_edge edge;
    fc_status status = find_edge(r, member, &edge, error);
    if (status == FC_OK)
        status = pass_on(r, &edge, STEP_REDUCE, member + 1, size - 1 - empty, out, error);
    if (status == FC_OK)
        status =
            pass_on(r, &edge, STEP_GATHER, member + 2 + unwanted, size - 1 - unwanted, out, error);
    return status;
}

fc_status plan_allreduce_ring(const plan_request *request, schedule *out, plan_limit *limit,
                              fc_error *error)
{
    (void)limit;
    const task *t = &request->task;
    if (!task_has_contributor(t, 0))
        return fc_fail(error, FC_INVALID, "no rank contributes");
    ring r = {.net = request->net, .task = t, .members = fc_zeroed(t->ranks, sizeof(uint32_t))};
    if (!r.members)
        return fc_out_of_memory(error);
    for (uint32_t rank = 0; rank < t->ranks; rank++) {
        if (task_contributes(t, rank, 0) || task_receives(t, rank, 0))
            r.members[r.size++] = rank;
    }
    fc_status status = schedule_cut(out, 0, NULL, r.size, error);
    for (uint32_t member = 0; status == FC_OK && r.size > 1 && member < r.size; member++)
        status = add_member(&r, member, out, error);
    routes_close(&r.paths);
    free(r.members);
    return status;
}
