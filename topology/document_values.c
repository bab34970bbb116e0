#include "topology/document_values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/text.h"

fc_status document_load(const char *path, const char *what, char **text, size_t *length,
                        fc_error *error)
{
    int cause = file_read(path, DOCUMENT_MAX_BYTES, text, length);
    if (cause == 0)
        return FC_OK;
    if (cause == ENOMEM)
        return fc_out_of_memory(error);
    fc_error why;
    fc_fail_system(&why, cause, "cannot read the %s", what);
    const mistakes report = {path, error};
    return MISTAKE(&report, 0, "%s", why.text);
}

static bool is_blank(const document *d, const document_value *value)
{
    return value->kind == VALUE_SCALAR && !*document_text(d, value);
}

bool document_is_given(const document *d, const document_value *value)
{
    return value && (is_blank(d, value) || !document_is_null(d, value));
}

fc_status document_read_text(const document *d, const document_value *value, const char *field,
                             const char **text)
{
    if (value->kind != VALUE_SCALAR)
        return MISTAKE(&d->report, value->line,
                       "'%s' takes a single value here; remove the brackets, or put it in quotes",
                       field);
    if (is_blank(d, value))
        return MISTAKE(&d->report, value->line, "'%s' has no value; give it one", field);
    *text = document_text(d, value);
    return FC_OK;
}

fc_status document_read_unit(const document *d, const document_value *value, const char *field,
                             unit_parser *parse, double *out)
{
    if (!document_is_given(d, value))
        return FC_OK;
    const char *text;
    fc_error cause;
    fc_status status = document_read_text(d, value, field, &text);
    if (status == FC_OK && parse(text, out, &cause) != FC_OK)
        return MISTAKE(&d->report, value->line, "%s", cause.text);
    return status;
}

fc_status document_read_count(const document *d, const document_value *value, const char *field,
                              uint32_t least, uint32_t most, uint32_t *count)
{
    const char *text;
    if (!document_is_given(d, value))
        return FC_OK;
    fc_status status = document_read_text(d, value, field, &text);
    if (status != FC_OK)
        return status;
    unsigned long long number = strtoull(text, NULL, 10);
    if (!text_made_of(text, TEXT_DIGITS) || number < least || number > most)
        return MISTAKE(&d->report, value->line,
                       "'%s' is '%.60s'; write a whole number from %u to %u", field, text, least,
                       most);
    *count = (uint32_t)number;
    return FC_OK;
}

static fc_status check_version(const document *d, const document_value *value, const char *field,
                               int known)
{
    const char *text;
    fc_status status = document_read_text(d, value, field, &text);
    if (status != FC_OK)
        return status;
    char *rest;
    long version = strtol(text, &rest, 10);
    if (version == known && (!*rest || strcmp(rest, ".0") == 0))
        return FC_OK;
    if (version >= known && text_made_of(text, TEXT_DIGITS "."))
        return MISTAKE(&d->report, value->line,
                       "the file is in format %.20s, newer than this fedcomm's %d; upgrade fedcomm",
                       text, known);
    return MISTAKE(&d->report, value->line, "'%.60s' is not a format version; write '%s: %d'", text,
                   field, known);
}

/* For a file with no version: two of a command's files are easily swapped. */
static fc_status check_kind(const document *d, const document_form *form, int version)
{
    static const struct {
        const char *field, *what;
    } kinds[] = {{"fedcomm", "an overlay"},          {"fedcomm_job", "a job"},
                 {"fedcomm_scenario", "a scenario"}, {"fedcomm_tasks", "a tasks file"},
                 {"fedcomm_schedule", "a schedule"}, {"fedcomm_costs", "a cost file"},
                 {"fedcomm-key", "a node's key"},    {"fedcomm-owner-key", "an owner's key"}};
    for (size_t i = 0; i < FC_COUNT(kinds); i++) {
        const document_value *other = document_find(d, &d->values[0], kinds[i].field);
        if (other)
            return MISTAKE(&d->report, other->line,
                           "'%s' marks %s, but %s is wanted here, which starts with '%s: %d'",
                           kinds[i].field, kinds[i].what, form->what, form->names[0], version);
    }
    return FC_OK;
}

fc_status document_read_top(const document *d, const document_form *form, int version,
                            const document_value **found)
{
    if (d->value_count == 0)
        return MISTAKE(&d->report, 1, "the file is empty; write %s like %s", form->what,
                       form->example);
    /* The version comes first: a newer format explains any field that we do not know. */
    const document_value *root = &d->values[0], *stated = document_find(d, root, form->names[0]);
    fc_status status =
        stated ? check_version(d, stated, form->names[0], version) : check_kind(d, form, version);
    if (status == FC_OK)
        status = document_fields(d, root, form, found);
    if (status == FC_OK && !stated)
        return MISTAKE(&d->report, root->line,
                       "the format version is missing; start the file with '%s: %d'",
                       form->names[0], version);
    return status;
}

fc_status document_read_node(const node_names *names, const document_value *value,
                             const char *field, uint32_t *node)
{
    const mistakes *report = &names->doc->report;
    const char *name;
    fc_status status = document_read_text(names->doc, value, field, &name);
    if (status != FC_OK)
        return status;
    *node = fc_table_get(names->numbers, name);
    if (*node != FC_ABSENT)
        return FC_OK;
    suggestion close = {.word = name};
    for (uint32_t n = 0; n < names->graph->node_count; n++)
        suggestion_offer(&close, names->graph->nodes[n].name);
    if (close.best && text_looks_alike(close.best, name) && strlen(close.best) != strlen(name))
        return MISTAKE(report, value->line,
                       "unknown node '%.60s'; '%.60s' looks alike but has other characters, so "
                       "copy the name from where it is listed",
                       name, close.best);
    if (close.best)
        return MISTAKE(report, value->line, "unknown node '%.60s'; did you mean '%.60s'?", name,
                       close.best);
    return MISTAKE(report, value->line, "unknown node '%.60s'; add it under 'nodes' in the overlay",
                   name);
}

fc_status document_read_ends(const node_names *names, const document_value *const *ends,
                             graph_link *link)
{
    const document *d = names->doc;
    const document_value *between = ends[0], *from = ends[1], *to = ends[2];
    if (between ? from || to : !from || !to)
        return MISTAKE(&d->report, link->line,
                       "a link's ends are unclear; give either 'between', or 'from' and 'to'");
    if (between) {
        from = between->kind == VALUE_LIST ? document_first(d, between) : NULL;
        to = from ? document_next(d, from) : NULL;
        if (!to || document_next(d, to))
            return MISTAKE(&d->report, between->line,
                           "'between' takes two nodes; write it like [a, b], once for each link");
    }
    fc_status status = document_read_node(names, from, between ? "between" : "from", &link->from);
    if (status == FC_OK)
        status = document_read_node(names, to, between ? "between" : "to", &link->to);
    if (status == FC_OK && link->from == link->to)
        return MISTAKE(&d->report, link->line,
                       "a link joins '%.60s' to itself; name another node, or remove the link",
                       names->graph->nodes[link->from].name);
    return status;
}
