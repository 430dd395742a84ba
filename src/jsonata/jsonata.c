/* jsonata/jsonata.c: the public calls. */
#include "jsonata/eval/eval.h"
#include "jsonata/syntax/compiler.h"

#include <inttypes.h>

struct Jsonata {
    Arena arena;
    Compiler compiler;
    Scope globals;
    const Node *root;
    const JsonWant *wants;
};

static Err *to_err(Arena *a, JsonataError error, JsonataError *details) {
    error.message = text_dup(a, error.message);
    if (error.token) error.token = text_dup(a, error.token);
    if (details) *details = error;
    Buf place = buf_new(a);
    if (error.position >= 0) buf_format(&place, " at position %" PRId64, error.position);
    if (error.token) buf_format(&place, ", token %s", str_quote(a, str_of(error.token)));
    return err_new(E_JSONATA, NO_LOC, "%s%s: %s", error.code, buf_text(&place), error.message);
}

static bool declare_host(Jsonata *program, const JsonataHost *host) {
    Arena *a = &program->arena;
    FOR_EACH (name, host->variables) scope_add(a, &program->globals, text_dup(a, *name));
    FOR_EACH (given, host->functions) {
        Function *function = NEW(a, Function);
        *function = (Function){call_host, .host = arena_copy(a, given, sizeof *given)};
        if (given->signature) {
            function->signature = signature_parse(&program->compiler, str_of(given->signature), 0);
            if (!function->signature) return false;
            function->arity = function->signature->parameters.len;
        }
        map_put(a, &program->compiler.functions, str_of(text_dup(a, given->name)), function);
    }
    return true;
}

Err *jsonata_compile(Arena *a, Str text, const JsonataHost *host, Jsonata **out,
                     JsonataError *details) {
    Jsonata *program = heap_alloc(sizeof *program);
    program->compiler = (Compiler){&program->arena, .is_lasting = true, .memory_ceiling = SIZE_MAX};
    *out = NULL;
    if (!host || declare_host(program, host))
        program->root = compile(&program->compiler, text, &program->globals);
    if (program->root) program->wants = project_input(&program->compiler, program->root);
    if (!program->wants) {
        Err *err = to_err(a, program->compiler.error, details);
        jsonata_free(program);
        return err;
    }
    *out = program;
    return NULL;
}

void jsonata_free(Jsonata *program) {
    if (!program) return;
    FOR_EACH (regex, program->compiler.regexes) regex_free(*regex);
    Arena_cleanup(&program->arena);
    free(program);
}

const JsonWant *jsonata_wants(const Jsonata *program) {
    return program->wants;
}

Err *jsonata_evaluate(Arena *a, const Jsonata *program, const JsonataRequest *request, Value *out,
                      JsonataError *details) {
    Eval ev = {a, request->input, &program->compiler.functions,
               .has_half_pair = program->compiler.has_half_pair,
               .is_traced = request->trace != NULL};
    budgets_start(&ev, &request->limits);
    Value input = ev.root = with_losses(&ev, request->input, request->losses);
    Frame *globals = frame_enter(&ev, &program->globals, NULL);
    for (size_t i = 0; i < program->globals.names.len; i++)
        globals->slots[i] = request->variables[i];
    Value result = evaluate(&ev, program->root, as_whole_input(&ev, input), globals);
    if (request->trace) request->trace->raw = result;
    if (result.kind != V_FAILED && result.kind != V_UNDEFINED) result = make_plain(&ev, result);
    *out = result.kind == V_FAILED ? UNDEFINED : result;
    if (result.kind != V_FAILED) return NULL;
    Err *err = to_err(a, ev.error, details);
    if (!ev.cause) return err;
    err_free(err);
    return ev.cause;
}

bool jsonata_is_true(Value value) {
    if (value.kind == V_TRUE || value.kind == V_FALSE) return value.kind == V_TRUE;
    AUTO(Arena) a = {0};
    Eval ev = {&a};
    budgets_start(&ev, &(JsonataLimits){0});
    return truth_of(&ev, value).kind == V_TRUE;
}

JsonataTrace jsonata_trace_member(JsonataTrace trace, Str key) {
    return (JsonataTrace){value_find(trace.raw, key)};
}

Str jsonata_lost_key(JsonataTrace trace, size_t index) {
    return index < lost_keys(trace.raw) ? trace.raw.members[trace.raw.len + index].key : (Str){0};
}

Value jsonata_losses(Arena *a, JsonataTrace trace) {
    return losses_of(a, trace.raw);
}

void jsonata_mark(Jsonata *program, bool marks_all) {
    mark_results((Node *)program->root, marks_all);
}

bool jsonata_is_marked(JsonataTrace trace) {
    return trace.raw.flags & F_MARKED;
}

Values jsonata_outline(Arena *a, const Jsonata *program, TextList path) {
    Values found = {0};
    outline(a, program->root, path, &found);
    return found;
}
