/* connectors/files/text/pass.c: one pass over a part, and what becomes of a bad record. */
#include "base/json.h"
#include "connectors/files/text/csv_tokens.h"
#include "connectors/files/text/reader.h"

#include <inttypes.h>

static void Pass_cleanup(Pass *pass) {
    Arena_cleanup(&pass->arena);
    Arena_cleanup(&pass->scratch);
}

/* From 1 within the part. */
static int64_t line_of(Pass *pass, const char *at) {
    if (at < pass->counted_to) pass->counted_to = pass->text.ptr, pass->counted_lines = 0;
    bool after_cr = pass->counted_to > pass->text.ptr && pass->counted_to[-1] == '\r';
    pass->counted_lines += count_line_ends(str_between(pass->counted_to, at), &after_cr);
    pass->counted_to = at;
    return pass->counted_lines + 1;
}

Err *pass_fail(Pass *pass, const char *at, Err *reason) {
    pass->result.failed_line = line_of(pass, at);
    return reason;
}

void pass_note_oddity(Pass *pass, Oddity kind, const char *at) {
    if (!pass->result.odd_lines[kind]) pass->result.odd_lines[kind] = line_of(pass, at);
}

static Err *set_aside(Pass *pass, Str record, const char *at, const char *reason) {
    TextFile *file = pass->result.file;
    int64_t first_line;
    TRY(parts_first_line(&file->parts, pass->result.index, &first_line));
    JsonWriter w = {.out = &pass->rejects};
    json_begin_object(&w, NULL);
    json_put_text(&w, "file", file->key);
    json_put_int(&w, "line", text_input_line(&file->input, first_line + line_of(pass, at) - 1));
    json_put_text(&w, "reason", reason);
    json_put_value(&w, "record", value_string(record));
    json_end_object(&w);
    buf_add_char(&pass->rejects, '\n');
    pass->result.reject_count++;
    return NULL;
}

Err *pass_refuse(Pass *pass, Str record, const char *at, Err *reason) {
    if (!pass->reader->options->reject_bad_rows) {
        AUTO(Arena) a = {0};
        return pass_fail(
            pass, at,
            err_hint(reason, "%s; `on_bad_rows: reject` sets such rows aside",
                     text_dup(&a, reason->hint ? reason->hint : "correct the record")));
    }
    Err *err = pass->rows ? set_aside(pass, record, at, reason->message) : NULL;
    err_free(reason);
    return err;
}

Err *pass_refuse_row(Pass *pass, Str record, const char *at) {
    const Misfit *misfit = &pass->converter.misfit;
    Err *reason = misfit_error(misfit);
    bool style_is_fixed = misfit->reading->declared && pass->reader->spelling.keeps_to_plain;
    if (pass->reader->sampled && !style_is_fixed && misfit_blames_sample(misfit)) {
        reason->code = E_SAMPLE_MISMATCH;
        return reason;
    }
    /* The rows around it may be misread without a sign, so setting this one aside is no cure. */
    if (reason->code == E_READING_CHANGED) return pass_fail(pass, at, reason);
    vector_reuse_row(pass->rows->children, --pass->rows->item_count);
    return pass_refuse(pass, record, at, reason);
}

bool pass_fill_row(Pass *pass, size_t row) {
    bool keys_vary = !pass->reader->syntax->names_columns_ahead;
    FOR_EACH (filler, pass->result.file->fillers) {
        Vector *column = &pass->rows->children->children[filler->column->position];
        if (keys_vary && !vector_is_null(column, row)) continue; /* the record's own value counts */
        if (keys_vary) vector_reuse_row(column, row);
        if (!convert_cell(&pass->converter, filler->column, filler->cell, column, row))
            return false;
    }
    return true;
}

static Err *read_records(Pass *pass, Window *window) {
    TextFile *file = pass->result.file;
    TRY(parts_read(&file->parts, pass->result.index, window, &pass->text));
    Str text = pass->text;
    pass->counted_to = text.ptr;
    pass->ends_file =
        window_reaches_end(window) && text.ptr + text.len == window->bytes + window->len;
    if (pass->ends_file && text.len && text.ptr[text.len - 1] == END_OF_FILE_MARK)
        window->bytes[window->len - 1] = '\n';
    size_t valid_len = str_valid_utf8_len(text);
    if (valid_len < text.len)
        return pass_fail(pass, text.ptr + valid_len, text_input_not_utf8(&file->input));
    if (pass->rows)
        vector_reserve_items(pass->rows, LESSER(pass->reader->rows_per_part, text.len / 2));
    return pass->reader->syntax->read_part(pass);
}

static Err *store_result(Pass *pass, size_t part, Err *err) {
    TextReader *reader = pass->reader;
    pthread_mutex_lock(&reader->lock);
    pass->result.rejects_offset = reader->rejects.size;
    pass->result.rejects_len = (int64_t)pass->rejects.len;
    if (!err && pass->rejects.len)
        err = spool_add(&reader->rejects, reader->files->env->work_dir, buf_str(&pass->rejects));
    reader->parts.items[part] = pass->result;
    pthread_mutex_unlock(&reader->lock);
    return err;
}

Err *pass_run(TextReader *reader, size_t part, Vector *rows, int64_t *bytes) {
    pthread_mutex_lock(&reader->lock);
    PartResult place = {reader->parts.items[part].file, reader->parts.items[part].index};
    pthread_mutex_unlock(&reader->lock);
    AUTO(Window) window = {0};
    AUTO(Pass) pass = {reader, place, .rows = rows};
    pass.converter.scratch = &pass.scratch;
    pass.rejects = buf_new(&pass.arena);
    Err *err = read_records(&pass, &window);
    *bytes = (int64_t)pass.text.len;
    return store_result(&pass, part, err);
}

/* A JSON array is often one long line. */
static int64_t failed_record(const PartResult *failed) {
    int64_t number = 1;
    for (const PartResult *part = failed - failed->index; part <= failed; part++)
        number += part->record_count;
    return number;
}

Err *pass_locate(TextReader *reader, size_t part, Err *err) {
    const PartResult *failed = &reader->parts.items[part];
    const ReadSpec *spec = reader->files->spec;
    if (err->code == E_CANCELLED) return err;
    if (failed->failed_line) {
        int64_t line;
        err_free(parts_first_line(&failed->file->parts, failed->index, &line));
        line = text_input_line(&failed->file->input, line + failed->failed_line - 1);
        if (reader->syntax->names_columns_ahead || err->code == E_ENCODING)
            err_prefix(err, "%s %" PRId64, text_input_unit(&failed->file->input), line);
        else err_prefix(err, "line %" PRId64 ", record %" PRId64, line, failed_record(failed));
    }
    return err_at(err_prefix(err, "%s: %s", spec->label, failed->file->key), spec->config->at);
}
