/* cli/task_log.h: a task's run on stderr: its messages, a line of progress, and a summary. */
#pragma once

#include "cli/commands.h"
#include "state/observer.h"

#include <pthread.h>

/* Start from `{is_json}`. */
typedef struct {
    bool is_json;
    pthread_mutex_t lock; /* over the terminal */
    bool is_drawn;        /* the line of progress is on it */
    bool is_output_closed;
    int64_t started_ms, shown_ms;
    int64_t shown_count;
} TaskLog;

/* An observer, and a TaskRequest's `print`. The context of both is a TaskLog. */
void task_log_notify(void *context, const Event *event);
MUST_USE Err *task_log_print(void *context, Str text, bool *is_closed);

/* As console_report and console_fail, for what is found outside a run. */
Status task_log_report(const TaskLog *log, Diag *diag);
Status task_log_fail(const TaskLog *log, Err *err);

/* Quiet if the run ended only because its output was closed. */
void task_log_summary(const TaskLog *log, const RunResult *run);
