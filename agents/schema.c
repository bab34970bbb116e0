#include "agents/schema.h"

#include "base/array.h"

#define DROP_UNUSED_ROSTER                                                                         \
    " BEGIN DELETE FROM rosters WHERE id = old.roster"                                             \
    " AND NOT EXISTS (SELECT 1 FROM rounds WHERE roster = old.roster)"                             \
    " AND NOT EXISTS (SELECT 1 FROM views WHERE roster = old.roster); END;"

/* A step that has been released never changes: add one. */
static const char *const steps[] = {
    "CREATE TABLE votes (id INTEGER PRIMARY KEY CHECK (id = 1), bulletin BLOB NOT NULL);"
    "CREATE TABLE rosters (id INTEGER PRIMARY KEY, names TEXT NOT NULL UNIQUE);"
    "CREATE TABLE views (id INTEGER PRIMARY KEY, time REAL NOT NULL, view INTEGER NOT NULL,"
    " first_call INTEGER NOT NULL, roster INTEGER NOT NULL REFERENCES rosters, links_down INTEGER "
    "NOT NULL);"
    "CREATE TABLE rounds (id INTEGER PRIMARY KEY, time REAL NOT NULL, view INTEGER NOT NULL,"
    " call INTEGER NOT NULL, what TEXT NOT NULL, algorithm TEXT, outcome TEXT NOT NULL,"
    " seconds REAL NOT NULL, bytes INTEGER NOT NULL, sent INTEGER NOT NULL, received INTEGER NOT "
    "NULL,"
    " waited_for TEXT NOT NULL, awaited TEXT, waited REAL NOT NULL,"
    " roster INTEGER NOT NULL REFERENCES rosters, missed_before INTEGER NOT NULL);"
    "CREATE TABLE measurements (id INTEGER PRIMARY KEY, time REAL NOT NULL, peer TEXT NOT NULL,"
    " rate REAL, round_trip REAL, sent INTEGER NOT NULL, received INTEGER NOT NULL);",

    "CREATE TABLE jobs (id TEXT PRIMARY KEY, time REAL NOT NULL, submitter TEXT NOT NULL,"
    " name TEXT, state TEXT NOT NULL, next_state TEXT, attempt INTEGER NOT NULL, note TEXT NOT "
    "NULL,"
    " status INTEGER, step_seconds REAL, tasks TEXT, request TEXT NOT NULL, plan TEXT);"
    "CREATE TABLE output (job TEXT NOT NULL REFERENCES jobs, position INTEGER NOT NULL,"
    " attempt INTEGER NOT NULL, rank INTEGER, ends_at INTEGER, text TEXT NOT NULL,"
    " PRIMARY KEY (job, position));"
    "CREATE TABLE runs (job TEXT NOT NULL, attempt INTEGER NOT NULL, time REAL NOT NULL,"
    " submitter TEXT NOT NULL, scheduler TEXT NOT NULL, tasks TEXT NOT NULL,"
    " PRIMARY KEY (job, attempt));"
    "CREATE TABLE probes (fleet TEXT PRIMARY KEY, time REAL NOT NULL, overlay TEXT NOT NULL);",

    "ALTER TABLE jobs ADD COLUMN ended REAL;"
    "UPDATE jobs SET ended = time WHERE state IN ('done', 'failed', 'cancelled');"
    "ALTER TABLE runs ADD COLUMN expires REAL NOT NULL DEFAULT 0;"
    "CREATE TABLE cancellations (job TEXT NOT NULL, submitter TEXT NOT NULL, time REAL NOT NULL,"
    " PRIMARY KEY (job, submitter));",

    "CREATE INDEX IF NOT EXISTS rounds_by_roster ON rounds (roster);"
    "CREATE INDEX IF NOT EXISTS views_by_roster ON views (roster);"
    "CREATE TRIGGER IF NOT EXISTS round_deleted AFTER DELETE ON rounds" DROP_UNUSED_ROSTER
    "CREATE TRIGGER IF NOT EXISTS view_deleted AFTER DELETE ON views" DROP_UNUSED_ROSTER,
};

static fc_status execute(sqlite3 *db, const char *sql, fc_error *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? FC_OK : database_fail(db, error);
}

/* It keeps SQLite's rollback journal, which needs no memory shared between its users. */
fc_status schema_open(const char *folder, int sqlite_flags, sqlite3 **db, fc_error *error)
{
    /* A name that began with "file:" would be taken for a URI. */
    char *path = sqlite3_mprintf("%s%s/state.sqlite", folder[0] == '/' ? "" : "./", folder);
    *db = NULL;
    if (!path)
        return fc_out_of_memory(error);
    int result = sqlite3_open_v2(path, db, sqlite_flags, NULL);
    int cause = *db ? sqlite3_system_errno(*db) : 0;
    if (cause != 0 && result != SQLITE_OK)
        fc_fail_system(error, cause, "cannot open %s", path);
    else if (result != SQLITE_OK)
        fc_fail(error, FC_SYSTEM, "cannot open %s: %s", path, sqlite3_errstr(result));
    sqlite3_free(path);
    if (result != SQLITE_OK)
        return FC_SYSTEM;
    sqlite3_busy_timeout(*db, DATABASE_BUSY_MILLISECONDS);
    /* In a container, the state folder may be the only one that can be written. */
    fc_status status = execute(*db,
                               "PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON;"
                               "PRAGMA cache_size = -256; PRAGMA synchronous = EXTRA",
                               error);
    return status == FC_OK ? migrate(*db, steps, FC_COUNT(steps), error) : status;
}
