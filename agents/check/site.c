/* What can be wrong at this site: its files, its ports and its addresses. */
#include "agents/check/site.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/transport/sockets.h"
#include "topology/ownership.h"

static finding read_files(const settings *given, graph *g, key_pair *key)
{
    fc_error error;
    if (overlay_read(given->overlay, g, &error) ||
        overlay_check_runnable(g, given->overlay, &error) || key_file_read(given->key, key, &error))
        return finding_of(FOUND_BAD_FILE, "%s", error.text);
    if (overlay_check_signature(g, given->overlay, &error) != FC_OK)
        return finding_of(FOUND_SIGNATURE, "%s", error.text);
    if (graph_revokes(g, key->public_key))
        return finding_of(FOUND_REVOKED, "%s revokes the key in %s", given->overlay, given->key);
    if (graph_find_key(g, key->public_key) == NO_NODE)
        return finding_of(FOUND_UNLISTED,
                          "no node of %s has the key in %s, whose public half is %s",
                          given->overlay, given->key, key_to_base64(key->public_key).text);
    return (finding){.kind = FOUND_WORKING};
}

bool site_identify(site *s, const settings *given)
{
    check_report *r = s->report;
    key_pair key;
    finding f = read_files(given, &r->overlay, &key);
    if (f.kind == FOUND_WORKING) {
        r->self = graph_find_key(&r->overlay, key.public_key);
        node_init(&s->node, &r->overlay, r->self, &key, &given->node, clock_now());
        s->node.catalogue = algorithm_catalogue();
        s->node.settings.is_elastic = false; /* so that two checks compare their whole files */
    } else {
        r->own[r->own_count++] = f;
    }
    key_wipe(&key);
    return f.kind == FOUND_WORKING;
}

static const graph_node *own_node(const site *s)
{
    return &s->report->overlay.nodes[s->report->self];
}

/* Where a node listens for this address; NULL for everywhere. */
static const char *listening_host(const site *s, size_t address)
{
    const graph_address *a = &own_node(s)->addresses[address];
    if (needs_every_interface(own_node(s), a->port))
        return NULL;
    return strcmp(a->host, "localhost") == 0 ? "127.0.0.1" : a->host;
}

/* The first of the addresses that one socket serves. */
static size_t first_alike(const site *s, size_t address)
{
    const graph_address *all = own_node(s)->addresses;
    const char *host = listening_host(s, address);
    size_t first = 0;
    for (; first < address; first++) {
        const char *other = listening_host(s, first);
        if (all[first].port == all[address].port && (!host || !other || strcmp(host, other) == 0))
            break;
    }
    return first;
}

void site_listen(site *s)
{
    const graph_node *self = own_node(s);
    for (size_t i = 0; i < self->address_count; i++) {
        size_t first = first_alike(s, i);
        if (first < i)
            s->listen_errors[i] = s->listen_errors[first];
        else if ((s->listeners[i] = stream_listen(listening_host(s, i), self->addresses[i].port)) <
                 0)
            s->listen_errors[i] = errno;
    }
}

bool site_is_listening(const site *s)
{
    for (size_t i = 0; i < OVERLAY_MAX_ADDRESSES; i++) {
        if (s->listeners[i] >= 0)
            return true;
    }
    return false;
}

/* A node refuses its own key, as it does any other that is no neighbour's. */
static bool is_fedcomm(const finding *f)
{
    return f->kind == FOUND_KEY || finding_is_final(f);
}

finding site_try_port(site *s, size_t address)
{
    uint16_t port = own_node(s)->addresses[address].port;
    int cause = s->listen_errors[address];
    if (first_alike(s, address) < address)
        return (finding){0};
    if (cause == 0)
        return finding_of(FOUND_WORKING, "port %u is free", port);
    if (cause != EADDRINUSE) {
        fc_error why;
        fc_fail_system(&why, cause, "cannot listen on port %u", port);
        return finding_of(FOUND_PORT, "%s", why.text);
    }
    const char *host = listening_host(s, address);
    graph_address here = {(char *)(host ? host : "127.0.0.1"), port};
    finding holder = dial_once(s, s->node.self, &here, NULL);
    if (is_fedcomm(&holder))
        return finding_of(FOUND_WORKING, "fedcomm is running on port %u", port);
    return finding_of(FOUND_PORT, "another program, or a frozen node, has port %u", port);
}

finding site_try_host(site *s, size_t address)
{
    const graph_address *a = &own_node(s)->addresses[address];
    if (listening_host(s, address) || address_is_local(a->host))
        return (finding){0};
    finding there = dial_once(s, s->node.self, a, NULL);
    bool is_listening = s->listen_errors[address] == 0;
    address_text text = address_format(a->host, a->port);
    if (is_listening ? there.kind == FOUND_WORKING : is_fedcomm(&there))
        return (finding){0};
    if (is_listening && (is_fedcomm(&there) || there.kind == FOUND_STRANGER))
        return finding_of(FOUND_FOREIGN_ADDRESS, "%s is not this machine: another answers there",
                          text.text);
    return finding_of(FOUND_DOUBTFUL_ADDRESS, "%s does not lead back to this machine: %s",
                      text.text, there.detail);
}
