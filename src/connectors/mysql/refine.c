/* connectors/mysql/refine.c: the types that depend on the values. A decimal of over 38 digits may
 * hold only shorter ones, and a TIME may be a duration. */
#include "connectors/mysql/my.h"

/* Whether some value needs the wider type. */
static const Sql *question_for(Arena *a, const DbColumn *column) {
    SqlArg name = sql_ident(column->name);
    if (column->type.kind == TYPE_TIME)
        return MY_SQL(a, "MAX({} < TIME '00:00:00' OR {} > TIME '24:00:00')", name, name);
    if (!column->is_number) return NULL;
    return MY_SQL(a, "LENGTH(FLOOR(MAX(ABS({})))) > {}", name,
                  sql_int(DECIMAL_MAX_DIGITS - column->detail));
}

static void settle(DbColumn *column, bool needs_wider) {
    if (column->is_number && !needs_wider)
        column->type = (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, (int)column->detail};
    if (!column->is_number && needs_wider) column->type.kind = TYPE_INTERVAL;
}

/* As text, a zero date and a long TIME stay what they are. */
static void follow_contract(DbColumn *column, const Column *declared) {
    TypeKind kind = column->type.kind;
    if ((!declared || declared->type.kind == TYPE_VARCHAR) &&
        (type_is_moment(kind) || kind == TYPE_TIME))
        column->type.kind = TYPE_VARCHAR;
    if (declared && declared->type.kind == TYPE_INTERVAL && kind == TYPE_TIME)
        column->type.kind = TYPE_INTERVAL;
}

Err *my_refine_columns(Arena *a, Db *db, const Sql *from, Columns contract, DbColumns columns) {
    VEC(DbColumn *) open = {0};
    Sql *questions = MY_SQL(a, "");
    FOR_EACH (column, columns) {
        if (contract.len) follow_contract(column, columns_find(contract, column->name));
        const Sql *question = contract.len ? NULL : question_for(a, column);
        if (!question) continue;
        PUSH(a, open, column);
        SQL_SEPARATE(questions, ", ");
        SQL(questions, "{}", sql_part(question));
    }
    if (!open.len) return NULL;
    Rows answers;
    TRY(my_query(a, db, MY_SQL(a, "SELECT {} {}", sql_part(questions), sql_part(from)), &answers));
    for (size_t i = 0; i < open.len; i++)
        settle(open.items[i], str_eq(rows_cell(&answers, 0, i), STR("1")));
    return NULL;
}
