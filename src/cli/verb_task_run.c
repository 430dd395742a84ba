/* cli/verb_task_run.c: `pz task run`. */
#include "cli/interrupts.h"
#include "cli/requests.h"
#include "cli/task_log.h"
#include "cli/telemetry_flags.h"
#include "cli/verbs.h"
#include "tasks/run/run.h"

#include <signal.h>

static Err *read_object(Arena *a, const Invocation *call, FlagId flag, Value *out) {
    if (!flag_given(call, flag)) return NULL;
    Err *err = json_parse_strictly(a, str_of(flag_text(call, flag)), E_TASK_USAGE, out);
    if (!err && out->kind != V_OBJECT)
        err = err_new(E_TASK_USAGE, NO_LOC, "it is not a JSON object");
    return err_hint(err_prefix(err, "%s", flags[flag].name),
                    "write it as '{\"name\": \"value\"}', in single quotes for the shell");
}

static Err *read_slot_choices(Arena *a, const Invocation *call, TaskRequest *out) {
    FOR_EACH (text, call->all_values[FLAG_CONNECTOR]) {
        const char *equals = strchr(*text, '=');
        if (!equals || equals == *text || !equals[1])
            return err_hint(err_new(E_TASK_USAGE, NO_LOC, "--connector takes SLOT=NAME"),
                            "write it as --connector destination=warehouse");
        PUSH(a, out->slot_choices,
             (SlotChoice){str_dup(a, str_between(*text, equals)), equals + 1});
    }
    return NULL;
}

static Err *read_request(Arena *a, const Invocation *call, TaskRequest *out) {
    *out = (TaskRequest){
        .name = call->arguments.items[0],
        .project = request_project(call),
        .input = flag_text(call, FLAG_INPUT),
        .connectors_file = flag_text(call, FLAG_CONNECTORS),
        .rejects_file = flag_text(call, FLAG_REJECTS),
        .full_refresh = flag_given(call, FLAG_FULL_REFRESH),
    };
    TRY(request_check_log_format(a, call));
    TRY(read_object(a, call, FLAG_ARGUMENTS, &out->arguments));
    TRY(read_object(a, call, FLAG_JOB_CONFIG, &out->job_config));
    return read_slot_choices(a, call, out);
}

static Status execute(const TaskRequest *request, const TaskLog *log) {
    AUTO(Diag) diag = {0};
    TaskRun *run = task_run_open(&diag, request);
    if (!run) return task_log_report(log, &diag);
    diag_sort(&diag);
    const RunResult *result;
    Err *err = task_run_execute(run, &diag, &result);
    if (result->status != RUN_RUNNING) task_log_summary(log, result);
    Status status = err || result->status == RUN_FATAL ? STATUS_FATAL
                    : result->failed                   ? STATUS_NODE_FAILED
                                                       : STATUS_OK;
    task_log_fail(log, err);
    task_run_close(run);
    return status;
}

Status verb_task_run(Arena *a, const Invocation *call) {
    atomic_bool cancelled = false;
    AUTO(Interrupts) interrupts = interrupts_catch(&cancelled);
    TaskLog log = {request_logs_json(call), PTHREAD_MUTEX_INITIALIZER};
    TaskRequest request;
    Telemetry *telemetry = NULL;
    Err *err = read_request(a, call, &request);
    if (!err) err = telemetry_flags_open(a, call, stderr, &telemetry);
    if (err) return task_log_fail(&log, err);
    signal(SIGPIPE, SIG_IGN);
    request.cancelled = &cancelled;
    request.observer = telemetry_observe(telemetry, (Observer){task_log_notify, &log});
    request.print = task_log_print;
    request.print_context = &log;
    Status status = execute(&request, &log);
    telemetry_flags_close(telemetry, stderr);
    return status;
}
