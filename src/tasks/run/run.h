/* tasks/run/run.h: runs a task. Every front end starts here. */
#pragma once

#include "state/observer.h"
#include "tasks/task.h"

typedef struct {
    const char *slot, *connection;
} SlotChoice;

typedef struct {
    const char *name;            /* a file, or the name of one in tasks/ */
    ProjectRequest project;      /* the folder need have no project.yml */
    Value arguments, job_config; /* objects, or undefined */
    const char *input;           /* a file of JSON documents, "-" for stdin, or NULL */
    const char *connectors_file; /* NULL: connectors.yaml, else connections.yml */
    const char *rejects_file;    /* may be NULL */
    VEC(SlotChoice) slot_choices;
    bool full_refresh; /* start as if no cursor were stored */
    atomic_bool *cancelled;
    Observer observer;
    /* Takes the output. It sets `*is_closed` if nobody reads it any more, which ends the run. */
    Err *(*print)(void *context, Str text, bool *is_closed);
    /* Optional, and from any thread. Takes the values of a task's secret arguments and variables,
     * before any of its steps has run. Without it they are only kept out of messages. */
    void (*hide)(void *context, Value secret);
    void *print_context; /* of both */
    /* What no file holds. Each hides what a file has under its name. */
    StoredTasks stored_tasks;
    const Doc *stored_connections; /* from yaml_adopt, in the shape of connections.yml; or NULL */
    bool prints_lines;             /* NDJSON, whatever the task's `output` */
} TaskRequest;

/* The name of the tasks' own file of connections in `dir`; NULL if they use connections.yml. */
const char *task_connectors_file(Arena *a, const char *dir);

/* The connections that files give to the request's slots. NULL after an error. */
const Doc *task_file_connections(Arena *a, Diag *diag, const TaskRequest *request);

typedef struct TaskRun TaskRun;

/* Loads the task, converts its arguments and binds its slots, with no I/O on a connection. NULL
 * after an error. The run refers to `request` until it is closed. */
TaskRun *task_run_open(Diag *diag, const TaskRequest *request);

/* `warnings` become its first events. How it ended is in `*out`, whose nodes are the steps. An
 * error says that the run could not be recorded. */
MUST_USE Err *task_run_execute(TaskRun *run, const Diag *warnings, const RunResult **out);

/* Whether it was cancelled between two passes of a loop, which counts as a success. */
bool task_run_was_cut_short(const TaskRun *run);

void task_run_close(TaskRun *run); /* accepts NULL */
