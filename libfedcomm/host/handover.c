#include "libfedcomm/host/handover.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

enum { CHUNK_BYTES = 16 << 20, NUMBER_BYTES = 8 };

/* What each worker tells the others. */
typedef struct {
    uint8_t has_state, wants;
    struct {
        uint8_t length[NUMBER_BYTES], total[NUMBER_BYTES], hash[STATE_HASH_BYTES];
    } listing;
    struct {
        uint8_t step[NUMBER_BYTES], hash[STATE_HASH_BYTES];
    } version;
} claim;

typedef enum { BYSTANDER, DONOR, TAKER, MISFIT } role_in_handover;

typedef struct {
    handover *h;
    size_t ranks, rank;
    claim *claims;
    uint8_t *present, *roles;
    uint64_t *counts; /* sent, their offsets, and received; each for every rank */
    const claim *chosen;
    fedcomm_report report;
    fedcomm_options options;
} exchange;

fedcomm_options options_until(double until)
{
    return (fedcomm_options){.size = sizeof(fedcomm_options),
                             .algorithm = "auto",
                             .deadline = isfinite(until) ? fmax(until - clock_now(), 1e-3) : 0};
}

static const fedcomm_options *next_options(exchange *x)
{
    x->report = (fedcomm_report){.size = sizeof x->report, .contributed = x->present};
    x->options = options_until(x->h->until);
    x->options.report = &x->report;
    return &x->options;
}

static uint64_t number_in(const uint8_t *bytes)
{
    byte_reader reader = read_bytes(bytes, NUMBER_BYTES);
    return get_fixed(&reader, NUMBER_BYTES);
}

static fedcomm_status tell_claims(exchange *x)
{
    const handover *h = x->h;
    claim own = {.has_state = h->has_state, .wants = h->wants};
    put_fixed(own.listing.length, h->state->listing_length, NUMBER_BYTES);
    put_fixed(own.listing.total, h->state->bytes, NUMBER_BYTES);
    put_fixed(own.version.step, h->step, NUMBER_BYTES);
    state_hash_listing(h->state, own.listing.hash);
    if (h->has_state)
        state_hash(h->state, own.version.hash);
    memset(x->claims, 0, x->ranks * sizeof *x->claims);
    fedcomm_status status =
        fedcomm_allgather(h->comm, &own, x->claims, sizeof own, FEDCOMM_U8, next_options(x));
    x->claims[x->rank] = own; /* which fits its buffers, whatever has come back */
    return status;
}

static bool have_same_buffers(const claim *a, const claim *b)
{
    return memcmp(&a->listing, &b->listing, sizeof a->listing) == 0;
}

static bool have_same_state(const claim *a, const claim *b)
{
    return a->has_state && b->has_state && have_same_buffers(a, b) &&
           memcmp(&a->version, &b->version, sizeof a->version) == 0;
}

/* The highest step; of its states the most common; of those the lowest rank's. NULL for none. */
static const claim *choose(const exchange *x)
{
    const claim *best = NULL, *end = x->claims + x->ranks;
    size_t most = 0;
    for (const claim *c = x->claims; c < end; c++) {
        if (!c->has_state || (best && have_same_state(c, best)))
            continue;
        size_t alike = 0;
        for (const claim *other = c; other < end; other++)
            alike += have_same_state(c, other);
        uint64_t step = number_in(c->version.step),
                 best_step = best ? number_in(best->version.step) : 0;
        if (!best || step > best_step || (step == best_step && alike > most)) {
            best = c;
            most = alike;
        }
    }
    return best;
}

static void give_roles(exchange *x)
{
    for (size_t rank = 0; rank < x->ranks; rank++) {
        const claim *c = &x->claims[rank];
        x->roles[rank] = have_same_state(c, x->chosen)     ? DONOR
                         : !c->wants                       ? BYSTANDER
                         : have_same_buffers(c, x->chosen) ? TAKER
                                                           : MISFIT;
    }
}

static size_t count_role(const exchange *x, role_in_handover wanted)
{
    size_t count = 0;
    for (size_t rank = 0; rank < x->ranks; rank++)
        count += x->roles[rank] == wanted;
    return count;
}

/* An elastic group goes on without them. */
static fedcomm_status turn_misfits_away(exchange *x)
{
    const state_run *s = x->h->state;
    int root = (int)(x->chosen - x->claims);
    size_t length = number_in(x->chosen->listing.length);
    uint8_t *listing = fc_zeroed(length, 1);
    if (!listing)
        return (fedcomm_status)fc_out_of_memory(last_error());
    fedcomm_status status = fedcomm_broadcast(x->h->comm, s->listing, listing, length, FEDCOMM_U8,
                                              root, next_options(x));
    bool is_elastic = driver_is_elastic(x->h->comm->driver);
    if (x->roles[x->rank] == MISFIT)
        status = status == FEDCOMM_OK
                     ? state_explain_difference(s, listing, length, root)
                     : FAIL(FC_MISMATCH,
                            "this worker's state has other buffers than that of rank %d", root);
    else if (status == FEDCOMM_OK && !is_elastic)
        status = FAIL(FC_MISMATCH, "the state of rank %d has other buffers than that of rank %d",
                      (int)((const uint8_t *)memchr(x->roles, MISFIT, x->ranks) - x->roles), root);
    else if (status == FEDCOMM_ERROR_PEER_LOST && is_elastic)
        status = FEDCOMM_OK; /* only its root */
    free(listing);
    return status;
}

/* `*is_whole` becomes whether every donor sent its stripe. */
static fedcomm_status pass_chunk(exchange *x, uint64_t offset, size_t length, uint8_t *chunk,
                                 bool *is_whole)
{
    uint64_t *sent = x->counts, *offsets = sent + x->ranks, *received = offsets + x->ranks;
    size_t donors = count_role(x, DONOR), own_stripe = 0;
    for (size_t rank = 0, donor = 0; rank < x->ranks; rank++) {
        size_t begin = length * donor / donors;
        donor += x->roles[rank] == DONOR;
        size_t stripe = length * donor / donors - begin;
        received[rank] = x->roles[x->rank] == TAKER ? stripe : 0;
        if (rank == x->rank && (own_stripe = stripe) > 0)
            state_read(x->h->state, offset + begin, chunk, stripe);
    }
    for (size_t rank = 0; rank < x->ranks; rank++)
        sent[rank] = x->roles[rank] == TAKER ? own_stripe : 0;
    fedcomm_status status = fedcomm_alltoallv(x->h->comm, chunk, sent, offsets, chunk, received,
                                              NULL, FEDCOMM_U8, next_options(x));
    if (status != FEDCOMM_OK)
        return status;
    for (size_t rank = 0; rank < x->ranks; rank++)
        x->roles[rank] = x->present[rank] ? x->roles[rank] : BYSTANDER;
    *is_whole = count_role(x, DONOR) == donors;
    if (*is_whole && x->roles[x->rank] == TAKER) {
        x->h->has_state = false;
        state_write(x->h->state, offset, chunk, length);
    }
    return FEDCOMM_OK;
}

static fedcomm_status pass_state(exchange *x)
{
    uint64_t total = number_in(x->chosen->listing.total);
    uint8_t *chunk = malloc(x->roles[x->rank] == BYSTANDER ? 1 : FC_MIN(total + 1, CHUNK_BYTES));
    fedcomm_status status = chunk ? FEDCOMM_OK : (fedcomm_status)fc_out_of_memory(last_error());
    for (uint64_t offset = 0; status == FEDCOMM_OK && offset < total && count_role(x, TAKER) > 0 &&
                              count_role(x, DONOR) > 0;) {
        size_t length = FC_MIN(total - offset, CHUNK_BYTES);
        bool is_whole = false;
        status = pass_chunk(x, offset, length, chunk, &is_whole);
        offset += is_whole ? length : 0;
    }
    free(chunk);
    return status;
}

static fedcomm_status check_fetched(exchange *x)
{
    handover *h = x->h;
    uint8_t hash[STATE_HASH_BYTES];
    state_hash(h->state, hash);
    if (memcmp(hash, x->chosen->version.hash, sizeof hash) != 0)
        return FAIL(
            FC_MISMATCH,
            "the state that this worker fetched has another hash than its peers "
            "announced; something wrote to the buffers during fedcomm_sync, or two overlap");
    h->has_state = true;
    h->step = number_in(x->chosen->version.step);
    h->sources = (int)count_role(x, DONOR);
    return FEDCOMM_OK;
}

/* FEDCOMM_PENDING if the donors were all lost, and another state must be chosen. */
static fedcomm_status try_once(exchange *x)
{
    fedcomm_status status = tell_claims(x);
    if (status != FEDCOMM_OK)
        return status;
    if (!(x->chosen = choose(x)))
        return FAIL(FC_PEER_LOST, "every worker that had the state is gone");
    give_roles(x);
    if ((count_role(x, MISFIT) > 0 && (status = turn_misfits_away(x)) != FEDCOMM_OK) ||
        (status = pass_state(x)) != FEDCOMM_OK)
        return status;
    if (count_role(x, DONOR) == 0 && count_role(x, TAKER) > 0)
        return FEDCOMM_PENDING;
    return x->roles[x->rank] == TAKER ? check_fetched(x) : FEDCOMM_OK;
}

fedcomm_status handover_run(handover *h)
{
    size_t ranks = (size_t)h->comm->size;
    exchange x = {.h = h,
                  .ranks = ranks,
                  .rank = (size_t)h->comm->rank,
                  .claims = fc_zeroed(ranks, sizeof *x.claims),
                  .present = fc_zeroed(ranks, 1),
                  .roles = fc_zeroed(ranks, 1),
                  .counts = fc_zeroed(3 * ranks, sizeof *x.counts)};
    fedcomm_status status = FEDCOMM_PENDING;
    if (!x.claims || !x.present || !x.roles || !x.counts)
        status = (fedcomm_status)fc_out_of_memory(last_error());
    while (status == FEDCOMM_PENDING)
        status = try_once(&x);
    free(x.claims);
    free(x.present);
    free(x.roles);
    free(x.counts);
    return status;
}
