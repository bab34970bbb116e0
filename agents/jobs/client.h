/* A submitter's line to one agent. */
#ifndef AGENTS_JOBS_CLIENT_H
#define AGENTS_JOBS_CLIENT_H

#include <jansson.h>

#include "agents/jobs/circuit.h"
#include "libfedcomm/transport/proxy.h"

/* Set the first five, and zero the rest. */
typedef struct {
    const key_pair *submitter;
    const graph_node *agent;
    const graph_address *addresses;
    size_t address_count;
    proxy proxy;

    key_pair throwaway;
    circuit circuit;
    bool has_circuit, was_answered;
} job_client;

/* Dials if need be. Takes over the request. A refusal is FC_INVALID; after any other failure,
 * asking again may help. */
fc_status client_ask(job_client *c, json_t *request, json_t **answer, fc_error *error);
void client_close(job_client *c);

#endif
