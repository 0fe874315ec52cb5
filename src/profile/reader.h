/* Reads the tables of a file that may be damaged, or made by a stranger. The first fault is kept, and after it
 * every query has no more rows, so a caller checks once, at the end. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/schema.h"

typedef struct Reader {
    sqlite3 *db;
    VEC(sqlite3_stmt *) statements;
    const char *path;
    uint64_t allowance; /* the work that the file may still cause, in bytes read or steps of SQLite */
    bool failed;
    Error *error;
} Reader;

/* Fails unless the file is a profile of a version that we know. It needs closing either way. */
bool reader_open(Reader *reader, const char *path, Error *error);
void reader_close(Reader *reader);
void reader_damaged(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
/* A file's allowance grows with its size, so that a small one cannot take long or fill the memory. */
void reader_spend(Reader *reader, uint64_t work);

/* A query's current row, whose columns are taken one after another. */
typedef struct Row {
    Reader *reader;
    sqlite3_stmt *statement; /* belongs to the reader */
    int column;
} Row;

Row reader_query(Reader *reader, const char *sql);
/* Selects `columns` and then `later_columns`, both between commas, from a table. An older profile may lack the later
 * ones, which then read as NULL. `rest` follows the table's name. */
Row reader_select(Reader *reader, const char *columns, const char *later_columns, const char *table, const char *rest);
bool reader_has_table(Reader *reader, const char *table);
/* Starts the query again, with a value for its parameter. */
Row *row_restart(Row *row, uint64_t parameter);
bool row_next(Row *row);

/* Skips the next column if it is NULL, and returns whether it was. */
bool row_skip_null(Row *row);
uint64_t row_integer(Row *row);
/* 0 for NULL. */
uint64_t row_optional_integer(Row *row);
/* All 64 bits, and 0 for NULL. */
uint64_t row_bits(Row *row);
/* LOG_UNKNOWN for NULL. */
uint32_t row_small(Row *row);
/* Valid until the next row, and never NULL. */
const char *row_text(Row *row);
const char *row_optional_text(Row *row);
/* 0 for NULL. */
uint32_t row_optional_word(Row *row, const Vocabulary *vocabulary);
uint32_t row_word(Row *row, const Vocabulary *vocabulary);
void row_blob(Row *row, void *bytes, size_t length);
