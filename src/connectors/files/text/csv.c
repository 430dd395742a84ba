/* connectors/files/text/csv.c: CSV and TSV files, and sheets that were made CSV, as rows of a read.
 */
#include "connectors/files/text/csv_layout.h"
#include "connectors/files/text/reader.h"
#include "convert/spaces.h"

#include <inttypes.h>

static const char *delimiter_name(Arena *a, char delimiter) {
    return delimiter == '\t' ? "a tab" : text_format(a, "\"%c\"", delimiter);
}

static void report_layout(TextReader *reader, const TextFile *file, const CsvLayout *layout) {
    Arena *a = reader->arena;
    Diag *notices = reader->files->env->notices;
    const ReadSpec *spec = reader->files->spec;
    const char *place = text_format(a, "%s: %s", spec->label, file->key);
    const char *unit = text_input_unit(&file->input);
    if (!layout->names.len)
        diag_note(notices, "%s %s", place,
                  layout->is_all_skipped ? "ends within the lines that `skip_lines` skips"
                                         : "is empty");
    if (layout->title_count)
        diag_note(notices, "%s: skipped %zu title %s%s above the header on %s %" PRId64 ": %s",
                  place, layout->title_count, unit, plural((int64_t)layout->title_count), unit,
                  layout->header_line, str_quote(a, layout->first_title));
    if (layout->dialect.padded)
        diag_note(notices, "%s: spaces around cells are dropped, as the header has them too",
                  place);
    if (layout->rival_delimiter)
        diag_note(notices, "%s: split at %s; if %s is the delimiter, set `delimiter`", place,
                  delimiter_name(a, layout->dialect.delimiter),
                  delimiter_name(a, layout->rival_delimiter));
    if (layout->delimiter_in_rows)
        diag_note(notices,
                  "%s: read as one column, though every row has %s; if line %" PRId64
                  " is a title, set `skip_lines`",
                  place, delimiter_name(a, layout->delimiter_in_rows), layout->header_line);
    if (layout->quoted_delimiter)
        diag_note(notices,
                  "%s: read as one column, since each line is in quotes; if %s is the delimiter, "
                  "export the file again without them",
                  place, delimiter_name(a, layout->quoted_delimiter));
    if (layout->header_looks_like_data)
        err_hint(diag_warning(notices, W_HEADER_IS_DATA, spec->config->at,
                              "%s: %s %" PRId64 " is taken as the header, but looks like data",
                              place, unit, layout->header_line),
                 "set `header: false` if the file has none");
}

/* A spreadsheet's header may be wrapped, or have no-break spaces, and look the same. A name that is
 * written just as it was declared comes first. */
static Reading *find_declared(const TextReader *reader, const CsvLayout *layout, Str name) {
    const Map *declared = &reader->record->by_key;
    Reading *exact = map_get(declared, name);
    if (exact) return exact;
    Reading *alike = map_get(declared, with_plain_spaces(reader->arena, name));
    for (size_t i = 0; alike && i < layout->names.len; i++)
        if (map_get(declared, layout->names.items[i]) == alike) return NULL;
    return alike;
}

static Err *bind_declared(TextReader *reader, TextFile *file, const CsvLayout *layout) {
    Readings declared = reader->record->children;
    bool *is_bound = NEW_ARRAY(reader->arena, bool, declared.len);
    for (size_t i = 0; i < layout->names.len; i++) {
        Reading *column = i < declared.len ? declared.items[i] : NULL;
        if (reader->options->header || file->input.sheet)
            column = find_declared(reader, layout, layout->names.items[i]);
        if (column && is_bound[column->position])
            return err_hint(
                err_new(E_CONTRACT_DRIFT, NO_LOC, "two columns are named \"%s\"", column->name),
                "rename one, or set `header: false` and `skip_lines: 1` to bind `columns` by %s",
                file->input.sheet ? "the names A1, B1, ..." : "position");
        if (column) is_bound[column->position] = true;
        PUSH(reader->arena, file->columns, column);
    }
    return NULL;
}

static void bind_by_name(TextReader *reader, TextFile *file, const CsvLayout *layout) {
    Arena *a = reader->arena;
    Map taken = {0};
    for (size_t i = 0; i < layout->names.len; i++) {
        Str written = layout->names.items[i];
        Str name = str_of(reading_unique_name(a, &taken, written, i));
        if (written.len && !str_eq(name, written))
            diag_note(reader->files->env->notices, "%s: %s: a second column named %s is read as %s",
                      reader->files->spec->label, file->key, str_quote(a, written),
                      str_quote(a, name));
        Reading *column = map_get(&reader->record->by_key, name);
        if (!column) {
            column = reading_new(a, &reader->spelling, name);
            column->is_optional = true;
            reading_add_field(a, reader->record, column);
        }
        column->is_optional &=
            file->input.sheet ? !written.len || !reader->options->header : i >= layout->least_cells;
        PUSH(a, file->columns, column);
    }
}

static Err *open_file(TextReader *reader, TextFile *file) {
    CsvLayout *layout = file->layout = NEW(reader->arena, CsvLayout);
    TRY((file->input.sheet ? sheet_layout_find
                           : csv_layout_find)(reader->arena, &file->input, reader->options,
                                              reader->files->spec->config->columns, layout));
    report_layout(reader, file, layout);
    reader->spelling.has_semicolons |= layout->dialect.delimiter == ';';
    parts_init(reader->arena, &file->parts, &file->input, layout->rows_offset, layout->rows_line,
               csv_find_record_start, &layout->dialect);
    if (reader->record->declared) return bind_declared(reader, file, layout);
    bind_by_name(reader, file, layout);
    return NULL;
}

static Err *open_quote(void) {
    return err_hint(err_new(E_BAD_RECORD, NO_LOC, "a quote opens a cell and is never closed"),
                    "close it, or check whether the file was cut short");
}

static Err *malformed(const CsvCursor *cursor, size_t width, bool has_header) {
    if (cursor->flaw)
        return err_hint(err_new(E_BAD_RECORD, NO_LOC, "text follows the closing quote of a cell"),
                        "write a quote inside a quoted cell twice, as in \"5\"\" pipe\"");
    return err_hint(err_new(E_BAD_RECORD, NO_LOC, "the row has %zu cell%s, and the %s has %zu",
                            cursor->cell_count, plural((int64_t)cursor->cell_count),
                            has_header ? "header" : "first row", width),
                    "%s, or set `delimiter` or `skip_lines` if the header was misread",
                    cursor->cell_count > width ? "quote each cell that holds the delimiter"
                                               : "complete the row");
}

/* False if the row is too short or too long. */
static bool fit_to_width(CsvCursor *cursor, size_t least, size_t width) {
    if (cursor->cell_count < least || cursor->cell_count > cursor->cell_capacity) return false;
    for (size_t i = cursor->cell_count; i < width; i++)
        cursor->cells[i] = (Cell){{cursor->record.ptr, 0}};
    for (size_t i = width; i < cursor->cell_count; i++)
        if (str_trim(cursor->cells[i].text).len) return false;
    return true;
}

static void apply_null_text(TextList null_text, Cell *cells, size_t width) {
    FOR_EACH (text, null_text)
        for (size_t i = 0; i < width; i++)
            if (str_eq(cells[i].text, str_of(*text))) cells[i] = (Cell){{cells[i].text.ptr, 0}};
}

static void survey_row(Pass *pass, const Cell *cells) {
    Readings columns = pass->result.file->columns;
    for (size_t i = 0; i < columns.len; i++)
        if (columns.items[i]) reading_survey_cell(pass->reader->arena, columns.items[i], cells[i]);
}

/* A cell may hold line breaks, so its line need not be the row's first. */
static const char *place_of(const CsvCursor *cursor, size_t index) {
    const char *text = cursor->cells[index].text.ptr;
    Str record = cursor->record;
    bool is_copy = (uintptr_t)text - (uintptr_t)record.ptr > record.len;
    return is_copy ? record.ptr : text;
}

static Err *convert_row(Pass *pass, const CsvCursor *cursor) {
    const TextFile *file = pass->result.file;
    size_t row = pass_add_row(pass);
    Vector *vectors = pass->rows->children->children;
    for (size_t i = 0; i < file->columns.len; i++) {
        const Reading *column = file->columns.items[i];
        if (column && column->position != NOT_READ &&
            !convert_cell(&pass->converter, column, cursor->cells[i], &vectors[column->position],
                          row))
            return pass_refuse_row(pass, cursor->record, place_of(cursor, i));
    }
    const CsvLayout *layout = file->layout;
    for (size_t i = layout->least_cells; i < file->columns.len; i++) {
        const Reading *column = file->columns.items[i];
        Str text = trim_any_spaces(cursor->cells[i].text);
        if (text.len && column && column_is_void(column) &&
            !convert_fail(&pass->converter, MISFIT_SPELLING, column, text))
            return pass_refuse_row(pass, cursor->record, place_of(cursor, i));
    }
    if (!file->fillers.len || pass_fill_row(pass, row)) return NULL;
    return pass_refuse_row(pass, cursor->record, cursor->record.ptr);
}

static Err *read_row(Pass *pass, CsvCursor *cursor) {
    const TextOptions *options = pass->reader->options;
    const CsvLayout *layout = pass->result.file->layout;
    size_t width = pass->result.file->columns.len;
    if (cursor->flaw == CSV_OPEN_QUOTE) return pass_fail(pass, cursor->record.ptr, open_quote());
    if (cursor->flaw || !fit_to_width(cursor, layout->least_cells, width))
        return pass_refuse(pass, cursor->record, cursor->record.ptr,
                           malformed(cursor,
                                     cursor->cell_count < width ? layout->least_cells : width,
                                     options->header));
    apply_null_text(options->null_text, cursor->cells, width);
    if (pass->rows) return convert_row(pass, cursor);
    survey_row(pass, cursor->cells);
    return NULL;
}

/* A blank row is worth a notice where it might have been a row of NULLs. */
static bool might_be_nulls(const Pass *pass, const CsvCursor *cursor) {
    const CsvLayout *layout = pass->result.file->layout;
    if (layout->least_cells > 1) return cursor->cell_count > 1;
    return cursor->at < cursor->end || !pass->ends_file;
}

static void note_oddities(Pass *pass, const CsvCursor *cursor, Str header) {
    const char *at = cursor->record.ptr;
    if (str_eq(str_skip_bom(cursor->record), header))
        pass_note_oddity(pass, ODD_REPEATED_HEADER, at);
    else if (*at == '\xEF' && str_skip_bom(cursor->record).ptr != at)
        pass_note_oddity(pass, ODD_BYTE_ORDER_MARK, at);
    if (!pass->result.file->input.sheet && csv_record_may_hide_rows(cursor))
        pass_note_oddity(pass, ODD_JOINED_LINES, at);
}

static bool is_label_of_totals(Str text) {
    static const char *const labels[] = {"total",  "totals", "grand total", "sum",  "summe",
                                         "gesamt", "totale", "totaal",      "合计", "合計"};
    if (str_ends_with(text, STR(":"))) text.len--;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (str_eq_nocase(text, str_of(labels[i]))) return true;
    return false;
}

/* `cursor` is before the file's last row. */
static void note_totals(Pass *pass, CsvCursor cursor) {
    if (!csv_next_record(&cursor)) return;
    size_t first = 0, width = LESSER(cursor.cell_count, cursor.cell_capacity);
    while (first < width && !str_trim(cursor.cells[first].text).len) first++;
    if (first + 1 < width && is_label_of_totals(str_trim(cursor.cells[first].text)))
        pass_note_oddity(pass, ODD_TOTALS, cursor.record.ptr);
}

static Err *read_part(Pass *pass) {
    const CsvLayout *layout = pass->result.file->layout;
    size_t capacity = layout->names.len + layout->spare_cells;
    CsvCursor cursor = {pass->text.ptr, pass->text.ptr + pass->text.len,         layout->dialect,
                        &pass->scratch, NEW_ARRAY(&pass->arena, Cell, capacity), capacity};
    const char *last_row = cursor.end;
    while (csv_next_record(&cursor)) {
        if (csv_record_is_blank(&cursor)) {
            pass->result.blank_count += might_be_nulls(pass, &cursor);
            continue;
        }
        last_row = cursor.record.ptr;
        note_oddities(pass, &cursor, layout->header);
        TRY(read_row(pass, &cursor));
        pass->result.record_count++;
        if (pass->scratch.block) arena_reset(&pass->scratch);
    }
    cursor.at = last_row;
    if (pass->ends_file) note_totals(pass, cursor);
    return NULL;
}

const TextSyntax csv_syntax = {open_file, read_part, .names_columns_ahead = true};
