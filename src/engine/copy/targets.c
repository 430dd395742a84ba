/* engine/copy/targets.c: where a table of a copy goes, and how it is written. */
#include "connectors/files/format.h"
#include "engine/copy/tables.h"

static const char *fill(Arena *a, const char *pattern, const char *name) {
    Buf out = buf_new(a);
    for (; *pattern; pattern++) buf_add(&out, *pattern == '*' ? str_of(name) : (Str){pattern, 1});
    return buf_text(&out);
}

static Err *check_named_file(Arena *a, const char *file, const CopyRequest *request) {
    Format format = format_of_path(file);
    if (format == FORMAT_UNKNOWN ||
        ((format == FORMAT_PARQUET || format == FORMAT_XLSX) && compression_of_path(file)))
        return err_hint(
            COPY_ERROR("the extension of %s names no format", str_quote(a, str_of(file))),
            "use .parquet, .csv, .tsv, .json, .jsonl or .xlsx, or end a folder with /");
    if (request->cursor || request->keys ||
        (request->strategy && !text_eq(request->strategy, "replace")))
        return err_hint(COPY_ERROR("the file %s can only be replaced", str_quote(a, str_of(file))),
                        "append to a folder, as in out/, or merge into a table");
    return NULL;
}

static Err *assign_named_file(Arena *a, const Side *target, const CopyRequest *request,
                              CopyTable *table) {
    TRY(check_named_file(a, target->path, request));
    const char *file = fill(a, target->path, escape_for_file(a, table->name));
    Compression compression = compression_of_path(file);
    table->target_entity = escape_for_entity(a, file);
    set_text(a, table->write, "strategy", "replace");
    set_text(a, table->write, "path", ".");
    set_text(a, table->write, "file_name", file);
    set_text(a, table->write, "format", format_name(format_of_path(file)));
    if (compression) set_text(a, table->write, "compression", compression_name(compression));
    const char *plain = compression ? str_dup(a, str_between(file, strrchr(file, '.'))) : file;
    if (text_eq_nocase(strrchr(plain, '.'), ".json")) set_text(a, table->write, "layout", "array");
    return NULL;
}

static Err *name_entity(Arena *a, const Side *target, const char *name, const char **out) {
    SideName pattern;
    TRY(side_name_parse(a, target, target->entity, &pattern));
    const char *table = fill(a, pattern.table, name);
    if (!pattern.is_pattern) *out = target->entity;
    else if (side_connector(target)->list) *out = entity_name_of(a, pattern.schema, table);
    else *out = escape_for_entity(a, table);
    return NULL;
}

static Err *assign_place(Arena *a, const Side *target, const CopyRequest *request,
                         CopyTable *table) {
    table->write = doc_new(a, DOC_MAP, NO_LOC);
    if (!target->path) {
        TRY(name_entity(a, target, table->name, &table->target_entity));
        table->write = side_declared_block(a, target, table->target_entity);
        return NULL;
    }
    if (!text_eq(target->path, ".")) return assign_named_file(a, target, request, table);
    table->target_entity = escape_for_entity(a, table->name);
    return NULL;
}

/* The flags overrule what connections.yml says of a project's own writes. */
Err *target_assign(Arena *a, const Side *target, const CopyRequest *request, CopyTable *table) {
    TRY(assign_place(a, target, request, table));
    Doc *write = table->write;
    const char *strategy = request->strategy ? request->strategy : request->keys ? "merge" : NULL;
    if (strategy && !text_eq(strategy, get_text(write, "strategy"))) {
        doc_remove(write, "keys");
        doc_remove(write, "duplicates");
        doc_remove(write, "order_by");
        set_text(a, write, "strategy", strategy);
    }
    if (request->keys) doc_put(a, write, "keys", NO_LOC, list_of_names(a, request->keys));
    doc_remove(write, "on_delete");
    doc_remove(write, "delivery");
    if (!request->cursor || text_eq(get_text(write, "strategy"), "merge")) return NULL;
    if (text_eq(get_text(write, "strategy"), "replace"))
        return err_hint(COPY_ERROR("--cursor reads only new rows, so a replace would lose the old"),
                        "use --strategy append or --strategy merge");
    doc_remove(write, "duplicates");
    set_text(a, write, "delivery", "exactly_once");
    return NULL;
}
