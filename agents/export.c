#include "agents/export.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agents/schema.h"
#include "base/array.h"
#include "base/escape.h"
#include "base/memory_stream.h"
#include "topology/json_text.h"

/* A reader keeps the agent from writing, so it takes a page at a time, and prints between them. */
#define PAGE " WHERE t.id > ? ORDER BY t.id LIMIT 2000"
#define TIME "t.id, strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch') AS time"

enum { TIME_COLUMN = 1 };

static const struct {
    const char *name, *query;
    int list_column; /* that holds JSON, or 0 */
} tables[] = {
    {"rounds",
     "SELECT " TIME
     ", view, call, what, names AS contributors, outcome, bytes, sent, received, seconds,"
     " algorithm, waited_for, awaited, waited, missed_before"
     " FROM rounds t LEFT JOIN rosters r ON r.id = roster" PAGE,
     5},
    {"views",
     "SELECT " TIME ", view, first_call, names AS members, links_down"
     " FROM views t LEFT JOIN rosters r ON r.id = roster" PAGE,
     4},
    {"measurements",
     "SELECT " TIME ", peer, rate, round_trip, sent, received FROM measurements t" PAGE, 0},
};

typedef struct {
    sqlite3_stmt *query;
    bool as_json;
    int list_column;
    bool has_printed;
    sqlite3_int64 last; /* the id of the last row that has been printed */
    char *known_list;   /* the last that was found good; most rows repeat it */
} exporter;

static fc_status damaged(const exporter *e, const char *column, fc_error *error)
{
    char row[32];
    snprintf(row, sizeof row, "row %lld", e->last);
    return database_damaged(sqlite3_db_handle(e->query), row, column, error);
}

/* It is printed as it stands. */
static fc_status check_list(exporter *e, const char *column, const char *text, fc_error *error)
{
    if (e->known_list && strcmp(text, e->known_list) == 0)
        return FC_OK;
    json_t *list = json_parse_string(text, 0);
    if (!list && errno == ENOMEM)
        return fc_out_of_memory(error);
    bool good = json_is_array(list);
    json_decref(list);
    free(e->known_list);
    e->known_list = good ? strdup(text) : NULL;
    return good ? FC_OK : damaged(e, column, error);
}

static fc_status print_column(exporter *e, int i, FILE *out, fc_error *error)
{
    int type = sqlite3_column_type(e->query, i);
    bool is_list = i > 0 && i == e->list_column;
    bool is_infinite = type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(e->query, i));
    const char *name = sqlite3_column_name(e->query, i);
    const char *text = (const char *)sqlite3_column_text(e->query, i);
    if (!name || (!text && type != SQLITE_NULL && type != SQLITE_BLOB))
        return fc_out_of_memory(error);
    if (type == SQLITE_BLOB || is_infinite ||
        ((is_list || i == TIME_COLUMN) && type != SQLITE_TEXT))
        return damaged(e, name, error);
    if (is_list && check_list(e, name, text, error) != FC_OK)
        return error->status;
    if (e->as_json)
        fprintf(out, "%s\"%s\": ", i > 0 ? ", " : "{", name);
    else if (i > 0)
        fputc(',', out);
    if (type == SQLITE_TEXT && !e->as_json)
        csv_print_text(out, text);
    else if (type == SQLITE_TEXT && !is_list)
        json_print_string(out, text);
    else
        fputs(text ? text : e->as_json ? "null" : "", out);
    return FC_OK;
}

static fc_status print_row(exporter *e, FILE *out, fc_error *error)
{
    fputs(!e->as_json ? "" : e->has_printed ? ",\n" : "\n", out);
    e->has_printed = true;
    e->last = sqlite3_column_int64(e->query, 0);
    fc_status status = FC_OK;
    for (int i = 0; i < sqlite3_column_count(e->query) && status == FC_OK; i++)
        status = print_column(e, i, out, error);
    fputs(e->as_json ? "}" : "\n", out);
    return status;
}

static fc_status print_page(exporter *e, FILE *out, fc_error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *page = memory_stream_open(&text, &length);
    if (!page)
        return fc_out_of_memory(error);
    fc_status status = FC_OK;
    sqlite3_bind_int64(e->query, 1, e->last);
    while (status == FC_OK && sqlite3_step(e->query) == SQLITE_ROW)
        status = print_row(e, page, error);
    if (sqlite3_reset(e->query) != SQLITE_OK)
        status = database_fail(sqlite3_db_handle(e->query), error);
    if (fclose(page) != 0)
        status = fc_out_of_memory(error);
    if (status == FC_OK)
        fwrite(text, 1, length, out);
    free(text);
    return status;
}

static fc_status print_table(sqlite3_stmt *query, size_t table, bool as_json, FILE *out,
                             fc_error *error)
{
    if (as_json)
        fprintf(out, "{\"%s\": [", tables[table].name);
    for (int i = 0, count = sqlite3_column_count(query); !as_json && i < count; i++) {
        const char *name = sqlite3_column_name(query, i);
        if (!name)
            return fc_out_of_memory(error);
        fprintf(out, "%s%c", name, i + 1 < count ? ',' : '\n');
    }
    exporter e = {query, as_json, tables[table].list_column, .last = INT64_MIN};
    fc_status status = FC_OK;
    for (bool has_more = true; has_more && status == FC_OK && !ferror(out);) {
        sqlite3_int64 before = e.last;
        status = print_page(&e, out, error);
        has_more = e.last > before;
    }
    free(e.known_list);
    fputs(as_json && status == FC_OK ? "]}\n" : "", out);
    return status;
}

fc_status export_record(const char *folder, const char *table, bool as_json, FILE *out,
                        fc_error *error)
{
    size_t found = 0;
    while (found < FC_COUNT(tables) && strcmp(tables[found].name, table) != 0)
        found++;
    if (found == FC_COUNT(tables))
        return fc_fail(error, FC_INVALID,
                       "there is no record of '%.40s'; name rounds, views or measurements", table);
    sqlite3 *db;
    sqlite3_stmt *query = NULL;
    /* Writable if it may be, to undo what a killed agent left half done. */
    fc_status status = schema_open(folder, SQLITE_OPEN_READWRITE, &db, error);
    if (status == FC_OK)
        status = sqlite3_prepare_v2(db, tables[found].query, -1, &query, NULL) == SQLITE_OK
                     ? print_table(query, found, as_json, out, error)
                     : database_fail(db, error);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return status;
}
