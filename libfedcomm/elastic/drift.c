#include "libfedcomm/elastic/drift.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/order.h"

/* Shares of the believed rate. A network that is slow all over needs no other plan, so the first is
 * also taken of what is usual in the round. */
#define SLOW 0.6
#define FILLED 0.8
#define OUTDONE 1.1
#define FAR_OUTDONE 2.0
#define ROOMY 8.0
#define USUAL_QUANTILE 0.75
#define STANDING 0.5 /* of a link's active time; jitter leaves a backlog only now and then */

#define LEAST_HELD 0.1    /* seconds; less may be a busy processor */
#define LEAST_BYTES 100e3 /* on some link, for a round to tell anything */
#define LEAST_RAISE 4.0
enum { FIRST_PATIENCE = 3, MOST_PATIENCE = 512, TRIAL_ROUNDS = 3, MOST_FOUND = 16 };
enum { BLIND_PATIENCE = 64 }; /* times the usual, for a link that never shows room */

typedef struct {
    double bytes, longest_held, longest_queued;
    double held, queued; /* sums of each hop's seconds times its bytes */
} resource_load;

fc_status drift_init(drift *d, const graph *g, fc_error *error)
{
    fc_status status = network_build(g, &d->net, error);
    d->loads = fc_zeroed(d->net.hop_count, sizeof *d->loads);
    d->histories = fc_zeroed(d->net.resource_count, sizeof *d->histories);
    return status != FC_OK || (d->loads && d->histories) ? status : fc_out_of_memory(error);
}

void drift_free(drift *d)
{
    network_free(&d->net);
    free(d->loads);
    free(d->histories);
    *d = (drift){0};
}

void drift_note(drift *d, uint32_t from, uint32_t to, link_load load)
{
    uint32_t found = to < d->net.graph->node_count ? network_find_hop(&d->net, from, to) : NO_HOP;
    if (load.backlog_seconds >= STANDING * load.active_seconds)
        load.held_seconds = fmax(load.held_seconds, load.backlog_seconds);
    if (found != NO_HOP)
        d->loads[found] = load;
}

static void add_up(const drift *d, resource_load *totals)
{
    const network *net = &d->net;
    memset(totals, 0, net->resource_count * sizeof *totals);
    for (uint32_t h = 0; h < net->hop_count; h++) {
        for (uint32_t i = 0; d->loads[h].bytes > 0 && i < net->hops[h].use_count; i++) {
            const resource_use *use = hop_use(net, &net->hops[h], i);
            double bytes = (double)d->loads[h].bytes * use->share;
            totals[use->resource].bytes += bytes;
            totals[use->resource].longest_held =
                FC_MAX(totals[use->resource].longest_held, d->loads[h].held_seconds);
            totals[use->resource].longest_queued =
                FC_MAX(totals[use->resource].longest_queued, d->loads[h].queued_seconds);
            totals[use->resource].held += bytes * d->loads[h].held_seconds;
            totals[use->resource].queued += bytes * d->loads[h].queued_seconds;
        }
    }
}

/* If it is what held its hops back, the most that its rate can be, as a share of the believed one.
 */
static double bound_of(const drift *d, const resource_load *totals, uint32_t r)
{
    return totals[r].bytes / totals[r].longest_held / d->net.resources[r].capacity;
}

/* The same from its queue. This shows sooner, but jitter passes for a queue, so it accuses nobody.
 */
static double estimate_of(const drift *d, const resource_load *totals, uint32_t r)
{
    const resource_load *t = &totals[r];
    return t->queued > 0 ? t->bytes * t->bytes / t->queued / d->net.resources[r].capacity
                         : INFINITY;
}

/* Of the busiest thing on the hop's way, and at most 1. */
static double bound_of_hop(const drift *d, const resource_load *totals, uint32_t h)
{
    const network *net = &d->net;
    double busiest = 0, held = d->loads[h].held_seconds;
    for (uint32_t i = 0; i < net->hops[h].use_count; i++) {
        uint32_t r = hop_use(net, &net->hops[h], i)->resource;
        busiest = FC_MAX(busiest, totals[r].bytes / net->resources[r].capacity);
    }
    return held < LEAST_HELD ? 1 : fmin(busiest / held, 1);
}

/* In which anything moved. */
static double seconds_of_round(const drift *d)
{
    double seconds = LEAST_HELD;
    for (uint32_t h = 0; h < d->net.hop_count; h++)
        seconds = FC_MAX(seconds, d->loads[h].active_seconds);
    return seconds;
}

static double use_of(const drift *d, const resource_load *totals, uint32_t r, double seconds)
{
    return totals[r].bytes / d->net.resources[r].capacity / seconds;
}

/* A host that is short of processor time holds its links back too, and they may be far from full.
 * If the plan's own bottleneck is kept busy all the same, nothing is to be gained. */
static bool keeps_to_plan(const drift *d, const resource_load *totals)
{
    double seconds = seconds_of_round(d);
    for (uint32_t r = 0; r < d->net.resource_count; r++) {
        if (use_of(d, totals, r, seconds) >= SLOW)
            return true;
    }
    return false;
}

/* Forgets the waiting that the plan accounts for, and returns the usual bound. */
static double excuse_hops(drift *d, const resource_load *totals, double *bounds)
{
    size_t used = 0;
    for (uint32_t h = 0; h < d->net.hop_count; h++) {
        if (d->loads[h].bytes > 0)
            bounds[used++] = bound_of_hop(d, totals, h);
    }
    qsort(bounds, used, sizeof *bounds, order_doubles);
    double usual = bounds[(size_t)((double)used * USUAL_QUANTILE)];
    bool is_on_time = keeps_to_plan(d, totals);
    for (uint32_t h = 0; h < d->net.hop_count; h++) {
        if (is_on_time || bound_of_hop(d, totals, h) >= SLOW * usual)
            d->loads[h].held_seconds = 0;
    }
    return usual;
}

/* The waiting of the hops that cross it has its cause now. */
static void explain(drift *d, uint32_t slow)
{
    const network *net = &d->net;
    for (uint32_t h = 0; h < net->hop_count; h++) {
        for (uint32_t i = 0; i < net->hops[h].use_count; i++) {
            if (hop_use(net, &net->hops[h], i)->resource == slow)
                d->loads[h].held_seconds = 0;
        }
    }
}

static speed belief_of(const drift *d, const speed_list *believed, uint32_t r)
{
    const resource *at = &d->net.resources[r];
    const speed *known = speeds_find(believed, at->from, at->to);
    return known ? *known : (speed){at->from, at->to, 1, FIRST_PATIENCE, false};
}

/* A belief is a bound from above. What the link carried when the plan was new may be closer, and
 * only that shows a recovery if a queue at another link hides its room. */
static double ceiling_of(const drift *d, uint32_t r)
{
    double early = d->histories[r].early_use;
    return early >= SLOW ? fmin(early, 1) : 1;
}

/* A slowed link has room if it has carried more than it was believed to, or all that and met no
 * queue. Returns about how many times its believed rate; 0 if nothing shows. */
static double room_of(const drift *d, const resource_load *totals, uint32_t r, double use)
{
    double estimate = use >= FILLED ? estimate_of(d, totals, r) : 0;
    return use >= OUTDONE * ceiling_of(d, r) ? fmax(estimate, ROOMY) : estimate;
}

static bool raise_the_roomy(drift *d, const resource_load *totals, const speed_list *believed,
                            speed_list *changes)
{
    double seconds = seconds_of_round(d);
    for (uint32_t r = 0; believed->count > 0 && r < d->net.resource_count; r++) {
        speed s = belief_of(d, believed, r);
        double use = use_of(d, totals, r, seconds), room = room_of(d, totals, r, use);
        if (d->rounds <= TRIAL_ROUNDS)
            d->histories[r].early_use = fmax(d->histories[r].early_use, use);
        uint32_t *calm = &d->histories[r].calm_rounds;
        /* The plan for a guess fills other links too, and their queues hide what room is left. */
        *calm = room >= ROOMY || (s.is_guess && use >= FILLED) ? *calm + 1 : 0;
        /* What it has carried is no guess. Only a link that has let a try down must still wait. */
        bool is_proven = use >= FAR_OUTDONE && s.patience == FIRST_PATIENCE;
        bool is_due = *calm >= s.patience || d->rounds >= (uint64_t)s.patience * BLIND_PATIENCE;
        if (s.share >= 1 || !(is_proven || is_due))
            continue;
        s.share = fmin(s.share * fmax(fmax(room / LEAST_RAISE, LEAST_RAISE), use), 1);
        s.is_guess = true;
        if (!speeds_put(changes, s))
            return false;
    }
    return true;
}

/* If it had been slow before, and is so from the start of this plan, it was wrongly raised, and the
 * next try waits longer. */
static bool lower(const drift *d, uint32_t r, double share, const speed_list *believed,
                  speed_list *changes)
{
    speed s = belief_of(d, believed, r);
    bool was_tried = d->rounds <= TRIAL_ROUNDS && speeds_find(believed, s.from, s.to);
    s.share *= share;
    s.is_guess = false;
    s.patience = was_tried ? FC_MIN(2 * s.patience, MOST_PATIENCE) : FIRST_PATIENCE;
    return speeds_put(changes, s);
}

/* The two directions of a link often slow down together, and lockstep lets only one fill up. */
static bool lower_both_ways(const drift *d, const resource_load *totals, uint32_t r, double usual,
                            const speed_list *believed, speed_list *changes)
{
    const resource *at = &d->net.resources[r];
    uint32_t back =
        at->kind == RESOURCE_LINK ? network_find_link(&d->net, at->to, at->from) : NO_RESOURCE;
    double share_back = back == NO_RESOURCE ? 1 : estimate_of(d, totals, back) / usual;
    return lower(d, r, fmin(bound_of(d, totals, r), estimate_of(d, totals, r)) / usual, believed,
                 changes) &&
           (share_back >= SLOW || lower(d, back, share_back, believed, changes));
}

/* How much waiting it would account for; far less if some of what crosses it meets no queue. */
static double guilt_of(const resource_load *t)
{
    double longest = fmax(t->longest_held, t->longest_queued);
    double queued = t->held > 0 ? fmax(t->queued, t->held) / (t->bytes * longest) : 0;
    return t->held * queued * queued;
}

/* It blames whatever accounts for most of the waiting, and then looks at the rest. One round may be
 * a peer that paused, so it takes two. */
static bool lower_the_slow(drift *d, resource_load *totals, double usual,
                           const speed_list *believed, speed_list *changes)
{
    uint32_t slow[MOST_FOUND], count = 0;
    for (; count < MOST_FOUND; count++) {
        uint32_t worst = 0;
        add_up(d, totals);
        for (uint32_t r = 1; r < d->net.resource_count; r++)
            worst = guilt_of(&totals[r]) > guilt_of(&totals[worst]) ? r : worst;
        if (totals[worst].held == 0)
            break;
        if (d->histories[worst].was_slow &&
            !lower_both_ways(d, totals, worst, usual, believed, changes))
            return false;
        slow[count] = worst;
        explain(d, worst);
    }
    for (uint32_t r = 0; r < d->net.resource_count; r++)
        d->histories[r].was_slow = false;
    for (uint32_t i = 0; i < count; i++)
        d->histories[slow[i]].was_slow = true;
    return true;
}

static bool tells_anything(const drift *d)
{
    for (uint32_t h = 0; h < d->net.hop_count; h++) {
        if ((double)d->loads[h].bytes >= LEAST_BYTES)
            return true;
    }
    return false;
}

bool drift_judge(drift *d, const speed_list *believed, speed_list *changes)
{
    resource_load *totals = fc_zeroed(d->net.resource_count, sizeof *totals);
    double *bounds = fc_zeroed(d->net.hop_count, sizeof *bounds);
    bool has_memory = totals && bounds;
    if (has_memory && tells_anything(d)) {
        d->rounds++;
        add_up(d, totals);
        has_memory = raise_the_roomy(d, totals, believed, changes) &&
                     lower_the_slow(d, totals, excuse_hops(d, totals, bounds), believed, changes);
    }
    memset(d->loads, 0, d->net.hop_count * sizeof *d->loads);
    free(totals);
    free(bounds);
    return has_memory;
}
