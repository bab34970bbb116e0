/* Bulletins and terms come back as they went, and no damage to them is a crash. */
#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "libfedcomm/elastic/bulletin_note.h"
#include "libfedcomm/elastic/terms.h"
#include "testing.h"

enum { NODES = 200 };

static view *sample_view(uint64_t number)
{
    view *v = view_new(NODES, number);
    v->group = 77;
    v->settled_calls = 12;
    v->lives[0] = 5;
    v->lives[NODES - 1] = UINT64_MAX >> 1;
    set_put(v->seats, NODES - 1, true);
    assert_true(view_add_cut(v, (node_pair){0, NODES - 1}));
    guest visitor = {.key = {{9}}, .address = {"spot.example.org", 7400}};
    speed slow = {1, 2, 0.25, 6, true};
    uint32_t ranked = OPEN_MOST_LISTED;
    char text[] = "fedcomm: 1";
    terms t = {.charter = {.edition = 3,
                           .text = text,
                           .length = sizeof text,
                           .guests = &visitor,
                           .guest_count = 1,
                           .ranked = &ranked,
                           .rank_count = 1},
               .speeds = {&slow, 1, 1},
               .admissions = 2,
               .was_by_sync = true,
               .size = 4,
               .failure = {FC_TIMEOUT, "too late"}};
    assert_true(terms_write(&t, v));
    return v;
}

static note_writer sample_note(bool with_view)
{
    bulletin *b = bulletin_new(7, NODES, 99);
    b->edition = 4;
    b->held_calls = UINT64_MAX;
    b->wants_view = b->is_leaving = true;
    b->view = sample_view(8);
    b->vote = (vote){1 << 17, 1 << 16, sample_view(9)};
    bulletin_set_link(b, 3, true);
    bulletin_set_link(b, NODES - 1, false);
    note_writer note;
    note_begin(&note, 0);
    bulletin_put(&note, b, with_view);
    bulletin_release(b);
    assert_false(note.failed);
    return note;
}

static bulletin *read_back(const note_writer *written)
{
    note_reader note;
    note_open(&note, (const uint8_t *)written->buffer.data, written->buffer.size);
    note_get(&note, UINT64_MAX);
    bulletin *b = bulletin_get(&note, NODES);
    assert_true(note.failed == !b);
    note_close(&note);
    return b;
}

static void a_bulletin_comes_back_whole_or_with_a_stub(void **state)
{
    (void)state;
    for (int with_view = 0; with_view < 2; with_view++) {
        note_writer note = sample_note(with_view);
        bulletin *b = read_back(&note);
        view *expected = sample_view(9);
        assert_non_null(b);
        assert_true(b->node == 7 && b->life == 99 && b->edition == 4 &&
                    b->held_calls == UINT64_MAX);
        assert_true(b->wants_view && b->is_leaving && !b->is_out && !b->is_arriving);
        assert_true(set_has(links_up(b), 3) && set_has(links_down(b), NODES - 1));
        assert_true(b->view->number == 8 && b->view->group == 77);
        assert_int_equal(b->view->node_count, with_view ? NODES : 0);
        const view *v = b->vote.proposal;
        assert_true(views_match(v, expected) && set_has(v->seats, NODES - 1) &&
                    v->settled_calls == 12);
        terms t;
        assert_int_equal(terms_read(v, &t, NULL), FC_OK);
        assert_string_equal(t.charter.guests[0].address.host, "spot.example.org");
        assert_string_equal(t.failure.text, "too late");
        assert_true(t.speeds.items[0].share == 0.25 && t.speeds.items[0].is_guess);
        assert_true(terms_write(&t, b->vote.proposal));
        assert_int_equal(v->terms_length, expected->terms_length);
        assert_memory_equal(v->terms, expected->terms, v->terms_length);
        terms_free(&t);
        view_release(expected);
        bulletin_release(b);
        note_discard(&note);
    }
}

static void damage_is_refused_or_stays_within_bounds(void **state)
{
    (void)state;
    fc_random random = {1};
    size_t refused = 0;
    for (int tries = 0; tries < 20000; tries++) {
        note_writer note = sample_note(true);
        for (uint32_t hits = 1 + fc_random_below(&random, 3); hits > 0; hits--)
            note.buffer.data[fc_random_below(&random, (uint32_t)note.buffer.size)] =
                (char)fc_random_next(&random);
        bulletin *b = read_back(&note);
        const view *v = b ? b->view : NULL;
        terms t = {0};
        refused += !v || v->node_count == 0 || terms_read(v, &t, NULL) != FC_OK;
        for (size_t i = 0; v && i < v->cut_count; i++)
            assert_true(v->cuts[i].low < v->cuts[i].high && v->cuts[i].high < NODES);
        assert_true(!b || b->node < NODES);
        terms_free(&t);
        bulletin_release(b);
        note_discard(&note);
    }
    assert_true(refused > 1000 && refused < 19000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bulletin_comes_back_whole_or_with_a_stub),
        cmocka_unit_test(damage_is_refused_or_stays_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
