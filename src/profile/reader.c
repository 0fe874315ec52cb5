#include "profile/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "profile/database.h"

/* A real profile takes about 2 for each of its bytes. */
enum { BASE_ALLOWANCE = 100 << 20, ALLOWANCE_PER_BYTE = 16, STEPS_AT_A_TIME = 4096 };

void reader_damaged(Reader *reader, const char *format, ...)
{
    if (reader->failed)
        return;
    reader->failed = true;
    Text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    error_set(reader->error, "the profile %s is damaged (%.*s). Copy it again, or make a new one with `lanewise run`",
              reader->path, (int)MIN_OF(strcspn(cause.bytes, "\n"), 200), cause.bytes);
    text_free(&cause);
}

void reader_spend(Reader *reader, uint64_t work)
{
    if (work > reader->allowance)
        reader_damaged(reader, "it unfolds to far more than its size can hold");
    reader->allowance -= MIN_OF(work, reader->allowance);
}

static int spend_steps(void *context)
{
    Reader *reader = context;
    reader_spend(reader, STEPS_AT_A_TIME);
    return reader->failed;
}

Row reader_query(Reader *reader, const char *sql)
{
    Row row = {.reader = reader};
    if (!reader->failed && sqlite3_prepare_v2(reader->db, sql, -1, &row.statement, NULL) != SQLITE_OK)
        reader_damaged(reader, "%s", sqlite3_errmsg(reader->db));
    VEC_PUSH(reader->statements, row.statement);
    return row;
}

/* With NULL for `column`, whether it has the table. */
static bool has_column(Reader *reader, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(reader->db, "main", table, column, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

bool reader_has_table(Reader *reader, const char *table)
{
    return has_column(reader, table, NULL);
}

Row reader_select(Reader *reader, const char *columns, const char *later_columns, const char *table, const char *rest)
{
    Text sql = {0};
    text_printf(&sql, "SELECT %s", columns);
    char *list = alloc_string(later_columns);
    for (char *left = list, *name; (name = strtok_r(left, ", ", &left));)
        text_printf(&sql, "%s%s", string_ends_with(sql.bytes, " ") ? "" : ", ",
                    has_column(reader, table, name) ? name : "NULL");
    text_printf(&sql, " FROM %s %s", table, rest);
    const Row row = reader_query(reader, sql.bytes);
    free(list);
    text_free(&sql);
    return row;
}

Row *row_restart(Row *row, uint64_t parameter)
{
    if (!row->reader->failed) {
        sqlite3_reset(row->statement);
        sqlite3_bind_int64(row->statement, 1, (sqlite3_int64)parameter);
    }
    return row;
}

bool row_next(Row *row)
{
    if (row->reader->failed)
        return false;
    row->column = 0;
    const int status = sqlite3_step(row->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        reader_damaged(row->reader, "%s", sqlite3_errmsg(row->reader->db));
    return status == SQLITE_ROW;
}

static void reject_last(Row *row)
{
    reader_damaged(row->reader, "a bad value for `%s`", sqlite3_column_name(row->statement, row->column - 1));
}

bool row_skip_null(Row *row)
{
    const bool is_null = sqlite3_column_type(row->statement, row->column) == SQLITE_NULL;
    row->column += is_null;
    return is_null;
}

uint64_t row_integer(Row *row)
{
    sqlite3_value *cell = sqlite3_column_value(row->statement, row->column++);
    const sqlite3_int64 value = sqlite3_value_type(cell) == SQLITE_INTEGER ? sqlite3_value_int64(cell) : -1;
    if (value >= 0)
        return (uint64_t)value;
    reject_last(row);
    return 0;
}

uint64_t row_optional_integer(Row *row)
{
    return row_skip_null(row) ? 0 : row_integer(row);
}

uint64_t row_bits(Row *row)
{
    return (uint64_t)sqlite3_column_int64(row->statement, row->column++);
}

uint32_t row_small(Row *row)
{
    const uint64_t value = row_skip_null(row) ? LOG_UNKNOWN : row_integer(row);
    if (value > UINT32_MAX)
        reject_last(row);
    return (uint32_t)value;
}

const char *row_text(Row *row)
{
    const char *text = (const char *)sqlite3_column_text(row->statement, row->column++);
    if (text)
        reader_spend(row->reader, (uint64_t)sqlite3_column_bytes(row->statement, row->column - 1));
    else
        reject_last(row);
    return text ? text : "";
}

uint32_t row_word(Row *row, const Vocabulary *vocabulary)
{
    const uint32_t value = vocabulary_value(vocabulary, row_text(row));
    if (value != LOG_UNKNOWN)
        return value;
    reject_last(row);
    return 0;
}

const char *row_optional_text(Row *row)
{
    return row_skip_null(row) ? NULL : row_text(row);
}

uint32_t row_optional_word(Row *row, const Vocabulary *vocabulary)
{
    return row_skip_null(row) ? 0 : row_word(row, vocabulary);
}

void row_blob(Row *row, void *bytes, size_t length)
{
    const void *blob = sqlite3_column_blob(row->statement, row->column);
    if ((size_t)sqlite3_column_bytes(row->statement, row->column++) == length && blob)
        memcpy(bytes, blob, length);
    else
        reject_last(row);
}

/* Views, virtual tables and generated columns would compute what the file tells them to. */
static void forbid_code(Reader *reader)
{
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(reader->db, NULL);
    sqlite3_progress_handler(reader->db, STEPS_AT_A_TIME, spend_steps, reader);
    sqlite3_exec(reader->db, "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY", NULL, NULL, NULL);
    Row generated = reader_query(reader, "SELECT 1 FROM sqlite_master AS t, pragma_table_xinfo(t.name)"
                                         " WHERE t.type = 'table' AND hidden");
    if (row_next(&generated))
        reader_damaged(reader, "a column is computed");
}

static uint32_t big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* From the header of an SQLite file, so that SQLite itself sees only what claims to be a profile. */
static bool check_header(Reader *reader)
{
    static const char magic[] = "SQLite format 3";
    enum { PAGE_SIZE_AT = 16, USER_VERSION_AT = 60, APPLICATION_ID_AT = 68, HEADER_BYTES = 100 };
    struct stat status = {0};
    if (stat(reader->path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(reader->error, "%s is %s, not a profile. `lanewise run` writes one, as lanewise.lw",
                         reader->path, S_ISDIR(status.st_mode) ? "a directory" : "a pipe or device");
    FILE *file = fopen(reader->path, "re");
    if (!file)
        return error_set(reader->error, "cannot open the profile %s: %s", reader->path, strerror(errno));
    unsigned char header[HEADER_BYTES] = {0};
    const size_t length = fread(header, 1, sizeof header, file);
    fclose(file);

    if (memcmp(header, magic, sizeof magic) != 0 ||
        (length == HEADER_BYTES && big_endian(header + APPLICATION_ID_AT) != SCHEMA_APPLICATION_ID))
        return error_set(reader->error, "%s is not a lanewise profile%s. `lanewise run PROGRAM` writes one",
                         reader->path, length ? "" : ": it is empty");
    const uint32_t version = big_endian(header + USER_VERSION_AT);
    if (version > SCHEMA_VERSION)
        return error_set(reader->error,
                         "%s was written by a newer lanewise: its format is version %u, and lanewise " LW_VERSION
                         " reads up to version %d. Upgrade to open it",
                         reader->path, version, SCHEMA_VERSION);
    /* SQLite would read a last page that is cut short as if zeros followed. */
    const uint32_t page_size = big_endian(header + PAGE_SIZE_AT) >> 16;
    if (length < HEADER_BYTES || (page_size && status.st_size % page_size != 0))
        reader_damaged(reader, "it is cut short");
    else if (version == 0)
        reader_damaged(reader, "it has no version");
    reader->allowance = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * (uint64_t)status.st_size;
    return !reader->failed;
}

bool reader_open(Reader *reader, const char *path, Error *error)
{
    *reader = (Reader){.path = path, .error = error};
    if (!check_header(reader))
        return false;
    if (database_open(path, false, &reader->db) != SQLITE_OK)
        return error_set(error, "cannot open the profile %s: %s", path, sqlite3_errmsg(reader->db));
    forbid_code(reader);
    return !reader->failed;
}

void reader_close(Reader *reader)
{
    VEC_EACH (statement, reader->statements)
        sqlite3_finalize(*statement);
    VEC_FREE(reader->statements);
    sqlite3_close(reader->db);
    reader->db = NULL;
}
