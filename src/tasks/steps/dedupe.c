/* tasks/steps/dedupe.c: the `dedupe` step.
 *
 * It streams while its keys fit in memory. After that, items with a new key are sorted by it, and
 * the first of each is sorted back into its place. */
#include "base/limits.h"
#include "tasks/steps/sorted.h"

#define KEY_BYTES (12 * MIB)

typedef struct {
    Arena keys;
    Map seen;
    Sorter by_key, by_position; /* a key is followed by the item's position */
} Dedupe;

typedef struct {
    TextList by, key;
} Keys;

static Err *open_dedupe(Stage *stage, Value config) {
    (void)config;
    *(Dedupe *)stage->state = (Dedupe){.by_key = sorter_for(stage), sorter_for(stage)};
    return NULL;
}

static Err *add(Stage *stage, Sorter *sorter, Buf *key, const Item *item) {
    order_key_of_count(key, (uint64_t)item->position);
    return sorter_add(sorter, (SpillRecord){buf_str(key), item_encode(&stage->scratch, item)});
}

static Err *let_through(Stage *stage, const Item *item) {
    Buf key = buf_new(&stage->scratch);
    if (stage->holds_marks) return add(stage, &((Dedupe *)stage->state)->by_position, &key, item);
    stage_send(stage, *item);
    return NULL;
}

/* A list of fields gives null for each that is missing. */
static bool lacks_every_field(Stage *stage, const Item *item, Value fields) {
    if (stage->step->config.program || fields.kind != V_ARRAY) return false;
    for (size_t i = 0; i < fields.len; i++)
        if (item_field(item->value, scalar_spelling(&stage->scratch, fields.items[i])).kind)
            return false;
    return true;
}

static Err *take(Stage *stage, const Item *item, Value config) {
    Dedupe *d = stage->state;
    bool has_other_name = !stage->step->config.program && value_get(config, "key").kind;
    Value value = has_other_name ? stage_field(stage, item, config, "key")
                                 : stage_main_value(stage, item, config);
    if (value.kind == V_UNDEFINED ||
        lacks_every_field(stage, item, value_get(config, has_other_name ? "key" : "by")))
        return let_through(stage, item);
    Buf key = buf_new(&stage->scratch);
    order_key(&key, value);
    if (map_get(&d->seen, buf_str(&key))) return NULL;
    stage->holds_marks |= d->keys.reserved_bytes > KEY_BYTES;
    if (stage->holds_marks) return add(stage, &d->by_key, &key, item);
    map_put(&d->keys, &d->seen, (Str){arena_copy(&d->keys, key.ptr, key.len), key.len}, d);
    return let_through(stage, item);
}

static Err *finish(Stage *stage) {
    Dedupe *d = stage->state;
    Buf latest = buf_new(&stage->arena);
    Arena_cleanup(&d->keys);
    for (SpillRecord record;;) {
        TRY(sorted_next(stage, &d->by_key, &record));
        if (!record.data.ptr) return sorted_send(stage, &d->by_position);
        Str key = {record.key.ptr, record.key.len - sizeof(uint64_t)};
        if (str_eq(key, buf_str(&latest))) continue;
        latest.len = 0;
        buf_add(&latest, key);
        TRY(sorter_add(&d->by_position, (SpillRecord){str_skip(record.key, key.len), record.data}));
    }
}

static void close_dedupe(Stage *stage) {
    Dedupe *d = stage->state;
    Arena_cleanup(&d->keys);
    Sorter_cleanup(&d->by_key);
    Sorter_cleanup(&d->by_position);
}

const StepType dedupe_step = {
    "dedupe",
    "Emits the first item for each key that its expression gives; by default the key is the item. "
    "An item whose key is undefined always passes.",
    STEP_BARE_CONFIG | STEP_OPTIONAL_CONFIG | STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, by), .doc = "The field that is the key, or a list of them."},
        {FIELD(Keys, key), .doc = "The same."},
        {0},
    },
    sizeof(Keys),
    "by",
    sizeof(Dedupe),
    open_dedupe,
    take,
    let_through,
    finish,
    close_dedupe,
};
