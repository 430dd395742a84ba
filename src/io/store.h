/* io/store.h: a place that keeps files by key. File formats and table formats sit on it, so a
 * new place serves them all.
 *
 * A key is a path with `/` between its parts, relative to the store's root; a local store also
 * takes absolute ones. Every call is safe from many threads. */
#pragma once

#include "base/err.h"

typedef struct {
    const char *key;
    int64_t size;
    int64_t version;     /* differs once the content has changed */
    int64_t modified_ms; /* since 1970 */
    bool is_linked;      /* `list` came to it through a symbolic link, so it has another name */
    const char *tag;     /* the ETag, in a bucket */
} StoreObject;

typedef VEC(StoreObject) StoreObjects;
typedef struct Store Store;

/* For files that a cluster reads and writes, whose bytes never pass through pz. */
typedef struct {
    /* What Hadoop calls the key, not escaped: file:/data/a b, s3a://bucket/a b. */
    const char *(*url)(Arena *a, Store *store, const char *key);

    /* As the store's own drafts, but by key, in a folder that the cluster can write to. It is
     * listed only as a `prefix` itself. `publish` is atomic and durable, and may leave the draft.
     */
    Err *(*drafts_open)(Arena *a, Store *store, const char *prefix, const char **folder);
    Err *(*publish)(Store *store, const char *draft_key, const char *key);

    /* Removes a folder with all that is in it, even in a cancelled run. A missing one is fine. */
    Err *(*remove_folder)(Store *store, const char *folder);
} StoreSharing;

typedef struct {
    /* The files under the folder `prefix`, at most `depth` levels down (1: its own files;
     * 0: any), sorted by key. A missing folder has none. Drafts are never listed. */
    Err *(*list)(Arena *a, Store *store, const char *prefix, int depth, StoreObjects *out);

    /* The folder's own files whose names sort at or after `first`, at the cost of those alone. */
    Err *(*list_from)(Arena *a, Store *store, const char *folder, const char *first,
                      StoreObjects *out);

    /* Sets `out->key` to NULL if no file has that key. */
    Err *(*stat)(Arena *a, Store *store, const char *key, StoreObject *out);

    /* Reads exactly `len` bytes. Fails if the file is no longer the version in `object`. */
    Err *(*get)(Store *store, const StoreObject *object, int64_t offset, size_t len, char *into);

    /* Writes a small file, atomically and durably. */
    Err *(*put)(Store *store, const char *key, Str content);

    /* As `put`, unless the key exists. Of racing writers at most one sees `*created`: a write whose
     * answer was lost finds itself in the way. After an error it may be there, unless `is_undone`.
     */
    Err *(*put_if_absent)(Store *store, const char *key, Str content, bool *created);

    /* A missing key is fine. */
    Err *(*remove)(Store *store, const char *key);

    /* Removes a folder if it is empty. Does nothing where folders are only parts of keys. */
    void (*prune)(Store *store, const char *folder);

    /* What DuckDB calls the key. */
    const char *(*url)(Arena *a, Store *store, const char *key);

    /* Lets DuckDB read from the store. Due before a URL is made for it. NULL if it can anyway. */
    Err *(*introduce)(Store *store);

    /* Large files are written as drafts, which no reader sees, and then published. `drafts_open`
     * gives a URL of an empty folder for drafts that will land under `prefix`, and clears away
     * those of dead processes. `drafts_close` discards what was not published. */
    Err *(*drafts_open)(Arena *a, Store *store, const char *prefix, const char **folder_url);
    Err *(*publish)(Store *store, const char *draft_url, const char *key); /* atomic, durable */
    void (*drafts_close)(Store *store, const char *folder_url);

    const StoreSharing *sharing; /* NULL if no cluster can reach the store */

    void (*close)(Store *store);
} StoreOps;

struct Store {
    const StoreOps *ops;
    bool is_bucket; /* each call is a request, and a listing visits every level below its folder */
    bool is_read_through_copies; /* DuckDB cannot read it, and `get` is only fast in order */
};

static inline MUST_USE Err *store_introduce(Store *store) {
    return store->ops->introduce ? store->ops->introduce(store) : NULL;
}

/* For the stores themselves: the order of a listing, and the failure of a `get`. */
void store_objects_sort(StoreObjects *objects);
ERR_RESULT Err *store_object_changed(const StoreObject *object);

/* A store over the folder `root`, which need not exist. Release it with `ops->close`. */
Store *store_open_local(const char *root);

/* The files that match `pattern`, sorted by key. `*`, `?` and `[a-z]` stay within one part of a
 * key, and `**` crosses parts. A file that has the pattern as its very name is the only match; a
 * folder stands for the data files below it. Wildcards skip names that start with `.`, and a
 * folder skips those with `_` too, unless they are `name=value`. Both skip the lock files and
 * backups of editors. */
MUST_USE Err *store_glob(Arena *a, Store *store, const char *pattern, StoreObjects *out);

/* Whether `pattern` matches the whole of `key`, with the wildcards of store_glob. */
bool store_key_matches(const char *pattern, const char *key);

/* False for the markers and logs of other tools: _SUCCESS, _delta_log/..., .part-0.crc. */
bool store_key_is_data(const char *key);

/* The deepest folder that `pattern` names without a wildcard; "" is the root. */
const char *store_glob_folder(Arena *a, const char *pattern);
