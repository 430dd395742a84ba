/* tasks/definition/references.c: which parts of its context each expression reads. */
#include "base/suggest.h"
#include "tasks/definition/loader.h"

static bool names_a_file(const char *after_dot) {
    static const char *const endings[] = {"csv",  "tsv", "json", "ndjson", "jsonl", "parquet",
                                          "yaml", "yml", "db",   "sqlite", "xlsx",  NULL};
    Str ending = {after_dot, 0};
    while (is_word_char(after_dot[ending.len])) ending.len++;
    for (const char *const *known = endings; *known; known++)
        if (str_eq_nocase(ending, str_of(*known))) return true;
    return false;
}

static bool refers_to(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++) {
        const char *dot = at + strlen(name);
        if (at > text && (is_word_char(at[-1]) || strchr("./-@", at[-1]))) continue;
        if (*dot == '.' && (is_letter(dot[1]) || dot[1] == '_' || dot[1] == '`') &&
            !names_a_file(dot + 1))
            return true;
    }
    return false;
}

static bool refers_beyond_input(const char *text) {
    return refers_to(text, "arguments") || refers_to(text, "variables") ||
           refers_to(text, "steps") || refers_to(text, "job_config");
}

bool text_has_reference(const char *text) {
    return refers_to(text, "input") || refers_beyond_input(text);
}

/* In a `sql` step, `input` is the table. */
static bool refuse_in(TaskLoader *l, const TaskStep *step, const Doc *doc) {
    bool is_clean = true;
    FOR_EACH (entry, doc->entries) is_clean &= refuse_in(l, step, entry->value);
    if (text_eq(doc->text, "$cursor"))
        err_hint(TASK_WARNING(l, doc->at, "$cursor is a plain text in a static config"),
                 "write the config as an expression (config: |)");
    if (!(step->type == &sql_step ? refers_beyond_input : text_has_reference)(doc->text))
        return is_clean;
    TASK_ERROR(l, doc->at,
               "Static config contains a JSONata reference ('%s'). Static object configs are "
               "passed verbatim and never evaluated — convert this step's config to a JSONata "
               "string (config: |).",
               doc->text);
    return false;
}

bool references_refuse_in(TaskLoader *l, const TaskStep *step) {
    return refuse_in(l, step, step->keys.config);
}

/* NULL if nothing under that key is wanted. */
static const JsonWant *wanted(const JsonWant *want, const char *key) {
    if (!want || want->is_whole) return want;
    FOR_EACH (inner, want->inner)
        if (str_eq((*inner)->key, str_of(key))) return *inner;
    return NULL;
}

static void warn_of_unknown(TaskLoader *l, const Expression *e, const char *part, TextList known) {
    const JsonWant *want = wanted(jsonata_wants(e->program), part);
    if (!want || want == jsonata_wants(e->program)) return;
    FOR_EACH (inner, want->inner) {
        const char *name = str_dup(l->arena, (*inner)->key);
        if (!text_list_has(known, name))
            suggest_hint(TASK_WARNING(l, e->at, "%s.%s is not defined here", part, name), name,
                         known);
    }
}

/* `email` for `input.email` would be undefined for every item. */
static void warn_of_bare_names(TaskLoader *l, const Expression *e) {
    static const char *const parts[] = {"input",     "steps",      "arguments",
                                        "variables", "job_config", NULL};
    FOR_EACH (inner, jsonata_wants(e->program)->inner) {
        const char *name = str_dup(l->arena, (*inner)->key);
        if (text_list_has(text_list_of(parts), name)) continue;
        const char *nearest = suggest_nearest(name, text_list_of(parts));
        Err *err = TASK_WARNING(l, e->at, "%s is not defined here", name);
        if (nearest) err_hint(err, "did you mean \"%s\"?", nearest);
        else err_hint(err, "write input.%s for the item's field, or \"%s\" for a text", name, name);
    }
}

/* What it emits stems from many items, and so has no earlier `steps`. */
static bool merges_items(const TaskStep *step) {
    return (step->type == &aggregate_step || step->type == &sql_step ||
            expression_is_given(&step->batch)) &&
           !expression_is_given(&step->run_if) && !expression_is_given(&step->skip_if);
}

static void warn_of_lost_steps(TaskLoader *l, TaskSteps earlier, const TaskStep *step,
                               const Expression *e) {
    const JsonWant *steps = wanted(jsonata_wants(e->program), "steps");
    const TaskStep *merger = e == &step->config && expression_is_given(&step->batch) ? step : NULL;
    for (size_t i = earlier.len; steps && !steps->is_whole && i-- > 0;) {
        const TaskStep *other = &earlier.items[i];
        if (merger && merger->keys.name && other->keys.name && wanted(steps, other->keys.name))
            err_hint(TASK_WARNING(l, e->at, "steps.%s is undefined here, as '%s' merges items",
                                  other->keys.name, merger->keys.name),
                     "put what is needed into the items before that");
        if (!merger && merges_items(other)) merger = other;
    }
}

static void warn_of_no_output(TaskLoader *l, const Expression *e) {
    const JsonWant *root = jsonata_wants(e->program), *steps = wanted(root, "steps");
    if (!steps || steps == root) return;
    FOR_EACH (step, steps->inner)
        FOR_EACH (member, (*step)->inner)
            if (!str_eq((*member)->key, STR("output")))
                err_hint(TASK_WARNING(l, e->at, "steps.%.*s.%.*s is not defined here",
                                      STR_ARG((*step)->key), STR_ARG((*member)->key)),
                         "what the step emitted is steps.%.*s.output", STR_ARG((*step)->key));
}

static void trace(TaskLoader *l, TaskSteps earlier, TaskStep *step, const Expression *e) {
    if (!e->program) return;
    const JsonWant *root = jsonata_wants(e->program), *variables = wanted(root, "variables");
    step->reads_input |= wanted(root, "input") != NULL;
    step->reads_item |= step->reads_input || wanted(root, "steps");
    TextList names = {0};
    FOR_EACH (other, earlier) {
        if (!other->keys.name) continue;
        PUSH(l->arena, names, other->keys.name);
        if (wanted(wanted(root, "steps"), other->keys.name)) other->last_reader = step;
    }
    if (variables) {
        l->variables->is_whole |= variables->is_whole;
        FOR_EACH (inner, variables->inner) PUSH(l->arena, l->variables->inner, *inner);
    }
    warn_of_bare_names(l, e);
    warn_of_no_output(l, e);
    warn_of_lost_steps(l, earlier, step, e);
    warn_of_unknown(l, e, "steps", names);
    warn_of_unknown(l, e, "arguments", doc_keys(l->arena, l->task->keys.arguments));
    warn_of_unknown(l, e, "variables", doc_keys(l->arena, l->task->keys.variables));
}

/* Its value would be undefined, and a cursor's key then the same for all. */
static void refuse_item_in(TaskLoader *l, const Expression *e, const char *what) {
    const JsonWant *root = e->program ? jsonata_wants(e->program) : NULL;
    if (root && !root->is_whole && (wanted(root, "input") || wanted(root, "steps")))
        err_hint(TASK_ERROR(l, e->at, "%s is evaluated once a pass, so it has no item", what),
                 "use arguments, variables or job_config");
}

void references_trace(TaskLoader *l, TaskSteps steps) {
    FOR_EACH (step, steps) {
        const Expression *all[] = {&step->config,    &step->run_if, &step->skip_if,
                                   &step->batch,     &step->spool,  &step->cursor_initial,
                                   &step->cursor_key};
        TaskSteps earlier = {steps.items, (size_t)(step - steps.items)};
        for (size_t i = 0; i < COUNT_OF(all); i++) trace(l, earlier, step, all[i]);
        refuse_item_in(l, &step->batch, "batch");
        refuse_item_in(l, &step->spool, "spool");
        refuse_item_in(l, &step->cursor_key, "cursor.key");
        refuse_item_in(l, &step->cursor_initial, "cursor.initial");
        if (step->type && step->type->traits & STEP_CONFIG_ONCE)
            refuse_item_in(l, &step->config, "This config");
    }
    FOR_EACH (step, steps)
        if (step->last_reader)
            PUSH(l->arena, ((TaskStep *)step->last_reader)->forgets, step->keys.name);
}

void references_warn_of_unused(TaskLoader *l) {
    const Doc *block = l->task->keys.variables;
    if (!block || block->kind != DOC_MAP) return;
    FOR_EACH (entry, block->entries)
        if (!wanted(l->variables, entry->key))
            TASK_WARNING(l, entry->key_at,
                         "Variable '%s' is defined but never referenced in any expression",
                         entry->key);
}
