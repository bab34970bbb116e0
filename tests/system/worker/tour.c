/* `system_tour SCENE REPEATS KEY...` runs a worker for each key, as threads, through one part of
 * the library. It prints each worker's first error, and then the heap that was in use after the
 * last repeat. It exits with 1 after an error, and with 3 after a wrong result. */
#include <fedcomm.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORKERS = 64, COUNT = 6000, FAILED = 1, WRONG = 3 };

typedef struct {
    const char *key;
    pthread_t thread;
    fedcomm_t *comm;
    int rank, size;
    bool has_failed;
    float send[COUNT], recv[COUNT];
} worker;

static void (*scene)(worker *w, int repeat);
static int repeats, opening_is_futile;
static atomic_int outcome;
static size_t heap_in_use;

static bool succeeds(worker *w, fedcomm_status status)
{
    if (status != FEDCOMM_OK && !w->has_failed)
        printf("error: %s\n", fedcomm_last_error());
    w->has_failed |= status != FEDCOMM_OK;
    outcome |= w->has_failed ? FAILED : 0;
    return !w->has_failed;
}

/* Makes the call unless one has failed. `holds` is what its result must satisfy. */
#define STEP(w, call, holds)                                                                       \
    (outcome |= !(w)->has_failed && succeeds(w, call) && !(holds) ? WRONG : 0)

static bool all_are(const float *values, int count, float expected)
{
    for (int i = 0; i < count; i++) {
        if (!(fabsf(values[i] - expected) < 0.01F))
            return false;
    }
    return true;
}

static float sum_of_ranks(const worker *w)
{
    return (float)(w->size * (w->size - 1)) / 2;
}

static void collectives(worker *w, int repeat)
{
    fedcomm_t *c = w->comm;
    float *in = w->send, *out = w->recv, sum = sum_of_ranks(w), last = (float)(w->size - 1);
    uint64_t counts[MOST_WORKERS];
    for (int i = 0; i < w->size; i++)
        counts[i] = 1;
    int root = repeat % w->size;
    const fedcomm_type f32 = FEDCOMM_F32;
    STEP(w, fedcomm_allreduce(c, in, out, COUNT, f32, FEDCOMM_SUM, NULL), all_are(out, COUNT, sum));
    STEP(w, fedcomm_alltoall(c, in, out, 1, f32, NULL), out[w->size - 1] == last);
    STEP(w, fedcomm_broadcast(c, in, out, COUNT, f32, root, NULL),
         all_are(out, COUNT, (float)root));
    STEP(w, fedcomm_allgatherv(c, in, out, counts, NULL, f32, NULL), out[w->size - 1] == last);
    STEP(w, fedcomm_group_start(c), true);
    for (int i = 0; i < 2; i++)
        STEP(w, fedcomm_allreduce(c, in, out + i, 1, f32, FEDCOMM_SUM, NULL), true);
    STEP(w, fedcomm_group_end(c), all_are(out, 2, sum));
    fedcomm_request *request = NULL;
    STEP(w, fedcomm_iallreduce(c, in, out, 1, f32, FEDCOMM_MAX, &request, NULL), true);
    STEP(w, fedcomm_wait(request), out[0] == last);
}

/* Each repeat orders the members in another way, and so needs plans of its own. */
static void teams(worker *w, int repeat)
{
    fedcomm_t *sub = NULL, *alone = NULL;
    float *in = w->send, *out = w->recv;
    int key = (int)((unsigned)(repeat * MOST_WORKERS + w->rank) * 2654435761U >> 8) *
              (w->rank + 1) % 1009;
    STEP(w, fedcomm_split(w->comm, 0, key, &sub, NULL), true);
    STEP(w, fedcomm_allreduce(sub, in, out, 1, FEDCOMM_F32, FEDCOMM_SUM, NULL),
         out[0] == sum_of_ranks(w));
    if (fedcomm_rank(sub) == 0)
        STEP(w, fedcomm_send(sub, &(float){7}, 1, FEDCOMM_F32, 1, NULL), true);
    else if (fedcomm_rank(sub) == 1)
        STEP(w, fedcomm_recv(sub, out, 1, FEDCOMM_F32, 0, NULL), out[0] == 7);
    STEP(w, fedcomm_subset(w->comm, &w->rank, 1, &alone), fedcomm_size(alone) == 1);
    fedcomm_close(alone);
    fedcomm_close(sub);
}

static void rounds(worker *w, int repeat)
{
    (void)repeat;
    float mean = sum_of_ranks(w) / (float)w->size;
    fedcomm_tensor t = {
        .name = "x", .send = w->send, .recv = w->recv, .count = COUNT, .type = FEDCOMM_F32};
    fedcomm_round r = {.size = sizeof r, .tensors = &t, .tensor_count = 1, .weight = 1};
    for (int way = FEDCOMM_COMPRESS_NONE; way <= FEDCOMM_COMPRESS_TOPK + 1; way++) {
        r.secure = way > FEDCOMM_COMPRESS_TOPK;
        r.compression = r.secure ? FEDCOMM_COMPRESS_NONE : (fedcomm_compression)way;
        r.density = way == FEDCOMM_COMPRESS_TOPK;
        t.recv = memset(w->recv, 0, sizeof w->recv);
        STEP(w, fedcomm_average(w->comm, &r, NULL), fabsf(w->recv[COUNT - 1] - mean) < 0.1F);
    }
    r.secure = 0;
    STEP(w, fedcomm_gossip(w->comm, &r, FEDCOMM_GOSSIP_EXACT, NULL),
         w->recv[0] >= 0 && w->recv[0] <= (float)w->size);
}

/* For elastic mode, where a sum is of whoever is left. */
static void steps(worker *w, int repeat)
{
    uint8_t counted[MOST_WORKERS];
    fedcomm_report report = {.size = sizeof report, .contributed = counted};
    fedcomm_options options = {.size = sizeof options, .report = &report};
    w->recv[0] = (float)w->rank;
    fedcomm_buffer model = {"model", w->recv, sizeof w->recv};
    fedcomm_state state = {sizeof state, &model, 1, (uint64_t)w->rank, 0};
    STEP(w, fedcomm_sync(w->comm, &state, NULL), repeat > 0 || w->recv[0] == (float)state.step);
    STEP(w, fedcomm_allreduce(w->comm, w->send, w->recv, COUNT, FEDCOMM_F32, FEDCOMM_SUM, &options),
         true);
    float sum = 0;
    for (int rank = 0; !w->has_failed && rank < w->size; rank++)
        sum += counted[rank] ? (float)rank : 0;
    STEP(w, FEDCOMM_OK, all_are(w->recv, COUNT, sum));
}

static void *work(void *argument)
{
    worker *w = argument;
    fedcomm_config config = {.size = sizeof config, .key = w->key, .interrupt = &opening_is_futile};
    if (!succeeds(w, fedcomm_open(&w->comm, &config))) {
        __atomic_store_n(&opening_is_futile, 1, __ATOMIC_SEQ_CST);
        return NULL;
    }
    w->rank = fedcomm_rank(w->comm);
    w->size = fedcomm_size(w->comm);
    for (int i = 0; i < COUNT; i++)
        w->send[i] = (float)w->rank;
    for (int repeat = 0; repeat < repeats && !w->has_failed; repeat++)
        scene(w, repeat);
    STEP(w, fedcomm_barrier(w->comm, NULL), true);
    if (w->rank == 0) {
        struct mallinfo2 heap = mallinfo2();
        heap_in_use = heap.uordblks + heap.hblkhd;
    }
    STEP(w, fedcomm_barrier(w->comm, NULL), true);
    fedcomm_close(w->comm);
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(worker *w, int repeat);
    } scenes[] = {
        {"collectives", collectives}, {"teams", teams}, {"rounds", rounds}, {"steps", steps}};
    static worker workers[MOST_WORKERS];
    int count = argc - 3;
    for (size_t i = 0; count > 0 && i < sizeof scenes / sizeof *scenes; i++)
        scene = strcmp(argv[1], scenes[i].name) == 0 ? scenes[i].play : scene;
    if (!scene || count > MOST_WORKERS)
        return 2;
    repeats = (int)strtol(argv[2], NULL, 10);
    for (int i = 0; i < count; i++) {
        workers[i].key = *argv[3 + i] ? argv[3 + i] : NULL; /* none at a rendezvous */
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return 2;
    }
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    printf("heap: %zu\n", heap_in_use);
    return outcome;
}
