/* What the library itself makes of collectives' results: federated rounds, and the state that
 * fedcomm_sync hands over. Rank 0 gets what honest peers would give it, but for the lies. These may
 * fall in its own block too, as an aggregator's could. */
#include <math.h>

#include "../federated/table.h"
#include "libfedcomm/host/handover.h"
#include "lies.h"

/* A peer may rightly announce gigabytes of tensors, or of their names. */
static size_t most_bytes = SIZE_MAX;

WRAP(void *, fc_zeroed, (size_t count, size_t item_size))
{
    return count > most_bytes / FC_MAX(item_size, 1) ? NULL : __real_fc_zeroed(count, item_size);
}

WRAP(buffer, keepsakes_borrow, (keepsakes * k, size_t size))
{
    return size > most_bytes ? (buffer){0} : __real_keepsakes_borrow(k, size);
}

static void perhaps_twist(void *received, size_t length)
{
    byte_reader how;
    for (bool is_due = lie_is_due(SITE_BYTES, &how); is_due && bytes_left(&how) > 0 && !how.failed;)
        twist_bytes(&how, received, length, 0);
}

static void perhaps_lose_peer(uint8_t *present, uint32_t ranks)
{
    byte_reader how;
    if (lie_is_due(SITE_NUMBER, &how))
        present[1 + get_fixed(&how, 1) % (ranks - 1)] = 0;
}

enum { RANKS = 4, MASKED_SUM = 3 };

static const struct {
    round_kind kind;
    fedcomm_round asked;
    unsigned late;      /* a bit for each rank */
    bool loses_a_share; /* the last rank goes after it has given its shares */
} round_scenes[] = {
    {.kind = ROUND_AVERAGE},
    {.asked.compression = FEDCOMM_COMPRESS_BF16},
    {.asked.compression = FEDCOMM_COMPRESS_INT8},
    {.asked = {.compression = FEDCOMM_COMPRESS_TOPK, .density = 0.01}},
    {.asked.secure = true},
    {.asked.secure = true, .loses_a_share = true},
    {.asked.secure = true, .late = 1},
    {.late = 7}, /* so that one claim alone sets the terms */
    {.kind = ROUND_GOSSIP_NEIGHBOURS},
    {.kind = ROUND_GOSSIP_EXACT},
};

/* Of one honest round, in which every worker ran. */
typedef struct {
    bool is_made;
    seat before;
    struct {
        uint8_t *received, present[RANKS];
        size_t length;
    } calls[MOST_RECORDED];
    size_t next;
} transcript;

static transcript *script;

static size_t bytes_received(const round_call *c)
{
    size_t count = 0;
    for (uint32_t from = 0; from < collective_recv_blocks(c->kind, RANKS); from++)
        count += c->recv_counts ? c->recv_counts[from] : c->count;
    return count * element_size(c->type);
}

static fc_status record_call(round_channel *channel, const round_call *c, uint8_t *present,
                             fc_error *error)
{
    fc_status status = script->before.channel.call(channel, c, present, error);
    size_t length = script->calls[script->next].length = bytes_received(c);
    REQUIRE((script->calls[script->next].received = malloc(length)));
    memcpy(script->calls[script->next].received, c->recv, length);
    memcpy(script->calls[script->next++].present, present, RANKS);
    return status;
}

/* For a call that the honest round did not make: each peer says what this worker does. */
static void echo(const round_call *c)
{
    size_t width = element_size(c->type);
    size_t own = (c->recv_counts ? c->recv_counts[0] : c->count) * width;
    uint8_t *at = c->recv;
    for (uint32_t from = 0; from < collective_recv_blocks(c->kind, RANKS); from++) {
        size_t length = (c->recv_counts ? c->recv_counts[from] : c->count) * width;
        if (own > 0)
            memmove(at, c->send, FC_MIN(length, own));
        at += length;
    }
}

static fc_status replay_call(round_channel *channel, const round_call *c, uint8_t *present,
                             fc_error *error)
{
    (void)channel, (void)error;
    size_t length = bytes_received(c), number = script->next++;
    bool was_made = number < MOST_RECORDED && script->calls[number].received &&
                    script->calls[number].length == length;
    if (was_made) {
        memcpy(c->recv, script->calls[number].received, length);
        memcpy(present, script->calls[number].present, RANKS);
    } else {
        echo(c);
    }
    perhaps_twist(c->recv, length);
    perhaps_lose_peer(present, RANKS);
    return FC_OK;
}

static void make_transcript(unsigned scene)
{
    table *t = table_new(RANKS, round_scenes[scene].asked);
    t->kind = round_scenes[scene].kind;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        t->seats[rank].is_late = round_scenes[scene].late >> rank & 1;
    t->seats[RANKS - 1].lost_in = round_scenes[scene].loses_a_share ? MASKED_SUM : NEVER;
    script->before = t->seats[0]; /* which keeps the table */
    t->seats[0].channel.call = record_call;
    table_run(t);
    script->is_made = true;
}

static bool play_round(unsigned scene)
{
    static transcript transcripts[FC_COUNT(round_scenes)];
    static seat own;
    script = &transcripts[scene];
    if (!script->is_made)
        make_transcript(scene);
    script->next = 0;
    own = script->before;
    own.channel.call = replay_call;
    seat_run(&own);
    keepsakes_free(&own.kept);
    return own.error.status == FC_OK;
}

enum { STATE_BYTES = 100, MOST_SYNC_CALLS = 8, MOST_CLAIM_BYTES = 128 };

typedef struct {
    uint64_t step;
    bool wants;
    size_t bytes;
} syncer;

static const syncer donor = {5, false, STATE_BYTES}, taker = {0, true, STATE_BYTES},
                    misfit = {0, true, STATE_BYTES + 1};
static const syncer *const sync_scenes[][RANKS] = {{&taker, &donor, &donor, &taker},
                                                   {&donor, &taker, &donor, &misfit},
                                                   {&misfit, &donor, &taker, &taker},
                                                   {&taker, &misfit, &donor, &donor}};

static struct {
    uint8_t claims[RANKS][MOST_CLAIM_BYTES], listing[MOST_CLAIM_BYTES];
    unsigned calls;
} syncing;

static fedcomm_status end_call(void *received, size_t length, const fedcomm_options *options)
{
    perhaps_twist(received, length);
    memset(options->report->contributed, 1, RANKS);
    perhaps_lose_peer(options->report->contributed, RANKS);
    return ++syncing.calls < MOST_SYNC_CALLS ? FEDCOMM_OK : FEDCOMM_ERROR_TIMEOUT;
}

/* The other ranks get only this far, and leave their claims for rank 0. */
WRAP(fedcomm_status, fedcomm_allgather,
     (fedcomm_t * comm, const void *send, void *recv, size_t count, fedcomm_type type,
      const fedcomm_options *options))
{
    REQUIRE(type == FEDCOMM_U8 && count <= MOST_CLAIM_BYTES);
    memcpy(syncing.claims[comm->rank], send, count);
    if (comm->rank > 0)
        return FEDCOMM_ERROR_CANCELLED;
    for (size_t rank = 0; rank < RANKS; rank++)
        memcpy((uint8_t *)recv + rank * count, syncing.claims[rank], count);
    return end_call(recv, RANKS * count, options);
}

WRAP(fedcomm_status, fedcomm_broadcast,
     (fedcomm_t * comm, const void *send, void *recv, size_t count, fedcomm_type type, int root,
      const fedcomm_options *options))
{
    (void)type;
    if (root == comm->rank)
        memcpy(recv, send, count);
    else
        memcpy(recv, syncing.listing, FC_MIN(count, sizeof syncing.listing));
    return end_call(recv, count, options);
}

/* A donor's state is all ones. */
WRAP(fedcomm_status, fedcomm_alltoallv,
     (fedcomm_t * comm, const void *send, const uint64_t *send_counts, const uint64_t *send_offsets,
      void *recv, const uint64_t *recv_counts, const uint64_t *recv_offsets, fedcomm_type type,
      const fedcomm_options *options))
{
    (void)comm, (void)recv_offsets, (void)type;
    size_t length = 0;
    for (size_t rank = 0; rank < RANKS; rank++) {
        fwrite((const uint8_t *)send + send_offsets[rank], 1, send_counts[rank], nowhere());
        length += recv_counts[rank];
    }
    return end_call(memset(recv, 1, length), length, options);
}

static fedcomm_status hand_over(const syncer *who, int rank, bool is_elastic)
{
    static driver driving;
    driving.engine.node.settings.is_elastic = is_elastic;
    fedcomm_t comm = {.driver = &driving, .rank = rank, .size = RANKS};
    uint8_t *data = malloc(who->bytes);
    REQUIRE(data);
    memset(data, who == &donor, who->bytes);
    const fedcomm_buffer buffers[] = {{.name = "a", .data = data, .bytes = 1},
                                      {.name = "b", .data = data + 1, .bytes = who->bytes - 1}};
    state_run own;
    REQUIRE(state_open(&own, &(fedcomm_state){.buffers = buffers, .buffer_count = 2}) ==
            FEDCOMM_OK);
    if (who == &donor)
        memcpy(syncing.listing, own.listing, own.listing_length);
    handover h = {&comm, &own, INFINITY, who->wants, .has_state = true, .step = who->step};
    fedcomm_status status = handover_run(&h);
    state_free(&own);
    free(data);
    return status;
}

static bool play_sync(unsigned scene)
{
    const syncer *const *who = sync_scenes[scene];
    bool is_elastic = scene + 1 < FC_COUNT(sync_scenes);
    syncing.calls = 0;
    for (int rank = 1; rank < RANKS; rank++)
        hand_over(who[rank], rank, is_elastic);
    return hand_over(who[0], 0, is_elastic) ==
           (who[0] == &misfit || !is_elastic ? FEDCOMM_ERROR_MISMATCH : FEDCOMM_OK);
}

static bool play(unsigned scene)
{
    return scene < FC_COUNT(round_scenes) ? play_round(scene)
                                          : play_sync(scene - (unsigned)FC_COUNT(round_scenes));
}

bool fuzz_round(sample s)
{
    most_bytes = 1 << 20;
    return play_with_lies(s, play, FC_COUNT(round_scenes) + FC_COUNT(sync_scenes),
                          AT(SITE_BYTES) | AT(SITE_NUMBER));
}
