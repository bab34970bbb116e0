/* The public functions: they check their arguments, and hand over to the driver. */
#include <fedcomm.h>

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/host/driver.h"

static_assert((int)FEDCOMM_ERROR_PROTOCOL == FC_PROTOCOL && (int)FEDCOMM_I64 == ELEMENT_I64 &&
                  (int)FEDCOMM_MAX == REDUCE_MAX,
              "the public enums are the internal ones");

struct fedcomm {
    driver *driver;
    const algorithm *algorithms[COLLECTIVE_COUNT];
    fedcomm_request *requests; /* not yet waited for */
};

struct fedcomm_request {
    local_call call;
    fedcomm_t *comm;
    fedcomm_report *report;
    fedcomm_request *next, **previous_next;
};

/* What a collective's caller passed. */
typedef struct {
    collective kind;
    const void *send;
    void *recv;
    uint64_t count;
    fedcomm_type type;
    fedcomm_op op;
    const fedcomm_options *options;
} arguments;

static _Thread_local fc_error last_error;

#define FAIL(status, ...) ((fedcomm_status)fc_fail(&last_error, (status), __VA_ARGS__))

static fedcomm_status pass_on(const fc_error *error)
{
    if (error->status != FC_OK)
        last_error = *error;
    return (fedcomm_status)error->status;
}

/* Takes a struct from a program built with an older or a newer header. NULL is all zeros. */
static fedcomm_status read_struct(void *ours, size_t our_size, const void *theirs, const char *name)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return FEDCOMM_OK;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > 4096)
        return FAIL(FC_INVALID, "set the `size` of a %s to sizeof it, not %zu", name, size);
    for (size_t i = our_size; i < size; i++) {
        if (((const uint8_t *)theirs)[i])
            return FAIL(FC_INVALID, "the %s uses fields that fedcomm %s does not have", name,
                        fedcomm_version());
    }
    memcpy(ours, theirs, FC_MIN(size, our_size));
    return FEDCOMM_OK;
}

static fedcomm_status check_communicator(const fedcomm_t *comm)
{
    if (!comm)
        return FAIL(FC_INVALID, "the communicator is NULL");
    if (comm->driver->process != getpid())
        return FAIL(FC_INVALID, "a forked child cannot use its parent's communicator");
    return FEDCOMM_OK;
}

static bool is_open_or_failed(const engine *e, const void *argument)
{
    (void)argument;
    return e->group.open || e->node.fault.status != FC_OK;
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
        return (fedcomm_status)fc_out_of_memory(&last_error);
    settings s;
    fc_error error;
    if (settings_read(&given, &s, &error) || driver_open(&opened->driver, &s, true, &error)) {
        free(opened);
        return pass_on(&error);
    }
    memcpy(opened->algorithms, s.algorithms, sizeof s.algorithms);

    driver_enter(opened->driver);
    driver_await(opened->driver, is_open_or_failed, NULL, INFINITY);
    fedcomm_status status = pass_on(&opened->driver->engine.node.fault);
    driver_leave(opened->driver);
    if (status == FEDCOMM_OK)
        *comm = opened;
    else
        fedcomm_close(opened);
    return status;
}

fedcomm_status fedcomm_close(fedcomm_t *comm)
{
    if (!comm)
        return FEDCOMM_OK;
    if (check_communicator(comm) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    driver_close(comm->driver);
    for (fedcomm_request *r = comm->requests, *next; r; r = next) {
        next = r->next;
        free(r);
    }
    free(comm);
    return FEDCOMM_OK;
}

int fedcomm_rank(const fedcomm_t *comm)
{
    return comm ? (int)comm->driver->graph.nodes[comm->driver->engine.node.self].rank : -1;
}

int fedcomm_size(const fedcomm_t *comm)
{
    return comm ? (int)comm->driver->graph.worker_count : -1;
}

static fedcomm_status choose_algorithm(const fedcomm_t *comm, collective kind, const char *name,
                                       uint32_t *code)
{
    const algorithm *chosen = name ? algorithm_find(kind, name) : comm->algorithms[kind];
    *code = algorithm_code(chosen);
    if (!name || chosen || strcmp(name, "auto") == 0)
        return FEDCOMM_OK;
    if (algorithm_check_name(name, &last_error) != FC_OK)
        return FEDCOMM_ERROR_INVALID;
    return FAIL(FC_INVALID, "%s has no algorithm \"%s\"", collective_name(kind), name);
}

static fedcomm_status check_buffers(const arguments *a, const descriptor *d, uint32_t ranks)
{
    if (d->type >= ELEMENT_TYPE_COUNT)
        return FAIL(FC_INVALID, "%d is no fedcomm_type", (int)a->type);
    if (d->op >= REDUCE_OP_COUNT)
        return FAIL(FC_INVALID, "%d is no fedcomm_op", (int)a->op);
    if (!descriptor_is_valid(d, ranks))
        return FAIL(FC_INVALID, "a count of %" PRIu64 " makes a buffer over 64 TiB", a->count);
    if (a->count > 0 && (!a->send || !a->recv))
        return FAIL(FC_INVALID, "`%s` is NULL", a->send ? "recv" : "send");
    uintptr_t send = (uintptr_t)a->send, recv = (uintptr_t)a->recv;
    if (send != recv && FC_MAX(send, recv) - FC_MIN(send, recv) < descriptor_bytes(d, ranks))
        return FAIL(FC_INVALID,
                    "`send` and `recv` overlap; pass the same pointer or separate ones");
    return FEDCOMM_OK;
}

static fedcomm_status prepare(fedcomm_t *comm, const arguments *a, fedcomm_request *r)
{
    fedcomm_options options;
    fedcomm_report report;
    r->comm = comm;
    descriptor d = {.collective = a->kind, .type = a->type, .op = a->op, .count = a->count};
    if (check_communicator(comm) ||
        read_struct(&options, sizeof options, a->options, "fedcomm_options") ||
        choose_algorithm(comm, a->kind, options.algorithm, &d.algorithm) ||
        check_buffers(a, &d, comm->driver->graph.worker_count))
        return FEDCOMM_ERROR_INVALID;
    if (options.report && options.report->size < sizeof report)
        return FAIL(FC_INVALID, "set the `size` of a fedcomm_report to sizeof it");
    if (!(options.deadline >= 0))
        return FAIL(FC_INVALID, "a deadline of %g s; use 0 for none", options.deadline);
    r->report = options.report;
    r->call.asked = d;
    r->call.send = a->send;
    r->call.recv = a->recv;
    r->call.time_limit = options.deadline;
    return FEDCOMM_OK;
}

static void submit(fedcomm_request *r)
{
    calls_submit(&r->comm->driver->engine.calls, &r->call);
    driver_nudge(r->comm->driver);
}

static bool is_done(const engine *e, const void *awaited)
{
    (void)e;
    return ((const local_call *)awaited)->done;
}

static fedcomm_status await(fedcomm_request *r, double seconds)
{
    if (!driver_await(r->comm->driver, is_done, &r->call, seconds))
        return FEDCOMM_PENDING;
    if (r->report && r->call.error.status == FC_OK) {
        r->report->algorithm = r->call.algorithm->name;
        r->report->contributors = (int)r->call.contributors;
        if (r->report->contributed)
            memset(r->report->contributed, 1, r->call.contributors);
    }
    r->report = NULL;
    return pass_on(&r->call.error);
}

static fedcomm_status call_and_wait(fedcomm_t *comm, const arguments *a)
{
    fedcomm_request r;
    fedcomm_status status = prepare(comm, a, &r);
    if (status != FEDCOMM_OK)
        return status;
    driver_enter(comm->driver);
    submit(&r);
    status = await(&r, INFINITY);
    driver_leave(comm->driver);
    return status;
}

static fedcomm_status call_in_background(fedcomm_t *comm, const arguments *a, fedcomm_request **out)
{
    if (!out)
        return FAIL(FC_INVALID, "a non-blocking call needs a place for its request");
    *out = NULL;
    fedcomm_request *r = malloc(sizeof *r);
    fedcomm_status status = r ? prepare(comm, a, r) : (fedcomm_status)fc_out_of_memory(&last_error);
    if (status != FEDCOMM_OK) {
        free(r);
        return status;
    }
    driver_enter(comm->driver);
    r->next = comm->requests;
    r->previous_next = &comm->requests;
    if (r->next)
        r->next->previous_next = &r->next;
    *out = comm->requests = r;
    submit(r);
    driver_leave(comm->driver);
    return FEDCOMM_OK;
}

fedcomm_status fedcomm_allreduce(fedcomm_t *comm, const void *send, void *recv, uint64_t count,
                                 fedcomm_type type, fedcomm_op op, const fedcomm_options *options)
{
    return call_and_wait(comm,
                         &(arguments){COLLECTIVE_ALLREDUCE, send, recv, count, type, op, options});
}

fedcomm_status fedcomm_alltoall(fedcomm_t *comm, const void *send, void *recv,
                                uint64_t count_per_rank, fedcomm_type type,
                                const fedcomm_options *options)
{
    return call_and_wait(comm, &(arguments){COLLECTIVE_ALLTOALL, send, recv, count_per_rank, type,
                                            FEDCOMM_MAX, options});
}

fedcomm_status fedcomm_iallreduce(fedcomm_t *comm, const void *send, void *recv, uint64_t count,
                                  fedcomm_type type, fedcomm_op op, fedcomm_request **request,
                                  const fedcomm_options *options)
{
    return call_in_background(
        comm, &(arguments){COLLECTIVE_ALLREDUCE, send, recv, count, type, op, options}, request);
}

fedcomm_status fedcomm_ialltoall(fedcomm_t *comm, const void *send, void *recv,
                                 uint64_t count_per_rank, fedcomm_type type,
                                 fedcomm_request **request, const fedcomm_options *options)
{
    return call_in_background(
        comm,
        &(arguments){COLLECTIVE_ALLTOALL, send, recv, count_per_rank, type, FEDCOMM_MAX, options},
        request);
}

static fedcomm_status check_request(const fedcomm_request *r)
{
    return r ? check_communicator(r->comm) : FAIL(FC_INVALID, "the request is NULL");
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
    fedcomm_status status = await(request, INFINITY);
    *request->previous_next = request->next;
    if (request->next)
        request->next->previous_next = request->previous_next;
    driver_leave(request->comm->driver);
    free(request);
    return status;
}

fedcomm_status fedcomm_cancel(fedcomm_request *request)
{
    if (check_request(request) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    driver *d = request->comm->driver;
    driver_enter(d);
    engine_cancel(&d->engine, &request->call);
    driver_nudge(d);
    driver_leave(d);
    return FEDCOMM_OK;
}

const char *fedcomm_last_error(void)
{
    return last_error.text;
}

const char *fedcomm_version(void)
{
    return FEDCOMM_VERSION_TEXT;
}
