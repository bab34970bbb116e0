/* Packs trees in one pass, the heaviest first, into the room that the least time leaves.
 *
 * Each tree pays the prices of the proof, which keep it from wasting what is scarce, and a barrier
 * that grows as a resource runs out, which sends it where most room is left. Heavy trees take the
 * fast links, and ever lighter ones the slow links and the gaps.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "algos/tree_search.h"

typedef struct {
    const tree_search *s;
    double barrier; /* the price of taking half of the room that is left */
} filler;

static double room_on(const tree_search *s, uint32_t r)
{
    return s->least_time * s->f.capacity[r] - s->p.flow[r];
}

static double step_price(const void *context, uint32_t r, double added)
{
    const filler *fill = context;
    double left = room_on(fill->s, r) - added, least = 1e-3 * added;
    return fill->s->proof[r] +
           fill->barrier * (left > least ? added / left : (added + least - left) / least);
}

static double most_weight(const tree_search *s, const route *tree)
{
    double weight = INFINITY;
    for (uint32_t i = 0; i < tree->load_count; i++)
        weight = fmin(weight, room_on(s, tree->loads[i].resource) / tree->loads[i].share);
    return weight;
}

/* How many trees it takes to cross each scarce resource once. */
static double trees_to_cover(const tree_search *s, double typical_price)
{
    double scarce = 0;
    for (uint32_t r = 0; r < s->f.resource_count; r++)
        scarce += s->proof[r] / typical_price;
    return scarce / (2.0 * s->oracle.adder_count);
}

/* Prices the resources that have room for few more trees of this weight. */
static void try_bottleneck(tree_search *s, double weight)
{
    double aim = s->least_time;
    for (int trees = 1; trees <= 256; trees *= 4) {
        for (uint32_t r = 0; r < s->f.resource_count; r++)
            s->price[r] = aim * s->f.capacity[r] - s->p.flow[r] < trees * weight;
        tree_limit_try(s, s->price);
    }
}

void tree_fill(tree_search *s, uint64_t deadline)
{
    if (!workspace_before(&s->w, deadline))
        return;
    double typical_price = tree_search_typical_price(s, s->proof);
    double tree_cost = s->least_time * flownet_worth(&s->f, s->proof);
    double parts = 6 + 2 * trees_to_cover(s, typical_price), missing = 1, caution = 1;
    filler fill = {.s = s, .barrier = 1 * tree_cost / (2.0 * s->oracle.adder_count)};
    tree_costs costs = {.price = s->price,
                        .depth_price = 0.003 * tree_cost / s->oracle.adder_count,
                        .flow = s->p.flow,
                        .step_price = step_price,
                        .context = &fill};
    for (size_t i = 0; i < s->trees->count; i++)
        s->trees->routes[i]->weight = 0;
    memset(s->p.flow, 0, s->f.resource_count * sizeof *s->p.flow);
    while (missing * caution > 0.005 && workspace_before(&s->w, deadline)) {
        costs.weight = missing * caution / parts;
        route *tree = tree_oracle_build(&s->oracle, &costs, tree_oracle_any_root(&s->oracle));
        if (!(tree = packing_adopt(&s->p, s->trees, tree)))
            return;
        double fits = most_weight(s, tree);
        if (fits < costs.weight) {
            caution *= 0.8;
            continue;
        }
        caution = fmin(1, caution * 1.05);
        packing_add_weight(&s->p, tree, costs.weight);
        missing -= costs.weight;
    }
    try_bottleneck(s, costs.weight);
    if (missing < 1) {
        packing_recount(&s->p);
        tree_search_offer(s);
    }
    packing_restore(&s->p);
}
