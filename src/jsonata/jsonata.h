/* jsonata/jsonata.h: the JSONata language. Compile once, then evaluate from any number of threads.
 *
 * A failure is an E_JSONATA error whose message starts with JSONata's own code. */
#pragma once

#include "base/json.h"

#include <stdatomic.h>

typedef struct Jsonata Jsonata;

typedef struct {
    const char *name;      /* without its $ */
    const char *signature; /* as in `<s-n?:s>`, or NULL to take anything */
    /* Called from every thread that evaluates. A function among the arguments arrives as "". With
     * a signature, there is an argument for each parameter. `*out` may live in `a`. */
    Err *(*call)(void *context, Arena *a, Values arguments, Value *out);
    void *context;
} JsonataFunction;

/* What an expression may name besides the built-in functions, which these hide. */
typedef struct {
    TextList variables;
    VEC(JsonataFunction) functions;
} JsonataHost;

/* The parts of an error, in the caller's arena. */
typedef struct {
    const char *code;  /* T0410 */
    int64_t position;  /* in UTF-16 units, just past the token; below 0 if there is none */
    const char *token; /* may be NULL */
    const char *message;
} JsonataError;

/* `host` and `details` may be NULL. Nothing of `text` or `host` is kept but the contexts. */
MUST_USE Err *jsonata_compile(Arena *a, Str text, const JsonataHost *host, Jsonata **out,
                              JsonataError *details);
void jsonata_free(Jsonata *program); /* accepts NULL */

/* The part of an input that can affect the result, for JsonReader.want. */
const JsonWant *jsonata_wants(const Jsonata *program);

/* 0 stands for the default. */
typedef struct {
    int64_t depth, time_ms, memory_bytes;
    const atomic_bool *cancelled; /* optional; gives E_CANCELLED */
} JsonataLimits;

enum { JSONATA_DEPTH = 10000, JSONATA_TIME_MS = 10000, JSONATA_MEMORY_MIB = 1024 };

/* What a result does not show of how it was made. It lives as long as the result. */
typedef struct {
    Value raw; /* private */
} JsonataTrace;

typedef struct {
    Value input;            /* may be undefined */
    const Value *variables; /* one for each of the host's */
    JsonataLimits limits;
    JsonataTrace *trace; /* optional; it is filled */
    Value losses;        /* of the input, as jsonata_losses gives them; only with a trace */
} JsonataRequest;

/* `*out` is plain JSON, or undefined. It may point into `a`, the request's values and the program.
 */
MUST_USE Err *jsonata_evaluate(Arena *a, const Jsonata *program, const JsonataRequest *request,
                               Value *out, JsonataError *details);

/* As $boolean has it, for a result of jsonata_evaluate. Undefined is false. */
bool jsonata_is_true(Value value);

/* The trace of a member of the result. */
JsonataTrace jsonata_trace_member(JsonataTrace trace, Str key);

/* The keys that an object lacks as their values were undefined; past the last, `ptr` is NULL. They
 * outlast variables, functions, $merge and transforms, but not $sift, $spread or $each. */
Str jsonata_lost_key(JsonataTrace trace, size_t index);

/* All the lost keys of a result as plain JSON, for a later evaluation to go on from. It has the
 * result's shape: `true` under a key that is lost, and null or nothing for a part that has lost
 * none. Undefined if there are none at all. */
Value jsonata_losses(Arena *a, JsonataTrace trace);

/* Marks the object constructors whose value may be the whole result, by way of blocks, conditions,
 * variables, lambdas and $merge; or else all of them. Before any thread evaluates. */
void jsonata_mark(Jsonata *program, bool marks_all);

/* Whether an object stems from a marked constructor, and so is no mere data. */
bool jsonata_is_marked(JsonataTrace trace);

/* What can be told of the result before any evaluation. It follows the keys of `path` through
 * object constructors, and gives one value for each branch that may have them all: a literal; an
 * object with its literal keys and undefined members; or undefined for anything else. */
Values jsonata_outline(Arena *a, const Jsonata *program, TextList path);
