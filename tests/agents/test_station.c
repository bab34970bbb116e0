/* What a host of a probe takes from whom. It stands behind a relay: leader - relay - host. */
#include "testing.h"

#include <sodium.h>
#include <stdlib.h>

#include "agents/probe/station.h"
#include "topology/overlay.h"

enum { LEADER, RELAY, HOST };

static int set_up(void **state)
{
    static const char text[] = "{fedcomm: 1, nodes: [{name: a}, {name: r, role: relay}, {name: b}],"
                               " links: [{between: [a, r]}, {between: [r, b]}]}";
    static const probe_options options;
    station *s = *state = calloc(1, sizeof *s);
    fc_error error;
    assert_ok(security_init(&error), error);
    assert_ok(overlay_parse(text, strlen(text), "line", &s->overlay, &error), error);
    s->options = &options;
    node_init(&s->node, &s->overlay, HOST, &(key_pair){{1}, {1}}, &(node_settings){0}, 0);
    assert_ok(mesh_init(&s->mesh, &s->node, (link_listener){0}, &error), error);
    assert_ok(courier_init(&s->courier, &s->mesh, (courier_listener){0}, &error), error);
    assert_ok(group_init(&s->group, &s->courier, &error), error);
    return 0;
}

static int take_down(void **state)
{
    station_free(*state);
    free(*state);
    return 0;
}

/* Returns whether the note was taken. */
static bool tell(station *s, uint32_t source, probe_note kind, const void *bytes, size_t length)
{
    note_writer written;
    note_begin(&written, kind);
    note_put_bytes(&written, bytes, length);
    note_reader note;
    note_open(&note, (const uint8_t *)written.buffer.data, written.buffer.size);
    duties_take_note(s, source, (probe_note)note_get(&note, PROBE_RESULT), &note);
    bool is_taken = !note.failed;
    note_close(&note);
    note_discard(&written);
    return is_taken;
}

static bool vouch(station *s, uint32_t source, const char *report)
{
    uint8_t digest[REPORT_DIGEST_BYTES];
    crypto_generichash(digest, sizeof digest, (const uint8_t *)report, strlen(report), NULL, 0);
    return tell(s, source, PROBE_DIGEST, digest, sizeof digest);
}

static void a_report_counts_once_the_leader_has_vouched_for_it(void **state)
{
    station *s = *state;
    assert_true(tell(s, RELAY, PROBE_RESULT, "keys", 4));
    assert_false(vouch(s, RELAY, "keys") || station_has_report(s));
    assert_true(vouch(s, LEADER, "keys") && station_has_report(s));
    assert_int_equal(s->node.fault.status, FC_OK);
}

static void a_relay_cannot_change_the_report(void **state)
{
    station *s = *state;
    assert_true(vouch(s, LEADER, "keys") && tell(s, RELAY, PROBE_RESULT, "mine", 4));
    assert_int_equal(s->node.fault.status, FC_SECURITY);
}

static void only_the_leader_gives_orders(void **state)
{
    station *s = *state;
    assert_false(tell(s, RELAY, ORDER_PING, "", 0) || s->is_pinging);
    assert_false(tell(s, RELAY, ORDER_REST, "", 0) || s->is_draining);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_report_counts_once_the_leader_has_vouched_for_it, set_up,
                                        take_down),
        cmocka_unit_test_setup_teardown(a_relay_cannot_change_the_report, set_up, take_down),
        cmocka_unit_test_setup_teardown(only_the_leader_gives_orders, set_up, take_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
