/* connectors/files/text/reader.c: from a set of text files to a relation. */
#include "connectors/files/text/reader.h"

#include "connectors/files/xlsx/xlsx.h"
#include "convert/precedent.h"

#include <inttypes.h>

enum { SAMPLE_BYTES = 512 * 1024 };

static Err *open_file(TextReader *reader, const StoreObject *object) {
    Arena *a = reader->arena;
    TextFile *file = NEW(a, TextFile);
    *file = (TextFile){.key = object->key, .folders = hive_folders_of(a, object->key)};
    TRY(reader->format == TEXT_XLSX
            ? xlsx_read_sheet(reader->files, object, reader->options, &reader->decoded,
                              &file->input)
            : text_input_open(reader->files, object, reader->options->encoding, &reader->decoded,
                              &file->input));
    TRY(reader->syntax->open_file(reader, file));
    PUSH(a, reader->inputs, file);
    for (size_t i = 0; i < file->parts.count; i++) PUSH(a, reader->parts, (PartResult){file, i});
    return NULL;
}

static Err *check_cancelled(const TextReader *reader) {
    if (!atomic_load(reader->files->env->cancelled)) return NULL;
    return err_new(E_CANCELLED, NO_LOC, "the run was cancelled");
}

static Err *open_files(TextReader *reader) {
    const ReadSpec *spec = reader->files->spec;
    FOR_EACH (object, reader->files->objects) {
        TRY(check_cancelled(reader));
        TRY(err_prefix(open_file(reader, object), "%s: %s", spec->label, object->key));
    }
    return columns_complete(reader);
}

typedef struct {
    size_t next_part;
    int64_t bytes, records;
} Survey;

static Err *survey_until(TextReader *reader, Survey *survey, int64_t enough_bytes) {
    for (; survey->next_part < reader->parts.len; survey->next_part++) {
        if (survey->bytes >= enough_bytes) break;
        int64_t bytes;
        TRY(check_cancelled(reader));
        Err *err = pass_run(reader, survey->next_part, NULL, &bytes);
        if (err) return pass_locate(reader, survey->next_part, err);
        size_t records = (size_t)reader->parts.items[survey->next_part].record_count;
        reader->rows_per_part = GREATER(reader->rows_per_part, records);
        survey->records += (int64_t)records;
        survey->bytes += bytes;
    }
    reader->sampled = survey->next_part < reader->parts.len;
    reading_conclude(reader->arena, reader->record);
    return NULL;
}

static Err *no_columns(const TextReader *reader) {
    return err_hint(err_new(E_NO_INPUT, NO_LOC, "%s: %s is empty, so its columns are unknown",
                            reader->files->spec->label, reader->inputs.items[0]->key),
                    "declare `columns` to read an empty file as no rows");
}

static Err *infer_columns(TextReader *reader, ScanSource *source) {
    Survey survey = {0};
    TRY(survey_until(reader, &survey,
                     reader->files->spec->infer_from_all ? INT64_MAX : SAMPLE_BYTES));
    source->columns = columns_choose(reader);
    if (reader->sampled && (reading_is_in_doubt(reader->record) || !source->columns.len)) {
        TRY(survey_until(reader, &survey, INT64_MAX));
        source->columns = columns_choose(reader);
    }
    TRY(err_prefix(columns_check_count(source->columns), "%s", reader->files->spec->label));
    FOR_EACH (file, reader->inputs)
        source->total_bytes += (*file)->input.size - (*file)->parts.cuts[0];
    source->estimated_rows = (int64_t)((double)survey.records / (double)GREATER(survey.bytes, 1) *
                                       (double)source->total_bytes);
    return source->columns.len ? NULL : no_columns(reader);
}

static Err *scan_part(void *reader, size_t part, Batch *batch) {
    return pass_run(reader, part, batch->rows, &batch->bytes);
}

static Err *locate(void *reader, size_t part, Err *err) {
    return pass_locate(reader, part, err);
}

/* Only now is it certain that the readings hold for every row. */
static Err *finish(void *context) {
    TextReader *reader = context;
    const ReadSpec *spec = reader->files->spec;
    Diag *notices = reader->files->env->notices;
    int64_t blank_count = 0;
    FOR_EACH (part, reader->parts) blank_count += part->blank_count;
    if (blank_count)
        diag_note(notices, "%s: skipped %" PRId64 " blank row%s", spec->label, blank_count,
                  plural(blank_count));
    TRY(oddities_report(reader));
    columns_report_absent(reader);
    reading_report(notices, spec->label, spec->config->at, reader->record);
    return rejects_publish(reader);
}

static TextReader *reader_new(const FileSet *files, TextFormat format, const TextOptions *options) {
    Arena *a = files->env->arena;
    TextReader *reader = NEW(a, TextReader);
    *reader = (TextReader){
        .files = files,
        .options = options,
        .format = format,
        .syntax = format == TEXT_JSON ? &json_syntax : &csv_syntax,
        .arena = a,
        .spelling = {options->decimal, options->thousands, options->date_format,
                     options->timestamp_format, options->null_text, .is_json = format == TEXT_JSON,
                     .keeps_to_plain = options->reject_bad_rows,
                     .sets_precedent = files->spec->cursor != NULL},
        .decoded = SPOOL_EMPTY,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .rejects = SPOOL_EMPTY,
    };
    Column contract = {"record", {.kind = TYPE_STRUCT, .children = files->spec->config->columns}};
    reader->record = contract.type.children.len ? reading_declared(a, &reader->spelling, &contract)
                                                : reading_new(a, &reader->spelling, STR("record"));
    reader->record->by_key.ignore_case |= reader->syntax->names_columns_ahead;
    return reader;
}

static Err *follow_earlier_runs(TextReader *reader) {
    const ReadSpec *spec = reader->files->spec;
    if (!spec->readings.kind) return NULL;
    Precedent *precedent;
    TRY(err_prefix(precedent_parse(reader->arena, spec->readings, &reader->spelling, &precedent),
                   "%s", spec->label));
    reading_follow(reader->arena, reader->record, precedent);
    return NULL;
}

Err *text_reader_open(const FileSet *files, TextFormat format, const TextOptions *options,
                      TextReader **opened, Relation *out) {
    TextReader *reader = *opened = reader_new(files, format, options);
    ScanSource source = {.cancelled = files->env->cancelled,
                         .context = reader,
                         .read_part = scan_part,
                         .locate = locate,
                         .finish = finish};
    TRY(follow_earlier_runs(reader));
    TRY(err_at(open_files(reader), files->spec->config->at));
    TRY(err_at(infer_columns(reader, &source), files->spec->config->at));
    source.part_count = reader->parts.len;
    out->sampled = reader->sampled;
    if (reader->spelling.sets_precedent)
        out->readings = precedent_to_json(
            reader->arena, precedent_of(reader->arena, reader->record), &reader->spelling);
    return scan_open(reader->arena, files->env->scans, files->env->session, &source, &out->scan,
                     &out->query);
}

void text_reader_close(TextReader *reader) {
    if (!reader) return;
    File_cleanup(&reader->decoded.file);
    File_cleanup(&reader->rejects.file);
}
