/* The agent's database, while another program has it open or has changed it. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/export.h"
#include "agents/schema.h"
#include "agents/store.h"
#include "base/array.h"
#include "base/clock.h"
#include "testing.h"

static fc_status append_row(store *s, fc_error *error)
{
    char line[64];
    uint64_t rounds;
    int length = snprintf(line, sizeof line, "%d[0, \"w0\", 1, 1, 0, 0]\n", TABLE_MEASUREMENTS);
    return store_append(s, line, (size_t)length, &rounds, error);
}

static fc_status vote(store *s, uint8_t ballot, fc_error *error)
{
    bool is_safe;
    fc_status status = store_write_votes(s, &ballot, 1, &is_safe, error);
    assert_true(is_safe);
    return status;
}

/* 0 if there is none. */
static int stored_vote(store *s)
{
    uint8_t *bytes;
    size_t length;
    fc_error error;
    assert_ok(store_read_votes(s, &bytes, &length, &error), error);
    int ballot = bytes ? *bytes : 0;
    free(bytes);
    return ballot;
}

static int count_row(void *count, int columns, char **values, char **names)
{
    (void)columns, (void)values, (void)names;
    ++*(int *)count;
    return 0;
}

static int rows_after(sqlite3 *db, const char *sql)
{
    int count = 0;
    assert_int_equal(sqlite3_exec(db, sql, count_row, &count, NULL), SQLITE_OK);
    return count;
}

/* A reader lets a transaction begin, and fails its commit, which leaves it open. */
static void a_reader_that_stays_is_waited_for_once_and_loses_nothing(void **state)
{
    (void)state;
    enum { VOTES = 30 };
    char folder[] = "/tmp/fedcomm-store-XXXXXX", path[64];
    store *s;
    sqlite3 *reader;
    fc_error error;
    assert_non_null(mkdtemp(folder));
    assert_ok(store_open(&s, folder, &error), error);
    assert_ok(vote(s, 1, &error), error);
    assert_ok(schema_open(folder, SQLITE_OPEN_READONLY, &reader, &error), error);

    const char *is_durable = "SELECT * FROM pragma_journal_mode, pragma_synchronous"
                             " WHERE journal_mode = 'delete' AND synchronous = 3";
    assert_int_equal(rows_after(reader, is_durable), 1);

    assert_int_equal(rows_after(reader, "BEGIN; SELECT * FROM votes"), 1);
    assert_int_equal(append_row(s, &error), FC_SYSTEM);
    assert_contains(error.text, "locked");
    double began = clock_now();
    for (int ballot = 2; ballot <= VOTES; ballot++)
        assert_int_equal(vote(s, (uint8_t)ballot, &error), FC_SYSTEM);
    assert_true(clock_now() - began < VOTES * DATABASE_BUSY_MILLISECONDS * 1e-3 / 2);
    assert_int_equal(stored_vote(s), 0);

    assert_int_equal(rows_after(reader, "COMMIT; SELECT * FROM measurements"), 0);
    assert_ok(store_retry_votes(s, &error), error);
    assert_ok(append_row(s, &error), error);
    assert_int_equal(stored_vote(s), VOTES);
    assert_int_equal(rows_after(reader, "SELECT * FROM measurements"), 1);

    assert_ok(store_write_votes(s, NULL, 0, &(bool){0}, &error), error);
    sqlite3_close(reader);
    store_close(s);
    snprintf(path, sizeof path, "%s/state.sqlite", folder);
    unlink(path);
    assert_int_equal(rmdir(folder), 0);
}

/* Each has a roster of its own. */
static uint64_t append_rounds(store *s, int first, int count)
{
    char lines[1 << 15];
    size_t length = 0;
    for (int i = first; i < first + count; i++)
        length += (size_t)snprintf(lines + length, sizeof lines - length,
                                   "%d[1.0, 1, %d, \"x\", null, \"done\", 1.0, 1, 1, 1, \"plan\", "
                                   "null, 1.0, [\"w%d\"], 0]\n",
                                   TABLE_ROUNDS, i, i);
    uint64_t rounds;
    fc_error error;
    assert_ok(store_append(s, lines, length, &rounds, &error), error);
    return rounds;
}

static void the_record_stops_growing(void **state)
{
    (void)state;
    static const char view[] = "0[1.0, 1, 1, [\"w0\"], 0]\n";
    char folder[] = "/tmp/fedcomm-store-XXXXXX", path[64];
    store *s;
    sqlite3 *reader;
    fc_error error;
    struct stat early, late;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/state.sqlite", folder);
    assert_ok(store_open(&s, folder, &error), error);
    store_keep_rows(s, 500);
    assert_ok(store_append(s, view, strlen(view), &(uint64_t){0}, &error), error);
    for (int first = 0; first < 10000; first += 250) {
        assert_int_equal(append_rounds(s, first, 250), first + 250);
        assert_int_equal(stat(path, first <= 1000 ? &early : &late), 0);
    }
    assert_true(late.st_size < early.st_size * 5 / 4);

    assert_ok(schema_open(folder, SQLITE_OPEN_READONLY, &reader, &error), error);
    assert_int_equal(rows_after(reader, "SELECT * FROM rounds"), 500);
    assert_int_equal(rows_after(reader, "SELECT * FROM rounds JOIN rosters r ON r.id = roster "
                                        "WHERE names = '[\"w' || call || '\"]' AND call >= 9500"),
                     500);
    assert_int_equal(rows_after(reader, "SELECT * FROM rosters"), 501); /* the view's stays */
    sqlite3_close(reader);
    store_close(s);
    unlink(path);
    assert_int_equal(rmdir(folder), 0);
}

typedef struct {
    char folder[32], path[64];
    store *store;
} fixture;

static sqlite3 *latest_connection;

static int note_connection(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    (void)message, (void)api;
    latest_connection = db;
    return SQLITE_OK;
}

static int set_up(void **state)
{
    static fixture storage;
    fixture *f = *state = &storage;
    *f = (fixture){.folder = "/tmp/fedcomm-store-XXXXXX"};
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->path, sizeof f->path, "%.32s/state.sqlite", f->folder);
    sqlite3_auto_extension((void (*)(void))note_connection);
    return store_open(&f->store, f->folder, &(fc_error){0}) != FC_OK;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    store_write_votes(f->store, NULL, 0, &(bool){0}, &(fc_error){0});
    store_close(f->store);
    sqlite3_reset_auto_extension();
    unlink(f->path);
    return rmdir(f->folder);
}

static int rows_for_another(const fixture *f, const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(f->path, &db), SQLITE_OK);
    int count = rows_after(db, sql);
    sqlite3_close(db);
    return count;
}

static int refuse_to_end(void *unused, int action, const char *what, const char *second,
                         const char *database, const char *trigger)
{
    (void)unused, (void)second, (void)database, (void)trigger;
    return action == SQLITE_TRANSACTION && strcmp(what, "BEGIN") != 0 ? SQLITE_DENY : SQLITE_OK;
}

/* As when memory runs out for both the commit and the rollback. */
static void a_vote_does_not_join_a_transaction_that_was_left_open(void **state)
{
    fixture *f = *state;
    fc_error error;
    sqlite3_set_authorizer(latest_connection, refuse_to_end, NULL);
    assert_int_equal(append_row(f->store, &error), FC_SYSTEM);
    assert_int_equal(vote(f->store, 1, &error), FC_SYSTEM);
    sqlite3_set_authorizer(latest_connection, NULL, NULL);
    assert_ok(vote(f->store, 2, &error), error);
    assert_int_equal(rows_for_another(f, "SELECT * FROM votes WHERE bulletin = x'02'"), 1);
    assert_int_equal(rows_for_another(f, "SELECT * FROM measurements"), 0);
}

static void it_needs_no_other_folder_and_bears_a_change_of_journal(void **state)
{
    fixture *f = *state;
    fc_error error;
    assert_int_equal(
        rows_after(latest_connection, "SELECT * FROM pragma_temp_store WHERE temp_store = 2"), 1);
    rows_for_another(f, "PRAGMA journal_mode = WAL");
    assert_ok(vote(f->store, 3, &error), error);
    assert_int_equal(rows_for_another(f, "SELECT * FROM votes WHERE bulletin = x'03'"), 1);
}

static void a_file_that_is_gone_or_foreign_is_explained(void **state)
{
    fixture *f = *state;
    fc_error error;
    assert_ok(vote(f->store, 1, &error), error);
    rows_for_another(f, "UPDATE votes SET bulletin = x''");
    assert_int_equal(store_read_votes(f->store, &(uint8_t *){0}, &(size_t){0}, &error), FC_CONFIG);
    assert_contains(error.text, "state.sqlite: the column 'bulletin' of the table 'votes' is dam");
    assert_int_equal(unlink(f->path), 0);
    assert_int_equal(append_row(f->store, &error), FC_SYSTEM);
    assert_contains(error.text, "moved or deleted while in use");
    rows_for_another(f, "PRAGMA application_id = 7");
    assert_int_equal(export_record(f->folder, "views", false, stdout, &error), FC_CONFIG);
    assert_contains(error.text, "some other program's");
}

/* If that works, it is JSON with so many rows. */
static fc_status export_rounds(const fixture *f, size_t *rows, fc_error *error)
{
    FILE *out = tmpfile();
    assert_non_null(out);
    fc_status status = export_record(f->folder, "rounds", true, out, error);
    rewind(out);
    json_t *all = json_loadf(out, 0, NULL);
    assert_int_equal(all != NULL, status == FC_OK);
    *rows = json_array_size(json_object_get(all, "rounds"));
    json_decref(all);
    fclose(out);
    return status;
}

static void an_export_names_a_damaged_row_and_leaves_none_out(void **state)
{
    fixture *f = *state;
    static const char *const edits[][2] = {
        {"DELETE FROM rosters WHERE id = 2", "'contributors' of row 2"},
        {"UPDATE rosters SET names = '[1], \"x\": [2]' WHERE id = 2", "'contributors' of row 2"},
        {"UPDATE rounds SET seconds = 1e999 WHERE id = 2", "'seconds' of row 2"},
        {"UPDATE rounds SET what = x'1b' WHERE id = 2", "'what' of row 2"},
        {"UPDATE rounds SET time = 'noon' WHERE id = 2", "'time' of row 2"},
    };
    fc_error error;
    size_t rows;
    for (size_t i = 0; i < FC_COUNT(edits); i++) {
        append_rounds(f->store, 0, 3);
        rows_for_another(f, edits[i][0]);
        assert_int_equal(export_rounds(f, &rows, &error), FC_CONFIG);
        assert_contains(error.text, edits[i][1]);
        rows_for_another(f, "DELETE FROM rounds");
    }
    append_rounds(f->store, 0, 3);
    rows_for_another(f, "UPDATE rounds SET id = id - 10");
    assert_ok(export_rounds(f, &rows, &error), error);
    assert_int_equal(rows, 3);
}

static void a_file_with_a_changed_byte_gives_json_or_an_error(void **state)
{
    fixture *f = *state;
    append_rounds(f->store, 0, 60);
    store_close(f->store);
    FILE *file = fopen(f->path, "r+");
    assert_non_null(file);
    int refused = 0;
    for (long at = 0, byte; fseek(file, at, SEEK_SET) == 0 && (byte = fgetc(file)) != EOF;
         at += at < 100 ? 1 : 127) {
        fc_error error;
        assert_int_equal(pwrite(fileno(file), &(uint8_t){(uint8_t)~byte}, 1, at), 1);
        if (export_rounds(f, &(size_t){0}, &error) != FC_OK) {
            assert_contains(error.text, "state.sqlite");
            refused++;
        }
        assert_int_equal(pwrite(fileno(file), &(uint8_t){(uint8_t)byte}, 1, at), 1);
    }
    fclose(file);
    assert_true(refused > 10);
    assert_int_equal(store_open(&f->store, f->folder, &(fc_error){0}), FC_OK);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_that_stays_is_waited_for_once_and_loses_nothing),
        cmocka_unit_test(the_record_stops_growing),
        TEST(a_vote_does_not_join_a_transaction_that_was_left_open),
        TEST(it_needs_no_other_folder_and_bears_a_change_of_journal),
        TEST(a_file_that_is_gone_or_foreign_is_explained),
        TEST(an_export_names_a_damaged_row_and_leaves_none_out),
        TEST(a_file_with_a_changed_byte_gives_json_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
