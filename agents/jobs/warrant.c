#include "agents/jobs/warrant.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "agents/jobs/book.h"
#include "agents/jobs/bounds.h"
#include "base/text.h"
#include "topology/base64.h"
#include "topology/json_text.h"
#include "topology/ownership.h"

/* The same key may own an overlay, so each hash states its purpose. */
#define WARRANT_PURPOSE "fedcomm job warrant 1"
#define CANCELLATION_PURPOSE "fedcomm job cancellation 1"
#define LOGIN_PURPOSE "fedcomm submitter login 1"

enum { LONGEST_NAME = JOB_MAX_NAME + 16 }; /* with a number added */

static void hash_for(const char *purpose, const uint8_t key[KEY_BYTES], const void *bytes,
                     size_t length, uint8_t hash[GRAPH_DIGEST_BYTES])
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, GRAPH_DIGEST_BYTES);
    crypto_generichash_update(&state, (const uint8_t *)purpose, strlen(purpose) + 1);
    crypto_generichash_update(&state, key, KEY_BYTES);
    crypto_generichash_update(&state, bytes, length);
    crypto_generichash_final(&state, hash, GRAPH_DIGEST_BYTES);
}

static bool has_signed(const graph_key *key, const uint8_t *hash, const uint8_t *signature)
{
    return crypto_sign_verify_detached(signature, hash, GRAPH_DIGEST_BYTES, key->bytes) == 0;
}

static json_t *list_terms(const key_pair *submitter, const job_spec *spec, double expires)
{
    uint8_t salt[16];
    randombytes_buf(salt, sizeof salt);
    json_t *commands = json_array(), *tasks = json_array();
    int failed = 0;
    for (size_t number = 0; number < spec->command_count; number++) {
        const job_command *c = &spec->commands[number];
        json_t *words = json_pack("[s]", c->program);
        for (size_t i = 0; i < c->argument_count; i++)
            failed |= json_array_append_new(words, json_string(c->arguments[i]));
        failed |= json_array_append_new(commands, words);
    }
    for (uint32_t t = 0; t < spec->task_count; t++)
        failed |= json_array_append_new(
            tasks, json_pack("[si]", spec->tasks[t].name, spec->tasks[t].command));
    json_t *terms = failed ? NULL
                           : json_pack("{ss ss sf sO sO}", "submitter",
                                       key_to_base64(submitter->public_key).text, "salt",
                                       base64_format(salt, sizeof salt).text, "expires", expires,
                                       "commands", commands, "tasks", tasks);
    json_decref(commands);
    json_decref(tasks);
    return terms;
}

json_t *warrant_sign(const key_pair *submitter, const uint8_t scheduler[KEY_BYTES],
                     const job_spec *spec, double expires)
{
    uint8_t hash[GRAPH_DIGEST_BYTES], signature[GRAPH_SIGNATURE_BYTES];
    json_t *terms = list_terms(submitter, spec, expires);
    char *text = terms ? json_dumps(terms, JSON_COMPACT) : NULL;
    json_decref(terms);
    if (!text)
        return NULL;
    hash_for(WARRANT_PURPOSE, scheduler, text, strlen(text), hash);
    owner_sign(submitter->secret, hash, signature);
    json_t *sealed = json_pack("{ss ss}", "terms", text, "signature",
                               base64_format(signature, sizeof signature).text);
    free(text);
    return sealed;
}

const char *warrant_task_name(const warrant *w, size_t rank)
{
    return json_string_value(json_array_get(json_array_get(w->tasks, rank), 0));
}

json_t *warrant_task_command(const warrant *w, size_t rank)
{
    const json_t *number = json_array_get(json_array_get(w->tasks, rank), 1);
    return json_array_get(w->commands, (size_t)json_integer_value(number));
}

static bool is_command(const json_t *command)
{
    size_t count = json_array_size(command);
    bool good = count > 0 && count <= 1 + JOB_MAX_ARGUMENTS;
    for (size_t i = 0; good && i < count; i++)
        good = json_is_string(json_array_get(command, i));
    return good;
}

/* It goes into the task's environment, even where no arguments are allowed. */
static bool is_name(const char *name)
{
    return name && strlen(name) <= LONGEST_NAME && text_is_printable(name);
}

static bool is_well_formed(const warrant *w)
{
    bool good = json_is_array(w->tasks) && json_array_size(w->tasks) <= JOB_MAX_TASKS;
    for (size_t i = 0; good && i < json_array_size(w->commands); i++)
        good = is_command(json_array_get(w->commands, i));
    for (size_t rank = 0; good && rank < json_array_size(w->tasks); rank++)
        good = is_name(warrant_task_name(w, rank)) && warrant_task_command(w, rank);
    return good;
}

fc_status warrant_open(json_t *sealed, const task_policy *policy,
                       const uint8_t scheduler[KEY_BYTES], warrant *out, fc_error *error)
{
    *out = (warrant){0};
    const char *text, *signature_text, *key;
    uint8_t hash[GRAPH_DIGEST_BYTES], signature[GRAPH_SIGNATURE_BYTES];
    if (json_unpack(sealed, "{ss ss}", "terms", &text, "signature", &signature_text) != 0 ||
        strlen(text) > JOBS_MOST_FILE || !base64_parse(signature_text, signature, sizeof signature))
        return fc_fail(error, FC_SECURITY, "the job's warrant is malformed");
    if (json_has_more_than(text, strlen(text), JOBS_MOST_TERMS))
        return fc_fail(error, FC_SECURITY, "the job's commands have too many words");
    hash_for(WARRANT_PURPOSE, scheduler, text, strlen(text), hash);
    json_t *terms = json_parse_string(text, JSON_REJECT_DUPLICATES);
    if (!terms && errno == ENOMEM)
        return fc_out_of_memory(error);
    out->commands = json_incref(json_object_get(terms, "commands"));
    out->tasks = json_incref(json_object_get(terms, "tasks"));
    out->measures = json_array_size(out->tasks) == 0;
    bool is_signed =
        json_unpack(terms, "{ss sF}", "submitter", &key, "expires", &out->expires) == 0 &&
        is_well_formed(out) && base64_parse(key, out->submitter.bytes, KEY_BYTES) &&
        has_signed(&out->submitter, hash, signature);
    json_decref(terms);
    sodium_bin2hex(out->job, sizeof out->job, hash, JOB_ID_LETTERS / 2);
    if (!is_signed)
        return fc_fail(error, FC_SECURITY, "the job is not signed for this scheduler");
    if (!policy_submitter(policy, &out->submitter))
        return fc_fail(error, FC_SECURITY, "it does not list the submitter");
    return warrant_check_time(out, error);
}

bool warrant_is_id(const char *text)
{
    return strlen(text) == JOB_ID_LETTERS && text_made_of(text, TEXT_DIGITS "abcdef");
}

fc_status warrant_check_time(const warrant *w, fc_error *error)
{
    if (w->expires < book_time())
        return fc_fail(error, FC_SECURITY, "the job's warrant has expired");
    if (w->expires > book_time() + JOBS_LONGEST_WARRANT)
        return fc_fail(error, FC_SECURITY, "the job's warrant lasts too long; check the clocks");
    return FC_OK;
}

void warrant_free(warrant *w)
{
    json_decref(w->commands);
    json_decref(w->tasks);
    w->commands = w->tasks = NULL;
}

fc_status command_find_program(const json_t *command, const task_policy *policy,
                               const listed_program **program, fc_error *error)
{
    const char *name = json_string_value(json_array_get(command, 0));
    if (!(*program = policy_program(policy, name)))
        return fc_fail(error, FC_SECURITY, "it does not list the program '%s'", name);
    if (json_array_size(command) > 1 && !(*program)->takes_arguments)
        return fc_fail(error, FC_SECURITY, "it allows no arguments for '%s'", name);
    return FC_OK;
}

json_t *cancellation_sign(const key_pair *submitter, const char *job)
{
    uint8_t hash[GRAPH_DIGEST_BYTES], signature[GRAPH_SIGNATURE_BYTES];
    hash_for(CANCELLATION_PURPOSE, submitter->public_key, job, strlen(job), hash);
    owner_sign(submitter->secret, hash, signature);
    return json_pack("{ss so ss ss}", "kind", "cancel", "job", json_tamed(job), "submitter",
                     key_to_base64(submitter->public_key).text, "signature",
                     base64_format(signature, sizeof signature).text);
}

const char *cancellation_open(const json_t *sealed, const task_policy *policy, graph_key *submitter)
{
    uint8_t hash[GRAPH_DIGEST_BYTES], signature[GRAPH_SIGNATURE_BYTES];
    const char *job = field_text(sealed, "job");
    if (strlen(job) != JOB_ID_LETTERS ||
        !base64_parse(field_text(sealed, "submitter"), submitter->bytes, KEY_BYTES) ||
        !base64_parse(field_text(sealed, "signature"), signature, sizeof signature))
        return NULL;
    hash_for(CANCELLATION_PURPOSE, submitter->bytes, job, JOB_ID_LETTERS, hash);
    return has_signed(submitter, hash, signature) && policy_submitter(policy, submitter) ? job
                                                                                         : NULL;
}

void login_sign(const key_pair *submitter, const uint8_t throwaway[KEY_BYTES],
                const uint8_t agent[KEY_BYTES], uint8_t login[LOGIN_BYTES])
{
    uint8_t hash[GRAPH_DIGEST_BYTES];
    hash_for(LOGIN_PURPOSE, agent, throwaway, KEY_BYTES, hash);
    memcpy(login, submitter->public_key, KEY_BYTES);
    owner_sign(submitter->secret, hash, login + KEY_BYTES);
}

bool login_open(const uint8_t login[LOGIN_BYTES], const task_policy *policy,
                const uint8_t throwaway[KEY_BYTES], const uint8_t agent[KEY_BYTES],
                graph_key *submitter)
{
    uint8_t hash[GRAPH_DIGEST_BYTES];
    hash_for(LOGIN_PURPOSE, agent, throwaway, KEY_BYTES, hash);
    memcpy(submitter->bytes, login, KEY_BYTES);
    return has_signed(submitter, hash, login + KEY_BYTES) && policy_submitter(policy, submitter);
}
