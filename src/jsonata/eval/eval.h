/* jsonata/eval/eval.h: one evaluation, and what the evaluators and the library share.
 *
 * A function that fails sets `Eval.error` and returns FAILED, or false. Values come back in two
 * registers, which an `Err *` beside them would spoil. */
#pragma once

#include "base/map.h"
#include "jsonata/eval/function.h"
#include "jsonata/eval/regex.h"

struct Frame {
    Frame *outer;
    const Scope *scope;
    uint64_t age; /* `Eval.trials` when it was made */
    Value slots[];
};

/* Room behind the newest long array or string, so that adding to it in a loop does not copy it. */
typedef struct {
    char *start;
    size_t used, size;
} Spare;

typedef struct {
    const Member *members;
    size_t len, lookups;
    Map by_key;
} KeyIndex;

/* What an evaluation makes when it first needs it. */
typedef struct {
    Spare items, text;
    KeyIndex indexes[4];
    size_t next_index;
    RegexState regex;
} Caches;

struct Eval {
    Arena *arena;
    Value root;
    const Map *host_functions;

    int64_t fuel; /* of steps, until the budgets are next looked at */
    int64_t depth;
    JsonataLimits limits;
    int64_t deadline_ms; /* 0 until the fuel has first run out */
    size_t memory_ceiling;
    uintptr_t stack_floor;

    uint64_t trials;       /* begun so far */
    uint64_t oldest_store; /* the least age of the memory that this trial has written to */
    bool has_half_pair;    /* a string may hold half of a surrogate pair */
    bool is_traced;        /* objects keep their lost keys */
    Caches *caches;
    Call tail_call;
    int64_t now_ms;

    JsonataError error;
    Err *cause; /* given to the caller in place of `error`: a cancellation, or a host's failure */
};

static inline Value evaluate(Eval *ev, const Node *n, Value in, Frame *env) {
    return n->evaluate(ev, n, in, env);
}

static inline Value evaluate_part(Eval *ev, const Node *n, size_t index, Value in, Frame *env) {
    return evaluate(ev, n->parts.items[index], in, env);
}

/* errors.c */

Value fail(Eval *ev, const char *code, const char *format, ...) PRINTF(3, 4) __attribute__((cold));

/* Gives the error the node's place, unless it has one. */
Value locate_error(Eval *ev, const Node *n) __attribute__((cold));

static inline Value located(Eval *ev, const Node *n, Value v) {
    return __builtin_expect(v.kind == V_FAILED, 0) ? locate_error(ev, n) : v;
}

#define FAIL_AT(ev, n, ...) (fail(ev, __VA_ARGS__), locate_error(ev, n))

/* "a string", for a message. Values are never shown: they may be secrets. */
const char *describe_type(Value v);

/* budgets.c */

void budgets_start(Eval *ev, const JsonataLimits *limits);
bool budgets_check(Eval *ev);
bool budgets_overflow(Eval *ev);
bool budgets_are_spent(const Eval *ev); /* the error is one of theirs */

enum { BYTES_PER_STEP = 64 };

/* Every loop spends, in proportion to its work. */
static inline bool spend(Eval *ev, size_t steps) {
    return (ev->fuel -= (int64_t)steps) >= 0 || budgets_check(ev);
}

/* For comparing or hashing that much text. */
static inline bool spend_bytes(Eval *ev, size_t bytes) {
    return bytes < BYTES_PER_STEP || spend(ev, bytes / BYTES_PER_STEP);
}

/* Every recursion descends. */
static inline bool descend(Eval *ev) {
    return (uintptr_t)__builtin_frame_address(0) > ev->stack_floor ? spend(ev, 1)
                                                                   : budgets_overflow(ev);
}

/* Comes before each allocation whose size the data decides. */
bool afford(Eval *ev, size_t bytes);

/* The test of one item. What it makes is freed, unless something older points at that: a join tests
 * every pair. */
typedef struct {
    Arena before;
    uint64_t age, outer_store;
} Trial;

static inline Trial trial_begin(Eval *ev) {
    Trial trial = {*ev->arena, ++ev->trials, ev->oldest_store};
    ev->oldest_store = trial.age;
    return trial;
}

/* After a write into memory of that age. 0 is older than every trial. */
static inline void note_store(Eval *ev, uint64_t age) {
    ev->oldest_store = LESSER(ev->oldest_store, age);
}

static inline void trial_end(Eval *ev, const Trial *trial) {
    if (ev->arena->next != trial->before.next && ev->oldest_store == trial->age)
        arena_rewind(ev->arena, &trial->before);
    note_store(ev, trial->outer_store);
}

/* What is made through it is remembered, so it counts as a store. */
Caches *caches_of(Eval *ev);

/* sequences.c */

static inline void list_add(Eval *ev, Values *list, Value item) {
    if (list->len == list->cap)
        list->items = vec_make_room(ev->arena, list->items, list->len, &list->cap, sizeof item);
    list->items[list->len++] = item;
}

bool list_reserve(Eval *ev, Values *list, size_t extra);

/* The items of an array, or else the value, unless that is undefined. */
bool list_add_items(Eval *ev, Values *list, Value v);

/* A new array of one item. */
Value wrap(Eval *ev, Value item, unsigned flags);

/* What a sequence stands for. */
static inline Value settle_always(const Node *n, Value v) {
    if (!(v.flags & F_SEQUENCE) || v.flags & F_TUPLES) return v;
    if (n->keeps_array) v.flags |= F_KEPT;
    return !v.len ? UNDEFINED : v.len == 1 && !(v.flags & F_KEPT) ? v.items[0] : v;
}

static inline Value settle(const Node *n, Value v) {
    return v.flags && !n->is_raw ? settle_always(n, v) : v;
}

static inline Value as_whole_input(Eval *ev, Value input) {
    return input.kind == V_ARRAY && !(input.flags & F_SEQUENCE)
               ? wrap(ev, input, F_SEQUENCE | F_WHOLE)
               : input;
}

static inline Value unwrapped(Value context) {
    return context.flags & F_WHOLE ? context.items[0] : context;
}

/* As $append, and as the & operator. */
Value join_values(Eval *ev, Value a, Value b);
Value join_texts(Eval *ev, Str a, Str b);

/* Stable. `is_after` gives true, false or FAILED. */
typedef Value Comparer(Eval *ev, const void *context, Value a, Value b);
bool sort_values(Eval *ev, Values items, Comparer *is_after, const void *context);

/* objects.c */

enum { MOST_KEYS_TO_SCAN = 24 };

Value member_of_large(Eval *ev, Value object, Str key);

static inline Value member_of(Eval *ev, Value object, Str key) {
    if (object.len > MOST_KEYS_TO_SCAN) return member_of_large(ev, object, key);
    for (size_t i = 0; i < object.len; i++)
        if (str_eq_short(object.members[i].key, key)) return object.members[i].value;
    return UNDEFINED;
}

/* Of an array, it gives a sequence of the members of the objects in it. */
Value lookup(Eval *ev, Value v, Str key);

typedef struct {
    VEC(Member) members;
    Map indexes; /* once there are many */
} ObjectBuilder;

/* The index of the member, which is added as undefined if it is new. */
size_t builder_index(Eval *ev, ObjectBuilder *builder, Str key);
void builder_put(Eval *ev, ObjectBuilder *builder, Str key, Value value);
bool builder_put_all(Eval *ev, ObjectBuilder *builder, Value object);

/* Leaves out the members that are undefined. */
Value builder_finish(const Eval *ev, ObjectBuilder *builder);

/* Adds, as undefined, the lost keys of an object or of those in an array. After all the members. */
bool builder_put_lost(Eval *ev, ObjectBuilder *builder, Value from);

/* The first `len` of `count` members. A traced evaluation keeps the others as its lost keys. */
Value object_with_lost(const Eval *ev, Member *members, size_t len, size_t count);

/* losses.c: lost keys as JSON, and back. */
Value losses_of(Arena *a, Value v);
Value with_losses(Eval *ev, Value v, Value losses);

/* compare.c. These give true, false or FAILED. */

Value truth_of_any(Eval *ev, Value v);

static inline Value truth_of(Eval *ev, Value v) {
    return v.kind == V_TRUE || v.kind == V_FALSE ? v : truth_of_any(ev, v);
}

Value are_equal(Eval *ev, Value a, Value b);

/* As JavaScript's ===. */
bool are_identical(Value a, Value b);

/* Comes before two values are compared. A string is read as far as the other reaches, and a
 * numeral to its end. */
static inline bool spend_on_pair(Eval *ev, Value a, Value b) {
    return spend_bytes(ev, a.kind == V_STRING             ? LESSER(a.len, b.len)
                           : is_number(a) && is_number(b) ? (size_t)a.len + b.len
                                                          : 0);
}

/* Both are numbers, or both strings. */
static inline int compare_scalars(Value a, Value b) {
    return a.kind == V_STRING ? text_compare(value_str(a), value_str(b)) : number_compare(a, b);
}

/* distinct.c. The first of each set of equal items. */
Value distinct_items(Eval *ev, Value array);

/* operators.c */
Value negate(Eval *ev, Value number);

/* plain.c */

/* JSON, with no flags, and "" for a function. */
Value make_plain(Eval *ev, Value v);
Value make_clone(Eval *ev, Value v); /* the same, but with F_TRACES */

/* As $string; undefined gives "". */
Value make_text(Eval *ev, Value v, bool indents);

/* variables.c. The slots start unbound. A scope with no names has `outer` as its frame. */
Frame *frame_enter(Eval *ev, const Scope *scope, Frame *outer);

/* filter.c. `items` may be any value; the result is a sequence. */
Value apply_filter(Eval *ev, const Node *filter, Value items, Frame *env);

/* order.c */
Value apply_sort(Eval *ev, const Node *sort, Value items, Frame *env);

/* path.c. Takes the steps from `first` to `end` from the items in `in`. */
Value take_steps(Eval *ev, const Node *path, size_t first, size_t end, Value in, Frame *env);
Value path_input(Eval *ev, const Node *path, Value in);
Value keep_singleton(Eval *ev, const Node *path, Value result);

/* An item of a stream of tuples brings its own context and variables. */
static inline Value evaluate_on(Eval *ev, const Node *n, Value item, Frame *env) {
    if (item.kind != V_TUPLE) return evaluate(ev, n, item, env);
    Frame *tuple = (Frame *)item.other;
    return evaluate(ev, n, tuple->slots[TUPLE_CONTEXT], tuple);
}

/* tuples.c. One tuple, in which each variable has the values of all. */
Value merge_tuples(Eval *ev, Values tuples);

Evaluator evaluate_literal, evaluate_context, evaluate_root, evaluate_variable, evaluate_binding,
    evaluate_block;
Evaluator evaluate_field, evaluate_wildcard, evaluate_descendants, evaluate_fields, evaluate_path,
    evaluate_tuple_path, evaluate_decorated;
Evaluator evaluate_condition, evaluate_fallback, evaluate_logic, evaluate_equality,
    evaluate_comparison, evaluate_membership, evaluate_concat, evaluate_arithmetic,
    evaluate_negation;
Evaluator evaluate_range, evaluate_array, evaluate_object, evaluate_group;
Evaluator evaluate_call, evaluate_chain, evaluate_partial, evaluate_lambda, evaluate_transform;
