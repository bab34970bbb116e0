/* Looks up the nodes that a job names, and makes its problem. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/suggest.h"
#include "placement/job/patterns.h"
#include "placement/problem/stages.h"
#include "topology/mistake.h"

static bool is_meant(const graph *g, uint32_t node, const char *pattern)
{
    return g->nodes[node].role != ROLE_SWITCH && job_matches(pattern, g->nodes[node].name);
}

static fc_status check_known(const graph *g, const char *pattern, const mistakes *report,
                             uint32_t line)
{
    suggestion close = {.word = pattern};
    for (uint32_t n = 0; n < g->node_count; n++)
        if (is_meant(g, n, pattern))
            return FC_OK;
    for (uint32_t rank = 0; rank < g->worker_count; rank++)
        suggestion_offer(&close, g->nodes[g->workers[rank]].name);
    if (close.best)
        return MISTAKE(report, line, "the overlay has no host '%.60s'; did you mean '%.60s'?",
                       pattern, close.best);
    return MISTAKE(report, line, "the overlay has no host '%.60s'; name one of its workers",
                   pattern);
}

fc_status place_describe_nodes(const job_spec *spec, const graph *g, place_node *nodes,
                               fc_error *error)
{
    for (uint32_t n = 0; n < g->node_count; n++)
        nodes[n] = (place_node){1, INFINITY, g->nodes[n].role == ROLE_WORKER};
    for (size_t i = 0; i < spec->offer_count; i++) {
        const job_offer *o = &spec->offers[i];
        if (check_known(g, o->nodes, &(mistakes){spec->source, error}, o->line) != FC_OK)
            return FC_CONFIG;
        for (uint32_t rank = 0; rank < g->worker_count; rank++) {
            place_node *node = &nodes[g->workers[rank]];
            if (!is_meant(g, g->workers[rank], o->nodes))
                continue;
            node->speed = o->speed >= 0 ? o->speed : node->speed;
            node->memory = o->memory >= 0 ? o->memory : node->memory;
            node->slots = o->slots != JOB_UNSTATED ? o->slots : node->slots;
        }
    }
    return FC_OK;
}

static fc_status bar_by_pins(place_problem *p, const job_spec *spec, const graph *g, uint32_t t,
                             fc_error *error)
{
    const job_task *pinned = &spec->tasks[t];
    bool *row = &p->is_barred[(size_t)t * p->node_count];
    if (pinned->pin_count == 0)
        return FC_OK;
    for (uint32_t earlier = t; earlier-- > 0;) {
        if (spec->tasks[earlier].pin_count > 0 &&
            spec->tasks[earlier].first_pin == pinned->first_pin) {
            memcpy(row, &p->is_barred[(size_t)earlier * p->node_count], p->node_count);
            return FC_OK;
        }
    }
    memset(row, true, p->node_count);
    for (uint32_t i = 0; i < pinned->pin_count; i++) {
        const job_pin *pin = &spec->pins[pinned->first_pin + i];
        if (check_known(g, pin->nodes, &(mistakes){spec->source, error}, pin->line) != FC_OK)
            return FC_CONFIG;
        for (uint32_t n = 0; n < p->node_count; n++)
            row[n] &= !is_meant(g, p->hosts[n], pin->nodes);
    }
    return FC_OK;
}

static void bar_all_but_kept(place_problem *p, const uint32_t *kept)
{
    for (uint32_t t = 0; t < p->task_count; t++)
        for (uint32_t n = 0; kept[t] != NO_NODE && n < p->node_count; n++)
            p->is_barred[(size_t)t * p->node_count + n] |= p->hosts[n] != kept[t];
}

static void fill_nodes(place_problem *p, const graph *g, const place_node *offered)
{
    for (uint32_t host = 0, n = 0; host < g->node_count; host++) {
        if (offered[host].slots == 0)
            continue;
        p->hosts[n] = host;
        p->node_memory[n] = offered[host].memory;
        p->first_slot[n + 1] = p->first_slot[n] + FC_MIN(offered[host].slots, p->task_count);
        p->paths[(size_t)p->node_count * p->node_count + n].seconds_per_byte =
            (float)(1 / offered[host].speed);
        n++;
    }
}

static void fill_tasks(place_problem *p, const job_spec *spec)
{
    job_flow *next = p->flows;
    for (size_t i = 0; i < spec->flow_count; i++)
        *next++ = spec->flows[i];
    for (uint32_t t = 0; t < p->task_count; t++) {
        p->task_memory[t] = spec->tasks[t].memory;
        if (spec->tasks[t].compute > 0)
            *next++ = (job_flow){t, t, spec->phase_count, spec->tasks[t].compute, 0};
    }
    problem_index_flows(p);
}

static fc_status offer_nodes(const job_spec *spec, const graph *g, const bool *is_closed,
                             place_node *offered, uint32_t *with_slots, fc_error *error)
{
    fc_status status = place_describe_nodes(spec, g, offered, error);
    if (status != FC_OK)
        return status;
    *with_slots = 0;
    for (uint32_t n = 0; n < g->node_count; n++) {
        offered[n].slots = is_closed && is_closed[n] ? 0 : offered[n].slots;
        *with_slots += offered[n].slots > 0;
    }
    if (*with_slots > PLACE_MAX_NODES)
        return MISTAKE(&(mistakes){spec->source, error}, 0,
                       "%u nodes have slots, and the most is %d; give some 'slots: 0'", *with_slots,
                       PLACE_MAX_NODES);
    return FC_OK;
}

fc_status place_check_size(const job_spec *spec, const graph *g, fc_error *error)
{
    uint32_t with_slots;
    place_node *offered = fc_zeroed(g->node_count, sizeof *offered);
    fc_status status = offered ? job_check_patterns(spec, g, error) : fc_out_of_memory(error);
    if (status == FC_OK)
        status = offer_nodes(spec, g, NULL, offered, &with_slots, error);
    free(offered);
    return status;
}

static fc_status lay_out(place_problem *p, const job_spec *spec, const graph *g,
                         const bool *is_closed, place_node *offered, fc_error *error)
{
    fc_status status = offer_nodes(spec, g, is_closed, offered, &p->node_count, error);
    if (status != FC_OK)
        return status;
    for (uint32_t t = 0; t < spec->task_count; t++)
        p->flow_count += spec->tasks[t].compute > 0;
    p->phase_count += p->flow_count > spec->flow_count;
    if (!problem_allocate(p))
        return fc_out_of_memory(error);
    fill_nodes(p, g, offered);
    fill_tasks(p, spec);
    return FC_OK;
}

fc_status problem_from_job(const job_spec *spec, const network *net, const place_limits *limits,
                           place_problem *out, fc_error *error)
{
    const graph *g = net->graph;
    *out = (place_problem){.task_count = spec->task_count,
                           .flow_count = (uint32_t)spec->flow_count,
                           .phase_count = spec->phase_count};
    place_node *offered = fc_zeroed(g->node_count, sizeof *offered);
    if (!offered)
        return fc_out_of_memory(error);
    fc_status status = lay_out(out, spec, g, limits ? limits->is_closed : NULL, offered, error);
    free(offered);
    for (uint32_t t = 0; t < spec->task_count && status == FC_OK; t++)
        status = bar_by_pins(out, spec, g, t, error);
    if (status == FC_OK && limits && limits->kept)
        bar_all_but_kept(out, limits->kept);
    if (status == FC_OK)
        status = problem_fit(out, spec, g, error);
    return status == FC_OK ? problem_trace_paths(out, net, error) : status;
}
