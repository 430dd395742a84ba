/* io/bucket/remove.c: removes a folder with every object in it, listed or hidden. */
#include "base/thread.h"
#include "io/bucket/service.h"

enum { MOST_THREADS = 16 };

typedef struct {
    Bucket *bucket;
    bool outlasts_cancel;
    Arena *arena;
    TextList folders;   /* they wait, since a real one can only be removed once it is empty */
    const char **batch; /* the names that are being removed */
} Removal;

static Err *remove_one(void *context, size_t index) {
    AUTO(Arena) a = {0};
    const Removal *removal = context;
    Call call = {removal->batch[index], .request.method = "DELETE", .answers = {404},
                 .outlasts_cancel = removal->outlasts_cancel};
    return bucket_call(&a, removal->bucket, &call, &(Reply){0});
}

static Err *remove_batch(Removal *removal, const char **names, size_t count) {
    removal->batch = names;
    return thread_for_each(count, MOST_THREADS, remove_one, removal);
}

static bool is_inside(const Listing *listing, const char *name) {
    return str_starts_with(str_of(name), str_of(listing->prefix));
}

static void put_off(Removal *removal, const char *folder) {
    PUSH(removal->arena, removal->folders, text_dup(removal->arena, folder));
}

static Err *remove_files(Arena *page, const Listing *listing, void *context) {
    TextList files = {0};
    FOR_EACH (folder, listing->folders)
        if (is_inside(listing, *folder)) put_off(context, *folder);
    FOR_EACH (object, listing->objects) {
        if (!is_inside(listing, object->key)) continue;
        if (str_ends_with(str_of(object->key), STR("/"))) put_off(context, object->key);
        else PUSH(page, files, object->key);
    }
    return remove_batch(context, files.items, files.len);
}

static int depth_of(const char *name) {
    int depth = 0;
    for (; *name; name++) depth += *name == '/';
    return depth;
}

static int deepest_first(const void *a, const void *b) {
    return depth_of(*(const char *const *)b) - depth_of(*(const char *const *)a);
}

static Err *remove_folders(Removal *removal) {
    SORT(removal->folders, deepest_first);
    const char **names = removal->folders.items;
    for (size_t start = 0, end = 0; start < removal->folders.len; start = end) {
        while (end < removal->folders.len && depth_of(names[end]) == depth_of(names[start])) end++;
        TRY(remove_batch(removal, names + start, end - start));
    }
    return NULL;
}

/* It lies beside the folder, where a file may have the same name. */
static Err *remove_marker(Arena *a, Removal *removal, const char *name) {
    const char *suffix = removal->bucket->service->folder_suffix;
    Call look = {text_format(a, "%s%s", name, suffix), .request.method = "HEAD", .answers = {404},
                 .outlasts_cancel = removal->outlasts_cancel};
    Reply reply;
    TRY(bucket_call(a, removal->bucket, &look, &reply));
    if (reply.http.status == 404 || !(*suffix || bucket_is_folder(&reply.http))) return NULL;
    return remove_batch(removal, &look.name, 1);
}

Err *bucket_remove_folder(Bucket *bucket, const char *name, bool outlasts_cancel) {
    AUTO(Arena) a = {0};
    Removal removal = {bucket, outlasts_cancel, &a};
    Listing listing = {text_format(&a, "%s/", name), .outlasts_cancel = outlasts_cancel};
    TRY(bucket_walk(bucket, listing, remove_files, &removal));
    TRY(remove_folders(&removal));
    return remove_marker(&a, &removal, name);
}
