/* server/runs/work/task.c: a task's run, in its worker. */
#include "server/definitions/definitions.h"
#include "server/runs/work/recorder.h"

static bool prepare(Work *work, Recorder *recorder, TaskRequest *out) {
    Arena *a = work->arena;
    Value order = work->order, slots = value_get(order, "slots");
    if (!definitions_prepare_task(work, value_get(order, "definitions"),
                                  value_text(a, value_get(order, "task")), out))
        return false;
    out->arguments = value_get(order, "arguments");
    out->job_config = value_get(order, "job_config");
    out->full_refresh = value_get(order, "full_refresh").kind == V_TRUE;
    for (size_t i = 0; slots.kind == V_OBJECT && i < slots.len; i++)
        PUSH(a, out->slot_choices,
             (SlotChoice){str_dup(a, slots.members[i].key), value_text(a, slots.members[i].value)});
    out->cancelled = work->cancelled;
    out->observer = (Observer){recorder_notify, recorder};
    out->print = recorder_print;
    out->hide = recorder_hide;
    out->print_context = recorder;
    out->prints_lines = true;
    return true;
}

static Outcome execute(Work *work, Recorder *recorder) {
    TaskRequest request = {0};
    TaskRun *run = prepare(work, recorder, &request) ? task_run_open(work->diag, &request) : NULL;
    diag_sort(work->diag);
    if (!run) return OUTCOME_FAILED;
    const RunResult *result;
    Err *err = task_run_execute(run, work->diag, &result);
    bool is_done = !err && result->status == RUN_SUCCESS && !task_run_was_cut_short(run);
    Diag_cleanup(work->diag); /* its warnings have become events */
    diag_check(work->diag, err);
    task_run_close(run);
    return is_done ? OUTCOME_SUCCESS : recorder_setback(recorder);
}

void work_run_task(Work *work) {
    AUTO(Recorder) recorder;
    bool is_open = diag_check(work->diag, recorder_open(work, &recorder));
    Outcome outcome = is_open ? execute(work, &recorder) : OUTCOME_FAILED;
    recorder_add_findings(&recorder, work->diag);
    Diag_cleanup(work->diag);
    recorder_finish(&recorder, outcome);
}
