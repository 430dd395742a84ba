/* io/bucket/store.c: the Store's calls as requests that both services understand. */
#include "base/id.h"
#include "io/bucket/service.h"
#include "io/store_drafts.h"

const char *bucket_name_of(Arena *a, const Bucket *bucket, const char *key) {
    return path_join(a, bucket->site.prefix, key + strspn(key, "/"));
}

static const char *url_of(Arena *a, Store *store, const char *key) {
    return bucket_url(a, (Bucket *)store, bucket_name_of(a, (Bucket *)store, key));
}

/* Azure's listings leave out the quotes that its headers have. */
static const char *quoted_tag(Arena *a, const char *tag) {
    return !*tag || strchr(tag, '"') ? text_dup(a, tag) : text_format(a, "\"%s\"", tag);
}

/* Equal content has an equal tag, and yet is another file. */
static StoreObject finish_object(Arena *a, const char *key, StoreObject object) {
    AUTO(Arena) scratch = {0};
    Str identity = str_of(text_format(&scratch, "%s %s", object.tag, key));
    object.version = strtoll(id_of_content(&scratch, identity, 15), NULL, 16);
    object.key = text_dup(a, key);
    object.tag = quoted_tag(a, object.tag);
    return object;
}

/* An account with real folders shows each as an empty blob. */
bool bucket_is_folder(const HttpResponse *response) {
    const char *mark = http_header(response, "x-ms-meta-hdi_isfolder");
    return mark && text_eq_nocase(mark, "true");
}

/* S3 gives its reason, such as an expired token, only in a body, and the reply to a HEAD has none.
 */
static Err *ask_why(Arena *a, Bucket *bucket, const Call *head, const Reply *refusal) {
    Call call = {head->name, .request.method = "GET"};
    PUSH(a, call.request.headers, (HttpHeader){"range", "bytes=0-0"});
    TRY(bucket_call(a, bucket, &call, &(Reply){0}));
    return bucket_refusal(bucket, head, refusal);
}

static Err *stat_object(Arena *a, Store *store, const char *key, StoreObject *out) {
    AUTO(Arena) scratch = {0};
    Bucket *bucket = (Bucket *)store;
    Call call = {bucket_name_of(&scratch, bucket, key), .request.method = "HEAD",
                 .answers = {400, 404}};
    Reply reply;
    *out = (StoreObject){0};
    if (!*call.name) return NULL;
    TRY(bucket_call(&scratch, bucket, &call, &reply));
    if (reply.http.status == 400) return ask_why(&scratch, bucket, &call, &reply);
    if (reply.http.status == 404 || bucket_is_folder(&reply.http)) return NULL;
    const char *size = http_header(&reply.http, "Content-Length"),
               *tag = http_header(&reply.http, "ETag");
    StoreObject object = {.tag = tag ? tag : ""};
    if (!size || !str_to_int(str_of(size), &object.size) || object.size < 0)
        return bucket_refusal(bucket, &call, &reply);
    object.modified_ms = bucket_time_ms(http_header(&reply.http, "Last-Modified"));
    *out = finish_object(a, key, object);
    return NULL;
}

/* `rest` is a name below the folder that is listed. Consoles mark a folder with a final slash, and
 * Amazon's Hadoop with a suffix. */
static bool is_listed(const char *rest, int depth) {
    if (str_ends_with(str_of(rest), STR(EMR_FOLDER_SUFFIX))) return false;
    int level = 1;
    for (const char *part = rest;; part = strchr(part, '/') + 1, level++) {
        if (str_starts_with(str_of(part), STR(DRAFT_PREFIX))) return false;
        if (!strchr(part, '/')) return *part && (!depth || level <= depth);
    }
}

Err *bucket_walk(Bucket *bucket, Listing listing,
                 Err *(*visit)(Arena *page, const Listing *listing, void *context), void *context) {
    AUTO(Arena) scratch = {0}, page = {0};
    for (const char *token = "";; arena_reset(&page)) {
        listing.objects = (StoreObjects){0};
        listing.folders = (TextList){0};
        TRY(bucket->service->list_page(&page, bucket, &listing));
        TRY(visit(&page, &listing, context));
        if (!listing.token) return NULL;
        if (!*listing.token || text_eq(listing.token, token))
            return err_hint(err_new(E_STORE, NO_LOC,
                                    "the listing of %s does not lead on to its next page",
                                    bucket_url(&scratch, bucket, listing.prefix)),
                            "check that `endpoint` is an object store");
        listing.token = token = text_dup(&scratch, listing.token);
    }
}

typedef struct {
    Arena *arena;
    const char *folder, *first;
    int depth;
    StoreObjects *out;
} Selection;

static Err *select_objects(Arena *page, const Listing *listing, void *context) {
    const Selection *selection = context;
    Arena *a = selection->arena;
    const char *folder = selection->folder;
    FOR_EACH (object, listing->objects) {
        if (!str_starts_with(str_of(object->key), str_of(listing->prefix))) continue;
        const char *rest = object->key + strlen(listing->prefix);
        if (!is_listed(rest, selection->depth) || strcmp(rest, selection->first) < 0) continue;
        const char *key = *folder ? text_format(page, "%s/%s", folder, rest) : rest;
        PUSH(a, *selection->out, finish_object(a, text_eq(folder, "/") ? key + 1 : key, *object));
    }
    return NULL;
}

static Err *list_objects(Arena *a, Bucket *bucket, const char *folder, int depth, const char *first,
                         StoreObjects *out) {
    AUTO(Arena) scratch = {0};
    const char *name = bucket_name_of(&scratch, bucket, folder);
    Listing listing = {*name ? text_format(&scratch, "%s/", name) : "", depth == 1};
    if (*first)
        listing.after =
            text_format(&scratch, "%s%.*s", listing.prefix, (int)strlen(first) - 1, first);
    *out = (StoreObjects){0};
    TRY(bucket_walk(bucket, listing, select_objects, &(Selection){a, folder, first, depth, out}));
    store_objects_sort(out);
    return NULL;
}

static Err *list(Arena *a, Store *store, const char *prefix, int depth, StoreObjects *out) {
    return list_objects(a, (Bucket *)store, prefix, depth, "", out);
}

static Err *list_from(Arena *a, Store *store, const char *folder, const char *first,
                      StoreObjects *out) {
    return list_objects(a, (Bucket *)store, folder, 1, first, out);
}

/* The tag is compared here too, in case the server ignores If-Match. */
static bool is_same_version(Arena *a, const StoreObject *object, const HttpResponse *response) {
    const char *tag = http_header(response, "ETag");
    return response->status / 100 == 2 &&
           (!tag || !*object->tag || text_eq(quoted_tag(a, tag), object->tag));
}

static Err *get(Store *store, const StoreObject *object, int64_t offset, size_t len, char *into) {
    if (!len) return NULL;
    AUTO(Arena) a = {0};
    Bucket *bucket = (Bucket *)store;
    Call call = {bucket_name_of(&a, bucket, object->key), .request = {"GET", .into_len = len},
                 .answers = {404, 412}};
    call.request.into = into;
    PUSH(&a, call.request.headers, (HttpHeader){"range", bucket_range(&a, offset, (int64_t)len)});
    if (*object->tag) PUSH(&a, call.request.headers, (HttpHeader){"if-match", object->tag});
    Reply reply;
    TRY(bucket_call(&a, bucket, &call, &reply));
    if (is_same_version(&a, object, &reply.http) && reply.http.body.len == len) return NULL;
    return store_object_changed(object);
}

static Err *put(Store *store, const char *key, Str content) {
    AUTO(Arena) a = {0};
    Bucket *bucket = (Bucket *)store;
    Call call = bucket_put_call(&a, bucket, bucket_name_of(&a, bucket, key));
    call.request.body = content.ptr ? content : STR("");
    return bucket_call(&a, bucket, &call, &(Reply){0});
}

static Err *remove_object(Store *store, const char *key) {
    AUTO(Arena) a = {0};
    Bucket *bucket = (Bucket *)store;
    Call call = {bucket_name_of(&a, bucket, key), .request.method = "DELETE", .answers = {404}};
    return bucket_call(&a, bucket, &call, &(Reply){0});
}

static Err *lacks_conditions(Bucket *bucket) {
    AUTO(Arena) a = {0};
    return err_hint(err_new(E_STORE_UNCONDITIONAL, NO_LOC,
                            "the server of %s does not honour %s, so one writer could "
                            "overwrite another's commit",
                            url_of(&a, &bucket->base, ""), bucket->if_absent.name),
                    "upgrade it to a version with conditional writes, and check that no proxy "
                    "drops the header");
}

static Err *put_conditionally(Bucket *bucket, const char *key, Str content, bool *created) {
    AUTO(Arena) a = {0};
    Call call = bucket_put_call(&a, bucket, bucket_name_of(&a, bucket, key));
    call.request.body = content.ptr ? content : STR("");
    call.answers[0] = bucket->service->taken_status;
    call.answers[1] = 412;
    call.answers[2] = 501;
    PUSH(&a, call.request.headers, bucket->if_absent);
    Reply reply;
    TRY(bucket_call(&a, bucket, &call, &reply));
    *created = reply.http.status / 100 == 2;
    return reply.http.status == 501 ? lacks_conditions(bucket) : NULL;
}

/* A server that ignores the condition says nothing of it, so it is tried on a spare name. */
static Err *require_conditions(Bucket *bucket) {
    if (bucket->honours_conditions) return NULL;
    AUTO(Arena) a = {0};
    const char *key = text_format(&a, DRAFT_PREFIX "probe-%s", id_random(&a, 16));
    bool created = false;
    Err *err = put_conditionally(bucket, key, STR("1"), &created);
    if (!err && created) err = put_conditionally(bucket, key, STR("2"), &created);
    err_free(remove_object(&bucket->base, key)); /* a writer need not be allowed to delete */
    if (!err && created) err = lacks_conditions(bucket);
    if (err) err->is_undone = true;
    bucket->honours_conditions = !err;
    return err;
}

static Err *put_if_absent(Store *store, const char *key, Str content, bool *created) {
    *created = false;
    TRY(require_conditions((Bucket *)store));
    return put_conditionally((Bucket *)store, key, content, created);
}

static void prune(Store *store, const char *folder) {
    (void)store, (void)folder;
}

/* The work folder of a dead process is cleared with the rest of its run. */
static Err *drafts_open(Arena *a, Store *store, const char *prefix, const char **folder_url) {
    (void)prefix;
    *folder_url =
        text_format(a, "%s/drafts-%s", ((Bucket *)store)->site.work_dir, id_random(a, 16));
    return fs_make_dirs(*folder_url);
}

static Err *publish(Store *store, const char *draft_url, const char *key) {
    AUTO(Arena) a = {0};
    return bucket_upload((Bucket *)store, draft_url, bucket_name_of(&a, (Bucket *)store, key));
}

static void drafts_close(Store *store, const char *folder_url) {
    (void)store;
    err_free(fs_remove_tree(folder_url));
}

static Err *introduce(Store *store) {
    BucketSite *site = &((Bucket *)store)->site;
    return site->introduce(site->owner, &site->scheme);
}

static void close_store(Store *store) {
    HttpClient_cleanup(&((Bucket *)store)->client);
    free(store);
}

static const StoreOps bucket_ops = {
    .list = list,
    .list_from = list_from,
    .stat = stat_object,
    .get = get,
    .put = put,
    .put_if_absent = put_if_absent,
    .remove = remove_object,
    .prune = prune,
    .url = url_of,
    .introduce = introduce,
    .drafts_open = drafts_open,
    .publish = publish,
    .drafts_close = drafts_close,
    .sharing = &bucket_sharing,
    .close = close_store,
};

Store *bucket_open(const BucketSite *site, const Service *service, const void *account) {
    Bucket *bucket = heap_alloc(sizeof *bucket);
    bucket->base = (Store){&bucket_ops, .is_bucket = true};
    bucket->site = *site;
    bucket->service = service;
    bucket->account = account;
    bucket->if_absent = (HttpHeader){"if-none-match", "*"};
    return &bucket->base;
}
