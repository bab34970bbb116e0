/* The roll call: who is counted, and whether all want the same. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "libfedcomm/federated/steps.h"
#include "libfedcomm/kernels/packed.h"

#define TENSORS "their tensors"

/* Three texts for each tensor, and a few words. */
#define MOST_LISTING_BYTES ((uint64_t)MOST_TENSORS * 4 * MOST_NAME_BYTES)

const char *terms_difference(const round_terms *a, const round_terms *b)
{
    if (a->kind != b->kind)
        return "the kind of round";
    if (a->is_secure != b->is_secure)
        return "whether it is secure";
    if (a->compression != b->compression || a->density != b->density)
        return "its compression";
    if (a->skips_not_finite != b->skips_not_finite)
        return "whether to skip what is not finite";
    if (a->algorithm != b->algorithm)
        return "its algorithm";
    bool are_alike = memcmp(a->listing_hash, b->listing_hash, LISTING_HASH_BYTES) == 0 &&
                     memcmp(a->lengths, b->lengths, sizeof a->lengths) == 0 &&
                     a->tensor_count == b->tensor_count;
    return are_alike ? NULL : TENSORS;
}

static bool makes_sense(const round_claim *c)
{
    const round_terms *t = &c->terms;
    bool is_sparse = t->compression == FEDCOMM_COMPRESS_TOPK;
    return c->outcome >= FEDCOMM_OUTCOME_COUNTED && c->outcome <= FEDCOMM_OUTCOME_NO_WEIGHT &&
           (c->outcome != FEDCOMM_OUTCOME_COUNTED || (c->weight > 0 && isfinite(c->weight))) &&
           (c->outcome != FEDCOMM_OUTCOME_NOT_FINITE || c->bad_tensor < t->tensor_count) &&
           c->listing_length <= MOST_LISTING_BYTES && t->kind < ROUND_KINDS &&
           t->compression <= FEDCOMM_COMPRESS_TOPK && t->density >= 0 && t->density <= 1 &&
           t->lengths[LANE_WIDE] <= MOST_LANE_VALUES &&
           t->lengths[LANE_NARROW] <= (is_sparse ? UINT32_MAX : MOST_LANE_VALUES) &&
           t->lengths[LANE_NARROW] % PACK_VALUES == 0 && t->tensor_count <= MOST_TENSORS;
}

static bool has_come(const round_state *r, uint32_t rank)
{
    return r->outcomes[rank] != FEDCOMM_OUTCOME_ABSENT && r->outcomes[rank] != FEDCOMM_OUTCOME_LATE;
}

/* The two show their listings to all, so that every worker can name the tensor. */
static fc_status compare_listings(round_state *r, uint32_t first, uint32_t second)
{
    size_t a = r->claims[first].listing_length, b = r->claims[second].listing_length;
    uint64_t *counts = fc_zeroed(r->ranks, sizeof *counts);
    char *texts = fc_zeroed(a + b, 1);
    if (counts && texts) {
        counts[first] = a;
        counts[second] = b;
        round_call_only(r, (round_call){.kind = COLLECTIVE_ALLGATHER,
                                        .send = r->input ? r->input->model.listing : NULL,
                                        .recv = texts,
                                        .type = ELEMENT_U8,
                                        .recv_counts = counts});
    } else {
        fc_out_of_memory(&r->error);
    }
    bool has_both = r->present[first] && r->present[second];
    if (r->error.status == FC_OK)
        model_explain_difference(
            (model_listing){label_rank(r, first).text, texts, has_both ? a : 0},
            (model_listing){label_rank(r, second).text, texts + a, has_both ? b : 0}, &r->error);
    free(counts);
    free(texts);
    return r->error.status;
}

static fc_status agree_on_terms(round_state *r)
{
    for (uint32_t rank = 0, first = r->ranks; rank < r->ranks; rank++) {
        if (!has_come(r, rank))
            continue;
        first = FC_MIN(first, rank);
        r->terms = r->claims[first].terms;
        r->least = FC_MAX(r->least, r->claims[rank].least);
        const char *setting = terms_difference(&r->terms, &r->claims[rank].terms);
        if (setting && strcmp(setting, TENSORS) == 0)
            return compare_listings(r, first, rank);
        if (setting)
            return fc_fail(&r->error, FC_MISMATCH, "%s and %s disagree on a round: on %s",
                           label_rank(r, first).text, label_rank(r, rank).text, setting);
    }
    return FC_OK;
}

static fc_status check_finite(round_state *r)
{
    const uint8_t *bad = memchr(r->outcomes, FEDCOMM_OUTCOME_NOT_FINITE, r->ranks);
    if (!bad || r->terms.skips_not_finite)
        return FC_OK;
    uint32_t rank = (uint32_t)(bad - r->outcomes);
    if (!r->input)
        return fc_fail(&r->error, FC_NOT_FINITE, "%s has a NaN or an infinity",
                       label_rank(r, rank).text);
    return fc_fail(&r->error, FC_NOT_FINITE, "%s has a NaN or an infinity in '%.200s'",
                   label_rank(r, rank).text,
                   r->input->model.tensors[r->claims[rank].bad_tensor].given.name);
}

static fc_status fail_for_too_few(round_state *r)
{
    static const char *const reasons[] = {[FEDCOMM_OUTCOME_ABSENT] = "is absent",
                                          [FEDCOMM_OUTCOME_LATE] = "is late",
                                          [FEDCOMM_OUTCOME_NOT_FINITE] = "has a NaN or an infinity",
                                          [FEDCOMM_OUTCOME_NO_WEIGHT] = "has weight 0"};
    char who[FC_ERROR_TEXT / 2] = "";
    bool has_weightless = memchr(r->outcomes, FEDCOMM_OUTCOME_NO_WEIGHT, r->ranks);
    for (size_t rank = 0, used = 0; rank < r->ranks && used < sizeof who; rank++) {
        if (!is_counted(r, (uint32_t)rank))
            used +=
                (size_t)snprintf(who + used, sizeof who - used, "%s%s %s", used ? ", " : ": ",
                                 label_rank(r, (uint32_t)rank).text, reasons[r->outcomes[rank]]);
    }
    if (r->counted == 0 && has_weightless)
        return fc_fail(&r->error, FC_TOO_FEW, "the total weight is zero%s", who);
    return fc_fail(&r->error, FC_TOO_FEW, "the %sround needs %u worker%s, and has %u%s",
                   r->terms.is_secure ? "secure " : "", r->least, text_plural(r->least), r->counted,
                   who);
}

fc_status roll_recount(round_state *r)
{
    r->counted = 0;
    r->total_weight = 0;
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        r->counted += is_counted(r, rank);
        r->total_weight += is_counted(r, rank) ? r->claims[rank].weight : 0;
    }
    return r->counted >= r->least ? FC_OK : fail_for_too_few(r);
}

fc_status roll_call_hold(round_state *r, const round_claim *own)
{
    round_call call = {.kind = COLLECTIVE_ALLGATHER,
                       .purpose = PURPOSE_ROLL_CALL,
                       .send = own,
                       .recv = r->claims,
                       .type = ELEMENT_U8,
                       .count = sizeof *own,
                       .least = own->least,
                       .is_counted = own->outcome == FEDCOMM_OUTCOME_COUNTED};
    if (round_call_only(r, call) != FC_OK)
        return r->error.status;
    r->claims[r->rank] = *own; /* which fits its tensors, whatever has come back */
    for (uint32_t rank = 0; rank < r->ranks; rank++) {
        if (r->present[rank] && !makes_sense(&r->claims[rank]))
            return fc_fail(&r->error, FC_PROTOCOL, "%s asked for a round that makes no sense",
                           label_rank(r, rank).text);
        r->outcomes[rank] = r->present[rank] ? (uint8_t)r->claims[rank].outcome : 0;
    }
    r->least = 1;
    return agree_on_terms(r) || check_finite(r) ? r->error.status : roll_recount(r);
}
