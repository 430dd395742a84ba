/* tasks/task.h: a task file as checked structs. Read-only once loaded, so threads share it. */
#pragma once

#include "connectors/catalog.h"
#include "jsonata/jsonata.h"

#define TASKS_DIR "tasks"

/* A value that the file gives as JSONata, or verbatim. `{0}` gives undefined. */
typedef struct {
    Jsonata *program;
    Value constant;
    Loc at;
} Expression;

static inline bool expression_is_given(const Expression *e) {
    return e->program || e->constant.kind != V_UNDEFINED;
}

typedef enum { OUTPUT_NDJSON, OUTPUT_JSON, OUTPUT_NONE } OutputMode;
typedef enum { ON_ERROR_FAIL, ON_ERROR_IGNORE, ON_ERROR_IGNORE_REST } ErrorPolicy;
typedef enum { AS_STRING, AS_NUMBER, AS_BOOLEAN, AS_STRINGS, AS_NUMBERS } ArgumentType;

typedef enum {
    METHOD_READ,
    METHOD_QUERY,
    METHOD_INSERT,
    METHOD_UPSERT,
    METHOD_UPDATE,
    METHOD_DELETE,
    METHOD_EXECUTE,
    METHOD_WRITE,
    METHOD_REQUEST,
    METHOD_COUNT,
} Method;

/* Sets of methods. */
enum {
    METHODS_ALL = (1 << METHOD_COUNT) - 1,
    METHODS_READING = 1 << METHOD_READ | 1 << METHOD_QUERY,
    METHODS_WRITING_TABLES =
        METHODS_ALL & ~METHODS_READING & ~(1 << METHOD_WRITE | 1 << METHOD_REQUEST),
    METHODS_UNSAFE_TO_REPEAT = 1 << METHOD_INSERT | 1 << METHOD_EXECUTE,
};

extern const char *const method_names[]; /* by Method; ends with NULL */

/* The `args` of each that are no options of a connector. Each list ends with NULL. */
extern const char *const *const method_args[METHOD_COUNT];

/* The write options that mean nothing to a task. */
extern const char *const project_write_options[];

typedef struct {
    const char *name, *type;
    Loc at;
    const Connector *connector; /* NULL if the type is unknown */
    unsigned methods;
    bool is_used;
} TaskSlot;

typedef VEC(const TaskSlot *) TaskSlots;

typedef struct {
    const char *name;
    Loc at;
    Choice type; /* ArgumentType */
    bool required;
    const Doc *fallback, *allowed;
    const char *description, *label, *placeholder, *widget;
} TaskArgument;

typedef struct {
    const char *field; /* NULL if the step has no cursor */
    const Doc *initial, *key;
    bool ordered;
} CursorKeys;

typedef struct {
    const char *name, *type, *description, *run_if, *skip_if;
    const Doc *config, *batch, *spool;
    int64_t concurrency;
    CursorKeys cursor;
    Choice error_handling; /* ErrorPolicy */
    RetryConfig retry;
} StepKeys;

typedef struct StepType StepType;
typedef struct TaskStep TaskStep;

struct TaskStep {
    StepKeys keys;
    Loc at;
    const StepType *type;
    Expression config, run_if, skip_if, batch, spool, cursor_initial, cursor_key;

    /* What its config may ask for, as far as that shows before a run. */
    TaskSlots slots;
    unsigned methods;

    bool has_computed_keys; /* in its config, so only a run can check them */
    bool notes_losses;      /* a later step may take its `where` from what this one emits */
    bool reads_input;
    bool reads_item;             /* `input`, or `steps` */
    const TaskStep *last_reader; /* of `steps.<name>`; NULL if no later step reads it */
    TextList forgets;            /* the steps whose last reader it is */
};

typedef VEC(TaskStep) TaskSteps;

typedef struct {
    const char *from_step;
} UntilEmptyKeys;

typedef struct {
    int64_t sleep_ms, max_iterations, max_duration_ms, check_num_times; /* 0 if not given */
    UntilEmptyKeys until_empty;
    const Doc *steps;
} LoopKeys;

typedef struct {
    const char *enabled, *seed;
} MaskingKeys;

typedef struct {
    int64_t timeout_ms, max_depth, max_memory_mib; /* 0 if not given */
} BudgetKeys;

typedef enum { METRICS_STATSD, METRICS_PROMETHEUS, METRICS_LOG } MetricsKind;

typedef struct {
    Choice backend; /* MetricsKind */
    const Doc *config;
    Loc at;
    const char *host, *prefix, *path, *push_url;
    int64_t port;
} MetricsBackend;

typedef struct {
    const char *name, *description, *cursor_store, *lookup_connector;
    Choice output; /* OutputMode */
    const Doc *connectors, *arguments, *variables, *steps, *loop, *masking, *metrics;
    BudgetKeys jsonata;
} TaskKeys;

/* Start from `{0}`, and do not move it once loaded. */
typedef struct {
    Arena arena;
    const char *file; /* as given */
    const char *name; /* by default the file's, without its extension */
    bool is_stored;
    TaskKeys keys;
    VEC(TaskSlot) slots;
    VEC(TaskArgument) arguments;
    Value variables; /* an object */
    TaskSteps steps, loop_steps;
    LoopKeys loop;
    const char *mask_seed; /* NULL if masking is off */
    bool mentions_mask;
    VEC(MetricsBackend) metrics;
    VEC(Jsonata *) programs;
} Task;

/* Reports every error and warning, and is true if there was no error. A variable of the
 * environment that is not set is an error only `to_run`. The catalog, which may be NULL, outlives
 * the task. */
bool task_load(Diag *diag, Catalog *catalog, const char *file, bool to_run, Task *out);

/* The same, not to run, for text from source_text.h. `file` only names it. */
bool task_parse(Diag *diag, Catalog *catalog, const char *file, Str text, Task *out);
void Task_cleanup(Task *task);

/* The file that `name` means: a path from `dir`, or a bare name in `dir`/tasks, or else one beside
 * the `caller`, which may be NULL. */
MUST_USE Err *task_find(Arena *a, const char *dir, const Task *caller, const char *name,
                        const char **out);

/* The name of a task's file, without its folder and its extension. */
const char *task_file_stem(Arena *a, const char *file);

/* A task that no file holds. Its cursors go by this name, whatever its text calls it. */
typedef struct {
    const char *name;
    Str text; /* as it was given */
} StoredTask;

typedef VEC(StoredTask) StoredTasks;

/* Where tasks are looked for. A stored one hides a file of its name. */
typedef struct {
    const char *dir;
    StoredTasks stored;
} TaskShelf;

typedef struct {
    const char *file;         /* of a stored task: `<name>.yaml`, for messages alone */
    const StoredTask *stored; /* NULL for a file */
} TaskSource;

/* A stored task, or else as task_find. */
MUST_USE Err *task_locate(Arena *a, const TaskShelf *shelf, const Task *caller, const char *name,
                          TaskSource *out);
TaskSource task_stored_source(Arena *a, const StoredTask *stored);
bool task_load_from(Diag *diag, Catalog *catalog, TaskSource source, bool to_run, Task *out);

/* The same for all paths to one file, and for no stored task. */
const char *task_identity(Arena *a, const char *file, bool is_stored);

/* The task files of a project. */
MUST_USE Err *task_files(Arena *a, const char *dir, TextList *out);

typedef struct {
    const char *name;
    Loc at; /* of the `run_task` step */
} TaskCallee;

typedef VEC(TaskCallee) TaskCallees;

/* The tasks that it runs, except those whose names it computes. */
TaskCallees task_callees(Arena *a, const Task *task);

/* A cycle is an error. A missing task is a warning, as a file may be checked away from the others.
 */
void task_check_callees(Diag *diag, const TaskShelf *shelf, const Task *task);
ERR_RESULT Err *task_cycle_error(const Task *task);

TextList slot_type_names(Arena *a, const Catalog *catalog);
const TaskSlot *task_slot(const Task *task, Str name); /* NULL if it is not declared */

/* "Method 'x' is not available ...", unless the slot has it. */
MUST_USE Err *task_slot_method(const TaskSlot *slot, Str name, Method *out);

/* What a step's config may have under `path`, which ends with NULL. See jsonata_outline. */
Values step_outline(Arena *a, const TaskStep *step, const char *const *path);

bool task_argument_is_secret(const TaskArgument *argument);

/* A value of its `default` or its `enum`, as its type where it converts. NULL gives undefined. */
Value task_argument_value(Arena *a, const TaskArgument *argument, const Doc *written);

/* `given` is an object, or undefined. `*out` has each argument as its declared type. */
bool task_arguments(Arena *a, Diag *diag, const Task *task, Value given, Value *out);

/* A JSON Schema of task files, for editors. */
const char *task_schema(Arena *a, const Catalog *catalog);

/* The keys of a file, and of the blocks in it. */
extern const Option task_options[], task_slot_options[], task_argument_options[],
    task_variable_options[], task_step_options[], task_loop_options[], task_masking_options[],
    task_metrics_options[];
extern const Option *const task_backend_options[]; /* by MetricsKind */
