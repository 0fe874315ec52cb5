#include <sqlite3.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/vec.h"
#include "fuzz/targets.h"

bool fuzz_database(const uint8_t *bytes, size_t size)
{
    char *path = fuzz_path("given.lw");
    fuzz_write(path, bytes, size);
    const bool accepted = fuzz_command(path, hash_bytes(bytes, size, 0));
    free(path);
    return accepted;
}

typedef struct Input {
    const uint8_t *at, *end;
} Input;

/* Zeros follow the end. */
static uint64_t take(Input *input, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && input->at < input->end; i++)
        value |= (uint64_t)*input->at++ << 8 * i;
    return value;
}

/* For the caller to free. */
static char *ask(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK || sqlite3_step(statement) != SQLITE_ROW)
        abort();
    char *answer = alloc_string((const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    return answer;
}

typedef struct Column {
    char *table, *name;
    char *key; /* an expression that tells the table's rows apart */
} Column;

typedef VEC(Column) Columns;

static Columns list_columns(sqlite3 *db)
{
    char *list = ask(db, "SELECT group_concat(t.name || ' ' || c.name || ' ' || coalesce((SELECT group_concat(name)"
                         " FROM pragma_table_info(t.name) WHERE pk), 'rowid'), ' ')"
                         " FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'");
    Columns columns = {0};
    while (list) {
        Column column = {.table = strsep(&list, " ")};
        column.name = strsep(&list, " ");
        column.key = strsep(&list, " ");
        VEC_PUSH(columns, column);
    }
    return columns;
}

static void add_bytes(Text *sql, Input *input)
{
    text_add(sql, "CAST(x'");
    for (uint64_t length = take(input, 1) % 32; length; length--)
        text_printf(sql, "%02x", (unsigned)take(input, 1));
    text_add(sql, "' AS TEXT)");
}

static void add_value(Text *sql, const Column *column, Input *input)
{
    static const char *const extremes[] = {"NULL",
                                           "0",
                                           "1",
                                           "-1",
                                           "33",
                                           "65536",
                                           "2147483647",
                                           "2147483648",
                                           "4294967294",
                                           "4294967295",
                                           "1 << 53",
                                           "1 << 62",
                                           "~(1 << 63)",
                                           "''",
                                           "1e300",
                                           "printf('%.5000c', 'x')",
                                           "char(27) || '[2J</script>\"\\' || char(10)"};
    const char *name = column->name;
    switch (take(input, 1) % 6) {
    case 0:
    case 1: text_add(sql, extremes[take(input, 1) % COUNT_OF(extremes)]); break;
    case 2: text_printf(sql, "%s + %d", name, (int8_t)take(input, 1)); break;
    case 3: text_printf(sql, "%s << %d", name, (int8_t)take(input, 1) % 48); break;
    case 4:
        text_printf(sql, "(SELECT %s FROM %s LIMIT 1 OFFSET %u)", name, column->table, (unsigned)take(input, 1) % 16);
        break;
    default: {
        const unsigned at = (unsigned)take(input, 2), dropped = (unsigned)take(input, 1) % 8;
        text_printf(sql, "substr(%s, 1, %u %% (length(%s) + 1)) || ", name, at, name);
        add_bytes(sql, input);
        text_printf(sql, " || substr(%s, %u %% (length(%s) + 1) + %u)", name, at, name, dropped + 1);
    }
    }
}

/* An edit that SQLite refuses is no edit. */
static void edit(sqlite3 *db, const Columns *columns, Input *input)
{
    const Column *column = &columns->items[take(input, 1) % columns->count];
    const uint64_t how = take(input, 1) % 8, row = take(input, 1);
    Text sql = {0};
    if (how == 0) {
        text_printf(&sql, "DELETE FROM %s", column->table);
    } else {
        text_printf(&sql, "UPDATE OR IGNORE %s SET %s = ", column->table, column->name);
        add_value(&sql, column, input);
    }
    if (how < 5)
        text_printf(&sql, " WHERE (%s) IN (SELECT %s FROM %s LIMIT 1 OFFSET (SELECT %u %% max(count(*), 1) FROM %s))",
                    column->key, column->key, column->table, (unsigned)row, column->table);
    if (getenv("FUZZ_SHOW_SQL"))
        fprintf(stderr, "%s;\n", sql.bytes);
    sqlite3_exec(db, sql.bytes, NULL, NULL, NULL);
    text_free(&sql);
}

bool fuzz_rows(const uint8_t *bytes, size_t size)
{
    static Text sample;
    static Columns columns;
    if (!sample.length && !file_read(FUZZ_SAMPLE, SIZE_MAX, &sample, &(Error){0}))
        abort();
    char *path = fuzz_path("edited.lw");
    fuzz_write(path, sample.bytes, sample.length);
    sqlite3 *db;
    sqlite3_open(path, &db);
    sqlite3_exec(db, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    if (!columns.count)
        columns = list_columns(db);
    Input input = {bytes, bytes + size};
    const uint64_t choice = take(&input, 1);
    while (input.at < input.end)
        edit(db, &columns, &input);
    sqlite3_close(db);
    const bool accepted = fuzz_command(path, choice);
    free(path);
    return accepted;
}
