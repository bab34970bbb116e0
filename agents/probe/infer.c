#include "agents/probe/infer.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "topology/ownership.h"

/* A link that carried nothing must not pass for one with no stated rate. */
#define LEAST_RATE 125.0
/* Whatever a host has claimed, an overlay file must be able to say it. */
#define MOST_RATE 1e17

/* Links between all pairs say no more about the paths than no links do. */
static bool hides_paths(const inquiry *q)
{
    const graph *g = q->overlay;
    if (g->link_count == 0)
        return true;
    size_t dialling = 0, nodes = g->node_count;
    for (uint32_t n = 0; n < nodes; n++) {
        if (g->nodes[n].role == ROLE_SWITCH)
            return false;
        dialling += g->nodes[n].address_count == 0;
    }
    dialling = dialling < nodes ? dialling : 0;
    size_t pairs = nodes * (nodes - 1) - dialling * (dialling - 1);
    return q->net.hop_count == pairs && g->link_count == pairs && nodes - dialling > 1;
}

static void round_rate(double *rate)
{
    parse_rate(format_rate(fmin(fmax(*rate, LEAST_RATE), MOST_RATE)).text, rate, NULL);
}

static void round_figures(const graph *given, graph *g)
{
    for (uint32_t n = 0; n < given->node_count; n++) {
        if (g->nodes[n].bandwidth > 0 && g->nodes[n].bandwidth != given->nodes[n].bandwidth)
            round_rate(&g->nodes[n].bandwidth);
    }
    for (graph_link *link = g->links; link < g->links + g->link_count; link++) {
        if (link->bandwidth > 0)
            round_rate(&link->bandwidth);
        parse_duration(format_duration(round(link->latency * 1e6) / 1e6).text, &link->latency,
                       NULL);
    }
}

fc_status probe_infer(inquiry *q, findings *out, fc_error *error)
{
    *out = (findings){0};
    if (graph_copy(q->overlay, &out->overlay, error) != FC_OK)
        return error->status;
    if (hides_paths(q))
        find_hidden_links(q, out);
    else
        fit_listed_links(q, &out->overlay);
    if (inquiry_is_well(q) && out->overlay.link_count > 0)
        fit_latencies(q, &out->overlay);
    round_figures(q->overlay, &out->overlay);
    overlay_start_revision(&out->overlay);
    *error = q->fault;
    return error->status;
}

void findings_free(findings *f)
{
    for (uint32_t i = 0; i < f->group_count; i++)
        free(f->groups[i].hosts);
    free(f->groups);
    graph_free(&f->overlay);
}
