#include "state/result_json.h"

static void put_if_set(JsonWriter *w, const char *key, const char *text) {
    if (text) json_put_text(w, key, text);
}

void result_put_outcome(JsonWriter *w, const NodeResult *node) {
    json_put_text(w, "kind", node->kind);
    json_put_text(w, "name", node->name);
    json_put_text(w, "status", node_status_name(node->status));
    if (node->provenance) json_put_text(w, "provenance", provenance_name(node->provenance));
    if (node->rows == ROWS_UNKNOWN) json_put_null(w, "rows");
    else json_put_int(w, "rows", node->rows);
    json_put_int(w, "durationMs", node->duration_ms);
    result_put_items(w, node);
}

void result_put_items(JsonWriter *w, const NodeResult *node) {
    if (!node->is_step) return;
    json_put_int(w, "itemsIn", node->items_in);
    json_put_int(w, "itemsFailed", node->items_failed);
}

static void put_count(JsonWriter *w, const char *key, int64_t count) {
    if (count) json_put_int(w, key, count);
}

static void put_remote(JsonWriter *w, const RemoteStats *stats) {
    json_begin_object(w, "remote");
    put_count(w, "requests", stats->requests);
    put_count(w, "wireBytes", stats->wire_bytes);
    put_count(w, "remoteMs", stats->remote_ms);
    put_count(w, "throttled", stats->throttled);
    if (*stats->cost.name) {
        json_begin_object(w, "cost");
        json_put_value(w, "units", value_of_double(stats->cost.value));
        json_put_text(w, "unit", stats->cost.name);
        json_end_object(w);
    }
    if (*stats->extras[0].name) {
        json_begin_object(w, "extras");
        for (size_t i = 0; i < REMOTE_MOST_EXTRAS && *stats->extras[i].name; i++)
            json_put_value(w, stats->extras[i].name, value_of_double(stats->extras[i].value));
        json_end_object(w);
    }
    json_end_object(w);
}

void result_put_delivery(JsonWriter *w, const NodeResult *node, const char *const keys[3]) {
    if (!node->remote || !node->remote->abort_semantics) return;
    json_begin_object(w, "delivery");
    json_put_text(w, keys[0], node->remote->abort_semantics);
    json_put_int(w, keys[1], node->remote->rows_sent);
    json_put_int(w, keys[2], 0);
    json_end_object(w);
}

void result_put_facts(JsonWriter *w, const NodeResult *node) {
    if (node->slice && node->slice->caught_up)
        json_put_bool(w, "caughtUp", node->slice->caught_up == CAUGHT_UP_YES);
    if (node->slice) slice_put_changes(w, node->slice);
    if (node->attempts) {
        put_if_set(w, "connector", node->connector);
        put_if_set(w, "connection", node->connection);
        put_if_set(w, "entity", node->entity);
        put_if_set(w, "strategy", node->strategy);
        json_put_int(w, "attempts", node->attempts);
    }
    if (node->remote && node->remote->stats.is_reported) put_remote(w, &node->remote->stats);
    put_if_set(w, "fusedInto", node->fused_into);
    put_if_set(w, "engine", node->engine);
}

void result_put_operations(JsonWriter *w, const NodeResult *node, const char *wait_key) {
    if (!node->operations.executed) return;
    json_begin_object(w, "ops");
    json_put_int(w, "executed", node->operations.executed);
    json_put_int(w, "retried", node->operations.retried);
    json_put_int(w, wait_key, node->operations.throttle_wait_ms);
    json_end_object(w);
}

void result_put_err(Arena *a, JsonWriter *w, const Err *err) {
    json_put_text(w, "code", err->code ? err_code_text(a, err->code) : NULL);
    json_put_text(w, "message", err->message);
    put_if_set(w, "hint", err->hint);
    put_if_set(w, "file", err->at.file);
    if (err->at.file && err->at.line) json_put_int(w, "line", err->at.line);
}

void result_put_phases(JsonWriter *w, const RunPhases *phases) {
    json_put_int(w, "loadMs", phases->load_ms);
    json_put_int(w, "compileMs", phases->compile_ms);
    json_put_int(w, "validateMs", phases->validate_ms);
    json_put_int(w, "planMs", phases->plan_ms);
    json_put_int(w, "executeMs", phases->execute_ms);
}
