/* tasks/definition/loader.h: the steps of task_load. Private to this folder. */
#pragma once

#include "tasks/step_type.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    Task *task;
    bool to_run;
    bool may_use_any_slot; /* some step computes the name of its connector */
    JsonWant *variables;   /* that expressions read */
    Catalog *catalog;
} TaskLoader;

#define TASK_ERROR(l, at, ...) diag_error((l)->diag, E_TASK, at, __VA_ARGS__)
#define TASK_WARNING(l, at, ...) diag_warning((l)->diag, E_TASK, at, __VA_ARGS__)

/* The format's own words for a key's wrong value, which goes between the two if there is an
 * `after`.
 */
typedef struct {
    const char *key, *before, *after;
} FixedMessage;

typedef struct {
    const char *owner;
    const Option *table;
    const FixedMessage *messages; /* ends with {0}; may be NULL */
    FixedMessage unknown;         /* the warning around an unknown key; by default pz's own */
} Block;

/* keys.c */
void block_decode(TaskLoader *l, const Block *block, const Doc *doc, Loc at, void *out);
extern const char *const argument_type_names[];

/* slots.c */
void slots_load(TaskLoader *l, const Doc *file);
void slots_note_step(TaskLoader *l, TaskStep *step); /* fills its slots and methods */
void slots_warn_of_unused(TaskLoader *l);

/* call_args.c, once the step has its slots and methods. */
void args_check(TaskLoader *l, const TaskStep *step);

/* arguments.c */
bool word_to_boolean(Arena *a, Value v, Value *out); /* false if it means neither */
void arguments_load(TaskLoader *l);
void variables_load(TaskLoader *l);

/* steps.c */
TaskSteps steps_load(TaskLoader *l, const Doc *list, bool is_in_loop);

/* references.c */
bool text_has_reference(const char *text);
bool references_refuse_in(TaskLoader *l, const TaskStep *step); /* true if it has none */
void references_trace(TaskLoader *l, TaskSteps steps);
void references_warn_of_unused(TaskLoader *l);
