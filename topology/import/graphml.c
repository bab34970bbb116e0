/* GraphML, through expat. Nested graphs are flattened, and a hyperedge becomes a switch. */
#include "topology/import/formats.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "topology/import/attributes.h"
#include "topology/import/scan.h"

enum { MOST_KEYS = 1 << 16 };

typedef enum {
    IN_OTHER,
    IN_ROOT,
    IN_KEY,
    IN_DEFAULT,
    IN_GRAPH,
    IN_NODE,
    IN_EDGE,
    IN_HYPEREDGE,
    IN_DATA,
    IN_DRAWING, /* markup inside <data> */
    IN_CAPTION, /* yEd's label there */
} element_kind;

typedef struct {
    element_kind kind;
    uint32_t line;
    size_t owner; /* the node or link that it is, or that it describes */
    bool of_node; /* which of the two; a key may be for both */
    bool of_link;
    bool directed;     /* the graph's default */
    attribute meaning; /* of a key, or of data */
} element;

typedef struct {
    sketch *sketch;
    XML_Parser parser;
    fc_status status;
    element open[IMPORT_MAX_DEPTH + 1];
    size_t depth, graph_count, hyperedge_count;
    fc_table keys; /* each id, to its place in `meanings` */
    attribute *meanings;
    size_t key_count, key_capacity;
    node_facts node_defaults;
    link_facts link_defaults;
    scan_buffer text;
} reader;

bool looks_like_graphml(const char *text)
{
    text += strspn(text, SCAN_SPACES);
    return *text == '<' && (text[1] == '?' || text[1] == '!' ||
                            scan_starts_with(text, "<graphml") || strstr(text, "xmlns"));
}

static uint32_t current_line(const reader *r)
{
    /* Expat 2.9 would have a newer function called, but a wheel may run with any system's Expat. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return (uint32_t)XML_GetCurrentLineNumber(r->parser);
#pragma GCC diagnostic pop
}

static const char *value_of(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (text_same_letters(attributes[0], name))
            return attributes[1];
    return NULL;
}

static bool has_value(const char **attributes, const char *name, const char *value)
{
    const char *given = value_of(attributes, name);
    return given && text_same_letters(given, value);
}

static fc_status open_key(reader *r, element *e, const char **attributes)
{
    const char *id = value_of(attributes, "id"), *name = value_of(attributes, "attr.name");
    if (!id)
        return SKETCH_MISTAKE(r->sketch, e->line, "a key has no id; give it one");
    if (r->key_count == MOST_KEYS)
        return SKETCH_MISTAKE(r->sketch, e->line, "there are over %d keys", MOST_KEYS);
    bool for_all = !value_of(attributes, "for") || has_value(attributes, "for", "all");
    e->kind = IN_KEY;
    e->of_node = for_all || has_value(attributes, "for", "node");
    e->of_link = for_all || has_value(attributes, "for", "edge");
    e->meaning = attribute_named(r->sketch, name ? name : id);
    if (!FC_RESERVE(r->meanings, r->key_capacity, r->key_count + 1) ||
        !fc_table_set(&r->keys, id, (uint32_t)r->key_count))
        return sketch_out_of_memory(r->sketch);
    r->meanings[r->key_count++] = e->meaning;
    return FC_OK;
}

static fc_status open_node(reader *r, element *e, const char **attributes)
{
    const char *id = value_of(attributes, "id");
    if (!id)
        return SKETCH_MISTAKE(r->sketch, e->line, "a node has no id; give it one");
    uint32_t node;
    fc_status status = sketch_declare(r->sketch, id, e->line, &node);
    if (status == FC_OK)
        r->sketch->nodes[node].facts = r->node_defaults;
    *e = (element){.kind = IN_NODE, .line = e->line, .owner = node, .of_node = true};
    return status;
}

static fc_status open_edge(reader *r, element *e, const char **attributes)
{
    sketch *s = r->sketch;
    const char *source = value_of(attributes, "source"), *target = value_of(attributes, "target");
    if (!source || !target)
        return SKETCH_MISTAKE(s, e->line, "an edge needs a source and a target");
    sketch_link link = {.line = e->line, .facts = r->link_defaults};
    if (value_of(attributes, "directed"))
        e->directed =
            has_value(attributes, "directed", "true") || has_value(attributes, "directed", "1");
    link.facts.ways = e->directed ? WAYS_ONE : WAYS_BOTH;
    *e = (element){.kind = IN_EDGE, .line = e->line, .owner = s->link_count, .of_link = true};
    fc_status status = sketch_mention(s, source, link.line, &link.from);
    if (status == FC_OK)
        status = sketch_mention(s, target, link.line, &link.to);
    return status == FC_OK ? sketch_add_link(s, link) : status;
}

static fc_status open_hyperedge(reader *r, element *e)
{
    char id[40]; /* no XML text holds this control character */
    snprintf(id, sizeof id, "\x01hyperedge%zu", ++r->hyperedge_count);
    uint32_t node;
    fc_status status = sketch_declare(r->sketch, id, e->line, &node);
    if (status == FC_OK)
        r->sketch->nodes[node].facts =
            (node_facts){.role = ROLE_SWITCH, .role_origin = ROLE_JUNCTION};
    *e = (element){.kind = IN_HYPEREDGE, .line = e->line, .owner = node};
    return status;
}

static fc_status open_endpoint(reader *r, const element *e, const char **attributes)
{
    const char *node = value_of(attributes, "node");
    if (!node)
        return SKETCH_MISTAKE(r->sketch, e->line, "an endpoint names no node");
    sketch_link link = {.to = (uint32_t)e->owner, .line = e->line, .facts = r->link_defaults};
    fc_status status = sketch_mention(r->sketch, node, e->line, &link.from);
    return status == FC_OK ? sketch_add_link(r->sketch, link) : status;
}

/* Files that are written by hand often declare no keys. */
static void open_data(reader *r, element *e, const char **attributes)
{
    const char *key = value_of(attributes, "key");
    uint32_t known = key ? fc_table_get(&r->keys, key) : FC_ABSENT;
    e->kind = IN_DATA;
    e->meaning =
        known != FC_ABSENT ? r->meanings[known] : attribute_named(r->sketch, key ? key : "");
}

static void open_graph(reader *r, element *e, element_kind parent, const char **attributes)
{
    if (parent == IN_ROOT && r->graph_count++ > 0)
        return;
    *e = (element){.kind = IN_GRAPH, .directed = has_value(attributes, "edgedefault", "directed")};
}

/* `e` starts as a copy of its parent. */
static fc_status open_element(reader *r, element *e, const char *name, const char **attributes)
{
    element_kind parent = e->kind;
    e->kind = IN_OTHER;
    if (r->depth == 1) {
        e->kind = IN_ROOT;
        if (!text_same_letters(name, "graphml"))
            return SKETCH_MISTAKE(r->sketch, e->line,
                                  "this XML is <%.40s>, not <graphml>; export it as GraphML", name);
    } else if (parent == IN_DATA || parent == IN_DRAWING) {
        bool caption = strcmp(name, "NodeLabel") == 0 || strcmp(name, "EdgeLabel") == 0;
        e->kind = caption ? IN_CAPTION : IN_DRAWING;
    } else if (parent == IN_ROOT && text_same_letters(name, "key")) {
        return open_key(r, e, attributes);
    } else if (parent == IN_KEY && text_same_letters(name, "default")) {
        e->kind = IN_DEFAULT;
    } else if (parent != IN_OTHER && text_same_letters(name, "graph")) {
        open_graph(r, e, parent, attributes);
    } else if (parent == IN_GRAPH && text_same_letters(name, "node")) {
        return open_node(r, e, attributes);
    } else if (parent == IN_GRAPH && text_same_letters(name, "edge")) {
        return open_edge(r, e, attributes);
    } else if (parent == IN_GRAPH && text_same_letters(name, "hyperedge")) {
        return open_hyperedge(r, e);
    } else if (parent == IN_HYPEREDGE && text_same_letters(name, "endpoint")) {
        return open_endpoint(r, e, attributes);
    } else if ((parent == IN_NODE || parent == IN_EDGE) && text_same_letters(name, "data")) {
        open_data(r, e, attributes);
    }
    return FC_OK;
}

static bool holds_text(const element *e)
{
    return e->kind == IN_DEFAULT || e->kind == IN_DATA || e->kind == IN_CAPTION;
}

static fc_status close_text(reader *r, const element *e)
{
    sketch *s = r->sketch;
    if (!scan_append(&r->text, "", 0))
        return sketch_out_of_memory(s);
    const char *value = scan_trim(r->text.text);
    r->text.length = 0;
    if (e->kind == IN_CAPTION && !*value)
        return FC_OK;
    attribute a = e->kind == IN_CAPTION ? (attribute){.kind = ATTRIBUTE_LABEL} : e->meaning;
    bool is_default = e->kind == IN_DEFAULT;
    fc_status status = FC_OK;
    if (e->of_node)
        status = node_facts_set(s, is_default ? &r->node_defaults : &s->nodes[e->owner].facts, a,
                                value, e->line);
    if (e->of_link && status == FC_OK)
        status = link_facts_set(s, is_default ? &r->link_defaults : &s->links[e->owner].facts, a,
                                value, e->line);
    return status;
}

/* Expat may call a handler or two more after it is told to stop. */
static void stop_unless_ok(reader *r, fc_status status)
{
    r->status = status;
    if (status != FC_OK)
        XML_StopParser(r->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    reader *r = context;
    if (r->status != FC_OK)
        return;
    if (r->depth == IMPORT_MAX_DEPTH) {
        stop_unless_ok(r, sketch_too_deep(r->sketch, current_line(r)));
        return;
    }
    element *e = &r->open[++r->depth];
    *e = e[-1];
    e->line = current_line(r);
    const char *colon = strrchr(name, ':');
    stop_unless_ok(r, open_element(r, e, colon ? colon + 1 : name, attributes));
    if (holds_text(e))
        r->text.length = 0;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    reader *r = context;
    if (r->status == FC_OK && holds_text(&r->open[r->depth--]))
        stop_unless_ok(r, close_text(r, &r->open[r->depth + 1]));
}

static void on_text(void *context, const char *text, int length)
{
    reader *r = context;
    if (r->status == FC_OK && holds_text(&r->open[r->depth]) &&
        !scan_append(&r->text, text, (size_t)length))
        stop_unless_ok(r, sketch_out_of_memory(r->sketch));
}

/* Entities and default attributes both let a short file expand without bound. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_declarations)
{
    (void)name, (void)system, (void)public;
    reader *r = context;
    if (has_declarations)
        stop_unless_ok(r, SKETCH_MISTAKE(r->sketch, current_line(r),
                                         "a DOCTYPE that declares entities or the like is not "
                                         "read; remove it"));
}

static fc_status parse(reader *r, char *text)
{
    /* XML allows nothing before its declaration, so one that follows spaces is blanked. */
    size_t spaces = strspn(text, SCAN_SPACES);
    const char *end = scan_starts_with(text + spaces, "<?xml") ? strstr(text, "?>") : NULL;
    if (end && spaces > 0)
        for (char *c = text + spaces; c < end + 2; c++)
            *c = *c == '\n' ? '\n' : ' ';

    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, on_start, on_end);
    XML_SetCharacterDataHandler(r->parser, on_text);
    XML_SetStartDoctypeDeclHandler(r->parser, on_doctype);
    if (XML_Parse(r->parser, text, (int)strlen(text), XML_TRUE) == XML_STATUS_OK ||
        r->status != FC_OK)
        return r->status;
    enum XML_Error cause = XML_GetErrorCode(r->parser);
    if (cause == XML_ERROR_NO_MEMORY)
        return sketch_out_of_memory(r->sketch);
    return SKETCH_MISTAKE(r->sketch, current_line(r), "this is not valid XML: %s",
                          cause == XML_ERROR_NO_ELEMENTS ? "it ends too soon"
                                                         : XML_ErrorString(cause));
}

fc_status import_graphml(sketch *s, char *text)
{
    /* The text is UTF-8 by now, whatever its declaration says. */
    reader r = {.sketch = s, .parser = XML_ParserCreate("UTF-8")};
    if (!r.parser)
        return sketch_out_of_memory(s);
    fc_status status = parse(&r, text);
    if (r.graph_count > 1)
        sketch_note(s, "read only the first of the file's graphs");
    XML_ParserFree(r.parser);
    fc_table_free(&r.keys);
    free(r.meanings);
    free(r.text.text);
    return status;
}
