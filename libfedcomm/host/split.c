/* Sub-groups. */
#include <stdlib.h>

#include "base/array.h"
#include "libfedcomm/host/call_groups.h"
#include "libfedcomm/host/request.h"

enum { MOST_LISTS = 1 << 20 }; /* each is remembered until the communicator is closed */

typedef struct {
    int32_t color, key, rank;
} wish;

static int compare_wishes(const void *a, const void *b)
{
    const wish *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key) : x->rank - y->rank;
}

/* Inside the driver. False if memory is short. */
static bool join_team(fedcomm_t *comm, uint64_t id, const roster *members, fedcomm_t *sub)
{
    team *joined = engine_join(&comm->driver->engine, id, members);
    if (!joined)
        return false;
    *sub = (fedcomm_t){.driver = comm->driver,
                       .team = joined,
                       .rank = (int)joined->rank,
                       .size = (int)members->size,
                       .opened = comm->opened,
                       .next_sub_group = comm->opened->next_sub_group};
    comm->opened->next_sub_group = sub;
    driver_nudge(comm->driver); /* a round of theirs may be closing already */
    return true;
}

/* A peer's own all-gather may pass for its part of a split. */
static fedcomm_status check_wishes(const fedcomm_t *comm, const wish *wishes)
{
    for (int rank = 0; rank < comm->size; rank++) {
        if (wishes[rank].rank != rank)
            return FAIL(FC_MISMATCH, "rank %d made another call in place of fedcomm_split", rank);
    }
    return FEDCOMM_OK;
}

static bool join(fedcomm_t *comm, int color, wish *wishes, uint32_t *nodes, uint64_t number,
                 fedcomm_t *sub)
{
    roster members = {.nodes = nodes};
    wishes[comm->rank].color = color; /* whatever has come back, it is a member */
    qsort(wishes, (size_t)comm->size, sizeof *wishes, compare_wishes);
    for (int i = 0; i < comm->size; i++) {
        if (wishes[i].color == color)
            nodes[members.size++] = comm->team->members.nodes[wishes[i].rank];
    }
    uint64_t id = team_derive_id(comm->team->id, TEAM_FOR_SPLIT, number, (uint32_t)color);
    driver_enter(comm->driver);
    bool has_joined = join_team(comm, id, &members, sub);
    driver_leave(comm->driver);
    return has_joined;
}

static fedcomm_status check_parent(fedcomm_t *comm, fedcomm_t **sub_group)
{
    if (!sub_group)
        return FAIL(FC_INVALID, "there is no place for the sub-group");
    *sub_group = NULL;
    if (check_communicator(comm) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    if (driver_is_elastic(comm->driver))
        return FAIL(FC_INVALID, "an elastic communicator cannot be split");
    if (call_group_find(comm))
        return FAIL(FC_INVALID, "a communicator cannot be split inside a group of calls");
    return FEDCOMM_OK;
}

fedcomm_status fedcomm_split(fedcomm_t *comm, int color, int key, fedcomm_t **sub_group,
                             const fedcomm_options *options)
{
    fedcomm_options given;
    if (check_parent(comm, sub_group) || read_options(&given, options))
        return FEDCOMM_ERROR_INVALID;

    wish *wishes = fc_zeroed((size_t)comm->size, sizeof *wishes);
    uint32_t *nodes = fc_zeroed((size_t)comm->size, sizeof *nodes);
    fedcomm_t *sub = malloc(sizeof *sub);
    /* Its type and count set it apart from most of the caller's own all-gathers. */
    arguments exchange = {.kind = COLLECTIVE_ALLGATHER,
                          .send = &(wish){color, key, comm->rank},
                          .recv = wishes,
                          .count = sizeof(wish),
                          .type = FEDCOMM_I8,
                          .options = &(fedcomm_options){sizeof given, .algorithm = "auto",
                                                        .deadline = given.deadline}};
    uint64_t number = 0;
    fedcomm_status status = wishes && nodes && sub ? call_and_wait(comm, &exchange, &number)
                                                   : (fedcomm_status)fc_out_of_memory(last_error());
    if (status == FEDCOMM_OK && (status = check_wishes(comm, wishes)) == FEDCOMM_OK && color >= 0) {
        if (join(comm, color, wishes, nodes, number, sub))
            *sub_group = sub;
        else
            status = (fedcomm_status)fc_out_of_memory(last_error());
    }
    if (!*sub_group)
        free(sub);
    free(wishes);
    free(nodes);
    return status;
}

/* `is_listed` has a false for each rank. */
static fedcomm_status list_members(const fedcomm_t *comm, const int *ranks, bool *is_listed,
                                   roster *members)
{
    for (uint32_t i = 0; i < members->size; i++) {
        if (ranks[i] < 0 || ranks[i] >= comm->size || is_listed[ranks[i]])
            return FAIL(FC_INVALID, "a subset takes ranks from 0 to %d, each once, and not %d",
                        comm->size - 1, ranks[i]);
        is_listed[ranks[i]] = true;
        members->nodes[i] = comm->team->members.nodes[ranks[i]];
    }
    return is_listed[comm->rank]
               ? FEDCOMM_OK
               : FAIL(FC_INVALID, "rank %d is not in the subset that it asks for", comm->rank);
}

/* Subsets of the same ranks match in the order in which each worker makes them. */
static fedcomm_status join_subset(fedcomm_t *comm, const roster *members, fedcomm_t *sub)
{
    driver_enter(comm->driver);
    uint64_t hash = roster_hash(members), *earlier = fc_map_get(&comm->subsets, hash);
    if (!earlier && comm->subsets.count >= MOST_LISTS) {
        driver_leave(comm->driver);
        return FAIL(FC_INVALID, "a communicator takes %d different lists of ranks for its subsets",
                    MOST_LISTS);
    }
    if (!earlier && (earlier = calloc(1, sizeof *earlier)) &&
        !fc_map_add(&comm->subsets, hash, earlier)) {
        free(earlier);
        earlier = NULL;
    }
    bool has_joined =
        earlier && join_team(comm, team_derive_id(comm->team->id, TEAM_FOR_SUBSET, hash, *earlier),
                             members, sub);
    if (has_joined)
        ++*earlier;
    driver_leave(comm->driver);
    return has_joined ? FEDCOMM_OK : (fedcomm_status)fc_out_of_memory(last_error());
}

fedcomm_status fedcomm_subset(fedcomm_t *comm, const int *ranks, int count, fedcomm_t **sub_group)
{
    if (check_parent(comm, sub_group) != FEDCOMM_OK)
        return FEDCOMM_ERROR_INVALID;
    if (!ranks || count < 1 || count > comm->size)
        return FAIL(FC_INVALID, "a subset takes an array of 1 to %d ranks", comm->size);
    roster members = {.nodes = fc_zeroed((size_t)count, sizeof *members.nodes),
                      .size = (uint32_t)count};
    bool *is_listed = fc_zeroed((size_t)comm->size, sizeof *is_listed);
    fedcomm_t *sub = malloc(sizeof *sub);
    fedcomm_status status = members.nodes && is_listed && sub
                                ? list_members(comm, ranks, is_listed, &members)
                                : (fedcomm_status)fc_out_of_memory(last_error());
    if (status == FEDCOMM_OK && (status = join_subset(comm, &members, sub)) == FEDCOMM_OK)
        *sub_group = sub;
    else
        free(sub);
    free(members.nodes);
    free(is_listed);
    return status;
}
