#include "agents/recorder.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/memory_stream.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/host/status.h"

#define MEASURING_PERIOD 60.0
/* Bytes of rows that wait for a full disk; and what a link must carry to be worth a row. */
enum { MOST_WAITING = 4 << 20, LEAST_MEASURED = 64 << 10 };

void recorder_free(recorder *r)
{
    free(r->rows);
    free(r->measured);
    *r = (recorder){0};
}

static void print_text(FILE *out, const char *text)
{
    fputs(", ", out);
    if (text)
        json_print_string(out, text);
    else
        fputs("null", out);
}

static void print_figure(FILE *out, double value)
{
    if (isfinite(value) && value > 0)
        fprintf(out, ", %.5e", value);
    else
        fputs(", null", out);
}

static void print_round(FILE *out, const node *n, const round_entry *entry, double calendar,
                        uint64_t missed)
{
    fprintf(out, "%d[%.3f, %u, %" PRIu64, TABLE_ROUNDS, entry->began + calendar, entry->ref.view,
            entry->ref.number + 1);
    print_text(out, describe(&entry->ref.asked).text);
    print_text(out, entry->algorithm ? entry->algorithm->name : NULL);
    print_text(out, round_outcome_name(entry->outcome));
    fprintf(out, ", %.6f, %" PRIu64 ", %" PRIu64 ", %" PRIu64, entry->ended - entry->began,
            entry->bytes, entry->sent, entry->received);
    print_text(out, delay_name(entry->longest_delay.kind));
    print_text(out, status_awaited(n, entry));
    fprintf(out, ", %.6f, ", entry->longest_delay.seconds);
    status_print_members(n, entry, out);
    fprintf(out, ", %" PRIu64 "]\n", missed);
}

static void miss(recorder *r, uint64_t count)
{
    r->missed += count;
    r->all_missed += count;
    r->next_round += count;
}

static void collect_rounds(recorder *r, const driver *d, bool is_last, double calendar, FILE *out)
{
    const round_log *all = &d->rounds;
    miss(r, rounds_first_kept(all) - FC_MIN(r->next_round, rounds_first_kept(all)));
    for (; r->next_round < all->count && r->length + (size_t)ftell(out) < MOST_WAITING;
         r->next_round++) {
        const round_entry *entry = rounds_at(all, r->next_round);
        if (entry->outcome == ROUND_UNSETTLED && !is_last)
            break;
        print_round(out, &d->engine.node, entry, calendar, r->missed);
        r->missed = 0;
    }
    if (is_last)
        miss(r, all->count - r->next_round);
}

static void print_view(FILE *out, const node *n, const past_view *past, double calendar)
{
    const view *v = past->view;
    fprintf(out, "%d[%.3f, %" PRIu64 ", %" PRIu64 ", [", TABLE_VIEWS, past->entered + calendar,
            v->number, v->settled_calls + 1);
    for (uint32_t i = 0, listed = 0; i < n->overlay->node_count; i++) {
        if (v->lives[i]) {
            fputs(listed++ ? ", " : "", out);
            json_print_string(out, n->overlay->nodes[i].name);
        }
    }
    fprintf(out, "], %zu]\n", v->cut_count);
}

static void collect_views(recorder *r, const driver *d, double calendar, FILE *out)
{
    const elastic *e = &d->elastic;
    r->next_view = FC_MAX(r->next_view, e->past_count - FC_MIN(e->past_count, PAST_VIEWS));
    for (; r->next_view < e->past_count; r->next_view++)
        print_view(out, &d->engine.node, &e->past[r->next_view % PAST_VIEWS], calendar);
}

static void collect_links(recorder *r, const mesh *m, double calendar, FILE *out)
{
    const node *n = m->node;
    r->next_measurement = n->now + MEASURING_PERIOD;
    if (!FC_RESERVE(r->measured, r->measured_capacity, m->neighbour_count))
        return;
    for (; r->measured_count < m->neighbour_count; r->measured_count++)
        r->measured[r->measured_count] = (link_totals){0};
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        const peer_link *l = &m->neighbours[i].link;
        link_totals now = {l->all_sent, l->all_received}, *before = &r->measured[i];
        if (now.sent + now.received < before->sent + before->received + LEAST_MEASURED ||
            l->peer >= n->overlay->node_count)
            continue;
        fprintf(out, "%d[%.3f", TABLE_MEASUREMENTS, n->now + calendar);
        print_text(out, n->overlay->nodes[l->peer].name);
        print_figure(out, l->pacer.rate);
        print_figure(out, l->pacer.nearest);
        fprintf(out, ", %" PRIu64 ", %" PRIu64 "]\n", now.sent - before->sent,
                now.received - before->received);
        *before = now;
    }
}

void recorder_collect(recorder *r, const driver *d, bool is_last)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = memory_stream_open(&text, &length);
    double calendar = clock_calendar();
    uint64_t first = r->next_round, missed = r->all_missed;
    if (out) {
        if (r->length < MOST_WAITING)
            collect_views(r, d, calendar, out);
        collect_rounds(r, d, is_last, calendar, out);
        if (r->length < MOST_WAITING && (is_last || d->engine.node.now >= r->next_measurement))
            collect_links(r, &d->engine.mesh, calendar, out);
    }
    if (out && fclose(out) == 0 && length > 0 &&
        FC_RESERVE(r->rows, r->capacity, r->length + length)) {
        memcpy(r->rows + r->length, text, length);
        r->length += length;
    } else {
        uint64_t lost = r->next_round - first - (r->all_missed - missed);
        r->missed += lost;
        r->all_missed += lost;
    }
    free(text);
    if (is_last)
        r->next_round = r->measured_count = r->next_view = 0;
}

fc_status recorder_flush(recorder *r, store *s, uint64_t *rounds, fc_error *error)
{
    fc_status status = store_append(s, r->rows, r->length, rounds, error);
    if (status == FC_OK)
        r->length = 0;
    return status;
}
