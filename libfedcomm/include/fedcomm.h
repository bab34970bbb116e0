/* fedcomm: encrypted, topology-aware collectives. docs/api.md is the manual.
 *
 * Every worker makes the same collective calls in the same order. Any thread may call; a forked
 * child may not. No thread may still be using a request when fedcomm_wait frees it, or a
 * communicator when another closes it. A function that fails returns a status and leaves a sentence
 * for fedcomm_last_error(). Later releases may add to any enum: a status that you do not know is a
 * failure.
 *
 * What you pass stays yours, and is read before the function returns. Only a call's data and its
 * report are used until it has ended, and a config's `interrupt` until the communicator is closed.
 */
#ifndef FEDCOMM_H
#define FEDCOMM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FEDCOMM_API __attribute__((visibility("default")))

typedef struct fedcomm fedcomm_t;
typedef struct fedcomm_request fedcomm_request;

typedef enum {
    FEDCOMM_OK = 0,
    FEDCOMM_PENDING = 1,           /* fedcomm_test only: the call is still running */
    FEDCOMM_ERROR_INVALID = 2,     /* a bad argument */
    FEDCOMM_ERROR_CONFIG = 3,      /* the overlay, the key file or a setting */
    FEDCOMM_ERROR_MEMORY = 4,      /* an allocation failed */
    FEDCOMM_ERROR_SYSTEM = 5,      /* the operating system refused something */
    FEDCOMM_ERROR_TIMEOUT = 6,     /* a deadline passed, here or at a peer */
    FEDCOMM_ERROR_CANCELLED = 7,   /* here or at a peer */
    FEDCOMM_ERROR_PEER_LOST = 8,   /* a peer died, went silent or left */
    FEDCOMM_ERROR_MISMATCH = 9,    /* peers disagree on the call, the overlay or the version */
    FEDCOMM_ERROR_SECURITY = 10,   /* a wrong key, or a frame changed on its way */
    FEDCOMM_ERROR_PROTOCOL = 11,   /* a peer sent what no peer should */
    FEDCOMM_ERROR_NO_QUORUM = 12,  /* elastic: this worker cannot reach a majority of the voters */
    FEDCOMM_ERROR_DROPPED = 13,    /* elastic: the others went on without this worker */
    FEDCOMM_ERROR_NOT_FINITE = 14, /* a round: some worker has a NaN or an infinity */
    FEDCOMM_ERROR_TOO_FEW = 15     /* a round: too few workers count, or none has any weight */
} fedcomm_status;

typedef enum {
    FEDCOMM_F16 = 0,
    FEDCOMM_BF16 = 1,
    FEDCOMM_F32 = 2,
    FEDCOMM_F64 = 3,
    FEDCOMM_I8 = 4,
    FEDCOMM_U8 = 5,
    FEDCOMM_I32 = 6,
    FEDCOMM_I64 = 7
} fedcomm_type;

typedef enum {
    FEDCOMM_SUM = 0,
    FEDCOMM_MEAN = 1,
    FEDCOMM_PRODUCT = 2,
    FEDCOMM_MIN = 3,
    FEDCOMM_MAX = 4
} fedcomm_op;

typedef enum {
    FEDCOMM_COMPRESS_NONE = 0,
    FEDCOMM_COMPRESS_BF16 = 1,
    FEDCOMM_COMPRESS_INT8 = 2, /* in blocks of 64 values, each with a scale */
    FEDCOMM_COMPRESS_TOPK = 3  /* each worker's largest values */
} fedcomm_compression;

typedef enum {
    FEDCOMM_GOSSIP_NEIGHBOURS = 0, /* those of the overlay, with Metropolis weights */
    FEDCOMM_GOSSIP_EXACT = 1 /* one partner a call; the report's `period` of calls gives the mean */
} fedcomm_gossip_schedule;

/* What became of a worker's part in a call. */
typedef enum {
    FEDCOMM_OUTCOME_ABSENT = 0,
    FEDCOMM_OUTCOME_COUNTED = 1,
    FEDCOMM_OUTCOME_LATE = 2,
    FEDCOMM_OUTCOME_NOT_FINITE = 3,
    FEDCOMM_OUTCOME_NO_WEIGHT = 4
} fedcomm_outcome;

/* Structs start with their size, so that they can grow: `fedcomm_config c = {.size = sizeof c};`.
 * The two that come in arrays, fedcomm_buffer and fedcomm_tensor, have none, and never will grow.
 */

/* A field left at zero comes from its variable, and failing that from its default. */
typedef struct {
    size_t size;
    const char *overlay;    /* FEDCOMM_OVERLAY: a path */
    const char *key;        /* FEDCOMM_KEY: a path; it says which node this is */
    double connect_timeout; /* FEDCOMM_CONNECT_TIMEOUT: seconds to wait for the next peer */
    double peer_timeout;    /* FEDCOMM_PEER_TIMEOUT: seconds of silence until a peer is lost */
    double stall_timeout;   /* FEDCOMM_STALL_TIMEOUT: seconds that a call may make no progress */
    uint64_t window;        /* FEDCOMM_WINDOW: bytes that one call may hold in transit here */
    int elastic;            /* FEDCOMM_ELASTIC: go on through losses, and take newcomers */
    int pin_plan;          /* FEDCOMM_PIN_PLAN: keep to the overlay's rates, whatever is measured */
    double quorum_timeout; /* FEDCOMM_QUORUM_TIMEOUT: seconds that a call waits for a majority */
    const char *token;     /* FEDCOMM_TOKEN: it or its file, to join an open overlay as a guest */
    const char *seeds;   /* FEDCOMM_SEEDS: addresses with commas between, in place of the token's */
    const char *address; /* FEDCOMM_ADDRESS: where a guest listens, or "none" */
    const char *proxy; /* FEDCOMM_PROXY: socks5://HOST:PORT or http://HOST:PORT, to dial through */
    const char *rendezvous; /* FEDCOMM_RENDEZVOUS: rank 0's HOST:PORT, under srun or mpirun */
    const char *secret;     /* FEDCOMM_SECRET: what those workers share */
    const char *status;     /* FEDCOMM_STATUS: a folder in which to answer `fedcomm status` */
    int rank, ranks;        /* if `ranks` is not 0, they stand for a launcher's variables */
    const volatile int *interrupt; /* while it is not 0, whatever blocks gives up */
} fedcomm_config;

/* Filled when a call succeeds. In elastic mode its arrays must grow as fedcomm_size() does. */
typedef struct {
    size_t size;
    uint8_t *contributed; /* yours, or NULL: fedcomm_size() bytes, set to 1 for each rank counted */
    int contributors;     /* how many ranks were counted */
    const char *algorithm; /* the one that ran; never freed */
    uint64_t plan_hash;    /* the same for the same plan */
    uint64_t bytes_sent;   /* of tensors, by this worker; with those that it passed on */
    uint8_t *outcomes;     /* yours, or NULL: fedcomm_size() bytes, each set to a fedcomm_outcome */
    double total_weight;   /* of those counted in an average */
    int behind;            /* later rounds that have closed without this worker already */
    int period;            /* of FEDCOMM_GOSSIP_EXACT */
} fedcomm_report;

typedef struct {
    size_t size;
    const char *algorithm;  /* a name or a schedule file; NULL: FEDCOMM_ALGO, or else "auto" */
    double deadline;        /* seconds from the start of the call; 0 for none */
    fedcomm_report *report; /* or NULL; must live until the call has been waited for */
    uint32_t tag;           /* of a message: each tag has an order of its own */
} fedcomm_options;

typedef struct {
    const char *name;
    void *data;
    uint64_t bytes;
} fedcomm_buffer;

/* What a newcomer needs to take part: the same names and sizes on every worker, in any order. */
typedef struct {
    size_t size;
    const fedcomm_buffer *buffers;
    size_t buffer_count;
    uint64_t step; /* yours; replaced along with the buffers */
    int sources; /* filled in: how many peers the state came from; 0 if this worker kept its own */
} fedcomm_state;

/* One part of a model. Those with the same `send`, count and type are tied, and travel once. */
typedef struct {
    const char *name;
    const void *send;
    void *recv; /* may be `send` or `base` */
    uint64_t count;
    fedcomm_type type;
    const void *base;  /* or NULL. The update is `send` less this, and the mean is added to it */
    const char *shape; /* or NULL: any text, which all workers must agree on */
} fedcomm_tensor;

/* A federated round; docs/federated.md has the whole of it. All workers give the same tensors, in
 * any order, and agree on `skip_not_finite`, `compression`, `density` and `secure`. */
typedef struct {
    size_t size;
    const fedcomm_tensor *tensors;
    size_t tensor_count;
    double weight;       /* this worker's, such as its number of examples; 0 does not count */
    int skip_not_finite; /* leave out a worker that has a NaN or an infinity, rather than fail */
    int minimum;         /* workers that must be counted */
    double close_after;  /* seconds from which it goes on without late workers; 0 for never */
    fedcomm_compression compression;
    double density; /* the share of values that top-k sends; 0 for 0.01 */
    int secure;     /* mask the updates, so that only their sum can be read */
    double clip;    /* the most that the L2 norm of this worker's update may be; 0 for any */
    double noise;   /* the standard deviation of what this worker then adds to each value */
} fedcomm_round;

/* Returns when every node of the overlay is connected; in elastic mode, when this worker is in a
 * group that has started. `config` may be NULL. After a failure `*comm` is NULL. */
FEDCOMM_API fedcomm_status fedcomm_open(fedcomm_t **comm, const fedcomm_config *config);

/* Delivers what peers are owed, tells them that this worker left, and frees the communicator and
 * its requests; calls still running are abandoned. A sub-group is only freed, and must be, even if
 * its parent was closed first. Takes NULL. */
FEDCOMM_API fedcomm_status fedcomm_close(fedcomm_t *comm);

/* -1 for NULL. */
FEDCOMM_API int fedcomm_rank(const fedcomm_t *comm);
FEDCOMM_API int fedcomm_size(const fedcomm_t *comm);

/* Every worker calls it at the same point of each step. The first time, all take on the state with
 * the highest step. In elastic mode, workers that wait in it are let in, and fetch the others'
 * state; it must be the first call of one that joins a running group, and only here does
 * fedcomm_size grow. `state` may be NULL. Of the options it takes the deadline. */
FEDCOMM_API fedcomm_status fedcomm_sync(fedcomm_t *comm, fedcomm_state *state,
                                        const fedcomm_options *options);

/* Workers that give the same `color` get a communicator of their own, ranked by `key` and then by
 * their rank here. A negative color gets NULL. Every worker must call it. Other nodes forward what
 * the members send, and cannot read it. Of the options it takes the deadline. An elastic group has
 * no sub-groups. */
FEDCOMM_API fedcomm_status fedcomm_split(fedcomm_t *comm, int color, int key, fedcomm_t **sub_group,
                                         const fedcomm_options *options);

/* The same for these ranks, in this order, of which this worker is one. Only they call it, and it
 * waits for nobody. */
FEDCOMM_API fedcomm_status fedcomm_subset(fedcomm_t *comm, const int *ranks, int count,
                                          fedcomm_t **sub_group);

/* The weighted mean of the workers' tensors. Every worker gets the same bits, counted or not. After
 * an error every buffer is as it was. */
FEDCOMM_API fedcomm_status fedcomm_average(fedcomm_t *comm, const fedcomm_round *round,
                                           const fedcomm_options *options);

/* One step towards their plain mean, in which tensors travel only between partners. It ignores the
 * weight, and is neither compressed nor secure. */
FEDCOMM_API fedcomm_status fedcomm_gossip(fedcomm_t *comm, const fedcomm_round *round,
                                          fedcomm_gossip_schedule partners,
                                          const fedcomm_options *options);

/* In every collective `options` may be NULL, and so may a buffer that this rank does not use. In
 * place, `send` is `recv`; or where one holds a block for each rank and the other just one, the
 * smaller is this rank's own block of the larger. Only where counts vary may they overlap in other
 * ways. After an error `recv` is undefined; in elastic mode it is as it was, and so are the blocks
 * of absent ranks after a success. */

/* Every worker gets the same bits. */
FEDCOMM_API fedcomm_status fedcomm_allreduce(fedcomm_t *comm, const void *send, void *recv,
                                             uint64_t count, fedcomm_type type, fedcomm_op op,
                                             const fedcomm_options *options);

/* Only the root's `recv` is used. */
FEDCOMM_API fedcomm_status fedcomm_reduce(fedcomm_t *comm, const void *send, void *recv,
                                          uint64_t count, fedcomm_type type, fedcomm_op op,
                                          int root, const fedcomm_options *options);

/* Rank r gets the result over ranks 0 to r. */
FEDCOMM_API fedcomm_status fedcomm_scan(fedcomm_t *comm, const void *send, void *recv,
                                        uint64_t count, fedcomm_type type, fedcomm_op op,
                                        const fedcomm_options *options);

/* Only the root's `send` is used. */
FEDCOMM_API fedcomm_status fedcomm_broadcast(fedcomm_t *comm, const void *send, void *recv,
                                             uint64_t count, fedcomm_type type, int root,
                                             const fedcomm_options *options);

/* Block i of the root's `send` becomes rank i's `recv`. */
FEDCOMM_API fedcomm_status fedcomm_scatter(fedcomm_t *comm, const void *send, void *recv,
                                           uint64_t count_per_rank, fedcomm_type type, int root,
                                           const fedcomm_options *options);

/* Rank i's `send` becomes block i of the root's `recv`. */
FEDCOMM_API fedcomm_status fedcomm_gather(fedcomm_t *comm, const void *send, void *recv,
                                          uint64_t count_per_rank, fedcomm_type type, int root,
                                          const fedcomm_options *options);

/* Rank i's `send` becomes block i of every `recv`. */
FEDCOMM_API fedcomm_status fedcomm_allgather(fedcomm_t *comm, const void *send, void *recv,
                                             uint64_t count_per_rank, fedcomm_type type,
                                             const fedcomm_options *options);

/* The same, with a count for each rank, which all must agree on. Offsets are in elements; with
 * NULL, each block follows the last. */
FEDCOMM_API fedcomm_status fedcomm_allgatherv(fedcomm_t *comm, const void *send, void *recv,
                                              const uint64_t *counts, const uint64_t *offsets,
                                              fedcomm_type type, const fedcomm_options *options);

/* Rank i gets the result over block i of every `send`. */
FEDCOMM_API fedcomm_status fedcomm_reduce_scatter(fedcomm_t *comm, const void *send, void *recv,
                                                  uint64_t count_per_rank, fedcomm_type type,
                                                  fedcomm_op op, const fedcomm_options *options);

/* Block j of rank i's `send` becomes block i of rank j's `recv`. */
FEDCOMM_API fedcomm_status fedcomm_alltoall(fedcomm_t *comm, const void *send, void *recv,
                                            uint64_t count_per_rank, fedcomm_type type,
                                            const fedcomm_options *options);

/* The same, with a count for each block, which its two ends must agree on. Offsets are in elements;
 * with NULL, each block follows the last. */
FEDCOMM_API fedcomm_status fedcomm_alltoallv(fedcomm_t *comm, const void *send,
                                             const uint64_t *send_counts,
                                             const uint64_t *send_offsets, void *recv,
                                             const uint64_t *recv_counts,
                                             const uint64_t *recv_offsets, fedcomm_type type,
                                             const fedcomm_options *options);

/* Returns when every worker has called it. */
FEDCOMM_API fedcomm_status fedcomm_barrier(fedcomm_t *comm, const fedcomm_options *options);

/* Only the two take part. Messages from one worker to another with one tag are received in the
 * order in which they were sent. A send may wait for its receive. Not in elastic mode. */
FEDCOMM_API fedcomm_status fedcomm_send(fedcomm_t *comm, const void *send, uint64_t count,
                                        fedcomm_type type, int peer,
                                        const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_recv(fedcomm_t *comm, void *recv, uint64_t count,
                                        fedcomm_type type, int peer,
                                        const fedcomm_options *options);

/* The same, but they return at once, and the call runs in the background. Leave its buffers alone
 * until it has ended, and pass each request to fedcomm_wait exactly once. If one fails to start,
 * its request is NULL. */
FEDCOMM_API fedcomm_status fedcomm_iallreduce(fedcomm_t *comm, const void *send, void *recv,
                                              uint64_t count, fedcomm_type type, fedcomm_op op,
                                              fedcomm_request **request,
                                              const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ireduce(fedcomm_t *comm, const void *send, void *recv,
                                           uint64_t count, fedcomm_type type, fedcomm_op op,
                                           int root, fedcomm_request **request,
                                           const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_iscan(fedcomm_t *comm, const void *send, void *recv,
                                         uint64_t count, fedcomm_type type, fedcomm_op op,
                                         fedcomm_request **request, const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ibroadcast(fedcomm_t *comm, const void *send, void *recv,
                                              uint64_t count, fedcomm_type type, int root,
                                              fedcomm_request **request,
                                              const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_iscatter(fedcomm_t *comm, const void *send, void *recv,
                                            uint64_t count_per_rank, fedcomm_type type, int root,
                                            fedcomm_request **request,
                                            const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_igather(fedcomm_t *comm, const void *send, void *recv,
                                           uint64_t count_per_rank, fedcomm_type type, int root,
                                           fedcomm_request **request,
                                           const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_iallgather(fedcomm_t *comm, const void *send, void *recv,
                                              uint64_t count_per_rank, fedcomm_type type,
                                              fedcomm_request **request,
                                              const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_iallgatherv(fedcomm_t *comm, const void *send, void *recv,
                                               const uint64_t *counts, const uint64_t *offsets,
                                               fedcomm_type type, fedcomm_request **request,
                                               const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ireduce_scatter(fedcomm_t *comm, const void *send, void *recv,
                                                   uint64_t count_per_rank, fedcomm_type type,
                                                   fedcomm_op op, fedcomm_request **request,
                                                   const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ialltoall(fedcomm_t *comm, const void *send, void *recv,
                                             uint64_t count_per_rank, fedcomm_type type,
                                             fedcomm_request **request,
                                             const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ialltoallv(
    fedcomm_t *comm, const void *send, const uint64_t *send_counts, const uint64_t *send_offsets,
    void *recv, const uint64_t *recv_counts, const uint64_t *recv_offsets, fedcomm_type type,
    fedcomm_request **request, const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_ibarrier(fedcomm_t *comm, fedcomm_request **request,
                                            const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_isend(fedcomm_t *comm, const void *send, uint64_t count,
                                         fedcomm_type type, int peer, fedcomm_request **request,
                                         const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_irecv(fedcomm_t *comm, void *recv, uint64_t count,
                                         fedcomm_type type, int peer, fedcomm_request **request,
                                         const fedcomm_options *options);
/* This worker's later collectives begin once the round has ended. */
FEDCOMM_API fedcomm_status fedcomm_iaverage(fedcomm_t *comm, const fedcomm_round *round,
                                            fedcomm_request **request,
                                            const fedcomm_options *options);
FEDCOMM_API fedcomm_status fedcomm_igossip(fedcomm_t *comm, const fedcomm_round *round,
                                           fedcomm_gossip_schedule partners,
                                           fedcomm_request **request,
                                           const fedcomm_options *options);

/* Between these two, a thread's blocking calls on `comm` are only checked and noted. At the end
 * they all run at once, so none may need another's result, and small collectives that are alike
 * become one. Every worker must group its collectives the same way. Groups nest; the outermost
 * counts. */
FEDCOMM_API fedcomm_status fedcomm_group_start(fedcomm_t *comm);
FEDCOMM_API fedcomm_status fedcomm_group_end(fedcomm_t *comm);
FEDCOMM_API fedcomm_status fedcomm_igroup_end(fedcomm_t *comm, fedcomm_request **request);

/* Waits up to `seconds`, which may be 0. Returns the call's status, or FEDCOMM_PENDING. Neither
 * this nor fedcomm_cancel frees the request. */
FEDCOMM_API fedcomm_status fedcomm_test(fedcomm_request *request, double seconds);

/* Waits for the call to end, frees the request, and returns the call's status. */
FEDCOMM_API fedcomm_status fedcomm_wait(fedcomm_request *request);

/* Ends the call on every worker that has not finished it. Later calls are not affected. */
FEDCOMM_API fedcomm_status fedcomm_cancel(fedcomm_request *request);

/* The latest failure on this thread, or "". The text is the library's, and the next call on this
 * thread may change it. */
FEDCOMM_API const char *fedcomm_last_error(void);

/* "major.minor.patch" */
FEDCOMM_API const char *fedcomm_version(void);

#undef FEDCOMM_API

#ifdef __cplusplus
}
#endif

#endif
