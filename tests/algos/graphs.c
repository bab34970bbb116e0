#include "graphs.h"

#include <stdio.h>

#include "base/array.h"
#include "base/random.h"
#include "testing.h"

static void add_node(graph *g, node_role role)
{
    char name[32];
    if (role == ROLE_WORKER)
        snprintf(name, sizeof name, "w%u", g->worker_count);
    else
        snprintf(name, sizeof name, "%s%u", role_name(role), g->node_count);
    fc_error error;
    assert_ok(graph_add_node(g, name, role, &error), error);
}

static void join(graph *g, uint32_t a, uint32_t b, double bandwidth, double latency)
{
    fc_error error;
    assert_ok(graph_join(g, a, b, bandwidth, latency, &error), error);
}

static double random_rate(fc_random *random)
{
    static const double megabits[] = {10, 25, 50, 100, 100, 200, 400, 1000};
    return megabits[fc_random_below(random, FC_COUNT(megabits))] * 1e6 / 8;
}

static void join_at_random(graph *g, uint32_t a, uint32_t b, graph_recipe recipe, fc_random *random)
{
    double latency = recipe.latencies ? fc_random_below(random, 21) * 1e-3 : 0;
    join(g, a, b, random_rate(random), latency);
    if (recipe.one_way_rates)
        g->links[g->link_count - 1].bandwidth = random_rate(random);
}

static bool are_joined(const graph *g, uint32_t a, uint32_t b)
{
    for (size_t i = 0; i < g->link_count; i++) {
        if (g->links[i].from == a && g->links[i].to == b)
            return true;
    }
    return false;
}

static void add_shuffled_nodes(graph *g, graph_recipe recipe, fc_random *random)
{
    uint32_t left[] = {[ROLE_WORKER] = recipe.workers,
                       [ROLE_AGGREGATOR] = recipe.aggregators,
                       [ROLE_RELAY] = recipe.relays,
                       [ROLE_SWITCH] = recipe.switches};
    uint32_t total = recipe.workers + recipe.aggregators + recipe.relays + recipe.switches;
    for (; total > 0; total--) {
        uint32_t pick = fc_random_below(random, total);
        node_role role = ROLE_WORKER;
        for (; role < ROLE_SWITCH && pick >= left[role]; role++)
            pick -= left[role];
        left[role]--;
        add_node(g, role);
        if (recipe.caps && role != ROLE_SWITCH && fc_random_below(random, 3) == 0)
            g->nodes[g->node_count - 1].bandwidth = random_rate(random);
    }
}

graph random_graph(graph_recipe recipe, uint64_t seed)
{
    fc_random random = {fc_mix(seed)};
    graph g = {0};
    add_shuffled_nodes(&g, recipe, &random);
    for (uint32_t n = 1; n < g.node_count; n++)
        join_at_random(&g, n, fc_random_below(&random, n), recipe, &random);
    for (uint32_t i = 0; i < recipe.extra_links; i++) {
        uint32_t a = fc_random_below(&random, g.node_count);
        uint32_t b = fc_random_below(&random, g.node_count);
        if (a != b && !are_joined(&g, a, b))
            join_at_random(&g, a, b, recipe, &random);
    }
    return g;
}

static uint32_t none_or_a_few(fc_random *random)
{
    return fc_random_below(random, 2) ? 1 + fc_random_below(random, 3) : 0;
}

graph_recipe random_recipe(uint32_t workers, uint64_t seed)
{
    fc_random random = {fc_mix(~seed)};
    graph_recipe recipe = {.workers = workers};
    recipe.aggregators = none_or_a_few(&random);
    recipe.relays = none_or_a_few(&random);
    recipe.switches = none_or_a_few(&random);
    recipe.extra_links = fc_random_below(&random, 2 * workers + 1);
    recipe.caps = fc_random_below(&random, 2);
    recipe.one_way_rates = fc_random_below(&random, 2);
    recipe.latencies = fc_random_below(&random, 2);
    return recipe;
}

graph mesh_graph(uint32_t workers)
{
    graph g = {0};
    for (uint32_t n = 0; n < workers; n++)
        add_node(&g, ROLE_WORKER);
    return g;
}

graph line_graph(uint32_t workers, double bandwidth, double latency)
{
    graph g = mesh_graph(workers);
    for (uint32_t n = 1; n < workers; n++)
        join(&g, n - 1, n, bandwidth, latency);
    return g;
}

graph ring_graph(uint32_t workers, double bandwidth, double latency)
{
    graph g = line_graph(workers, bandwidth, latency);
    if (workers > 2)
        join(&g, workers - 1, 0, bandwidth, latency);
    return g;
}

graph star_graph(uint32_t workers, node_role hub, double bandwidth, double latency)
{
    graph g = mesh_graph(workers);
    fc_error error;
    assert_ok(graph_add_node(&g, "hub", hub, &error), error);
    for (uint32_t n = 0; n < workers; n++)
        join(&g, n, workers, bandwidth, latency);
    return g;
}
