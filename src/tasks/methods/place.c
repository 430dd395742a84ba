/* tasks/methods/place.c: from a file of connections and a method's arguments to a connector's
 * specs. */
#include "tasks/methods/place.h"

#include "config/block.h"
#include "config/overlay.h"
#include "config/substitute.h"
#include "connectors/files/format.h"
#include "tasks/task.h"

const char *const folder_formats[] = {"csv", "json", "parquet", NULL};

const char *folder_connector(const char *type) {
    return text_list_has(text_list_of(folder_formats), type) ? "localfiles" : type;
}

static Doc *copy_of(Arena *a, const Doc *map, Loc at) {
    Doc *copy = doc_new(a, DOC_MAP, map ? map->at : at);
    if (map && map->kind == DOC_MAP)
        FOR_EACH (entry, map->entries) PUSH(a, copy->entries, *entry);
    return copy;
}

static void rename_key(Doc *map, const char *from, const char *to) {
    DocEntry *entry = doc_find(map, from);
    if (entry && !doc_find(map, to)) entry->key = to;
}

static void read_as_folder(Arena *a, Diag *diag, Place *place, Doc *block) {
    const DocEntry *type = doc_find(block, "connector");
    place->format = place->type;
    doc_put(a, block, "connector", type->key_at,
            doc_new_text(a, folder_connector(place->type), type->key_at));
    rename_key(block, "path", "root");
    const DocEntry *root = doc_find(block, "root");
    if (!block_given(block, "root"))
        err_hint(diag_error(diag, E_SLOT, root ? root->key_at : block->at,
                            "a %s connection needs a \"path\"", place->format),
                 "name the folder of its files, or . for this one");
}

const Place *place_bind(Arena *a, Diag *diag, Catalog *catalog, const DocEntry *entry) {
    size_t errors_before = diag->error_count;
    Place *place = NEW(a, Place);
    Substitution substitution = {a, diag, .secret = true};
    AUTO(Diag) findings = {0};
    Doc *block = substitute_env(&substitution, entry->value);
    if (block->kind == DOC_MAP) block = copy_of(a, block, entry->key_at);
    rename_key(block, "type", "connector");
    const Doc *type = doc_get(block, "connector");
    place->type = type ? type->text : "";
    if (!text_eq(folder_connector(place->type), place->type))
        read_as_folder(a, &findings, place, block);
    place->connection =
        connection_decode(a, &findings, &(DocEntry){entry->key, entry->key_at, block});
    place->endpoint.connection = &place->connection;
    if (!findings.error_count) endpoint_bind(a, &findings, catalog, &place->endpoint);
    substitute_pass_findings(&substitution, &findings);
    return diag->error_count == errors_before ? place : NULL;
}

Doc *place_options_of(Arena *a, Value args, const char *const *taken, Loc at) {
    Doc *options = doc_new(a, DOC_MAP, at);
    for (size_t i = 0; args.kind == V_OBJECT && i < args.len; i++) {
        const char *key = str_dup(a, args.members[i].key);
        if (!text_list_has(text_list_of(taken), key))
            doc_put(a, options, key, at, doc_from_value(a, args.members[i].value, at));
    }
    return options;
}

/* How a project resumes, and what it does with deletes, says nothing about a task. */
static Doc *over_entity(Arena *a, const Place *place, const char *resource, const char *direction,
                        Doc *options) {
    const Doc *entity = doc_get(place->connection.entities_block, resource);
    Doc *block = copy_of(a, doc_get(entity, direction), options->at);
    doc_remove(block, "sync");
    doc_remove(block, "keys");
    for (const char *const *name = project_write_options; *name; name++) doc_remove(block, *name);
    return overlay(a, block, options, 1);
}

static void put_default(Arena *a, Doc *block, const char *key, const char *text) {
    if (!block_given(block, key))
        doc_put(a, block, key, block->at, doc_new_text(a, text, block->at));
}

/* The name may come from an item, so it never leads out of the folder. */
static Err *file_in_folder(Arena *a, const Place *place, const char *resource, const char **out) {
    const char *ending = text_format(a, ".%s", place->format);
    *out = path_normalize(a, strstr(path_name(resource), ending)
                                 ? resource
                                 : text_format(a, "%s%s", resource, ending));
    if (**out != '/' && !str_starts_with(str_of(*out), STR("../"))) return NULL;
    return err_hint(err_new(E_PATH_ESCAPES, NO_LOC, "the resource %s leads out of the folder",
                            str_quote(a, str_of(resource))),
                    "give it a plain name");
}

static const char *label_of(Arena *a, const Place *place, const char *resource) {
    return text_format(a, "%s.%s", place->connection.name, resource);
}

Err *place_read_spec(Arena *a, const Place *place, const char *resource, Doc *options,
                     ReadSpec *out) {
    AUTO(Diag) diag = {0};
    ReadConfig *config = NEW(a, ReadConfig);
    *out = (ReadSpec){label_of(a, place, resource), resource, config};
    if (doc_find(options, "sync"))
        return err_hint(err_new(E_STEP, NO_LOC, "\"sync\" is for projects"),
                        "give the step a `cursor`");
    Doc *block = over_entity(a, place, resource, "read", options);
    if (place->format) {
        const char *file;
        TRY(file_in_folder(a, place, resource, &file));
        put_default(a, block, "path", file);
        put_default(a, block, "format", place->format);
    }
    read_config_decode(a, &diag, out->label, block, options->at, config);
    if (!diag.error_count) endpoint_bind_read(a, &diag, &place->endpoint, out);
    return diag_first_error(&diag);
}

static Err *aim_at_folder(Arena *a, const Place *place, const char *resource, Doc *block) {
    const char *file;
    TRY(file_in_folder(a, place, resource, &file));
    put_default(a, block, "format", place->format);
    put_default(a, block, "strategy", "replace");
    if (block_given(block, "partition_by")) return NULL;
    put_default(a, block, "path", path_parent(a, file));
    Compression compression = compression_of_path(file);
    if (compression) put_default(a, block, "compression", compression_name(compression));
    if (text_eq(doc_get(block, "strategy")->text, "replace") &&
        (compression || !block_given(block, "compression")))
        put_default(a, block, "file_name", path_name(file));
    return NULL;
}

Err *place_write_spec(Arena *a, const Place *place, const char *resource, Doc *options,
                      WriteSpec *out) {
    AUTO(Diag) diag = {0};
    WriteConfig *config = NEW(a, WriteConfig);
    *out = (WriteSpec){label_of(a, place, resource), resource, config};
    for (const char *const *name = project_write_options; *name; name++)
        if (doc_find(options, *name))
            return err_hint(
                err_new(E_STEP, NO_LOC, "\"%s\" is for projects", *name),
                "remove it; a task chooses its rows with `sort`, `dedupe` and `cursor`");
    Doc *block = over_entity(a, place, resource, "write", options);
    if (place->format) TRY(aim_at_folder(a, place, resource, block));
    write_config_decode(a, &diag, out->label, block, options->at, config);
    if (!diag.error_count) endpoint_bind_write(a, &diag, &place->endpoint, out);
    return diag_first_error(&diag);
}
