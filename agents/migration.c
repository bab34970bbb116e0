#include "agents/migration.h"

#include <stdbool.h>
#include <stdio.h>

enum { APPLICATION_ID = 0x66636d6d }; /* "fcmm" */

/* In one statement, as another process may be migrating it. */
static fc_status read_version(sqlite3 *db, size_t latest, size_t *version, fc_error *error)
{
    static const char sql[] = "SELECT user_version, application_id, (SELECT count(*) FROM"
                              " sqlite_schema) FROM pragma_user_version, pragma_application_id";
    sqlite3_stmt *query;
    if (sqlite3_prepare_v2(db, sql, -1, &query, NULL) != SQLITE_OK ||
        sqlite3_step(query) != SQLITE_ROW) {
        fc_status status = database_fail(db, error);
        sqlite3_finalize(query);
        return status;
    }
    sqlite3_int64 found = sqlite3_column_int64(query, 0),
                  application = sqlite3_column_int64(query, 1),
                  tables = sqlite3_column_int64(query, 2);
    sqlite3_finalize(query);
    const char *path = sqlite3_db_filename(db, "main");
    if (application != APPLICATION_ID && (application != 0 || tables > 0 || found != 0))
        return fc_fail(error, FC_CONFIG, "%s is some other program's database", path);
    if (found < 0 || (size_t)found > latest)
        return fc_fail(error, FC_CONFIG,
                       "%s has schema %lld, and this fedcomm knows them up to %zu; use a later one",
                       path, found, latest);
    *version = (size_t)found;
    return FC_OK;
}

static fc_status take_steps(sqlite3 *db, const char *const *steps, size_t count, fc_error *error)
{
    size_t version = 0;
    if (read_version(db, count, &version, error) != FC_OK)
        return error->status;
    for (; version < count; version++) {
        if (sqlite3_exec(db, steps[version], NULL, NULL, NULL) != SQLITE_OK)
            return database_fail(db, error);
    }
    char last[128];
    snprintf(last, sizeof last, "PRAGMA application_id = %d; PRAGMA user_version = %zu; COMMIT",
             APPLICATION_ID, count);
    return sqlite3_exec(db, last, NULL, NULL, NULL) == SQLITE_OK ? FC_OK : database_fail(db, error);
}

fc_status migrate(sqlite3 *db, const char *const *steps, size_t count, fc_error *error)
{
    size_t version = 0;
    fc_status status = read_version(db, count, &version, error);
    if (status != FC_OK || version == count)
        return status;
    if (sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
        return database_fail(db, error);
    status = take_steps(db, steps, count, error); /* another process may have been quicker */
    if (status != FC_OK)
        database_roll_back(db);
    return status;
}
