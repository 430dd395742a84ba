/* server/runs/work/recorder.h: a worker's account of its run, in the files of folder.h. */
#pragma once

#include "engine/workspace.h"
#include "server/runs/work/capped_file.h"
#include "server/worker/worker.h"

typedef struct RecordedNode RecordedNode;

/* Safe from many threads, once it is open. */
typedef struct {
    Work *work;
    const char *folder;
    Workspace *workspace; /* of a flow, while it runs; it is cancelled with the work */
    pthread_mutex_t lock;
    Arena arena;
    CappedFile events, output;
    TextList secrets;
    VEC(RecordedNode *) nodes;
    Map nodes_by_name;
    Values findings;
    Value engine_run_id, first_error;
    bool is_unsaved;
    int64_t saved_at_ms;
} Recorder;

/* Also keeps the order's secrets out of every message. `*out` is to be finished in any case. */
MUST_USE Err *recorder_open(Work *work, Recorder *out);

/* Keeps each text and number in `secret` out of messages and output. */
void recorder_hide(void *recorder, Value secret);

/* An Observer's `notify`, and a TaskRequest's `print`. Neither can fail the run. */
void recorder_notify(void *recorder, const Event *event);
Err *recorder_print(void *recorder, Str lines, bool *is_closed);

/* Copies findings that came before the run, or beside it. */
void recorder_add_findings(Recorder *recorder, const Diag *diag);

typedef enum { OUTCOME_SUCCESS, OUTCOME_FAILED, OUTCOME_CANCELLED } Outcome;

/* What it means for this run that the engine's did not succeed. */
Outcome recorder_setback(const Recorder *recorder);

/* Saves the last summary, and makes it the work's result. */
void recorder_finish(Recorder *recorder, Outcome outcome);
void Recorder_cleanup(Recorder *recorder);

/* The kinds of work, in task.c and flow.c. */
void work_run_task(Work *work);
void work_run_flow(Work *work);
