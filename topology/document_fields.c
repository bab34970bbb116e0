/* A mapping read as a form: known fields, each at most once. */
#include "topology/document.h"

#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"

typedef struct {
    const document *doc;
    const document_form *form;
    const document_value **found;
    int merges_left;
} form_reader;

bool document_is_null(const document *d, const document_value *value)
{
    if (value->kind != VALUE_SCALAR || !value->plain)
        return false;
    const char *text = document_text(d, value);
    return !*text || strcmp(text, "~") == 0 || text_same_letters(text, "null");
}

const document_value *document_find(const document *d, const document_value *mapping,
                                    const char *name)
{
    const document_value *key = mapping->kind == VALUE_MAPPING ? document_first(d, mapping) : NULL;
    for (; key; key = document_next(d, document_next(d, key)))
        if (key->kind == VALUE_SCALAR && text_same_letters(document_text(d, key), name))
            return document_next(d, key);
    return NULL;
}

static fc_status refuse_field(const form_reader *r, const document_value *key)
{
    const mistakes *report = &r->doc->report;
    const char *name = document_text(r->doc, key), *what = r->form->what;
    if (strchr(name, ':'))
        return MISTAKE(report, key->line,
                       "unknown field '%.60s' in %s; put a space after a field's colon, and "
                       "several addresses in [brackets]",
                       name, what);
    if (*name >= '0' && *name <= '9')
        return MISTAKE(report, key->line,
                       "unknown field '%.60s' in %s; a comma ends a value, so write numbers "
                       "like 1.5Gbit or 1500Mbit",
                       name, what);
    const char *close = suggest_among(name, r->form->names, r->form->count);
    if (close)
        return MISTAKE(report, key->line, "unknown field '%.60s' in %s; did you mean '%s'?", name,
                       what, close);
    char known[FC_ERROR_TEXT] = "";
    for (size_t i = 0; i < r->form->count; i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 r->form->names[i]);
    return MISTAKE(report, key->line, "unknown field '%.60s' in %s; the fields are %s", name, what,
                   known);
}

static fc_status read_mapping(form_reader *r, const document_value *mapping);

static fc_status merge(form_reader *r, const document_value *value)
{
    bool several = value->kind == VALUE_LIST;
    const document_value *merged = several ? document_first(r->doc, value) : value;
    fc_status status = FC_OK;
    for (; merged && status == FC_OK; merged = several ? document_next(r->doc, merged) : NULL) {
        if (r->merges_left-- == 0)
            return MISTAKE(&r->doc->report, merged->line,
                           "%s merges over %d mappings; write its fields out", r->form->what,
                           DOCUMENT_MAX_MERGES);
        status = read_mapping(r, merged);
    }
    return status;
}

/* Leaves alone what is already found: a mapping's own fields win over those that it merges. */
static fc_status read_mapping(form_reader *r, const document_value *mapping)
{
    const document *d = r->doc;
    if (mapping->kind != VALUE_MAPPING)
        return MISTAKE(&d->report, mapping->line, "expected %s here; write it like %s",
                       r->form->what, r->form->example);
    const document_value *merged = NULL, *value = NULL;
    uint32_t seen = 0;
    for (const document_value *key = document_first(d, mapping); key;
         key = document_next(d, value)) {
        value = document_next(d, key);
        if (key->kind != VALUE_SCALAR)
            return MISTAKE(&d->report, key->line, "expected a field's name here; write %s like %s",
                           r->form->what, r->form->example);
        const char *name = document_text(d, key);
        size_t field = text_find(name, r->form->names, r->form->count);
        if (field == r->form->count && strcmp(name, "<<") != 0)
            return refuse_field(r, key);
        if (seen & 1U << field)
            return MISTAKE(&d->report, key->line,
                           "the field '%s' appears twice in %s; remove one, or look for a "
                           "missing '-'",
                           name, r->form->what);
        seen |= 1U << field;
        if (field == r->form->count)
            merged = value;
        else if (!r->found[field])
            r->found[field] = value;
    }
    return merged ? merge(r, merged) : FC_OK;
}

fc_status document_fields(const document *d, const document_value *mapping,
                          const document_form *form, const document_value **found)
{
    for (size_t i = 0; i < form->count; i++)
        found[i] = NULL;
    form_reader reader = {d, form, found, DOCUMENT_MAX_MERGES};
    return read_mapping(&reader, mapping);
}
