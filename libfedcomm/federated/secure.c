/* An average under masks, after Bonawitz et al., "Practical Secure Aggregation for
 * Privacy-Preserving Machine Learning" (2017), with every worker in the server's place.
 *
 * A worker adds a mask of its own, and one for each other worker that cancels in the sum. It gives
 * the others shares of the secrets behind both. Once the sum is committed they reveal, for each
 * worker, shares of one secret only: of its own mask if it is in the sum, and else of its pairs'.
 * docs/security.md says what that hides from whom.
 */
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "libfedcomm/federated/gaussian.h"
#include "libfedcomm/federated/masks.h"
#include "libfedcomm/federated/shamir.h"
#include "libfedcomm/federated/steps.h"
#include "libfedcomm/kernels/widths.h"

/* Values below two to these powers tell nothing of their size. */
enum { USUAL_WIDE_BITS = 20, USUAL_NARROW_BITS = 4 };

typedef enum { SECRET_OWN, SECRET_PAIRS, SECRET_COUNT } secret_kind;

typedef struct {
    scalar of[SECRET_COUNT];
} secrets; /* or shares of them */

typedef struct {
    uint8_t bytes[sizeof(secrets) + crypto_box_MACBYTES];
} envelope;

typedef struct secure_keys {
    secrets secrets;
    key_pair postal; /* apart from the secrets, since those may be revealed */
} secure_keys;

/* Each array has an entry for each rank, unless it says otherwise. */
typedef struct {
    round_state *r;
    bool *has_masked;    /* its shares reached all, so the others' masks include it */
    secrets *shares;     /* that this worker holds */
    envelope *envelopes; /* twice: sent, and received */
    scalar *polynomial;
    scalar *revealed; /* for each pair of ranks: the holder's, and the owner's */
    uint32_t *holders;
    scalar *weights;
    mask *masks;
    size_t mask_count, mask_capacity;
} aggregation;

static void derive(const char *purpose, const uint8_t from[KEY_BYTES], uint8_t out[KEY_BYTES])
{
    crypto_generichash(out, KEY_BYTES, (const uint8_t *)purpose, strlen(purpose), from, KEY_BYTES);
}

static void derive_masking_key(const scalar *secret, key_pair *out)
{
    uint8_t bytes[KEY_BYTES];
    derive("fedcomm 1 masking key", secret->bytes, bytes);
    key_from_secret(bytes, out);
    sodium_memzero(bytes, sizeof bytes);
}

fc_status secure_begin(round_state *r, round_claim *own)
{
    secure_keys *keys = r->keys = malloc(sizeof *keys);
    if (!keys)
        return fc_out_of_memory(&r->error);
    key_pair masking;
    shamir_draw(keys->secrets.of, SECRET_COUNT);
    key_generate(&keys->postal);
    derive_masking_key(&keys->secrets.of[SECRET_PAIRS], &masking);
    memcpy(own->postal_key, keys->postal.public_key, KEY_BYTES);
    memcpy(own->masking_key, masking.public_key, KEY_BYTES);
    key_wipe(&masking);
    return FC_OK;
}

static void wipe_and_free(void *bytes, size_t size)
{
    if (bytes)
        sodium_memzero(bytes, size);
    free(bytes);
}

void secure_end(round_state *r)
{
    wipe_and_free(r->keys, sizeof *r->keys);
    r->keys = NULL;
}

static int32_t largest_exponent(const round_state *r, const model_tensor *t)
{
    const disguise *how = &r->disguise;
    double largest = is_float((element_type)t->given.type)
                         ? t->largest * how->clipping + GAUSSIAN_LARGEST * how->noise
                         : t->largest;
    int bits;
    frexp(largest, &bits);
    return t->lane == LANE_WIDE ? WIDE_BITS - FC_MAX(bits, USUAL_WIDE_BITS)
                                : NARROW_BITS - FC_MAX(bits, USUAL_NARROW_BITS);
}

/* Each tensor is scaled to fill its integers as far as every worker's values allow. */
static fc_status agree_on_scales(round_state *r)
{
    size_t count = r->terms.tensor_count;
    for (size_t i = 0; i < count; i++)
        r->exponents[i] =
            is_counted(r, r->rank) ? largest_exponent(r, &r->input->model.tensors[i]) : WIDE_BITS;
    if (round_step(r, (round_call){.kind = COLLECTIVE_ALLREDUCE,
                                   .send = r->exponents,
                                   .recv = r->exponents,
                                   .type = ELEMENT_I32,
                                   .op = REDUCE_MIN,
                                   .count = count}) != FC_OK)
        return r->error.status;
    for (size_t i = 0; is_counted(r, r->rank) && i < count; i++) {
        const model_tensor *t = &r->input->model.tensors[i];
        if (r->exponents[i] > largest_exponent(r, t))
            return fc_fail(&r->error, FC_PROTOCOL,
                           "the peers gave '%.200s' a scale at which its values do not fit",
                           t->given.name);
    }
    return FC_OK;
}

static fc_status fail_for_key(round_state *r, uint32_t rank)
{
    return fc_fail(&r->error, FC_SECURITY,
                   "the keys or shares of %s in a secure round are not valid",
                   label_rank(r, rank).text);
}

/* Two workers have one key for both directions, so the sender's rank is the nonce. */
static void write_nonce(uint32_t sender, uint8_t nonce[crypto_box_NONCEBYTES])
{
    memset(nonce, 0, crypto_box_NONCEBYTES);
    memcpy(nonce, &sender, sizeof sender);
}

static fc_status seal_shares(aggregation *a)
{
    round_state *r = a->r;
    uint8_t nonce[crypto_box_NONCEBYTES];
    for (secret_kind kind = 0; kind < SECRET_COUNT; kind++) {
        shamir_draw(a->polynomial, r->least);
        a->polynomial[0] = r->keys->secrets.of[kind];
        for (uint32_t rank = 0; rank < r->ranks; rank++)
            a->shares[rank].of[kind] = shamir_share(a->polynomial, r->least, rank);
    }
    write_nonce(r->rank, nonce);
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        if (is_counted(r, rank) &&
            crypto_box_easy(a->envelopes[rank].bytes, (const uint8_t *)&a->shares[rank],
                            sizeof(secrets), nonce, r->claims[rank].postal_key,
                            r->keys->postal.secret) != 0)
            return fail_for_key(r, rank);
    }
    return FC_OK;
}

static fc_status swap_shares(aggregation *a)
{
    round_state *r = a->r;
    bool takes_part = is_counted(r, r->rank);
    const envelope *received = a->envelopes + r->ranks;
    if ((takes_part && seal_shares(a)) ||
        round_step(r, (round_call){.kind = COLLECTIVE_ALLTOALL,
                                   .send = a->envelopes,
                                   .recv = a->envelopes + r->ranks,
                                   .type = ELEMENT_U8,
                                   .count = sizeof(envelope)}))
        return r->error.status;
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        uint8_t nonce[crypto_box_NONCEBYTES];
        write_nonce(rank, nonce);
        a->has_masked[rank] = is_counted(r, rank);
        if (takes_part && a->has_masked[rank] &&
            crypto_box_open_easy((uint8_t *)&a->shares[rank], received[rank].bytes,
                                 sizeof(envelope), nonce, r->claims[rank].postal_key,
                                 r->keys->postal.secret) != 0)
            return fail_for_key(r, rank);
    }
    return FC_OK;
}

static void add_own_mask(aggregation *a, const scalar *secret, bool subtracts)
{
    mask *m = &a->masks[a->mask_count++];
    derive("fedcomm 1 own mask", secret->bytes, m->seed);
    m->subtracts = subtracts;
}

/* Those that `owner` puts on for each other worker that is counted. Of a pair, the lower adds. */
static fc_status add_pair_masks(aggregation *a, uint32_t owner, const scalar *secret)
{
    round_state *r = a->r;
    key_pair masking;
    uint8_t common[KEY_BYTES];
    derive_masking_key(secret, &masking);
    fc_status status = memcmp(masking.public_key, r->claims[owner].masking_key, KEY_BYTES) == 0
                           ? FC_OK
                           : fail_for_key(r, owner);
    for (uint32_t rank = 0; status == FC_OK && rank < r->ranks; rank++) {
        if (rank == owner || !is_counted(r, rank))
            continue;
        if (crypto_scalarmult(common, masking.secret, r->claims[rank].masking_key) != 0)
            status = fail_for_key(r, rank);
        mask *m = &a->masks[a->mask_count++];
        derive("fedcomm 1 pair mask", common, m->seed);
        m->subtracts = owner > rank;
    }
    key_wipe(&masking);
    sodium_memzero(common, sizeof common);
    return status;
}

static fc_status sum_masked(aggregation *a)
{
    round_state *r = a->r;
    double shared_among = r->total_weight;
    round_fill_share(r, NULL);
    if (is_counted(r, r->rank)) {
        add_own_mask(a, &r->keys->secrets.of[SECRET_OWN], false);
        if (add_pair_masks(a, r->rank, &r->keys->secrets.of[SECRET_PAIRS]) != FC_OK)
            return r->error.status;
        masks_put_on(&r->values, a->masks, a->mask_count);
    }
    fc_status status = round_step(r, (round_call){.kind = COLLECTIVE_ALLREDUCE,
                                                  .purpose = PURPOSE_MASKED,
                                                  .send = r->values.wide,
                                                  .recv = r->values.wide,
                                                  .type = ELEMENT_I64,
                                                  .count = r->values.bytes / sizeof(uint64_t),
                                                  .algorithm = r->terms.algorithm});
    r->factor = r->total_weight / shared_among;
    return status;
}

/* Whoever is lost from here on stays in the sum. */
static fc_status reveal(aggregation *a)
{
    round_state *r = a->r;
    scalar *own = a->revealed + (size_t)r->rank * r->ranks;
    for (uint32_t rank = 0; is_counted(r, r->rank) && rank < r->ranks; rank++) {
        if (a->has_masked[rank])
            own[rank] = a->shares[rank].of[is_counted(r, rank) ? SECRET_OWN : SECRET_PAIRS];
    }
    if (round_call_only(r, (round_call){.kind = COLLECTIVE_ALLGATHER,
                                        .send = own,
                                        .recv = a->revealed,
                                        .type = ELEMENT_U8,
                                        .count = r->ranks * sizeof *own}) != FC_OK)
        return r->error.status;
    uint32_t holders = 0;
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        if (is_counted(r, rank) && r->present[rank])
            a->holders[holders++] = rank;
    }
    if (holders >= r->least)
        return FC_OK;
    return fc_fail(&r->error, FC_TOO_FEW,
                   "the secure round needs %u workers to take its masks off, and %u are left",
                   r->least, holders);
}

static scalar recover(const aggregation *a, uint32_t owner)
{
    scalar secret = {{0}};
    for (size_t i = 0; i < a->r->least; i++)
        shamir_add_share(&secret, &a->revealed[(size_t)a->holders[i] * a->r->ranks + owner],
                         &a->weights[i]);
    return secret;
}

static bool make_room_for_masks(aggregation *a, size_t count)
{
    wipe_and_free(a->masks, a->mask_capacity * sizeof *a->masks);
    a->mask_count = 0;
    a->mask_capacity = count;
    return (a->masks = fc_zeroed(count, sizeof *a->masks));
}

/* What a lost worker would have put on cancels what the others put on for it. */
static fc_status unmask(aggregation *a)
{
    round_state *r = a->r;
    size_t lost = 0;
    for (uint32_t rank = 0; rank < r->ranks; rank++)
        lost += a->has_masked[rank] && !is_counted(r, rank);
    if (!make_room_for_masks(a, r->counted * (lost + 1)))
        return fc_out_of_memory(&r->error);
    for (size_t i = 0; i < r->least; i++)
        a->weights[i] = shamir_weight(a->holders, r->least, i);
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        if (!a->has_masked[rank])
            continue;
        scalar secret = recover(a, rank);
        if (is_counted(r, rank))
            add_own_mask(a, &secret, true);
        else if (add_pair_masks(a, rank, &secret) != FC_OK)
            return r->error.status;
    }
    masks_take_off(&r->values, a->masks, a->mask_count);
    return FC_OK;
}

fc_status secure_run(round_state *r)
{
    size_t ranks = r->ranks;
    r->least = FC_MAX(r->least, r->counted / 2 + 1);
    r->exponents = fc_zeroed(r->terms.tensor_count, sizeof *r->exponents);
    aggregation a = {.r = r,
                     .has_masked = fc_zeroed(ranks, sizeof *a.has_masked),
                     .shares = fc_zeroed(ranks, sizeof *a.shares),
                     .envelopes = fc_zeroed(2 * ranks, sizeof *a.envelopes),
                     .polynomial = fc_zeroed(ranks, sizeof *a.polynomial),
                     .revealed = fc_zeroed(ranks * ranks, sizeof *a.revealed),
                     .holders = fc_zeroed(ranks, sizeof *a.holders),
                     .weights = fc_zeroed(ranks, sizeof *a.weights)};
    if (!r->exponents || !a.has_masked || !a.shares || !a.envelopes || !a.polynomial ||
        !a.revealed || !a.holders || !a.weights || !make_room_for_masks(&a, ranks))
        fc_out_of_memory(&r->error);
    else if (!agree_on_scales(r) && !swap_shares(&a) && !sum_masked(&a) && !reveal(&a))
        unmask(&a);
    free(a.has_masked);
    wipe_and_free(a.shares, ranks * sizeof *a.shares);
    free(a.envelopes);
    wipe_and_free(a.polynomial, ranks * sizeof *a.polynomial);
    free(a.revealed);
    free(a.holders);
    free(a.weights);
    wipe_and_free(a.masks, a.mask_capacity * sizeof *a.masks);
    return r->error.status;
}
