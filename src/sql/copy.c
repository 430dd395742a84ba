/* To keep rows in order, DuckDB queues their batches for the writer. Its threads add to that queue
 * faster than they take from it, until it holds a quarter of the memory limit. The one setting that
 * bounds it, to 128 MiB a thread, is `debug_force_external`. That also makes joins, groups and
 * sorts work as if memory were short, so it is set only for a plan that has none. */
#include "sql/copy.h"

#include "base/json.h"

static bool only_streams(Value operators) {
    static const char *const streaming[] = {
        "PROJECTION", "FILTER", "UNNEST", "UNION", "STREAMING_WINDOW", "STREAMING_LIMIT", NULL};
    for (size_t i = 0; i < value_count(operators); i++) {
        Value inputs = value_get(operators.items[i], "children");
        bool streams = !value_count(inputs);
        for (const char *const *name = streaming; *name; name++)
            streams |= value_is(value_get(operators.items[i], "name"), *name);
        if (!streams || !only_streams(inputs)) return false;
    }
    return true;
}

static Err *bound_queue(Session *session, bool is_bounded) {
    AUTO(Arena) a = {0};
    return session_run(session, SQL_OF(&a, "SET debug_force_external = {}", sql_int(is_bounded)),
                       NULL);
}

Err *session_copy_many(Session *session, const Sql *copy, int64_t *rows) {
    AUTO(Arena) a = {0};
    Rows answer;
    Value plan;
    TRY(session_query(&a, session, SQL_OF(&a, "EXPLAIN (FORMAT json) {}", sql_part(copy)),
                      &answer));
    bool streams = json_try_parse(&a, rows_cell(&answer, 0, 1), &plan) && value_count(plan) == 1 &&
                   only_streams(value_get(plan.items[0], "children"));
    if (!streams) return session_run(session, copy, rows);
    TRY(bound_queue(session, true));
    Err *err = session_run(session, copy, rows);
    err_free(bound_queue(session, false)); /* left set by an interrupt, it costs only speed */
    return err;
}
