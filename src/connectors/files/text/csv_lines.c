/* Taking a row for the header loses data, so a line is skipped as a title only on evidence. */
#include "connectors/files/text/csv_lines.h"

#include "base/limits.h"
#include "convert/spaces.h"

enum { MOST_LINES = 100, MOST_TITLE_LINES = 50 };

static bool is_padded(const CsvCursor *record) {
    if (record->cell_count < 2 || is_space(record->dialect.delimiter)) return false;
    for (size_t i = 1; i < record->cell_count; i++)
        if (record->cells[i].quoted || !str_starts_with(record->cells[i].text, STR(" ")))
            return false;
    return true;
}

/* A blank record gets no cells, and one that is too wide only enough to show it. */
static bool read_record(Arena *a, CsvCursor *cursor) {
    CsvCursor counting = *cursor;
    counting.cell_capacity = 0;
    if (!csv_next_record(&counting)) return false;
    size_t width = LESSER(counting.cell_count, (size_t)LIMIT_COLUMNS + 1);
    cursor->cell_capacity = csv_record_is_blank(&counting) ? 0 : width;
    cursor->cells = NEW_ARRAY(a, Cell, cursor->cell_capacity);
    csv_next_record(cursor);
    cursor->cell_count = cursor->cell_capacity;
    return true;
}

CsvLines csv_lines_split(Arena *a, Str text, bool complete, char delimiter) {
    CsvLines head = {delimiter};
    CsvCursor cursor = {text.ptr, text.ptr + text.len, {delimiter}, a};
    for (bool follows_blank = false; head.lines.len < MOST_LINES;) {
        CsvCursor again = cursor;
        if (!read_record(a, &cursor)) break;
        CsvLine line = {.follows_blank = follows_blank, .is_padded = is_padded(&cursor)};
        again.dialect.padded = true; /* only then does a quote behind a space start a cell */
        if (!is_space(delimiter) && memchr(cursor.record.ptr, '"', cursor.record.len) &&
            read_record(a, &again) && again.cell_count < cursor.cell_count && !again.flaw) {
            cursor = again;
            cursor.dialect.padded = false;
            line.is_padded = true;
        }
        if (!complete && cursor.at >= cursor.end) break;
        follows_blank = csv_record_is_blank(&cursor);
        if (follows_blank) continue;
        line.text = cursor.record;
        line.next = LESSER(cursor.at, cursor.end);
        line.cells = cursor.cells;
        line.width = cursor.cell_count;
        line.flaw = cursor.flaw;
        for (size_t i = 0; i < line.width; i++) line.filled += str_trim(line.cells[i].text).len > 0;
        PUSH(a, head.lines, line);
    }
    return head;
}

size_t csv_head_grow(size_t len) {
    return len > LIMIT_RECORD_BYTES ? 0 : LESSER(len * 4, LIMIT_RECORD_BYTES + MIB);
}

Err *csv_first_row_too_long(void) {
    return err_hint(err_new(E_LIMIT, NO_LOC, "the first row is longer than the limit of 256 MiB"),
                    "look for a quote that is not closed");
}

Err *csv_line_check_size(const CsvLine *line, bool is_header) {
    Err *err = NULL;
    if (line->width > LIMIT_COLUMNS)
        err = err_new(E_LIMIT, NO_LOC, "the first row is past the limit of 20,000 columns");
    else if (is_header && line->text.len > LIMIT_HEADER_BYTES)
        err = err_new(E_LIMIT, NO_LOC, "the header is longer than the limit of 16 MiB");
    return err_hint(err, "check that the file is a table, with a line for each row");
}

/* A delimiter at the end of the line does not count. */
static bool is_as_wide(const CsvLine *line, const CsvLine *header) {
    const CsvLine *wider = line->width > header->width ? line : header;
    const CsvLine *other = wider == line ? header : line;
    if (line->flaw || wider->width == other->width) return !line->flaw;
    return other->width > 1 && wider->width == other->width + 1 &&
           !str_trim(wider->cells[other->width].text).len;
}

size_t csv_lines_agreeing(const CsvLines *head, size_t header) {
    size_t count = 0;
    for (size_t i = header + 1; i < head->lines.len; i++)
        count += is_as_wide(&head->lines.items[i], &head->lines.items[header]);
    return count;
}

static bool is_typed(Cell cell) {
    Str text = trim_any_spaces(cell.text);
    return text_is_some_number(text) || text_is_some_date(text) ||
           str_eq_nocase(text, STR("true")) || str_eq_nocase(text, STR("false"));
}

static bool is_year(Cell cell) {
    int64_t year;
    return str_to_int(str_trim(cell.text), &year) && year >= 1900 && year <= 2100;
}

typedef struct {
    size_t filled, typed, years;
} Below;

static Below look_below(const CsvLines *head, size_t header, size_t column) {
    Below below = {0};
    for (size_t i = header + 1; i < head->lines.len; i++) {
        const CsvLine *line = &head->lines.items[i];
        if (column >= line->width || !is_as_wide(line, &head->lines.items[header])) continue;
        below.filled += str_trim(line->cells[column].text).len > 0;
        below.typed += is_typed(line->cells[column]);
        below.years += is_year(line->cells[column]);
    }
    return below;
}

/* Columns may be named for years. */
static bool has_values(const CsvLines *head, size_t index) {
    const CsvLine *line = &head->lines.items[index];
    for (size_t i = 0; i < line->width; i++) {
        if (!is_typed(line->cells[i])) continue;
        if (!is_year(line->cells[i])) return true;
        Below below = look_below(head, index, i);
        if (!below.typed || below.years * 2 >= below.typed) return true;
    }
    return false;
}

static bool heads_typed_column(const CsvLines *head, size_t index) {
    const CsvLine *line = &head->lines.items[index];
    for (size_t i = 0; i < line->width; i++) {
        Below below = look_below(head, index, i);
        if (str_trim(line->cells[i].text).len && below.typed * 2 > below.filled) return true;
    }
    return false;
}

static size_t count_declared_names(const CsvLine *line, Columns contract) {
    size_t count = 0;
    FOR_EACH (column, contract)
        for (size_t i = 0; i < line->width; i++)
            if (str_eq_nocase(trim_any_spaces(line->cells[i].text), str_of(column->name))) {
                count++;
                break;
            }
    return count;
}

/* One phrase, which a spreadsheet may have padded with empty cells. */
static bool is_caption(const CsvLine *line, const CsvLine *header) {
    if (line->is_padded && !header->is_padded) return true;
    if (str_starts_with(line->text, STR("# ")) && line->width != header->width) return true;
    return line->filled == 1 && (line->width != 2 || str_trim(line->cells[0].text).len);
}

static bool is_label(Cell cell) {
    Str text = str_trim(cell.text);
    return text.len && text.ptr[text.len - 1] == ':';
}

/* `Exported,2025-03-01`, `Account:,12345`, or the upper row of a header that has two. */
static bool is_sparse(const CsvLine *line, const CsvLine *header, bool set_apart) {
    if (line->filled == 2 && is_label(line->cells[0]) && !is_label(line->cells[1]) &&
        (set_apart || header->filled > 2))
        return true;
    if (line->width == header->width && line->filled + 1 == header->filled &&
        !str_trim(line->cells[0].text).len)
        return false; /* a header, whose first column is an unnamed index */
    return line->filled * 2 <= header->filled || (set_apart && line->filled < header->filled);
}

static bool has_titles_above(const CsvLines *head, size_t index) {
    const CsvLine *lines = head->lines.items, *header = &lines[index];
    size_t rows = head->lines.len - index - 1;
    if (header->flaw || header->filled < 2 || csv_lines_agreeing(head, index) * 2 < rows ||
        has_values(head, index))
        return false;
    bool only_phrases = true, set_apart = false;
    for (size_t i = index; i-- > 0;) {
        set_apart |= lines[i + 1].follows_blank;
        bool caption = is_caption(&lines[i], header);
        if (!caption && !is_sparse(&lines[i], header, set_apart)) return false;
        only_phrases &= caption && (lines[i].filled == 1 || lines[i].width != header->width);
    }
    if (heads_typed_column(head, index)) return true;
    /* Below `full name`, the line `Smith, John` is a value. */
    return only_phrases && !header->is_padded && header->filled == header->width &&
           (set_apart || (rows && memchr(lines[0].text.ptr, ' ', lines[0].text.len)));
}

size_t csv_lines_find_header(const CsvLines *head, Columns contract) {
    size_t count = LESSER(head->lines.len, MOST_TITLE_LINES + 1);
    for (size_t i = 0; contract.len && i < count; i++)
        if (count_declared_names(&head->lines.items[i], contract) == contract.len) return i;
    for (size_t i = 1; i < count; i++)
        if (has_titles_above(head, i)) return i;
    return 0;
}

bool csv_lines_look_alike(const CsvLines *head, size_t header) {
    const CsvLine *line = &head->lines.items[header];
    for (size_t i = 0; i < line->width; i++) {
        Below below = look_below(head, header, i);
        bool typed_below = below.typed * 2 > below.filled;
        if (below.filled && str_trim(line->cells[i].text).len &&
            is_typed(line->cells[i]) != typed_below)
            return false;
    }
    return has_values(head, header);
}
