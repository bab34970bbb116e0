/* The tables of an agent's database. docs/agents.md describes them. */
#ifndef AGENTS_SCHEMA_H
#define AGENTS_SCHEMA_H

#include "agents/migration.h"

/* The database in an agent's folder, at the latest schema. Close it either way. */
fc_status schema_open(const char *folder, int sqlite_flags, sqlite3 **db, fc_error *error);

#endif
