#include "algos/tree_descent.h"

#include <math.h>

#include "base/array.h"

enum { FIRST_TREES = 24 };
static const double FIRST_TASTE = 0.3, LAST_TASTE = 0.002;

typedef struct {
    tree_search *s;
    balance b;
    size_t count, allowed; /* trees with weight */
    double *mean_price;
} descent;

static void price_step(descent *d, double weight)
{
    const flownet *f = &d->s->f;
    for (uint32_t r = 0; r < f->resource_count; r++)
        d->s->price[r] = balance_step_price(&d->b, r, weight * f->typical_share[r]);
    f->w->work += 4 * f->resource_count;
}

/* A tree to take over `weight`, which is off the network. Chance varies its root and depth. */
static route *build_rival(descent *d, const route *old, double weight)
{
    tree_oracle *o = &d->s->oracle;
    price_step(d, weight);
    tree_costs costs = {.price = d->s->price,
                        .depth_price = ldexp(d->b.delay_price / o->adder_count,
                                             (int)fc_random_below(&o->random, 4) - 1),
                        .loaded = &d->b,
                        .weight = weight};
    uint32_t root =
        fc_random_below(&o->random, 2) ? old->words[TREE_ROOT] : tree_oracle_any_root(o);
    return packing_adopt(&d->s->p, d->s->trees, tree_oracle_build(o, &costs, root));
}

/* Replaces a tree by a better one; or a part of it, while there is room for more. */
static void rebuild(descent *d, route *old)
{
    bool room = d->count < d->allowed && old->weight * (double)d->allowed > 0.7;
    double weight = room ? old->weight / 2 : old->weight;
    balance_add_weight(&d->b, old, -weight);
    route *rival = build_rival(d, old, weight), *better = old;
    if (!rival)
        return;
    d->count -= rival != old && rival->weight > 0;
    if (balance_step_cost(&d->b, rival, weight) < balance_step_cost(&d->b, old, weight))
        better = rival;
    balance_add_weight(&d->b, better, weight);
    if (room && rival != old)
        balance_pair(&d->b, old, rival);
    d->count += (size_t)(rival != old && rival->weight > 0) - (old->weight == 0);
}

static void reweigh(descent *d, int sweeps)
{
    for (int sweep = 0; sweep < sweeps && workspace_ok(&d->s->w); sweep++) {
        balance_sweep(&d->b);
        balance_update(&d->b, 0.1);
    }
}

static void rebuild_all(descent *d, uint64_t deadline)
{
    demand *trees = d->s->trees;
    d->count = tree_search_count(d->s);
    for (size_t i = 0, count = trees->count; i < count && workspace_before(&d->s->w, deadline); i++)
        if (trees->routes[i]->weight > 0)
            rebuild(d, trees->routes[i]);
    packing_tidy(trees);
}

static void prove(descent *d)
{
    tree_search *s = d->s;
    for (uint32_t r = 0; r < s->f.resource_count; r++)
        d->mean_price[r] += 0.1 * (d->b.multiplier[r] / d->b.worth - d->mean_price[r]);
    tree_search_prove(s, d->b.multiplier);
    tree_search_prove(s, d->mean_price);
    double top = 0, sq = 0;
    for (uint32_t r = 0; r < s->f.resource_count; r++) {
        top += s->f.capacity[r] * d->mean_price[r];
        sq += s->f.capacity[r] * d->mean_price[r] * d->mean_price[r];
    }
    for (uint32_t r = 0; r < s->f.resource_count; r++)
        s->price[r] = d->mean_price[r] > 0.3 * sq / top;
    tree_search_prove(s, s->price);
}

void tree_descend(tree_search *s, double slack, uint64_t deadline)
{
    descent d = {.s = s, .allowed = FC_MIN(s->oracle.adder_count, FIRST_TREES)};
    for (size_t i = d.allowed; i < s->trees->count; i++)
        s->trees->routes[i]->weight = 0;
    packing_recount(&s->p);
    WORKSPACE_ARRAY(&s->w, d.mean_price, s->f.resource_count);
    if (!balance_init(&d.b, &s->p, 0.3, FIRST_TASTE))
        return;
    uint64_t start = s->w.work;
    double mark = INFINITY, marked_at = 0;
    for (uint32_t round = 0; !tree_search_within(s, slack) && workspace_before(&s->w, deadline);
         round++) {
        double progress =
            fmax(round / 400.0, (double)(s->w.work - start) / (double)(deadline - start));
        double left = fmax(0, 1 - progress);
        d.b.taste = LAST_TASTE + FIRST_TASTE * left * left * left * left;
        d.b.softness = 0.05 + 0.3 * left * left;
        rebuild_all(&d, deadline);
        reweigh(&d, (int)4);
        prove(&d);
        tree_search_keep_if_faster(s);
        if (progress - marked_at > 0.02 * s->least_time / (s->kept_time - s->least_time) * 0.05 ||
            progress - marked_at > 0.05) {
            if (s->kept_time - s->least_time > 0.7 * mark && d.count * 10 >= d.allowed * 8)
                d.allowed += (size_t)((double)d.allowed * 0.3) + 1;
            mark = s->kept_time - s->least_time;
            marked_at = progress;
        }
    }
    packing_restore(&s->p);
}
