/* connectors/http/each.c: the items of `for_each`. */
#include "base/id.h"
#include "base/map.h"
#include "base/thread.h"
#include "connectors/http/read.h"

#include <inttypes.h>

enum { DIGEST_DIGITS = 32 };

typedef struct {
    Read *read;
    const EachOptions *options;
    Arena *arena;
    Map seen;
    int64_t taken_count; /* before `batch` */
    Values batch;
} Each;

static Value item_of(Arena *a, const Doc *fields, Value record) {
    if (!fields) return record;
    Value item = EMPTY_OBJECT;
    FOR_EACH (field, fields->entries) {
        Value value = pointer_get(a, record, field->value->text);
        value_set(a, &item, field->key, value.kind ? value : (Value){V_NULL});
    }
    return item;
}

static bool is_repeat(Arena *a, Each *each, Value item) {
    if (!each->options->dedupe) return false;
    const char *digest = id_of_content(a, str_of(json_text(a, item)), DIGEST_DIGITS);
    if (map_get(&each->seen, str_of(digest))) return true;
    map_put(each->arena, &each->seen, str_of(text_dup(each->arena, digest)), each);
    return false;
}

static Err *read_item(void *context, size_t index) {
    Each *each = context;
    return err_prefix(read_one(each->read, each->batch.items[index]), "item %" PRId64,
                      each->taken_count + (int64_t)index + 1);
}

static Err *take_records(Each *each, Values records, bool *is_enough) {
    AUTO(Arena) a = {0};
    Read *read = each->read;
    int64_t most = read->spec->is_glance ? 1 : each->options->max_items;
    each->batch = (Values){0};
    FOR_EACH (record, records) {
        Value item = item_of(&a, each->options->fields, *record);
        if (is_repeat(&a, each, item)) read->tally.repeated++;
        else if (most && each->taken_count + (int64_t)each->batch.len == most) *is_enough = true;
        else PUSH(&a, each->batch, item);
    }
    if (*is_enough) read->tally.was_cut = true;
    TRY(thread_for_each(each->batch.len, (size_t)each->options->concurrency, read_item, each));
    each->taken_count += (int64_t)each->batch.len;
    return NULL;
}

static Err *take_page(void *context, const Page *page, bool *is_enough) {
    return take_records(context, page->records, is_enough);
}

Err *read_each(Read *read) {
    AUTO(Arena) a = {0};
    const EachOptions *options = &read->options->for_each;
    Each each = {read, options, &a};
    if (options->values) {
        Value list = doc_to_value(&a, options->values);
        return take_records(&each, (Values){(Value *)list.items, list.len}, &(bool){false});
    }
    Crawl crawl = {&read->api, &options->listing, .visit = take_page, .context = &each};
    TRY(bindings_fill(&a, read->api.config, &read->bindings, crawl.listing, &crawl.opening));
    TRY(err_prefix(crawl_run(&crawl), "the list"));
    read->tally.skipped += crawl.was_skipped;
    if (crawl.was_cut) read->tally.was_cut = true;
    return NULL;
}
