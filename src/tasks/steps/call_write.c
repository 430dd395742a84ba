/* tasks/steps/call_write.c: the methods that write. */
#include "tasks/methods/rows.h"
#include "tasks/methods/statement.h"
#include "tasks/run/writer.h"
#include "tasks/steps/call.h"

static Values rows_of(Arena *a, Value args) {
    Value data = value_get(args, "data");
    return data.kind == V_ARRAY ? (Values){(Value *)data.items, data.len}
                                : (Values){arena_copy(a, &data, sizeof data), 1};
}

/* A condition that is left out would let the statement reach more rows. */
static Err *check_where(const Stage *stage, Value where) {
    TRY(where_check_whole(stage));
    if (where.kind == V_OBJECT && where.len) return NULL;
    return err_hint(err_new(E_STEP, NO_LOC, "\"where\" must map at least one column to a value"),
                    "to change every row, use `execute`");
}

static Err *statement_of(Stage *stage, Call call, Change *out) {
    Value text = value_get(call.args, "sql");
    const Sql *statement;
    if (text.kind != V_STRING) return err_new(E_STEP, NO_LOC, "execute needs \"sql\", as a text");
    TRY(statement_bind(&stage->scratch, place_connector(call.place)->statements->dialect,
                       value_str(text), value_get(call.args, "params"), &statement));
    out->data = value_of_text(sql_string(statement));
    return NULL;
}

static Err *changes_of(Stage *stage, Call call, Change **out, size_t *count) {
    Arena *a = &stage->scratch;
    Values rows = {&(Value){0}, 1};
    Value where = value_get(call.args, "where");
    bool takes_where = call.method == METHOD_UPDATE || call.method == METHOD_DELETE;
    bool takes_data = call.method != METHOD_DELETE && call.method != METHOD_EXECUTE;
    if (takes_data) rows = rows_of(a, call.args);
    if (takes_data && rows.len == 1)
        TRY(row_check(rows.items[0])); /* of many, the writer finds it */
    if (takes_where) TRY(check_where(stage, where));
    if (call.method == METHOD_UPDATE && rows.len > 1)
        return err_hint(err_new(E_STEP, NO_LOC, "update takes one object as its \"data\""),
                        "write many rows with `upsert`");
    *count = rows.len;
    *out = arena_alloc_raw(a, rows.len * sizeof **out);
    for (size_t i = 0; i < rows.len; i++)
        (*out)[i] = (Change){((CallState *)stage->state)->target, rows.items[i],
                             takes_where ? where : (Value){0}};
    return call.method == METHOD_EXECUTE ? statement_of(stage, call, *out) : NULL;
}

static void send_count(Stage *stage, Item item, Write *write, bool is_known) {
    Losses losses;
    item.value = write_count_value(&stage->scratch, (int64_t)write->change_count);
    item.losses = losses_after(&item, (Value){0}, &losses);
    item.write = write;
    item.is_count = true;
    if (is_known || !stage->count_is_read || item_conclude(&stage->scratch, &item))
        stage_send(stage, item);
    else stage->node->rows++; /* as for any write, which is taken back if that is lost */
    group_release(write->group);
}

static Err *write_to_table(Stage *stage, Item item, Call call) {
    Writer *writer = flow_writer(stage->flow, call.place);
    Change *changes = NULL;
    size_t count = 0;
    TRY(writer_target(writer, call.method, call.args, stage->step->at,
                      &((CallState *)stage->state)->target));
    TRY(changes_of(stage, call, &changes, &count));
    bool stands_alone =
        call.method == METHOD_EXECUTE && !statement_changes_rows(changes->data.text);
    bool follows = item.write && item.write->group->writer == writer && !stands_alone;
    if (!follows && !item_conclude(&stage->scratch, &item)) return NULL;
    if (!count) stage_emit(stage, &item, write_count_value(&stage->scratch, 0));
    else if (stands_alone)
        send_count(stage, item, writer_add_alone(writer, stage, &item, changes), false);
    else
        send_count(stage, item, writer_add(writer, stage, &item, changes, count),
                   call.method == METHOD_INSERT || call.method == METHOD_UPSERT);
    return NULL;
}

static Err *write_to_file(Stage *stage, Item item, Call call) {
    Values rows = rows_of(&stage->scratch, call.args);
    FOR_EACH (row, rows)
        if (row->kind != V_OBJECT) return row_check(*row);
    if (!item_conclude(&stage->scratch, &item)) return NULL;
    TRY(flow_add_to_file(stage, call.place, call.args, rows));
    stage_emit(stage, &item, write_count_value(&stage->scratch, (int64_t)rows.len));
    return NULL;
}

Err *call_write(Stage *stage, const Item *item, Call call) {
    pool_deliver(stage, true);
    return (call.method == METHOD_WRITE ? write_to_file : write_to_table)(stage, *item, call);
}
