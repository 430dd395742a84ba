/* tasks/steps/lookup.c: the `lookup` step.
 *
 * Each answer is cached. After a few misses the whole table is, if it fits. A write to the table
 * empties its cache. */
#include "base/limits.h"
#include "tasks/methods/fetch.h"
#include "tasks/methods/target.h"
#include "tasks/order.h"
#include "tasks/run/writer.h"

enum { MISSES_BEFORE_WHOLE = 8 };
#define CACHE_BYTES (64 * MIB)

typedef struct {
    const char *table, *resource, *into, *connector;
    const Doc *where;
    bool required;
} Keys;

typedef enum { COLUMN_OTHER, COLUMN_TEXT, COLUMN_NUMBER } ColumnKind;

/* Of one table, by one list of columns. */
typedef struct {
    Arena arena;
    Map rows;          /* as JSON, by the key of the values; "null" if there is none */
    ColumnKind *kinds; /* set if it has the whole table */
    int64_t change_count, miss_count;
    bool has_tried_whole;
} Cache;

typedef struct {
    Map by_question;
    VEC(Cache *) caches;
} Lookup;

typedef struct {
    Stage *stage;
    Fetch fetch;
    Cache *cache;
} Question;

static void empty(Cache *cache) {
    Arena_cleanup(&cache->arena);
    cache->rows = (Map){0};
    cache->kinds = NULL;
}

static Cache *cache_for(Stage *stage, const Fetch *fetch) {
    Lookup *lookup = stage->state;
    Buf name = buf_new(&stage->scratch);
    order_key(&name, value_of_text(fetch->place->connection.name));
    order_key(&name, value_of_text(fetch->resource));
    for (size_t i = 0; i < fetch->where.len; i++)
        order_key(&name, value_string(fetch->where.members[i].key));
    int64_t change_count = flow_changes_to(stage->flow, fetch->place, fetch->resource);
    Cache *cache = map_get(&lookup->by_question, buf_str(&name));
    if (!cache) {
        PUSH(&stage->arena, lookup->caches, cache = NEW(&stage->arena, Cache));
        map_put(&stage->arena, &lookup->by_question,
                (Str){str_dup(&stage->arena, buf_str(&name)), name.len}, cache);
    }
    if (change_count != cache->change_count) {
        flow_settle_place(stage->flow, fetch->place);
        empty(cache);
        cache->miss_count = 0;
    }
    cache->change_count = change_count;
    return cache;
}

/* As a read compares them: a number is its digits to a column of text, and the other way round. */
static void add_to_key(Arena *a, Buf *key, ColumnKind kind, Value value) {
    Value number = kind == COLUMN_NUMBER && value.kind == V_STRING
                       ? text_as_number(a, value_str(value))
                       : (Value){0};
    if (kind == COLUMN_TEXT && value.kind != V_NULL)
        value = value_string(scalar_spelling(a, value));
    order_key(key, number.kind ? number : value);
}

/* False if only a read can tell what it matches. */
static bool key_of(const Question *q, Buf *out) {
    Arena *a = &q->stage->scratch;
    bool is_plain = true;
    *out = buf_new(a);
    for (size_t i = 0; i < q->fetch.where.len; i++) {
        ColumnKind kind = q->cache->kinds ? q->cache->kinds[i] : COLUMN_OTHER;
        Value value = q->fetch.where.members[i].value;
        add_to_key(a, out, kind, value);
        is_plain &= value_is_number(value) ||
                    (value.kind == V_STRING &&
                     (kind != COLUMN_NUMBER || text_as_number(a, value_str(value)).kind));
    }
    return is_plain;
}

static void remember(Cache *cache, Str key, const char *row) {
    char *bytes = arena_alloc_raw(&cache->arena, key.len + strlen(row) + 1);
    stpcpy(mempcpy(bytes, key.ptr, key.len), row);
    map_put(&cache->arena, &cache->rows, (Str){bytes, key.len}, bytes + key.len);
}

/* False unless all are columns of texts or numbers. */
static bool find_columns(const Question *q, const Input *input, size_t *indexes,
                         ColumnKind *kinds) {
    Arena *a = &q->stage->scratch;
    for (size_t i = 0; i < q->fetch.where.len; i++) {
        ptrdiff_t index =
            names_match(input_names(a, input), str_dup(a, q->fetch.where.members[i].key));
        if (index < 0) return false;
        const Shape *shape = input->columns.items[indexes[i] = (size_t)index].shape;
        kinds[i] = shape_is(shape, "VARCHAR") ? COLUMN_TEXT : COLUMN_OTHER;
        if (shape_is_integer(shape) || shape_is(shape, "DECIMAL")) kinds[i] = COLUMN_NUMBER;
        if (kinds[i] == COLUMN_OTHER) return false;
    }
    return true;
}

static Err *load_whole(const Question *q) {
    Cache *cache = q->cache;
    size_t count = q->fetch.where.len, *indexes = NEW_ARRAY(&q->stage->scratch, size_t, count);
    AUTO(Fetched) rows = {0};
    AUTO(Arena) a = {0};
    empty(cache);
    ColumnKind *kinds = NEW_ARRAY(&cache->arena, ColumnKind, count);
    TRY(fetch_open(stage_site(q->stage),
                   &(Fetch){q->fetch.place, q->fetch.resource, q->fetch.options}, &rows));
    TRY(fetched_start(&rows, rows.query));
    if (!find_columns(q, &rows.input, indexes, kinds)) return NULL;
    for (Value row; cache->arena.reserved_bytes < CACHE_BYTES; arena_reset(&a)) {
        TRY(fetched_next(&rows, &row));
        if (row.kind == V_UNDEFINED) {
            cache->kinds = kinds;
            return NULL;
        }
        Buf key = buf_new(&a);
        for (size_t i = 0; i < count; i++) order_key(&key, row.members[indexes[i]].value);
        if (!map_get(&cache->rows, buf_str(&key)))
            remember(cache, buf_str(&key), json_text(&a, row));
    }
    return NULL;
}

static Err *read_one(const Question *q, const char **out) {
    AUTO(Fetched) rows = {0};
    Value row;
    TRY(fetch_open(stage_site(q->stage), &q->fetch, &rows));
    TRY(fetched_start(&rows, rows.query));
    TRY(fetched_next(&rows, &row));
    *out = row.kind ? json_text(&q->stage->scratch, row) : "null";
    return row.kind ? fetched_next(&rows, &row) : NULL;
}

static Err *answer(const Question *q, const char **out) {
    Cache *cache = q->cache;
    if (cache->miss_count >= MISSES_BEFORE_WHOLE && !cache->has_tried_whole) {
        Err *err = load_whole(q);
        if (!cache->kinds) empty(cache);
        cache->has_tried_whole = !err || !err->transient;
        TRY(err);
    }
    Buf key;
    bool is_plain = key_of(q, &key);
    *out = map_get(&cache->rows, buf_str(&key));
    if (!*out && cache->kinds && is_plain) *out = "null";
    if (*out) return NULL;
    TRY(read_one(q, out));
    cache->miss_count++;
    if (!cache->kinds && cache->arena.reserved_bytes > CACHE_BYTES) empty(cache);
    if (cache->arena.reserved_bytes <= CACHE_BYTES) remember(cache, buf_str(&key), *out);
    return NULL;
}

static Err *find_row(Stage *stage, Fetch fetch, Value *out) {
    const char *row = "null";
    bool can_match = !jsonata_lost_key(jsonata_trace_member(stage->trace, STR("where")), 0).ptr;
    for (size_t i = 0; i < fetch.where.len; i++)
        can_match &= fetch.where.members[i].value.kind != V_NULL;
    if (can_match && !fetch.where.len)
        return err_new(E_STEP, NO_LOC, "\"where\" must map at least one column to a value");
    Question q = {stage, fetch, can_match ? cache_for(stage, &fetch) : NULL};
    for (int64_t tries = 1; can_match; tries++) {
        Err *err = answer(&q, &row);
        if (!err) break;
        if (!stage_waits_to_retry(stage, fetch.place, tries, err)) return err;
        err_free(err);
    }
    return json_parse(&stage->scratch, str_of(text_dup(&stage->scratch, row)), E_LIMIT, out);
}

static Err *take(Stage *stage, const Item *item, Value config) {
    Arena *a = &stage->scratch;
    Fetch fetch = {.options = doc_new(a, DOC_MAP, stage->step->at),
                   value_get(config, "where"),
                   .has_limit = true,
                   1};
    Value slot = value_get(config, "connector"), row = {0}, joined = item->value;
    if (value_is_nothing(slot))
        slot = value_of_text(stage->flow->job->bound->task.keys.lookup_connector);
    TRY(stage_slot(stage, slot, &(const TaskSlot *){0}, &fetch.place));
    TRY(args_resource(a, config, &fetch.resource));
    if (fetch.where.kind != V_OBJECT)
        return err_new(E_STEP, NO_LOC, "\"where\" must map columns to values");
    if (joined.kind != V_OBJECT) return err_new(E_STEP, NO_LOC, "the item is no object");
    const char *into = value_text(a, value_get(config, "into"));
    if (!into && !value_is_nothing(value_get(config, "into")))
        return err_new(E_STEP, NO_LOC, "\"into\" must be a member's name, as a text");
    TRY(find_row(stage, fetch, &row));
    if (row.kind == V_NULL && jsonata_is_true(value_get(config, "required")))
        return err_new(E_NO_MATCH, NO_LOC, "no row of %s matches %s", fetch.resource,
                       json_text(a, fetch.where));
    value_set(a, &joined, into ? into : fetch.resource, row);
    Value losses = item_losses(item);
    if (losses.kind) value_set(a, &losses, into ? into : fetch.resource, (Value){0});
    stage_emit_lossy(stage, item, joined, losses);
    return NULL;
}

static void close_lookup(Stage *stage) {
    FOR_EACH (cache, ((Lookup *)stage->state)->caches) empty(*cache);
}

const StepType lookup_step = {
    "lookup",
    "Emits the item with the first matching row added, or null if there is none.",
    STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, table), .doc = "The table, or a folder's resource. Required."},
        {FIELD(Keys, resource), .doc = "The same."},
        {FIELD(Keys, where), .required = true,
         .doc = "Columns, each with its value. Null and undefined match nothing."},
        {FIELD(Keys, into), .doc = "The member that gets the row; by default the table's name."},
        {FIELD(Keys, required), .fallback = "false", .doc = "An item with no match fails."},
        {FIELD(Keys, connector), .doc = "A slot; by default `lookup_connector`."},
        {0},
    },
    sizeof(Keys),
    .state_size = sizeof(Lookup),
    .take = take,
    .close = close_lookup,
};
