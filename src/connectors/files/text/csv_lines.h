/* connectors/files/text/csv_lines.h: the first lines of a CSV file, as one delimiter splits them,
 * and which of them is the header. */
#pragma once

#include "connectors/files/text/csv_tokens.h"

typedef struct {
    Str text;
    const char *next; /* the start of the line after it */
    const Cell *cells;
    size_t width;
    size_t filled; /* cells that are not blank */
    bool follows_blank;
    bool is_padded; /* a space follows every delimiter, as it does a comma in prose */
    CsvFlaw flaw;
} CsvLine;

typedef struct {
    char delimiter;
    VEC(CsvLine) lines; /* without the blank ones */
} CsvLines;

/* If `text` is not `complete`, its last record is left out, as it may be cut short. */
CsvLines csv_lines_split(Arena *a, Str text, bool complete, char delimiter);

/* How much of a file to split when `len` bytes were too few; 0 once a record's limit is passed. */
size_t csv_head_grow(size_t len);
ERR_RESULT Err *csv_first_row_too_long(void);

/* Of the line that sets the columns. */
MUST_USE Err *csv_line_check_size(const CsvLine *line, bool is_header);

/* How many of the lines below `header` are as wide as it. */
size_t csv_lines_agreeing(const CsvLines *head, size_t header);

/* The index of the header: 0, unless there is evidence that the lines above another are titles. */
size_t csv_lines_find_header(const CsvLines *head, Columns contract);

/* Whether the line has numbers or dates just where the rows below it do. */
bool csv_lines_look_alike(const CsvLines *head, size_t header);
