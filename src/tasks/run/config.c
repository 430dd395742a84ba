/* tasks/run/config.c: what a step's expressions and its config give for an item. */
#include "base/limits.h"
#include "base/suggest.h"
#include "tasks/order.h"
#include "tasks/run/flow.h"

Err *stage_evaluate(Stage *stage, const Expression *e, const Item *item, Value *out) {
    *out = e->constant;
    if (!e->program) return NULL;
    const Job *job = stage->flow->job;
    const TaskRequest *request = job->run->request;
    Member context[] = {
        {STR("arguments"), job->arguments},
        {STR("variables"), job->bound->task.variables},
        {STR("job_config"), request->job_config.kind ? request->job_config : EMPTY_OBJECT},
        {STR("steps"), item && item->steps.kind ? item->steps : EMPTY_OBJECT},
        {STR("input"), item ? item->value : (Value){0}},
    };
    const BudgetKeys *budget = &job->bound->task.keys.jsonata;
    bool is_traced = stage->step && e == &stage->step->config &&
                     (stage->type != &transform_step || stage->step->notes_losses);
    JsonataRequest evaluation = {{V_OBJECT, .len = COUNT_OF(context) - !item,
                                  .members = arena_copy(&stage->scratch, context, sizeof context)},
                                 &stage->cursor,
                                 {budget->max_depth, budget->timeout_ms,
                                  budget->max_memory_mib * (int64_t)MIB, request->cancelled},
                                 is_traced ? &stage->trace : NULL};
    if (is_traced && item && item->losses) {
        value_set(&stage->scratch, &evaluation.losses, "input", item->losses->of_value);
        value_set(&stage->scratch, &evaluation.losses, "steps", item->losses->of_steps);
    }
    return jsonata_evaluate(&stage->scratch, e->program, &evaluation, out, NULL);
}

bool trace_has_lost(JsonataTrace trace, Str key) {
    Str lost;
    for (size_t i = 0; (lost = jsonata_lost_key(trace, i)).ptr; i++)
        if (str_eq(lost, key)) return true;
    return false;
}

static bool has_option(const Option *table, Str key) {
    while (table->name && !str_eq_short(key, str_of(table->name))) table++;
    return table->name;
}

/* A key counts even if its value is undefined for this item. `ptr` is NULL if there is none. */
static Str stray_key(const Option *table, Value object, JsonataTrace trace) {
    for (size_t i = 0; object.kind == V_OBJECT && i < object.len; i++)
        if (!has_option(table, object.members[i].key)) return object.members[i].key;
    for (size_t i = 0;; i++) {
        Str lost = jsonata_lost_key(trace, i);
        if (!lost.ptr || !has_option(table, lost)) return lost;
    }
}

static Err *check_config_keys(Stage *stage, Value config) {
    Arena *a = &stage->scratch;
    Str key = stray_key(stage->type->options, config, stage->trace);
    if (!key.ptr) return NULL;
    return suggest_hint(
        err_new(E_STEP, NO_LOC, "%s has no config key %s", stage->type->name, str_quote(a, key)),
        str_dup(a, key), option_names(a, stage->type->options));
}

static Err *check_aggregate_values(Stage *stage, Value values) {
    Arena *a = &stage->scratch;
    JsonataTrace trace = jsonata_trace_member(stage->trace, STR("values"));
    for (size_t i = 0; values.kind == V_OBJECT && i < values.len; i++) {
        Member given = values.members[i];
        Str key =
            stray_key(aggregate_value_options, given.value, jsonata_trace_member(trace, given.key));
        if (key.ptr)
            return suggest_hint(err_new(E_STEP, NO_LOC, "%s has no key %s", str_quote(a, given.key),
                                        str_quote(a, key)),
                                str_dup(a, key), option_names(a, aggregate_value_options));
    }
    return NULL;
}

/* What validation checks of the keys that the text shows. `log` takes an object with other keys as
 * its message, and `sort` has advice of its own for one. */
static Err *check_computed_keys(Stage *stage, Value config) {
    const StepType *type = stage->type;
    if (type == &log_step || (type == &sort_step && !stage_is_config(stage, config))) return NULL;
    TRY(check_config_keys(stage, config));
    if (type == &aggregate_step) return check_aggregate_values(stage, value_get(config, "values"));
    bool lacks_by = type == &sort_step && config.len && !value_get(config, "by").kind &&
                    !trace_has_lost(stage->trace, STR("by"));
    return lacks_by ? err_new(E_STEP, NO_LOC, "sort needs the config key \"by\"") : NULL;
}

static bool holds_list_to_split(Stage *stage, Value object) {
    for (size_t i = 0; i < object.len; i++)
        if (object.members[i].value.kind == V_ARRAY &&
            suggest_nearest(str_dup(&stage->scratch, object.members[i].key),
                            option_names(&stage->scratch, stage->type->options)))
            return true;
    return false;
}

/* For a STEP_BARE_CONFIG, an object that the expression has written may be the value itself. */
static bool is_meant_as_config(Stage *stage, Value object) {
    if (!stage->type->options || !jsonata_is_marked(stage->trace)) return false;
    if (stage->type == &split_step) return holds_list_to_split(stage, object);
    return stage->type == &filter_step || value_get(object, stage->type->main_key).kind;
}

Err *stage_config(Stage *stage, const Item *item, Value *out) {
    const StepType *type = stage->type;
    TRY(stage_evaluate(stage, &stage->step->config, item, out));
    if (type->traits & STEP_BARE_CONFIG)
        return out->kind == V_OBJECT && is_meant_as_config(stage, *out)
                   ? check_config_keys(stage, *out)
                   : NULL;
    if (out->kind == V_OBJECT)
        return stage->step->has_computed_keys ? check_computed_keys(stage, *out) : NULL;
    if (type->main_key) *out = value_of_member(&stage->scratch, type->main_key, *out);
    return NULL;
}

static Value named_field(Stage *stage, const Item *item, Value name) {
    NamedField *field = NULL;
    FOR_EACH (known, stage->fields)
        if (value_equal(known->given, name)) field = known;
    if (!field) {
        PUSH(&stage->arena, stage->fields,
             (NamedField){name, scalar_spelling(&stage->arena, name)});
        field = &stage->fields.items[stage->fields.len - 1];
    }
    Value value = item_field(item->value, field->name);
    field->is_found |= value.kind != V_UNDEFINED;
    return value;
}

void stage_warn_of_missing_fields(Stage *stage) {
    AUTO(Diag) diag = {0};
    Arena *a = &stage->arena;
    FOR_EACH (field, stage->fields)
        if (!field->is_found)
            err_hint(diag_warning(
                         &diag, E_STEP, stage->step->config.at, "step %s: no item has the field %s",
                         str_quote(a, str_of(stage->step->keys.name)), str_quote(a, field->name)),
                     "a map names fields; to compute a value, write the config as an expression");
    run_report_once(stage->flow->run, stage_shown(stage), &diag);
}

Value stage_field(Stage *stage, const Item *item, Value config, const char *key) {
    Value given = value_get(config, key);
    if (stage->step->config.program) return given;
    if (given.kind == V_STRING || value_is_number(given)) return named_field(stage, item, given);
    if (given.kind != V_ARRAY) return given;
    Value *values = NEW_ARRAY(&stage->scratch, Value, given.len);
    for (size_t i = 0; i < given.len; i++) {
        values[i] = named_field(stage, item, given.items[i]);
        if (values[i].kind == V_UNDEFINED) values[i].kind = V_NULL;
    }
    return value_of_items((Values){values, given.len});
}

/* Whether the expression wrote `{"value": ...}` itself, as opposed to finding it in the data. */
static bool is_wrapper(const Stage *stage, Value config) {
    if (!jsonata_is_marked(stage->trace)) return false;
    Str only = config.len ? config.members[0].key : jsonata_lost_key(stage->trace, 0);
    if (!only.ptr || config.len > 1 || jsonata_lost_key(stage->trace, !config.len).ptr)
        return false;
    return has_option(stage->type->options, only);
}

Value stage_main_value(Stage *stage, const Item *item, Value config) {
    const char *key = stage->type->main_key;
    if (is_wrapper(stage, config)) return config.len ? config.members[0].value : (Value){0};
    if (stage->step->config.program) return config;
    return value_is_nothing(value_get(config, key)) ? item->value
                                                    : stage_field(stage, item, config, key);
}

Value stage_main_losses(Stage *stage, const Item *item, Value config) {
    const char *key = stage->type->main_key;
    if (!stage->step->notes_losses) return (Value){0};
    if (stage->step->config.program) {
        Value losses = jsonata_losses(&stage->scratch, stage->trace);
        return key && is_wrapper(stage, config) ? value_get(losses, key) : losses;
    }
    Value field = key ? value_get(config, key) : (Value){0};
    return value_is_nothing(field)
               ? item_losses(item)
               : item_field(item_losses(item), scalar_spelling(&stage->scratch, field));
}

bool stage_is_config(const Stage *stage, Value config) {
    return !stray_key(stage->type->options, config, (JsonataTrace){0}).ptr;
}

Err *stage_decode(Arena *a, const Stage *stage, Value config, void *out) {
    AUTO(Diag) diag = {0};
    OptionScope scope = {stage->type->name, "config key", E_STEP, stage->step->at};
    option_decode(a, &diag, &scope, stage->type->options, doc_from_value(a, config, scope.at), out,
                  NULL);
    return diag_first_error(&diag);
}

Err *stage_slot(const Stage *stage, Value name, const TaskSlot **slot, const Place **place) {
    const BoundTask *bound = stage->flow->job->bound;
    *slot = task_slot(&bound->task, value_str(name));
    *place = *slot ? bound_place(bound, *slot) : NULL;
    if (*place) return NULL;
    if (name.kind != V_STRING) return err_new(E_STEP, NO_LOC, "the config has no \"connector\"");
    return err_new(E_STEP, NO_LOC, "Connector '%.*s' not defined in task",
                   STR_ARG(value_str(name)));
}
