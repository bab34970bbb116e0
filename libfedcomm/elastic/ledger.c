#include "libfedcomm/elastic/ledger.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"

/* Each holds a buffer of its own. A second large one keeps the links full while the first commits.
 */
enum { MOST_ATTEMPTS = 16, MOST_LARGE_ATTEMPTS = 2, LARGE_BYTES = 256 << 10 };
enum { DELIVERED_AT_ONCE = 1 << 20 }; /* bytes, so that the sockets are not kept waiting */

static void drop_first(ledger *l)
{
    ledger_entry *gone = l->first;
    l->first = gone->next;
    attempt_end(&gone->attempt, &l->spare);
    free(gone);
}

void ledger_free(ledger *l)
{
    while (l->first)
        drop_first(l);
    free(l->spare.bytes);
    l->spare = (scratch){0};
}

static void fail_late_call(const ledger *l, local_call *r)
{
    const doomed_call *known = &l->failures[r->number % REMEMBERED_FAILURES];
    if (known->number == r->number && known->error.status != FC_OK)
        r->error = known->error;
    else
        fc_fail(&r->error, FC_CANCELLED,
                "call %" PRIu64 " failed at a peer, long before %s made it", r->number + 1,
                label_of(l->node, l->node->self).text);
}

void ledger_submit(ledger *l, local_call *r)
{
    r->number = l->next_number++;
    r->started = l->node->now;
    ledger_entry *added = calloc(1, sizeof *added);
    r->done = !added;
    if (!added) {
        node_out_of_memory(l->node);
        fc_out_of_memory(&r->error);
        return;
    }
    added->asked = r;
    added->has_failed = r->number < l->committed;
    if (added->has_failed)
        fail_late_call(l, r);
    *(l->first ? &l->last->next : &l->first) = added;
    l->last = added;
}

static bool is_open(const ledger *l, const ledger_entry *entry)
{
    return entry->asked->number >= l->committed && !entry->has_failed;
}

ledger_entry *ledger_first_open(const ledger *l)
{
    ledger_entry *entry = l->first;
    while (entry && !is_open(l, entry))
        entry = entry->next;
    return entry;
}

static void aggrieve(const ledger *l, ledger_entry *entry, const fc_error *why)
{
    if (entry->grievance.status != FC_OK)
        return;
    entry->grievance = *why;
    entry->aggrieved_at = l->node->now;
}

void ledger_cancel(ledger *l, const local_call *r)
{
    fc_error why;
    fc_fail(&why, FC_CANCELLED, "%s cancelled call %" PRIu64, label_of(l->node, l->node->self).text,
            r->number + 1);
    for (ledger_entry *entry = l->first; entry; entry = entry->next) {
        if (entry->asked == r)
            aggrieve(l, entry, &why);
    }
}

static bool begin_attempt(ledger *l, ledger_entry *entry, calls *c, const terrain *t)
{
    local_call *inner = &entry->attempt.call;
    if (!attempt_begin(&entry->attempt, entry->asked, t, l->node->self, &l->spare)) {
        node_out_of_memory(l->node);
        return false;
    }
    calls_submit(c, inner);
    inner->started = entry->asked->started;
    if (inner->time_limit > 0)
        c->next_deadline = fmin(c->next_deadline, inner->started + inner->time_limit);
    return true;
}

bool ledger_begin_attempts(ledger *l, calls *c, const terrain *t)
{
    size_t attempts = 0, large = 0;
    bool any = false;
    for (ledger_entry *entry = l->first; entry && attempts < MOST_ATTEMPTS; entry = entry->next) {
        attempts++;
        large += descriptor_bytes(&entry->asked->asked, t->graph.worker_count) > LARGE_BYTES;
        if (large > MOST_LARGE_ATTEMPTS)
            break;
        if (entry->attempt.ranks || !is_open(l, entry))
            continue;
        if (!begin_attempt(l, entry, c, t))
            break;
        any = true;
    }
    return any;
}

static bool is_held(const ledger_entry *entry)
{
    return entry->attempt.call.done && entry->attempt.call.error.status == FC_OK;
}

uint64_t ledger_count_held(const ledger *l)
{
    uint64_t count = l->committed;
    for (const ledger_entry *entry = ledger_first_open(l); entry && is_held(entry);
         entry = entry->next)
        count++;
    return count;
}

/* While its attempt runs, the engine keeps its time, and knows better whom to name. */
double ledger_watch(ledger *l, double last_moved)
{
    const node *n = l->node;
    ledger_entry *entry = ledger_first_open(l);
    if (!entry || entry->grievance.status != FC_OK)
        return INFINITY;
    const local_call *r = entry->asked, *inner = &entry->attempt.call;
    if (inner->done && !is_held(entry))
        aggrieve(l, entry, &inner->error);
    if (entry->grievance.status != FC_OK ||
        (entry->attempt.ranks && !inner->done && last_moved >= 0))
        return INFINITY;
    double deadline = r->time_limit > 0 ? r->started + r->time_limit : INFINITY;
    double last_progress = fmax(fmax(last_moved, l->last_progress), r->started);
    double due = fmin(deadline, last_progress + n->settings.stall_timeout);
    if (n->now < due)
        return due;
    bool late = n->now >= deadline;
    fc_error why;
    fc_fail(&why, FC_TIMEOUT, "call %" PRIu64 ", %s, %s %g s at %s: %s", r->number + 1,
            describe(&r->asked).text, late ? "passed its deadline of" : "made no progress for",
            late ? r->time_limit : n->settings.stall_timeout, label_of(n, n->self).text,
            last_moved >= 0 ? "not every worker has finished it" : "the group was changing");
    aggrieve(l, entry, &why);
    return INFINITY;
}

void ledger_commit(ledger *l, uint64_t count)
{
    if (count <= l->committed)
        return;
    l->committed = count;
    l->last_progress = l->node->now;
    ledger_entry *next = ledger_first_open(l);
    if (next)
        next->aggrieved_at = l->node->now; /* only now can it be answered */
}

static void fail_entry(ledger *l, ledger_entry *entry, const fc_error *why)
{
    entry->has_failed = true;
    entry->asked->error = *why;
    attempt_end(&entry->attempt, &l->spare);
}

bool ledger_settle(ledger *l, uint64_t count, const fc_error *failure)
{
    bool has_failure = failure->status != FC_OK;
    if (count < l->committed + has_failure || count > ledger_count_held(l) + has_failure)
        return false;
    for (ledger_entry *entry = ledger_first_open(l); entry; entry = entry->next) {
        if (entry->asked->number >= count)
            attempt_end(&entry->attempt, &l->spare);
        else if (has_failure && entry->asked->number == count - 1)
            fail_entry(l, entry, failure);
    }
    if (has_failure)
        l->failures[(count - 1) % REMEMBERED_FAILURES] =
            (doomed_call){EVERYONE, count - 1, *failure};
    ledger_commit(l, count);
    return true;
}

void ledger_fail(ledger *l, const fc_error *why)
{
    for (ledger_entry *entry = ledger_first_open(l); entry; entry = entry->next)
        fail_entry(l, entry, why);
}

static void report(const ledger *l, ledger_entry *entry)
{
    const attempt *a = &entry->attempt;
    local_call *r = entry->asked;
    r->error.status = FC_OK;
    r->algorithm = a->call.algorithm;
    r->plan_hash = a->call.plan_hash;
    r->bytes_sent = a->call.bytes_sent;
    r->present = a->ranks;
    block_retain(r->present);
    if (a->lacks_root)
        fc_fail(&r->error, FC_PEER_LOST,
                "call %" PRIu64 ", %s, has no root: %s is not in the group", r->number + 1,
                describe(&r->asked).text,
                label_of(l->node, l->node->overlay->workers[r->asked.root]).text);
}

bool ledger_deliver(ledger *l)
{
    size_t quota = DELIVERED_AT_ONCE;
    bool any = false;
    for (; l->first && !is_open(l, l->first); drop_first(l), any = true) {
        ledger_entry *entry = l->first;
        if (!entry->has_failed && !attempt_deliver(&entry->attempt, entry->asked, &quota))
            return true;
        if (!entry->has_failed)
            report(l, entry);
        entry->asked->done = true;
    }
    return any;
}
