#include "topology/fabric.h"

#include <stdlib.h>

#include "base/array.h"
#include "topology/hops.h"

static fc_status fabric_start(const graph *g, size_t arc_room, fabric *out, fc_error *error)
{
    *out = (fabric){.graph = g, .addressed = graph_has_addresses(g)};
    if (arc_room > NETWORK_MAX_HOPS)
        return fc_fail(error, FC_CONFIG,
                       "the overlay has %zu one-way links, and at most %d can be planned for; "
                       "list fewer links",
                       arc_room, NETWORK_MAX_HOPS);
    out->arcs = fc_zeroed(arc_room, sizeof *out->arcs);
    out->first_arc = fc_zeroed((size_t)g->node_count + 1, sizeof *out->first_arc);
    if (out->arcs && out->first_arc)
        return FC_OK;
    fabric_free(out);
    return fc_out_of_memory(error);
}

static void index_arcs(fabric *f)
{
    uint32_t arc = 0;
    for (uint32_t n = 0; n <= f->graph->node_count; n++) {
        while (arc < f->arc_count && f->arcs[arc].from < n)
            arc++;
        f->first_arc[n] = arc;
    }
}

/* Rails are ordered by rate too, so that their sum does not depend on the order in the file. */
static int compare_arcs(const void *left, const void *right)
{
    const fabric_arc *a = left, *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return (a->capacity > b->capacity) - (a->capacity < b->capacity);
}

static void merge_rails(fabric *f)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < f->arc_count; i++) {
        const fabric_arc *arc = &f->arcs[i];
        if (kept == 0 || f->arcs[kept - 1].from != arc->from || f->arcs[kept - 1].to != arc->to) {
            f->arcs[kept++] = *arc;
            continue;
        }
        fabric_arc *merged = &f->arcs[kept - 1];
        merged->rails++;
        merged->capacity += arc->capacity;
        merged->latency = FC_MAX(merged->latency, arc->latency);
    }
    f->arc_count = kept;
    index_arcs(f);
}

static void drop_one_way_arcs(fabric *f)
{
    for (uint32_t i = 0; i < f->arc_count; i++)
        if (fabric_find_arc(f, f->arcs[i].to, f->arcs[i].from) == NO_ARC)
            f->arcs[i].rails = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < f->arc_count; i++)
        if (f->arcs[i].rails > 0)
            f->arcs[kept++] = f->arcs[i];
    f->arc_count = kept;
    index_arcs(f);
}

fc_status fabric_build(const graph *g, fabric *out, fc_error *error)
{
    fc_status status = fabric_start(g, g->link_count, out, error);
    if (status != FC_OK)
        return status;
    for (size_t i = 0; i < g->link_count; i++) {
        const graph_link *link = &g->links[i];
        double capacity = link->bandwidth > 0 ? link->bandwidth : GRAPH_DEFAULT_BANDWIDTH;
        out->arcs[out->arc_count++] =
            (fabric_arc){link->from, link->to, 1, capacity, link->latency};
    }
    qsort(out->arcs, out->arc_count, sizeof *out->arcs, compare_arcs);
    merge_rails(out);
    drop_one_way_arcs(out);
    return FC_OK;
}

static bool in_mesh(const fabric *f, uint32_t from, uint32_t to)
{
    return from != to && !fabric_is_switch(f, from) && !fabric_is_switch(f, to) &&
           fabric_can_dial(f, from, to);
}

static size_t count_mesh_arcs(const graph *g, uint32_t first, uint32_t end)
{
    const fabric f = {.graph = g, .addressed = graph_has_addresses(g)};
    size_t hosts = 0, listeners = 0, arcs = 0;
    for (uint32_t n = 0; n < g->node_count; n++) {
        hosts += !fabric_is_switch(&f, n);
        listeners += !fabric_is_switch(&f, n) && fabric_listens(&f, n);
    }
    for (uint32_t n = first; n < end; n++)
        if (!fabric_is_switch(&f, n))
            arcs += fabric_listens(&f, n) ? hosts - 1 : listeners;
    return arcs;
}

fc_status fabric_build_mesh(const graph *g, uint32_t first, uint32_t end, fabric *out,
                            fc_error *error)
{
    fc_status status = fabric_start(g, count_mesh_arcs(g, first, end), out, error);
    if (status != FC_OK)
        return status;
    for (uint32_t from = first; from < end; from++)
        for (uint32_t to = 0; to < g->node_count; to++)
            if (in_mesh(out, from, to))
                out->arcs[out->arc_count++] = (fabric_arc){from, to, 1, GRAPH_DEFAULT_BANDWIDTH, 0};
    index_arcs(out);
    return FC_OK;
}

void fabric_free(fabric *f)
{
    free(f->arcs);
    free(f->first_arc);
    *f = (fabric){0};
}

uint32_t fabric_find_arc(const fabric *f, uint32_t from, uint32_t to)
{
    uint32_t low = f->first_arc[from], high = f->first_arc[from + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (f->arcs[middle].to == to)
            return middle;
        if (f->arcs[middle].to < to)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_ARC;
}
