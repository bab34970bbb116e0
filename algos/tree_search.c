#include "algos/tree_search.h"

#include <math.h>
#include <string.h>

double tree_search_prove(tree_search *s, const double *price)
{
    double cost = tree_oracle_least_cost(&s->oracle, price);
    for (size_t i = 0; !s->oracle.exact && i < s->trees->count; i++)
        cost = fmin(cost, route_cost(s->trees->routes[i], price));
    double worth = flownet_worth(&s->f, price);
    if (cost > s->least_time * worth) {
        s->least_time = cost / worth;
        memcpy(s->proof, price, s->f.resource_count * sizeof *price);
    }
    return cost;
}

size_t tree_search_count(const tree_search *s)
{
    size_t count = 0;
    for (size_t i = 0; i < s->trees->count; i++)
        count += s->trees->routes[i]->weight > 0;
    return count;
}

void tree_search_keep(tree_search *s)
{
    s->kept_time = packing_time(&s->p);
    packing_keep(&s->p);
    if (s->oracle.exact || s->least_time == 0)
        return;
    /* An estimate must give way to trees that the oracle had missed when it was made. */
    double worth = flownet_worth(&s->f, s->proof);
    for (size_t i = 0; i < s->trees->count; i++)
        s->least_time = fmin(s->least_time, route_cost(s->trees->routes[i], s->proof) / worth);
}

void tree_search_keep_if_faster(tree_search *s)
{
    if (packing_time(&s->p) < s->kept_time)
        tree_search_keep(s);
}
