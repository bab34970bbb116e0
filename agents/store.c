#include "agents/store.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/schema.h"
#include "base/array.h"
#include "libfedcomm/transport/regions.h"
#include "topology/json_text.h"

/* The stored votes count only while this empty file is there. */
#define VOTES_STAND "votes-stand"
#define ROSTER "(SELECT id FROM rosters WHERE names = ?)"

static const char *const insertions[] = {
    [TABLE_VIEWS] = "INSERT INTO views VALUES (NULL, ?, ?, ?, " ROSTER ", ?)",
    [TABLE_ROUNDS] =
        "INSERT INTO rounds VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, " ROSTER ", ?)",
    [TABLE_MEASUREMENTS] = "INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?)",
};

/* So many at a time, so that a lower limit does not hold up the votes for long. */
#define TRIM(table)                                                                                \
    "DELETE FROM " table " WHERE id <= min((SELECT max(id) FROM " table ") - ?,"                   \
    " (SELECT min(id) FROM " table ") + 65536)"

static const char *const trimmings[] = {TRIM("views"), TRIM("rounds"), TRIM("measurements")};

struct store {
    pthread_mutex_t lock;
    int folder;
    sqlite3 *db;
    sqlite3_stmt *inserts[FC_COUNT(insertions)], *insert_roster, *count_rounds;
    sqlite3_stmt *trims[FC_COUNT(trimmings)];
    uint64_t kept_rows;
    uint8_t *late_votes; /* the latest, if they could not be written; or NULL */
    size_t late_length;
};

static fc_status claim_folder(store *s, const char *folder, fc_error *error)
{
    if ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) ||
        (s->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fc_fail_system(error, errno, "cannot use the folder %s", folder);
    if (flock(s->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fc_fail(error, FC_CONFIG, "another agent is using %s; give each its own folder",
                       folder);
    return FC_OK;
}

static bool prepare(const store *s, const char *sql, sqlite3_stmt **out)
{
    return sqlite3_prepare_v2(s->db, sql, -1, out, NULL) == SQLITE_OK;
}

static fc_status open_database(store *s, const char *folder, fc_error *error)
{
    if (claim_folder(s, folder, error) ||
        schema_open(folder, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &s->db, error))
        return error->status;
    bool good = prepare(s, "INSERT OR IGNORE INTO rosters VALUES (NULL, ?)", &s->insert_roster) &&
                prepare(s, "SELECT max(id) FROM rounds", &s->count_rounds);
    for (size_t i = 0; good && i < FC_COUNT(insertions); i++)
        good = prepare(s, insertions[i], &s->inserts[i]) && prepare(s, trimmings[i], &s->trims[i]);
    return good ? FC_OK : database_fail(s->db, error);
}

fc_status store_open(store **out, const char *folder, fc_error *error)
{
    store *s = calloc(1, sizeof *s);
    if (!s)
        return fc_out_of_memory(error);
    s->folder = -1;
    s->kept_rows = STORE_USUAL_ROWS;
    pthread_mutex_init(&s->lock, NULL);
    fc_status status = open_database(s, folder, error);
    if (status == FC_OK)
        *out = s;
    else
        store_close(s);
    return status;
}

void store_close(store *s)
{
    if (!s)
        return;
    for (sqlite3_stmt *open; s->db && (open = sqlite3_next_stmt(s->db, NULL));)
        sqlite3_finalize(open);
    sqlite3_close(s->db);
    close_descriptor(&s->folder);
    pthread_mutex_destroy(&s->lock);
    free(s->late_votes);
    free(s);
}

void store_keep_rows(store *s, uint64_t rows)
{
    pthread_mutex_lock(&s->lock);
    s->kept_rows = rows;
    pthread_mutex_unlock(&s->lock);
}

static bool run(sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

/* The statements outlive the text. */
static bool bind_copy(sqlite3_stmt *statement, int place, const char *text)
{
    return sqlite3_bind_text(statement, place, text, -1, SQLITE_TRANSIENT) == SQLITE_OK;
}

static bool bind_value(const store *s, sqlite3_stmt *insert, int place, const json_t *value)
{
    if (json_is_integer(value))
        return sqlite3_bind_int64(insert, place, json_integer_value(value)) == SQLITE_OK;
    if (json_is_real(value))
        return sqlite3_bind_double(insert, place, json_real_value(value)) == SQLITE_OK;
    if (!json_is_array(value))
        return bind_copy(insert, place, json_string_value(value));
    char *names = json_dumps(value, 0);
    bool good = names && bind_copy(insert, place, names) && bind_copy(s->insert_roster, 1, names) &&
                run(s->insert_roster);
    free(names);
    return good;
}

static bool insert_line(const store *s, const char *line, size_t length)
{
    size_t table = (size_t)(line[0] - '0');
    json_t *row = table < FC_COUNT(insertions) ? json_parse(line + 1, length - 1, 0, NULL) : NULL;
    bool good = row != NULL;
    for (size_t i = 0; good && i < json_array_size(row); i++)
        good = bind_value(s, s->inserts[table], (int)i + 1, json_array_get(row, i));
    good = good && run(s->inserts[table]);
    json_decref(row);
    return good;
}

static bool execute(const store *s, const char *sql)
{
    return sqlite3_exec(s->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool count_rounds(const store *s, uint64_t *rounds)
{
    if (sqlite3_step(s->count_rounds) == SQLITE_ROW)
        *rounds = (uint64_t)FC_MAX(sqlite3_column_int64(s->count_rounds, 0), 0);
    return sqlite3_reset(s->count_rounds) == SQLITE_OK;
}

static bool append(const store *s, const char *lines, size_t length, uint64_t *rounds)
{
    bool good = execute(s, "BEGIN IMMEDIATE");
    for (const char *end; good && length > 0 && (end = memchr(lines, '\n', length));
         lines = end + 1) {
        good = insert_line(s, lines, (size_t)(end - lines));
        length -= (size_t)(end + 1 - lines);
    }
    for (size_t i = 0; good && i < FC_COUNT(trimmings); i++)
        good = sqlite3_bind_int64(s->trims[i], 1, (sqlite3_int64)s->kept_rows) == SQLITE_OK &&
               run(s->trims[i]);
    return good && count_rounds(s, rounds) && execute(s, "COMMIT");
}

fc_status store_append(store *s, const char *lines, size_t length, uint64_t *rounds,
                       fc_error *error)
{
    uint64_t count = 0;
    pthread_mutex_lock(&s->lock);
    bool good = database_roll_back(s->db) &&
                (length == 0 ? count_rounds(s, &count) : append(s, lines, length, &count));
    fc_status status = database_conclude(s->db, good, error);
    database_roll_back(s->db);
    pthread_mutex_unlock(&s->lock);
    *rounds = good ? count : *rounds;
    return status;
}

/* Unless the file is surely not there. */
static bool votes_may_stand(const store *s)
{
    return faccessat(s->folder, VOTES_STAND, F_OK, 0) == 0 || errno != ENOENT;
}

static fc_status copy_votes(sqlite3_stmt *query, uint8_t **bytes, size_t *length, fc_error *error)
{
    bool is_blob = sqlite3_column_type(query, 0) == SQLITE_BLOB;
    const void *found = sqlite3_column_blob(query, 0);
    if (!found && sqlite3_errcode(sqlite3_db_handle(query)) == SQLITE_NOMEM)
        return fc_out_of_memory(error);
    if (!found || !is_blob)
        return database_damaged(sqlite3_db_handle(query), "the table 'votes'", "bulletin", error);
    if (!(*bytes = malloc(*length = (size_t)sqlite3_column_bytes(query, 0))))
        return fc_out_of_memory(error);
    memcpy(*bytes, found, *length);
    return FC_OK;
}

fc_status store_read_votes(store *s, uint8_t **bytes, size_t *length, fc_error *error)
{
    sqlite3_stmt *query = NULL;
    *bytes = NULL;
    *length = 0;
    pthread_mutex_lock(&s->lock);
    int result = faccessat(s->folder, VOTES_STAND, F_OK, 0) != 0    ? SQLITE_DONE
                 : prepare(s, "SELECT bulletin FROM votes", &query) ? sqlite3_step(query)
                                                                    : SQLITE_ERROR;
    fc_status status = result == SQLITE_ROW    ? copy_votes(query, bytes, length, error)
                       : result == SQLITE_DONE ? FC_OK
                                               : database_fail(s->db, error);
    sqlite3_finalize(query);
    pthread_mutex_unlock(&s->lock);
    return status;
}

static fc_status write_votes(const store *s, const uint8_t *bytes, size_t length, fc_error *error)
{
    sqlite3_stmt *insert = NULL;
    bool good = database_roll_back(s->db) &&
                prepare(s, "INSERT OR REPLACE INTO votes VALUES (1, ?)", &insert) &&
                sqlite3_bind_blob64(insert, 1, bytes, length, SQLITE_STATIC) == SQLITE_OK &&
                run(insert);
    fc_status status = database_conclude(s->db, good, error);
    sqlite3_finalize(insert);
    if (status != FC_OK || faccessat(s->folder, VOTES_STAND, F_OK, 0) == 0)
        return status;
    int mark = openat(s->folder, VOTES_STAND, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (mark < 0 || fsync(s->folder) != 0)
        status = fc_fail_system(error, errno, "cannot make the file " VOTES_STAND);
    close_descriptor(&mark);
    return status;
}

static void forget_late_votes(store *s)
{
    free(s->late_votes);
    s->late_votes = NULL;
}

fc_status store_retry_votes(store *s, fc_error *error)
{
    pthread_mutex_lock(&s->lock);
    fc_status status = s->late_votes ? write_votes(s, s->late_votes, s->late_length, error) : FC_OK;
    if (status == FC_OK)
        forget_late_votes(s);
    pthread_mutex_unlock(&s->lock);
    return status;
}

fc_status store_write_votes(store *s, const uint8_t *bytes, size_t length, bool *is_safe,
                            fc_error *error)
{
    pthread_mutex_lock(&s->lock);
    fc_status status = length > 0 ? write_votes(s, bytes, length, error) : FC_OK;
    *is_safe = (length > 0 && status == FC_OK) || !votes_may_stand(s) ||
               (unlinkat(s->folder, VOTES_STAND, 0) == 0 && fsync(s->folder) == 0);
    forget_late_votes(s);
    if (status != FC_OK && *is_safe && (s->late_votes = malloc(length)))
        memcpy(s->late_votes, bytes, s->late_length = length);
    if (!*is_safe && status == FC_OK)
        status = fc_fail_system(error, errno, "cannot remove the file " VOTES_STAND);
    pthread_mutex_unlock(&s->lock);
    return status;
}
