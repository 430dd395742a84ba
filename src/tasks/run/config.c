/* tasks/run/config.c: what a step's expressions and its config give for an item. */
#include "base/limits.h"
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
    bool is_traced = stage->step && e == &stage->step->config && stage->type != &transform_step;
    JsonataRequest evaluation = {{V_OBJECT, .len = COUNT_OF(context) - !item,
                                  .members = arena_copy(&stage->scratch, context, sizeof context)},
                                 &stage->cursor,
                                 {budget->max_depth, budget->timeout_ms,
                                  budget->max_memory_mib * (int64_t)MIB, request->cancelled},
                                 is_traced ? &stage->trace : NULL};
    return jsonata_evaluate(&stage->scratch, e->program, &evaluation, out, NULL);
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
    for (const Option *option = stage->type->options; option->name; option++)
        if (str_eq_short(only, str_of(option->name))) return true;
    return false;
}

Value stage_main_value(Stage *stage, const Item *item, Value config) {
    const char *key = stage->type->main_key;
    if (is_wrapper(stage, config)) return config.len ? config.members[0].value : (Value){0};
    if (stage->step->config.program) return config;
    return value_is_nothing(value_get(config, key)) ? item->value
                                                    : stage_field(stage, item, config, key);
}

bool stage_is_config(const Stage *stage, Value config) {
    for (size_t i = 0; config.kind == V_OBJECT && i < config.len; i++) {
        const Option *option = stage->type->options;
        while (option->name && !str_eq_short(config.members[i].key, str_of(option->name))) option++;
        if (!option->name) return false;
    }
    return true;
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
