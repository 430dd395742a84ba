/* tasks/run/run.c: a task's run, from its request to its record. */
#include "base/clock.h"
#include "base/suggest.h"
#include "io/process.h"
#include "state/history.h"
#include "state/record.h"
#include "tasks/run/context.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_slot_choices(TaskRun *run, Diag *diag) {
    TextList names = {0};
    bool may_have_others = false;
    FOR_EACH (bound, run->loaded) {
        may_have_others |= (*bound)->runs_others;
        FOR_EACH (slot, (*bound)->task.slots) PUSH(&run->arena, names, slot->name);
    }
    FOR_EACH (choice, run->request->slot_choices) {
        if (text_list_has(names, choice->slot)) continue;
        Err *err =
            err_new(E_TASK_USAGE, NO_LOC, "%s names the slot '%s', which the task lacks",
                    run->request->stored_connections ? "\"slots\"" : "--connector", choice->slot);
        diag_add(diag, may_have_others ? SEVERITY_WARNING : SEVERITY_ERROR,
                 suggest_hint(err, choice->slot, names));
    }
}

/* Each reject would be read in its turn, without end. */
static bool reads_own_rejects(const TaskRun *run) {
    const char *path = run->request->input;
    struct stat input, rejects;
    return path && run->rejects.fd >= 0 && !fstat(run->rejects.fd, &rejects) &&
           !(text_eq(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) &&
           S_ISREG(input.st_mode) && input.st_dev == rejects.st_dev &&
           input.st_ino == rejects.st_ino;
}

static Err *open_files(TaskRun *run) {
    const TaskRequest *request = run->request;
    Err *err = NULL;
    if (request->input && !text_eq(request->input, "-") &&
        (!fs_exists(request->input) || fs_is_dir(request->input)))
        err = err_new(E_NO_INPUT, NO_LOC, "--input: there is no file %s", request->input);
    else if (request->rejects_file)
        err = err_prefix(
            file_open(request->rejects_file, O_WRONLY | O_CREAT | O_APPEND, &run->rejects),
            "--rejects");
    if (!err && reads_own_rejects(run))
        err = err_hint(err_new(E_TASK_USAGE, NO_LOC, "--input and --rejects are the same file"),
                       "give --rejects another");
    if (err) err->code = E_TASK_USAGE;
    return err;
}

static bool prepare(TaskRun *run, Diag *diag) {
    const TaskRequest *request = run->request;
    Arena *a = &run->arena;
    if (!project_load_settings(a, diag, &request->project, &run->project)) return false;
    run->catalog = (Catalog){request->project, .cancelled = request->cancelled};
    run->root = run_bind_task(run, diag, request->name, NULL);
    const Task *task = run->loaded.len ? &run->loaded.items[0]->task : NULL;
    if (task && task->file) {
        check_slot_choices(run, diag);
        run_bind_arguments(a, diag, run, task, request->arguments, &run->arguments);
    }
    return !diag->error_count && diag_check(diag, open_files(run)) &&
           diag_check(diag, state_open(&run->project.state, run->project.dir, &run->state));
}

TaskRun *task_run_open(Diag *diag, const TaskRequest *request) {
    TaskRun *run = heap_alloc(sizeof *run);
    *run = (TaskRun){request, .rejects = FILE_CLOSED, .output = buf_new(&run->output_arena),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    run->result.started_at_us = clock_wall_us();
    /* Each cursor holds a lock file, and a task that is run for each item has a cursor for each. */
    process_allow_all_open_files();
    if (prepare(run, diag)) return run;
    task_run_close(run);
    return NULL;
}

static Err *save(TaskRun *run) {
    TRY(run_results_save(&run->result));
    return state_record_run(run->state, &run->result);
}

static void start(TaskRun *run, Job *job) {
    Arena *a = &run->arena;
    RunResult *result = &run->result;
    job_prepare(a, job);
    result->id = run_id_new(a, result->started_at_us);
    result->project_name = run->project.name;
    result->task = run->root->task.name;
    result->dir = run_dir_path(a, run->project.dir, result->id);
    result->nodes.items = job->nodes;
    result->nodes.len = job->node_count;
    result->phases.load_ms = (clock_wall_us() - result->started_at_us) / 1000;
    run->reported_counts = NEW_ARRAY(a, int64_t, job->node_count);
    run->progress_at_ms = clock_monotonic_ms();
}

/* Takes the error. */
static void end(TaskRun *run, const Job *job, Err *err) {
    RunResult *result = &run->result;
    NodeResult *failed = err && err->code != E_CANCELLED ? job->failed : NULL;
    FOR_EACH (node, result->nodes) {
        node->status = node == failed ? NODE_FAILED : err ? NODE_SKIPPED : NODE_SUCCESS;
        node->error = node == failed ? err : NULL;
        node->attempts = 1;
        result->succeeded += node->status == NODE_SUCCESS;
        result->failed += node->status == NODE_FAILED;
        result->skipped += node->status == NODE_SKIPPED;
        run_report(run, (Event){EVENT_NODE_COMPLETED, .node = node});
    }
    result->status = !err ? RUN_SUCCESS : failed ? RUN_COMPLETED_WITH_FAILURES : RUN_FATAL;
    result->finished_at_us = clock_wall_us();
    result->phases.execute_ms =
        (result->finished_at_us - result->started_at_us) / 1000 - result->phases.load_ms;
    if (err && !failed) run_report_notice(run, NULL, SEVERITY_ERROR, err);
    run_report(run, (Event){EVENT_RUN_COMPLETED});
}

Err *task_run_execute(TaskRun *run, const Diag *warnings, const RunResult **out) {
    Job job = {run, .bound = run->root, run->arguments};
    AUTO(File) lock = FILE_CLOSED;
    start(run, &job);
    *out = &run->result;
    TRY(state_record_run(run->state, &run->result));
    TRY(run_claim_folder(&run->arena, run->result.dir, &lock));
    TRY(run_results_save(&run->result));
    run_report(run, (Event){EVENT_RUN_STARTED});
    FOR_EACH (finding, warnings->findings)
        run_report(run, (Event){EVENT_RUN_NOTICE, .notice = finding});
    FOR_EACH (node, run->result.nodes) run_report(run, (Event){EVENT_NODE_STARTED, .node = node});
    Err *err = job_run(&job);
    err = err_first_of(err, output_end(run));
    end(run, &job, err);
    return save(run);
}

bool task_run_was_cut_short(const TaskRun *run) {
    return run->was_cut_short;
}

void task_run_close(TaskRun *run) {
    if (!run) return;
    FOR_EACH (node, run->result.nodes) err_free(node->error);
    FOR_EACH (bound, run->loaded) Task_cleanup(&(*bound)->task);
    Catalog_cleanup(&run->catalog);
    state_close(run->state);
    File_cleanup(&run->rejects);
    Arena_cleanup(&run->output_arena);
    Arena_cleanup(&run->arena);
    free(run);
}
