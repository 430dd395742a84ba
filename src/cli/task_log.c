#include "cli/task_log.h"

#include "base/clock.h"
#include "base/secret.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/live.h"
#include "cli/run_log.h"
#include "state/events.h"
#include "state/result_json.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum { PLAIN_PROGRESS_MS = 5000 }; /* where a line cannot be redrawn */
enum { POLL_MS = 100, PATIENCE_MS = 2000 };

static void erase(TaskLog *log) {
    if (log->is_drawn) fputs("\r\033[K", stderr);
    log->is_drawn = false;
}

static const char *progress_line(Arena *a, const TaskLog *log, const RunResult *run,
                                 int64_t now_ms) {
    Buf line = buf_new(a);
    buf_add_text(&line, console_duration(a, now_ms - log->started_ms));
    FOR_EACH (node, run->nodes) {
        buf_format(&line, "%s%s %s", node == run->nodes.items ? "  " : " > ", node->name,
                   console_count(a, node->rows));
        if (node->items_failed)
            buf_format(&line, " (%s failed)", console_count(a, node->items_failed));
    }
    return buf_text(&line);
}

static void show_progress(Arena *a, TaskLog *log, const RunResult *run) {
    int64_t now_ms = clock_monotonic_ms(), count = 0;
    FOR_EACH (node, run->nodes) count += node->items_in + node->rows;
    if (live_is_wanted(stderr)) {
        size_t width = GREATER(live_terminal_size(stderr).ws_col, 2U) - 1;
        const char *line = console_escape(a, str_of(progress_line(a, log, run, now_ms)));
        fprintf(stderr, "\r%s\033[K", console_clip(a, line, width));
        log->is_drawn = true;
    } else if (now_ms - log->shown_ms >= PLAIN_PROGRESS_MS && count != log->shown_count) {
        console_line(stderr, "progress: %s", progress_line(a, log, run, now_ms));
        log->shown_ms = now_ms;
        log->shown_count = count;
    }
}

static void show(Arena *a, TaskLog *log, const Event *event) {
    if (event->kind == EVENT_RUN_STARTED) log->started_ms = log->shown_ms = clock_monotonic_ms();
    if (event->kind == EVENT_TICK) show_progress(a, log, event->run);
    else if (event->kind != EVENT_NODE_PROGRESS) erase(log);
    if (event->notice) console_finding(stderr, event->notice);
    if (event->kind == EVENT_RETRY_SCHEDULED) run_log_retry(stderr, event->node, &event->retry);
    if (event->kind == EVENT_TASK_LOG)
        console_line(stderr, "%s: %s: %s", event->log.level, event->node->name,
                     secret_scrub(a, event->log.message));
}

void task_log_notify(void *context, const Event *event) {
    TaskLog *log = context;
    AUTO(Arena) a = {0};
    const char *json = log->is_json ? event_to_json(&a, event) : NULL;
    if (json) console_json(stderr, json);
    if (log->is_json) return;
    pthread_mutex_lock(&log->lock);
    show(&a, log, event);
    pthread_mutex_unlock(&log->lock);
}

static void print_notice(const Finding *finding) {
    AUTO(Arena) a = {0};
    Buf text = buf_new(&a);
    JsonWriter w = {&text};
    json_begin_object(&w, NULL);
    json_put_text(&w, "event", event_name(EVENT_RUN_NOTICE));
    json_put_text(&w, "at", clock_format_iso(&a, clock_wall_us()));
    json_put_null(&w, "runId");
    json_put_text(&w, "level",
                  finding->severity == SEVERITY_ERROR  ? "error"
                  : finding->severity == SEVERITY_NOTE ? "note"
                                                       : "warning");
    result_put_err(&a, &w, finding->err);
    json_end_object(&w);
    console_json(stderr, buf_text(&text));
}

Status task_log_report(const TaskLog *log, Diag *diag) {
    if (!log->is_json) return console_report(diag, stderr);
    Status status = console_status(diag);
    diag_sort(diag);
    FOR_EACH (finding, diag->findings) print_notice(finding);
    Diag_cleanup(diag);
    return status;
}

Status task_log_fail(const TaskLog *log, Err *err) {
    Diag diag = {0};
    diag_check(&diag, err);
    return task_log_report(log, &diag);
}

/* False if, since a signal, the reader has taken nothing for a while. */
static bool await_reader(void) {
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += interrupts_seen() ? POLL_MS : 0)
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, POLL_MS) > 0) return true;
    return false;
}

/* A signal cuts a blocked write short. After it, no more is written at a time than cannot block. */
static int write_all(Str text) {
    while (text.len) {
        if (!await_reader()) return ECANCELED;
        size_t len = interrupts_seen() ? LESSER(text.len, (size_t)PIPE_BUF) : text.len;
        ssize_t count = write(STDOUT_FILENO, text.ptr, len);
        if (count >= 0) text = str_skip(text, (size_t)count);
        else if (errno != EAGAIN && errno != EINTR) return errno;
    }
    return 0;
}

Err *task_log_print(void *context, Str text, bool *is_closed) {
    TaskLog *log = context;
    pthread_mutex_lock(&log->lock);
    erase(log);
    pthread_mutex_unlock(&log->lock);
    int failure = write_all(text);
    *is_closed = log->is_output_closed = failure == EPIPE;
    if (failure == ECANCELED)
        return err_new(E_CANCELLED, NO_LOC, "the run was cancelled while its output was not read");
    return failure && !*is_closed ? err_system(failure, "cannot write the output") : NULL;
}

static void print_steps(Arena *a, const RunResult *run) {
    int width = 0;
    FOR_EACH (node, run->nodes) width = GREATER(width, (int)strlen(node->name));
    FOR_EACH (node, run->nodes)
        console_line(stderr, "%-4s %-*s %11s in %11s out %7s failed %7s",
                     node->status == NODE_FAILED    ? "FAIL"
                     : node->status == NODE_SUCCESS ? "ok"
                                                    : "stop",
                     width, node->name, console_count(a, node->items_in),
                     console_count(a, node->rows), console_count(a, node->items_failed),
                     console_duration(a, node->duration_ms));
}

void task_log_summary(const TaskLog *log, const RunResult *run) {
    AUTO(Arena) a = {0};
    if (log->is_json || (log->is_output_closed && run->status == RUN_SUCCESS)) return;
    int64_t dropped = 0;
    print_steps(&a, run);
    FOR_EACH (node, run->nodes) {
        dropped += node->items_failed;
        if (node->error) console_finding(stderr, &(Finding){SEVERITY_ERROR, node->error});
    }
    bool is_ok = run->status == RUN_SUCCESS;
    console_line(stderr, "task %s %s in %s%s (run %s)", run->task,
                 is_ok         ? "succeeded"
                 : run->failed ? "failed"
                               : "stopped",
                 console_duration(&a, (run->finished_at_us - run->started_at_us) / 1000),
                 is_ok && dropped ? text_format(&a, ", with %s item%s dropped",
                                                console_count(&a, dropped), plural(dropped))
                                  : "",
                 run->id);
}
