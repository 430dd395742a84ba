#include "connectors/buckets/place.h"

#include "io/fs.h"
#include "io/url.h"

typedef struct {
    const Cloud *cloud; /* NULL for a folder of this machine */
    const char *path;   /* the folder, or `bucket/prefix` */
    const char *host;   /* of `container@host`, or NULL */
} Place;

static const Cloud *cloud_of(const char *scheme) {
    static const char *const azure[] = {"az", "azure", "abfs", "abfss", "adl", NULL};
    if (text_list_has(text_list_of(azure), scheme)) return &azure_cloud;
    if (text_list_has(text_list_of(gcs_cloud.schemes), scheme)) return &gcs_cloud;
    return text_list_has(text_list_of(s3_cloud.schemes), scheme) ? &s3_cloud : NULL;
}

static Err *parse_remote(Arena *a, const char *scheme, const char *rest, Place *out) {
    *out = (Place){cloud_of(scheme), rest};
    if (!out->cloud)
        return err_hint(
            err_new(E_DELTA_ROOT, NO_LOC, "the place is empty, or has an unknown scheme"),
            "give a folder or a URL, as in /data/lake, s3://bucket/lake, gs://bucket/lake or "
            "az://container/lake");
    const char *at = rest + strcspn(rest, "@/"), *slash = rest + strcspn(rest, "/");
    if (*at == '@' && out->cloud == &azure_cloud) {
        out->host = str_dup(a, str_between(at + 1, slash));
        out->path = text_format(a, "%.*s%s", STR_ARG(str_between(rest, at)), slash);
    }
    Err *err = bucket_path_parse(a, out->cloud, out->path, &(BucketPath){0});
    if (err) err->code = E_DELTA_ROOT;
    return err;
}

static Err *parse(Arena *a, const char *text, Place *out) {
    const char *mark = strstr(text, "://"),
               *rest = mark ? url_decode(a, str_of(mark + strlen("://"))) : text;
    *out = (Place){.path = rest};
    if (mark ? str_starts_with(str_of(text), STR("file:///")) : *text != '\0') return NULL;
    return parse_remote(a, mark ? str_dup(a, str_between(text, mark)) : "", rest, out);
}

/* `path` stands alone if it is absolute or a URL. */
static Err *locate(Arena *a, const BucketConfig *config, const char *path, Place *out) {
    TRY(parse(a, config->root, out));
    Place own;
    TRY(parse(a, path, &own));
    if (own.cloud || *own.path == '/') *out = own;
    else out->path = path_join(a, out->path, own.path);
    return NULL;
}

/* The host of an abfss URL names the account. Google takes the condition of a commit only in a
 * header of its own, which a request that an HMAC key signs in Amazon's way may not have. */
static BucketConfig config_for(Arena *a, const BucketConfig *config, const Place *place) {
    BucketConfig own = *config;
    if (place->cloud == &gcs_cloud)
        own.auth = own.key_file || own.key_json ? "service_account" : "adc";
    if (!place->host) return own;
    if (!own.account_name)
        own.account_name = str_dup(a, (Str){place->host, strcspn(place->host, ".")});
    const char *dfs = strstr(place->host, ".dfs.");
    if (dfs && !own.endpoint && !own.connection_string)
        own.endpoint = text_format(a, "https://%.*s.blob.%s",
                                   STR_ARG(str_between(place->host, dfs)), dfs + strlen(".dfs."));
    return own;
}

static Err *check_family(const BucketConfig *c, const Cloud *cloud) {
    bool has_s3 = c->access_key || c->secret_key || c->session_token || c->region || c->url_style ||
                  !c->use_ssl;
    bool has_azure = c->connection_string || c->account_name || c->account_key || c->tenant_id ||
                     c->client_id || c->client_secret;
    if ((has_s3 && cloud != &s3_cloud) || (has_azure && cloud != &azure_cloud) ||
        ((c->key_file || c->key_json) && cloud != &gcs_cloud) || (c->endpoint && !cloud))
        return err_hint(
            err_new(E_DELTA_STORAGE, NO_LOC,
                    "the connection has keys for another kind of storage than it names"),
            cloud == &gcs_cloud
                ? "remove them: gs:// takes `key_file`, `key_json`, or the machine's Google "
                  "credentials"
                : "remove them, or give a URL that starts with s3://, gs:// or az://");
    return NULL;
}

Err *place_check(const BucketConfig *config, const char *path) {
    AUTO(Arena) a = {0};
    Place place;
    TRY(parse(&a, config->root, &place));
    TRY(check_family(config, place.cloud));
    const Cloud *of_root = place.cloud;
    if (path) TRY(locate(&a, config, path, &place));
    /* Google's token would go to the other cloud's `endpoint`. */
    if (place.cloud == &gcs_cloud && of_root && of_root != &gcs_cloud)
        return err_hint(
            err_new(E_DELTA_STORAGE, NO_LOC, "the place is in another cloud than `root`"),
            "give it a connection of its own");
    if (!place.cloud) return NULL;
    BucketConfig own = config_for(&a, config, &place);
    Err *err = place.cloud->check(&own);
    if (err) err->code = E_DELTA_STORAGE;
    return err;
}

bool place_is_folder(const BucketConfig *config, const char *path) {
    AUTO(Arena) a = {0};
    Place place = {0};
    err_free(path ? locate(&a, config, path, &place) : parse(&a, config->root, &place));
    return !place.cloud;
}

Err *place_open(const LinkEnv *env, const BucketConfig *config, const char *name, const char *path,
                Store **out) {
    Arena *a = env->arena;
    Place place;
    TRY(path ? locate(a, config, path, &place) : parse(a, config->root, &place));
    if (!path) place.path = path_join(a, place.path, name);
    if (!place.cloud) {
        *out = store_open_local(path_join(a, env->project_dir, place.path));
        return NULL;
    }
    BucketConfig *own = NEW(a, BucketConfig);
    *own = config_for(a, config, &place);
    BucketPath table;
    TRY(bucket_path_parse(a, place.cloud, place.path, &table));
    return cloud_store_open(env, place.cloud, own, table, out);
}
