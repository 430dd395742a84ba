/* state/results.h: what a run did, and the files under .pz/runs that record it. */
#pragma once

#include "base/diag.h"
#include "pcp/remote.h"
#include "state/schema.h"
#include "state/slice.h"

#define RUNS_DIR ".pz/runs" /* under the project */

/* In a run's folder. */
#define RUN_RESULTS_FILE "run_results.json"
#define RUN_STAGING_FILE "staging.duckdb"
#define RUN_RECEIPTS_DIR "receipts"
#define RUN_LOCK_FILE ".lock"

enum { RUN_RESULTS_VERSION = 1 };

enum { ROWS_UNKNOWN = -1 }; /* not measured; written as null */

typedef enum { NODE_PENDING, NODE_RUNNING, NODE_SUCCESS, NODE_FAILED, NODE_SKIPPED } NodeStatus;

typedef enum {
    PROVENANCE_NONE,
    PROVENANCE_REUSED,          /* a source's rows came from an earlier run */
    PROVENANCE_CARRIED_FORWARD, /* a sink had committed its rows already */
} Provenance;

/* What went through a connection's pacer. */
typedef struct {
    int64_t executed, retried, throttle_wait_ms;
} NodeOperations;

typedef struct {
    const char *id, *name;
    const char *kind; /* Pascal case */
    NodeStatus status;
    int64_t rows, duration_ms;
    Err *error; /* of a failed node */
    /* Of sources and sinks; else NULL. */
    const char *connector, *connection, *entity;
    const char *strategy;             /* native_scan, native_copy or arrow */
    int attempts;                     /* 1 and its retries; 0 if it did not execute */
    int64_t bytes_read, batches_read; /* by a reader of pz's own, in a source that succeeded */
    NodeOperations operations;
    const RemoteFacts *remote; /* of an external connector; else NULL */
    const char *fused_into;    /* the node whose statement did this one's work, or NULL */
    const char *engine;        /* the connection of the cluster that runs it, or NULL */
    Provenance provenance;
    Drift drift;
    /* Of an incremental source that succeeded. */
    const Slice *slice;
    bool is_replay; /* its rows were those of an unfinished read */
    bool advanced;  /* state has moved past the slice */
    /* Of a task's step, whose `rows` are the items that it emitted. */
    bool is_step;
    int64_t items_in, items_failed;
    int64_t started_at_us; /* 0 if it did not execute, and for a step, which starts with its run */
} NodeResult;

static inline bool node_has_ended(const NodeResult *node) {
    return node->status != NODE_PENDING && node->status != NODE_RUNNING;
}

typedef enum { RUN_RUNNING, RUN_SUCCESS, RUN_COMPLETED_WITH_FAILURES, RUN_FATAL } RunStatus;

typedef struct {
    int64_t load_ms, compile_ms, validate_ms, plan_ms, execute_ms, finalize_ms;
} RunPhases;

typedef struct {
    const char *name, *version;
} LoadedExtension;

typedef struct {
    const char *id, *project_name;
    const char *task; /* the name of the task that ran, whose steps are the nodes; or NULL */
    const char *dir;  /* .pz/runs/<id>, absolute; NULL for a run that leaves nothing behind */
    RunStatus status;
    int64_t started_at_us, finished_at_us;
    RunPhases phases;
    VEC(LoadedExtension) extensions;
    VEC(NodeResult) nodes; /* those of the run, in graph order */
    size_t succeeded, failed, skipped;
    size_t carried; /* sinks among `nodes` that were never scheduled */
} RunResult;

const char *node_status_name(NodeStatus status);
const char *run_status_name(RunStatus status);
const char *provenance_name(Provenance provenance); /* NULL for none */

/* `yyyyMMddTHHmmssfffZ-` and four random hex digits. */
const char *run_id_new(Arena *a, int64_t started_at_us);

const char *run_dir_path(Arena *a, const char *project_dir, const char *run_id);

/* Replaces <dir>/run_results.json with the nodes that have ended so far. */
MUST_USE Err *run_results_save(const RunResult *run);
