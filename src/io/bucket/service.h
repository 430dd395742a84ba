/* io/bucket/service.h: what differs between the services, and what is built on it. Private.
 *
 * A `name` is an object's whole key in its bucket, and a `key` is relative to the store's root. */
#pragma once

#include "io/bucket/bucket.h"
#include "io/http.h"
#include "io/xml.h"

#define EMR_FOLDER_SUFFIX "_$folder$" /* how Amazon's Hadoop marks a folder */

typedef struct Bucket Bucket;

/* What the server takes as a request's content: an object of the same bucket, or a part of it. */
typedef struct {
    const char *name, *tag;
    int64_t offset, len;
    bool is_part;
} CopySource;

/* One request, which is safe to repeat. */
typedef struct {
    const char *name;     /* NULL: the bucket itself */
    HttpHeaders query;    /* not encoded */
    HttpRequest request;  /* without its URL; the names of its headers are in lower case */
    int answers[3];       /* statuses besides 2xx that are no failure */
    const char *document; /* the root element that a 2xx reply must have, if any */
    bool is_cleanup;      /* tried once, even in a cancelled run */
    bool outlasts_cancel; /* becomes a cleanup once the run is cancelled */
    CopySource source;    /* if it has a name */
} Call;

typedef struct {
    HttpResponse http;
    const XmlNode *xml; /* of a failure or a `document`; else NULL */
} Reply;

typedef struct {
    const char *prefix;
    bool is_shallow;
    const char *after;    /* a hint: no name up to this one is wanted; may be NULL */
    const char *token;    /* of the next page; NULL before the first and after the last */
    StoreObjects objects; /* of this page, by name, without `version` */
    TextList folders;     /* of this page: those that are blobs, and all of a shallow listing */
    bool outlasts_cancel;
} Listing;

/* A file that goes up in parts. */
typedef struct {
    Bucket *bucket;
    const char *name;
    const char *mark; /* random, to tell this upload from any other */
    const char *id;   /* the server's, if it gives one */
    size_t part_count;
    const char **part_tags; /* the ETag of each, or NULL */
} Upload;

typedef struct {
    /* Sets the URL, and adds the headers that authorise the request. */
    Err *(*address)(Arena *a, const Bucket *bucket, const Call *call, HttpRequest *request);
    Err *(*list_page)(Arena *a, Bucket *bucket, Listing *listing);

    HttpHeader object_header;  /* for the PUT of a whole object, if it has a name */
    int taken_status;          /* besides 412, for a conditional PUT of a name that exists */
    const char *folder_suffix; /* a folder's name and this may be an object that marks it */

    /* Up to the slash before a name, as Hadoop spells it. */
    const char *(*hadoop_root)(Arena *a, const Bucket *bucket);
    int64_t most_copied_whole; /* in bytes; a larger object is copied in parts */
    const char *copy_document, *part_copy_document; /* of the replies, if they have one */

    Err *(*begin_upload)(Arena *a, Upload *upload); /* optional */
    void (*name_part)(Arena *a, const Upload *upload, size_t index, Call *call);
    Err *(*finish_upload)(Arena *a, const Upload *upload);
    void (*abort_upload)(Arena *a, const Upload *upload); /* optional */
} Service;

struct Bucket {
    Store base;
    BucketSite site;
    const Service *service;
    const void *account;
    HttpHeader if_absent; /* the condition that a name is free */
    HttpClient client;
    atomic_bool honours_conditions; /* it has been seen to */
    atomic_bool lacks_part_copy;    /* known beforehand, or from its answer */
};

/* store.c */
Store *bucket_open(const BucketSite *site, const Service *service, const void *account);
const char *bucket_name_of(Arena *a, const Bucket *bucket, const char *key);
bool bucket_is_folder(const HttpResponse *response); /* to a HEAD */

/* Reads every page. `visit` may allocate from `page`, which is reset for the next one. */
MUST_USE Err *bucket_walk(Bucket *bucket, Listing listing,
                          Err *(*visit)(Arena *page, const Listing *listing, void *context),
                          void *context);

/* sharing.c */
extern const StoreSharing bucket_sharing;

/* remove.c */
MUST_USE Err *bucket_remove_folder(Bucket *bucket, const char *name, bool outlasts_cancel);

/* call.c */
MUST_USE Err *bucket_call(Arena *a, Bucket *bucket, const Call *call, Reply *out);

/* The error for a reply whose status was among the `answers`, and turns out to be none. */
ERR_RESULT Err *bucket_refusal(const Bucket *bucket, const Call *call, const Reply *reply);

/* As in s3://bucket/name. */
const char *bucket_url(Arena *a, const Bucket *bucket, const char *name);

/* `/name`, encoded, or "" for NULL. */
const char *bucket_encode_path(Arena *a, const char *name);
const char *bucket_encode_query(Arena *a, HttpHeaders query); /* sorted, without its `?` */
HttpHeaders bucket_sorted(Arena *a, HttpHeaders pairs);
Str bucket_hmac(Arena *a, Str key, Str text); /* SHA-256 */

/* As in bytes=0-99. */
const char *bucket_range(Arena *a, int64_t offset, int64_t len);

/* From ISO 8601 or from an HTTP date, in UTC. Accepts NULL. */
int64_t bucket_time_ms(const char *text);

/* upload.c */
enum { PART_BYTES = 16 << 20 };

Call bucket_put_call(Arena *a, const Bucket *bucket, const char *name);
MUST_USE Err *bucket_upload(Bucket *bucket, const char *path, const char *name);
MUST_USE Err *bucket_copy(Bucket *bucket, CopySource source, const char *name);

/* s3_sign.c, azure_sign.c */
MUST_USE Err *s3_address(Arena *a, const Bucket *bucket, const Call *call, HttpRequest *request);
MUST_USE Err *azure_address(Arena *a, const Bucket *bucket, const Call *call, HttpRequest *request);
