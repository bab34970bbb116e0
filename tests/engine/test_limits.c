/* What a peer announces at and just past the limits of docs/limits.md, under a cap on memory. */
#include "jobs.h"
#include "memory_cap.h"

/* The first piece of a control message, from rank 0 to rank 1. */
static void announce_note(world *w, uint64_t total)
{
    engine *e = world_enter(w, 0);
    block *piece = block_new(&e->node.pool, 3 * VARINT_MAX + NOTE_PIECE_BYTES);
    assert_non_null(piece);
    uint8_t *at = put_varint(put_varint(put_varint(piece->data, UINT32_MAX), total), 0);
    memset(at, 0, NOTE_PIECE_BYTES);
    piece->length = (size_t)(at - piece->data) + NOTE_PIECE_BYTES;
    record parcel = {.kind = RECORD_PARCEL, .length = (uint32_t)piece->length, .destination = 1};
    link_queue(mesh_link(&e->mesh, 1), &parcel, piece);
    world_run(w, 1);
}

static void a_control_message_is_refused_by_its_length(void **state)
{
    (void)state;
    const uint64_t most = 32 << 20, totals[] = {most, most + 1, (uint64_t)1 << 40};
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++) {
        world *w = world_new(line_graph(2, 1e8, 1e-3), 0);
        world_open(w);
        announce_note(w, totals[i]);
        assert_int_equal(w->hosts[1].engine.courier.partial_count, i == 0);
        expect_fault(w, 1, i == 0 ? FC_OK : FC_PROTOCOL, i == 0 ? "" : "w0 (rank 0) sent a");
        world_free(w);
    }
}

/* A node runs its part of a call from a peer's word alone. */
static void announce_call(world *w, descriptor asked)
{
    const fc_map *programs = &w->hosts[1].engine.plans.programs;
    record want = {.kind = RECORD_WANT, .call = {.number = 1, .asked = asked}};
    for (size_t i = 0; i < programs->capacity; i++)
        want.call.plan |= programs->slots[i].value ? (uint32_t)programs->slots[i].key : 0;
    link_queue(mesh_link(&world_enter(w, 0)->mesh, 1), &want, NULL);
    world_run(w, 1);
}

static void the_largest_call_takes_little_memory_and_a_larger_is_refused(void **state)
{
    (void)state;
    const collective kinds[] = {COLLECTIVE_ALLREDUCE, COLLECTIVE_BROADCAST, COLLECTIVE_ALLTOALL};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        for (uint64_t excess = 0; excess < 2; excess++) {
            world *w = world_new(line_graph(3, 1e8, 1e-3), 0);
            world_open(w);
            descriptor asked = call_of(kinds[i], 100000, NULL);
            jobs_complete(w, job_new(w, asked), 0);
            asked.count = ((uint64_t)1 << 44) / collective_buffer_blocks(kinds[i], 3) + excess;
            announce_call(w, asked);
            const call *begun = w->hosts[1].engine.calls.active;
            assert_int_equal(begun && begun->run, !excess);
            expect_fault(w, 1, excess ? FC_PROTOCOL : FC_OK, excess ? "w0 (rank 0) sent a" : "");
            world_free(w);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_control_message_is_refused_by_its_length),
        cmocka_unit_test(the_largest_call_takes_little_memory_and_a_larger_is_refused),
    };
    return cmocka_run_group_tests(tests, cap_memory, uncap_memory);
}
