#include "server/runs/work/recorder.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/limits.h"
#include "base/secret.h"
#include "engine/graph/outline.h"
#include "server/runs/folder.h"
#include "server/runs/order.h"
#include "server/runs/views.h"
#include "server/runs/work/scrub.h"
#include "server/secrets.h"
#include "state/events.h"

#define EVENTS_LIMIT_BYTES (8 * MIB)
#define OUTPUT_LIMIT_BYTES (32 * MIB)

/* The summary is written whole, so that of a large graph waits for a tick. */
enum { FEW_NODES = 100, SAVE_MS = 250, PROGRESS_MS = 900, MOST_REMARKS = 50 };

struct RecordedNode {
    Value shown; /* a RunNode, with what never changes */
    const char *status;
    bool counts; /* its rows are the run's */
    int64_t started_us, duration_ms, progress_at_ms;
    int64_t rows, earlier_rows; /* of this run of the engine, and of those before it */
    int64_t attempts, items_in, items_failed;
    Value error;
};

const WorkKind run_work[] = {{"task", work_run_task}, {"flow", work_run_flow}, {0}};

void recorder_hide(void *recorder, Value secret) {
    Recorder *r = recorder;
    pthread_mutex_lock(&r->lock);
    secrets_register(&r->arena, secret, &r->secrets);
    pthread_mutex_unlock(&r->lock);
}

Err *recorder_open(Work *work, Recorder *out) {
    *out = (Recorder){work, value_text(work->arena, value_get(work->order, "folder")),
                      .lock = PTHREAD_MUTEX_INITIALIZER, .events.file = FILE_CLOSED,
                      .output.file = FILE_CLOSED};
    Arena *a = &out->arena;
    recorder_hide(out, value_of_items(order_secrets(a, work->order)));
    TRY(fs_make_dirs(out->folder));
    TRY(capped_file_open(path_join(a, out->folder, RUN_EVENTS_FILE), EVENTS_LIMIT_BYTES,
                         &out->events));
    if (!text_eq(order_kind(work->order), "task")) return NULL;
    return capped_file_open(path_join(a, out->folder, RUN_OUTPUT_FILE), OUTPUT_LIMIT_BYTES,
                            &out->output);
}

void Recorder_cleanup(Recorder *recorder) {
    File_cleanup(&recorder->events.file);
    File_cleanup(&recorder->output.file);
    Arena_cleanup(&recorder->arena);
}

static Value count_or_null(Arena *a, int64_t count) {
    return count < 0 ? value_of_text(NULL) : value_of_int(a, count);
}

static int64_t add_counts(int64_t a, int64_t b) {
    return a < 0 ? b : a + GREATER(b, 0);
}

static Value describe_node(Arena *a, const RecordedNode *node) {
    Value out = node->shown;
    value_set(a, &out, "status", value_of_text(node->status));
    if (node->started_us)
        value_set(a, &out, "started_at", value_of_text(clock_format_iso(a, node->started_us)));
    value_set(a, &out, "duration_ms", count_or_null(a, node->duration_ms));
    value_set(a, &out, "rows", count_or_null(a, add_counts(node->earlier_rows, node->rows)));
    if (node->error.kind) value_set(a, &out, "error", node->error);
    if (node->attempts) value_set(a, &out, "attempts", value_of_int(a, node->attempts));
    if (!value_is(value_get(out, "kind"), "step")) return out;
    value_set(a, &out, "items_in", value_of_int(a, node->items_in));
    value_set(a, &out, "items_failed", value_of_int(a, node->items_failed));
    return out;
}

static Value summarize(Arena *a, const Recorder *r) {
    Values nodes = {0};
    int64_t rows = ROWS_UNKNOWN;
    FOR_EACH (node, r->nodes) {
        PUSH(a, nodes, describe_node(a, *node));
        if ((*node)->counts)
            rows = add_counts(add_counts(rows, (*node)->earlier_rows), (*node)->rows);
    }
    Value summary = value_of_member(a, "nodes", value_of_items(nodes));
    value_set(a, &summary, "findings", value_of_items(r->findings));
    value_set(a, &summary, "rows", count_or_null(a, rows));
    value_set(a, &summary, "engine_run_id", r->engine_run_id);
    return summary;
}

/* If this fails, the server still gets the last summary as the worker's answer. */
static void write_summary(Arena *a, const Recorder *r, Value summary, Durability how) {
    err_free(
        fs_replace(path_join(a, r->folder, RUN_SUMMARY_FILE), str_of(json_text(a, summary)), how));
}

static void save(Recorder *r, Durability how) {
    AUTO(Arena) a = {0};
    write_summary(&a, r, summarize(&a, r), how);
    r->is_unsaved = false;
    r->saved_at_ms = clock_monotonic_ms();
}

static void add_finding(Recorder *r, Severity severity, const Err *err) {
    bool is_error = severity == SEVERITY_ERROR;
    if (r->findings.len >= MOST_REMARKS && !is_error && err->code != W_OUTPUT_CUT) return;
    Value finding = finding_to_value(&r->arena, err);
    if (is_error && !r->first_error.kind) r->first_error = finding;
    value_set(&r->arena, &finding, "level",
              value_of_text(is_error                    ? "error"
                            : severity == SEVERITY_NOTE ? "note"
                                                        : "warning"));
    PUSH(&r->arena, r->findings, finding);
    r->is_unsaved = true;
}

void recorder_add_findings(Recorder *recorder, const Diag *diag) {
    pthread_mutex_lock(&recorder->lock);
    FOR_EACH (finding, diag->findings) add_finding(recorder, finding->severity, finding->err);
    pthread_mutex_unlock(&recorder->lock);
}

static Value names_in_run(Recorder *r, const Node *node) {
    Values names = {0};
    const Nodes lists[] = {node->parents, node->needs};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH (earlier, lists[i]) {
            const RecordedNode *known = map_get(&r->nodes_by_name, str_of((*earlier)->name));
            if (known) PUSH(&r->arena, names, value_get(known->shown, "name"));
        }
    return value_of_items(names);
}

static void place_in_graph(Recorder *r, Value name, RecordedNode *out) {
    const Node *node = map_get(&r->workspace->graph.by_name, value_str(name));
    out->shown =
        view_pending_node(&r->arena, name, node_kind_word(node->kind), names_in_run(r, node));
    if (node->kind == NODE_SOURCE)
        value_set(&r->arena, &out->shown, "label",
                  value_of_text(text_dup(&r->arena, node->read.label)));
    out->counts = node->kind == NODE_SINK;
}

static void place_in_task(Recorder *r, Value name, RecordedNode *out) {
    RecordedNode *previous = r->nodes.len ? r->nodes.items[r->nodes.len - 1] : NULL;
    Values after = {0};
    if (previous) PUSH(&r->arena, after, value_get(previous->shown, "name"));
    out->shown = view_pending_node(&r->arena, name, "step", value_of_items(after));
    out->counts = !str_starts_with(value_str(name), STR("loop."));
    if (previous && out->counts) previous->counts = false;
}

static RecordedNode *add_node(Recorder *r, const NodeResult *result) {
    Arena *a = &r->arena;
    RecordedNode *node = NEW(a, RecordedNode);
    Value name = value_of_text(text_dup(a, result->name));
    node->rows = node->earlier_rows = node->duration_ms = -1;
    if (r->workspace) place_in_graph(r, name, node);
    else place_in_task(r, name, node);
    if (result->fused_into)
        value_set(a, &node->shown, "fused_into", value_of_text(text_dup(a, result->fused_into)));
    map_put(a, &r->nodes_by_name, value_str(name), node);
    PUSH(a, r->nodes, node);
    return node;
}

/* A flow that finishes an earlier read is two runs of the engine. */
static void note_run_started(Recorder *r, const RunResult *run) {
    r->engine_run_id = value_of_text(text_dup(&r->arena, run->id));
    FOR_EACH (result, run->nodes) {
        RecordedNode *node =
            map_get(&r->nodes_by_name, str_of(result->name)) ?: add_node(r, result);
        node->status = "pending";
        node->earlier_rows = add_counts(node->earlier_rows, node->rows);
        node->rows = node->duration_ms = -1;
    }
}

static void note_node_ended(Recorder *r, RecordedNode *node, const NodeResult *result) {
    bool was_stopped = result->status == NODE_SKIPPED && node->started_us && *r->work->cancelled;
    node->status = was_stopped ? "cancelled" : node_status_name(result->status);
    node->rows = result->rows;
    node->attempts = result->attempts;
    if (node->started_us) node->duration_ms = result->duration_ms;
    if (!result->error) return;
    node->error = finding_to_value(&r->arena, result->error);
    if (!r->first_error.kind) r->first_error = node->error;
}

static void note_node_event(Recorder *r, RecordedNode *node, const Event *event) {
    node->items_in = event->node->items_in;
    node->items_failed = event->node->items_failed;
    if (event->kind == EVENT_NODE_PROGRESS) node->rows = event->progress.rows;
    if (event->kind == EVENT_NODE_COMPLETED) note_node_ended(r, node, event->node);
    if (event->kind != EVENT_NODE_STARTED) return;
    node->status = "running";
    node->started_us = clock_wall_us();
}

/* These are few, and a client cannot do without them. */
static bool is_milestone(EventKind kind) {
    return kind == EVENT_RUN_STARTED || kind == EVENT_NODE_STARTED ||
           kind == EVENT_NODE_COMPLETED || kind == EVENT_RUN_COMPLETED;
}

static Str line_of(Arena *a, const Event *event) {
    return str_of(text_format(a, "%s\n", event_to_json(a, event)));
}

static void write_event(Recorder *r, const Event *event) {
    AUTO(Arena) a = {0};
    if (is_milestone(event->kind)) {
        err_free(capped_file_force(&r->events, line_of(&a, event)));
        return;
    }
    Err *cut = r->events.is_cut ? NULL : capped_file_add(&r->events, line_of(&a, event), "events");
    if (!cut) return;
    Event notice = {EVENT_RUN_NOTICE, event->run, .notice = &(Finding){SEVERITY_WARNING, cut}};
    add_finding(r, SEVERITY_WARNING, cut);
    err_free(capped_file_force(&r->events, line_of(&a, &notice)));
    err_free(cut);
}

static bool is_worth_a_line(RecordedNode *node, EventKind kind) {
    if (kind != EVENT_NODE_PROGRESS || !node) return kind != EVENT_TICK && kind != EVENT_NODE_SQL;
    if (clock_monotonic_ms() - node->progress_at_ms < PROGRESS_MS) return false;
    node->progress_at_ms = clock_monotonic_ms();
    return true;
}

static bool is_save_due(const Recorder *r, EventKind kind) {
    if (is_milestone(kind) && r->nodes.len <= FEW_NODES) return true;
    return r->is_unsaved && clock_monotonic_ms() - r->saved_at_ms >= SAVE_MS;
}

/* The summary goes first, so that a client who hears of a change finds it in the run. */
static void record(Recorder *r, const Event *event) {
    EventKind kind = event->kind;
    RecordedNode *node = event->node ? map_get(&r->nodes_by_name, str_of(event->node->name)) : NULL;
    if (kind == EVENT_RUN_STARTED) note_run_started(r, event->run);
    if (event->notice) add_finding(r, event->notice->severity, event->notice->err);
    if (node && (is_milestone(kind) || kind == EVENT_NODE_PROGRESS)) {
        note_node_event(r, node, event);
        r->is_unsaved = true;
    }
    /* Without the engine's id, a retry after a power cut would write every sink again. */
    if (kind == EVENT_RUN_STARTED) save(r, r->workspace ? FS_DURABLE : FS_ATOMIC);
    else if (is_save_due(r, kind)) save(r, FS_ATOMIC);
    if (is_worth_a_line(node, kind)) write_event(r, event);
}

void recorder_notify(void *recorder, const Event *event) {
    Recorder *r = recorder;
    pthread_mutex_lock(&r->lock);
    if (r->workspace && *r->work->cancelled) r->workspace->cancelled = true;
    record(r, event);
    pthread_mutex_unlock(&r->lock);
}

Err *recorder_print(void *recorder, Str lines, bool *is_closed) {
    (void)is_closed;
    AUTO(Arena) a = {0};
    Recorder *r = recorder;
    pthread_mutex_lock(&r->lock);
    Err *cut = r->output.is_cut
                   ? NULL
                   : capped_file_add(&r->output, scrub_lines(&a, lines, r->secrets), "output");
    if (cut) add_finding(r, SEVERITY_WARNING, cut);
    pthread_mutex_unlock(&r->lock);
    err_free(cut);
    return NULL;
}

Outcome recorder_setback(const Recorder *recorder) {
    return *recorder->work->cancelled ? OUTCOME_CANCELLED : OUTCOME_FAILED;
}

void recorder_finish(Recorder *recorder, Outcome outcome) {
    static const char *const statuses[] = {"success", "failed", "cancelled"};
    Arena *a = recorder->work->arena;
    Value summary = summarize(a, recorder);
    value_set(a, &summary, "status", value_of_text(statuses[outcome]));
    if (outcome == OUTCOME_FAILED) value_set(a, &summary, "error", recorder->first_error);
    value_set(a, &summary, "finished_ms", value_of_int(a, clock_wall_us() / 1000));
    recorder->work->result = value_copy(a, summary);
    write_summary(a, recorder, summary, FS_ATOMIC);
    err_free(fault_point("run-summarized"));
}
