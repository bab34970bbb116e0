#include "cli/overlay/node_key.h"

#include <string.h>

#include "cli/overlay/request.h"

fc_status node_take_key(graph *g, uint32_t node, const char *given, fc_error *error)
{
    if (g->nodes[node].role == ROLE_SWITCH)
        return fc_fail(error, FC_INVALID, "the switch '%.60s' runs nothing, so it has no key",
                       g->nodes[node].name);
    graph_key key;
    fc_status status = request_public_key(given, "--key", &key, error);
    if (status != FC_OK)
        return status;
    static const char advice[] = "have the site make a new one with 'fedcomm keygen'";
    if (graph_revokes(g, key.bytes))
        return fc_fail(error, FC_CONFIG, "that key is revoked; %s", advice);
    uint32_t holder = graph_find_key(g, key.bytes);
    if (holder != NO_NODE)
        return fc_fail(error, FC_CONFIG, "'%.60s' has that key already; %s", g->nodes[holder].name,
                       advice);
    if (g->rules.has_owner && memcmp(key.bytes, g->rules.owner.bytes, sizeof key.bytes) == 0)
        return fc_fail(error, FC_CONFIG, "that is the owner's key, which no node can use; %s",
                       advice);
    memcpy(g->nodes[node].key, key.bytes, sizeof key.bytes);
    g->nodes[node].has_key = true;
    return FC_OK;
}
