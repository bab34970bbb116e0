/* Opening and closing, and the errors that callers see. */
#include "libfedcomm/host/communicator.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/engine/disband.h"
#include "libfedcomm/host/call_groups.h"
#include "libfedcomm/host/request.h"
#include "libfedcomm/host/steward.h"

static_assert((int)FEDCOMM_ERROR_TOO_FEW == FC_TOO_FEW && (int)FEDCOMM_I64 == ELEMENT_I64 &&
                  (int)FEDCOMM_MAX == REDUCE_MAX,
              "the public enums are the internal ones");

fc_error *last_error(void)
{
    static _Thread_local fc_error error;
    return &error;
}

fedcomm_status pass_on(const fc_error *error)
{
    if (error->status != FC_OK)
        *last_error() = *error;
    return (fedcomm_status)error->status;
}

fedcomm_status read_struct(void *ours, size_t our_size, const void *theirs, const char *name)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return FEDCOMM_OK;
    size_t size = *(const size_t *)theirs;
    if (size <= sizeof theirs || size > 4096) /* a pointer's size would drop every field */
        return FAIL(FC_INVALID, "set the `size` of a %s to sizeof it, not %zu", name, size);
    for (size_t i = our_size; i < size; i++) {
        if (((const uint8_t *)theirs)[i])
            return FAIL(FC_INVALID, "the %s uses fields that fedcomm %s does not have", name,
                        fedcomm_version());
    }
    memcpy(ours, theirs, FC_MIN(size, our_size));
    return FEDCOMM_OK;
}

fedcomm_status read_options(fedcomm_options *ours, const fedcomm_options *theirs)
{
    if (read_struct(ours, sizeof *ours, theirs, "fedcomm_options") != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    if (ours->report && ours->report->size < sizeof(fedcomm_report))
        return FAIL(FC_INVALID, "set the `size` of a fedcomm_report to sizeof it");
    if (!(ours->deadline >= 0))
        return FAIL(FC_INVALID, "a deadline of %g s; use 0 for none", ours->deadline);
    return FEDCOMM_OK;
}

fedcomm_status check_communicator(const fedcomm_t *comm)
{
    const char *fault = !comm           ? "the communicator is NULL"
                        : !comm->driver ? "the communicator that this one was split from is closed"
                        : comm->driver->is_inherited
                            ? "a forked child cannot use its parent's communicator"
                            : NULL;
    if (!fault)
        return FEDCOMM_OK;
    fc_fail(last_error(), FC_INVALID, "%s", fault);
    return FEDCOMM_ERROR_INVALID;
}

fedcomm_status check_seat(const fedcomm_t *comm)
{
    if (!comm->must_sync)
        return FEDCOMM_OK;
    return FAIL(FC_INVALID, "this worker has joined a running group, so its first call must be "
                            "fedcomm_sync, which the others must call too");
}

void report_outcome(fedcomm_report *report, uint32_t rank, fedcomm_outcome outcome)
{
    report->contributors += outcome == FEDCOMM_OUTCOME_COUNTED;
    if (report->contributed)
        report->contributed[rank] = outcome == FEDCOMM_OUTCOME_COUNTED;
    if (report->outcomes)
        report->outcomes[rank] = (uint8_t)outcome;
}

enum { MOST_SCHEDULES = 4096 };

static void free_schedules(known_schedule *list)
{
    for (known_schedule *next; list; list = next) {
        next = list->next;
        schedule_file_free(&list->file);
        free(list);
    }
}

fedcomm_status find_schedule(fedcomm_t *comm, const char *path, const schedule_file **found)
{
    fedcomm_t *opened = comm->opened;
    driver_enter(comm->driver);
    known_schedule *known = opened->schedules;
    size_t count = 0;
    for (; known && strcmp(known->file.path, path) != 0; count++)
        known = known->next;
    driver_leave(comm->driver);
    if (!known && count >= MOST_SCHEDULES)
        return FAIL(FC_INVALID, "cannot take %s: a communicator keeps at most %d schedule files",
                    path, MOST_SCHEDULES);
    if (!known) {
        known = calloc(1, sizeof *known);
        fc_status status = known ? schedule_file_read(path, &known->file, last_error())
                                 : fc_out_of_memory(last_error());
        if (status != FC_OK) {
            free_schedules(known);
            return (fedcomm_status)status;
        }
        driver_enter(comm->driver);
        known->next = opened->schedules;
        opened->schedules = known;
        driver_leave(comm->driver);
    }
    *found = &known->file;
    return FEDCOMM_OK;
}

static bool is_open_or_failed(const driver *d, const void *argument)
{
    (void)argument;
    return (driver_is_elastic(d) ? d->elastic.is_open : d->engine.group.open) ||
           d->engine.node.fault.status != FC_OK;
}

static fedcomm_status await_peers(fedcomm_t *comm)
{
    driver *d = comm->driver;
    const node *n = &d->engine.node;
    driver_enter(d);
    if (!driver_await_or_give_up(d, is_open_or_failed, NULL, INFINITY)) {
        driver_leave(d);
        return (fedcomm_status)fail_for_interrupt(last_error());
    }
    d->on_summons = stewards_heed_summonses;
    d->summons_context = comm;
    comm->rank = (int)n->overlay->nodes[n->self].rank;
    if (driver_is_elastic(d)) {
        comm->size = FC_MAX((int)d->elastic.terms.size, comm->rank + 1);
        comm->must_sync = !d->elastic.has_seat;
    } else {
        comm->team = d->engine.calls.everyone;
        comm->size = (int)comm->team->members.size;
    }
    stewards_heed_summonses(comm);
    fedcomm_status status = pass_on(&n->fault);
    driver_leave(d);
    return status;
}

fedcomm_status fedcomm_open(fedcomm_t **comm, const fedcomm_config *config)
{
    if (!comm)
        return FAIL(FC_INVALID, "fedcomm_open needs a place for the communicator");
    *comm = NULL;
    fedcomm_config given;
    if (read_struct(&given, sizeof given, config, "fedcomm_config") != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    fedcomm_t *opened = calloc(1, sizeof *opened);
    if (!opened)
        return (fedcomm_status)fc_out_of_memory(last_error());
    settings s;
    fc_error error;
    if (settings_read(&given, &s, &error) || driver_open(&opened->driver, &s, true, &error)) {
        free(opened);
        return pass_on(&error);
    }
    opened->opened = opened;
    memcpy((void *)opened->algorithms, (const void *)s.algorithms, sizeof s.algorithms);
    fedcomm_status status =
        s.schedule ? find_schedule(opened, s.schedule, &opened->default_schedule) : FEDCOMM_OK;
    if (status == FEDCOMM_OK)
        status = await_peers(opened);
    if (status == FEDCOMM_OK)
        *comm = opened;
    else
        fedcomm_close(opened);
    return status;
}

static void close_sub_group(fedcomm_t *comm)
{
    driver_enter(comm->driver);
    fedcomm_t **at = &comm->opened->next_sub_group;
    while (*at != comm)
        at = &(*at)->next_sub_group;
    *at = comm->next_sub_group;
    steward_dismiss(comm);
    for (fedcomm_request *r = comm->requests; r; r = r->next)
        request_cancel(r);
    driver_nudge(comm->driver);
    driver_leave(comm->driver);
    steward_stop(comm);
    driver_enter(comm->driver);
    team_quit(&comm->driver->engine, comm->team);
    driver_nudge(comm->driver);
    driver_leave(comm->driver);
}

/* It leaves first, so that peers hear of that and not of cancelled rounds. */
static void close_opened(fedcomm_t *opened)
{
    driver *d = opened->driver;
    driver_enter(d);
    d->on_summons = NULL;
    for (fedcomm_t *comm = opened; comm; comm = comm->next_sub_group)
        steward_dismiss(comm);
    driver_part(d);
    driver_leave(d);
    for (fedcomm_t *comm = opened; comm; comm = comm->next_sub_group)
        steward_stop(comm);
    driver_close(d);
    for (fedcomm_t *sub = opened->next_sub_group; sub; sub = sub->next_sub_group) {
        sub->driver = NULL;
        sub->opened = NULL;
    }
}

fedcomm_status fedcomm_close(fedcomm_t *comm)
{
    if (!comm)
        return FEDCOMM_OK;
    if (comm->driver && check_communicator(comm) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    if (comm->driver && comm->opened == comm)
        close_opened(comm);
    else if (comm->driver)
        close_sub_group(comm);
    for (fedcomm_request *r = comm->requests, *next; r; r = next) {
        next = r->next;
        request_free(r);
    }
    call_groups_free(comm->groups);
    free_schedules(comm->schedules);
    fc_map_free(&comm->subsets, free);
    free(comm);
    return FEDCOMM_OK;
}

int fedcomm_rank(const fedcomm_t *comm)
{
    return comm ? comm->rank : -1;
}

int fedcomm_size(const fedcomm_t *comm)
{
    return comm ? comm->size : -1;
}

const char *fedcomm_last_error(void)
{
    return last_error()->text;
}

const char *fedcomm_version(void)
{
    return FEDCOMM_VERSION_TEXT;
}
