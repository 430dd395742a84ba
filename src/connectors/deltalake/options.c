/* connectors/deltalake/options.c: the options, and the rules across them. */
#include "base/map.h"
#include "connectors/deltalake/lake.h"
#include "delta/expression.h"

#define PATH_DOC "The table's folder: absolute, or under `root`. The entity's name by default."

const Option lake_connection_options[] = {
    {FIELD(LakeConfig, root), .required = true,
     .doc = "Where the tables are: a folder, absolute or relative to the project, or a `file://`, "
            "`s3://`, `gs://`, `az://` or `abfss://` URL."},
    PLACE_LOGIN_OPTIONS,
    {0},
};

const Option lake_read_options[] = {
    {FIELD(LakeReadOptions, path), .doc = PATH_DOC},
    {FIELD(LakeReadOptions, version), .code = E_DELTA_VERSION,
     .doc = "Read the table as it was at this version, columns included."},
    {FIELD(LakeReadOptions, timestamp), .code = E_DELTA_VERSION,
     .doc = "The same, at a time such as `2025-03-09T07:00:00Z`."},
    {FIELD(LakeReadOptions, union_by_name),
     .doc = "Has no effect: files are always aligned with the table's columns."},
    {0},
};

const Option lake_write_options[] = {
    {FIELD(LakeWriteOptions, path), .doc = PATH_DOC},
    {FIELD(LakeWriteOptions, partition_by),
     .doc = "The columns whose values get a folder each. Set when the table is made; a later "
            "write may leave it out."},
    {FIELD(LakeWriteOptions, merge_predicate), .code = E_DELTA_PREDICATE,
     .doc = "A condition over `target.` and `source.` columns that a match must meet too."},
    {FIELD(LakeWriteOptions, target_file_bytes), .fallback = "134217728", .min = 1,
     .doc = "The size at which a new data file is begun."},
    {FIELD(LakeWriteOptions, deletion_vectors),
     .doc = "Turn the table's deletion vectors on, so that a merge marks old rows instead of "
            "rewriting their files. Every reader of the table must then support them."},
    {FIELD(LakeWriteOptions, version), .doc = "Refused: only a read goes back in time."},
    {0},
};

typedef struct {
    Diag *diag;
    const char *label;
    const Doc *options;
    Loc at;
} Check;

static void report(const Check *check, const char *option, Err *err) {
    const DocEntry *entry = doc_find(check->options, option);
    diag_check(check->diag,
               err_at(err_prefix(err, "%s", check->label), entry ? entry->key_at : check->at));
}

static void check_place(const Check *check, const LakeConfig *config, const char *path) {
    Err *of_root = place_check(config, NULL);
    report(check, "root", of_root);
    if (!path) return;
    if (!of_root) report(check, "path", place_check(config, path));
    if (strstr(path, "{yyyy}") || strstr(path, "{MM}") || strstr(path, "{dd}"))
        report(check, "path",
               err_hint(err_new(E_DELTA_OPTION, NO_LOC, "a table's \"path\" takes no date tokens"),
                        "partition the table by a date column instead"));
}

void lake_check_read(Diag *diag, const void *connection, const ReadSpec *spec) {
    const LakeReadOptions *options = spec->options;
    Check check = {diag, spec->label, spec->config->options, spec->config->at};
    check_place(&check, connection, options->path);
    if (options->timestamp && !doc_is_null(doc_get(check.options, "version")))
        report(&check, "timestamp",
               err_hint(
                   err_new(E_DELTA_VERSION, NO_LOC, "both \"version\" and \"timestamp\" are given"),
                   "keep one of them"));
}

static void check_partitions(const Check *check, TextList names) {
    AUTO(Arena) a = {0};
    Map seen = {.ignore_case = true};
    FOR_EACH (name, names)
        if (**name) map_put(&a, &seen, str_of(*name), name);
    if (doc_is_null(doc_get(check->options, "partition_by")) ||
        (names.len && seen.len == names.len))
        return;
    report(
        check, "partition_by",
        err_hint(err_new(E_DELTA_OPTION, NO_LOC, "\"partition_by\" is empty, or repeats a column"),
                 "name each column once, as in [region, day]"));
}

static void check_predicate(const Check *check, const char *predicate, Strategy strategy) {
    AUTO(Arena) a = {0};
    const char *problem =
        predicate ? delta_expression_of_predicate(&a, SQL_DUCKDB, predicate, &(const Sql *){0})
                  : NULL;
    if (problem)
        report(check, "merge_predicate",
               err_hint(err_new(E_DELTA_PREDICATE, NO_LOC, "\"merge_predicate\" has %s", problem),
                        "use only columns, numbers, plain strings, comparisons and arithmetic, as "
                        "in target.day >= '2025-03-01'"));
    else if (predicate && strategy != STRATEGY_MERGE)
        report(
            check, "merge_predicate",
            err_hint(err_new(E_DELTA_PREDICATE, NO_LOC, "\"merge_predicate\" is only for a merge"),
                     "remove it, or set strategy: merge"));
}

void lake_check_write(Diag *diag, const void *connection, const WriteSpec *spec) {
    const LakeWriteOptions *options = spec->options;
    Check check = {diag, spec->label, spec->config->options, spec->config->at};
    check_place(&check, connection, options->path);
    check_partitions(&check, options->partition_by);
    check_predicate(&check, options->merge_predicate, (Strategy)spec->config->strategy);
    if (options->version)
        report(&check, "version",
               err_hint(err_new(E_DELTA_VERSION_WRITE, NO_LOC, "a write takes no \"version\""),
                        "`pz delta restore` takes a table back to a version"));
}

static const char *why_not_read(const void *connection, const ReadSpec *spec, bool sees_folders) {
    const LakeReadOptions *options = spec->options;
    return !sees_folders && place_is_folder(connection, options->path) ? FOLDER_IS_NOT_SHARED
                                                                       : NULL;
}

static const char *why_not_written(const void *connection, const WriteSpec *spec,
                                   bool sees_folders) {
    const LakeWriteOptions *options = spec->options;
    if (!sees_folders && place_is_folder(connection, options->path)) return FOLDER_IS_NOT_SHARED;
    if (doc_is_null(doc_get(spec->config->options, "target_file_bytes"))) return NULL;
    return "Spark cannot keep to `target_file_bytes`";
}

const Sharing lake_sharing = {why_not_read, why_not_written};
