#include "agents/jobs/book.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

static bool bind_parameter(sqlite3_stmt *statement, int place, const json_t *value)
{
    if (json_is_integer(value))
        return sqlite3_bind_int64(statement, place, json_integer_value(value)) == SQLITE_OK;
    if (json_is_real(value))
        return sqlite3_bind_double(statement, place, json_real_value(value)) == SQLITE_OK;
    if (json_is_string(value) || json_is_null(value))
        return sqlite3_bind_text(statement, place, json_string_value(value), -1, SQLITE_STATIC) ==
               SQLITE_OK;
    char *text = json_dumps(value, JSON_COMPACT);
    return text && sqlite3_bind_text(statement, place, text, (int)strlen(text), free) == SQLITE_OK;
}

static bool is_utf8(const char *text)
{
    for (size_t length; *text; text += length)
        if ((length = text_decode(text, &(uint32_t){0})) == 0)
            return false;
    return true;
}

static fc_status add_column(json_t *row, sqlite3_stmt *statement, int place, fc_error *error)
{
    int type = sqlite3_column_type(statement, place);
    const char *name = sqlite3_column_name(statement, place);
    bool is_text = type == SQLITE_TEXT || type == SQLITE_BLOB;
    const char *text = is_text ? (const char *)sqlite3_column_text(statement, place) : "";
    double real = type == SQLITE_FLOAT ? sqlite3_column_double(statement, place) : 0;
    if (!name || !text)
        return fc_out_of_memory(error);
    if (!isfinite(real) || !is_utf8(text))
        return database_damaged(sqlite3_db_handle(statement), "a row about a job", name, error);
    json_t *value = is_text                  ? json_string_nocheck(text)
                    : type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(statement, place))
                    : type == SQLITE_FLOAT   ? json_real(real)
                                             : json_null();
    return json_object_set_new(row, name, value) == 0 ? FC_OK : fc_out_of_memory(error);
}

static fc_status add_row(json_t *rows, sqlite3_stmt *statement, fc_error *error)
{
    json_t *row = json_object();
    fc_status status = json_array_append_new(rows, row) == 0 ? FC_OK : fc_out_of_memory(error);
    for (int i = 0; status == FC_OK && i < sqlite3_column_count(statement); i++)
        status = add_column(row, statement, i, error);
    return status;
}

static fc_status collect_rows(book *b, const char *sql, const json_t *parameters, json_t *rows)
{
    if (b->has_begun && sqlite3_get_autocommit(b->db))
        return FC_SYSTEM; /* the failure that undid the transaction stands */
    sqlite3_stmt *statement = NULL;
    bool good = (b->has_begun || database_roll_back(b->db)) &&
                sqlite3_prepare_v2(b->db, sql, -1, &statement, NULL) == SQLITE_OK;
    for (size_t i = 0; good && i < json_array_size(parameters); i++)
        good = bind_parameter(statement, (int)i + 1, json_array_get(parameters, i));
    int result = SQLITE_ERROR;
    fc_status status = FC_OK;
    while (good && status == FC_OK && (result = sqlite3_step(statement)) == SQLITE_ROW)
        status = add_row(rows, statement, &b->failure);
    if (status == FC_OK && result != SQLITE_DONE)
        status = database_conclude(b->db, false, &b->failure);
    sqlite3_finalize(statement);
    return status;
}

static json_t *run_statement(book *b, const char *sql, const char *format, va_list arguments)
{
    json_t *parameters = json_vpack_ex(NULL, 0, format, arguments), *rows = json_array();
    fc_status status =
        parameters && rows ? collect_rows(b, sql, parameters, rows) : fc_out_of_memory(&b->failure);
    json_decref(parameters);
    if (status == FC_OK)
        return rows;
    json_decref(rows);
    return NULL;
}

json_t *book_query(book *b, const char *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *rows = run_statement(b, sql, format, arguments);
    va_end(arguments);
    return rows;
}

bool book_write(book *b, const char *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *rows = run_statement(b, sql, format, arguments);
    va_end(arguments);
    bool good = rows != NULL;
    json_decref(rows);
    if (good && sqlite3_get_autocommit(b->db))
        database_conclude(b->db, true, NULL);
    return good;
}

bool book_begin(book *b)
{
    return b->has_begun = book_write(b, "BEGIN IMMEDIATE", "[]");
}

bool book_end(book *b, bool all_was_good)
{
    bool has_committed = all_was_good && book_write(b, "COMMIT", "[]");
    b->has_begun = false;
    database_roll_back(b->db);
    return has_committed;
}

double book_time(void)
{
    return clock_now() + clock_calendar();
}
