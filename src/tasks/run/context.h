/* tasks/run/context.h: what lasts for a run, for one of its passes, and for one task in it. */
#pragma once

#include "state/store.h"
#include "tasks/methods/place.h"
#include "tasks/run/run.h"

/* A task with a connection for each slot that it uses. */
typedef struct {
    Task task;
    const Place **places; /* by slot */
    bool runs_others;
    bool is_loading; /* the tasks that it runs are being loaded */
} BoundTask;

static inline const Place *bound_place(const BoundTask *bound, const TaskSlot *slot) {
    return bound->places[slot - bound->task.slots.items];
}

/* `cursor_store`; NULL if there is none. */
const Place *bound_cursor_store(const BoundTask *bound);

typedef struct Tally Tally;

struct TaskRun {
    const TaskRequest *request;
    Project project;
    StateStore *state;
    RunResult result;
    const BoundTask *root;
    Value arguments;
    File rejects;

    /* Of the thread that runs the root's steps. */
    Arena output_arena;
    Buf output;
    bool has_printed;
    atomic_bool is_output_closed, was_cut_short;
    int64_t progress_at_ms, *reported_counts;

    pthread_mutex_t lock; /* over all below, and the observer */
    Arena arena;
    Catalog catalog;
    const Doc *connections; /* NULL until a slot needs them */
    Map places, tasks, notices;
    VEC(BoundTask *) loaded;
    VEC(Tally) tallies; /* of the tasks that have metrics */
    _Atomic int64_t argument_bindings;
};

typedef struct TaskCursor TaskCursor;

/* One pass of the root task. It has a DuckDB of its own, so a loop keeps nothing open. */
typedef struct {
    TaskRun *run;
    Site site;
    bool ignores_stored;  /* cursors */
    pthread_mutex_t lock; /* over the cursors and what they hold */
    Arena arena;
    VEC(TaskCursor *) cursors;
    Map cursors_by_key;
} Pass;

typedef struct Work Work;
typedef struct Job Job;

/* The root task, or one that a step runs for one item. */
struct Job {
    TaskRun *run;
    Pass *pass;
    const BoundTask *bound;
    Value arguments;
    Work *caller; /* takes the items; NULL for the root */
    const Job *parent;
    const NodeResult *shown_as; /* the root's step under which its events appear, or NULL */

    size_t node_count;
    NodeResult *nodes; /* of the steps, and then of the loop's */
    NodeResult *sent;  /* the same, as the metrics last had them */
    NodeResult *failed;
    bool is_unwanted; /* its items are no longer taken */
};

/* bind.c: loads each file once. NULL after an error. */
const BoundTask *run_bind_task(TaskRun *run, Diag *diag, const char *name, const Task *caller);

/* As task_arguments. The request is told of the task's secrets. */
void run_bind_arguments(Arena *a, Diag *diag, TaskRun *run, const Task *task, Value given,
                        Value *out);

/* job.c */
void job_prepare(Arena *a, Job *job); /* makes its nodes */
MUST_USE Err *job_run(Job *job);

/* report.c: safe from any thread. */
void run_report(TaskRun *run, Event event);
void run_report_notice(TaskRun *run, const NodeResult *node, Severity severity,
                       Err *err); /* takes it */
void run_report_once(TaskRun *run, const NodeResult *node, const Diag *notices);
void run_report_progress(TaskRun *run);

/* The first error of `diag`, or NULL. Its other findings are reported. */
MUST_USE Err *run_take_findings(TaskRun *run, const NodeResult *node, const Diag *diag);

ERR_RESULT Err *run_cancelled(void);

/* output.c */
OutputMode output_mode(const TaskRun *run);
MUST_USE Err *output_add(TaskRun *run, Value item);
MUST_USE Err *output_flush(TaskRun *run);
MUST_USE Err *output_end(TaskRun *run);

/* metrics.c: never fails. */
void metrics_send(const Job *job);
