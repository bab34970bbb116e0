/* SQL on the agent's database, with JSON for its parameters and rows. */
#ifndef AGENTS_JOBS_BOOK_H
#define AGENTS_JOBS_BOOK_H

#include <jansson.h>
#include <stdbool.h>

#include "agents/fields.h"
#include "agents/schema.h"

typedef struct {
    sqlite3 *db;
    bool has_begun;
    fc_error failure; /* the latest */
} book;

/* `format` is json_pack's, of an array of the parameters; lists and objects are stored as text.
 * Returns an array with an object for each row, or NULL. */
json_t *book_query(book *b, const char *sql, const char *format, ...);
bool book_write(book *b, const char *sql, const char *format, ...);

/* SQLite may roll back by itself after a failure; all that follows then fails, until book_end. */
bool book_begin(book *b);
/* Commits if all was good, and else rolls back. Returns whether it has committed. */
bool book_end(book *b, bool all_was_good);

/* Seconds since 1970, as the record and warrants have them. */
double book_time(void);

#endif
