/* connectors/files/write.c: a file write, from naming its files to publishing them. */
#include "base/fault.h"
#include "base/id.h"
#include "base/map.h"
#include "connectors/files/blank_rows.h"
#include "connectors/files/encode.h"
#include "connectors/files/format.h"
#include "connectors/files/parts.h"
#include "connectors/files/tokens.h"
#include "connectors/target.h"
#include "io/fs.h"

#include <ctype.h>
#include <inttypes.h>

enum { APPEND_ID_DIGITS = 32 };

static const char *compression_suffix(const FileWriteOptions *options) {
    if (!options->compression || text_eq(options->format, "parquet")) return "";
    if (text_eq(options->compression, "gzip")) return ".gz";
    return text_eq(options->compression, "zstd") ? ".zst" : "";
}

/* Up to and with the dot. An exactly-once append commits its id as part of the name. */
static const char *file_stem_of(Arena *a, const WriteSpec *spec) {
    Buf name = buf_new(a);
    for (const char *c = spec->entity; *c; c++) {
        if (*c == '/') buf_add_text(&name, "%2F");
        else buf_add_char(&name, *c);
    }
    if (spec->config->strategy == STRATEGY_APPEND)
        buf_format(&name, "-%s",
                   spec->commit_id ? spec->commit_id : id_random(a, APPEND_ID_DIGITS));
    buf_add_char(&name, '.');
    return buf_text(&name);
}

static const char *file_name_of(Arena *a, const WriteSpec *spec, const char *stem) {
    const FileWriteOptions *options = spec->options;
    if (options->file_name) return options->file_name;
    return text_format(a, "%s%s%s", stem, options->format, compression_suffix(options));
}

static const char *folder_of(FileLink *link, const WriteSpec *spec) {
    const FileWriteOptions *options = spec->options;
    return link_key_of(link, options->path ? options->path : spec->entity);
}

/* The folder that holds all of the write's files. */
static const char *top_folder(const FileWrite *write) {
    return write->dated ? tokens_folder(write->env->arena, write->path) : write->path;
}

static Err *begin_write(FileLink *link, const WriteSpec *spec, FileWrite *write) {
    Arena *a = link->env.arena;
    const FileWriteOptions *options = spec->options;
    int tokens = 0;
    if (options->path) TRY(tokens_check(options->path, &tokens));
    const char *stem = file_stem_of(a, spec);
    *write = (FileWrite){
        .env = &link->env,
        .store = link->store,
        .spec = arena_copy(a, spec, sizeof *spec),
        .path = folder_of(link, spec),
        .stem = stem,
        .file_name = file_name_of(a, spec, stem),
        .dated = tokens > 0,
        .clears_stale = spec->is_replay ||
                        (options->partition_by && spec->config->strategy == STRATEGY_REPLACE),
    };
    const StoreOps *ops = link->store->ops;
    return spec->on_cluster
               ? ops->sharing->drafts_open(a, link->store, top_folder(write),
                                           &write->cluster_drafts)
               : ops->drafts_open(a, link->store, top_folder(write), &write->drafts_url);
}

void file_write_close(const FileWrite *write) {
    Store *store = write->store;
    if (write->drafts_url) store->ops->drafts_close(store, write->drafts_url);
    else
        err_free(
            store->ops->sharing->remove_folder(store, write->cluster_drafts)); /* swept later */
}

static Err *write_one_file(FileWrite *write, FileColumns columns, const Sql *from, int64_t *rows) {
    Encoding encoding;
    TRY(encoding_choose(write->env->arena, write->spec->options, columns, &encoding));
    encoding.may_be_large = write->spec->may_be_large;
    return encoding_write(write, &encoding, from, write->path, rows);
}

static Err *write_drafts(FileWrite *write, const Sql *query, int64_t *rows) {
    const FileWriteOptions *options = write->spec->options;
    FileColumns columns = {0};
    Input input;
    TRY(input_of_write(write->env, write->spec, query, &input));
    FOR_EACH (column, input.columns) {
        PUSH(write->env->arena, columns.fields, (ShapeField){column->name, column->shape});
        PUSH(write->env->arena, columns.values, column->value);
    }
    if (input.cluster)
        return options->partition_by ? partitions_write_on_cluster(write, columns, input.from, rows)
                                     : parts_write(write, rows);
    TRY(blank_rows_begin(write));
    TRY(options->partition_by ? partitions_write(write, columns, input.from, rows)
                              : write_one_file(write, columns, input.from, rows));
    return blank_rows_report(write);
}

static bool lands_in_parts(const WriteSpec *spec) {
    return spec->commit_id && ((const FileWriteOptions *)spec->options)->partition_by;
}

static const char *counted_stem_of(Arena *a, const FileWrite *write) {
    return text_format(a, "%s%" PRId64 ".", write->stem, write->rows);
}

/* The count of all the write's rows tells a replay whether it has the same ones. */
static void put_count_in_names(FileWrite *write) {
    Arena *a = write->env->arena;
    const char *name =
        text_format(a, "%s%s", counted_stem_of(a, write), write->file_name + strlen(write->stem));
    FOR_EACH (draft, write->drafts) draft->key = path_join(a, path_parent(a, draft->key), name);
}

/* An SQL error may belong to a node that is fused into this one, so it gets no label here. */
static Err *label_error(const WriteSpec *spec, Err *err) {
    if (!err || err->code == E_NODE || err->code == E_CANCELLED) return err;
    return err_at(err_prefix(err, "%s", spec->label), spec->config->at);
}

static Err *hand_over_if_needed(FileLink *link, const WriteSpec **spec, const Sql **query) {
    const ClusterRows *rows = (*spec)->on_cluster;
    const char *obstacle = rows ? partitions_cluster_obstacle(link->env.arena, *spec) : NULL;
    if (!obstacle) return NULL;
    WriteSpec *own = arena_copy(link->env.arena, *spec, sizeof *own);
    own->on_cluster = NULL;
    *spec = own;
    return cluster_hand_over(rows, link->env.notices, own->label, obstacle, query);
}

const char *files_why_not_written(const WriteSpec *spec) {
    const FileWriteOptions *options = spec->options;
    if (format_named(options->format) != FORMAT_PARQUET) return NOT_PARQUET;
    if (text_eq(parquet_cluster_codec(options), "brotli")) return "Spark has no brotli";
    return options->file_name && !options->partition_by ? "`file_name` asks for one file" : NULL;
}

Err *files_write(Link *opened, const WriteSpec *spec, const Sql *query, int64_t *rows) {
    FileLink *link = (FileLink *)opened;
    FileWrite *write = NEW(link->env.arena, FileWrite);
    *rows = 0;
    TRY(label_error(spec, hand_over_if_needed(link, &spec, &query)));
    TRY(label_error(spec, begin_write(link, spec, write)));
    Err *err = write_drafts(write, query, rows);
    write->rows = *rows;
    if (lands_in_parts(spec)) put_count_in_names(write);
    if (!*rows && spec->skips_if_empty) write->drafts.len = 0;
    if (err) file_write_close(write);
    else PUSH(link->env.arena, link->writes, write);
    return label_error(spec, err);
}

/* Whether an earlier run of this write could have made `key`, with whatever `partition_by`. */
static bool is_own_file(Arena *a, const FileWrite *write, const char *key) {
    if (write->spec->commit_id) /* no other write has the id, whatever the format was then */
        return str_starts_with(str_of(path_name(key)), str_of(write->stem));
    if (!text_eq(path_name(key), write->file_name) && !parts_is_name(write->stem, path_name(key)))
        return false;
    if (write->dated) return tokens_match(write->path, path_parent(a, key));
    const char *part = key + strlen(write->path);
    for (const char *slash; (slash = strchr(part, '/')); part = slash + 1)
        if (slash != part && !memchr(part, '=', (size_t)(slash - part))) return false;
    return true;
}

static Err *remove_stale_files(Store *store, const FileWrite *write) {
    AUTO(Arena) a = {0};
    Map fresh = {0};
    FOR_EACH (draft, write->drafts) map_put(&a, &fresh, str_of(draft->key), draft);
    const char *top = top_folder(write);
    StoreObjects objects;
    TRY(store->ops->list(&a, store, top, 0, &objects));
    FOR_EACH (object, objects) {
        if (map_get(&fresh, str_of(object->key)) || !is_own_file(&a, write, object->key)) continue;
        TRY(store->ops->remove(store, object->key));
        char *folder = text_dup(&a, object->key);
        for (char *slash; (slash = strrchr(folder, '/')) && slash > folder + strlen(top);) {
            *slash = '\0';
            store->ops->prune(store, folder);
        }
    }
    return NULL;
}

/* The folders that an earlier attempt filled, if it had another number of rows. This write is then
 * no substitute for it: the query may skip what the target has, or the source have lost rows. */
static Err *find_settled_folders(Arena *a, Store *store, const FileWrite *write, Map *out) {
    const char *stem = write->stem, *counted = counted_stem_of(a, write);
    StoreObjects objects;
    TRY(store->ops->list(a, store, top_folder(write), 0, &objects));
    bool differs = false;
    FOR_EACH (object, objects) {
        if (!is_own_file(a, write, object->key)) continue;
        const char *name = path_name(object->key);
        differs |= isdigit((unsigned char)name[strlen(stem)]) &&
                   !str_starts_with(str_of(name), str_of(counted));
        map_put(a, out, str_of(path_parent(a, object->key)), object);
    }
    if (!differs) *out = (Map){0};
    return NULL;
}

static Err *publish(Store *store, const FileWrite *write) {
    AUTO(Arena) a = {0};
    Map settled = {0};
    if (write->spec->is_replay && lands_in_parts(write->spec))
        TRY(find_settled_folders(&a, store, write, &settled));
    else if (write->spec->is_replay) TRY(parts_withdraw(write));
    FOR_EACH (draft, write->drafts) {
        if (map_get(&settled, str_of(path_parent(&a, draft->key)))) continue;
        TRY(write->cluster_drafts ? store->ops->sharing->publish(store, draft->url, draft->key)
                                  : store->ops->publish(store, draft->url, draft->key));
        TRY(fault_point("file-published"));
    }
    if (write->clears_stale) return settled.len ? NULL : remove_stale_files(store, write);
    return parts_remove_replaced(write);
}

Err *files_commit(Link *opened) {
    FileLink *link = (FileLink *)opened;
    Err *err = NULL;
    FOR_EACH (write, link->writes) {
        if (!err) err = label_error((*write)->spec, publish(link->store, *write));
        file_write_close(*write);
    }
    link->writes.len = 0;
    return err;
}

/* Partitions land one by one, so their files do not show that all have. Such a write is made
 * again. */
Err *files_has_commit(Link *opened, const WriteSpec *spec, bool *found) {
    FileLink *link = (FileLink *)opened;
    *found = false;
    if (lands_in_parts(spec)) return NULL;
    AUTO(Arena) a = {0};
    StoreObjects objects;
    TRY(label_error(spec,
                    link->store->ops->list(&a, link->store, folder_of(link, spec), 1, &objects)));
    *found = parts_are_complete(file_stem_of(&a, spec), objects);
    return NULL;
}
