#include "engine/run/journal.h"

#include "base/clock.h"
#include "base/fault.h"
#include "state/record.h"

static NodeResult pending_result(const Step *step) {
    const Node *node = step->node;
    const Endpoint *cluster = node->engine ? node->engine : step->route.cluster;
    NodeResult result = {.id = node->id,
                         .name = node->name,
                         .kind = node_kind_pascal(node->kind),
                         .rows = ROWS_UNKNOWN,
                         .fused_into = step->mode == STEP_FUSED ? step->root->name : NULL,
                         .engine = cluster ? cluster->connection->name : NULL};
    if (!node->endpoint) return result;
    result.connector = node->endpoint->connector->name;
    result.connection = node->endpoint->connection->name;
    result.entity = node->kind == NODE_SOURCE ? node->read.entity : node->write.entity;
    const char *planned = step_strategy_name(step);
    result.strategy =
        text_eq(planned, "arrow_stream") ? "arrow" : planned; /* as results spell it */
    return result;
}

Journal journal_new(const RunContext *context, Observer observer, const Plan *plan,
                    const bool *carried) {
    Workspace *workspace = context->workspace;
    Arena *a = &workspace->arena;
    size_t count = plan->graph->nodes.len;
    Journal journal = {workspace,
                       observer,
                       NEW(a, RunResult),
                       NEW_ARRAY(a, JournalEntry, count),
                       .positions = context->positions,
                       .unsaved = true};
    RunResult *run = journal.run;
    *run = (RunResult){.id = workspace->run.id,
                       .project_name = workspace->project.name,
                       .dir = context->dir,
                       .started_at_us = workspace->run.started_at_us,
                       .phases = workspace->phases,
                       .nodes = {NEW_ARRAY(a, NodeResult, count), 0, count}};
    for (size_t i = 0; i < count; i++) {
        if (!plan_selects(plan, plan->steps[i].node) && !carried[i]) continue;
        NodeResult *result = journal.entries[i].result = &run->nodes.items[run->nodes.len++];
        *result = pending_result(&plan->steps[i]);
        if (!carried[i]) continue;
        result->status = NODE_SUCCESS;
        result->provenance = PROVENANCE_CARRIED_FORWARD;
        run->succeeded = ++run->carried;
    }
    return journal;
}

static void show(const Journal *journal, Event event) {
    event.run = journal->run;
    if (journal->observer.notify) journal->observer.notify(journal->observer.context, &event);
}

static void emit(const Journal *journal, Event event) {
    event.run = journal->run;
    state_record_event(journal->positions->store, &event);
    show(journal, event);
}

static void emit_notices(const Journal *journal, const NodeResult *node, Diag *notices) {
    FOR_EACH (notice, notices->findings)
        emit(journal,
             (Event){node ? EVENT_NODE_NOTICE : EVENT_RUN_NOTICE, .node = node, .notice = notice});
    Diag_cleanup(notices);
}

void journal_run_started(Journal *journal, Diag *notices) {
    emit(journal, (Event){EVENT_RUN_STARTED});
    emit_notices(journal, NULL, notices);
    FOR_EACH (node, journal->run->nodes)
        if (node->provenance) emit(journal, (Event){EVENT_NODE_COMPLETED, .node = node});
}

void journal_attempt_started(Journal *journal, const UnitMember *member) {
    const Node *node = member->node;
    JournalEntry *entry = &journal->entries[node->index];
    entry->result->attempts = (int)member->retries + 1;
    if (entry->result->status == NODE_PENDING) {
        entry->started_ms = clock_monotonic_ms();
        entry->result->started_at_us = clock_wall_us();
        entry->result->status = NODE_RUNNING;
        emit(journal, (Event){EVENT_NODE_STARTED, .node = entry->result});
    }
    if (!node->sql) return;
    AUTO(Arena) a = {0};
    emit(journal, (Event){EVENT_NODE_SQL, .node = entry->result,
                          .sql = increment_fill_sql(&a, journal->positions, node)});
}

/* A read that starts again counts from nothing, and is shown once it has caught up. */
void journal_node_progress(Journal *journal, const Node *node, NodeProgress progress) {
    JournalEntry *entry = &journal->entries[node->index];
    NodeProgress last = entry->reported;
    bool has_moved =
        progress.bytes > last.bytes || (node->engine && progress.batches > last.batches);
    if (!has_moved || progress.rows < last.rows) return;
    entry->reported = progress;
    emit(journal, (Event){EVENT_NODE_PROGRESS, .node = entry->result, .progress = progress});
}

void journal_connector_log(Journal *journal, UnitMember *member) {
    AUTO(RemoteLines) taken = remote_log_take(&member->log);
    FOR_EACH (line, taken.lines)
        emit(journal,
             (Event){EVENT_CONNECTOR_LOG, .node = journal->entries[member->node->index].result,
                     .connector_log = *line});
}

void journal_retry_scheduled(Journal *journal, const Node *node, RetryNotice retry) {
    const NodeResult *result = journal->entries[node->index].result;
    emit(journal, (Event){EVENT_RETRY_SCHEDULED, .node = result, .retry = retry});
}

void journal_breaker_changed(Journal *journal, BreakerChange change) {
    emit(journal, (Event){EVENT_BREAKER_CHANGED, .breaker = change});
}

static void record_advance(Journal *journal, const Node *source) {
    FOR_EACH (member, position_of(journal->positions, source)->group->members) {
        NodeResult *result = journal->entries[(*member)->source->index].result;
        if (result) result->advanced = (*member)->advanced && !(*member)->is_edited;
    }
}

static void record_positions(Journal *journal, const Node *node, NodeResult *result) {
    const Position *position = position_of(journal->positions, node);
    if (position) {
        result->slice = slice_copy(&journal->workspace->arena, &position->slice);
        result->is_replay = position->is_replay;
        record_advance(journal, node);
    }
    FOR_EACH (source, node->incremental_sources) record_advance(journal, *source);
}

static void record_drift(Journal *journal, UnitMember *member, NodeResult *result) {
    if (!member->drift.observed.hints_hash) return;
    PUSH(&journal->workspace->arena, journal->workspace->adopted, member->drift_arena);
    result->drift = member->drift;
    if (result->drift.changes.len) emit(journal, (Event){EVENT_DRIFT_DETECTED, .node = result});
}

void journal_node_ended(Journal *journal, UnitMember *member) {
    const JournalEntry *entry = &journal->entries[member->node->index];
    NodeResult *result = entry->result;
    journal_connector_log(journal, member);
    emit_notices(journal, result, &member->notices);
    record_drift(journal, member, result);
    RepeatedKeys repeats = member->repeated_keys;
    if (repeats.groups)
        emit(journal, (Event){EVENT_KEYS_REPEATED, .node = result,
                              .repeats = {member->node->write.config->keys, repeats.groups,
                                          repeats.extra_rows}});
    if (member->status == NODE_SUCCESS) {
        result->provenance = member->provenance;
        result->bytes_read = member->last_read.bytes;
        result->batches_read = member->last_read.batches;
        record_positions(journal, member->node, result);
    }
    if (result->attempts) result->duration_ms = clock_monotonic_ms() - entry->started_ms;
    result->status = member->status;
    result->rows = member->rows;
    result->error = member->error;
    result->operations = member->operations;
    if (member->remote.strategy) {
        result->remote =
            arena_copy(&journal->workspace->arena, &member->remote, sizeof member->remote);
        result->strategy = member->remote.strategy;
    }
    diag_check(&journal->workspace->failures, member->error);
    journal->run->succeeded += member->status == NODE_SUCCESS;
    journal->run->failed += member->status == NODE_FAILED;
    journal->run->skipped += member->status == NODE_SKIPPED;
    journal->unsaved = true;
    emit(journal, (Event){EVENT_NODE_COMPLETED, .node = result});
}

void journal_swept(Journal *journal, SweepNotice sweep) {
    emit(journal, (Event){EVENT_RETENTION_SWEPT, .sweep = sweep});
    err_free(state_record_run(journal->positions->store, journal->run)); /* for this event alone */
}

void journal_tick(Journal *journal) {
    emit(journal, (Event){EVENT_TICK});
}

Err *journal_catch_up(Journal *journal) {
    if (!journal->unsaved || !journal->run->dir) return NULL;
    journal->unsaved = false;
    TRY(run_results_save(journal->run));
    /* What the backend does not take now is sent again when the run ends. */
    if (journal->run->status == RUN_RUNNING)
        err_free(state_record_run(journal->positions->store, journal->run));
    return NULL;
}

/* The sinks have committed, and the run's folder has its results, so this fails no run. */
static void record_ending(const Journal *journal) {
    state_record_event(journal->positions->store, &(Event){EVENT_RUN_COMPLETED, journal->run});
    Err *err = state_record_run(journal->positions->store, journal->run);
    if (!err) return;
    AUTO(Diag) warning = {0};
    err_hint(diag_warning(&warning, W_RUN_NOT_STORED, NO_LOC,
                          "the run's results were not stored: %s", err->message),
             "they are in the run's folder, on this machine");
    err_free(err);
    emit_notices(journal, NULL, &warning);
}

Err *journal_save(Journal *journal) {
    TRY(fault_point("before-results-saved"));
    return journal_catch_up(journal);
}

/* With no failure to explain them, skipped nodes mean that the run was cancelled. */
static RunStatus status_of(const RunResult *run) {
    if (run->failed) return RUN_COMPLETED_WITH_FAILURES;
    return run->skipped ? RUN_FATAL : RUN_SUCCESS;
}

Err *journal_run_ended(Journal *journal, bool fatal) {
    RunResult *run = journal->run;
    run->status = fatal ? RUN_FATAL : status_of(run);
    run->finished_at_us = clock_wall_us();
    journal->unsaved = true;
    Err *err = journal_save(journal);
    if (err) run->status = RUN_FATAL;
    record_ending(journal);
    show(journal, (Event){EVENT_RUN_COMPLETED});
    return err;
}
