#include <string.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/overlay/draft.h"
#include "topology/base64.h"
#include "topology/token.h"

static const char help[] =
    "usage: fedcomm overlay revoke FILE NAME|KEY|TOKEN-ID|TOKEN [--json]\n\n"
    "Revokes the key of the node NAME, a public key such as a guest's, or a token, given by its\n"
    "id, its text or its file. A revoked node keeps its place, so no rank shifts. Guests that\n"
    "have joined with a revoked token stay. A signed file loses its signature and gets the next\n"
    "revision.\n\n"
    "  --json   print one JSON object instead of the table\n\n"
    "examples:\n"
    "  fedcomm overlay revoke sites.yaml clinic\n"
    "  fedcomm overlay revoke pool.yaml spot.token\n"
    "  fedcomm overlay sign pool.yaml --owner owner.key\n";

static fc_status take_key_of(const graph_node *node, graph_key *key, fc_error *error)
{
    if (!node->has_key)
        return fc_fail(error, FC_CONFIG, "'%.60s' has no key to revoke", node->name);
    memcpy(key->bytes, node->key, sizeof key->bytes);
    return FC_OK;
}

static fc_status find_key(const graph *g, const char *given, graph_key *key, fc_error *error)
{
    uint32_t node = graph_find_name(g, given);
    if (node != NO_NODE)
        return take_key_of(&g->nodes[node], key, error);
    if (base64_parse(given, key->bytes, sizeof key->bytes))
        return FC_OK;
    token t;
    fc_status status = token_read(given, &t, error);
    suggestion close = {.word = given};
    for (uint32_t n = 0; n < g->node_count; n++)
        suggestion_offer(&close, g->nodes[n].name);
    if (status == FC_SYSTEM && close.best)
        return request_node(g, given, &node, error);
    if (status == FC_SYSTEM)
        return fc_fail(error, FC_CONFIG,
                       "'%.60s' is not a listed node, a public key, a token's id or a token's file",
                       given);
    if (status != FC_OK)
        return status;
    if (ticket_judge(g, t.ticket, 0) == TICKET_FORGED)
        return fc_fail(error, FC_CONFIG, "that token is not for this overlay; check the file");
    memcpy(key->bytes, t.ticket, sizeof key->bytes);
    return FC_OK;
}

static fc_status revoke_subject(const overlay_request *asked, graph *g, fc_error *error)
{
    graph_key key;
    fc_status status = find_key(g, asked->subject, &key, error);
    if (status != FC_OK || graph_revokes(g, key.bytes))
        return status;
    if (g->rules.has_owner && memcmp(key.bytes, g->rules.owner.bytes, sizeof key.bytes) == 0)
        return fc_fail(error, FC_CONFIG,
                       "the owner's key cannot be revoked; start a new overlay with a new owner");
    if (!g->rules.is_open && graph_find_key(g, key.bytes) == NO_NODE)
        remark("no node of %s has that key, so this shuts nobody out", asked->path);
    return graph_revoke(g, key.bytes, error);
}

static fc_status run(const overlay_request *asked, fc_error *error)
{
    return draft_edit(asked, DRAFT_EDIT, revoke_subject, error);
}

int command_overlay_revoke(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS};
    return request_run(&(overlay_action){help, options, "what to revoke", 0, run}, argc, argv);
}
