#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/overlay/draft.h"
#include "cli/overlay/node_key.h"
#include "topology/address.h"
#include "topology/overlay.h"

static const char help[] =
    "usage: fedcomm overlay add FILE NAME --key PUBLIC [OPTION...]\n\n"
    "Appends the node NAME to the overlay FILE, which is made if it is missing. Comments are\n"
    "kept. A signed file loses its signature and gets the next revision.\n\n"
    "  --key PUBLIC    what 'fedcomm keygen' printed at the node's site, or a file that holds it\n"
    "  --address A     host:port, as peers dial it; may be repeated. Without one it dials out\n"
    "  --role R        worker (default), aggregator, relay, or switch, which has no key\n"
    "  --bandwidth B   a cap on all that it sends, and on all that it receives\n"
    "  --voter         name it as a voter. Once any is named, only those named vote\n"
    "  --link OTHER[,RATE[,LATENCY]]\n"
    "                  link it to a node that is listed; may be repeated. An overlay with no\n"
    "                  links is a full mesh, so the first link writes that mesh out\n"
    "  --json          print one JSON object instead of the table\n\n"
    "examples:\n"
    "  fedcomm overlay add sites.yaml hub --role relay --key hub.pub --address hub.example:7400\n"
    "  fedcomm overlay add sites.yaml clinic --key clinic.pub --link hub,100Mbit,12ms\n";

static fc_status parse_role(const char *text, node_role *role, fc_error *error)
{
    for (*role = ROLE_WORKER; *role <= ROLE_SWITCH; ++*role)
        if (text_same_letters(text, role_name(*role)))
            return FC_OK;
    return fc_fail(error, FC_INVALID,
                   "unknown role '%.60s'; the roles are worker, aggregator, relay and switch",
                   text);
}

static fc_status check_name(const graph *g, const char *name, fc_error *error)
{
    if (!*name || !text_is_printable(name) || strlen(name) > OVERLAY_MAX_NAME)
        return fc_fail(error, FC_INVALID, "a node's name is printable text of 1 to %d bytes",
                       OVERLAY_MAX_NAME);
    if (graph_find_name(g, name) != NO_NODE)
        return fc_fail(error, FC_CONFIG,
                       "'%.60s' is listed already; choose another name, or give it a new key with "
                       "'fedcomm overlay rotate'",
                       name);
    return FC_OK;
}

static fc_status append_node(const overlay_request *asked, graph *g, fc_error *error)
{
    node_role role = ROLE_WORKER;
    fc_status status = check_name(g, asked->subject, error);
    if (status == FC_OK && asked->value[FLAG_ROLE])
        status = parse_role(asked->value[FLAG_ROLE], &role, error);
    if (status != FC_OK)
        return status;
    if (role == ROLE_SWITCH && (asked->value[FLAG_ADDRESS] || asked->value[FLAG_VOTER]))
        return fc_fail(error, FC_INVALID, "a switch runs nothing, so it has no address or vote");
    if (role != ROLE_SWITCH && !asked->value[FLAG_KEY])
        return fc_fail(error, FC_INVALID,
                       "'%.60s' needs --key, with what 'fedcomm keygen' printed at its site",
                       asked->subject);
    return graph_add_node(g, asked->subject, role, error);
}

static fc_status add_address(graph *g, uint32_t node, const char *text, fc_error *error)
{
    parsed_address address;
    fc_status status = address_parse(text, &address, error);
    if (status != FC_OK)
        return status;
    for (const graph_node *other = g->nodes; other < g->nodes + g->node_count; other++)
        for (size_t i = 0; i < other->address_count; i++)
            if (other->addresses[i].port == address.port &&
                strcmp(other->addresses[i].host, address.host) == 0)
                return fc_fail(error, FC_CONFIG,
                               "'%.60s' has the address %.80s already; give each node its own",
                               other->name, text);
    return graph_add_address(g, node, address.host, address.port, error);
}

static bool can_connect(const graph *g, uint32_t a, uint32_t b, bool has_addresses)
{
    const graph_node *x = &g->nodes[a], *y = &g->nodes[b];
    return x->role != ROLE_SWITCH && y->role != ROLE_SWITCH &&
           (!has_addresses || x->address_count > 0 || y->address_count > 0);
}

/* A first link would otherwise cut all that joined the nodes before `node`. */
static fc_status write_out_mesh(graph *g, uint32_t node, fc_error *error)
{
    bool has_addresses = graph_has_addresses(g);
    fc_status status = FC_OK;
    for (uint32_t a = 0; a < node; a++)
        for (uint32_t b = a + 1; b < node && status == FC_OK; b++)
            if (can_connect(g, a, b, has_addresses))
                status = graph_join(g, a, b, 0, 0, error);
    return status;
}

/* Cuts `text` at its first comma, and returns what followed, or "". */
static char *cut_at_comma(char *text)
{
    char *rest = text + strcspn(text, ",");
    if (*rest)
        *rest++ = '\0';
    return rest;
}

static fc_status parse_link(const graph *g, char *text, graph_link *link, fc_error *error)
{
    /* A name may hold commas, so the longest that is listed wins. */
    char *rate = NULL;
    for (char *end = text + strlen(text); end > text && !rate; end--) {
        char kept = *end;
        if (kept && kept != ',')
            continue;
        *end = '\0';
        if (graph_find_name(g, text) != NO_NODE)
            rate = kept ? end + 1 : end;
        else
            *end = kept;
    }
    rate = rate ? rate : cut_at_comma(text);
    const char *latency = cut_at_comma(rate);
    fc_status status = request_node(g, text, &link->to, error);
    if (status == FC_OK && *rate)
        status = parse_rate(rate, &link->bandwidth, error);
    return status == FC_OK && *latency ? parse_duration(latency, &link->latency, error) : status;
}

static fc_status add_link(graph *g, uint32_t node, const char *given, fc_error *error)
{
    char *text = strdup(given);
    graph_link link = {0};
    fc_status status = text ? parse_link(g, text, &link, error) : fc_out_of_memory(error);
    free(text);
    if (status == FC_OK && link.to == node)
        return fc_fail(error, FC_INVALID, "--link names the new node itself; name another");
    return status == FC_OK ? graph_join(g, node, link.to, link.bandwidth, link.latency, error)
                           : status;
}

static fc_status add_links(const overlay_request *asked, graph *g, uint32_t node, fc_error *error)
{
    if (g->rules.is_open)
        return fc_fail(error, FC_CONFIG, "an open overlay is a full mesh; leave out --link");
    bool was_mesh = g->link_count == 0;
    fc_status status = was_mesh ? write_out_mesh(g, node, error) : FC_OK;
    size_t written = was_mesh ? g->link_count / 2 : 0;
    for (size_t i = 0; i < asked->flag_count && status == FC_OK; i++)
        if (asked->flags[i].flag == FLAG_LINK)
            status = add_link(g, node, asked->flags[i].value, error);
    if (status == FC_OK && written > 0)
        remark("the other nodes were a full mesh, which is now written out as %zu link%s", written,
               text_plural(written));
    return status;
}

static void name_as_voter(graph *g, uint32_t node)
{
    if (!g->rules.names_voters && g->worker_count > (g->nodes[node].role == ROLE_WORKER))
        remark("the workers voted until now, and '%s' votes alone; 'fedcomm overlay set --voter' "
               "names others",
               g->nodes[node].name);
    g->nodes[node].is_named_voter = g->rules.names_voters = true;
}

static fc_status add(const overlay_request *asked, graph *g, fc_error *error)
{
    uint32_t node = g->node_count;
    fc_status status = append_node(asked, g, error);
    if (status == FC_OK && asked->value[FLAG_KEY])
        status = node_take_key(g, node, asked->value[FLAG_KEY], error);
    if (status == FC_OK && asked->value[FLAG_BANDWIDTH])
        status = parse_rate(asked->value[FLAG_BANDWIDTH], &g->nodes[node].bandwidth, error);
    for (size_t i = 0; i < asked->flag_count && status == FC_OK; i++)
        if (asked->flags[i].flag == FLAG_ADDRESS)
            status = add_address(g, node, asked->flags[i].value, error);
    if (status == FC_OK && asked->value[FLAG_LINK])
        status = add_links(asked, g, node, error);
    if (status == FC_OK && asked->value[FLAG_VOTER])
        name_as_voter(g, node);
    return status;
}

static fc_status run(const overlay_request *asked, fc_error *error)
{
    return draft_edit(asked, DRAFT_CREATE, add, error);
}

int command_overlay_add(int argc, char **argv)
{
    static const struct option options[] = {{"key", required_argument, NULL, FLAG_KEY},
                                            {"address", required_argument, NULL, FLAG_ADDRESS},
                                            {"role", required_argument, NULL, FLAG_ROLE},
                                            {"bandwidth", required_argument, NULL, FLAG_BANDWIDTH},
                                            {"voter", no_argument, NULL, FLAG_VOTER},
                                            {"link", required_argument, NULL, FLAG_LINK},
                                            COMMON_OPTIONS};
    return request_run(&(overlay_action){help, options, "the node's name", 0, run}, argc, argv);
}
