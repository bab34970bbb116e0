#include "cli/overlay/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"
#include "topology/base64.h"
#include "topology/ownership.h"

typedef bool node_test(const graph *g, const graph_node *node);

spoken_fingerprint fingerprint_spoken(const uint8_t bytes[SPOKEN_BYTES])
{
    spoken_fingerprint out;
    for (size_t i = 0, at = 0; i < SPOKEN_BYTES; i += 2)
        at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%s%02x%02x", i ? "-" : "",
                               bytes[i], bytes[i + 1]);
    return out;
}

static bool is_named_voter(const graph *g, const graph_node *node)
{
    (void)g;
    return node->is_named_voter;
}

static bool is_revoked(const graph *g, const graph_node *node)
{
    return node->has_key && graph_revokes(g, node->key);
}

static void print_names(const graph *g, const char *first, node_test *is_wanted)
{
    for (uint32_t n = 0, count = 0; n < g->node_count; n++)
        if (is_wanted(g, &g->nodes[n]))
            printf("%s%s", count++ ? ", " : first, g->nodes[n].name);
}

static bool has_too_few(const graph *g)
{
    uint32_t workers = 0;
    for (uint32_t rank = 0; rank < g->worker_count; rank++)
        workers += !is_revoked(g, &g->nodes[g->workers[rank]]);
    return !g->rules.is_open && workers < g->rules.secure;
}

static void print_table(const graph *g, const char *fingerprint, const char *lack)
{
    const graph_rules *rules = &g->rules;
    printf("nodes        %u, with %u worker%s%s\n", g->node_count, g->worker_count,
           text_plural(g->worker_count), rules->is_open ? "; open to guests with a token" : "");
    if (rules->names_voters) {
        print_names(g, "voters       ", is_named_voter);
        putchar('\n');
    }
    if (rules->minimum > 0)
        printf("minimum      %u worker%s\n", rules->minimum, text_plural(rules->minimum));
    if (rules->secure > 0)
        printf("secure       averages only, of at least %u workers%s\n", rules->secure,
               has_too_few(g) ? "; with so few listed, every one would fail" : "");
    if (rules->revoked_count > 0) {
        printf("revoked      %zu", rules->revoked_count);
        print_names(g, "; shut out: ", is_revoked);
        putchar('\n');
    }
    printf("owner        %s\n",
           rules->has_owner ? base64_format(rules->owner.bytes, GRAPH_KEY_BYTES).text : "none");
    if (rules->revision > 0)
        printf("revision     %" PRIu64 "\n", rules->revision);
    printf("fingerprint  %s\n", fingerprint);
    if (lack)
        printf("not ready    %s\n", lack);
    else
        printf("ready        %s\n", rules->is_signed ? "signed by its owner" : "with no signature");
}

static void print_json_text(const char *field, const char *text)
{
    printf(", \"%s\": ", field);
    if (text)
        json_print_string(stdout, text);
    else
        fputs("null", stdout);
}

static void print_json_names(const graph *g, const char *field, node_test *is_wanted)
{
    printf(", \"%s\": [", field);
    for (uint32_t n = 0, count = 0; n < g->node_count; n++)
        if (is_wanted(g, &g->nodes[n])) {
            fputs(count++ ? ", " : "", stdout);
            json_print_string(stdout, g->nodes[n].name);
        }
    putchar(']');
}

static void print_json(const graph *g, const char *path, const char *fingerprint, bool is_signed,
                       const char *lack)
{
    const graph_rules *rules = &g->rules;
    base64_text owner = base64_format(rules->owner.bytes, GRAPH_KEY_BYTES);
    printf("{\"fingerprint\": \"%s\"", fingerprint);
    print_json_text("overlay", path);
    print_json_text("owner", rules->has_owner ? owner.text : NULL);
    printf(", \"revision\": %" PRIu64 ", \"signed\": %s, \"open\": %s, \"minimum\": %u"
           ", \"secure\": %u, \"nodes\": %u, \"workers\": %u, \"revoked\": %zu",
           rules->revision, is_signed ? "true" : "false", rules->is_open ? "true" : "false",
           rules->minimum, rules->secure, g->node_count, g->worker_count, rules->revoked_count);
    print_json_names(g, "revoked_nodes", is_revoked);
    print_json_names(g, "voters", is_named_voter);
    print_json_text("not_ready", lack);
    puts("}");
}

fc_status report_overlay(const overlay_request *asked, const graph *g, const char *lack,
                         fc_error *error)
{
    uint8_t bytes[GRAPH_DIGEST_BYTES];
    fc_status signature = overlay_check_signature(g, asked->path, error);
    if (signature == FC_MEMORY || overlay_fingerprint(g, bytes, error) != FC_OK)
        return FC_MEMORY;
    spoken_fingerprint spoken = fingerprint_spoken(bytes);
    if (asked->value[FLAG_JSON])
        print_json(g, asked->path, spoken.text, g->rules.is_signed && signature == FC_OK, lack);
    else
        print_table(g, spoken.text, lack);
    return FC_OK;
}
