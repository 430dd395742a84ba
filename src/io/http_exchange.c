#include "io/http_exchange.h"

#include "base/clock.h"
#include "base/limits.h"

enum { TRANSFER_BUFFER_BYTES = 256 << 10 };

size_t exchange_limit_bytes(const HttpRequest *request) {
    return request->limit_bytes ? request->limit_bytes : LIMIT_RECORD_BYTES;
}

static bool admit(Exchange *exchange, size_t len) {
    exchange->received_bytes += len;
    return exchange->received_bytes <= exchange_limit_bytes(exchange->request);
}

static bool is_diverted(const Exchange *exchange) {
    long status = 0;
    if (exchange->request->into || exchange->request->download)
        curl.curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2;
}

static size_t fill_buffer(Exchange *exchange, const char *bytes, size_t len) {
    if (len > exchange->request->into_len - exchange->stored_bytes) {
        exchange->failure = err_new(E_HTTP, NO_LOC, "the reply is longer than what was asked for");
        return 0;
    }
    memcpy(exchange->request->into + exchange->stored_bytes, bytes, len);
    exchange->stored_bytes += len;
    return len;
}

static size_t fill_file(Exchange *exchange, const char *bytes, size_t len) {
    const HttpRequest *request = exchange->request;
    exchange->downloaded_bytes += (int64_t)len;
    exchange->failure =
        exchange->downloaded_bytes <= request->download_limit_bytes
            ? file_write(request->download, (Str){bytes, len})
            : err_new(E_LIMIT, NO_LOC, "the file is larger than the limit of %zu MiB",
                      (size_t)request->download_limit_bytes / MIB);
    return exchange->failure ? 0 : len;
}

static size_t on_upload(char *into, size_t one, size_t room, void *context) {
    Exchange *exchange = context;
    const FilePart *part = &exchange->request->upload;
    size_t got, len = LESSER(one * room, (size_t)(part->len - exchange->uploaded_bytes));
    exchange->failure =
        file_read_at(part->file, part->offset + exchange->uploaded_bytes, into, len, &got);
    if (exchange->failure) return CURL_READFUNC_ABORT;
    exchange->uploaded_bytes += (int64_t)got;
    return got;
}

/* libcurl starts again if a connection that it kept turns out to be closed. */
static int on_rewind(void *context, curl_off_t offset, int origin) {
    ((Exchange *)context)->uploaded_bytes = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static size_t on_body(const char *bytes, size_t one, size_t len, void *context) {
    Exchange *exchange = context;
    if (is_diverted(exchange))
        return (exchange->request->into ? fill_buffer : fill_file)(exchange, bytes, len);
    if (!admit(exchange, one * len)) return 0;
    buf_add(&exchange->body, (Str){bytes, len});
    return len;
}

static size_t on_header(const char *bytes, size_t one, size_t len, void *context) {
    Exchange *exchange = context;
    if (!admit(exchange, one * len)) return 0;
    Arena *a = exchange->body.arena;
    const char *colon = memchr(bytes, ':', len);
    /* The headers so far were a proxy's, or those of a 1xx reply. */
    if (str_starts_with((Str){bytes, len}, STR("HTTP/"))) exchange->response->headers.len = 0;
    else if (colon)
        PUSH(a, exchange->response->headers,
             (HttpHeader){str_dup(a, str_between(bytes, colon)),
                          str_dup(a, str_trim(str_between(colon + 1, bytes + len)))});
    return len;
}

static bool has_stalled(Exchange *exchange, int64_t moved_bytes) {
    int64_t now_ms = clock_monotonic_ms(), limit_ms = exchange->request->stall_ms;
    if (!exchange->moved_at_ms || moved_bytes != exchange->moved_bytes)
        exchange->moved_at_ms = now_ms;
    exchange->moved_bytes = moved_bytes;
    if (!limit_ms || now_ms - exchange->moved_at_ms < limit_ms) return false;
    if (exchange->failure) return true;
    const char *option = exchange->request->timeout_option;
    exchange->failure = err_hint(err_new(E_HTTP, NO_LOC, "the transfer stalled, and timed out"),
                                 "check the network, or raise `%s`", option ? option : "timeout");
    exchange->failure->transient = true;
    return true;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent) {
    (void)to_send;
    Exchange *exchange = context;
    const HttpRequest *request = exchange->request;
    if (request->watcher.report && exchange->downloaded_bytes)
        request->watcher.report(request->watcher.context, got, to_get);
    return (request->cancelled && *request->cancelled) || has_stalled(exchange, got + sent);
}

static void configure_upload(CURL *handle, Exchange *exchange) {
    curl.curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE,
                          (curl_off_t)exchange->request->upload.len);
    curl.curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl.curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_upload);
    curl.curl_easy_setopt(handle, CURLOPT_READDATA, exchange);
    curl.curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, on_rewind);
    curl.curl_easy_setopt(handle, CURLOPT_SEEKDATA, exchange);
}

void exchange_attach(Exchange *exchange, CURL *handle) {
    exchange->handle = handle;
    if (exchange->request->upload.file) configure_upload(handle, exchange);
    if (exchange->request->into)
        curl.curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl.curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFODATA, exchange);
    curl.curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}
