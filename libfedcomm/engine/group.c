#include "libfedcomm/engine/group.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/team.h"
#include "topology/hops.h"

#define GOSSIP_PERIOD 0.5
/* A node whose own links are up leaves the verdict to the neighbours of whoever is missing. */
#define BYSTANDER_DELAY 2.0
/* Seconds to stay so that neighbours hear that the group has failed or ended. */
#define LINGER 2.0
#define LONGEST_WORKING_PERIOD 5.0
#define SHORTEST_BURIAL 600.0 /* far longer than anything is on its way */

enum { FEW_NEIGHBOURS = 16 };

static size_t bitmap_bytes(const group *g)
{
    return (g->node->graph->node_count + 7) / 8;
}

static bool is_present(const uint8_t *bitmap, uint32_t index)
{
    return bitmap[index / 8] >> index % 8 & 1;
}

bool group_has_heard_of(const group *g, uint32_t index)
{
    return is_present(g->present, index);
}

static void mark_present(group *g, uint32_t index)
{
    if (is_present(g->present, index))
        return;
    g->present[index / 8] |= (uint8_t)(1 << index % 8);
    g->present_changed = true;
    g->last_arrival = g->node->now;
}

/* An elastic group may have no worker for a while. */
static uint32_t first_worker_or_host(const graph *g)
{
    uint32_t first = NO_NODE;
    for (uint32_t n = 0; n < g->node_count; n++) {
        if (g->nodes[n].role == ROLE_WORKER)
            return n;
        if (g->nodes[n].role != ROLE_SWITCH)
            first = FC_MIN(first, n);
    }
    return first;
}

fc_status group_init(group *g, courier *c, fc_error *error)
{
    node *n = c->mesh->node;
    *g = (group){.node = n,
                 .mesh = c->mesh,
                 .courier = c,
                 .leader = first_worker_or_host(n->graph),
                 .next_gossip = n->now + GOSSIP_PERIOD,
                 .last_calls = UINT64_MAX,
                 .give_up = INFINITY};
    g->parent = fc_zeroed(n->graph->node_count, sizeof *g->parent);
    g->present = fc_zeroed(bitmap_bytes(g), 1);
    g->departures = fc_zeroed(n->graph->node_count, sizeof *g->departures);
    if (!g->parent || !g->present || !g->departures || !locality_init(&g->locality, n))
        return fc_out_of_memory(error);
    mark_present(g, n->self);
    fc_status status = hops_tree(n->graph, g->leader, g->parent, error);
    for (uint32_t i = 0; status == FC_OK && i < n->graph->node_count; i++)
        g->children += g->parent[i] == n->self;
    return status;
}

void group_free(group *g)
{
    free(g->parent);
    free(g->present);
    locality_free(&g->locality);
    for (uint32_t i = 0; g->departures && i < g->node->graph->node_count; i++)
        stretches_free(&g->departures[i].calls);
    free(g->departures);
    stretches_free(&g->buried);
    stretches_free(&g->buried_earlier);
}

void group_bury_teams(group *g, stretch ids)
{
    node *n = g->node;
    if (n->now >= g->next_clearing) {
        stretches_free(&g->buried_earlier);
        g->buried_earlier = g->buried;
        g->buried = (stretches){0};
        g->next_clearing = n->now + fmax(n->settings.stall_timeout, SHORTEST_BURIAL);
    }
    if (!stretches_set(&g->buried, (stretch){ids.first, ids.last, 1}))
        node_out_of_memory(n);
}

bool group_has_buried(const group *g, uint64_t team_id)
{
    return stretches_get(&g->buried, team_id) || stretches_get(&g->buried_earlier, team_id);
}

void group_spread(group *g, const note_writer *note, uint32_t except)
{
    uint32_t self = g->node->self;
    for (uint32_t i = 0; i < g->mesh->neighbour_count; i++) {
        uint32_t peer = g->mesh->neighbours[i].link.peer;
        if (peer != except && !g->mesh->neighbours[i].is_idle &&
            (g->parent[peer] == self || g->parent[self] == peer))
            courier_send(g->courier, peer, note);
    }
}

void group_tell_neighbours(group *g, const note_writer *note, uint32_t except)
{
    for (uint32_t i = 0; i < g->mesh->neighbour_count; i++) {
        uint32_t peer = g->mesh->neighbours[i].link.peer;
        if (peer != except && !g->mesh->neighbours[i].is_idle)
            courier_send(g->courier, peer, note);
    }
}

static void tell_children(group *g, note_kind kind)
{
    note_writer note;
    note_begin(&note, kind);
    if (kind == NOTE_GO)
        note_put(&note, g->locality.has_board);
    group_spread(g, &note, g->parent[g->node->self]);
    note_discard(&note);
}

static void go(group *g)
{
    g->open = true;
    tell_children(g, NOTE_GO);
    node_log(g->node, LOG_INFO, "every node is connected");
}

static void end(group *g)
{
    g->ended = g->mesh->retired = true;
    tell_children(g, NOTE_ENDED);
}

/* Reports to the parent; the root has none, and decides. */
static void report(group *g, note_kind kind, void (*decide)(group *g))
{
    if (g->node->self == g->leader) {
        decide(g);
        return;
    }
    note_writer note;
    note_begin(&note, kind);
    if (kind == NOTE_READY)
        locality_put(&g->locality, g->node, &note);
    courier_send(g->courier, g->parent[g->node->self], &note);
    note_discard(&note);
}

uint64_t group_calls_before_leaving(const group *g, uint32_t worker, uint64_t team_id)
{
    const departure *gone = &g->departures[worker];
    return gone->has_left ? stretches_get(&gone->calls, team_id) : UINT64_MAX;
}

static bool is_news(const group *g, uint32_t leaver)
{
    return !g->departures[leaver].has_left && !g->ended;
}

/* Its calls have been noted. */
static void begin_ending(group *g, uint32_t leaver, uint32_t source)
{
    departure *gone = &g->departures[leaver];
    stretch *finished = stretches_list(&gone->calls);
    if (!finished) {
        node_out_of_memory(g->node);
        return;
    }
    gone->has_left = true;
    g->departure_count++;
    if (!g->ending)
        g->ending_since = g->last_working = g->node->now;
    g->ending = true;
    if (group_calls_before_leaving(g, leaver, EVERYONE) < g->last_calls) {
        g->leaver = leaver;
        g->last_calls = group_calls_before_leaving(g, leaver, EVERYONE);
    }
    note_writer note;
    note_begin(&note, NOTE_ENDING);
    note_put(&note, leaver);
    note_put(&note, g->has_teams);
    stretches_put(&note, finished, gone->calls.count);
    group_spread(g, &note, source);
    note_discard(&note);
    free(finished);
}

void group_leave(group *g, const stretch *finished, size_t count)
{
    g->has_left = true;
    g->give_up = fmin(g->give_up, g->node->now + g->node->settings.stall_timeout);
    uint32_t self = g->node->self;
    if (!is_news(g, self))
        return;
    for (size_t i = 0; i < count; i++) {
        if (!stretches_set(&g->departures[self].calls, finished[i])) {
            node_out_of_memory(g->node);
            return;
        }
    }
    begin_ending(g, self, NO_NODE);
}

static void take_present(group *g, note_reader *note)
{
    size_t length;
    const uint8_t *theirs = note_get_bytes(note, &length);
    note->failed |= length != bitmap_bytes(g);
    for (uint32_t i = 0; !note->failed && i < g->node->graph->node_count; i++) {
        if (is_present(theirs, i))
            mark_present(g, i);
    }
}

static void take_ready(group *g, note_reader *note)
{
    g->ready_children++;
    locality_add_reported(&g->locality, g->node, note);
}

static void take_go(group *g, note_reader *note)
{
    g->locality.has_board &= note_get(note, 1) == 1;
    note->failed |= !g->said_ready; /* until then it does not know whether it has a board */
    if (!note->failed)
        go(g);
}

static void take_failure(group *g, note_reader *note)
{
    fc_status status = (fc_status)note_get(note, FC_PROTOCOL);
    char text[FC_ERROR_TEXT];
    note_get_text(note, text, sizeof text);
    note->failed |= status <= FC_PENDING;
    if (!note->failed)
        node_fail(g->node, status, "%s", text);
}

static void take_ending(group *g, uint32_t source, note_reader *note)
{
    uint32_t leaver = (uint32_t)note_get(note, g->node->graph->node_count - 1);
    g->has_teams |= note_get(note, 1);
    if (note->failed || !is_news(g, leaver))
        return;
    if (!stretches_read(note, &g->departures[leaver].calls))
        node_out_of_memory(g->node);
    else if (!note->failed)
        begin_ending(g, leaver, source);
}

static void spread_working(group *g, uint32_t source)
{
    g->last_working = g->node->now;
    if (g->has_left && !g->said_failed)
        g->give_up = g->node->now + g->node->settings.stall_timeout;
    note_writer note;
    note_begin(&note, NOTE_WORKING);
    group_spread(g, &note, source);
    note_discard(&note);
}

void group_take_note(group *g, uint32_t source, note_kind kind, note_reader *note)
{
    if (kind == NOTE_PRESENT)
        take_present(g, note);
    else if (kind == NOTE_READY)
        take_ready(g, note);
    else if (kind == NOTE_SHARING)
        locality_take_verdict(g->mesh, source, note);
    else if (kind == NOTE_GO)
        take_go(g, note);
    else if (kind == NOTE_FAILED)
        take_failure(g, note);
    else if (kind == NOTE_ENDING)
        take_ending(g, source, note);
    else if (kind == NOTE_WORKING)
        spread_working(g, source);
    else if (kind == NOTE_IDLE)
        g->idle_children++;
    else
        end(g);
}

/* Only for messages, and so that the time-out runs from the latest start anywhere. */
static void gossip(group *g)
{
    g->next_gossip = g->node->now + GOSSIP_PERIOD;
    if (!g->present_changed)
        return;
    g->present_changed = false;
    note_writer note;
    note_begin(&note, NOTE_PRESENT);
    note_put_bytes(&note, g->present, bitmap_bytes(g));
    for (uint32_t i = 0; i < g->mesh->neighbour_count; i++) {
        const peer_link *l = &g->mesh->neighbours[i].link;
        if (l->live_count > 0)
            courier_send(g->courier, l->peer, &note);
    }
    note_discard(&note);
}

static void give_up_opening(group *g)
{
    node *n = g->node;
    uint32_t missing = 0, named = NO_NODE;
    for (uint32_t i = n->graph->node_count; i-- > 0;) {
        if (n->graph->nodes[i].role != ROLE_SWITCH && !is_present(g->present, i)) {
            missing++;
            named = i;
        }
    }
    char cause[320] = "nobody has heard from it", others[48] = "";
    fc_status status = FC_TIMEOUT;
    for (uint32_t i = g->mesh->neighbour_count; i-- > 0 && status == FC_TIMEOUT;) {
        const peer_state *absent = &g->mesh->neighbours[i];
        if (absent->link.peer_incarnation)
            continue;
        named = absent->link.peer;
        mesh_explain_absence(g->mesh, absent, cause, sizeof cause);
        status = absent->saw_wrong_key ? FC_SECURITY : FC_TIMEOUT;
    }
    if (missing > 1)
        snprintf(others, sizeof others, " (%u nodes are missing)", missing);
    if (named == NO_NODE)
        node_fail(n, status, "every node has started, but after %g s some link is still not up",
                  n->settings.connect_timeout);
    else
        node_fail(n, status, "%s did not connect to %s within %g s: %s%s", label_of(n, named).text,
                  mesh_link(g->mesh, named) ? label_of(n, n->self).text : "the overlay",
                  n->settings.connect_timeout, cause, others);
}

static void report_if_ready(group *g)
{
    if (g->ready_children < g->children || g->said_ready)
        return;
    g->said_ready = true;
    locality_add_own(&g->locality, g->mesh);
    report(g, NOTE_READY, go);
}

static double step_opening(group *g)
{
    const node *n = g->node;
    uint32_t links_up = 0;
    for (uint32_t i = 0; i < g->mesh->neighbour_count; i++) {
        const peer_link *l = &g->mesh->neighbours[i].link;
        if (l->peer_incarnation) {
            links_up++;
            mark_present(g, l->peer);
        }
    }
    g->present_changed |= links_up != g->links_up;
    g->links_up = links_up;
    bool all_up = links_up == g->mesh->neighbour_count;
    bool settled = locality_settle(g->courier);
    if (all_up && settled)
        report_if_ready(g);
    if (g->open)
        return INFINITY;
    /* In a large mesh, telling all neighbours would slow down those that are still connecting. */
    if (g->mesh->neighbour_count > FEW_NEIGHBOURS)
        g->next_gossip = fmax(g->next_gossip, g->mesh->last_met + 2 * GOSSIP_PERIOD);
    if (n->now >= g->next_gossip)
        gossip(g);
    if (n->now > g->last_arrival + n->settings.connect_timeout + (all_up ? BYSTANDER_DELAY : 0))
        give_up_opening(g);
    return g->next_gossip;
}

/* It also waits on links that are not up yet, so that a neighbour that is just starting hears. */
static void announce_failure(group *g)
{
    g->said_failed = true;
    g->give_up = fmin(g->give_up, g->node->now + (g->node->must_turn_elastic ? 0 : LINGER));
    if (g->node->must_turn_elastic)
        return;
    note_writer note;
    note_begin(&note, NOTE_FAILED);
    note_put(&note, g->node->fault.status);
    note_put_text(&note, g->node->fault.text);
    group_tell_neighbours(g, &note, NO_NODE);
    note_discard(&note);
}

double group_step(group *g, bool idle, double last_moved)
{
    double next = INFINITY;
    if (g->node->settings.is_elastic) {
        report_if_ready(g);
        return next;
    }
    double period = fmin(g->node->settings.stall_timeout / 4, LONGEST_WORKING_PERIOD);
    if (g->ending && !g->ended && last_moved > g->last_working + period)
        spread_working(g, NO_NODE);
    if (g->node->fault.status == FC_OK && !g->open)
        next = step_opening(g);
    if (g->node->fault.status != FC_OK) {
        if (!g->said_failed)
            announce_failure(g);
    } else if (g->open && g->ending && idle && g->idle_children == g->children && !g->said_idle) {
        g->said_idle = true;
        report(g, NOTE_IDLE, end);
    }
    return g->give_up > g->node->now ? fmin(next, g->give_up) : next;
}

bool group_is_settled(const group *g)
{
    if (g->node->now >= g->give_up)
        return true;
    if (!g->ended && !g->said_failed)
        return false;
    for (uint32_t i = 0; i < g->mesh->neighbour_count; i++) {
        const peer_state *peer = &g->mesh->neighbours[i];
        bool closed = peer->link.peer_incarnation && peer->link.live_count == 0;
        /* A child that missed the end would take us for lost, so it gets time to reconnect. */
        bool awaited = g->ended && g->parent[peer->link.peer] == g->node->self &&
                       g->node->now < peer->down_since + LINGER;
        if (!peer->lost && (!closed || awaited) && !link_is_drained(&peer->link))
            return false;
    }
    return true;
}
