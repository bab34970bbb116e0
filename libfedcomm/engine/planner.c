#include "libfedcomm/engine/planner.h"

#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

bool planner_init(planner *p, const network *net, bool may_search, const atomic_bool *stop)
{
    *p = (planner){.net = net, .selector = selector_new(net, stop), .may_search = may_search};
    return p->selector != NULL;
}

void planner_free(planner *p)
{
    selector_free(p->selector);
    seen_free(&p->shipped);
}

static fc_status decide(planner *p, plan_outcome *outcome, fc_error *error)
{
    plan_key key = outcome->key;
    uint64_t typical_bytes = ((uint64_t)3 << key.size_class) / 2;
    const plan *chosen;
    fc_status status = selector_choose(p->selector, key.kind, algorithm_from_code(key.algorithm),
                                       typical_bytes, p->may_search, &chosen, error);
    if (status != FC_OK)
        return status;
    outcome->id = chosen->serial * 2 + p->may_search;
    outcome->algorithm = chosen->algorithm;
    if (seen_has(&p->shipped, chosen->serial))
        return FC_OK;
    outcome->parts = fc_zeroed(p->net->graph->node_count, sizeof *outcome->parts);
    if (!outcome->parts)
        return fc_out_of_memory(error);
    status = parts_compile(&chosen->schedule, p->net, outcome->parts, error);
    if (status == FC_OK && !seen_add(&p->shipped, chosen->serial))
        return fc_out_of_memory(error);
    return status;
}

void planner_decide(planner *p, plan_outcome *outcome)
{
    outcome->error.status = decide(p, outcome, &outcome->error);
}

void plan_outcome_free(plan_outcome *outcome, const graph *g)
{
    for (uint32_t i = 0; outcome->parts && i < g->node_count; i++)
        part_free(&outcome->parts[i]);
    free(outcome->parts);
    outcome->parts = NULL;
}
