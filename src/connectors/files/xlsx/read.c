/* connectors/files/xlsx/read.c: a sheet's cells as CSV, from which the text reader infers types. */
#include "base/limits.h"
#include "connectors/files/xlsx/workbook.h"
#include "connectors/files/xlsx/xlsx.h"

#include <inttypes.h>

typedef enum { STORED_NUMBER, STORED_SHARED, STORED_BOOLEAN, STORED_RESULT, STORED_TEXT } Stored;

typedef struct {
    const FileSet *files;
    const TextOptions *options;
    Workbook *book;
    Spool *spool;
    Sheet *sheet;
    Buf csv; /* not yet in the spool */
    bool is_in_data;

    int64_t row, record_count; /* rows count from 1 */
    int column, written_column;
    int64_t record_start;            /* in the spool */
    int64_t extra_lines, row_breaks; /* line breaks in the cells of earlier rows; of this one */

    /* The cell that is being read. */
    Stored stored;
    NumberFormat format;
    RichText value;
    Buf formula;
    bool has_value;

    int64_t uncomputed_count;
    const char *first_uncomputed;
} SheetReader;

static const char *cell_name(SheetReader *r) {
    Buf name = buf_new(&r->book->arena);
    cell_add_column_letters(&name, (size_t)r->column);
    buf_format(&name, "%" PRId64, r->row);
    return buf_text(&name);
}

static Err *start_row(SheetReader *r, const char *number) {
    int64_t row = r->row + 1;
    if ((*number && !str_to_int(str_of(number), &row)) || row <= r->row || row > SHEET_MOST_ROWS)
        return workbook_damaged("the row after row %" PRId64 " is out of place", r->row);
    r->row = row;
    r->column = -1;
    return NULL;
}

static Stored stored_as(const char *type) {
    if (!*type || text_eq(type, "n")) return STORED_NUMBER;
    if (text_eq(type, "s")) return STORED_SHARED;
    if (text_eq(type, "b")) return STORED_BOOLEAN;
    return text_eq(type, "str") ? STORED_RESULT : STORED_TEXT; /* also an error or an ISO date */
}

static Err *start_cell(SheetReader *r, const char **attributes) {
    const char *reference = xml_attribute(attributes, "r");
    int column = *reference ? cell_column_of(reference) : r->column + 1;
    if (!r->row || column <= r->column || column >= SHEET_MOST_COLUMNS)
        return workbook_damaged("a cell of row %" PRId64 " is out of place", r->row);
    r->column = column;
    size_t style = strtoul(xml_attribute(attributes, "s"), NULL, 10);
    r->format = style < r->book->styles.len ? r->book->styles.items[style] : (NumberFormat){0};
    r->stored = stored_as(xml_attribute(attributes, "t"));
    r->value.text.len = r->formula.len = 0;
    r->has_value = false;
    return NULL;
}

static int64_t written_bytes(const SheetReader *r) {
    return r->spool->size + (int64_t)r->csv.len;
}

static Err *flush(SheetReader *r) {
    TRY(spool_add(r->spool, r->files->env->work_dir, buf_str(&r->csv)));
    r->csv.len = 0;
    return NULL;
}

static void move_to_cell(SheetReader *r) {
    if (r->record_count < r->row) {
        for (; r->record_count < r->row - 1; r->record_count++) buf_add_char(&r->csv, '\n');
        r->record_count++;
        r->record_start = written_bytes(r);
        r->written_column = 0;
    }
    for (; r->written_column < r->column; r->written_column++) buf_add_char(&r->csv, ',');
    r->sheet->width = GREATER(r->sheet->width, (size_t)r->column + 1);
}

/* In the decimal mark that the sheet's texts use, so that one column may have both. */
static bool add_number(SheetReader *r, Str stored) {
    bool has_comma = text_eq(r->options->decimal, ",");
    if (has_comma) buf_add_char(&r->csv, '"');
    size_t start = r->csv.len;
    if (!cell_add_number(&r->csv, stored, r->format, r->book->counts_from_1904)) return false;
    if (!has_comma) return true;
    char *text = r->csv.ptr + start, *point = strchr(text, '.');
    if (point && !strchr(text, ':')) *point = ',';
    buf_add_char(&r->csv, '"');
    return true;
}

static bool add_value(SheetReader *r, Str text) {
    int64_t index;
    if (r->stored == STORED_NUMBER) return add_number(r, text);
    if (r->stored == STORED_BOOLEAN) {
        bool is_true = str_eq(text, STR("1")) || str_eq_nocase(text, STR("true"));
        buf_add_text(&r->csv, is_true ? "true" : "false");
        return is_true || str_eq(text, STR("0")) || str_eq_nocase(text, STR("false"));
    }
    if (r->stored == STORED_SHARED &&
        !(str_to_int(text, &index) && shared_strings_get(&r->book->strings, index, &text)))
        return false;
    buf_add_quoted(&r->csv, text, '"');
    r->row_breaks += count_line_ends(text, &(bool){false});
    return true;
}

/* A formula that gives "" is the usual way to leave a cell blank. One that was never computed is
 * read as its own text, which no column of numbers can take in silence. */
static Err *end_cell(SheetReader *r) {
    if (r->row <= r->options->skip_lines) return NULL;
    bool is_text = r->stored == STORED_TEXT || r->stored == STORED_RESULT;
    Str text = is_text ? buf_str(&r->value.text) : str_trim(buf_str(&r->value.text));
    if (r->formula.len && !text.len && !(is_text && r->has_value)) {
        if (!r->uncomputed_count++) r->first_uncomputed = cell_name(r);
        text = buf_str(&r->formula);
        r->stored = STORED_TEXT;
    }
    if (!text.len && !(r->stored == STORED_TEXT && r->has_value)) return NULL;
    move_to_cell(r);
    if (!add_value(r, text))
        return workbook_damaged("cell %s does not hold what its type says", cell_name(r));
    if (written_bytes(r) - r->record_start <= (int64_t)LIMIT_RECORD_BYTES)
        return r->csv.len >= MIB ? flush(r) : NULL;
    return err_new(E_LIMIT, NO_LOC, "row %" PRId64 " is longer than the limit of 256 MiB", r->row);
}

static Err *end_row(SheetReader *r) {
    if (r->record_count < r->row) return NULL;
    if (r->row_breaks)
        PUSH(r->files->env->arena, r->sheet->tall_rows,
             (TallRow){r->row, r->row + r->extra_lines, r->extra_lines + r->row_breaks});
    r->extra_lines += r->row_breaks;
    r->row_breaks = 0;
    buf_add_char(&r->csv, '\n');
    return NULL;
}

static Err *on_start(void *context, const char *name, const char **attributes) {
    SheetReader *r = context;
    if (!r->is_in_data) r->is_in_data = text_eq(name, "sheetData");
    else if (text_eq(name, "c")) return start_cell(r, attributes);
    else if (text_eq(name, "row")) return start_row(r, xml_attribute(attributes, "r"));
    else if (text_eq(name, "is")) r->value.text.len = 0; /* some writers repeat it in `v` */
    else rich_text_start(&r->value, name);
    return NULL;
}

static Err *on_end(void *context, const char *name, Str text) {
    SheetReader *r = context;
    if (!r->is_in_data) return NULL;
    if (text_eq(name, "c")) return end_cell(r);
    if (text_eq(name, "row")) return end_row(r);
    bool is_value = text_eq(name, "v");
    if (is_value) cell_add_unescaped(&r->value.text, text);
    else if (text_eq(name, "f") && !r->formula.len) buf_format(&r->formula, "=%.*s", STR_ARG(text));
    else if (text_eq(name, "sheetData")) r->is_in_data = false;
    r->has_value |= is_value || text_eq(name, "is");
    return rich_text_end(&r->value, name, text);
}

static void report(const SheetReader *r, const char *key) {
    const ReadSpec *spec = r->files->spec;
    Diag *notices = r->files->env->notices;
    TextList names = r->book->sheet_names;
    if (!r->options->sheet && names.len > 1 && key == r->files->objects.items[0].key)
        diag_note(notices, "%s: %s: read \"%s\", the first of %zu sheets; `sheet` names another",
                  spec->label, key, names.items[0], names.len);
    if (r->uncomputed_count)
        err_hint(diag_warning(notices, W_UNCOMPUTED, spec->config->at,
                              "%s: %s: read %" PRId64 " formula%s with no saved result as text, "
                              "starting at %s",
                              spec->label, key, r->uncomputed_count, plural(r->uncomputed_count),
                              r->first_uncomputed),
                 "open the workbook in a spreadsheet and save it, which stores the results");
}

Err *xlsx_read_sheet(const FileSet *files, const StoreObject *object, const TextOptions *options,
                     Spool *spool, TextInput *out) {
    AUTO(Workbook) book = {0};
    TRY(workbook_open(files, object, options->sheet, &book));
    SheetReader r = {files, options, &book, spool, NEW(files->env->arena, Sheet)};
    r.csv = r.value.text = r.formula = buf_new(&book.arena);
    *out = (TextInput){.spool = spool, .spool_offset = spool->size, .sheet = r.sheet};
    TRY(part_read(&book.package, book.sheet_part, &(XmlHandlers){on_start, on_end}, &r));
    TRY(flush(&r));
    out->size = spool->size - out->spool_offset;
    report(&r, object->key);
    return NULL;
}
