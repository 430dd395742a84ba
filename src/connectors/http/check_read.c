/* connectors/http/check_read.c: the rules across the options of a read. */
#include "config/block.h"
#include "connectors/http/bindings.h"
#include "connectors/http/check.h"
#include "connectors/http/rows.h"
#include "connectors/http/stamp.h"
#include "connectors/text_contract.h"

enum { MOST_OFFSET_DAYS = 36500 };

static void refuse_with(const Check *c, const char *key, bool clashes, const char *other) {
    check_that(c, !clashes || !block_given(c->block, key), key,
               text_format(c->arena, "does not go with %s", other), "remove one of them");
}

static void check_token_header(const Check *c, const ApiConfig *config, const char *name) {
    static const char *const reserved[] = {"authorization", "proxy-authorization", "cookie",
                                           "host",          "connection",          "content-length",
                                           "content-type",  "transfer-encoding",   NULL};
    bool is_taken = text_list_has(text_list_of(reserved), text_lower(c->arena, name)) ||
                    text_eq_nocase(option_or(config->injection.header, ""), name) ||
                    http_header(&(HttpResponse){.headers = config->common_headers}, name);
    check_that(c, !is_taken, "param", "names a header that has another use",
               "name the API's header for the token");
}

static void check_location(const Check *c, const ApiConfig *config, const Listing *listing) {
    const PagingOptions *paging = &listing->pagination;
    if (text_eq(paging->location, "header") &&
        check_that(c, paging_strategy(paging) == PAGING_CURSOR, "location",
                   "can be header only for a cursor", "remove it") &&
        paging->param)
        check_token_header(c, config, paging->param);
    if (!text_eq(paging->location, "body")) return;
    check_that(c,
               listing->body && listing->body->kind == DOC_MAP &&
                   !option_is(listing->body_format, "form"),
               "location", "needs a JSON map as the \"body\"", "give one, with `method: post`");
    check_that(c, paging->param, "param", "is needed in a body", "give a pointer such as /page");
    check_that(c, paging->size_param || !paging->size || paging_strategy(paging) != PAGING_OFFSET,
               "size_param", "is needed in a body", "give a pointer such as /limit");
    check_pointer(c, "param");
    check_pointer(c, "size_param");
}

static void check_paging(const Check *c, const ApiConfig *config, const Listing *listing) {
    static const char *const keys[][2] = {
        [PAGING_PAGE] = {"strategy",
                         "param start size_param size stop_on_short_page location concurrency"},
        [PAGING_LINK_HEADER] = {"strategy", ""},
        [PAGING_CURSOR] = {"strategy param", "pointer header location"},
        [PAGING_OFFSET] = {"strategy", "param start size_param size stop_on_short_page location"},
        [PAGING_NEXT_URL] = {"strategy pointer", ""},
    };
    const PagingOptions *paging = &listing->pagination;
    PagingStrategy strategy = paging_strategy(paging);
    int64_t start;
    if (strategy == PAGING_NONE) return;
    check_keys(c, paging->strategy, keys[strategy][0], keys[strategy][1]);
    check_pointer(c, "pointer");
    if (strategy == PAGING_CURSOR) check_one_of(c, "pointer", "header");
    check_that(c,
               !paging->start ||
                   (str_to_int(str_of(paging->start), &start) && start >= 0 && start <= INT32_MAX),
               "start", "must be a whole number, at least 0", "correct it");
    check_that(c, !paging->stop_on_short_page || paging->size, "stop_on_short_page",
               "needs \"size\"", "give the size of a full page");
    check_location(c, config, listing);
}

static void check_bindings(const Check *c, const ReadSpec *spec, TextList fields) {
    static const char *const keys[] = {"path", "query", "body"};
    TextList known = {0};
    PUSH(c->arena, known, "watermark");
    PUSH(c->arena, known, "run_date");
    if (spec->config->sync.max_window) PUSH(c->arena, known, "window_upper");
    FOR_EACH (field, fields) PUSH(c->arena, known, text_format(c->arena, "item.%s", *field));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TextList names = {0};
        bindings_find(c->arena, doc_get(c->block, keys[i]), &names);
        FOR_EACH (name, names)
            check_that(c, text_list_has(known, *name), keys[i],
                       text_format(c->arena, "cannot use {{ %s }}", *name),
                       text_eq(*name, "window_upper")
                           ? "give `sync` a \"max_window\""
                           : text_format(c->arena, "it can use %s",
                                         text_list_join(c->arena, known, ", ")));
    }
}

static void check_listing(const Check *c, const ApiConfig *config, const ReadSpec *spec,
                          const Listing *listing, TextList fields) {
    const ApiReadOptions *options = spec->options;
    Check paging = check_inside(c, "pagination");
    check_path(c, "path");
    check_pointer(c, "items");
    check_pointer(c, "error_pointer");
    check_scalar_map(c, "query", true);
    check_that(c, !listing->body || text_eq(listing->method, "post"), "body",
               "needs `method: post`", "add that");
    check_body(c);
    check_bindings(c, spec, fields);
    check_paging(&paging, config, listing);
    StatusRules rules = status_rules_decode(c->arena, c->diag, listing->on_status);
    FOR_EACH (rule, rules)
        check_that(c,
                   !text_eq(rule->action, "skip") ||
                       !(spec->cursor || options->delta_pointer || options->export.job_id),
                   "on_status", "cannot skip in an export, or in a read that keeps a position",
                   "remove that rule");
}

static void check_values(const Check *c, const Doc *values, TextList fields) {
    bool is_sound = values->kind == DOC_LIST && values->entries.len;
    check_keys(c, "\"values\"", "values", "on_missing dedupe concurrency");
    FOR_EACH (entry, values->entries) {
        is_sound &= entry->value->kind == DOC_MAP && entry->value->entries.len == fields.len;
        FOR_EACH (field, fields) is_sound &= doc_is_scalar(doc_get(entry->value, *field));
    }
    check_that(c, is_sound, "values", "must list maps with the same keys and plain values",
               "write it like [{id: 1}, {id: 2}]");
}

static void check_each(const Check *outer, const ApiConfig *config, const ReadSpec *spec,
                       TextList fields) {
    const ApiReadOptions *options = spec->options;
    const EachOptions *each = &options->for_each;
    Check c = check_inside(outer, "for_each"), named = check_inside(&c, "fields");
    if (doc_is_null(c.block)) return;
    if (each->values) {
        check_values(&c, each->values, fields);
    } else if (check_that(&c, each->listing.path && fields.len, "path",
                          "and \"fields\" are needed, or else \"values\"", "describe the list")) {
        check_listing(&c, config, spec, &each->listing, (TextList){0});
        FOR_EACH (field, fields) check_pointer(&named, *field);
    }
    FOR_EACH (field, fields)
        check_that(&named,
                   text_is_identifier(*field) && text_eq(*field, text_lower(c.arena, *field)) &&
                       !str_starts_with(str_of(*field), STR("pz_")),
                   *field, "is no name for a field",
                   "use a-z, 0-9 and _, and do not start with a digit or pz_");
    check_that(outer, !strpbrk(options->listing.path, "?#"), "path",
               "cannot hold ? or # under \"for_each\"", "use \"query\"");
    refuse_with(&c, "max_items", spec->cursor, "an incremental read");
    refuse_with(&c, "max_pages", spec->cursor, "an incremental read");
    refuse_with(outer, "max_pages", spec->cursor, "an incremental \"for_each\"");
    refuse_with(outer, "for_each", options->listing.pagination.concurrency > 1,
                "pages that are fetched at once");
}

static void check_export(const Check *c, const ExportOptions *options) {
    static const char *const paths[] = {"status_path", "download_path", "cancel_path"};
    static const char *const pointers[] = {"job_id", "status_pointer", "message_pointer",
                                           "download_pointer"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) check_path(c, paths[i]);
    for (size_t i = 0; i < COUNT_OF(pointers); i++) check_pointer(c, pointers[i]);
    check_one_of(c, "download_pointer", "download_path");
    FOR_EACH (state, options->failed)
        check_that(c, !text_list_has(options->ready, *state), "failed",
                   "shares a state with \"ready\"", "keep it in one");
}

static void check_format(const Check *c, const ReadSpec *spec, const DownloadOptions *file) {
    const char *own = text_eq(file->format, "csv")    ? "delimiter header skip_lines"
                      : text_eq(file->format, "tsv")  ? "header skip_lines"
                      : text_eq(file->format, "json") ? "layout"
                                                      : "records";
    check_keys(c, file->format, "format",
               text_format(c->arena, "archive members if_missing file_column encoding %s", own));
    check_that(c,
               !file->delimiter ||
                   (strlen(file->delimiter) == 1 && !strchr("\"\r\n", *file->delimiter)),
               "delimiter", "must be one ASCII character", "write it like ';'");
    check_that(c,
               !file->file_column || (spec->config->columns.len &&
                                      !columns_find(spec->config->columns, file->file_column)),
               "file_column", "needs `columns`, and a name that is not among them",
               "without `columns`, use pz_file");
    check_that(c, file->records || !text_eq(file->format, "xml"), "records", "is needed for xml",
               "write it like /feed/entry");
    check_path(c, "records");
    check_that(c, file->members || !text_eq(file->archive, "zip"), "members", "is needed for zip",
               "write it like '*.csv'");
}

static void check_file(const Check *c, const ReadSpec *spec) {
    static const char *const of_pages[] = {"pagination", "max_pages", "delta_pointer",
                                           "stop_at_watermark"};
    const ApiReadOptions *options = spec->options;
    Check file = check_inside(c, "file"), job = check_inside(c, "export");
    check_that(c, options->file.format || !options->export.job_id, "export", "needs \"file\"",
               "add it, with its format");
    if (!options->file.format) return;
    for (size_t i = 0; i < COUNT_OF(of_pages); i++) refuse_with(c, of_pages[i], true, "\"file\"");
    refuse_with(c, "items", !text_eq(options->file.layout, "document"),
                "a file that is no JSON document");
    refuse_with(c, "error_pointer", !options->export.job_id, "\"file\"");
    refuse_with(c, "export", has_for_each(options), "\"for_each\"");
    check_format(&file, spec, &options->file);
    if (options->export.job_id) check_export(&job, &options->export);
}

static void check_raw_cursor(const Check *c, const ReadSpec *spec) {
    const ApiReadOptions *options = spec->options;
    bool has_contract = spec->config->columns.len;
    check_pointer(c, "cursor_pointer");
    refuse_with(c, "cursor_pointer", has_contract,
                "`columns`, where a column has its own \"pointer\"");
    refuse_with(c, "cursor_type", has_contract, "`columns`");
    if (options->cursor && spec->cursor)
        check_that(c, text_eq_nocase(options->cursor, spec->cursor), "cursor",
                   "differs from that of `sync`", "give both one name");
    if (has_contract) return;
    check_that(c,
               !options->cursor == !options->cursor_type &&
                   (options->cursor || !(spec->cursor || options->cursor_pointer)),
               "cursor", "and \"cursor_type\" are both needed", "give both, or declare `columns`");
    check_that(c,
               !options->cursor || !(text_eq_nocase(options->cursor, "payload") ||
                                     str_starts_with(str_of(options->cursor), STR("pz_"))),
               "cursor", "has a name that pz uses", "give it another, with a \"cursor_pointer\"");
}

static void check_order(const Check *c, const ReadSpec *spec) {
    const ApiReadOptions *options = spec->options;
    const Listing *listing = &options->listing;
    bool descends = option_is(options->cursor_order, "desc");
    if (descends && listing->max_pages && spec->cursor)
        err_hint(
            diag_error(c->diag, E_CUT_DESCENDING, c->at,
                       "%s: \"max_pages\" would leave out older rows, which no later run reads",
                       c->owner),
            "remove it, or have the API sort oldest first");
    if (!options->stop_at_watermark) return;
    check_that(c, descends, "stop_at_watermark", "needs `cursor_order: desc`",
               "add that, if the API sorts newest first");
    check_that(c, spec->cursor || options->cursor || spec->config->columns.len, "stop_at_watermark",
               "needs a cursor", "give one");
    refuse_with(c, "stop_at_watermark",
                has_for_each(options) || options->delta_pointer || listing->max_pages ||
                    listing->pagination.concurrency > 1,
                "\"for_each\", \"delta_pointer\", \"max_pages\" or \"concurrency\"");
}

static void check_pattern(const Check *c, const char *key, const char *pattern, bool is_for_bound) {
    const char *problem = pattern ? stamp_pattern_problem(pattern, is_for_bound) : NULL;
    check_that(c, !problem, key, option_or(problem, ""), "write it like yyyy-MM-dd HH:mm:ss");
}

static void check_stamps(const Check *c, const ReadSpec *spec) {
    const ApiReadOptions *options = spec->options;
    Check run_date = check_inside(c, "run_date");
    const char *pattern = stamp_pattern_of(options->watermark_format);
    Layout layout = layout_make(c->arena, spec);
    int64_t days;
    check_pattern(c, "watermark_format", pattern, true);
    refuse_with(c, "watermark_format",
                layout.cursor >= 0 &&
                    !type_is_moment(layout.columns.items[layout.cursor].type.kind),
                "a cursor that is no time");
    refuse_with(c, "watermark_time_zone", !pattern || text_eq(options->watermark_format, "iso8601"),
                "a format that is always in UTC");
    check_pattern(&run_date, "format", options->run_date.format, false);
    check_that(&run_date,
               str_to_int(str_of(options->run_date.offset_days), &days) &&
                   days >= -MOST_OFFSET_DAYS && days <= MOST_OFFSET_DAYS,
               "offset_days", "must be a whole number from -36500 to 36500", "correct it");
}

void api_check_read(Diag *diag, const void *connection, const ReadSpec *spec) {
    AUTO(Arena) a = {0};
    const ApiReadOptions *options = spec->options;
    const Listing *listing = &options->listing;
    Check c = {&a, diag, spec->label, spec->config->options, spec->config->at};
    Check contract = {&a, diag, spec->label, spec->config->columns_block, spec->config->at};
    TextList fields = layout_item_fields(&a, &options->for_each);
    size_t errors_before = diag->error_count;
    check_listing(&c, connection, spec, listing, fields);
    check_each(&c, connection, spec, fields);
    FOR_EACH (column, spec->config->columns) {
        Check inner = check_inside(&contract, column->name);
        if (column->pointer) check_pointer(&inner, "pointer");
    }
    text_contract_check(diag, spec);
    check_file(&c, spec);
    check_raw_cursor(&c, spec);
    check_order(&c, spec);
    check_pointer(&c, "delta_pointer");
    refuse_with(&c, "delta_pointer", spec->cursor, "an incremental `sync`");
    refuse_with(&c, "delta_pointer",
                text_eq(listing->method, "post") || has_for_each(options) ||
                    listing->pagination.concurrency > 1,
                "a POST, \"for_each\" or \"concurrency\"");
    if (diag->error_count == errors_before) check_stamps(&c, spec);
}
