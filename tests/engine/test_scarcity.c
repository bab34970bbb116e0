/* Each buffer and cipher of a group's opening and first call fails in turn. Among real processes,
 * timing decides which of them are allocated at all. */
#include "jobs.h"

static int64_t until_failure = -1;

block *__real_block_new(block_pool *pool, size_t length);
block *__wrap_block_new(block_pool *pool, size_t length);
cipher *__real_cipher_new(cipher_kind kind, const uint8_t *key);
cipher *__wrap_cipher_new(cipher_kind kind, const uint8_t *key);

block *__wrap_block_new(block_pool *pool, size_t length)
{
    return until_failure-- == 0 ? NULL : __real_block_new(pool, length);
}

cipher *__wrap_cipher_new(cipher_kind kind, const uint8_t *key)
{
    return until_failure-- == 0 ? NULL : __real_cipher_new(kind, key);
}

static void a_lack_of_memory_is_blamed_on_no_key_or_peer(void **state)
{
    (void)state;
    uint32_t faults = 0;
    for (int64_t failing = 0; until_failure < 0; failing++) {
        world *w = world_new(line_graph(3, 1e8, 1e-3), 1); /* the ends need a tunnel */
        until_failure = failing;
        world_start_all(w, NO_NODE);
        if (world_run_until(w, world_is_open, 1)) {
            job_new(w, alltoall_of(4, "direct"));
            jobs_make_all(w, 0);
        }
        world_run(w, 0.5);
        for (uint32_t i = 0; i < w->graph->node_count; i++) {
            const fc_error *fault = &w->hosts[i].engine.node.fault;
            if (fault->status != FC_OK)
                expect_fault(w, i, FC_MEMORY, "memory");
            faults += fault->status != FC_OK;
        }
        world_free(w);
    }
    assert_true(faults > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_memory_is_blamed_on_no_key_or_peer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
