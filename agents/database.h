/* What every user of SQLite here does about its failures. */
#ifndef AGENTS_DATABASE_H
#define AGENTS_DATABASE_H

#include <sqlite3.h>
#include <stdbool.h>

#include "base/error.h"

enum { DATABASE_BUSY_MILLISECONDS = 2000 }; /* for which another program's lock is waited for */

/* The last failure on it, with the file's name. If SQLite knows of none, memory ran out. */
fc_status database_fail(sqlite3 *db, fc_error *error);
/* For a row that no fedcomm has written so. `row` is like "job 12ab". */
fc_status database_damaged(sqlite3 *db, const char *row, const char *column, fc_error *error);

/* The agent stands still while it waits for a lock. So a program that has outstayed one wait, such
 * as a browser of databases, is not waited for again until a write has been good. */
fc_status database_conclude(sqlite3 *db, bool good, fc_error *error);

/* Returns whether no transaction is left open. A rollback too can fail, and a later write would
 * then only seem to be on the disk. */
bool database_roll_back(sqlite3 *db);

#endif
