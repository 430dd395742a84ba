/* mcp/tools/tasks.c: the tools for YAML tasks. */
#include "config/source_text.h"
#include "config/substitute.h"
#include "mcp/tools/handlers.h"
#include "tasks/describe.h"
#include "tasks/run/run.h"

#define TEXT_FILE_NAME "task.yaml"

static Value describe_task(Call *call, const Task *task, const char *file) {
    Value out = {0};
    put_text(call, &out, "name", task->name);
    put_text(call, &out, "file", file);
    put_text(call, &out, "description", task->keys.description);
    put(call, &out, "arguments", task_describe_arguments(call->arena, task, false));
    put(call, &out, "slots", task_describe_slots(call->arena, task));
    return out;
}

/* The name comes first, so that the answer does not tell which files exist outside. */
static bool guard_task_name(Call *call, const char *name, Loc at) {
    return guard_path(call, "the task's file", name, at) &&
           guard_path(call, "the task's file", path_join(call->arena, TASKS_DIR, name), at);
}

static bool find_task(Call *call, const char **file) {
    const char *name = call->args.name;
    return guard_task_name(call, name, NO_LOC) &&
           call_check(call, task_find(call->arena, ".", NULL, name, file)) &&
           guard_path(call, "the task's file", *file, NO_LOC);
}

static bool guard_task(Call *call, const Task *task) {
    bool passes = true;
    FOR_EACH (backend, task->metrics)
        if (backend->path)
            passes &= guard_path(call, "the metrics' \"path\"", backend->path, backend->at);
    TaskCallees callees = task_callees(call->arena, task);
    FOR_EACH (callee, callees) passes &= guard_task_name(call, callee->name, callee->at);
    return passes;
}

static void check_task(Call *call, const Task *task, const char *file, Values *described) {
    if (guard_task(call, task)) task_check_callees(&call->diag, &(TaskShelf){"."}, task);
    if (!call->diag.error_count) PUSH(call->arena, *described, describe_task(call, task, file));
}

static void check_file(Call *call, const char *file, Values *described) {
    AUTO(Task) task = {0};
    if (!guard_path(call, file, file, (Loc){file})) return;
    guard_learn_file(call, file);
    task_load(&call->diag, &call->catalog, file, false, &task);
    check_task(call, &task, file, described);
}

static void check_text(Call *call, Values *described) {
    AUTO(Task) task = {0};
    Str text;
    if (!call_check(call, source_text_decode(call->arena, TEXT_FILE_NAME, str_of(call->args.yaml),
                                             E_CONFIG, &text)))
        return;
    guard_learn_text(call->arena, text);
    task_parse(&call->diag, &call->catalog, TEXT_FILE_NAME, text, &task);
    check_task(call, &task, NULL, described);
}

Values tasks_check_all(Call *call) {
    TextList files = {0};
    Values described = {0};
    if (guard_path(call, TASKS_DIR, TASKS_DIR, (Loc){TASKS_DIR}))
        call_check(call, task_files(call->arena, ".", &files));
    FOR_EACH (file, files) check_file(call, *file, &described);
    return described;
}

void tool_task_validate(Call *call) {
    Values described = {0};
    const char *file;
    if (call->args.name && call->args.yaml)
        err_hint(diag_error(&call->diag, E_TASK_USAGE, NO_LOC, "both a name and a text are given"),
                 "give one of them");
    else if (call->args.yaml) check_text(call, &described);
    else if (!call->args.name) described = tasks_check_all(call);
    else if (find_task(call, &file)) check_file(call, file, &described);
    diag_sort(&call->diag);
    put(call, &call->result, "tasks", value_of_items(described));
    call_put_remarks(call);
}

/* A file that does not load is left for the run to report. */
static const Doc *load_connections(Call *call, const char *file) {
    AUTO(Diag) ignored = {0};
    Doc *doc =
        file ? yaml_load(call->arena, &ignored, ".", file)
             : (Doc *)project_connections_file(call->arena, &ignored, &call->settings->project);
    return doc ? substitute_env(&(Substitution){call->arena, &ignored, .secret = true}, doc) : NULL;
}

static bool guard_connections(Call *call) {
    const char *file = call->args.connectors_file ?: task_connectors_file(call->arena, ".");
    if (file && !guard_path(call, "the file of connections", file, NO_LOC)) return false;
    if (file) guard_learn_connections(call, file);
    const Doc *connections = load_connections(call, file);
    bool passes = true;
    if (connections)
        FOR_EACH (entry, connections->entries) passes &= guard_connection(call, entry->value);
    return passes;
}

typedef struct {
    Call *call;
    Arena arena; /* a thread of the task prints while another reports */
    Values items;
    int64_t count;
    size_t kept_bytes;
} Output;

static void take_line(Output *output, Str line) {
    Value item;
    output->kept_bytes += line.len;
    if (output->count++ < output->call->args.limit && output->kept_bytes <= MIB &&
        json_try_parse(&output->arena, str_of(str_dup(&output->arena, line)), &item))
        PUSH(&output->arena, output->items, item);
}

static Err *take_output(void *context, Str text, bool *is_closed) {
    (void)is_closed;
    while (text.len) {
        const char *end = memchr(text.ptr, '\n', text.len);
        Str line = end ? str_between(text.ptr, end) : text;
        take_line(context, line);
        text = str_skip(text, line.len + (end != NULL));
    }
    return NULL;
}

static bool guard_run(Call *call, bool *has_output) {
    AUTO(Diag) ignored = {0};
    AUTO(Task) task = {0};
    const char *file, *input = call->args.input;
    if (!find_task(call, &file) || (input && !guard_path(call, "\"input\"", input, NO_LOC)))
        return false;
    guard_learn_file(call, file);
    task_load(&ignored, NULL, file, false, &task);
    *has_output = task.keys.output != OUTPUT_NONE;
    return guard_task(call, &task) && guard_connections(call);
}

static TaskRequest request_for(Call *call) {
    Value given = call->request->arguments;
    TaskRequest request = {call->args.name,
                           call->settings->project,
                           call->args.arguments ? value_get(given, "arguments") : (Value){0},
                           call->args.job_config ? value_get(given, "job_config") : (Value){0},
                           call->args.input ? path_join(call->arena, ".", call->args.input) : NULL,
                           call->args.connectors_file,
                           .full_refresh = call->args.full_refresh,
                           .cancelled = &call->workspace.cancelled};
    if (call->args.slots)
        FOR_EACH (entry, call->args.slots->entries)
            PUSH(call->arena, request.slot_choices, (SlotChoice){entry->key, entry->value->text});
    return request;
}

void tool_task_run(Call *call) {
    Output output = {call};
    Watch watch = {call};
    bool has_output;
    if (!guard_run(call, &has_output) || !run_take_turn(call)) return;
    TaskRequest request = request_for(call);
    request.observer = (Observer){watch_notify, &watch};
    request.print = take_output;
    request.print_context = &output;
    request.prints_lines = has_output;
    TaskRun *run = task_run_open(&call->diag, &request);
    if (!run) return;
    const RunResult *result;
    Err *err = task_run_execute(run, &(Diag){0}, &result);
    run_put_result(call, result, err);
    put(call, &call->result, "items", value_copy(call->arena, value_of_items(output.items)));
    put_int(call, &call->result, "item_count", output.count);
    put(call, &call->result, "logs", value_of_items(watch.logs));
    task_run_close(run);
    Arena_cleanup(&output.arena);
}
