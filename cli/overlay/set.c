#include "cli/command.h"
#include "cli/overlay/draft.h"

static const char help[] =
    "usage: fedcomm overlay set FILE [--open | --closed] [--minimum N] [--secure N] [--voter "
    "NAME]...\n\n"
    "Sets the rules of an overlay's group. A signed file loses its signature and gets the next\n"
    "revision.\n\n"
    "  --open         let workers that are not listed join with a token\n"
    "  --closed       let only the listed nodes in, as by default\n"
    "  --minimum N    start once N workers are there; 0 removes the rule\n"
    "  --secure N     allow only secure averages, of at least N workers; 0 removes the rule\n"
    "  --voter NAME   one of the voters, in place of those named so far; may be repeated\n"
    "  --json         print one JSON object instead of the table\n\n"
    "examples:\n"
    "  fedcomm overlay set pool.yaml --open --minimum 4\n"
    "  fedcomm overlay set sites.yaml --voter paris --voter rome --voter hub\n";

static fc_status name_voter(graph *g, const char *name, fc_error *error)
{
    uint32_t node;
    fc_status status = request_node(g, name, &node, error);
    if (status != FC_OK)
        return status;
    if (g->nodes[node].role == ROLE_SWITCH)
        return fc_fail(error, FC_CONFIG, "the switch '%.60s' runs nothing, so it cannot vote",
                       name);
    g->nodes[node].is_named_voter = g->rules.names_voters = true;
    return FC_OK;
}

static fc_status set_voters(const overlay_request *asked, graph *g, fc_error *error)
{
    for (uint32_t n = 0; n < g->node_count; n++)
        g->nodes[n].is_named_voter = false;
    fc_status status = FC_OK;
    for (size_t i = 0; i < asked->flag_count && status == FC_OK; i++)
        if (asked->flags[i].flag == FLAG_VOTER)
            status = name_voter(g, asked->flags[i].value, error);
    return status;
}

static void set_open(graph *g, bool is_open)
{
    if (g->rules.is_open != is_open && g->rules.revision > 0)
        remark("a running group cannot be opened or closed; restart it with this file");
    g->rules.is_open = is_open;
}

static fc_status set_secure(const char *text, graph *g, fc_error *error)
{
    uint64_t least = 0;
    fc_status status = parse_number(text, 0, GRAPH_MAX_NODES, &least, error);
    g->rules.secure = (uint32_t)least;
    if (status == FC_OK && least > 0 && least < GRAPH_LEAST_SECURE)
        return fc_fail(error, FC_INVALID, "a secure average needs at least %d workers",
                       GRAPH_LEAST_SECURE);
    return status;
}

static fc_status set(const overlay_request *asked, graph *g, fc_error *error)
{
    const char *const *value = asked->value;
    uint64_t minimum = g->rules.minimum;
    fc_status status = value[FLAG_VOTER] ? set_voters(asked, g, error) : FC_OK;
    if (status == FC_OK && value[FLAG_MINIMUM])
        status = parse_number(value[FLAG_MINIMUM], 0, GRAPH_MAX_NODES, &minimum, error);
    g->rules.minimum = (uint32_t)minimum;
    if (status == FC_OK && value[FLAG_SECURE])
        status = set_secure(value[FLAG_SECURE], g, error);
    if (status == FC_OK && (value[FLAG_OPEN] || value[FLAG_CLOSED]))
        set_open(g, value[FLAG_OPEN] != NULL);
    return status;
}

static fc_status run(const overlay_request *asked, fc_error *error)
{
    const char *const *value = asked->value;
    if (value[FLAG_OPEN] && value[FLAG_CLOSED])
        return fc_fail(error, FC_INVALID, "give either --open or --closed");
    if (!value[FLAG_OPEN] && !value[FLAG_CLOSED] && !value[FLAG_MINIMUM] && !value[FLAG_SECURE] &&
        !value[FLAG_VOTER])
        return fc_fail(error, FC_INVALID,
                       "say what to set: --open, --closed, --minimum, --secure or --voter");
    return draft_edit(asked, DRAFT_EDIT, set, error);
}

int command_overlay_set(int argc, char **argv)
{
    static const struct option options[] = {{"open", no_argument, NULL, FLAG_OPEN},
                                            {"closed", no_argument, NULL, FLAG_CLOSED},
                                            {"minimum", required_argument, NULL, FLAG_MINIMUM},
                                            {"secure", required_argument, NULL, FLAG_SECURE},
                                            {"voter", required_argument, NULL, FLAG_VOTER},
                                            COMMON_OPTIONS};
    return request_run(&(overlay_action){help, options, NULL, 0, run}, argc, argv);
}
