/* connectors/files/text/sheet_layout.c: finds the header of a sheet that has been made CSV. Unlike
 * a file's, its records end with their last value, and its table need not start in column A. */
#include "base/limits.h"
#include "connectors/files/text/csv_layout.h"
#include "connectors/files/text/csv_lines.h"
#include "connectors/files/xlsx/cells.h"
#include "convert/spaces.h"

enum { FIRST_HEAD_BYTES = 32 * 1024, ENOUGH_LINES = 60 };

static Cell cell_of(const CsvLine *line, size_t column) {
    return column < line->width ? line->cells[column] : (Cell){STR("")};
}

/* The lines as a rectangle, of the columns that have a value in a line from `first` on.
 * A line above that has one value, which moves to the first of those columns. */
static CsvLines squared(Arena *a, const CsvLines *head, size_t first, size_t width) {
    VEC(size_t) used = {0};
    for (size_t column = 0; column < width; column++) {
        size_t i = first;
        while (i < head->lines.len && !cell_of(&head->lines.items[i], column).text.len) i++;
        if (i < head->lines.len) PUSH(a, used, column);
    }
    CsvLines square = {head->delimiter};
    FOR_EACH (line, head->lines) {
        Cell *cells = NEW_ARRAY(a, Cell, used.len);
        for (size_t i = 0; i < used.len; i++) cells[i] = cell_of(line, used.items[i]);
        if (line < head->lines.items + first && used.len) cells[0] = line->cells[line->width - 1];
        PUSH(a, square.lines, *line);
        square.lines.items[square.lines.len - 1].cells = cells;
        square.lines.items[square.lines.len - 1].width = used.len;
    }
    return square;
}

static Str name_of(Arena *a, const CsvLine *header, size_t column) {
    Buf name = buf_new(a);
    if (header) {
        buf_add(&name, trim_any_spaces(cell_of(header, column).text));
    } else {
        cell_add_column_letters(&name, column);
        buf_add_char(&name, '1');
    }
    return buf_str(&name);
}

static void describe(Arena *a, const Window *window, const CsvLines *head, size_t index,
                     bool has_header, CsvLayout *out) {
    const CsvLine *first = &head->lines.items[index];
    for (size_t column = 0; column < window->input->sheet->width; column++)
        PUSH(a, out->names, name_of(a, has_header ? first : NULL, column));
    const char *rows = has_header ? first->next : first->text.ptr;
    out->rows_offset = rows - window->bytes;
    out->rows_line = window_line_at(window, rows);
    out->header_line = text_input_line(window->input, window_line_at(window, first->text.ptr));
    if (has_header) out->header = (Str){str_dup(a, first->text), first->text.len};
    out->title_count = index;
    const CsvLine *title = head->lines.items;
    for (size_t i = 0; index && !out->first_title.len && i < title->width; i++)
        out->first_title = str_of(str_dup(a, title->cells[i].text));
}

Err *sheet_layout_find(Arena *a, const TextInput *input, const TextOptions *options,
                       Columns contract, CsvLayout *out) {
    AUTO(Window) window = {input};
    AUTO(Arena) scratch = {0};
    CsvLines head;
    for (size_t len = FIRST_HEAD_BYTES;; len = csv_head_grow(len), arena_reset(&scratch)) {
        if (!len) return csv_first_row_too_long();
        TRY(window_extend(&window, (int64_t)len));
        bool complete = window_reaches_end(&window);
        head = csv_lines_split(&scratch, window_text(&window), complete, ',');
        if (complete || head.lines.len >= (len < 4 * MIB ? ENOUGH_LINES : 1)) break;
    }
    *out = (CsvLayout){.dialect = {','}, .rows_offset = input->size};
    if (!head.lines.len) return NULL;
    /* A title in A1 does not make column A part of the table. */
    CsvLines square =
        squared(&scratch, &head, head.lines.items[0].filled == 1, input->sheet->width);
    bool finds_titles = options->header && options->skip_lines == SKIP_LINES_UNSET;
    size_t header = finds_titles ? csv_lines_find_header(&square, contract) : 0;
    TRY(csv_line_check_size(&head.lines.items[header], options->header));
    describe(a, &window, &head, header, options->header, out);
    out->header_looks_like_data = options->header && csv_lines_look_alike(&square, header);
    return NULL;
}
