#include "libfedcomm/host/request.h"

#include <math.h>
#include <stdlib.h>

#include "libfedcomm/host/call_groups.h"
#include "libfedcomm/host/fusion.h"
#include "libfedcomm/host/steward.h"

#define SHORTEST_LIMIT 1e-3

/* Messages from one worker to another are a team's calls, apart from all others. */
static void submit(const fedcomm_t *comm, submission *s)
{
    engine *e = &comm->driver->engine;
    s->is_submitted = true;
    if (driver_is_elastic(comm->driver)) {
        elastic_submit(&comm->driver->elastic, &s->call);
        return;
    }
    if (s->call.asked.form == FORM_PAIR)
        engine_submit_message(e, comm->team, s->sender, s->receiver, s->tag, &s->call);
    else
        calls_submit(&e->calls, &s->call);
}

static bool is_due(const submission *s)
{
    return !s->is_submitted && !s->call.done;
}

void request_submit(fedcomm_request *r)
{
    for (submission *s = r->calls; s; s = s->next) {
        if (is_due(s))
            submit(r->comm, s);
    }
    driver_nudge(r->comm->driver);
}

/* Messages have orders of their own, so they pass a round. */
static void submit_in_turn(fedcomm_request *r)
{
    bool must_queue = false, is_busy = steward_is_busy(r->comm);
    for (submission *s = r->calls; s; s = s->next) {
        if (is_due(s) && is_busy && s->call.asked.form != FORM_PAIR)
            must_queue = true;
        else if (is_due(s))
            submit(r->comm, s);
    }
    r->queued_at = r->comm->driver->engine.node.now;
    if (must_queue)
        steward_enqueue(r);
    driver_nudge(r->comm->driver);
}

void request_release(fedcomm_request *r, const fc_error *why)
{
    double waited = r->comm->driver->engine.node.now - r->queued_at;
    for (submission *s = r->calls; s; s = s->next) {
        if (is_due(s) && why) {
            s->call.error = *why;
            s->call.done = true;
        } else if (is_due(s) && s->call.time_limit > 0) {
            s->call.time_limit = fmax(s->call.time_limit - waited, SHORTEST_LIMIT);
        }
    }
    request_submit(r);
    if (r->is_cancelled)
        request_cancel(r);
}

static bool is_done(const driver *d, const void *awaited)
{
    (void)d;
    fedcomm_request *r = *(fedcomm_request *const *)awaited;
    while (r->running && r->running->call.done)
        r->running = r->running->next;
    return !r->running;
}

static void collect(const fedcomm_request *r)
{
    for (const submission *s = r->calls; s; s = s->next) {
        if (s->call.error.status != FC_OK)
            continue;
        fusion_unpack(s);
        submission_report(r->comm, s, s);
        for (const submission *member = s->fused; member; member = member->next)
            submission_report(r->comm, member, s);
    }
}

static fedcomm_status await_round(fedcomm_request *r, double seconds)
{
    driver *d = r->comm->driver;
    for (double until = d->engine.node.now + seconds; !r->round->is_done;) {
        if (d->engine.node.now >= until)
            return FEDCOMM_PENDING;
        driver_sleep(d, until);
    }
    if (!r->collected && r->round->error.status == FC_OK)
        round_job_report(r->round);
    r->collected = true;
    return pass_on(&r->round->error);
}

static fedcomm_status await(fedcomm_request *r, double seconds)
{
    if (r->round)
        return await_round(r, seconds);
    if (!driver_await(r->comm->driver, is_done, (const void *)&r, seconds))
        return FEDCOMM_PENDING;
    if (!r->collected)
        collect(r);
    r->collected = true;
    const submission *failed = r->calls;
    while (failed && failed->call.error.status == FC_OK)
        failed = failed->next;
    return failed ? pass_on(&failed->call.error) : FEDCOMM_OK;
}

static fedcomm_status await_end(fedcomm_request *r)
{
    const volatile int *interrupt = r->comm->driver->interrupt;
    fedcomm_status status;
    while ((status = await(r, interrupt ? INTERRUPT_PERIOD : INFINITY)) == FEDCOMM_PENDING) {
        if (is_interrupted(interrupt) && !r->is_cancelled)
            request_cancel(r);
    }
    return status;
}

static fedcomm_status prepare_on_heap(fedcomm_t *comm, const arguments *a, submission **out)
{
    *out = malloc(sizeof **out);
    fedcomm_status status =
        *out ? submission_prepare(comm, a, *out) : (fedcomm_status)fc_out_of_memory(last_error());
    if (status != FEDCOMM_OK)
        free(*out);
    return status;
}

static fedcomm_status add_to_group(fedcomm_t *comm, call_group *g, const arguments *a)
{
    submission *s;
    fedcomm_status status = prepare_on_heap(comm, a, &s);
    if (status == FEDCOMM_OK) {
        *(g->first ? &g->last->next : &g->first) = s;
        g->last = s;
    }
    return status;
}

static fedcomm_status refuse_own_message(const arguments *a)
{
    if (a->form != FORM_PAIR || a->root != a->receiver || a->root < 0)
        return FEDCOMM_OK;
    return FAIL(FC_INVALID, "a worker can send to itself only between fedcomm_group_start and "
                            "fedcomm_group_end");
}

fedcomm_status call_and_wait(fedcomm_t *comm, const arguments *a, uint64_t *number)
{
    call_group *started = call_group_find(comm);
    if (started)
        return add_to_group(comm, started, a);
    submission s;
    fedcomm_status status = refuse_own_message(a);
    if (status != FEDCOMM_OK || (status = submission_prepare(comm, a, &s)) != FEDCOMM_OK)
        return status;
    fedcomm_request r = {.comm = comm, .calls = &s, .running = &s};
    driver_enter(comm->driver);
    if (steward_is_busy(comm) || !driver_try_board(comm->driver, &s.call))
        submit_in_turn(&r);
    status = await_end(&r);
    driver_leave(comm->driver);
    if (number)
        *number = s.call.number;
    submission_clear(&s);
    return status;
}

/* Inside the driver. */
static void enlist(fedcomm_request *r, fedcomm_t *comm, submission *list)
{
    *r = (fedcomm_request){.comm = comm,
                           .calls = list,
                           .running = list,
                           .next = comm->requests,
                           .previous_next = &comm->requests};
    if (r->next)
        r->next->previous_next = &r->next;
    comm->requests = r;
}

fedcomm_status request_start(fedcomm_t *comm, submission *list, fedcomm_request **out)
{
    fedcomm_request *r = malloc(sizeof *r);
    if (!r) {
        submissions_free(list);
        return (fedcomm_status)fc_out_of_memory(last_error());
    }
    driver_enter(comm->driver);
    enlist(*out = r, comm, list);
    submit_in_turn(r);
    driver_leave(comm->driver);
    return FEDCOMM_OK;
}

fedcomm_status request_start_round(fedcomm_t *comm, round_job *job, fedcomm_request **out)
{
    fedcomm_request *r = malloc(sizeof *r);
    if (!r)
        return (fedcomm_status)fc_out_of_memory(last_error());
    driver_enter(comm->driver);
    fc_status status = steward_prepare(comm, last_error());
    if (status == FC_OK) {
        enlist(*out = r, comm, NULL);
        r->round = job;
        job->limits.is_cancelled = &r->is_cancelled;
        steward_enqueue(r);
    } else {
        free(r);
    }
    driver_leave(comm->driver);
    return (fedcomm_status)status;
}

fedcomm_status call_in_background(fedcomm_t *comm, const arguments *a, fedcomm_request **out)
{
    if (!out)
        return FAIL(FC_INVALID, "a non-blocking call needs a place for its request");
    *out = NULL;
    if (call_group_find(comm))
        return FAIL(FC_INVALID, "inside a group, make the blocking calls, and end it with "
                                "fedcomm_igroup_end");
    if (refuse_own_message(a) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    submission *s;
    fedcomm_status status = prepare_on_heap(comm, a, &s);
    return status == FEDCOMM_OK ? request_start(comm, s, out) : status;
}

void request_free(fedcomm_request *r)
{
    submissions_free(r->calls);
    round_job_free(r->round);
    free(r);
}

void request_cancel(fedcomm_request *r)
{
    driver *d = r->comm->driver;
    r->is_cancelled = true;
    for (const submission *s = r->running; s; s = s->next) {
        if (!s->is_submitted)
            continue;
        if (driver_is_elastic(d))
            ledger_cancel(&d->elastic.ledger, &s->call);
        else
            engine_cancel(&d->engine, &s->call);
    }
    driver_nudge(d);
}

static fedcomm_status check_request(const fedcomm_request *r)
{
    if (r)
        return check_communicator(r->comm);
    fc_fail(last_error(), FC_INVALID, "the request is NULL");
    return FEDCOMM_ERROR_INVALID;
}

fedcomm_status fedcomm_test(fedcomm_request *request, double seconds)
{
    if (check_request(request) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    if (!(seconds >= 0))
        return FAIL(FC_INVALID, "cannot wait for %g s", seconds);
    driver_enter(request->comm->driver);
    fedcomm_status status = await(request, seconds);
    driver_leave(request->comm->driver);
    return status;
}

fedcomm_status fedcomm_wait(fedcomm_request *request)
{
    if (check_request(request) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    driver_enter(request->comm->driver);
    fedcomm_status status = await_end(request);
    *request->previous_next = request->next;
    if (request->next)
        request->next->previous_next = request->previous_next;
    driver_leave(request->comm->driver);
    request_free(request);
    return status;
}

fedcomm_status fedcomm_cancel(fedcomm_request *request)
{
    if (check_request(request) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    driver_enter(request->comm->driver);
    request_cancel(request);
    driver_leave(request->comm->driver);
    return FEDCOMM_OK;
}
