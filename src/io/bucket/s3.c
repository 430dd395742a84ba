/* io/bucket/s3.c: S3's listings and multipart uploads. */
#include "base/buf.h"
#include "io/bucket/service.h"
#include "io/url.h"

/* Google keeps to Amazon's names only in a request that is signed in Amazon's way. */
static const char *mark_header(const Upload *upload) {
    const S3Account *account = upload->bucket->account;
    return account->find_token ? "x-goog-meta-pz-upload" : "x-amz-meta-pz-upload";
}

/* XML cannot hold every key, so they are asked for as form values, in which + is a space. */
static const char *decode_key(Arena *a, const char *encoded) {
    char *key = text_dup(a, encoded);
    for (char *plus = key; (plus = strchr(plus, '+'));) *plus = ' ';
    return url_decode(a, str_of(key));
}

static Call list_call(Arena *a, const Listing *listing) {
    Call call = {.request.method = "GET",
                 .document = "ListBucketResult",
                 .outlasts_cancel = listing->outlasts_cancel};
    PUSH(a, call.query, (HttpHeader){"list-type", "2"});
    PUSH(a, call.query, (HttpHeader){"encoding-type", "url"});
    PUSH(a, call.query, (HttpHeader){"prefix", listing->prefix});
    if (listing->is_shallow) PUSH(a, call.query, (HttpHeader){"delimiter", "/"});
    if (listing->token) PUSH(a, call.query, (HttpHeader){"continuation-token", listing->token});
    else if (listing->after) PUSH(a, call.query, (HttpHeader){"start-after", listing->after});
    return call;
}

static Err *list_page(Arena *a, Bucket *bucket, Listing *listing) {
    Call call = list_call(a, listing);
    Reply reply;
    TRY(bucket_call(a, bucket, &call, &reply));
    bool is_encoded =
        text_eq(xml_text(reply.xml, "EncodingType"), "url") ||
        text_eq(xml_text(reply.xml, "Encoding-Type"), "url"); /* as some servers spell it */
    FOR_EACH (entry, reply.xml->children) {
        const char *folder = xml_text(*entry, "Prefix");
        if (text_eq((*entry)->name, "CommonPrefixes"))
            PUSH(a, listing->folders, is_encoded ? decode_key(a, folder) : folder);
        if (!text_eq((*entry)->name, "Contents")) continue;
        const char *key = xml_text(*entry, "Key");
        PUSH(a, listing->objects,
             (StoreObject){.key = is_encoded ? decode_key(a, key) : key,
                           .size = strtoll(xml_text(*entry, "Size"), NULL, 10),
                           .modified_ms = bucket_time_ms(xml_text(*entry, "LastModified")),
                           .tag = xml_text(*entry, "ETag")});
    }
    bool goes_on = text_eq(xml_text(reply.xml, "IsTruncated"), "true");
    listing->token = goes_on ? xml_text(reply.xml, "NextContinuationToken") : NULL;
    return NULL;
}

static Err *begin_upload(Arena *a, Upload *upload) {
    Call call = {upload->name, .request = {"POST", .body = STR("")},
                 .document = "InitiateMultipartUploadResult"};
    PUSH(a, call.query, (HttpHeader){"uploads", ""});
    PUSH(a, call.request.headers, (HttpHeader){mark_header(upload), upload->mark});
    Reply reply;
    TRY(bucket_call(a, upload->bucket, &call, &reply));
    upload->id = xml_text(reply.xml, "UploadId");
    return *upload->id ? NULL : bucket_refusal(upload->bucket, &call, &reply);
}

static void name_part(Arena *a, const Upload *upload, size_t index, Call *call) {
    PUSH(a, call->query, (HttpHeader){"partNumber", text_format(a, "%zu", index + 1)});
    PUSH(a, call->query, (HttpHeader){"uploadId", upload->id});
}

static Str part_list(Arena *a, const Upload *upload) {
    Buf list = buf_new(a);
    buf_add_text(&list, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < upload->part_count; i++)
        buf_format(&list, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                   xml_escape(a, upload->part_tags[i]));
    buf_add_text(&list, "</CompleteMultipartUpload>");
    return buf_str(&list);
}

/* If the answer to an earlier try was lost, the upload is unknown because it has been finished. */
static Err *finish_upload(Arena *a, const Upload *upload) {
    Call call = {upload->name, .request = {"POST", .body = part_list(a, upload)}, .answers = {404},
                 .document = "CompleteMultipartUploadResult"};
    PUSH(a, call.query, (HttpHeader){"uploadId", upload->id});
    Reply reply, object;
    TRY(bucket_call(a, upload->bucket, &call, &reply));
    if (reply.http.status != 404) return NULL;
    Call look = {upload->name, .request.method = "HEAD", .answers = {404}};
    TRY(bucket_call(a, upload->bucket, &look, &object));
    const char *mark = http_header(&object.http, mark_header(upload));
    if (mark && text_eq(mark, upload->mark)) return NULL;
    return err_hint(bucket_refusal(upload->bucket, &call, &reply),
                    "something else ended the upload; run again");
}

static void abort_upload(Arena *a, const Upload *upload) {
    Call call = {upload->name, .request.method = "DELETE", .is_cleanup = true};
    PUSH(a, call.query, (HttpHeader){"uploadId", upload->id});
    err_free(bucket_call(a, upload->bucket, &call, &(Reply){0}));
}

static const char *hadoop_root(Arena *a, const Bucket *bucket) {
    const S3Account *account = bucket->account;
    return text_format(a, "%s://%s", account->is_google ? "gs" : "s3a", bucket->site.bucket);
}

static const Service s3 = {
    .address = s3_address,
    .list_page = list_page,
    .folder_suffix = EMR_FOLDER_SUFFIX,
    .hadoop_root = hadoop_root,
    .most_copied_whole = PART_BYTES,
    .copy_document = "CopyObjectResult",
    .part_copy_document = "CopyPartResult",
    .begin_upload = begin_upload,
    .name_part = name_part,
    .finish_upload = finish_upload,
    .abort_upload = abort_upload,
};

Store *store_open_s3(const BucketSite *site, const S3Account *account) {
    Store *store = bucket_open(site, &s3, account);
    ((Bucket *)store)->lacks_part_copy = account->is_google; /* it copies any size at once */
    if (account->find_token) /* Google heeds If-None-Match only in a read */
        ((Bucket *)store)->if_absent = (HttpHeader){"x-goog-if-generation-match", "0"};
    return store;
}
