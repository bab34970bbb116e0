/* The public functions of federated rounds. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/host/call_groups.h"
#include "libfedcomm/host/request.h"
#include "libfedcomm/host/steward.h"

/* A stand-in learns the algorithm from the others, and could not learn a file. */
static fedcomm_status choose_algorithm(const fedcomm_t *comm, const char *name, uint64_t *code)
{
    const algorithm *chosen = comm->opened->algorithms[COLLECTIVE_ALLREDUCE];
    if (name && schedule_file_is_meant(name))
        return FAIL(FC_INVALID, "a round takes the name of an all-reduce, and no schedule file");
    if (name && algorithm_named(COLLECTIVE_ALLREDUCE, name, &chosen, last_error()))
        return FEDCOMM_ERROR_INVALID;
    *code = algorithm_code(chosen);
    return FEDCOMM_OK;
}

static double time_after(double seconds)
{
    return seconds > 0 ? clock_now() + seconds : INFINITY;
}

static fedcomm_status read_job(fedcomm_t *comm, const fedcomm_round *round, round_kind kind,
                               const fedcomm_options *options, round_job *job)
{
    fedcomm_round asked;
    fedcomm_options chosen;
    uint64_t code = 0;
    if (check_communicator(comm) || check_seat(comm) || read_options(&chosen, options) ||
        read_struct(&asked, sizeof asked, round, "fedcomm_round") ||
        choose_algorithm(comm, chosen.algorithm, &code))
        return FEDCOMM_ERROR_INVALID;
    if (!round)
        return FAIL(FC_INVALID, "the round is NULL");
    if (call_group_find(comm))
        return FAIL(FC_INVALID, "a round cannot be inside a group of calls");
    job->report = chosen.report;
    job->limits = (round_limits){time_after(chosen.deadline), time_after(asked.close_after), NULL};
    return (fedcomm_status)round_input_read(&job->input, &asked, kind, code,
                                            driver_secure_rule(comm->driver), last_error());
}

static fedcomm_status start(fedcomm_t *comm, const fedcomm_round *round, round_kind kind,
                            fedcomm_request **request, const fedcomm_options *options)
{
    if (!request)
        return FAIL(FC_INVALID, "a non-blocking call needs a place for its request");
    *request = NULL;
    round_job *job = calloc(1, sizeof *job);
    if (!job)
        return (fedcomm_status)fc_out_of_memory(last_error());
    fedcomm_status status = read_job(comm, round, kind, options, job);
    if (status == FEDCOMM_OK)
        status = request_start_round(comm, job, request);
    if (status != FEDCOMM_OK)
        round_job_free(job);
    return status;
}

fedcomm_status fedcomm_iaverage(fedcomm_t *comm, const fedcomm_round *round,
                                fedcomm_request **request, const fedcomm_options *options)
{
    return start(comm, round, ROUND_AVERAGE, request, options);
}

fedcomm_status fedcomm_average(fedcomm_t *comm, const fedcomm_round *round,
                               const fedcomm_options *options)
{
    fedcomm_request *request;
    fedcomm_status status = fedcomm_iaverage(comm, round, &request, options);
    return status == FEDCOMM_OK ? fedcomm_wait(request) : status;
}

fedcomm_status fedcomm_igossip(fedcomm_t *comm, const fedcomm_round *round,
                               fedcomm_gossip_schedule partners, fedcomm_request **request,
                               const fedcomm_options *options)
{
    if ((unsigned)partners <= FEDCOMM_GOSSIP_EXACT)
        return start(comm, round,
                     partners == FEDCOMM_GOSSIP_EXACT ? ROUND_GOSSIP_EXACT
                                                      : ROUND_GOSSIP_NEIGHBOURS,
                     request, options);
    if (request)
        *request = NULL;
    return FAIL(FC_INVALID, "%d is no fedcomm_gossip_schedule", (int)partners);
}

fedcomm_status fedcomm_gossip(fedcomm_t *comm, const fedcomm_round *round,
                              fedcomm_gossip_schedule partners, const fedcomm_options *options)
{
    fedcomm_request *request;
    fedcomm_status status = fedcomm_igossip(comm, round, partners, &request, options);
    return status == FEDCOMM_OK ? fedcomm_wait(request) : status;
}
