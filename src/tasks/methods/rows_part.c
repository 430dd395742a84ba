/* tasks/methods/rows_part.c: which objects can be written together. */
#include "tasks/methods/rows.h"

#include "base/double.h"
#include "convert/moment.h"
#include "tasks/order.h"

const TargetColumn *target_column_named(TargetColumns table, Str name) {
    const TargetColumn *loose = NULL;
    FOR_EACH (column, table) {
        if (str_eq(str_of(column->name), name)) return column;
        if (!loose && str_eq_nocase(str_of(column->name), name)) loose = column;
    }
    return loose;
}

const RowColumn *row_column_find(RowColumns *known, Str key) {
    known->by_key.ignore_case = true;
    RowColumn *column = map_get(&known->by_key, key);
    if (column) return column;
    column = NEW(known->arena, RowColumn);
    *column = (RowColumn){key, known->columns.len, target_column_named(known->table, key)};
    PUSH(known->arena, known->columns, column);
    map_put(known->arena, &known->by_key, key, column);
    return column;
}

typedef struct {
    uint64_t key; /* its digest */
    size_t run;   /* the latest that has it; 0 in a free slot */
} KeyRun;

typedef struct {
    Arena *arena;
    RowColumns known;
    TextList keys;
    Buf form, earlier_form; /* a byte for each column */
    Map runs_by_form;       /* Indexes: places in `out`, from 1 */
    Indexes *latest_runs;   /* those of the earlier row's form */
    KeyRun *runs_by_key;    /* a hash table */
    size_t key_slots;
    size_t *spare_runs;
    RowRuns *out;
} Parter;

enum { ABSENT = '-', PRESENT = '+' };

/* A column of no type stores what it is given, so one write may give it only one kind of value. */
static char form_of(const Parter *p, const RowColumn *column, Value value) {
    if (!column->target || column->target->shape) return PRESENT;
    char earlier = p->earlier_form.ptr[column->index];
    if (value.kind == V_NULL) return (char)(earlier == ABSENT ? PRESENT : earlier);
    return (char)(value_is_number(value) ? 'n' : value.kind == V_STRING ? 's' : 'o');
}

static Err *find_form(Parter *p, Value row) {
    memset(p->form.ptr, ABSENT, p->form.len);
    for (size_t i = 0; i < row.len; i++) {
        const RowColumn *column = row_column(&p->known, row, i);
        if (p->form.ptr[column->index] != ABSENT)
            return err_hint(err_new(E_STEP, NO_LOC, "the data has the column %s twice",
                                    str_quote(p->arena, column->key)),
                            "rename one: a column's name ignores case");
        p->form.ptr[column->index] = form_of(p, column, row.members[i].value);
    }
    for (size_t i = 0; row.len < p->form.len && !p->keys.len && i < p->form.len; i++) {
        const RowColumn *column = p->known.columns.items[i];
        bool is_as_null = column->target ? column->target->defaults_to_null : !p->known.table.len;
        if (p->form.ptr[i] == ABSENT && is_as_null)
            p->form.ptr[i] = form_of(p, column, (Value){V_NULL});
    }
    return NULL;
}

static uint64_t mixed(uint64_t digest, uint64_t part) {
    digest = (digest ^ part) * 0x9E3779B97F4A7C15U;
    return digest ^ digest >> 32;
}

/* Values that a table may take for one key must have one digest, or their rows could pass each
 * other. It does no harm if others have too. */
static uint64_t digest_of(Arena *a, Value value) {
    Value number = value.kind == V_STRING ? text_as_number(a, str_trim(value_str(value))) : value;
    int64_t whole;
    Moment moment;
    if (number.kind == V_NUMBER && !value_to_int(number, &whole))
        number = value_of_double(double_parse(value_str(number)));
    if (value_to_int(number, &whole)) return (uint64_t)whole;
    if (moment_parse_iso(value_str(value), &moment)) return (uint64_t)moment_micros(&moment);
    Str text = scalar_spelling(a, number.kind ? number : value);
    uint64_t digest = 1;
    for (const char *c = text.ptr; c < text.ptr + text.len; c++)
        if (is_word_char(*c) || *c & 0x80) digest = mixed(digest, (uint8_t)to_lower(*c));
    return digest;
}

static size_t *latest_run_with_key(Parter *p, Value row) {
    uint64_t key = 1;
    FOR_EACH (name, p->keys)
        for (size_t i = 0; i < row.len; i++)
            if (str_eq_nocase(row.members[i].key, str_of(*name)))
                key = mixed(mixed(key, 0), digest_of(p->arena, row.members[i].value));
    size_t slot = key % p->key_slots;
    while (p->runs_by_key[slot].run && p->runs_by_key[slot].key != key)
        slot = (slot + 1) % p->key_slots;
    p->runs_by_key[slot].key = key;
    return &p->runs_by_key[slot].run;
}

static size_t start_run(Parter *p) {
    PUSH(p->arena, *p->out, (Indexes){0});
    return p->out->len;
}

static Indexes *runs_of_form(Parter *p) {
    Indexes *runs = map_get(&p->runs_by_form, buf_str(&p->form));
    if (!runs)
        map_put(p->arena, &p->runs_by_form, str_of(text_dup(p->arena, p->form.ptr)),
                runs = NEW(p->arena, Indexes));
    return runs;
}

/* 0 if there is none. */
static size_t first_run_after(Indexes runs, size_t run) {
    size_t low = 0, high = runs.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (runs.items[middle] > run) high = middle;
        else low = middle + 1;
    }
    return low < runs.len ? runs.items[low] : 0;
}

/* Upserts of different keys may pass each other, so an upsert joins the first run of its form that
 * follows those with its key. */
static size_t run_of_upsert(Parter *p, Value row, bool is_like_earlier) {
    size_t *with_key = latest_run_with_key(p, row);
    Indexes *runs = p->latest_runs = is_like_earlier ? p->latest_runs : runs_of_form(p);
    size_t run = first_run_after(*runs, *with_key);
    if (run) return *with_key = run;
    bool could_share = runs->len && runs->items[runs->len - 1] == *with_key;
    if (could_share && !*p->spare_runs) return *with_key;
    *p->spare_runs -= could_share;
    PUSH(p->arena, *runs, *with_key = start_run(p));
    return *with_key;
}

Err *row_check(Value row) {
    if (row.kind != V_OBJECT)
        return err_new(E_STEP, NO_LOC, "\"data\" must be an object, or an array of objects%s",
                       row.kind == V_UNDEFINED ? "; it is undefined" : "");
    if (row.len) return NULL;
    return err_hint(err_new(E_STEP, NO_LOC, "the data is an object with no members"),
                    "check the names in its expression: what is undefined is left out");
}

static Err *find_columns(Parter *p, Values rows) {
    FOR_EACH (row, rows) {
        TRY(row_check(*row));
        for (size_t i = 0; i < row->len; i++) row_column(&p->known, *row, i);
    }
    buf_grow(&p->form, p->known.columns.len);
    buf_grow(&p->earlier_form, p->known.columns.len);
    FOR_EACH (column, p->known.columns) {
        Str key = (*column)->key;
        if (!key.len || memchr(key.ptr, '\0', key.len))
            return err_new(E_STEP, NO_LOC, "the data has the key %s, which no column can be named",
                           str_quote(p->arena, key));
        buf_add_char(&p->form, ABSENT);
        buf_add_char(&p->earlier_form, ABSENT);
    }
    return NULL;
}

static Err *part(Parter *p, Values rows) {
    for (size_t i = 0; i < rows.len; i++) {
        TRY(find_form(p, rows.items[i]));
        bool is_like_earlier = i && str_eq_short(buf_str(&p->form), buf_str(&p->earlier_form));
        size_t run = p->keys.len       ? run_of_upsert(p, rows.items[i], is_like_earlier)
                     : is_like_earlier ? p->out->len
                                       : start_run(p);
        PUSH(p->arena, p->out->items[run - 1], i);
        memcpy(p->earlier_form.ptr, p->form.ptr, p->form.len);
    }
    return NULL;
}

Err *rows_part(Arena *a, Values rows, TargetColumns table, TextList keys, size_t *spare_runs,
               RowRuns *out) {
    Parter p = {a, {a, table}, keys, buf_new(a), buf_new(a), .out = out};
    p.spare_runs = spare_runs;
    if (keys.len) p.runs_by_key = NEW_ARRAY(a, KeyRun, p.key_slots = 2 * rows.len + 1);
    *out = (RowRuns){0};
    TRY(find_columns(&p, rows));
    return part(&p, rows);
}
