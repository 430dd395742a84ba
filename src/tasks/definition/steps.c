/* tasks/definition/steps.c: a list of steps, with their expressions compiled. */
#include "base/map.h"
#include "base/suggest.h"
#include "config/block.h"
#include "config/retry.h"
#include "tasks/definition/loader.h"
#include "tasks/mask.h"

const StepType *const step_types[] = {
    &call_method_step, &transform_step, &filter_step,       &split_step, &lookup_step, &dedupe_step,
    &aggregate_step,   &sort_step,      &limit_step,        &sql_step,   &assert_step, &log_step,
    &delay_step,       &run_task_step,  &run_pipeline_step, NULL,
};

static const Block step_block = {
    "a step",
    task_step_options,
    (const FixedMessage[]){
        {"concurrency", "concurrency must be a positive integer"},
        {"error_handling", "Invalid error_handling: '", "' (must be ignore, ignore_rest, or fail)"},
        {0}},
    {NULL, "Unknown step key: '", "'"},
};

static bool mentions_mask(const char *text) {
    while ((text = strstr(text, "$mask"))) {
        text += strlen("$mask");
        if (!is_word_char(*text)) return true;
    }
    return false;
}

static Expression compile_with_hint(TaskLoader *l, const Doc *doc, const char *hint) {
    Expression expression = {.at = doc->at};
    JsonataFunction mask = mask_function(l->task->mask_seed);
    JsonataHost host = {text_list_of((const char *const[]){"cursor", NULL}), {&mask, 1}};
    /* YAML's `False` would be a name to JSONata. */
    const char *text = doc->kind == DOC_BOOL ? text_lower(l->arena, doc->text) : doc->text;
    l->task->mentions_mask |= mentions_mask(text);
    Err *err = jsonata_compile(l->arena, str_of(text), &host, &expression.program, NULL);
    if (err) {
        Err *invalid = TASK_ERROR(l, doc->at, "Invalid JSONata expression: %s", err->message);
        if (hint) err_hint(invalid, "%s", hint);
        l->variables->is_whole = l->may_use_any_slot = true; /* or false warnings would follow */
    } else {
        PUSH(l->arena, l->task->programs, expression.program);
    }
    err_free(err);
    return expression;
}

static Expression compile(TaskLoader *l, const Doc *doc) {
    return compile_with_hint(l, doc, NULL);
}

static Expression verbatim(TaskLoader *l, const Doc *doc) {
    return (Expression){NULL, doc_to_value(l->arena, doc), doc->at};
}

static Expression condition(TaskLoader *l, const Doc *block, const char *key) {
    const Doc *doc = doc_get(block, key);
    if (!doc_is_scalar(doc)) return (Expression){0};
    return doc->kind == DOC_TEXT ? compile(l, doc) : verbatim(l, doc);
}

static Expression setting(TaskLoader *l, const Doc *doc, DocKind kind, const char *message) {
    if (!doc) return (Expression){0};
    if (doc->kind == DOC_TEXT && *doc->text) return compile(l, doc);
    if (doc->kind != kind || (kind == DOC_INT && doc->integer < 1))
        TASK_ERROR(l, doc->at, "%s", message);
    return verbatim(l, doc);
}

/* Most are plain values, such as a date. */
static Expression cursor_setting(TaskLoader *l, const Doc *doc) {
    if (!doc) return (Expression){0};
    bool is_code = doc->kind == DOC_TEXT && (*doc->text == '$' || text_has_reference(doc->text));
    return is_code ? compile(l, doc) : verbatim(l, doc);
}

/* A key that is the bare name of an argument would be the same for all its values. */
static Expression cursor_key(TaskLoader *l, const Doc *doc) {
    if (!doc || doc->kind != DOC_TEXT || !doc_find(l->task->keys.arguments, doc->text))
        return cursor_setting(l, doc);
    return compile(
        l, doc_new_text(l->arena, text_format(l->arena, "arguments.`%s`", doc->text), doc->at));
}

Values step_outline(Arena *a, const TaskStep *step, const char *const *path) {
    if (step->config.program) return jsonata_outline(a, step->config.program, text_list_of(path));
    Values found = {0};
    Value value = step->config.constant;
    for (; *path; path++) value = value_get(value, *path);
    if (!value_is_nothing(value)) PUSH(a, found, value);
    return found;
}

static void check_keys_of(TaskLoader *l, const TaskStep *step, Value outline) {
    const StepType *type = step->type;
    for (size_t i = 0; outline.kind == V_OBJECT && i < outline.len; i++) {
        const char *key = str_dup(l->arena, outline.members[i].key);
        if (!option_find(type->options, key))
            suggest_hint(TASK_ERROR(l, step->config.at, "%s has no config key %s", type->name,
                                    str_quote(l->arena, str_of(key))),
                         key, option_names(l->arena, type->options));
    }
}

static bool is_any_unknown(Values outlines) {
    FOR_EACH (outline, outlines)
        if (outline->kind == V_UNDEFINED) return true;
    return false;
}

static bool has_computed_values(Arena *a, const TaskStep *step) {
    Values outlines = step_outline(a, step, (const char *const[]){"values", NULL});
    FOR_EACH (values, outlines)
        for (size_t i = 0; values->kind == V_OBJECT && i < values->len; i++) {
            const char *const path[] = {"values", str_dup(a, values->members[i].key), NULL};
            if (is_any_unknown(step_outline(a, step, path))) return true;
        }
    return is_any_unknown(outlines);
}

/* To `split` and `dedupe` an object is a value, but a `split` that gives only objects has no use.
 */
static bool gives_only_configs(const TaskStep *step, Values outlines) {
    if (step->type != &split_step) return step->type == &filter_step;
    FOR_EACH (outline, outlines)
        if (outline->kind != V_OBJECT) return false;
    return true;
}

static bool names_key(Value outline, const char *key) {
    for (size_t i = 0; outline.kind == V_OBJECT && i < outline.len; i++)
        if (str_eq(outline.members[i].key, str_of(key))) return true;
    return false;
}

static void check_expression_config(TaskLoader *l, TaskStep *step) {
    if (!step->config.program) return;
    Values outlines = step_outline(l->arena, step, (const char *const[]){NULL});
    step->has_computed_keys = is_any_unknown(outlines) || (step->type == &aggregate_step &&
                                                           has_computed_values(l->arena, step));
    if (step->type->traits & STEP_BARE_CONFIG) {
        if (step->type->main_key) jsonata_mark(step->config.program, step->type == &filter_step);
        bool are_configs = gives_only_configs(step, outlines);
        FOR_EACH (outline, outlines)
            if (are_configs || (step->type == &dedupe_step && names_key(*outline, "by")))
                check_keys_of(l, step, *outline);
        return;
    }
    FOR_EACH (outline, outlines) check_keys_of(l, step, *outline);
    if (step->type == &aggregate_step) aggregate_check_outline(l->arena, l->diag, step);
    for (const Option *option = step->type->options; option->name; option++) {
        if (!option->required || !outlines.len || outlines.items[0].kind != V_OBJECT) continue;
        if (!step_outline(l->arena, step, (const char *const[]){option->name, NULL}).len)
            TASK_ERROR(l, step->config.at, "%s needs the config key \"%s\"", step->type->name,
                       option->name);
    }
}

/* With no field, all items would have the same key. */
static void check_key_fields(TaskLoader *l, const Doc *config) {
    FOR_EACH (entry, config->entries)
        if (entry->value->kind == DOC_LIST && !entry->value->entries.len)
            TASK_ERROR(l, entry->key_at, "\"%s\" must name at least one field", entry->key);
    if (block_given(config, "by") && block_given(config, "key"))
        TASK_ERROR(l, config->at, "\"by\" and \"key\" mean the same, so give only one");
}

static void check_verbatim_config(TaskLoader *l, const TaskStep *step) {
    const StepType *type = step->type;
    if (!references_refuse_in(l, step)) return;
    OptionScope scope = {type->name, "config key", E_TASK, step->at};
    option_decode(l->arena, l->diag, &scope, type->options, step->keys.config,
                  arena_alloc(l->arena, type->options_size), NULL);
    if ((type == &sort_step || type == &dedupe_step) && step->keys.config->kind == DOC_MAP)
        check_key_fields(l, step->keys.config);
    if (type == &aggregate_step)
        aggregate_check_values(l->arena, l->diag, doc_get(step->keys.config, "values"));
}

static void load_config(TaskLoader *l, TaskStep *step) {
    const Doc *doc = step->keys.config;
    const StepType *type = step->type;
    const char *hint = type == &sql_step   ? "write plain SQL as config: {query: ...}"
                       : type == &log_step ? "write a plain text as config: {message: ...}"
                                           : NULL;
    if (doc) step->config = doc_is_scalar(doc) ? compile_with_hint(l, doc, hint) : verbatim(l, doc);
    if (!type) l->may_use_any_slot = true;
    else if (doc_is_scalar(doc)) check_expression_config(l, step);
    else if (!type->options)
        err_hint(TASK_ERROR(l, doc ? doc->at : step->at,
                            "Transform step config must be a JSONata expression string"),
                 "write it under config: |");
    else if (doc) check_verbatim_config(l, step);
    else if (!(type->traits & STEP_OPTIONAL_CONFIG))
        err_hint(TASK_ERROR(l, step->at, "A step of type %s needs a config", type->name),
                 "its keys are: %s",
                 text_list_join(l->arena, option_names(l->arena, type->options), ", "));
}

static const StepType *find_type(TaskLoader *l, const Doc *name) {
    if (!doc_is_scalar(name)) return NULL;
    TextList names = {0};
    for (const StepType *const *type = step_types; *type; type++) {
        if (text_eq((*type)->name, name->text)) return *type;
        PUSH(l->arena, names, (*type)->name);
    }
    suggest_hint(TASK_ERROR(l, name->at, "Unknown step type: '%s'", name->text), name->text, names);
    return NULL;
}

/* Lines are those of the keys: a block's text starts on the next. */
static const Doc *placed_at_keys(Arena *a, const Doc *map) {
    if (map->kind != DOC_MAP) return map;
    Doc *placed = doc_new(a, DOC_MAP, map->at);
    FOR_EACH (entry, map->entries) {
        Doc *value = arena_copy(a, entry->value, sizeof *value);
        value->at = entry->key_at;
        PUSH(a, placed->entries, (DocEntry){entry->key, entry->key_at, value});
    }
    return placed;
}

static TaskStep load_step(TaskLoader *l, const Doc *doc, bool is_in_loop) {
    TaskStep step = {.at = doc->at};
    StepKeys *keys = &step.keys;
    block_decode(l, &step_block, doc, doc->at, keys);
    retry_check(l->diag, &keys->retry, doc);
    step.type = find_type(l, doc_get(doc, "type"));
    size_t errors_before = l->diag->error_count;
    load_config(l, &step);
    bool has_sound_config = l->diag->error_count == errors_before;
    step.run_if = condition(l, doc, "run_if");
    step.skip_if = condition(l, doc, "skip_if");
    step.batch =
        setting(l, keys->batch, DOC_INT, "batch must be a positive integer or JSONata expression");
    step.spool = setting(l, keys->spool, DOC_BOOL, "spool must be a boolean or JSONata expression");
    slots_note_step(l, &step);
    if (has_sound_config) args_check(l, &step);
    if (is_in_loop && block_given(doc, "cursor")) {
        err_hint(TASK_WARNING(l, doc_get(doc, "cursor")->at, "Unknown step key: 'cursor'"),
                 "a loop's steps take no cursor");
        keys->cursor = (CursorKeys){0};
    }
    step.cursor_initial = cursor_setting(l, keys->cursor.initial);
    step.cursor_key = cursor_key(l, keys->cursor.key);
    return step;
}

static bool takes_where_from_items(Arena *a, const TaskStep *step) {
    static const char *const path[] = {"args", "where", NULL};
    bool has_where = step->methods & (1 << METHOD_READ | 1 << METHOD_UPDATE | 1 << METHOD_DELETE);
    return has_where && is_any_unknown(step_outline(a, step, path + (step->type == &lookup_step)));
}

static void find_who_notes_losses(Arena *a, TaskSteps steps) {
    for (size_t i = steps.len; i-- > 1;)
        steps.items[i - 1].notes_losses =
            steps.items[i].notes_losses || takes_where_from_items(a, &steps.items[i]);
}

TaskSteps steps_load(TaskLoader *l, const Doc *list, bool is_in_loop) {
    TaskSteps steps = {0};
    Map names = {0};
    FOR_EACH (entry, list->entries) {
        const Doc *doc = placed_at_keys(l->arena, entry->value);
        TaskStep step = load_step(l, doc, is_in_loop);
        const char *name = step.keys.name;
        if (name && map_get(&names, str_of(name)))
            TASK_ERROR(l, doc_get(doc, "name")->at, "Duplicate step name: '%s'", name);
        if (name) map_put(l->arena, &names, str_of(name), name);
        PUSH(l->arena, steps, step);
    }
    references_trace(l, steps);
    find_who_notes_losses(l->arena, steps);
    return steps;
}
