#include "agents/jobs/showing.h"

#include <stdlib.h>

#include "agents/metrics.h"
#include "base/clock.h"
#include "libfedcomm/host/status.h"

#define RENEW_SECONDS 0.25

static json_t *list_members(const mail *m)
{
    const agent_home *h = m->exchange->home;
    json_t *list = json_array();
    for (uint32_t n = 0; n < h->fleet.node_count; n++)
        if (home_trusts(h, n))
            json_array_append_new(list, json_pack("{ss ss sb}", "name", home_name_of(h, n), "role",
                                                  role_name(h->fleet.nodes[n].role), "present",
                                                  mail_reaches(m, n)));
    return list;
}

static json_t *describe_link(const char *name, const fleet_peer *peer)
{
    if (!peer->line)
        return json_pack(
            "{ss sb so}", "peer", name, "up", false, "why",
            json_tamed(peer->trouble.status ? peer->trouble.text : "it has not dialled"));
    return json_pack("{ss sb sI sI}", "peer", name, "up", true, "sent",
                     (json_int_t)peer->line->circuit.bytes_sent, "received",
                     (json_int_t)peer->line->circuit.bytes_received);
}

static json_t *list_links(const exchange *x)
{
    json_t *list = json_array();
    for (uint32_t n = 0; n < x->home->fleet.node_count; n++)
        if (x->peers[n].is_neighbour)
            json_array_append_new(list, describe_link(home_name_of(x->home, n), &x->peers[n]));
    return list;
}

static json_t *list_jobs(const scheduler *s)
{
    json_t *list = json_array();
    for (size_t i = 0; i < s->job_count; i++) {
        const open_job *j = s->jobs[i];
        json_array_append_new(list, json_pack("{ss si ss so so}", "job", j->id, "attempt",
                                              j->attempt, "state", job_state_names[j->state],
                                              "name", json_tamed(field_text(j->request, "name")),
                                              "note", json_tamed(j->note.text)));
    }
    return list;
}

void showing_tend(showing *w)
{
    if (clock_now() < w->due)
        return;
    w->due = clock_now() + RENEW_SECONDS;
    const runner *r = w->runner;
    const agent_home *h = r->home;
    json_t *status = json_pack(
        "{si ss ss ss si si si so so so so}", "version", STATUS_VERSION, "name",
        home_name_of(h, h->self), "role", role_name(h->fleet.nodes[h->self].role), "state",
        "running", "slots", h->policy.slots, "free_slots", runner_free_slots(r), "job_count",
        (int)w->scheduler->job_count, "members", list_members(r->mail), "links",
        list_links(r->mail->exchange), "jobs", list_jobs(w->scheduler), "runs", runner_list(r));
    char *text = json_dumps(status, 0);
    json_decref(status);
    pthread_mutex_lock(&w->lock);
    free(w->text);
    w->text = text;
    pthread_mutex_unlock(&w->lock);
}

static void answer_status(void *context, const char *request, FILE *out)
{
    showing *w = context;
    (void)request;
    pthread_mutex_lock(&w->lock);
    fprintf(out, "%s\n", w->text ? w->text : "");
    pthread_mutex_unlock(&w->lock);
}

static void answer_metrics(void *context, const char *request, FILE *out)
{
    showing *w = context;
    pthread_mutex_lock(&w->lock);
    metrics_answer(request, w->text ? w->text : "", out);
    pthread_mutex_unlock(&w->lock);
}

fc_status showing_open(showing *w, const runner *r, const scheduler *s,
                       const agent_options *options, fc_error *error)
{
    *w = (showing){.runner = r, .scheduler = s};
    pthread_mutex_init(&w->lock, NULL);
    showing_tend(w);
    int listener;
    bool has_failed =
        responder_start_in(&w->status, options->state, status_socket_name(r->home->self).text,
                           answer_status, w, error) ||
        (options->metrics &&
         (metrics_listen(options->metrics, &listener, error) ||
          responder_start(&w->metrics, listener, true, answer_metrics, w, error)));
    return has_failed ? error->status : FC_OK;
}

void showing_close(showing *w)
{
    if (!w->runner)
        return;
    responder_stop(w->metrics);
    responder_stop(w->status);
    pthread_mutex_destroy(&w->lock);
    free(w->text);
}
