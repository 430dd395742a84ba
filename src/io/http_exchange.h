/* io/http_exchange.h: the bytes of one request and its reply, as libcurl moves them. Private. */
#pragma once

#include "base/buf.h"
#include "io/http.h"
#include "io/libcurl.h"

typedef struct {
    const HttpRequest *request;
    HttpResponse *response;
    Buf body;
    size_t received_bytes; /* headers too, since libcurl does not bound their number */
    CURL *handle;
    size_t stored_bytes; /* in `request->into` */
    int64_t downloaded_bytes, uploaded_bytes, moved_bytes, moved_at_ms;
    Err *failure; /* of a callback */
} Exchange;

/* Has `handle` move its bytes through `exchange`. */
void exchange_attach(Exchange *exchange, CURL *handle);

/* Of a reply that is kept in memory. */
size_t exchange_limit_bytes(const HttpRequest *request);
