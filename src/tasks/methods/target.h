/* tasks/methods/target.h: the write methods, over any connector. */
#pragma once

#include "tasks/methods/place.h"
#include "tasks/task.h"

/* A method with all its arguments but those that change from row to row. Read-only once made. */
typedef struct {
    const Place *place;
    Method method;
    const char *table; /* NULL for `execute` */
    Str bare_table;    /* as table_bare_name gives it */
    WriteSpec spec;
    Value args; /* that it was made from */
    Loc at;
} WriteTarget;

MUST_USE Err *target_make(Arena *a, const Place *place, Method method, Value args, Loc at,
                          WriteTarget *out);
bool target_is_for(const WriteTarget *target, const Place *place, Method method, Value args);

/* The same text for arguments that give the same target. */
Str target_identity(Arena *a, const Place *place, Method method, Value args);

/* Without its schema and quotes, so that all its spellings are one, but for case. */
Str table_bare_name(const char *table);

/* The `resource` or `table` of any method's arguments. */
MUST_USE Err *args_resource(Arena *a, Value args, const char **out);

/* One row of an insert or an upsert, or one statement. */
typedef struct {
    const WriteTarget *target;
    Value data; /* for `execute`, its SQL */
    Value where;
    int64_t rows;      /* that it changed, once it has been applied */
    bool is_committed; /* already, by a connector that has no transactions */
} Change;

typedef VEC(Change *) ChangeList;

/* One attempt to write. Start from the first four members. */
typedef struct {
    Site *site;
    const Place *place;
    Arena *lasting; /* with `tables`, it outlives the attempt */
    Map *tables;    /* whether each was missing when it was first written */
    TakenLine line;
    size_t spare_runs; /* see rows_part */
    bool is_open;
    bool may_have_committed; /* the failure leaves that unknown */
} Transaction;

MUST_USE Err *transaction_begin(Transaction *t);

/* The changes have one target. Outside a transaction they are committed at once. */
MUST_USE Err *transaction_apply(Transaction *t, ChangeList changes);
MUST_USE Err *transaction_commit(Transaction *t);
void Transaction_cleanup(Transaction *t);

/* A connector that refuses one of `options` does not know the method's `own` arguments, which end
 * with NULL. This adds them to its hint. Accepts NULL. */
MUST_USE Err *args_mend_hint(Err *err, const Doc *options, const char *const *own);
