/* cli/verb_jsonata.c: `pz jsonata`. */
#include "base/limits.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "config/source_text.h"
#include "io/documents.h"
#include "jsonata/jsonata.h"

#include <fcntl.h>
#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

typedef struct {
    Jsonata *program;
    JsonataRequest request;
    Arena item; /* of one document and its evaluation */
    Buf output;
} Job;

static void Job_cleanup(Job *job) {
    jsonata_free(job->program);
    Arena_cleanup(&job->item);
}

static Err *misuse(const char *fault) {
    return err_hint(err_new(E_JSONATA_USAGE, NO_LOC, "%s", fault), "see `pz jsonata --help`");
}

/* Leaves in `*arguments` the input's name, if there is one. */
static Err *read_expression(Arena *a, const Invocation *call, TextList *arguments, Str *out) {
    *arguments = call->arguments;
    if (flag_given(call, FLAG_EXPRESSION_FILE)) {
        const char *file = flag_text(call, FLAG_EXPRESSION_FILE);
        TRY(fs_read(a, file, LIMIT_PROJECT_FILE_BYTES, out));
        TRY(source_text_decode(a, file, *out, E_ENCODING, out));
    } else if (arguments->len) {
        *out = str_of(arguments->items[0]);
        *arguments = (TextList){arguments->items + 1, arguments->len - 1};
    } else {
        return misuse("the expression is missing");
    }
    return arguments->len > !flag_given(call, FLAG_NO_INPUT)
               ? misuse("there is one argument too many")
               : NULL;
}

static Err *read_bindings(Arena *a, const Invocation *call, JsonataHost *host,
                          JsonataRequest *request) {
    Value bindings;
    if (!flag_given(call, FLAG_BIND)) return NULL;
    TRY(err_prefix(
        json_parse_strictly(a, str_of(flag_text(call, FLAG_BIND)), E_JSONATA_USAGE, &bindings),
        "--bind"));
    if (bindings.kind != V_OBJECT)
        return misuse("--bind takes a JSON object, with each name without its $");
    Values values = {0};
    for (size_t i = 0; i < bindings.len; i++) {
        PUSH(a, host->variables, str_dup(a, bindings.members[i].key));
        PUSH(a, values, bindings.members[i].value);
    }
    request->variables = values.items;
    return NULL;
}

static Err *read_limits(const Invocation *call, JsonataLimits *limits) {
    TRY(flag_int(call, FLAG_MAX_DEPTH, &limits->depth));
    TRY(flag_int(call, FLAG_TIMEOUT_MS, &limits->time_ms));
    TRY(flag_int(call, FLAG_MAX_MEMORY, &limits->memory_bytes));
    limits->memory_bytes *= (int64_t)MIB;
    return NULL;
}

static Err *flush(void *context) {
    Job *job = context;
    Err *err = file_write(&(File){STDOUT_FILENO, "the output"}, buf_str(&job->output));
    buf_truncate(&job->output, 0);
    return err;
}

static Err *evaluate_once(Job *job) {
    Value result;
    TRY(jsonata_evaluate(&job->item, job->program, &job->request, &result, NULL));
    if (result.kind == V_UNDEFINED) return NULL;
    json_put_value(&(JsonWriter){.out = &job->output}, NULL, result);
    buf_add_char(&job->output, '\n');
    return job->output.len < FLUSH_BYTES ? NULL : flush(job);
}

static Err *evaluate_each(Job *job, const char *path) {
    AUTO(File) opened = FILE_CLOSED;
    if (!text_eq(path, "-")) TRY(file_open(path, O_RDONLY, &opened));
    AUTO(Documents) documents = {opened.fd < 0 ? (File){STDIN_FILENO, "stdin"} : opened,
                                 jsonata_wants(job->program), flush, job};
    for (;; arena_reset(&job->item)) {
        TRY(documents_next(&job->item, &documents, &job->request.input));
        if (job->request.input.kind == V_UNDEFINED) return NULL;
        Err *err = evaluate_once(job);
        if (err) return err_at(err, documents_place(&documents));
    }
}

Status verb_jsonata(Arena *a, const Invocation *call) {
    AUTO(Job) job = {.output = buf_new(a)};
    JsonataHost host = {0};
    TextList inputs = {0};
    Str text = {0};
    Err *err = read_expression(a, call, &inputs, &text);
    if (!err) err = read_bindings(a, call, &host, &job.request);
    if (!err) err = read_limits(call, &job.request.limits);
    if (err) {
        console_fail(err);
        return STATUS_INVALID;
    }
    err = jsonata_compile(a, text, &host, &job.program, NULL);
    if (!err)
        err = flag_given(call, FLAG_NO_INPUT)
                  ? evaluate_once(&job)
                  : evaluate_each(&job, inputs.len ? inputs.items[0] : "-");
    Err *unwritten = flush(&job);
    if (err) err_free(unwritten);
    return console_fail(err ? err : unwritten) == STATUS_OK ? STATUS_OK : STATUS_NODE_FAILED;
}
