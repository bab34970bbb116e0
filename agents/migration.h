/* Brings a database to the latest schema. Its `user_version` counts the steps that it has taken. */
#ifndef AGENTS_MIGRATION_H
#define AGENTS_MIGRATION_H

#include <stddef.h>

#include "agents/database.h"

/* `steps[i]` is the SQL that leads from version i to the next. All are taken, or none. */
fc_status migrate(sqlite3 *db, const char *const *steps, size_t count, fc_error *error);

#endif
