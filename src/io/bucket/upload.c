/* io/bucket/upload.c: a local file or another object becomes an object, which appears whole or not
 * at all. */
#include "base/id.h"
#include "base/thread.h"
#include "io/bucket/service.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { MOST_PARTS = 10000, MOST_THREADS = 4 };

Call bucket_put_call(Arena *a, const Bucket *bucket, const char *name) {
    Call call = {name, .request.method = "PUT"};
    if (bucket->service->object_header.name)
        PUSH(a, call.request.headers, bucket->service->object_header);
    return call;
}

typedef struct {
    const File *file; /* or else `source` */
    CopySource source;
    int64_t len, part_bytes;
    Upload upload;
    pthread_mutex_t lock; /* over the arena */
    Arena *arena;
} Work;

static Err *upload_part(Arena *a, Bucket *bucket, const Call *call, const char **tag) {
    Reply reply;
    TRY(bucket_call(a, bucket, call, &reply));
    *tag = http_header(&reply.http, "ETag");
    return NULL;
}

static Err *copy_part(Arena *a, Bucket *bucket, Call *call, const char **tag) {
    call->request.body = STR("");
    call->document = bucket->service->part_copy_document;
    call->answers[0] = 501;
    Reply reply;
    TRY(bucket_call(a, bucket, call, &reply));
    *tag = xml_text(reply.xml, "ETag");
    if (reply.http.status != 501) return NULL;
    bucket->lacks_part_copy = true;
    return bucket_refusal(bucket, call, &reply);
}

static Err *send_part(void *context, size_t index) {
    AUTO(Arena) a = {0};
    Work *work = context;
    const Upload *upload = &work->upload;
    int64_t offset = (int64_t)index * work->part_bytes,
            len = LESSER(work->part_bytes, work->len - offset);
    Call call = {upload->name, .request.method = "PUT"};
    upload->bucket->service->name_part(&a, upload, index, &call);
    if (work->file) call.request.upload = (FilePart){work->file, offset, len};
    else call.source = (CopySource){work->source.name, work->source.tag, offset, len, true};
    const char *tag = NULL;
    TRY(work->file ? upload_part(&a, upload->bucket, &call, &tag)
                   : copy_part(&a, upload->bucket, &call, &tag));
    pthread_mutex_lock(&work->lock);
    upload->part_tags[index] = text_dup(work->arena, tag ? tag : "");
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

static Err *send_in_parts(Arena *a, Bucket *bucket, Work *work, const char *name) {
    const Service *service = bucket->service;
    work->arena = a;
    work->part_bytes = GREATER(PART_BYTES, work->len / MOST_PARTS + 1);
    size_t count = (size_t)((work->len + work->part_bytes - 1) / work->part_bytes);
    work->upload =
        (Upload){bucket, name, id_random(a, 24), NULL, count, NEW_ARRAY(a, const char *, count)};
    if (service->begin_upload) TRY(service->begin_upload(a, &work->upload));
    Err *err = thread_for_each(count, MOST_THREADS, send_part, work);
    if (!err) err = service->finish_upload(a, &work->upload);
    if (err && service->abort_upload) service->abort_upload(a, &work->upload);
    return err;
}

Err *bucket_upload(Bucket *bucket, const char *path, const char *name) {
    AUTO(Arena) a = {0};
    AUTO(File) file = FILE_CLOSED;
    TRY(file_open(path, O_RDONLY, &file));
    struct stat info;
    if (fstat(file.fd, &info) != 0) return err_system(errno, "cannot read %s", path);
    if (info.st_size > PART_BYTES)
        return send_in_parts(&a, bucket, &(Work){&file, .len = info.st_size}, name);
    Call call = bucket_put_call(&a, bucket, name);
    call.request.upload = (FilePart){&file, 0, info.st_size};
    return bucket_call(&a, bucket, &call, &(Reply){0});
}

Err *bucket_copy(Bucket *bucket, CopySource source, const char *name) {
    AUTO(Arena) a = {0};
    if (source.len > bucket->service->most_copied_whole && !bucket->lacks_part_copy) {
        Err *err = send_in_parts(&a, bucket, &(Work){.source = source, .len = source.len}, name);
        if (!err || !bucket->lacks_part_copy) return err;
        err_free(err);
    }
    Call call = {name, .request = {"PUT", .body = STR("")},
                 .document = bucket->service->copy_document, .source = source};
    return bucket_call(&a, bucket, &call, &(Reply){0});
}
