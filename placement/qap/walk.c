#include "placement/qap/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

enum { LONGEST_TENURE = 8 }; /* in steps for each of the n */

static bool is_symmetric(const double *matrix, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            if (matrix[i * n + j] != matrix[j * n + i])
                return false;
    return true;
}

bool qap_walk_init(qap_walk *w, const qap_instance *q)
{
    size_t n = q->size;
    *w = (qap_walk){.instance = q,
                    .flow_is_symmetric = is_symmetric(q->flow, n),
                    .distance_is_symmetric = is_symmetric(q->distance, n),
                    .permutation = fc_zeroed(n, sizeof *w->permutation),
                    .changes = fc_zeroed(n * n, sizeof *w->changes),
                    .free_from = fc_zeroed(n * n, sizeof *w->free_from),
                    .scratch = fc_zeroed(2 * n, sizeof *w->scratch)};
    w->layer_count = w->flow_is_symmetric || w->distance_is_symmetric ? 1 : 2;
    bool has_memory = w->permutation && w->changes && w->free_from && w->scratch;
    for (qap_layer *layer = w->layers; layer < w->layers + w->layer_count; layer++) {
        *layer = (qap_layer){fc_zeroed(n * n, sizeof(double)), fc_zeroed(n * n, sizeof(double))};
        has_memory = has_memory && layer->flow && layer->distance;
    }
    return has_memory;
}

void qap_walk_free(qap_walk *w)
{
    for (size_t i = 0; i < FC_COUNT(w->layers); i++) {
        free(w->layers[i].flow);
        free(w->layers[i].distance);
    }
    free(w->permutation);
    free(w->changes);
    free(w->free_from);
    free(w->scratch);
    *w = (qap_walk){0};
}

static void fill_layers(qap_walk *w)
{
    const qap_instance *q = w->instance;
    const uint32_t *p = w->permutation;
    size_t n = q->size;
    bool folds_flow = !w->flow_is_symmetric && w->distance_is_symmetric;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double flow_back = q->flow[j * n + i], way_back = q->distance[p[j] * n + p[i]];
            w->layers[0].flow[i * n + j] = q->flow[i * n + j] + (folds_flow ? flow_back : 0);
            w->layers[0].distance[i * n + j] =
                q->distance[p[i] * n + p[j]] + (w->flow_is_symmetric ? way_back : 0);
            if (w->layer_count == 2) {
                w->layers[1].flow[i * n + j] = flow_back;
                w->layers[1].distance[i * n + j] = way_back;
            }
        }
    }
}

/* sums[s] += (x[r] - x[s]) * (y[s] - y[r]), for s in [first, n). Nearly all the time goes here. */
static void add_products(double *restrict sums, const double *restrict x, const double *restrict y,
                         size_t r, size_t first, size_t n)
{
    double x_r = x[r], y_r = y[r];
    for (size_t s = first; s < n; s++)
        sums[s] += (x_r - x[s]) * (y[s] - y_r);
}

/* What swapping r and s changes in the four terms between them, less what add_products made of
 * those. */
static double own_change(const qap_walk *w, size_t r, size_t s)
{
    size_t n = w->instance->size, pr = w->permutation[r], ps = w->permutation[s];
    const double *a = w->instance->flow, *b = w->instance->distance;
    double change = (a[r * n + r] - a[s * n + s]) * (b[ps * n + ps] - b[pr * n + pr]) +
                    (a[r * n + s] - a[s * n + r]) * (b[ps * n + pr] - b[pr * n + ps]);
    for (const qap_layer *layer = w->layers; layer < w->layers + w->layer_count; layer++) {
        const double *x = layer->flow, *y = layer->distance;
        change -= (x[r * n + r] - x[r * n + s]) * (y[r * n + s] - y[r * n + r]) +
                  (x[s * n + r] - x[s * n + s]) * (y[s * n + s] - y[s * n + r]);
    }
    return change;
}

/* The changes of swapping r with each from `first` on. */
static void price_swaps(qap_walk *w, size_t r, size_t first)
{
    size_t n = w->instance->size;
    double *sums = memset(w->scratch, 0, n * sizeof *sums);
    for (const qap_layer *layer = w->layers; layer < w->layers + w->layer_count; layer++)
        for (size_t k = 0; k < n; k++)
            add_products(sums, &layer->flow[k * n], &layer->distance[k * n], r, first, n);
    for (size_t s = first; s < n; s++)
        w->changes[FC_MIN(r, s) * n + FC_MAX(r, s)] = sums[s] + own_change(w, r, s);
}

static void exchange(double *a, double *b)
{
    double first = *a;
    *a = *b;
    *b = first;
}

static void make_swap(qap_walk *w, size_t r, size_t s)
{
    size_t n = w->instance->size;
    uint32_t place = w->permutation[r];
    w->permutation[r] = w->permutation[s];
    w->permutation[s] = place;
    double *x = w->scratch, *y = w->scratch + n;
    for (qap_layer *layer = w->layers; layer < w->layers + w->layer_count; layer++) {
        for (size_t k = 0; k < n; k++)
            exchange(&layer->distance[k * n + r], &layer->distance[k * n + s]);
        for (size_t k = 0; k < n; k++) {
            exchange(&layer->distance[r * n + k], &layer->distance[s * n + k]);
            x[k] = layer->flow[r * n + k] - layer->flow[s * n + k];
            y[k] = layer->distance[r * n + k] - layer->distance[s * n + k];
        }
        for (size_t u = 0; u < n; u++)
            add_products(&w->changes[u * n], x, y, u, u + 1, n);
    }
    price_swaps(w, r, 0);
    price_swaps(w, s, 0);
}

/* The best swap that is not tabu, or whose change is below `record`. It is 0 if there is none. */
static size_t choose_swap(const qap_walk *w, double record)
{
    size_t n = w->instance->size, chosen = 0;
    double least = INFINITY;
    for (size_t r = 0; r < n; r++) {
        const double *row = &w->changes[r * n];
        for (size_t s = r + 1; s < n; s++) {
            if (__builtin_expect(row[s] >= least, 1))
                continue;
            if (row[s] < record || w->free_from[r * n + w->permutation[s]] <= w->step ||
                w->free_from[s * n + w->permutation[r]] <= w->step) {
                least = row[s];
                chosen = r * n + s;
            }
        }
    }
    return chosen;
}

/* Mostly short, and now and then so long that the walk cannot circle. */
static uint64_t draw_tenure(uint32_t n, fc_random *random)
{
    double share = fc_random_unit(random);
    return 2 + (uint64_t)(share * share * share * LONGEST_TENURE * n);
}

double qap_walk_from(qap_walk *w, uint32_t *permutation, uint64_t steps, double deadline,
                     fc_random *random)
{
    uint32_t n = w->instance->size;
    memcpy(w->permutation, permutation, n * sizeof *permutation);
    fill_layers(w);
    for (size_t r = 0; r < n && clock_now() < deadline; r++)
        price_swaps(w, r, r + 1);
    double above_best = 0;
    w->step += LONGEST_TENURE * n + 2;
    for (uint64_t i = 0; i < steps && (i % 8 != 0 || clock_now() < deadline); i++, w->step++) {
        size_t chosen = choose_swap(w, -above_best), r = chosen / n, s = chosen % n;
        if (chosen == 0)
            continue;
        above_best += w->changes[chosen];
        w->free_from[r * n + w->permutation[r]] = w->step + draw_tenure(n, random);
        w->free_from[s * n + w->permutation[s]] = w->step + draw_tenure(n, random);
        make_swap(w, r, s);
        if (above_best < 0) {
            above_best = 0;
            memcpy(permutation, w->permutation, n * sizeof *permutation);
        }
    }
    return qap_cost(w->instance, permutation);
}
