#include "connectors/http/crawl.h"

#include "base/clock.h"
#include "base/id.h"
#include "base/map.h"
#include "base/thread.h"

#include <inttypes.h>

enum { MOST_PAGES = 50000, DIGEST_DIGITS = 24 };

typedef struct {
    Crawl *crawl;
    StatusRules rules;
    Arena arena;
    Map asked;                           /* digests of the links and tokens so far */
    char last_digest[DIGEST_DIGITS + 1]; /* of the latest numbered page's records */
    Value sample;                        /* the first record that came in an array */
    Turn turn;
    Arena turn_arena;
    int64_t page_count;
    bool has_ended;
    Page pages[MOST_AT_ONCE];
} Walk;

static void Walk_cleanup(Walk *walk) {
    for (Page *page = walk->pages; page < walk->pages + MOST_AT_ONCE; page++) {
        Arena_cleanup(&page->asked);
        Arena_cleanup(&page->answered);
        err_free(page->error);
    }
    Arena_cleanup(&walk->turn_arena);
    Arena_cleanup(&walk->arena);
}

Err *crawl_find_records(Arena *a, Value body, const char *pointer, Values *out) {
    Value found = pointer_get(a, body, pointer);
    *out = (Values){0};
    if (found.kind == V_ARRAY) *out = (Values){(Value *)found.items, found.len};
    else if (found.kind == V_OBJECT) PUSH(a, *out, found);
    else if (found.kind != V_NULL) {
        TextList keys = {0};
        for (size_t i = 0; body.kind == V_OBJECT && i < body.len && i < 10; i++)
            PUSH(a, keys, str_quote(a, body.members[i].key));
        return err_hint(err_new(E_API_REPLY, NO_LOC, "the reply has no records at %s",
                                option_or(pointer, "its top")),
                        "point \"items\" at an array or an object%s%s",
                        keys.len ? "; the reply has " : "", text_list_join(a, keys, ", "));
    }
    return NULL;
}

Err *crawl_check_no_error(Arena *a, Value body, const char *pointer) {
    Value report = pointer ? pointer_get(a, body, pointer) : (Value){0};
    bool is_empty = (report.kind == V_ARRAY || report.kind == V_OBJECT) && !report.len;
    if (value_is_nothing(report) || report.kind == V_FALSE || is_empty) return NULL;
    return err_hint(err_new(E_API_REPLY, NO_LOC, "the reply reports an error at %s: %s", pointer,
                            status_excerpt(a, str_of(json_text(a, report)))),
                    "check the request against the API's documentation");
}

static Err *fetch(const Crawl *crawl, Page *page) {
    Arena *a = &page->answered;
    page->body = (Value){0};
    page->records = (Values){0};
    TRY(api_send(a, crawl->api, &page->call, &page->reply));
    page->fetched_at_us = clock_wall_us();
    if (page->reply.is_skipped || page->reply.response.status == 204) return NULL;
    TRY(api_parse_body(a, &page->reply.response, &page->body));
    TRY(crawl_check_no_error(a, page->body, crawl->listing->error_pointer));
    return crawl_find_records(a, page->body, crawl->listing->items, &page->records);
}

/* A page may lie past the end, where its failure does not count. */
static Err *fetch_ahead(void *context, size_t index) {
    Walk *walk = context;
    Page *page = &walk->pages[index];
    if (!page->error) page->error = fetch(walk->crawl, page);
    return NULL;
}

static bool is_numbered(const Walk *walk) {
    PagingStrategy strategy = paging_strategy(&walk->crawl->listing->pagination);
    return strategy == PAGING_PAGE || strategy == PAGING_OFFSET;
}

static Err *check_is_new(Walk *walk, Page *page) {
    Arena *a = &page->asked;
    const char *url = auth_strip(a, walk->crawl->api->config, page->call.url);
    const char *request = text_format(a, "%s %.*s", url, STR_ARG(value_str(page->turn.token)));
    if (page->call.body.len) request = text_format(a, "%s %.*s", request, STR_ARG(page->call.body));
    const char *digest = id_of_content(a, str_of(request), DIGEST_DIGITS);
    if (map_get(&walk->asked, str_of(digest)))
        return err_hint(
            err_new(E_API_PAGING, NO_LOC, "it was read before, so the pages go in a circle"),
            "check `pagination`; a token that stays the same cannot be followed");
    map_put(&walk->arena, &walk->asked, str_of(text_dup(&walk->arena, digest)), walk);
    return NULL;
}

static Err *prepare(Walk *walk, size_t ahead) {
    const Crawl *crawl = walk->crawl;
    Page *page = &walk->pages[ahead];
    arena_reset(&page->asked);
    page->index = walk->page_count + (int64_t)ahead;
    page->turn = walk->turn;
    page->turn.position += (int64_t)ahead;
    if (page->index >= MOST_PAGES && !crawl->listing->max_pages)
        return err_hint(err_new(E_API_PAGING, NO_LOC, "a read takes at most %d pages", MOST_PAGES),
                        "ask for larger pages, or set a higher \"max_pages\"");
    TRY(paging_ask(&page->asked, crawl, page->turn, &page->call));
    page->call.rules = walk->rules;
    page->call.follows_redirects = true;
    page->call.may_skip = !page->index;
    page->call.skips_if_missing = !page->index && crawl->skips_if_missing;
    page->call.resumes_feed = crawl->resumes_feed;
    return is_numbered(walk) ? NULL : check_is_new(walk, page);
}

/* A server that does not know the parameter gives the first page for ever, and some give the last
 * one for any number past it. */
static Err *check_has_moved(Walk *walk, const Page *page) {
    AUTO(Arena) a = {0};
    if (!is_numbered(walk)) return NULL;
    const char *digest =
        id_of_content(&a, str_of(json_text(&a, value_of_items(page->records))), DIGEST_DIGITS);
    if (text_eq(digest, walk->last_digest))
        return err_hint(err_new(E_API_PAGING, NO_LOC, "it has the same records as the one before"),
                        page->index == 1 ? "check \"param\" and \"start\" under `pagination`"
                                         : "if the API repeats its last page, set "
                                           "\"stop_on_short_page\" or follow its links");
    memcpy(walk->last_digest, digest, sizeof walk->last_digest);
    return NULL;
}

/* An object in place of the array may be a last record, or an error with the status 200. */
static Err *check_lone_record(Walk *walk, Page *page) {
    Value found = pointer_get(&page->answered, page->body, walk->crawl->listing->items);
    if (found.kind == V_ARRAY && found.len && !walk->sample.kind)
        walk->sample = value_copy(&walk->arena, found.items[0]);
    if (found.kind != V_OBJECT || !walk->sample.kind) return NULL;
    if (!found.len) page->records.len = 0;
    for (size_t i = 0; i < found.len; i++)
        if (value_find(walk->sample, found.members[i].key).kind) return NULL;
    return !found.len
               ? NULL
               : err_hint(
                     err_new(E_API_REPLY, NO_LOC, "in place of an array of records it has %s",
                             status_excerpt(&page->answered,
                                            str_of(json_text(&page->answered, found)))),
                     "try again later; if that is the API's last page, set \"stop_on_short_page\"");
}

static Err *take(Walk *walk, Page *page) {
    Crawl *crawl = walk->crawl;
    bool has_next, is_enough = false;
    if (page->error) return err_copy(page->error);
    walk->page_count++;
    walk->has_ended = crawl->was_skipped = page->reply.is_skipped;
    if (walk->has_ended) return NULL;
    TRY(check_lone_record(walk, page));
    TRY(check_has_moved(walk, page));
    TRY(crawl->visit(crawl->context, page, &is_enough));
    arena_reset(&walk->turn_arena);
    TRY(paging_next_turn(&walk->turn_arena, &crawl->listing->pagination, page, &walk->turn,
                         &has_next));
    crawl->was_cut =
        has_next && !crawl->visitor_cuts && walk->page_count == crawl->listing->max_pages;
    walk->has_ended = is_enough || !has_next || crawl->was_cut;
    return NULL;
}

static size_t pages_at_once(const Walk *walk) {
    const Listing *listing = walk->crawl->listing;
    int64_t count = listing->pagination.concurrency;
    if (listing->max_pages) count = LESSER(count, listing->max_pages - walk->page_count);
    return (size_t)GREATER(count, 1);
}

Err *crawl_run(Crawl *crawl) {
    AUTO(Diag) checked = {0};
    AUTO(Walk) walk = {crawl, .turn = paging_first_turn(&crawl->listing->pagination)};
    walk.rules = status_rules_decode(&walk.arena, &checked, crawl->listing->on_status);
    while (!walk.has_ended) {
        size_t count = pages_at_once(&walk);
        for (size_t i = 0; i < count; i++) walk.pages[i].error = prepare(&walk, i);
        TRY(thread_for_each(count, count, fetch_ahead, &walk));
        for (Page *page = walk.pages; page < walk.pages + count && !walk.has_ended; page++) {
            Err *err = take(&walk, page);
            if (err)
                return crawl->listing->pagination.strategy
                           ? err_prefix(err, "page %" PRId64, page->index + 1)
                           : err;
        }
    }
    return NULL;
}
