/* tasks/steps/run_task.c: the `run_task` step. */
#include "tasks/run/writer.h"

typedef struct {
    const char *task;
    const Doc *arguments;
} Keys;

/* `$mask` follows its own file, so this callee would give real values to a masked run. */
static Err *check_masking(const Task *callee, const Task *caller) {
    if (!caller->mask_seed || !callee->mentions_mask || callee->keys.masking) return NULL;
    return err_hint(
        err_new(E_STEP, NO_LOC,
                "the task \"%s\" uses $mask and has no `masking`, while \"%s\" has it on",
                callee->name, caller->name),
        "give it the same `masking` block");
}

static Err *prepare(Arena *a, Work *work, Job *job) {
    const Job *parent = job->parent;
    AUTO(Diag) diag = {0};
    const char *name = value_text(a, value_get(work->config, "task"));
    Value arguments = value_get(work->config, "arguments");
    if (!name) return err_new(E_STEP, NO_LOC, "\"task\" must be the name of a task");
    if (arguments.kind != V_OBJECT && !value_is_nothing(arguments))
        return err_new(E_STEP, NO_LOC, "\"arguments\" must be an object");
    job->bound = run_bind_task(job->run, &diag, name, &parent->bound->task);
    if (!job->bound) return run_take_findings(job->run, job->shown_as, &diag);
    for (; parent; parent = parent->parent) {
        if (parent->bound == job->bound) return task_cycle_error(&job->bound->task);
        TRY(check_masking(&job->bound->task, &parent->bound->task));
    }
    run_bind_arguments(a, &diag, job->run, &job->bound->task, arguments, &job->arguments);
    return run_take_findings(job->run, job->shown_as, &diag);
}

static Err *run_other(Work *work) {
    AUTO(Arena) a = {0};
    const Job *parent = work->stage->flow->job;
    Job job = {parent->run, parent->pass, .caller = work, parent, stage_shown(work->stage)};
    TRY(prepare(&a, work, &job));
    job_prepare(&a, &job);
    Err *err = job_run(&job);
    return err && err->code != E_CANCELLED ? err_prefix(err, "task \"%s\"", job.bound->task.name)
                                           : err;
}

static Err *take(Stage *stage, const Item *item, Value config) {
    return work_start_foreign((Work){run_other, stage, *item, config});
}

const StepType run_task_step = {
    "run_task",
    "Runs another task, and emits its items.",
    STEP_RUNS_OTHERS,
    (const Option[]){
        {FIELD(Keys, task), .required = true, .doc = "A file, or the name of one in `tasks/`."},
        {FIELD(Keys, arguments), .doc = "Its arguments."},
        {0},
    },
    sizeof(Keys),
    "task",
    .take = take,
};
