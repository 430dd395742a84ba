/* connectors/files/text/json.c: JSON files as rows of a read: objects one after another, on a
 * line each or not, or one array of objects. */
#include "base/json.h"
#include "base/limits.h"
#include "connectors/files/text/reader.h"

enum { HEAD_BYTES = 4096 };

typedef struct {
    bool is_array;
} JsonLayout;

/* No string holds a line break, and only between two records does `{` follow `}`. */
static const char *find_next_object(const void *dialect, Str text, const char *from) {
    (void)dialect;
    const char *end = text.ptr + text.len;
    for (const char *at = from; (at = memchr(at, '{', (size_t)(end - at))); at++) {
        const char *before = at;
        bool on_new_line = false;
        for (; before > text.ptr && is_space(before[-1]); before--)
            on_new_line |= before[-1] == '\n' || before[-1] == '\r';
        if (on_new_line && before > text.ptr && before[-1] == '}') return at;
    }
    return NULL;
}

static const char *skip_string(const char *at, const char *end) {
    while (++at < end && *at != '"') at += *at == '\\';
    return at;
}

static const char *find_next_item(const void *dialect, Str text, const char *from) {
    (void)dialect;
    const char *end = text.ptr + text.len;
    int64_t depth = 0;
    for (const char *at = text.ptr; at + 1 < end && depth >= 0; at++) {
        if (*at == '"') at = skip_string(at, end);
        else if (*at == '{' || *at == '[') depth++;
        else if (*at == '}' || *at == ']') depth--;
        else if (*at == ',' && !depth && at + 1 >= from) return at + 1;
    }
    return NULL;
}

static Err *wrong_layout(bool is_array) {
    return err_hint(err_new(E_BAD_RECORD, NO_LOC, "the file %s an array, and `layout` is %s",
                            is_array ? "is" : "does not start with", is_array ? "ndjson" : "array"),
                    "set `layout: %s`, or leave it out", is_array ? "array" : "ndjson");
}

static Err *open_file(TextReader *reader, TextFile *file) {
    AUTO(Window) window = {&file->input};
    Str text = {0};
    while (!text.len && (!window.bytes || !window_reaches_end(&window))) {
        if (window.len > LIMIT_RECORD_BYTES)
            return err_new(E_LIMIT, NO_LOC, "no record starts within the limit of 256 MiB");
        TRY(window_extend(&window,
                          (int64_t)LESSER(window.len * 2, LIMIT_RECORD_BYTES) + HEAD_BYTES));
        text = str_trim(str_skip_bom(window_text(&window)));
    }
    if (memchr(text.ptr, '\0', LESSER(text.len, 4)))
        return err_prefix(text_input_not_utf8(&file->input), "line 1");
    TRY(refuse_what_is_no_data(text));
    JsonLayout *layout = file->layout = NEW(reader->arena, JsonLayout);
    layout->is_array = str_starts_with(text, STR("["));
    const char *declared = reader->options->layout;
    if (declared && text.len && text_eq(declared, "array") != layout->is_array)
        return wrong_layout(layout->is_array);
    if (layout->is_array && text.ptr + 1 - window.bytes == file->input.size)
        return err_new(E_BAD_RECORD, NO_LOC, "the file ends right after its opening bracket");
    Str before = str_between(window.bytes, text.ptr + layout->is_array);
    parts_init(reader->arena, &file->parts, &file->input, (int64_t)before.len,
               1 + count_line_ends(before, &(bool){false}),
               layout->is_array ? find_next_item : find_next_object, NULL);
    return NULL;
}

static Err *invalid(const JsonReader *json) {
    Err *err =
        err_new(json->too_deep ? E_LIMIT : E_BAD_RECORD, NO_LOC, "invalid JSON: %s", json->problem);
    return err_hint(err, json->at < json->end ? "correct the record"
                                              : "check whether the file was cut short");
}

static Err *survey_record(Pass *pass, Value value, Str text) {
    Reading *record = pass->reader->record;
    bool fits = record->declared || value.len <= LIMIT_COLUMNS;
    if (fits) reading_survey_value(pass->reader->arena, record, value);
    if (fits && record->children.len <= LIMIT_COLUMNS) return NULL;
    return pass_fail(pass, text.ptr, columns_too_many());
}

static Err *read_record(Pass *pass, Value value, Str text) {
    Reading *record = pass->reader->record;
    if (value.kind != V_OBJECT)
        return pass_refuse(pass, text, text.ptr,
                           err_hint(err_new(E_BAD_RECORD, NO_LOC, "the record is not an object"),
                                    "write each row as an object, as in {\"id\": 1}"));
    if (!pass->rows) return survey_record(pass, value, text);
    size_t row = pass_add_row(pass);
    if (convert_value(&pass->converter, record, value, pass->rows->children, row) &&
        pass_fill_row(pass, row))
        return NULL;
    return pass_refuse_row(pass, text, text.ptr);
}

/* The next line that is not the inside or the end of an indented record. */
static const char *find_line_to_resume(const char *at, const char *end) {
    for (; at + 1 < end; at++)
        if ((*at == '\n' || *at == '\r') && !is_space(at[1]) && at[1] != '}' && at[1] != ']')
            return at + 1;
    return end;
}

static Err *read_objects(Pass *pass, JsonReader *json) {
    for (json_reader_skip_gap(json); json->at < json->end; json_reader_skip_gap(json)) {
        const char *start = json->at;
        Value value;
        if (json_reader_next(&pass->scratch, json, &value) && value.kind == V_OBJECT) {
            TRY(read_record(pass, value, str_between(start, json->at)));
        } else {
            const char *resume = find_line_to_resume(start, json->end);
            Str text = str_trim(str_between(start, resume));
            /* A record that was cut short seems to fail on the line after it. */
            const char *at = LESSER(json->at, text.ptr + text.len);
            TRY(json->problem ? pass_refuse(pass, text, at, invalid(json))
                              : read_record(pass, value, text));
            json->at = resume;
            json->problem = NULL;
        }
        pass->result.record_count++;
        arena_reset(&pass->scratch);
    }
    return NULL;
}

static Err *broken_array(Pass *pass, JsonReader *json, const char *problem) {
    if (problem) json->problem = problem;
    return pass_fail(pass, json->at, invalid(json));
}

static bool take(JsonReader *json, char c) {
    json_reader_skip_space(json);
    if (json->at == json->end || *json->at != c) return false;
    json->at++;
    return true;
}

/* Each item has its comma behind it. A broken array has no line to resume at, so it fails. */
static Err *read_items(Pass *pass, JsonReader *json) {
    bool is_closed = pass->result.index == 0 && take(json, ']');
    for (json_reader_skip_space(json); !is_closed && json->at < json->end;
         json_reader_skip_space(json)) {
        const char *start = json->at;
        Value value;
        if (*start == ']') return broken_array(pass, json, "a comma follows the last item");
        if (!json_reader_next(&pass->scratch, json, &value)) return broken_array(pass, json, NULL);
        TRY(read_record(pass, value, str_between(start, json->at)));
        pass->result.record_count++;
        arena_reset(&pass->scratch);
        is_closed = take(json, ']');
        if (!is_closed && !take(json, ',') && json->at < json->end)
            return broken_array(pass, json, "expected ',' or ']'");
    }
    json_reader_skip_space(json);
    if (json->at < json->end) return broken_array(pass, json, "more text follows the array");
    if (!is_closed && pass->ends_file && pass->text.len)
        return broken_array(pass, json, "the array is not closed");
    return NULL;
}

static Err *read_part(Pass *pass) {
    const JsonLayout *layout = pass->result.file->layout;
    AUTO(JsonReader) json = json_reader_new(pass->text);
    return layout->is_array ? read_items(pass, &json) : read_objects(pass, &json);
}

const TextSyntax json_syntax = {open_file, read_part};
