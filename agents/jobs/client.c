#include "agents/jobs/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "agents/fields.h"
#include "agents/jobs/calling.h"
#include "agents/jobs/warrant.h"
#include "topology/json_text.h"

#define SILENCE_SECONDS 20.0

void client_close(job_client *c)
{
    if (c->has_circuit)
        circuit_free(&c->circuit);
    key_wipe(&c->throwaway);
    c->has_circuit = false;
}

static bool await(circuit *line, circuit_news awaited, byte_reader *message)
{
    while (circuit_receive(line, message) != awaited) {
        struct pollfd polled = {line->socket, circuit_events(line), 0};
        if (line->socket < 0 || poll(&polled, 1, (int)(SILENCE_SECONDS * 1e3)) == 0)
            return false;
        circuit_flush(line);
    }
    return true;
}

static fc_status dial(job_client *c, fc_error *error)
{
    int socket = -1;
    fc_error why = {0};
    for (size_t i = 0; i < c->address_count && socket < 0; i++)
        socket = call_address(&c->proxy, &c->addresses[i], NULL, &why);
    if (socket < 0)
        return fc_fail(error, FC_PEER_LOST, "the agent %s: %s", c->agent->name, why.text);
    uint8_t login[LOGIN_BYTES];
    key_generate(&c->throwaway);
    login_sign(c->submitter, c->throwaway.public_key, c->agent->key, login);
    circuit_dial(&c->circuit, socket, &c->throwaway, c->agent->key, login);
    c->has_circuit = true;
    byte_reader nothing;
    if (await(&c->circuit, CIRCUIT_OPENED, &nothing))
        return FC_OK;
    if (c->circuit.lacked_memory)
        return fc_out_of_memory(error);
    if (circuit_compare_versions(&c->circuit, &why) != FC_OK)
        return fc_fail(error, why.status, "the agent %s: %s", c->agent->name, why.text);
    return fc_fail(error, FC_SECURITY,
                   "the agent %s does not let you in; it must run with --tasks, have the key that "
                   "the overlay gives it, and list the submitter key %s",
                   c->agent->name, key_to_base64(c->submitter->public_key).text);
}

static fc_status exchange_text(job_client *c, const char *text, json_t **answer, fc_error *error)
{
    if (!c->has_circuit && dial(c, error) != FC_OK)
        return error->status;
    circuit_send(&c->circuit, text, strlen(text));
    byte_reader message;
    if (!await(&c->circuit, CIRCUIT_MESSAGE, &message))
        return c->circuit.lacked_memory
                   ? fc_out_of_memory(error)
                   : fc_fail(error, FC_PEER_LOST, "the agent %s has stopped answering",
                             c->agent->name);
    if ((*answer = json_parse((const char *)message.at, bytes_left(&message), 0, NULL)))
        return FC_OK;
    return errno == ENOMEM
               ? fc_out_of_memory(error)
               : fc_fail(error, FC_PROTOCOL, "the agent %s answers with no JSON", c->agent->name);
}

fc_status client_ask(job_client *c, json_t *request, json_t **answer, fc_error *error)
{
    *answer = NULL;
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    fc_status status = text ? exchange_text(c, text, answer, error) : fc_out_of_memory(error);
    free(text);
    c->was_answered |= status == FC_OK;
    if (status != FC_OK)
        client_close(c);
    if (!json_object_get(*answer, "error"))
        return status;
    fc_fail(error, FC_INVALID, "%s", field_text(*answer, "error"));
    tame_text(error->text, strlen(error->text));
    json_decref(*answer);
    *answer = NULL;
    return FC_INVALID;
}
