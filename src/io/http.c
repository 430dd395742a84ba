#include "io/http.h"

#include "base/clock.h"
#include "base/limits.h"
#include "io/http_exchange.h"
#include "io/url.h"

#include <errno.h>
#include <unistd.h>

enum { LONGEST_RETRY_AFTER_SECONDS = 24 * 60 * 60 };

static CURL *borrow_handle(HttpClient *client) {
    pthread_mutex_lock(&client->lock);
    CURL *handle = client->idle_count ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return handle ? handle : curl.curl_easy_init();
}

static void return_handle(HttpClient *client, CURL *handle) {
    curl.curl_easy_reset(handle); /* forgets the request, and keeps the connection */
    pthread_mutex_lock(&client->lock);
    bool has_room = client->idle_count < COUNT_OF(client->idle);
    if (has_room) client->idle[client->idle_count++] = handle;
    pthread_mutex_unlock(&client->lock);
    if (!has_room) curl.curl_easy_cleanup(handle);
}

void HttpClient_cleanup(HttpClient *client) {
    while (client->idle_count) curl.curl_easy_cleanup(client->idle[--client->idle_count]);
}

static bool is_token(const char *text) {
    for (const char *c = text; *c; c++)
        if (!is_word_char(*c) && !strchr("!#$%&'*+-.^`|~", *c)) return false;
    return *text;
}

Err *http_check_header(HttpHeader header) {
    /* A wrong name is not shown: it may be a secret that lacks its name. */
    if (!is_token(header.name))
        return err_hint(err_new(E_HTTP, NO_LOC, "a header's name is empty or malformed"),
                        "use letters, digits and -");
    for (const char *c = header.value; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == '\x7f')
            return err_hint(err_new(E_HTTP, NO_LOC,
                                    "the header %s holds a line break or control character",
                                    header.name),
                            "keep its value on one line");
    return NULL;
}

/* libcurl only reads the list, so it can live in the arena. */
static struct curl_slist *header_lines(Arena *a, HttpHeaders headers) {
    struct curl_slist *lines = NEW_ARRAY(a, struct curl_slist, headers.len + 1), *line = lines;
    FOR_EACH (header, headers) {
        /* To libcurl, `Name:` means "leave it out" and `Name;` means "empty". */
        line->data = str_trim(str_of(header->value)).len
                         ? text_format(a, "%s: %s", header->name, header->value)
                         : text_format(a, "%s;", header->name);
        line->next = line + 1;
        line++;
    }
    line->data = text_dup(a, "Expect:"); /* or a large body waits a second for `100 Continue` */
    return lines;
}

static const char *method_of(const HttpRequest *request) {
    return request->method ? request->method : "GET";
}

static void set_route(CURL *handle, const HttpRoute *route, const Url *url) {
    curl.curl_easy_setopt(handle, CURLOPT_PROXY, url->is_loopback ? "" : route->proxy);
    curl.curl_easy_setopt(handle, CURLOPT_PROXYUSERNAME, route->proxy_user);
    curl.curl_easy_setopt(handle, CURLOPT_PROXYPASSWORD, route->proxy_password);
    curl.curl_easy_setopt(handle, CURLOPT_NOPROXY, route->direct_hosts);
    if (route->authorities_file)
        curl.curl_easy_setopt(handle, CURLOPT_CAINFO, route->authorities_file);
    if (!route->certificate_file) return;
    curl.curl_easy_setopt(handle, CURLOPT_SSLCERT, route->certificate_file);
    curl.curl_easy_setopt(handle, CURLOPT_SSLCERTTYPE, route->key_file ? "PEM" : "P12");
    curl.curl_easy_setopt(handle, CURLOPT_SSLKEY, route->key_file);
    /* With none at all, OpenSSL would ask at the terminal. */
    curl.curl_easy_setopt(handle, CURLOPT_KEYPASSWD,
                          route->key_password ? route->key_password : "");
}

static void configure(Arena *a, CURL *handle, const Url *url, Exchange *exchange) {
    const HttpRequest *request = exchange->request;
    curl.curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl.curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, (long)request->is_sent_once);
    curl.curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, (long)request->is_sent_once);
    curl.curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method_of(request));
    if (text_eq(method_of(request), "HEAD")) curl.curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    if (request->body.ptr) {
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.ptr);
    }
    curl.curl_easy_setopt(handle, CURLOPT_HTTPHEADER, header_lines(a, request->headers));
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "pz/" PZ_VERSION);
    if (!request->is_verbatim) curl.curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    const char *certificates = getenv("SSL_CERT_FILE"); /* libcurl itself does not look there */
    if (certificates && *certificates) curl.curl_easy_setopt(handle, CURLOPT_CAINFO, certificates);
    set_route(handle, &request->route, url);
    curl.curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl.curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L); /* as threads require */
    exchange_attach(exchange, handle);
}

static bool is_transient(long status) {
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

static bool is_networks_fault(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM: return true;
    default: return false;
    }
}

/* libcurl's longer message is not used, as it can quote the URL or a proxy's password. */
static Err *transfer_error(const Exchange *exchange, CURLcode code) {
    if (code == CURLE_ABORTED_BY_CALLBACK) return err_new(E_CANCELLED, NO_LOC, "cancelled");
    if (exchange->received_bytes > exchange_limit_bytes(exchange->request))
        return err_hint(err_new(E_LIMIT, NO_LOC, "the reply is larger than the limit of %zu MiB",
                                exchange_limit_bytes(exchange->request) / MIB),
                        "ask for less at a time");
    Err *err = err_new(E_HTTP, NO_LOC, "%s", curl.curl_easy_strerror(code));
    err->transient = is_networks_fault(code);
    err->is_undone = exchange->request->is_sent_once &&
                     (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT);
    if (code == CURLE_OPERATION_TIMEDOUT && exchange->request->timeout_option)
        return err_hint(err, "check the network, or raise `%s`", exchange->request->timeout_option);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return err_hint(err, "check the host's name, or name its authority in SSL_CERT_FILE");
    return err_hint(err, "check the address, and that the server is up");
}

static Err *tunnel_error(long status) {
    Err *err = err_new(E_HTTP, NO_LOC, "the proxy answered %ld", status);
    err->transient = is_transient(status);
    err->is_undone = true;
    return err_hint(err, "check the proxy's address and credentials, and that it allows this host");
}

static Err *perform(Arena *a, HttpClient *client, const HttpRequest *request, const Url *url,
                    HttpResponse *out) {
    FOR_EACH (header, request->headers) TRY(http_check_header(*header));
    if (!is_token(method_of(request))) return err_new(E_HTTP, NO_LOC, "the method is malformed");
    if (request->download && ftruncate(request->download->fd, 0))
        return err_system(errno, "cannot empty %s", request->download->path);
    Exchange exchange = {request, out, buf_new(a)};
    CURL *handle = borrow_handle(client);
    if (!handle) return transfer_error(&exchange, CURLE_FAILED_INIT);
    configure(a, handle, url, &exchange);
    CURLcode code = curl.curl_easy_perform(handle);
    long status = 0, tunnel_status = 0;
    curl.curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl.curl_easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    return_handle(client, handle);
    out->status = (int)status;
    out->body = exchange.stored_bytes ? (Str){request->into, exchange.stored_bytes}
                                      : buf_str(&exchange.body);
    TRY(exchange.failure);
    if (tunnel_status >= 300) return tunnel_error(tunnel_status);
    return code == CURLE_OK ? NULL : transfer_error(&exchange, code);
}

Err *http_send(Arena *a, HttpClient *client, const HttpRequest *request, HttpResponse *out) {
    *out = (HttpResponse){0};
    Url url;
    if (!url_parse(a, request->url, &url))
        return err_hint(err_new(E_HTTP, NO_LOC, "an address is not an http or https URL"),
                        "give an absolute URL with no spaces");
    TRY(library_load(&libcurl));
    return err_prefix(perform(a, client, request, &url, out), "%s %s", method_of(request),
                      url.shown);
}

const char *http_header(const HttpResponse *response, const char *name) {
    FOR_EACH (header, response->headers)
        if (text_eq_nocase(header->name, name)) return header->value;
    return NULL;
}

bool http_date(const HttpResponse *response, int64_t *epoch_ms) {
    const char *text = http_header(response, "Date");
    *epoch_ms = text ? (int64_t)curl.curl_getdate(text, NULL) * 1000 : 0;
    return *epoch_ms > 0;
}

/* Whole seconds, or a date. Anything else, and the past, is 0. */
int64_t http_retry_after_ms(const HttpResponse *response) {
    const char *text = http_header(response, "Retry-After");
    int64_t seconds;
    if (!text) return 0;
    if (!str_to_int(str_of(text), &seconds))
        seconds = curl.curl_getdate(text, NULL) - clock_wall_us() / 1000000;
    return LESSER(GREATER(seconds, 0), LONGEST_RETRY_AFTER_SECONDS) * 1000;
}

Err *http_check_status(const HttpRequest *request, const HttpResponse *response) {
    int status = response->status;
    if (status / 100 == 2) return NULL;
    AUTO(Arena) a = {0};
    Url url;
    url_parse(&a, request->url, &url);
    Err *err = err_new(E_HTTP, NO_LOC, "%s %s: the server answered %d", method_of(request),
                       url.shown, status);
    err->transient = is_transient(status);
    if (err->transient) err->retry_after_ms = http_retry_after_ms(response);
    return err;
}
