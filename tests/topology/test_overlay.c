/* Overlays that are right: reading, writing and the digest. */
#include "testing.h"

#include <glob.h>
#include <stdlib.h>

#include "base/array.h"
#include "graphs.h"
#include "topology/overlay.h"

#define KEY "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA=" /* the bytes 1 to 32 */

static const char sample[] =
    "fedcomm: 1\n"
    "nodes:\n"
    "  - {name: hub, role: aggregator, address: [\"[2001:db8::1]:7400\", \"10.0.0.1:7401\"]}\n"
    "  - {name: paris, address: \"paris.example.org:7400\", bandwidth: 1Gbit}\n"
    "  - {name: clinic, key: " KEY "}\n"
    "  - {name: leaf, role: switch}\n"
    "links:\n"
    "  - {between: [paris, leaf], bandwidth: 100Mbit, latency: 12ms}\n"
    "  - {between: [hub, leaf], bandwidth: 100Mbit, latency: 12ms}\n"
    "  - {from: clinic, to: hub, bandwidth: 20Mbit}\n"
    "  - {from: hub, to: clinic}\n";

static char *written(const graph *g)
{
    char *text = NULL;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    fc_error error;
    assert_ok(overlay_write(g, file, &error), error);
    fclose(file);
    return text;
}

static void assert_round_trip(const graph *g)
{
    char *text = written(g);
    graph again = parsed(text);
    assert_same_graph(g, &again);
    graph_free(&again);
    free(text);
}

static void assert_means_the_sample(const char *text, size_t length)
{
    graph g, expected = parsed(sample);
    fc_error error;
    assert_ok(overlay_parse(text, length, "test.yaml", &g, &error), error);
    assert_same_graph(&g, &expected);
    graph_free(&g);
    graph_free(&expected);
}

static void every_field_is_read(void **state)
{
    (void)state;
    graph g = parsed(sample);
    assert_true(g.node_count == 4 && g.worker_count == 2 && g.link_count == 6);
    assert_true(g.workers[0] == 1 && g.workers[1] == 2 && g.nodes[2].rank == 1);
    assert_true(g.nodes[0].role == ROLE_AGGREGATOR && g.nodes[0].rank == NO_NODE);
    assert_string_equal(g.nodes[0].addresses[0].host, "2001:db8::1");
    assert_int_equal(g.nodes[0].addresses[1].port, 7401);
    assert_true(g.nodes[1].bandwidth == 125e6 && g.nodes[1].line == 4);
    assert_true(g.nodes[2].key[0] == 1 && g.nodes[2].key[31] == 32);
    assert_int_equal(graph_find_key(&g, g.nodes[2].key), 2);
    assert_int_equal(graph_find_key(&g, g.nodes[0].key), NO_NODE);
    assert_int_equal(graph_find_name(&g, "leaf"), 3);
    assert_int_equal(graph_find_name(&g, "Leaf"), NO_NODE);
    assert_true(g.links[1].from == 3 && g.links[1].to == 1 && g.links[1].line == 8);
    assert_true(g.links[1].bandwidth == 12.5e6 && g.links[1].latency == 0.012);
    assert_true(g.links[4].bandwidth == 2.5e6 && g.links[5].bandwidth == 0);
    assert_round_trip(&g);
    graph_free(&g);
}

static void block_style_any_order_any_case_and_aliases(void **state)
{
    (void)state;
    static const char text[] =
        "---\n"
        "LINKS:\n"
        "- &long\n"
        "  bandwidth: 100 mbit/s\n"
        "  Between:\n"
        "  - paris\n"
        "  - &leaf leaf\n"
        "  latency: 12 MS\n"
        "- {between: [hub, *leaf], <<: *long}\n"
        "- {to: hub, from: clinic, bandwidth: 2.5MB/s, latency: 0}\n"
        "- {to: clinic, from: hub, bandwidth: null}\n"
        "nodes:\n"
        "- address:\n"
        "  - '[2001:DB8:0::1]:7400'\n"
        "  - 10.0.0.1:7401\n"
        "  name: hub\n"
        "  role: Aggregator\n"
        "- {address: Paris.Example.org:7400, bandwidth: 1Gbps, name: paris}\n"
        "- {address: ~, key: '" KEY "', name: clinic, role: WORKER}\n"
        "- {name: *leaf, role: switch}\n"
        "fedcomm: '1'\n"
        "---\n";
    assert_means_the_sample(text, strlen(text));
}

/* `low_byte` is where a character goes in its unit of `width` bytes. */
static void check_encoding(const char *mark, size_t width, size_t low_byte)
{
    char text[4 * sizeof sample] = "";
    size_t length = (size_t)(stpcpy(text, mark) - text);
    for (const char *c = sample; *c; c++, length += width) {
        if (*c == '\n') {
            text[length + low_byte] = '\r';
            length += width;
        }
        text[length + low_byte] = *c;
    }
    assert_means_the_sample(text, length);
}

static void files_as_windows_saves_them(void **state)
{
    (void)state;
    check_encoding("", 1, 0);
    check_encoding("\xef\xbb\xbf", 1, 0);
    check_encoding("\xff\xfe", 2, 0);
    check_encoding("\xfe\xff", 2, 1);
    check_encoding("", 2, 0);
    check_encoding("", 2, 1);
}

static void names_stay_text(void **state)
{
    (void)state;
    static const char *const names[] = {"no", "010", "null",    "1e3",        "~",  "a: b, [c]",
                                        "*x", " #",  "\"q\"\\", "São 東京 🏥", "<<", "2024-01-01"};
    graph g = parsed("{fedcomm: 1, nodes: [name: no, name: 010, name: null, name: 1e3, name: ~]}");
    for (uint32_t n = 0; n < FC_COUNT(names); n++) {
        if (n == g.node_count)
            assert_int_equal(graph_add_node(&g, names[n], ROLE_WORKER, NULL), FC_OK);
        assert_string_equal(g.nodes[n].name, names[n]);
        if (n > 0)
            join(&g, n - 1, n, 0, 0);
    }
    assert_round_trip(&g);
    char *text = written(&g);
    assert_contains(text, "[\"no\", \"010\"]");
    free(text);
    graph_free(&g);
}

static void random_overlays_read_back_the_same(void **state)
{
    (void)state;
    int valid = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        graph g = random_graph(seed);
        if (overlay_check(&g, "random", NULL) == FC_OK) {
            assert_round_trip(&g);
            valid++;
        }
        graph_free(&g);
    }
    assert_in_range(valid, 100, 300);
}

static void a_full_disk_is_reported(void **state)
{
    (void)state;
    graph g = parsed(sample);
    FILE *file = fopen("/dev/full", "w");
    assert_non_null(file);
    assert_int_equal(overlay_write(&g, file, NULL), FC_SYSTEM);
    fclose(file);
    graph_free(&g);
}

static void the_shared_networks_are_read(void **state)
{
    (void)state;
    glob_t found;
    if (glob(SHARED_DIR "/yardstick/networks/*.yaml", 0, NULL, &found) != 0)
        skip();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        graph g;
        fc_error error;
        assert_ok(overlay_read(found.gl_pathv[i], &g, &error), error);
        assert_round_trip(&g);
        graph_free(&g);
    }
    globfree(&found);
}

static bool digest_changes(const char *old, const char *replacement)
{
    const char *at = strstr(sample, old);
    assert_non_null(at);
    char text[2 * sizeof sample];
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sample), sample, replacement,
             at + strlen(old));
    graph graphs[] = {parsed(sample), parsed(text)};
    uint8_t digests[2][GRAPH_DIGEST_BYTES];
    for (size_t i = 0; i < 2; i++) {
        graph_digest(&graphs[i], digests[i]);
        graph_free(&graphs[i]);
    }
    return memcmp(digests[0], digests[1], GRAPH_DIGEST_BYTES) != 0;
}

static void the_digest_covers_meaning_and_not_layout(void **state)
{
    (void)state;
    assert_false(digest_changes("nodes:", "# ours\nnodes:"));
    assert_false(digest_changes("[paris, leaf]", "[leaf, paris]"));
    assert_false(digest_changes("paris.example.org:7400", "192.0.2.7:443"));
    assert_true(digest_changes("address: \"paris.example.org:7400\", ", ""));
    assert_true(digest_changes("aggregator", "relay"));
    assert_true(digest_changes("AQID", "BQID"));
    assert_true(digest_changes("1Gbit", "2Gbit"));
    assert_true(digest_changes("20Mbit", "21Mbit"));
    assert_true(digest_changes("12ms", "13ms"));
    assert_true(digest_changes("links:\n", "links:\n  - {between: [hub, leaf]}\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_is_read),
        cmocka_unit_test(block_style_any_order_any_case_and_aliases),
        cmocka_unit_test(files_as_windows_saves_them),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(random_overlays_read_back_the_same),
        cmocka_unit_test(a_full_disk_is_reported),
        cmocka_unit_test(the_shared_networks_are_read),
        cmocka_unit_test(the_digest_covers_meaning_and_not_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
