#include "algos/select.h"

#include <math.h>
#include <stdlib.h>

#include "algos/check.h"
#include "algos/cut_bound.h"
#include "base/array.h"

#define NO_SERIAL UINT32_MAX

/* Ratios of predicted times. */
#define LATENCY_BOUND 2.0 /* within this of an empty call, a call is too small for a search */
#define AT_THE_BOUND                                                                               \
    1.01              /* within this of the cut bound, a plan leaves a search nothing to gain      \
                       */
#define NEAR_TIE 1.03 /* closer than the model can tell apart */

typedef enum { PLAN_UNTRIED, PLAN_MADE, PLAN_DOES_NOT_APPLY } plan_state;

typedef struct {
    plan plan;
    plan_state state;
    plan_limit limit;
    fc_error refusal; /* why it does not apply */
} candidate;

struct selector {
    const network *net;
    const atomic_bool *stop;
    candidate *candidates; /* one for each algorithm */
    size_t candidate_count;
    uint32_t next_serial;
};

selector *selector_new(const network *net, const atomic_bool *stop)
{
    size_t count;
    const algorithm *algorithms = algorithm_list(&count);
    selector *s = malloc(sizeof *s);
    candidate *candidates = fc_zeroed(count, sizeof *candidates);
    if (!s || !candidates) {
        free(s);
        free(candidates);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        task everyone = {.kind = algorithms[i].kind, .ranks = net->graph->worker_count};
        candidates[i].plan =
            (plan){.algorithm = &algorithms[i], .schedule.task = everyone, .serial = NO_SERIAL};
    }
    *s = (selector){.net = net, .stop = stop, .candidates = candidates, .candidate_count = count};
    return s;
}

void selector_free(selector *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->candidate_count; i++)
        schedule_free(&s->candidates[i].plan.schedule);
    free(s->candidates);
    free(s);
}

static fc_status check_and_price(const selector *s, plan *made, fc_error *error)
{
    fc_error fault;
    fc_status status = schedule_check(&made->schedule, s->net, &fault);
    if (status != FC_OK)
        return fc_fail(error, status, "the plan of '%s' failed its check: %s",
                       made->algorithm->name, fault.text);
    return schedule_summarise(&made->schedule, s->net, &made->cost, error);
}

/* An algorithm that does not apply is no failure here. After a failure, a later call tries anew. */
static fc_status try_candidate(const selector *s, candidate *c, bool may_search, fc_error *error)
{
    if (c->state != PLAN_UNTRIED)
        return FC_OK;
    const algorithm *algo = c->plan.algorithm;
    if (algo->searches && !may_search)
        return fc_fail(error, FC_PENDING, "the plan of '%s' needs a search", algo->name);

    plan_request request = {.net = s->net, .task = c->plan.schedule.task, .stop = s->stop};
    c->limit = (plan_limit){0};
    fc_status status = algo->plan(&request, &c->plan.schedule, &c->limit, &c->refusal);
    if (status == FC_OK) {
        status = check_and_price(s, &c->plan, error);
        c->state = status == FC_OK ? PLAN_MADE : PLAN_UNTRIED;
    } else if (status == FC_INVALID) {
        c->state = PLAN_DOES_NOT_APPLY;
        status = FC_OK;
    } else {
        fc_fail(error, status, "%s", c->refusal.text);
    }
    if (c->state != PLAN_MADE)
        schedule_free(&c->plan.schedule);
    return status;
}

static fc_status explain_refusal(const candidate *c, fc_error *error)
{
    return fc_fail(error, FC_INVALID, "'%s' does not apply: %s", c->plan.algorithm->name,
                   c->refusal.text);
}

static double seconds_for(const candidate *c, uint64_t bytes)
{
    return cost_predict(&c->plan.cost, bytes).total;
}

static bool is_in_group(const candidate *c, collective kind, bool searches)
{
    return c->plan.algorithm->kind == kind && c->plan.algorithm->searches == searches;
}

/* The cheapest of the quick algorithms, or of those that search. It is one that does not apply
 * only if none does. */
static fc_status cheapest_of_group(const selector *s, collective kind, bool searches,
                                   uint64_t bytes, bool may_search, candidate **best,
                                   fc_error *error)
{
    *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < s->candidate_count; i++) {
        candidate *c = &s->candidates[i];
        if (!is_in_group(c, kind, searches))
            continue;
        fc_status status = try_candidate(s, c, may_search, error);
        if (status != FC_OK)
            return status;
        double seconds = c->state == PLAN_MADE ? seconds_for(c, bytes) : INFINITY;
        if (!*best || seconds < least) {
            *best = c;
            least = seconds;
        }
    }
    if (*best)
        return FC_OK;
    fc_fail(error, FC_INVALID, "there is no collective number %u", (unsigned)kind);
    return FC_INVALID;
}

/* No plan is quicker than the best quick plan's empty call, plus the bytes at the cut bound. Even
 * at that bound a search may find one that is shallower. */
static fc_status search_may_gain(const selector *s, const candidate *quick, uint64_t bytes,
                                 bool *may_gain, fc_error *error)
{
    collective kind = quick->plan.algorithm->kind;
    candidate *best_when_empty;
    double bound;
    fc_status status = cheapest_of_group(s, kind, false, 0, false, &best_when_empty, error);
    if (status == FC_OK)
        status = cut_bound(s->net, kind, &bound, error);
    if (status != FC_OK)
        return status;
    double empty_call = seconds_for(best_when_empty, 0);
    predicted_time time = cost_predict(&quick->plan.cost, bytes);
    bool is_at_bound =
        time.total - time.overhead <= AT_THE_BOUND * (empty_call + (double)bytes / bound);
    bool is_shallow = quick->plan.cost.steps <= best_when_empty->plan.cost.steps;
    *may_gain = time.total > LATENCY_BOUND * empty_call && !(is_at_bound && is_shallow);
    return FC_OK;
}

/* In a near tie over a large buffer, a shallower plan is the safer bet, since fewer hosts can stall
 * it; and so is a plan that leaves more room on the busiest link. */
static bool searched_wins(const candidate *searched, const candidate *quick, uint64_t bytes)
{
    const schedule_cost *ours = &searched->plan.cost, *theirs = &quick->plan.cost;
    predicted_time time = cost_predict(ours, bytes);
    bool is_safer =
        time.transfer > time.total / 2 &&
        (ours->steps < theirs->steps || ours->bandwidth > theirs->bandwidth * AT_THE_BOUND);
    return time.total < seconds_for(quick, bytes) * (is_safer ? NEAR_TIE : 1);
}

static fc_status find_cheapest(const selector *s, collective kind, uint64_t bytes, bool may_search,
                               candidate **best, fc_error *error)
{
    fc_status status = cheapest_of_group(s, kind, false, bytes, false, best, error);
    if (status != FC_OK || (*best)->state != PLAN_MADE)
        return status;
    bool may_gain;
    status = search_may_gain(s, *best, bytes, &may_gain, error);
    if (status != FC_OK || !may_gain)
        return status;
    candidate *searched;
    status = cheapest_of_group(s, kind, true, bytes, may_search, &searched, error);
    if (status == FC_OK && searched->state == PLAN_MADE && searched_wins(searched, *best, bytes))
        *best = searched;
    return status;
}

static fc_status find_wanted(const selector *s, collective kind, const algorithm *wanted,
                             bool may_search, candidate **found, fc_error *error)
{
    for (size_t i = 0; i < s->candidate_count; i++) {
        *found = &s->candidates[i];
        if ((*found)->plan.algorithm == wanted && wanted->kind == kind)
            return try_candidate(s, *found, may_search, error);
    }
    fc_fail(error, FC_INVALID, "'%s' is no algorithm for %s", wanted->name, collective_name(kind));
    return FC_INVALID;
}

fc_status selector_choose(selector *s, collective kind, const algorithm *wanted, uint64_t bytes,
                          bool may_search, const plan **chosen, fc_error *error)
{
    candidate *best;
    fc_status status = wanted ? find_wanted(s, kind, wanted, may_search, &best, error)
                              : find_cheapest(s, kind, bytes, may_search, &best, error);
    if (status != FC_OK)
        return status;
    if (best->state != PLAN_MADE)
        return explain_refusal(best, error);
    if (best->plan.serial == NO_SERIAL)
        best->plan.serial = s->next_serial++;
    *chosen = &best->plan;
    return FC_OK;
}

const plan *selector_considered(const selector *s, collective kind, size_t i)
{
    for (const candidate *c = s->candidates; c < s->candidates + s->candidate_count; c++) {
        if (c->plan.algorithm->kind == kind && c->state == PLAN_MADE && i-- == 0)
            return &c->plan;
    }
    return NULL;
}

fc_status selector_limit(selector *s, collective kind, plan_limit *limit, fc_error *error)
{
    candidate *searched;
    fc_status status = cheapest_of_group(s, kind, true, UINT64_MAX, true, &searched, error);
    if (status != FC_OK)
        return status;
    if (searched->state != PLAN_MADE)
        return explain_refusal(searched, error);
    *limit = searched->limit;
    return FC_OK;
}
