#include "agents/database.h"

#include <stddef.h>

static const char *path_of(sqlite3 *db)
{
    const char *path = sqlite3_db_filename(db, "main");
    return path && *path ? path : "the database";
}

fc_status database_fail(sqlite3 *db, fc_error *error)
{
    int code = sqlite3_errcode(db), cause = sqlite3_system_errno(db);
    if (code == SQLITE_NOMEM || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return fc_out_of_memory(error);
    bool has_moved = sqlite3_extended_errcode(db) == SQLITE_READONLY_DBMOVED;
    fc_error said;
    fc_fail(&said, FC_SYSTEM, "%s",
            has_moved ? "it was moved or deleted while in use; restart the agent"
                      : sqlite3_errmsg(db));
    if ((code == SQLITE_CANTOPEN || code == SQLITE_IOERR) && cause != 0)
        return fc_fail_system(error, cause, "%s: %s", path_of(db), said.text);
    return fc_fail(error, FC_SYSTEM, "%s: %s", path_of(db), said.text);
}

fc_status database_damaged(sqlite3 *db, const char *row, const char *column, fc_error *error)
{
    return fc_fail(error, FC_CONFIG, "%s: the column '%s' of %s is damaged; mend or delete the row",
                   path_of(db), column, row);
}

fc_status database_conclude(sqlite3 *db, bool good, fc_error *error)
{
    bool is_held = !good && sqlite3_errcode(db) == SQLITE_BUSY;
    fc_status status = good ? FC_OK : database_fail(db, error);
    if (good || is_held)
        sqlite3_busy_timeout(db, is_held ? 0 : DATABASE_BUSY_MILLISECONDS);
    return status;
}

bool database_roll_back(sqlite3 *db)
{
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return sqlite3_get_autocommit(db);
}
