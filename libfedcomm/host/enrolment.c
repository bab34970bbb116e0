#include "libfedcomm/host/enrolment.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "libfedcomm/session/porch.h"
#include "libfedcomm/transport/address.h"
#include "libfedcomm/transport/transport.h"

/* Seconds between visits to one address. */
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 1.0
/* A refusal is not authenticated, and a seed may be starting. */
#define REFUSAL_GRACE 3.0

/* An address may be any seed's, so the keys are tried there in turn. */
typedef struct {
    parsed_address address;
    uint32_t seed, visits;
    uint32_t refusals;    /* in a row */
    close_reason failure; /* of the last visit */
    double next_visit;
} doorstep;

typedef struct {
    const settings *settings;
    token token;
    doorstep doorsteps[PORCH_VISITS];
    uint32_t doorstep_count;
    parsed_address own;
    graph callers; /* this node, and then one for each doorstep */
    node node;
    mesh mesh;
    porch porch;
    transport *transport;
} enrolment;

static fc_status read_seeds(enrolment *e, fc_error *error)
{
    const char *text = e->settings->seeds, *separators = ", \t\r\n";
    for (uint32_t i = 0; !text && i < e->token.seed_count; i++)
        e->doorsteps[e->doorstep_count++] =
            (doorstep){.address = e->token.seeds[i].address, .seed = i};
    while (text && *(text += strspn(text, separators))) {
        address_text word;
        size_t length = strcspn(text, separators);
        snprintf(word.text, sizeof word.text, "%.*s", (int)FC_MIN(length, sizeof word.text), text);
        text += length;
        if (e->doorstep_count == PORCH_VISITS)
            return fc_fail(error, FC_CONFIG, "FEDCOMM_SEEDS: give at most %d", PORCH_VISITS);
        if (address_parse(word.text, &e->doorsteps[e->doorstep_count++].address, error) != FC_OK)
            return fc_fail(error, FC_CONFIG, "FEDCOMM_SEEDS: %s", error->text);
    }
    return e->doorstep_count > 0 ? FC_OK
                                 : fc_fail(error, FC_CONFIG, "FEDCOMM_SEEDS has no address");
}

/* With no way to any seed yet, or behind a proxy, it only dials out. */
static fc_status choose_address(enrolment *e, identity *who, fc_error *error)
{
    const char *text = e->settings->address || !e->settings->proxy ? e->settings->address : "none";
    for (uint32_t i = 0; !text && i < e->doorstep_count && who->held_port < 0; i++)
        who->held_port = address_towards(&e->doorsteps[i].address, &e->own);
    if (!text && (who->held_port < 0 || strchr(e->own.host, '%')))
        e->own = (parsed_address){0};
    if (text && !text_same_letters(text, "none") && address_parse(text, &e->own, error) != FC_OK)
        return fc_fail(error, FC_CONFIG, "FEDCOMM_ADDRESS: %s", error->text);
    return FC_OK;
}

static fc_status add_host(graph *g, const char *name, node_role role, const uint8_t *key,
                          const parsed_address *at, fc_error *error)
{
    fc_status status = graph_add_node(g, name, role, error);
    if (status != FC_OK)
        return status;
    graph_node *added = &g->nodes[g->node_count - 1];
    added->rank = NO_NODE; /* until the group says */
    added->has_key = true;
    memcpy(added->key, key, KEY_BYTES);
    return at->port ? graph_add_address(g, g->node_count - 1, at->host, at->port, error) : FC_OK;
}

static fc_status set_out(enrolment *e, const identity *who, fc_error *error)
{
    fc_status status = add_host(&e->callers, "guest", ROLE_WORKER, who->key.public_key,
                                &(parsed_address){0}, error);
    for (const doorstep *d = e->doorsteps; status == FC_OK && d < e->doorsteps + e->doorstep_count;
         d++)
        status = add_host(&e->callers, "seed", ROLE_RELAY, e->token.seeds[d->seed].key.bytes,
                          &d->address, error);
    if (status != FC_OK)
        return status;
    node_init(&e->node, &e->callers, 0, &who->key, &e->settings->node, clock_now());
    if (mesh_init(&e->mesh, &e->node, (link_listener){0}, error) != FC_OK)
        return error->status;
    for (uint32_t i = 0; i < e->mesh.neighbour_count; i++)
        e->mesh.neighbours[i].is_barred = true;
    e->porch.node = &e->node;
    e->mesh.porch = &e->porch;
    return transport_open(&e->transport, &e->mesh, NULL, e->settings->proxy, error);
}

/* Returns when it is next due. */
static double call_at(enrolment *e, uint32_t i)
{
    doorstep *d = &e->doorsteps[i];
    visit *v = &e->porch.visits[i];
    if (v->stage != VISIT_NONE)
        return INFINITY;
    if (isinf(d->next_visit)) {
        d->failure = v->failure;
        bool was_refused = v->failure == CLOSED_REFUSED;
        d->refusals = was_refused ? d->refusals + 1 : 0;
        d->seed = (d->seed + (was_refused && e->settings->seeds)) % e->token.seed_count;
        uint32_t rounds = d->visits / e->token.seed_count;
        d->next_visit =
            e->node.now + fmin(ldexp(FIRST_PAUSE, (int)FC_MIN(rounds, 8)), LONGEST_PAUSE);
    }
    if (e->node.now < d->next_visit)
        return d->next_visit;
    d->next_visit = INFINITY;
    d->visits++;
    memcpy(e->callers.nodes[i + 1].key, e->token.seeds[d->seed].key.bytes, KEY_BYTES);
    porch_knock(&e->porch, v, i + 1, e->token.ticket, &e->own);
    return e->node.now;
}

static bool is_refused_everywhere(const enrolment *e)
{
    for (uint32_t i = 0; i < e->doorstep_count; i++) {
        if (e->doorsteps[i].refusals < e->token.seed_count)
            return false;
    }
    return true;
}

static fc_status give_up(const enrolment *e, fc_error *error)
{
    address_text first = address_format(e->doorsteps[0].address.host, e->doorsteps[0].address.port);
    close_reason failure = e->doorsteps[0].failure;
    if (failure == CLOSED_PROXY_LOGIN)
        return fc_fail(error, FC_CONFIG, "%s %s", mesh_explain_closing(failure), first.text);
    if (is_refused_everywhere(e))
        return fc_fail(
            error, FC_SECURITY,
            "%s refused the token: it is for another overlay, or the seed's key has changed",
            first.text);
    return fc_fail(error, FC_TIMEOUT, "no seed let this worker in within %g s: %s %s",
                   e->settings->node.connect_timeout,
                   e->porch.visits[0].stage == VISIT_WAITING
                       ? "the group has not started, has no majority or is in a long call at"
                   : failure >= CLOSED_PROXY_UNREACHABLE ? mesh_explain_closing(failure)
                                                         : "none answers at",
                   first.text);
}

static void wait_for_news(enrolment *e, double until)
{
    struct pollfd polled[TRANSPORT_MAX_POLLED];
    until = fmin(until, transport_perform(e->transport));
    size_t count = transport_descriptors(e->transport, polled);
    if (poll(polled, count, (int)ceil(fmax(until - clock_now(), 0) * 1e3)) > 0)
        transport_signalled(e->transport, polled, count);
    e->node.now = clock_now();
    transport_receive(e->transport);
}

/* `*answered` becomes the doorstep at which it got a verdict. */
static fc_status await_verdict(enrolment *e, uint32_t *answered, fc_error *error)
{
    double start = e->node.now;
    while (e->node.fault.status == FC_OK) {
        double waited = e->node.now - start, next = e->node.now + LONGEST_PAUSE / 4;
        for (*answered = 0; *answered < e->doorstep_count; ++*answered) {
            if (e->porch.visits[*answered].stage == VISIT_DECIDED)
                return FC_OK;
        }
        if (waited > e->settings->node.connect_timeout ||
            e->doorsteps[0].failure == CLOSED_PROXY_LOGIN ||
            (waited > REFUSAL_GRACE && is_refused_everywhere(e)))
            return give_up(e, error);
        if (is_interrupted(e->settings->interrupt))
            return fail_for_interrupt(error);
        porch_tend(&e->porch);
        for (uint32_t i = 0; i < e->doorstep_count; i++)
            next = fmin(next, call_at(e, i));
        wait_for_news(e, next);
    }
    *error = e->node.fault;
    return error->status;
}

static fc_status draw_overlay(const enrolment *e, const identity *who, graph *g, fc_error *error)
{
    fc_status status = FC_OK;
    g->rules = (graph_rules){.is_open = true, .has_owner = true};
    for (uint32_t n = 0; n < who->self && status == FC_OK; n++) {
        const token_seed *seed = NULL;
        for (uint32_t i = 0; i < e->token.seed_count; i++)
            seed = e->token.seeds[i].node == n ? &e->token.seeds[i] : seed;
        status = seed ? add_host(g, "seed", ROLE_RELAY, seed->key.bytes, &seed->address, error)
                      : graph_add_node(g, "vacant", ROLE_SWITCH, error);
    }
    return status == FC_OK ? add_host(g, "guest", ROLE_WORKER, who->key.public_key, &e->own, error)
                           : status;
}

static fc_status apply(enrolment *e, graph *overlay, identity *who, fc_error *error)
{
    uint32_t answered = 0;
    if (token_read(e->settings->token, &e->token, error) || read_seeds(e, error) ||
        choose_address(e, who, error) || set_out(e, who, error) ||
        await_verdict(e, &answered, error))
        return error->status;
    const doorstep *d = &e->doorsteps[answered];
    const visit *v = &e->porch.visits[answered];
    if (v->verdict != VERDICT_WELCOME)
        return fc_fail(error, v->verdict == VERDICT_OTHER_VERSION ? FC_MISMATCH : FC_SECURITY,
                       "%s turned this worker away: %s",
                       address_format(d->address.host, d->address.port).text,
                       porch_explain(v->verdict));
    if (v->node < OPEN_MOST_LISTED || v->node >= OWNED_MOST_NODES)
        return fc_fail(error, FC_PROTOCOL,
                       "a seed gave this worker a number that no guest can have");
    who->self = v->node;
    memcpy(who->overlay_identity, e->token.identity, sizeof who->overlay_identity);
    e->token.seeds[d->seed].address = d->address;
    return draw_overlay(e, who, overlay, error);
}

fc_status enrol(const settings *s, graph *overlay, identity *who, fc_error *error)
{
    enrolment *e = calloc(1, sizeof *e);
    if (!e)
        return fc_out_of_memory(error);
    e->settings = s;
    fc_status status = apply(e, overlay, who, error);
    transport_close(e->transport);
    porch_free(&e->porch);
    mesh_free(&e->mesh);
    node_free(&e->node);
    graph_free(&e->callers);
    sodium_memzero(e, sizeof *e);
    free(e);
    return status;
}
