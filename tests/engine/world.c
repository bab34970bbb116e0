#include "world.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "jobs.h"
#include "libfedcomm/session/nearby.h"

#define STEP_SECONDS 10e-6
enum { MOST_EMPTY_STEPS = 200 };

uint32_t world_below(world *w, uint32_t bound)
{
    return fc_random_below(&w->random, bound);
}

double world_scale(world *w, double least, double most)
{
    return least * pow(most / least, fc_random_unit(&w->random));
}

uint32_t world_any_host(world *w)
{
    uint32_t index;
    do
        index = world_below(w, w->graph->node_count);
    while (w->graph->nodes[index].role == ROLE_SWITCH);
    return index;
}

node_label world_label(const world *w, uint32_t index)
{
    return label_of(&(node){.overlay = w->graph}, index);
}

static void print_log(const char *node_name, log_level level, const char *text)
{
    (void)level;
    print_message("%s: %s\n", node_name, text);
}

/* At most one host has no address, so that every link can be dialled. */
static void name_hosts(world *w, graph *g)
{
    uint32_t hidden = g->worker_count > 1 ? world_below(w, 2 * g->node_count) : NO_NODE;
    fc_error error;
    for (uint32_t i = 0; i < g->node_count; i++) {
        if (g->nodes[i].role == ROLE_SWITCH)
            continue;
        key_generate(&w->hosts[i].key);
        memcpy(g->nodes[i].key, w->hosts[i].key.public_key, KEY_BYTES);
        g->nodes[i].has_key = true;
        if (i != hidden)
            assert_ok(graph_add_address(g, i, "site.invalid", (uint16_t)(7400 + i), &error), error);
    }
}

world *world_new(graph g, uint64_t seed)
{
    fc_error error;
    assert_ok(security_init(&error), error);
    world *w = calloc(1, sizeof *w);
    assert_non_null(w);
    w->seed = seed;
    w->random.state = fc_mix(seed + 1);
    w->settings = (node_settings){.connect_timeout = 180,
                                  .peer_timeout = 8,
                                  .stall_timeout = 1800,
                                  .quorum_timeout = 30,
                                  .window = 10 << 20,
                                  .log_level = getenv("FEDCOMM_LOG") ? LOG_DEBUG : LOG_OFF,
                                  .log = print_log};
    w->hosts = fc_zeroed(g.node_count, sizeof *w->hosts);
    w->is_blocked = fc_zeroed((size_t)g.node_count * g.node_count, sizeof *w->is_blocked);
    assert_non_null(w->hosts);
    assert_non_null(w->is_blocked);
    name_hosts(w, &g);
    w->bed = testbed_new(g);
    w->graph = &w->bed->g;
    for (uint32_t i = 0; i < g.node_count; i++)
        w->hosts[i].clock_offset = world_scale(w, 1, 1e6);
    for (size_t i = 0; i < FC_COUNT(w->planners); i++)
        w->planners[i] =
            (planner){.net = &w->bed->net, .model = &cost_model_default, .may_search = i == 1};
    return w;
}

world *random_world(uint32_t fewest, uint32_t most, uint64_t seed)
{
    uint32_t workers = fewest + (uint32_t)(seed % (most - fewest + 1));
    return world_new(random_graph(random_recipe(workers, seed), seed), seed);
}

world *mixed_world(uint32_t fewest, uint32_t most, uint64_t seed)
{
    world *w = random_world(fewest, most, seed);
    if (fc_mix(seed) % 3 == 0)
        world_share_memory(w, 1 + world_below(w, 2));
    return w;
}

void world_share_memory(world *w, uint32_t places)
{
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        if (w->graph->nodes[i].role != ROLE_RELAY && w->graph->nodes[i].role != ROLE_SWITCH)
            w->hosts[i].place = 1 + world_below(w, places);
    }
}

static void free_order(world *w, order **at)
{
    order *gone = *at;
    *at = gone->next;
    plan_order_free(gone->outcome, w->graph);
    terrain_release(gone->terrain);
    free(gone);
}

static void stop_planning(host *h)
{
    for (size_t i = 0; i < FC_COUNT(h->planners); i++) {
        planner_free(&h->planners[i]);
        h->planners[i] = (planner){0};
    }
    network_free(&h->net);
    terrain_release(h->planned);
    h->planned = NULL;
}

static void free_node(host *h)
{
    stop_planning(h);
    elastic_free(&h->elastic);
    engine_free(&h->engine);
}

void world_free(world *w)
{
    for (uint32_t i = 0; i < w->graph->node_count; i++)
        free_node(&w->hosts[i]);
    for (host *h = w->hosts; h < w->hosts + w->graph->node_count; h++) {
        if (h->region.region)
            munmap(h->region.region, region_bytes(h->region.ring_count));
    }
    while (w->orders)
        free_order(w, &w->orders);
    for (size_t i = 0; i < FC_COUNT(w->planners); i++)
        planner_free(&w->planners[i]);
    jobs_free(w);
    wiring_free(&w->wiring);
    testbed_free(w->bed);
    free(w->is_blocked);
    free(w->hosts);
    free(w);
}

static void set_clock(world *w, host *h)
{
    h->engine.node.now = fmax(h->engine.node.now, w->now + h->clock_offset);
}

engine *world_enter(world *w, uint32_t index)
{
    host *h = &w->hosts[index];
    set_clock(w, h);
    /* A host that is slow to wake takes several events in one step. */
    double lag = world_below(w, 2) ? 0 : world_scale(w, 1e-6, 200e-6);
    h->due = fmin(h->due, h->engine.node.now + lag);
    h->empty_steps = 0;
    return &h->engine;
}

void world_start(world *w, uint32_t index)
{
    host *h = &w->hosts[index];
    fc_error error;
    free_node(h);
    h->due = w->now + h->clock_offset;
    assert_ok(engine_init(&h->engine, w->graph, index, &h->key, &w->settings, h->due, &error),
              error);
    h->state = HOST_RUNNING;
    if (w->settings.is_elastic) {
        uint64_t life = (uint64_t)(w->now * 1e6 + 1) << 20 | world_below(w, 1 << 20);
        assert_ok(elastic_init(&h->elastic, &h->engine, &(elastic_setup){.life = life}, &error),
                  error);
    }
    if (h->place == 0)
        return;
    uint32_t rings = h->engine.mesh.neighbour_count;
    h->region = (region_view){
        mmap(NULL, region_bytes(rings), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        rings};
    assert_ptr_not_equal(h->region.region, MAP_FAILED);
    h->engine.mesh.slots.view = h->region;
    h->engine.node.doorway.place = h->place;
}

void world_start_all(world *w, uint32_t except)
{
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        if (w->graph->nodes[i].role != ROLE_SWITCH && w->hosts[i].state == HOST_DOWN && i != except)
            world_start(w, i);
    }
}

void world_leave(world *w, uint32_t index)
{
    engine *e = world_enter(w, index);
    if (w->settings.is_elastic)
        elastic_leave(&w->hosts[index].elastic);
    else
        engine_leave(e);
    w->hosts[index].state = HOST_LEAVING;
}

void world_crash(world *w, uint32_t index)
{
    w->hosts[index].state = HOST_DOWN;
    wires_close_all(w, index, true);
}

static void plan_by_hand(world *w, plan_order *outcome)
{
    size_t count;
    outcome->algorithm = algorithm_list(&count);
    while (outcome->algorithm->kind != outcome->key.kind)
        outcome->algorithm++;
    outcome->id = 1000 + w->handwritten_count++;
    outcome->parts = validated_parts(w->bed, w->handwritten);
}

static planner *planners_of(world *w, host *h)
{
    terrain *t = h->elastic.terrain;
    if (!t)
        return w->planners;
    if (h->planned == t)
        return h->planners;
    stop_planning(h);
    h->planned = terrain_share(t);
    fc_error error;
    assert_ok(network_build(&t->graph, &h->net, &error), error);
    for (size_t i = 0; i < FC_COUNT(h->planners); i++)
        h->planners[i] = (planner){.net = &h->net,
                                   .model = &cost_model_default,
                                   .may_search = i == 1,
                                   .may_substitute = !t->is_whole};
    return h->planners;
}

static void take_order(world *w, uint32_t leader, plan_order *ordered)
{
    planner *planners = planners_of(w, &w->hosts[leader]);
    order *taken = calloc(1, sizeof *taken);
    assert_non_null(taken);
    taken->outcome = ordered;
    taken->leader = leader;
    taken->terrain = terrain_share(w->hosts[leader].elastic.terrain);
    taken->due = w->now + world_scale(w, 10e-6, 1e-3);
    if (w->handwritten) {
        plan_by_hand(w, taken->outcome);
    } else {
        planner_decide(&planners[0], taken->outcome);
    }
    if (taken->outcome->error.status == FC_PENDING) {
        planner_decide(&planners[1], taken->outcome);
        taken->due += world_scale(w, 1e-3, 0.3);
    }
    order **at = &w->orders;
    while (*at && (*at)->due <= taken->due)
        at = &(*at)->next;
    taken->next = *at;
    *at = taken;
}

static void publish_order(world *w)
{
    uint32_t leader = w->orders->leader;
    if (host_is_up(&w->hosts[leader]) && w->orders->terrain == w->hosts[leader].elastic.terrain)
        plans_publish(&world_enter(w, leader)->plans, w->orders->outcome);
    free_order(w, &w->orders);
}

static void give_region(world *w, uint32_t from, uint32_t to)
{
    nearby_take_region(&world_enter(w, to)->mesh, from, w->hosts[from].region,
                       w->hosts[from].engine.mesh.place[to]);
}

static void perform(world *w, uint32_t index, const action *a)
{
    if (a->kind == ACTION_WAKE) {
        world_enter(w, a->peer);
    } else if (a->kind == ACTION_SHARE) {
        give_region(w, index, a->peer);
        if (fc_random_unit(&w->random) >= w->sharing_fails)
            give_region(w, a->peer, index);
        nearby_settle(&w->hosts[index].engine.mesh, a->peer);
        w->hosts[index].due = w->hosts[index].engine.node.now;
    } else {
        wires_perform(w, index, a);
    }
}

/* Returns how many things came of it. */
static size_t turn(world *w, uint32_t index)
{
    host *h = &w->hosts[index];
    node *n = &h->engine.node;
    h->due = w->settings.is_elastic ? elastic_step(&h->elastic) : engine_step(&h->engine);
    size_t effects = n->action_count + jobs_collect(w, index);
    for (size_t i = 0; i < n->action_count; i++)
        perform(w, index, &n->actions[i]);
    n->action_count = 0;
    for (plan_order *ordered; (ordered = plans_take_order(&h->engine.plans)); effects++)
        take_order(w, index, ordered);
    return effects;
}

void world_step(world *w, uint32_t index)
{
    host *h = &w->hosts[index];
    const engine *e = &h->engine;
    const graph_node *self = &w->graph->nodes[index];
    set_clock(w, h);
    if (w->before_step)
        w->before_step(w, index);
    h->steps++;
    double last_moved = h->place ? calls_last_moved(&e->calls) : 0;
    size_t effects = turn(w, index);
    effects += h->place && calls_last_moved(&e->calls) > last_moved;
    if (h->due <= e->node.now || engine_has_news(e, e->calls.board.mark)) {
        h->due = e->node.now + STEP_SECONDS;
        h->empty_steps = effects > 0 ? 0 : h->empty_steps + 1;
        expect(w, h->empty_steps < MOST_EMPTY_STEPS, "%s is in a busy loop", self->name);
    } else {
        double asked = h->due;
        h->empty_steps = 0;
        expect(w, turn(w, index) == 0, "%s went to sleep with work to do", self->name);
        assert_true(engine_fall_asleep(e, e->calls.board.mark));
        h->due = asked;
    }
    if (self->role != ROLE_WORKER &&
        (e->group.ended || h->elastic.is_over || e->node.fault.status != FC_OK))
        h->state = HOST_LEAVING;
    if (h->state == HOST_LEAVING &&
        (w->settings.is_elastic ? elastic_has_left(&h->elastic) : group_is_settled(&e->group))) {
        h->state = HOST_DOWN;
        wires_close_all(w, index, false);
    }
}

/* Makes the next thing happen, unless that is after `until`. */
static bool advance(world *w, double until)
{
    uint32_t woken = NO_NODE;
    double wake = INFINITY, planned = w->orders ? w->orders->due : INFINITY;
    double arrival = wires_next_arrival(&w->wiring);
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        const host *h = &w->hosts[i];
        if (host_is_up(h) && h->due - h->clock_offset < wake) {
            wake = h->due - h->clock_offset;
            woken = i;
        }
    }
    double next = fmin(wake, fmin(planned, arrival));
    w->now = fmax(w->now, fmin(next, until));
    if (next > until)
        return false;
    if (next == wake) {
        node *n = &w->hosts[woken].engine.node;
        n->now = fmax(n->now, w->hosts[woken].due); /* the offset may have rounded it down */
        world_step(w, woken);
    } else if (w->orders && next == planned) {
        publish_order(w);
    } else {
        wires_deliver_next(w);
    }
    return true;
}

bool world_run_until(world *w, world_condition *condition, double seconds)
{
    double until = w->now + seconds;
    while (!condition(w)) {
        if (!advance(w, until))
            return false;
    }
    return true;
}

void world_run(world *w, double seconds)
{
    double until = w->now + seconds;
    while (advance(w, until))
        continue;
}

bool world_is_open(const world *w)
{
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        if (w->graph->nodes[i].role != ROLE_SWITCH && !w->hosts[i].engine.group.open)
            return false;
    }
    return true;
}

void world_open(world *w)
{
    world_start_all(w, NO_NODE);
    expect(w, world_run_until(w, world_is_open, 20), "the group did not open: %s",
           w->hosts[w->graph->workers[0]].engine.node.fault.text);
    fc_error error;
    const uint64_t *places = w->hosts[w->graph->workers[0]].engine.group.locality.places;
    assert_ok(network_share_memory(&w->bed->net, places, &error), error);
}

static bool is_quiet(const world *w)
{
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        const engine *e = &w->hosts[i].engine;
        if (!calls_are_idle(&e->calls) || e->node.in_flight > 0 || e->mesh.has_unread ||
            engine_has_news(e, 0))
            return false;
        for (uint32_t k = 0; k < e->mesh.neighbour_count; k++) {
            if (!link_is_drained(&e->mesh.neighbours[k].link))
                return false;
        }
    }
    return !w->orders;
}

static void expect_allowances_back(const world *w, const engine *e)
{
    for (uint32_t k = 0; k < e->mesh.neighbour_count; k++) {
        const engine *peer = &w->hosts[e->mesh.neighbours[k].link.peer].engine;
        const outlet *ours = &e->traffic.outlets[k];
        const outlet *theirs = &peer->traffic.outlets[peer->mesh.place[e->node.self]];
        expect(w, ours->spent == theirs->freed && ours->refunded == theirs->announced,
               "node %u spent %" PRIu64 " of its allowance at node %u, which freed %" PRIu64,
               e->node.self, ours->spent, peer->node.self, theirs->freed);
        expect(w, ours->offer_count == 0, "node %u still offers segments", e->node.self);
    }
}

void expect_at_rest(world *w)
{
    bool quiet = world_run_until(w, is_quiet, 20);
    for (uint32_t i = 0; i < w->graph->node_count; i++) {
        const engine *e = &w->hosts[i].engine;
        expect(w, e->node.fault.status == FC_OK, "%s", e->node.fault.text);
        expect(w, calls_are_idle(&e->calls), "node %u still holds a call", i);
        for (size_t k = 0; k < e->calls.doomed_count; k++) {
            const team *t = fc_map_get(&e->calls.teams, e->calls.doomed[k].team);
            expect(w, !t || !t->members.nodes || t->members.is_pair,
                   "node %u still holds a failed call", i);
        }
        expect(w, e->node.in_flight == 0 && e->courier.partial_count == 0,
               "node %u still holds frames", i);
        expect_allowances_back(w, e);
        for (uint32_t k = 0; w->hosts[i].place && k < region_slot_count(w->hosts[i].region); k++)
            expect(w, region_slot(w->hosts[i].region, k)->references == 0,
                   "a slot of node %u is still held", i);
    }
    expect(w, quiet, "%s", "records are still queued");
}

void expect_fault(const world *w, uint32_t index, fc_status status, const char *words)
{
    const fc_error *fault = &w->hosts[index].engine.node.fault;
    expect(w, fault->status == status && strstr(fault->text, words),
           "%s should have failed with %d and \"%s\", not with %d and \"%s\"",
           w->graph->nodes[index].name, status, words, fault->status, fault->text);
}
