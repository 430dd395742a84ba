/* connectors/http/crawl.h: the pages of one listing, in order. */
#pragma once

#include "connectors/http/bindings.h"

/* What asks for a page. The first has neither a token nor a link. */
typedef struct {
    int64_t position; /* its number, or its offset */
    Value token;
    const char *link;
    bool is_anonymous; /* as was the request that gave the link */
} Turn;

typedef struct {
    int64_t index; /* from 0 */
    Turn turn;
    ApiCall call;
    ApiReply reply;
    Value body;
    Values records;
    int64_t fetched_at_us;
    Arena asked, answered;
    Err *error;
} Page;

typedef struct {
    const Api *api;
    const Listing *listing;
    Opening opening;
    bool resumes_feed;     /* the opening is a stored URL, which takes no paging parameters */
    bool skips_if_missing; /* on 404 or 410 for the first page */
    bool visitor_cuts;     /* `max_pages` is left to `visit` */
    /* The page is valid during the call. */
    Err *(*visit)(void *context, const Page *page, bool *is_enough);
    void *context;

    /* Set by crawl_run. */
    bool was_skipped, was_cut;
} Crawl;

MUST_USE Err *crawl_run(Crawl *crawl);

/* An array gives its items, an object itself, and null nothing. */
MUST_USE Err *crawl_find_records(Arena *a, Value body, const char *pointer, Values *out);

/* Fails if `body` has anything but null, false, [] or {} at `pointer`, which may be NULL. */
MUST_USE Err *crawl_check_no_error(Arena *a, Value body, const char *pointer);

/* paging.c */

Turn paging_first_turn(const PagingOptions *paging);

/* Fills the method, URL, headers and body of `out`. */
MUST_USE Err *paging_ask(Arena *a, const Crawl *crawl, Turn turn, ApiCall *out);

/* `*out` points into `a` alone. */
MUST_USE Err *paging_next_turn(Arena *a, const PagingOptions *paging, const Page *page, Turn *out,
                               bool *has_next);
