#include "agents/probe/conductor.h"

#include <math.h>
#include <stdlib.h>

#include "agents/probe/readings.h"
#include "base/array.h"

#define ANSWER_TIMEOUT 120.0
#define PROGRESS_PERIOD 5.0
/* An interval between readings spans some round trips, and on a slow link some frames. */
enum { ROUND_TRIPS_AN_INTERVAL = 4, BYTES_AN_INTERVAL = 24 << 10, MOST_EXTENSIONS = 8 };

typedef struct {
    number_list targets, sources;
    bool takes_part;
    byte_reader answer;
    processor_load load;
} participant;

typedef struct {
    station *s;
    inquiry *q;
    participant *nodes;
    double started, next_progress;
} conductor;

static void give_order(conductor *c, uint32_t host, probe_note kind)
{
    station *s = c->s;
    block_release(&s->node.pool, s->answers[host]);
    s->answers[host] = NULL;
    s->awaited++;
    c->nodes[host].takes_part = true;
    note_writer note;
    note_begin(&note, kind);
    list_put(&c->nodes[host].targets, &note);
    list_put(&c->nodes[host].sources, &note);
    courier_send(&s->courier, host, &note);
    note_discard(&note);
}

static bool have_all_answered(const station *s)
{
    return s->awaited == 0;
}

static bool collect_answers(conductor *c)
{
    station *s = c->s;
    station_await(s, have_all_answered, ANSWER_TIMEOUT);
    for (uint32_t n = 0; n < s->overlay.node_count; n++) {
        if (c->nodes[n].takes_part && s->answers[n])
            c->nodes[n].answer = read_bytes(s->answers[n]->data, s->answers[n]->length);
        else if (c->nodes[n].takes_part)
            node_fail(&s->node, FC_TIMEOUT, "%s did not finish its part of a trial within %g s",
                      label_of(&s->node, n).text, ANSWER_TIMEOUT);
    }
    return s->node.fault.status == FC_OK;
}

static uint64_t next_number(conductor *c, uint32_t host)
{
    uint64_t number = get_fixed(&c->nodes[host].answer, LIST_ITEM_BYTES);
    if (c->nodes[host].answer.failed)
        node_blame(&c->s->node, host, "a malformed measurement");
    return number;
}

/* One host at a time, while the network is quiet. */
static void measure_round_trips(conductor *c, uint32_t host)
{
    const network *net = &c->q->net;
    give_order(c, host, ORDER_PING);
    if (!collect_answers(c))
        return;
    c->nodes[host].takes_part = false;
    c->q->machines[host] = next_number(c, host);
    for (uint32_t left = net->first_hop[host + 1] - net->first_hop[host]; left > 0; left--) {
        uint32_t h = network_find_hop(net, host, (uint32_t)next_number(c, host));
        double round_trip = (double)next_number(c, host) * 1e-6;
        if (round_trip > ANSWER_TIMEOUT) /* trials last some round trips */
            node_blame(&c->s->node, host, "a round trip longer than it took to answer");
        else if (h != NO_HOP)
            c->q->round_trips[h] = round_trip;
    }
}

/* A busy machine holds us back only if our threads want its cores: its other work may give way. */
static double load_at(const conductor *c, uint32_t host)
{
    const uint64_t *machines = c->q->machines;
    double wanted = 0;
    for (uint32_t n = 0; n < c->s->overlay.node_count; n++) {
        if (n == host || (c->nodes[n].takes_part && machines[n] && machines[n] == machines[host]))
            wanted += c->nodes[n].load.process;
    }
    return fmax(c->nodes[host].load.thread, fmin(wanted, c->nodes[host].load.machine));
}

/* The first reading also starts the flows. */
static bool take_reading(conductor *c, const probe_trial *t, flow_readings *flows, size_t number)
{
    uint32_t node_count = c->s->overlay.node_count;
    for (const probe_flow *f = t->flows; f < t->flows + t->count; f++) {
        list_add(&c->nodes[f->from].targets, f->to);
        list_add(&c->nodes[f->to].sources, f->from);
        c->nodes[f->from].takes_part = c->nodes[f->to].takes_part = true;
    }
    for (uint32_t n = 0; n < node_count; n++) {
        if (c->nodes[n].takes_part)
            give_order(c, n, ORDER_FLOOD);
    }
    if (!collect_answers(c))
        return false;
    for (uint32_t n = 0; n < node_count; n++) {
        if (!c->nodes[n].takes_part)
            continue;
        c->nodes[n].load.thread = (double)next_number(c, n) / LOAD_SCALE;
        c->nodes[n].load.process = (double)next_number(c, n) / LOAD_SCALE;
        c->nodes[n].load.machine = (double)next_number(c, n) / LOAD_SCALE;
    }
    for (size_t i = 0; i < t->count; i++) {
        const probe_flow *f = &t->flows[i];
        flows[i].at[number].bytes = next_number(c, f->to);
        flows[i].at[number].last_arrival = (double)next_number(c, f->to) * 1e-6;
        flows[i].at[number].load = fmax(load_at(c, f->from), load_at(c, f->to));
    }
    return true;
}

static bool has_enough_bytes(const probe_trial *t, const flow_readings *flows, size_t number)
{
    uint64_t all = 0, least = UINT64_MAX;
    for (size_t i = 0; i < t->count; i++) {
        uint64_t bytes = flows[i].at[number].bytes - flows[i].at[number - 1].bytes;
        all += bytes;
        least = FC_MIN(least, bytes);
    }
    return (t->purpose == TRIAL_ALONE ? least : all / FC_MAX(t->count, 1)) >= BYTES_AN_INTERVAL;
}

static bool run_interval(conductor *c, const probe_trial *t, flow_readings *flows, size_t number)
{
    double seconds = c->s->options->seconds / (FEWEST_READINGS - 1);
    for (const probe_flow *f = t->flows; f < t->flows + t->count; f++) {
        double round_trip = c->q->round_trips[network_find_hop(&c->q->net, f->from, f->to)];
        seconds = fmax(seconds, ROUND_TRIPS_AN_INTERVAL * round_trip);
    }
    for (int extensions = 0; extensions <= MOST_EXTENSIONS; extensions++) {
        if (station_await(c->s, NULL, seconds) != FC_OK || !take_reading(c, t, flows, number))
            return false;
        if (has_enough_bytes(t, flows, number))
            break;
    }
    return true;
}

static void end_trial(conductor *c)
{
    for (uint32_t n = 0; n < c->s->overlay.node_count; n++) {
        if (c->nodes[n].takes_part)
            give_order(c, n, ORDER_REST);
    }
    collect_answers(c);
    for (uint32_t n = 0; n < c->s->overlay.node_count; n++)
        c->nodes[n].takes_part = false;
}

static void announce_progress(conductor *c)
{
    double now = c->s->node.now;
    if (now < c->next_progress)
        return;
    c->next_progress = now + PROGRESS_PERIOD;
    size_t done = c->q->trial_count, expected = FC_MAX(c->q->expected, done + 1);
    double each = done > 0 ? (now - c->started) / (double)done : c->s->options->seconds;
    note_writer note;
    note_begin(&note, PROBE_PROGRESS);
    note_put(&note, done);
    note_put(&note, expected);
    note_put(&note, (uint64_t)ceil(each * (double)(expected - done)));
    station_announce(c->s, &note);
    note_discard(&note);
}

static fc_status run_trial(void *context, probe_trial *t, fc_error *error)
{
    conductor *c = context;
    flow_readings *flows = fc_zeroed(t->count, sizeof *flows);
    if (!flows)
        return fc_out_of_memory(error);
    announce_progress(c);
    double start = c->s->node.now;
    bool is_well = take_reading(c, t, flows, 0);
    for (size_t count = 1; is_well && !readings_conclude(flows, count, t); count++)
        is_well = run_interval(c, t, flows, count);
    t->seconds = c->s->node.now - start;
    if (is_well)
        end_trial(c);
    free(flows);
    *error = c->s->node.fault;
    return error->status;
}

fc_status conduct(station *s, inquiry *q, findings *out, fc_error *error)
{
    conductor c = {.s = s, .q = q, .nodes = fc_zeroed(s->overlay.node_count, sizeof *c.nodes)};
    if (!c.nodes)
        return fc_out_of_memory(error);
    for (uint32_t n = 0; n < s->overlay.node_count && s->node.fault.status == FC_OK; n++) {
        if (s->overlay.nodes[n].role != ROLE_SWITCH)
            measure_round_trips(&c, n);
    }
    c.started = s->node.now;
    q->fault = s->node.fault;
    q->run = run_trial;
    q->context = &c;
    fc_status status = probe_infer(q, out, error);
    q->context = NULL;
    free(c.nodes);
    return status;
}
