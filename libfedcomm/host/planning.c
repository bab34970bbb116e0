#include "libfedcomm/host/planning.h"

#include <stdlib.h>

#include "libfedcomm/transport/thread.h"

typedef struct job {
    struct job *next;
    plan_outcome outcome;
} job;

enum { QUICK, SEARCH, DESKS };

typedef struct {
    planning *owner;
    job *inbox;
    planner planner;
    pthread_t thread;
    bool started;
} desk;

struct planning {
    const graph *graph;
    void (*wake)(void *);
    void *context;
    network net; /* built at the quick desk, which sees every job first */

    pthread_mutex_t lock;
    pthread_cond_t posted;
    atomic_bool stop, has_outcomes;
    desk desks[DESKS];
    job *finished;
};

static void append(job **list, job *j)
{
    while (*list)
        list = &(*list)->next;
    j->next = NULL;
    *list = j;
}

static void decide(desk *d, plan_outcome *outcome)
{
    planning *p = d->owner;
    if (!p->net.graph && network_build(p->graph, &p->net, &outcome->error) != FC_OK) {
        p->net = (network){0};
        return;
    }
    if (d->planner.selector || planner_init(&d->planner, &p->net, d == &p->desks[SEARCH], &p->stop))
        planner_decide(&d->planner, outcome);
    else
        fc_out_of_memory(&outcome->error);
}

static void *work(void *argument)
{
    desk *d = argument;
    planning *p = d->owner;
    pthread_mutex_lock(&p->lock);
    while (!p->stop) {
        job *j = d->inbox;
        if (!j) {
            pthread_cond_wait(&p->posted, &p->lock);
            continue;
        }
        d->inbox = j->next;
        pthread_mutex_unlock(&p->lock);
        decide(d, &j->outcome);
        pthread_mutex_lock(&p->lock);
        if (j->outcome.error.status == FC_PENDING) {
            append(&p->desks[SEARCH].inbox, j);
            pthread_cond_broadcast(&p->posted);
        } else {
            append(&p->finished, j);
            p->has_outcomes = true;
            p->wake(p->context);
        }
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

fc_status planning_start(planning **out, const graph *g, void (*wake)(void *), void *context,
                         fc_error *error)
{
    planning *p = malloc(sizeof *p);
    if (!p)
        return fc_out_of_memory(error);
    *p = (planning){.graph = g, .wake = wake, .context = context};
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->posted, NULL);
    for (desk *d = p->desks; d < p->desks + DESKS; d++) {
        d->owner = p;
        int result = thread_start(&d->thread, work, d);
        if (result != 0) {
            planning_stop(p);
            return fc_fail_system(error, result, "cannot start a planning thread");
        }
        d->started = true;
    }
    *out = p;
    return FC_OK;
}

static void free_jobs(job *list, const graph *g)
{
    for (job *next; list; list = next) {
        next = list->next;
        plan_outcome_free(&list->outcome, g);
        free(list);
    }
}

void planning_stop(planning *p)
{
    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    p->stop = true;
    pthread_cond_broadcast(&p->posted);
    pthread_mutex_unlock(&p->lock);
    for (desk *d = p->desks; d < p->desks + DESKS; d++) {
        if (d->started)
            pthread_join(d->thread, NULL);
    }
    for (desk *d = p->desks; d < p->desks + DESKS; d++) {
        free_jobs(d->inbox, p->graph);
        planner_free(&d->planner);
    }
    free_jobs(p->finished, p->graph);
    network_free(&p->net);
    pthread_cond_destroy(&p->posted);
    pthread_mutex_destroy(&p->lock);
    free(p);
}

void planning_collect(planning *p, plans *ordering)
{
    if (!p->has_outcomes)
        return;
    pthread_mutex_lock(&p->lock);
    job *finished = p->finished;
    p->finished = NULL;
    p->has_outcomes = false;
    pthread_mutex_unlock(&p->lock);
    for (const job *j = finished; j; j = j->next)
        plans_publish(ordering, &j->outcome);
    free_jobs(finished, p->graph);
}

void planning_take_orders(planning *p, plans *ordering)
{
    for (plan_key key; plans_take_order(ordering, &key);) {
        job *j = calloc(1, sizeof *j);
        if (!j) {
            node_out_of_memory(ordering->group->node);
            return;
        }
        j->outcome.key = key;
        pthread_mutex_lock(&p->lock);
        append(&p->desks[QUICK].inbox, j);
        pthread_cond_broadcast(&p->posted);
        pthread_mutex_unlock(&p->lock);
    }
}
