/* What no honest member sends must end in an error, and touch no memory that it should not. */
#include "testing.h"

#include <stdlib.h>

#include "base/array.h"
#include "graphs.h"
#include "jobs.h"
#include "libfedcomm/elastic/terms.h"
#include "libfedcomm/engine/notes.h"
#include "topology/overlay.h"
#include "topology/ownership.h"

static void a_start_before_the_links_are_up_is_refused(void **state)
{
    (void)state;
    world *w = world_new(line_graph(3, 1e8, 1e-3), 1);
    world_start(w, 0);
    world_start(w, 1);
    note_writer note;
    note_begin(&note, NOTE_GO);
    note_put(&note, true);
    courier_send(&world_enter(w, 0)->courier, 1, &note);
    note_discard(&note);
    world_run(w, 1);
    expect_fault(w, 1, FC_PROTOCOL, "w0 (rank 0) sent a malformed control message");
    world_free(w);
}

/* Rank 0 tells rank 1 of the job's call before that has made it, and names the first plan. */
static void begin_under_first_plan(world *w, job *j)
{
    frame_entry want = {
        .record = {.kind = RECORD_WANT, .call = {.group = j->team, .asked = j->asked}}};
    calls *c = &world_enter(w, 1)->calls;
    assert_non_null(plans_find(c->plans, want.record.call.plan));
    calls_take_record(c, 0, &want);
    job_make(w, j, 1);
    jobs_await(w, 10);
}

static void a_sub_group_cannot_be_given_the_plan_of_everyone(void **state)
{
    (void)state;
    world *w = world_new(mesh_graph(3), 1);
    descriptor asked = alltoall_of(100, "direct");
    world_open(w);
    jobs_complete(w, job_new(w, asked), 0);
    job *j = job_for(w, asked, 7, (uint32_t[]){0, 1}, 2);
    begin_under_first_plan(w, j);
    expect_outcome(w, j, 1, FC_PROTOCOL, "another collective's plan");
    world_free(w);
}

static void a_message_cannot_be_given_the_plan_of_its_reply(void **state)
{
    (void)state;
    world *w = world_new(mesh_graph(2), 1);
    world_open(w);
    jobs_complete(w, job_message(w, 0, 1, 100), 0);
    job *j = job_message(w, 1, 0, 100);
    begin_under_first_plan(w, j);
    expect_outcome(w, j, 1, FC_PROTOCOL, "a plan for other workers");
    world_free(w);
}

static void give_piece(world *w, size_t total, size_t offset, size_t length)
{
    static uint8_t piece[2 * NOTE_PIECE_BYTES];
    uint8_t *start = put_varint(put_varint(put_varint(piece, 99), total), offset);
    frame_entry parcel = {.record = {.kind = RECORD_PARCEL,
                                     .length = (uint32_t)((size_t)(start - piece) + length),
                                     .destination = 1},
                          .body = piece};
    courier_receive(&world_enter(w, 1)->courier, 0, &parcel);
}

/* Their lengths add up, so the note would seem whole, with old memory in the gap. */
static void pieces_that_overlap_are_refused(void **state)
{
    (void)state;
    const size_t whole = NOTE_PIECE_BYTES;
    const struct {
        size_t second_offset, second_length, total;
        const char *words;
    } cases[] = {{0, whole, 2 * whole, "do not fit"},
                 {1, whole, 3 * whole, "malformed"},
                 {whole, 1, 3 * whole, "malformed"}};
    for (size_t i = 0; i < FC_COUNT(cases); i++) {
        world *w = world_new(mesh_graph(2), 1);
        world_open(w);
        give_piece(w, cases[i].total, 0, whole);
        expect_fault(w, 1, FC_OK, "");
        give_piece(w, cases[i].total, cases[i].second_offset, cases[i].second_length);
        expect_fault(w, 1, FC_PROTOCOL, cases[i].words);
        world_free(w);
    }
}

static void a_relay_cannot_order_a_plan(void **state)
{
    (void)state;
    world *w = world_new(star_graph(2, ROLE_RELAY, 1e8, 1e-3), 1);
    world_open(w);
    engine *relay = world_enter(w, 2);
    descriptor asked = allreduce_of(4, "tree");
    plans_choose(&relay->plans, relay->calls.everyone, &asked, NULL);
    world_run(w, 0.1);
    expect_fault(w, 0, FC_PROTOCOL, "hub (relay) sent a malformed control message");
    world_free(w);
}

/* Returns the text, for the caller to free. */
static char *sign_next_revision(graph *g)
{
    char *text;
    size_t length;
    fc_error error;
    FILE *file = open_memstream(&text, &length);
    overlay_start_revision(g);
    assert_ok(overlay_sign(g, (uint8_t[GRAPH_KEY_BYTES]){1}, "owned", &error), error);
    assert_ok(overlay_write(g, file, &error), error);
    assert_int_equal(fclose(file), 0);
    return text;
}

typedef enum { ADDS_A_GUEST, WAS_OPEN, IS_OLDER, TAKES_A_SEAT } forgery;

/* The hub tells rank 0 of a next view, which it has changed. */
static void forge_view(world *w, forgery kind, const char *older)
{
    const bulletin *honest = w->hosts[2].elastic.core.own;
    bulletin *b = bulletin_next_edition(honest);
    view *v = view_new(honest->node_count, honest->view->number + 1);
    v->group = honest->view->group;
    memcpy(v->lives, honest->view->lives, v->node_count * sizeof *v->lives);
    v->seats[0] = honest->view->seats[0];
    set_put(v->seats, 0, kind != TAKES_A_SEAT);
    terms t;
    assert_int_equal(terms_read(honest->view, &t, NULL), FC_OK);
    if (kind == ADDS_A_GUEST)
        assert_true(charter_take_guest(&t.charter, &(guest){.key = {{9}}}));
    else if (kind != TAKES_A_SEAT)
        assert_true(charter_take_overlay(&t.charter, older, strlen(older), w->graph));
    assert_true(terms_write(&t, v));
    terms_free(&t);
    view_release(b->view);
    b->view = v;
    world_enter(w, 0);
    membership_receive(&w->hosts[0].elastic.core, 2, b);
    w->hosts[0].elastic.has_news = true;
    bulletin_release(b);
    world_run(w, 0.01);
}

static world *two_workers_and_a_hub(void)
{
    fc_error error;
    graph g = mesh_graph(2);
    assert_ok(graph_add_node(&g, "hub", ROLE_RELAY, &error), error);
    world *w = world_new(g, 1);
    w->settings.is_elastic = true;
    return w;
}

static void a_view_cannot_keep_a_worker_and_take_its_seat(void **state)
{
    (void)state;
    world *w = two_workers_and_a_hub();
    world_start_all(w, NO_NODE);
    world_run(w, 2);
    assert_true(w->hosts[0].elastic.has_seat);
    forge_view(w, TAKES_A_SEAT, NULL);
    expect_fault(w, 0, FC_PROTOCOL, "takes its seat");
    world_free(w);
}

static void a_forged_view_lets_in_nobody_whom_the_owner_keeps_out(void **state)
{
    (void)state;
    for (forgery kind = 0; kind <= IS_OLDER; kind++) {
        fc_error error;
        world *w = two_workers_and_a_hub();
        graph *g = &w->bed->g;
        g->rules.minimum = 2;
        g->rules.is_open = kind == WAS_OPEN;
        char *older = sign_next_revision(g);
        g->rules.is_open = false;
        char *text = sign_next_revision(g);
        world_start_all(w, NO_NODE);
        for (host *h = w->hosts; h < w->hosts + g->node_count; h++)
            assert_ok(elastic_offer_overlay(&h->elastic, text, strlen(text), "it", &error), error);
        world_run(w, 2);
        assert_true(w->hosts[0].elastic.has_seat);
        forge_view(w, kind, older);
        expect_fault(w, 0, FC_SECURITY, kind == IS_OLDER ? "from revision 2 to 1" : "is not open");
        free(older);
        free(text);
        world_free(w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_before_the_links_are_up_is_refused),
        cmocka_unit_test(a_sub_group_cannot_be_given_the_plan_of_everyone),
        cmocka_unit_test(a_message_cannot_be_given_the_plan_of_its_reply),
        cmocka_unit_test(pieces_that_overlap_are_refused),
        cmocka_unit_test(a_relay_cannot_order_a_plan),
        cmocka_unit_test(a_view_cannot_keep_a_worker_and_take_its_seat),
        cmocka_unit_test(a_forged_view_lets_in_nobody_whom_the_owner_keeps_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
