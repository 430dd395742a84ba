/* tasks/steps/sort.c: the `sort` step. */
#include "tasks/steps/sorted.h"

Err *sorted_next(Stage *stage, Sorter *sorter, SpillRecord *out) {
    *out = (SpillRecord){0};
    stage_tick(stage);
    return *stage->flow->run->request->cancelled ? run_cancelled() : sorter_next(sorter, out);
}

Err *sorted_send(Stage *stage, Sorter *items) {
    for (;; arena_reset(&stage->scratch)) {
        SpillRecord record;
        Item item;
        TRY(sorter_next(items, &record));
        if (!record.data.ptr) return NULL;
        TRY(item_decode(&stage->scratch, record.data, &item));
        if (!stage_send(stage, item)) return NULL;
    }
}

typedef struct {
    TextList by;
    bool descending;
} Keys;

typedef struct {
    Sorter sorter;
    bool has_items, is_descending;
} Sort;

static Err *open_sort(Stage *stage, Value config) {
    (void)config;
    *(Sort *)stage->state = (Sort){sorter_for(stage)};
    return NULL;
}

/* What has no value comes last in either direction, also as one of several keys. */
static void add_descending(Buf *key, Value by) {
    size_t start = key->len;
    if (value_is_nothing(by)) {
        buf_add_char(key, (char)0xFF);
        return;
    }
    order_key(key, by.kind == V_ARRAY ? value_of_items((Values){0}) : by);
    for (size_t i = start; i < key->len; i++) key->ptr[i] = (char)~key->ptr[i];
    if (by.kind != V_ARRAY) return;
    char end = key->ptr[--key->len];
    for (size_t i = 0; i < by.len; i++) add_descending(key, by.items[i]);
    buf_add_char(key, end);
}

static Err *take(Stage *stage, const Item *item, Value config) {
    if (!stage_is_config(stage, config))
        return err_hint(
            err_new(E_STEP, NO_LOC, "the config has other keys than \"by\" and \"descending\""),
            "to sort by an object, write {\"by\": ...}");
    Value by = stage_field(stage, item, config, "by"), descending = value_get(config, "descending");
    if (descending.kind == V_STRING && !stage->step->config.program) /* "true", in quotes */
        descending = value_of_bool(str_eq_nocase(value_str(descending), STR("true")));
    if (descending.kind > V_TRUE)
        return err_new(E_STEP, NO_LOC, "\"descending\" must be a boolean");
    Sort *sort = stage->state;
    if (sort->has_items && sort->is_descending != (descending.kind == V_TRUE))
        return err_hint(
            err_new(E_STEP, NO_LOC, "\"descending\" differs from that of the first item"),
            "give a constant, or an argument");
    sort->has_items = true;
    sort->is_descending = descending.kind == V_TRUE;
    Buf key = buf_new(&stage->scratch);
    (sort->is_descending ? add_descending : order_key)(&key, by);
    return sorter_add(&sort->sorter,
                      (SpillRecord){buf_str(&key), item_encode(&stage->scratch, item)});
}

static Err *finish(Stage *stage) {
    return sorted_send(stage, &((Sort *)stage->state)->sorter);
}

static void close_sort(Stage *stage) {
    Sorter_cleanup(&((Sort *)stage->state)->sorter);
}

const StepType sort_step = {
    "sort",
    "Emits all items in order. Those that tie keep theirs.",
    STEP_GATHERS | STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, by), .required = true, .doc = "What to order by; a list for several keys."},
        {FIELD(Keys, descending), .fallback = "false", .doc = "The greatest first."},
        {0},
    },
    sizeof(Keys),
    "by",
    sizeof(Sort),
    open_sort,
    take,
    .finish = finish,
    .close = close_sort,
};
