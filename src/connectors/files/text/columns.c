/* connectors/files/text/columns.c: the columns of a read, over all its files and folders. */
#include "base/limits.h"
#include "base/suggest.h"
#include "connectors/files/text/csv_layout.h"
#include "connectors/files/text/reader.h"
#include "convert/precedent.h"

static const HiveFolder *folder_named(const TextFile *file, const char *name) {
    FOR_EACH (folder, file->folders)
        if (text_eq_nocase(folder->name, name)) return folder;
    return NULL;
}

static bool is_among(Readings readings, const Reading *reading) {
    FOR_EACH (item, readings)
        if (*item == reading) return true;
    return false;
}

/* `earlier` may be NULL. */
static void add_folder_column(TextReader *reader, const char *name, Precedent *earlier) {
    Arena *a = reader->arena;
    FOR_EACH (known, reader->record->children)
        if (str_eq_nocase((*known)->key, str_of(name))) return;
    TextList values = {0};
    FOR_EACH (file, reader->inputs) {
        const HiveFolder *folder = folder_named(*file, name);
        if (folder && folder->value) PUSH(a, values, folder->value);
    }
    static const Spelling as_printed = {.is_json = true, .keeps_to_plain = true};
    TypeKind type = hive_type_of(values);
    bool has_type = earlier && earlier->has_type;
    if (has_type && type != earlier->kind) type = values.len ? TYPE_VARCHAR : earlier->kind;
    Reading *column = reading_declared(a, &as_printed, &(Column){name, {type}});
    column->is_folder = true;
    column->seen.any_key = has_type || values.len;
    if (earlier) reading_follow(a, column, earlier);
    reading_add_field(a, reader->record, column);
}

static void add_folder_columns(TextReader *reader) {
    const Precedent *earlier = reader->record->precedent;
    if (earlier)
        FOR_EACH (field, earlier->fields)
            if ((*field)->is_folder)
                add_folder_column(reader, str_dup(reader->arena, (*field)->key), *field);
    FOR_EACH (file, reader->inputs)
        FOR_EACH (folder, (*file)->folders) add_folder_column(reader, folder->name, NULL);
}

static Err *missing_column(TextReader *reader, const TextFile *file, const Reading *column) {
    const ReadSpec *spec = reader->files->spec;
    const CsvLayout *layout = file->layout;
    TextList names = {0};
    FOR_EACH (name, layout->names) PUSH(reader->arena, names, name->ptr);
    Err *err = err_new(E_CONTRACT_DRIFT, spec->config->at,
                       "%s: %s has no column \"%s\", which `columns` declares", spec->label,
                       file->key, column->name);
    if (reader->options->header || file->input.sheet) return suggest_hint(err, column->name, names);
    return err_hint(err, "without a header, columns bind by position, and the file has %zu",
                    names.len);
}

/* Files unite by name, so a column may be missing from some of them, but not from all. */
static Err *check_presence(TextReader *reader, const Reading *column) {
    const TextFile *lacking = NULL;
    size_t having_count = 0, lacking_count = 0;
    FOR_EACH (file, reader->inputs) {
        if (!(*file)->columns.len) continue;
        if (is_among((*file)->columns, column) || folder_named(*file, column->name)) having_count++;
        else if (!lacking_count++) lacking = *file;
    }
    if (!lacking || column->is_optional) return NULL;
    if (!having_count && reader->record->declared) return missing_column(reader, lacking, column);
    diag_note(reader->files->env->notices,
              "%s: column %s is NULL for %zu file%s without it, such as %s",
              reader->files->spec->label, str_quote(reader->arena, column->key), lacking_count,
              plural((int64_t)lacking_count), lacking->key);
    return NULL;
}

Err *columns_complete(TextReader *reader) {
    if (!reader->record->declared) add_folder_columns(reader);
    if (!reader->syntax->names_columns_ahead) return NULL;
    FOR_EACH (column, reader->record->children) {
        if (reader->inputs.len > 1 || reader->record->declared || (*column)->precedent)
            TRY(check_presence(reader, *column));
        FOR_EACH (file, reader->inputs) {
            const HiveFolder *folder = folder_named(*file, (*column)->name);
            if (folder && folder->value && !is_among((*file)->columns, *column))
                reading_survey_cell(reader->arena, *column, (Cell){str_of(folder->value)});
        }
    }
    return NULL;
}

static bool is_a_folder(const TextReader *reader, const char *name) {
    FOR_EACH (file, reader->inputs)
        if (folder_named(*file, name)) return true;
    return false;
}

void columns_report_absent(const TextReader *reader) {
    int64_t record_count = 0;
    FOR_EACH (part, reader->parts) record_count += part->record_count;
    if (reader->syntax->names_columns_ahead || !reader->record->declared || !record_count) return;
    FOR_EACH (item, reader->record->children) {
        const Reading *column = *item;
        if (column->seen.any_key || is_a_folder(reader, column->name)) continue;
        diag_note(reader->files->env->notices,
                  "%s: none of the %srecords has the key \"%s\", which `columns` declares; it is "
                  "NULL there",
                  reader->files->spec->label, reader->sampled ? "first " : "", column->name);
    }
}

/* A name that is no column may be an alias, or the whole row. To reject a row, every cell of it
 * must be checked, or the rows of a source would depend on who reads it. */
static bool can_prune(const TextReader *reader) {
    TextList wanted = reader->files->spec->columns;
    Map by_name = {.ignore_case = true};
    FOR_EACH (column, reader->record->children)
        if (wanted.len && !column_is_void(*column))
            map_put(reader->arena, &by_name, str_of((*column)->name), *column);
    FOR_EACH (name, wanted)
        if (!map_get(&by_name, str_of(*name))) return false;
    return wanted.len && !reader->options->reject_bad_rows;
}

static bool is_wanted(const TextReader *reader, const Reading *column) {
    FOR_EACH (name, reader->files->spec->columns)
        if (text_eq_nocase(*name, column->name)) return true;
    return false;
}

static void choose_fillers(TextReader *reader, TextFile *file, size_t read_count) {
    bool *is_in_records = NEW_ARRAY(reader->arena, bool, read_count);
    FOR_EACH (column, file->columns)
        if (*column && (*column)->position != NOT_READ) is_in_records[(*column)->position] = true;
    file->fillers.len = 0;
    FOR_EACH (column, reader->record->children) {
        if ((*column)->position == NOT_READ || is_in_records[(*column)->position]) continue;
        const HiveFolder *folder = folder_named(file, (*column)->name);
        Filler filler = {*column, {STR("")}};
        if (folder && folder->value) filler.cell = (Cell){str_of(folder->value), !*folder->value};
        if (folder || reader->syntax->names_columns_ahead)
            PUSH(reader->arena, file->fillers, filler);
    }
}

Err *columns_too_many(void) {
    return err_hint(err_new(E_LIMIT, NO_LOC,
                            "the input is past the limit of 20,000 columns, nested ones included"),
                    "declare the `columns` to read, with `json` for an object of many keys");
}

static size_t count_fields(Columns columns) {
    size_t count = columns.len;
    FOR_EACH (column, columns) count += count_fields(column->type.children);
    return count;
}

Err *columns_check_count(Columns columns) {
    return count_fields(columns) > LIMIT_COLUMNS ? columns_too_many() : NULL;
}

Columns columns_choose(TextReader *reader) {
    bool prunes = can_prune(reader);
    Columns chosen = {0};
    for (int from_folders = 0; from_folders <= 1; from_folders++)
        FOR_EACH (item, reader->record->children) {
            Reading *column = *item;
            if (column->is_folder != from_folders) continue;
            bool is_dropped = column_is_void(column) || (prunes && !is_wanted(reader, column));
            column->position = is_dropped ? NOT_READ : (int)chosen.len;
            if (column->position != NOT_READ)
                PUSH(reader->arena, chosen, (Column){column->name, column->type, column->redact});
        }
    reader->record->ignores_other_keys = prunes || reader->record->declared;
    FOR_EACH (file, reader->inputs) choose_fillers(reader, *file, chosen.len);
    return chosen;
}
