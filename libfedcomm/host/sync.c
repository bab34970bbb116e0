/* fedcomm_sync: where newcomers get their seats, and then the state. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/host/call_groups.h"
#include "libfedcomm/host/handover.h"
#include "libfedcomm/host/request.h"

static bool is_seated_or_failed(const driver *d, const void *argument)
{
    (void)argument;
    return d->elastic.has_seat || d->engine.node.fault.status != FC_OK;
}

/* `h->has_state` becomes whether the work begins with this worker, after all. */
static fedcomm_status await_seat(handover *h)
{
    driver *d = h->comm->driver;
    const node *n = &d->engine.node;
    driver_enter(d);
    d->elastic.wants_seat = true;
    driver_nudge(d);
    double seconds = fmax(fmin(h->until - n->now, n->settings.stall_timeout), 0);
    fedcomm_status status =
        driver_await_or_give_up(d, is_seated_or_failed, NULL, seconds) ? pass_on(&n->fault)
        : is_interrupted(d->interrupt)
            ? (fedcomm_status)fail_for_interrupt(last_error())
            : FAIL(FC_TIMEOUT,
                   "%s waited %.3g s to be let in, and the other workers did not call fedcomm_sync",
                   label_of(n, n->self).text, seconds);
    h->has_state = !d->elastic.terms.was_by_sync;
    driver_leave(d);
    return status;
}

/* Returns how often workers have been let in. */
static uint64_t take_size(fedcomm_t *comm)
{
    driver_enter(comm->driver);
    const terms *t = &comm->driver->elastic.terms;
    uint64_t admissions = t->admissions;
    comm->size = FC_MAX(comm->size, (int)t->size);
    driver_leave(comm->driver);
    return admissions;
}

static fedcomm_status meet(handover *h, uint64_t *admissions)
{
    fedcomm_t *comm = h->comm;
    fedcomm_status status = comm->must_sync ? await_seat(h) : FEDCOMM_OK;
    comm->must_sync = false;
    fedcomm_options options = options_until(h->until);
    arguments barrier = {
        .kind = COLLECTIVE_BARRIER, .shape = sync_descriptor.shape, .options = &options};
    if (status == FEDCOMM_OK && h->has_state)
        status = call_and_wait(comm, &barrier, NULL);
    *admissions = driver_is_elastic(comm->driver) ? take_size(comm) : 1;
    return status;
}

static void leave_for_last_error(driver *d)
{
    driver_enter(d);
    node_fail(&d->engine.node, last_error()->status, "%s", last_error()->text);
    driver_nudge(d);
    driver_leave(d);
}

/* Calls end the same way on all. After any other failure this worker is out of step with the rest,
 * or has no state to work with, and so it must go. */
static fedcomm_status run_sync(handover *h)
{
    fedcomm_t *comm = h->comm;
    uint64_t admissions;
    bool is_new = comm->must_sync;
    fedcomm_status status = meet(h, &admissions);
    bool has_met = status == FEDCOMM_OK;
    if (has_met && admissions != comm->admissions)
        status = handover_run(h);
    bool is_shared = !has_met || status == FEDCOMM_ERROR_TIMEOUT;
    if (status == FEDCOMM_OK)
        comm->admissions = admissions;
    else if (driver_is_elastic(comm->driver) && (is_new || !h->has_state || !is_shared))
        leave_for_last_error(comm->driver);
    return status;
}

fedcomm_status fedcomm_sync(fedcomm_t *comm, fedcomm_state *state, const fedcomm_options *options)
{
    fedcomm_options chosen;
    fedcomm_state own;
    if (check_communicator(comm) || read_options(&chosen, options) ||
        read_struct(&own, sizeof own, state, "fedcomm_state") || state_check(&own))
        return FEDCOMM_ERROR_INVALID;
    if (state && state->size < sizeof own)
        return FAIL(FC_INVALID, "set the `size` of a fedcomm_state to sizeof it");
    if (call_group_find(comm))
        return FAIL(FC_INVALID, "fedcomm_sync cannot be inside a group of calls");
    state_run s;
    handover h = {.comm = comm,
                  .state = &s,
                  .until = chosen.deadline > 0 ? clock_now() + chosen.deadline : INFINITY,
                  .wants = comm->admissions == 0,
                  .has_state = true,
                  .step = own.step};
    fedcomm_status status = state_open(&s, &own);
    if (status == FEDCOMM_OK)
        status = run_sync(&h);
    state_free(&s);
    if (state && status == FEDCOMM_OK) {
        state->step = h.step;
        state->sources = h.sources;
    }
    return status;
}
