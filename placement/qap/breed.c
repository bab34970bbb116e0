/* A small population of tabu-searched permutations. A child keeps what its parents agree on, which
 * crosses the deep valleys of structured instances that one long walk stays in. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "placement/qap/walk.h"

enum { POPULATION = 12, PATIENCE = 6 * POPULATION, LONGEST_WALK = 64 };
#define UNSET UINT32_MAX

typedef struct {
    qap_walk *walk;
    uint32_t n;
    fc_random *random;
    double deadline;
    uint32_t walk_length; /* in steps for each of the n */
    uint32_t members[POPULATION][QAP_MAX_SIZE], child[QAP_MAX_SIZE];
    double costs[POPULATION];
    uint32_t *best;
    double best_cost;
} brood;

static double improve(brood *b, uint32_t *permutation)
{
    double cost =
        qap_walk_from(b->walk, permutation, b->walk_length * b->n, b->deadline, b->random);
    if (cost < b->best_cost) {
        b->best_cost = cost;
        memcpy(b->best, permutation, b->n * sizeof *permutation);
    }
    return cost;
}

static void scramble(brood *b, uint32_t *permutation, uint32_t swaps)
{
    for (uint32_t k = 0; k < swaps; k++) {
        uint32_t i = fc_random_below(b->random, b->n), j = fc_random_below(b->random, b->n);
        uint32_t place = permutation[i];
        permutation[i] = permutation[j];
        permutation[j] = place;
    }
}

static void cross(brood *b, const uint32_t *mother, const uint32_t *father)
{
    bool is_used[QAP_MAX_SIZE] = {0};
    uint32_t unused[QAP_MAX_SIZE], unused_count = 0;
    for (uint32_t i = 0; i < b->n; i++) {
        uint32_t place = fc_random_below(b->random, 2) ? mother[i] : father[i];
        place = is_used[place] ? mother[i] + father[i] - place : place;
        b->child[i] = is_used[place] ? UNSET : place;
        is_used[place] = true;
    }
    for (uint32_t place = 0; place < b->n; place++)
        if (!is_used[place])
            unused[unused_count++] = place;
    for (uint32_t i = 0; i < b->n && unused_count > 0; i++) {
        if (b->child[i] != UNSET)
            continue;
        uint32_t drawn = fc_random_below(b->random, unused_count);
        b->child[i] = unused[drawn];
        unused[drawn] = unused[--unused_count];
    }
}

/* The child competes with a member that is much like it, or else with the worst. */
static uint32_t find_rival(const brood *b)
{
    uint32_t worst = 0;
    for (uint32_t m = 0; m < POPULATION; m++) {
        uint32_t differences = 0;
        for (uint32_t i = 0; i < b->n; i++)
            differences += b->members[m][i] != b->child[i];
        if (differences <= b->n / 8)
            return m;
        worst = b->costs[m] > b->costs[worst] ? m : worst;
    }
    return worst;
}

static void evolve(brood *b)
{
    for (uint32_t m = 0; m < POPULATION && clock_now() < b->deadline; m++)
        b->costs[m] = improve(b, b->members[m]);
    for (uint32_t barren = 0; barren < PATIENCE && clock_now() < b->deadline; barren++) {
        uint32_t mother = fc_random_below(b->random, POPULATION);
        uint32_t father = (mother + 1 + fc_random_below(b->random, POPULATION - 1)) % POPULATION;
        cross(b, b->members[mother], b->members[father]);
        double record = b->best_cost, cost = improve(b, b->child);
        uint32_t rival = find_rival(b);
        if (cost < b->costs[rival]) {
            memcpy(b->members[rival], b->child, sizeof b->child);
            b->costs[rival] = cost;
            barren = cost < record ? 0 : barren / 2;
        }
    }
}

bool qap_breed(qap_walk *w, const uint32_t *starts, uint32_t count, double deadline,
               fc_random *random, uint32_t *best)
{
    brood *b = fc_zeroed(1, sizeof *b);
    if (!b)
        return false;
    b->walk = w;
    b->n = w->instance->size;
    b->random = random;
    b->deadline = deadline;
    b->best = best;
    b->best_cost = qap_cost(w->instance, best);
    for (uint32_t m = 0; m < POPULATION; m++) {
        memcpy(b->members[m], &starts[m % count * b->n], b->n * sizeof *starts);
        scramble(b, b->members[m], m < FC_MIN(count, POPULATION / 2) ? 0 : 2 * b->n);
    }
    /* A population that has settled is shaken, and walks further from then on. */
    for (b->walk_length = 2; clock_now() < deadline;) {
        evolve(b);
        b->walk_length = FC_MIN(2 * b->walk_length, LONGEST_WALK);
        for (uint32_t m = 0; m < POPULATION; m++)
            scramble(b, b->members[m], b->n);
    }
    free(b);
    return true;
}
