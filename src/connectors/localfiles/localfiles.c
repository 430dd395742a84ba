/* connectors/localfiles/localfiles.c: the file formats over the local Store. */
#include "connectors/localfiles/localfiles.h"

#include "connectors/files/files.h"
#include "connectors/text_contract.h"
#include "io/fs.h"

typedef struct {
    const char *root;
} LocalConfig;

static const Option connection_options[] = {
    {FIELD(LocalConfig, root),
     .doc = "The folder that relative paths start from and may not leave: absolute, or relative "
            "to the project. Without it, paths start from the project and may lead anywhere."},
    {0},
};

static bool has_root(const void *connection) {
    return ((const LocalConfig *)connection)->root != NULL;
}

static void check_read(Diag *diag, const void *connection, const ReadSpec *spec) {
    files_check_read(diag, spec, has_root(connection));
    text_contract_check_files(diag, spec, false);
}

static void check_write(Diag *diag, const void *connection, const WriteSpec *spec) {
    files_check_write(diag, spec, has_root(connection));
}

static Err *open_link(const LinkEnv *env, const void *connection, Link **out) {
    const LocalConfig *config = connection;
    const char *root = path_join(env->arena, env->project_dir, config->root ? config->root : "");
    *out = files_open(env, store_open_local(root));
    return NULL;
}

static const char *why_not_read(const void *connection, const ReadSpec *spec, bool sees_folders) {
    (void)connection;
    return sees_folders ? files_why_not_read(spec, false) : FOLDER_IS_NOT_SHARED;
}

static const char *why_not_written(const void *connection, const WriteSpec *spec,
                                   bool sees_folders) {
    (void)connection;
    return sees_folders ? files_why_not_written(spec) : FOLDER_IS_NOT_SHARED;
}

const Connector localfiles_connector = {
    .name = "localfiles",
    .summary = "CSV, TSV, JSON, Parquet, xlsx and Avro files on this machine",
    .caps = FILES_CAPS,
    .connection_options = {connection_options, sizeof(LocalConfig)},
    .read_options = {file_read_options, sizeof(FileReadOptions)},
    .write_options = {file_write_options, sizeof(FileWriteOptions)},
    .check_read = check_read,
    .check_write = check_write,
    .open = open_link,
    .close = files_close,
    .read = files_read,
    .write = files_write,
    .commit = files_commit,
    .has_commit = files_has_commit,
    .sharing = &(const Sharing){why_not_read, why_not_written},
};
