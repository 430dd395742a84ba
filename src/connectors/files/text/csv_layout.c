#include "connectors/files/text/csv_layout.h"

#include "base/limits.h"
#include "connectors/files/text/csv_lines.h"
#include "convert/spaces.h"

#include <inttypes.h>

enum { FIRST_HEAD_BYTES = 32 * 1024, FEWEST_LINES = 8 };

static const char usual_delimiters[] = "\t;,|";

/* One way to read the first lines. */
typedef struct {
    CsvLines head;
    size_t header;
    size_t width, agreeing, rows;
} Candidate;

static const CsvLine *header_of(const Candidate *c) {
    return &c->head.lines.items[c->header];
}

static Str skip_line(Str text) {
    const char *at = text.ptr, *end = text.ptr + text.len;
    while (at < end && *at != '\n' && *at != '\r') at++;
    return str_between(LESSER(csv_skip_line_end(at), end), end);
}

/* Excel reads and writes `sep=;` as a first line. */
static char take_declared_separator(Str *text) {
    Str rest = skip_line(*text), line = str_between(text->ptr, rest.ptr);
    if (str_starts_with(line, STR("\""))) line = str_skip(line, 1);
    if (line.len < 6 || !str_eq_nocase((Str){line.ptr, 4}, STR("sep="))) return 0;
    char separator = line.ptr[4];
    for (size_t i = 5; i < line.len; i++)
        if (line.ptr[i] != separator && line.ptr[i] != '"' && !is_space(line.ptr[i])) return 0;
    if (!separator || strchr("\"\r\n", separator) || (unsigned char)separator > 0x7F) return 0;
    *text = rest;
    return separator;
}

static Candidate consider(CsvLines head, size_t header) {
    Candidate c = {head, header};
    if (header >= head.lines.len) return c;
    c.width = header_of(&c)->flaw ? 1 : header_of(&c)->width;
    c.agreeing = csv_lines_agreeing(&head, header);
    c.rows = head.lines.len - header - 1;
    return c;
}

/* Positive if `a` is the better, 0 if the lines cannot tell. */
static int compare(const Candidate *a, const Candidate *b) {
    if ((a->width > 1) != (b->width > 1)) return a->width > 1 ? 1 : -1;
    size_t a_share = (a->agreeing + 1) * (b->rows + 1), b_share = (b->agreeing + 1) * (a->rows + 1);
    if (a_share != b_share) return a_share > b_share ? 1 : -1;
    return 0;
}

/* Commas are the likeliest to stand inside cells, and tabs the least likely. */
static bool wins_tie(const Candidate *later, const Candidate *earlier) {
    if (later->width < 2 || earlier->head.delimiter == '\t') return false;
    if (header_of(later)->is_padded != header_of(earlier)->is_padded)
        return header_of(earlier)->is_padded;
    return later->width > earlier->width;
}

static Candidate choose(Arena *a, Str text, bool complete, const char *delimiters,
                        const TextOptions *options, Columns contract, CsvLayout *out) {
    bool finds_titles = options->header && options->skip_lines == SKIP_LINES_UNSET;
    Candidate best = {0};
    for (const char *d = delimiters; *d; d++) {
        CsvLines head = csv_lines_split(a, text, complete, *d);
        Candidate c = consider(head, finds_titles ? csv_lines_find_header(&head, contract) : 0);
        if (c.width == 1 && c.rows > 1 && head.lines.items[1].width > 1 &&
            !head.lines.items[1].is_padded && csv_lines_agreeing(&head, 1) == c.rows - 1)
            out->delimiter_in_rows = *d;
        int order = d == delimiters ? 1 : compare(&c, &best);
        bool wins = order > 0 || (order == 0 && wins_tie(&c, &best));
        if (order > 0) out->rival_delimiter = 0;
        if (order == 0 && c.width > 1) out->rival_delimiter = (wins ? best : c).head.delimiter;
        if (wins) best = c;
    }
    return best;
}

static char delimiter_in(const CsvLine *line) {
    const char *delimiter = usual_delimiters;
    while (*delimiter && !memchr(line->text.ptr, *delimiter, line->text.len)) delimiter++;
    return *delimiter;
}

static bool is_empty_in_rows(const Candidate *c, size_t column) {
    for (size_t i = c->header + 1; i < c->head.lines.len; i++) {
        const CsvLine *row = &c->head.lines.items[i];
        if (column >= row->width || str_trim(row->cells[column].text).len) return false;
    }
    return true;
}

static void take_names(Arena *a, const Candidate *c, bool has_header, CsvLayout *out) {
    const CsvLine *header = header_of(c);
    size_t width = header->width, widest = width, named = width;
    while (has_header && c->rows && is_empty_in_rows(c, widest)) widest++;
    while (has_header && named > 1 && !trim_any_spaces(header->cells[named - 1].text).len) named--;
    out->spare_cells = widest - width;
    out->least_cells = named;
    for (size_t i = 0; i < width; i++) {
        Str name = has_header ? trim_any_spaces(header->cells[i].text) : STR("");
        PUSH(a, out->names, (Str){str_dup(a, name), name.len});
    }
}

/* A header whose quotes are broken splits at no delimiter, and would pass for one column. */
static bool has_flaw_when_split(Arena *scratch, Str header) {
    for (const char *d = usual_delimiters; *d; d++) {
        CsvCursor cursor = {header.ptr, header.ptr + header.len, {*d}, scratch};
        if (csv_next_record(&cursor) && cursor.flaw && cursor.cell_count > 1) return true;
    }
    return false;
}

/* A spreadsheet that expects another delimiter puts each line into one cell, and saves it so. */
static char delimiter_in_quotes(const Candidate *c) {
    char delimiter = delimiter_in(header_of(c));
    for (size_t i = c->header; i < c->head.lines.len; i++) {
        const CsvLine *line = &c->head.lines.items[i];
        if (!line->cells[0].quoted || !memchr(line->text.ptr, delimiter, line->text.len)) return 0;
    }
    return delimiter;
}

static Err *check_header(const Window *window, const CsvLine *header, bool hides_flaw) {
    Str text = str_between(window->bytes, header->next);
    size_t valid_len = strnlen(text.ptr, str_valid_utf8_len(text));
    if (valid_len < text.len)
        return err_prefix(text_input_not_utf8(window->input), "line %" PRId64,
                          window_line_at(window, text.ptr + valid_len));
    /* No character has this number, but a line feed in UTF-16 of the other byte order reads so. */
    if (memmem(text.ptr, text.len, "\u0A00", strlen("\u0A00")))
        return err_hint(
            err_new(E_ENCODING, NO_LOC, "the text has another byte order than `encoding`"),
            "set `encoding` to utf-16be, or to utf-16le if it is that already");
    if (!header->flaw && !hides_flaw) return NULL;
    return err_hint(err_new(E_BAD_RECORD, NO_LOC,
                            "line %" PRId64 ": the quotes in the first row do not pair up",
                            window_line_at(window, header->text.ptr)),
                    "double each quote inside a quoted name, or set `delimiter` or `skip_lines`");
}

/* The header is split again, since only now is it known whether its spaces are padding. */
static void split_padded_header(Arena *a, Candidate *c, CsvDialect dialect) {
    CsvLine *header = &c->head.lines.items[c->header];
    CsvCursor cursor = {
        header->text.ptr, header->next, dialect, a, NEW_ARRAY(a, Cell, header->width),
        header->width};
    if (csv_next_record(&cursor) && cursor.cell_count == header->width)
        header->cells = cursor.cells;
}

static Err *describe(Arena *a, Arena *scratch, const Window *window, Candidate *c, bool has_header,
                     CsvLayout *out) {
    const CsvLine *header = header_of(c);
    TRY(csv_line_check_size(header, has_header));
    bool is_unsplit = has_header && c->head.delimiter == NO_DELIMITER;
    TRY(check_header(window, header, is_unsplit && has_flaw_when_split(scratch, header->text)));
    if (is_unsplit) out->quoted_delimiter = delimiter_in_quotes(c);
    out->dialect = (CsvDialect){c->head.delimiter, has_header && header->is_padded};
    if (out->dialect.padded) split_padded_header(scratch, c, out->dialect);
    take_names(a, c, has_header, out);
    const char *rows = has_header ? header->next : header->text.ptr;
    out->rows_offset = rows - window->bytes;
    out->rows_line = window_line_at(window, rows);
    out->header_line = window_line_at(window, header->text.ptr);
    if (has_header) out->header = (Str){str_dup(a, header->text), header->text.len};
    out->title_count = c->header;
    Str title = c->head.lines.items[0].text;
    if (c->header) out->first_title = (Str){str_dup(a, title), title.len};
    out->header_looks_like_data = has_header && csv_lines_look_alike(&c->head, c->header);
    return NULL;
}

Err *csv_layout_find(Arena *a, const TextInput *input, const TextOptions *options, Columns contract,
                     CsvLayout *out) {
    AUTO(Window) window = {input};
    for (size_t len = FIRST_HEAD_BYTES; len; len = csv_head_grow(len)) {
        AUTO(Arena) scratch = {0};
        TRY(window_extend(&window, (int64_t)len));
        *out = (CsvLayout){.dialect = {','}, .rows_offset = input->size};
        Str text = str_skip_bom(window_text(&window));
        char declared[2] = {take_declared_separator(&text)};
        if (declared[0] && options->skip_lines > 0) text = str_skip_bom(window_text(&window));
        for (int64_t i = 0; i < options->skip_lines && text.len; i++) text = skip_line(text);
        out->is_all_skipped = options->skip_lines > 0 && window.len && !text.len;
        /* Without a header, the first value may well be markup. */
        if (options->header || str_starts_with(text, STR("```"))) TRY(refuse_what_is_no_data(text));
        if (options->delimiter) declared[0] = options->delimiter;
        bool complete = window_reaches_end(&window);
        Candidate best = choose(&scratch, text, complete, declared[0] ? declared : usual_delimiters,
                                options, contract, out);
        if (!complete && best.head.lines.len < (len < 4 * MIB ? FEWEST_LINES : 1)) continue;
        if (best.width == 1 && declared[0]) out->rival_delimiter = delimiter_in(header_of(&best));
        if (best.width > 1 || declared[0]) out->delimiter_in_rows = 0;
        else best = consider(csv_lines_split(&scratch, text, complete, NO_DELIMITER), best.header);
        if (!best.width) return complete ? NULL : text_input_not_utf8(input);
        return describe(a, &scratch, &window, &best, options->header, out);
    }
    return csv_first_row_too_long();
}
