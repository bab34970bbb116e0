#include "libfedcomm/transport/helpers.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/clock.h"
#include "libfedcomm/transport/thread.h"

/* Within a call, the next frame comes sooner than a sleeping thread would wake. */
#define ALERT_SECONDS 200e-6

typedef struct {
    fc_crew crew;
    fc_job *job; /* these two hold while any index is not done */
    void *context;
    atomic_size_t unclaimed, undone;

    pthread_mutex_t lock;
    pthread_cond_t posted;
    atomic_uint sleepers;
    atomic_bool stopping;
    unsigned wanted, started;
    pthread_t threads[MOST_HELPERS];
} helpers;

static bool do_one(helpers *h)
{
    size_t left = h->unclaimed;
    while (left > 0 && !atomic_compare_exchange_weak(&h->unclaimed, &left, left - 1))
        continue;
    if (left == 0)
        return false;
    h->job(h->context, left - 1);
    h->undone--;
    return true;
}

static void sleep_until_posted(helpers *h)
{
    pthread_mutex_lock(&h->lock);
    h->sleepers++;
    if (h->unclaimed == 0 && !h->stopping)
        pthread_cond_wait(&h->posted, &h->lock);
    h->sleepers--;
    pthread_mutex_unlock(&h->lock);
}

static void *help(void *argument)
{
    helpers *h = argument;
    for (double last_work = clock_now(); !h->stopping;) {
        if (do_one(h)) {
            last_work = clock_now();
        } else if (clock_now() < last_work + ALERT_SECONDS) {
            sched_yield();
        } else {
            sleep_until_posted(h);
            last_work = clock_now();
        }
    }
    return NULL;
}

static void wake_all(helpers *h)
{
    pthread_mutex_lock(&h->lock);
    pthread_cond_broadcast(&h->posted);
    pthread_mutex_unlock(&h->lock);
}

/* The caller works too, so it never waits for a helper that has not begun. */
static void spread(fc_crew *crew, size_t count, fc_job *job, void *context)
{
    helpers *h = (helpers *)crew;
    for (; h->wanted > 0; h->wanted--)
        h->started += thread_start(&h->threads[h->started], help, h) == 0;
    h->job = job;
    h->context = context;
    h->undone = count;
    h->unclaimed = count;
    if (h->sleepers > 0)
        wake_all(h);
    while (do_one(h))
        continue;
    while (h->undone > 0)
        sched_yield();
}

fc_crew *helpers_new(unsigned count)
{
    helpers *h = calloc(1, sizeof *h);
    if (!h)
        return NULL;
    h->crew.spread = spread;
    h->wanted = count < MOST_HELPERS ? count : MOST_HELPERS;
    pthread_mutex_init(&h->lock, NULL);
    pthread_cond_init(&h->posted, NULL);
    return &h->crew;
}

void helpers_free(fc_crew *crew)
{
    helpers *h = (helpers *)crew;
    if (!h)
        return;
    h->stopping = true;
    wake_all(h);
    for (unsigned i = 0; i < h->started; i++)
        pthread_join(h->threads[i], NULL);
    pthread_cond_destroy(&h->posted);
    pthread_mutex_destroy(&h->lock);
    free(h);
}
