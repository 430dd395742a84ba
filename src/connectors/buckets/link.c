/* connectors/buckets/link.c: hands each read and write to a file link over its bucket. */
#include "connectors/buckets/buckets.h"

#include "connectors/text_contract.h"

/* `bucket` is the entity's own, or NULL. */
static Err *locate(Arena *a, const Cloud *cloud, const BucketConfig *config, const char *bucket,
                   BucketPath *out) {
    *out = (BucketPath){"", ""};
    if (!config->root && !bucket)
        return err_hint(err_new(E_OPTION, NO_LOC, "no %s is named", cloud->noun),
                        "give the entity a `%s`, or the connection a `root`", cloud->noun);
    if (config->root) TRY(bucket_path_parse(a, cloud, config->root, out));
    if (!bucket || (config->root && text_eq(bucket, out->bucket))) return NULL;
    return bucket_path_parse(a, cloud, bucket, out);
}

static Err *check_place(const Cloud *cloud, const BucketConfig *config, const char *bucket,
                        const char *path) {
    AUTO(Arena) a = {0};
    BucketPath place;
    TRY(cloud->check(config));
    TRY(locate(&a, cloud, config, bucket, &place));
    if (!path) return NULL;
    if (strstr(path, "://"))
        return err_hint(err_new(E_OPTION, NO_LOC, "\"path\" is a URL"),
                        "give only the key, and the rest in `%s` or `root`", cloud->noun);
    return bucket_path_parse(&a, cloud, text_format(&a, "%s/%s", place.bucket, path), &place);
}

void buckets_check_read(const Cloud *cloud, Diag *diag, const BucketConfig *config,
                        const ReadSpec *spec) {
    const BucketReadOptions *options = spec->options;
    Err *err = check_place(cloud, config, options->bucket, options->file.path);
    diag_check(diag, err_at(err_prefix(err, "%s", spec->label), spec->config->at));
    files_check_read(diag, spec, false);
    text_contract_check_files(diag, spec, true);
}

void buckets_check_write(const Cloud *cloud, Diag *diag, const BucketConfig *config,
                         const WriteSpec *spec) {
    const BucketWriteOptions *options = spec->options;
    Err *err = check_place(cloud, config, options->bucket, options->file.path);
    diag_check(diag, err_at(err_prefix(err, "%s", spec->label), spec->config->at));
    files_check_write(diag, spec, false);
}

typedef struct {
    BucketPath path;
    Link *files;
} OpenBucket;

typedef struct {
    LinkEnv env;
    const Cloud *cloud;
    const BucketConfig *config;
    VEC(OpenBucket) buckets;
} BucketLink;

Link *buckets_open(const Cloud *cloud, const LinkEnv *env, const BucketConfig *config) {
    BucketLink *link = NEW(env->arena, BucketLink);
    *link = (BucketLink){*env, cloud, config};
    return (Link *)link;
}

void buckets_close(Link *opened) {
    FOR_EACH (bucket, ((BucketLink *)opened)->buckets) files_close(bucket->files);
}

static Err *files_in(Link *opened, const char *name, Link **out) {
    BucketLink *link = (BucketLink *)opened;
    BucketPath path;
    TRY(locate(link->env.arena, link->cloud, link->config, name, &path));
    FOR_EACH (bucket, link->buckets) {
        *out = bucket->files;
        if (text_eq(bucket->path.bucket, path.bucket) && text_eq(bucket->path.prefix, path.prefix))
            return NULL;
    }
    Store *store;
    TRY(cloud_store_open(&link->env, link->cloud, link->config, path, &store));
    *out = files_open(&link->env, store);
    PUSH(link->env.arena, link->buckets, (OpenBucket){path, *out});
    return NULL;
}

/* An empty listing is the cheapest request that tells a missing bucket from a missing object. */
Err *buckets_probe(Link *opened) {
    BucketLink *link = (BucketLink *)opened;
    if (!link->config->root) return link->cloud->check(link->config);
    BucketPath path;
    Store *store;
    TRY(locate(link->env.arena, link->cloud, link->config, NULL, &path));
    TRY(cloud_store_open(&link->env, link->cloud, link->config, path, &store));
    Err *err = store->ops->list(link->env.arena, store, ".pz-probe", 1, &(StoreObjects){0});
    store->ops->close(store);
    return err;
}

Err *buckets_read(Link *opened, const ReadSpec *spec, Relation *out) {
    Link *files;
    TRY(files_in(opened, ((const BucketReadOptions *)spec->options)->bucket, &files));
    return files_read(files, spec, out);
}

Err *buckets_write(Link *opened, const WriteSpec *spec, const Sql *query, int64_t *rows) {
    Link *files;
    TRY(files_in(opened, ((const BucketWriteOptions *)spec->options)->bucket, &files));
    return files_write(files, spec, query, rows);
}

Err *buckets_commit(Link *opened) {
    FOR_EACH (bucket, ((BucketLink *)opened)->buckets) TRY(files_commit(bucket->files));
    return NULL;
}

Err *buckets_has_commit(Link *opened, const WriteSpec *spec, bool *found) {
    Link *files;
    TRY(files_in(opened, ((const BucketWriteOptions *)spec->options)->bucket, &files));
    return files_has_commit(files, spec, found);
}

static const char *why_not_read(const void *connection, const ReadSpec *spec, bool sees_folders) {
    (void)connection, (void)sees_folders;
    return files_why_not_read(spec, true);
}

static const char *why_not_written(const void *connection, const WriteSpec *spec,
                                   bool sees_folders) {
    (void)connection, (void)sees_folders;
    return files_why_not_written(spec);
}

const Sharing buckets_sharing = {why_not_read, why_not_written};
