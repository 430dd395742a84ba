#include "tasks/describe.h"

#include "base/secret.h"

static void put_if_given(Arena *a, Value *object, const char *key, const char *text) {
    if (text) value_set(a, object, key, value_of_text(text));
}

bool task_argument_is_hidden(const TaskArgument *argument) {
    return task_argument_is_secret(argument) || secret_guess(argument->name) == SECRECY_CERTAIN;
}

void task_add_hidden_values(Arena *a, const Task *task, Values *out) {
    FOR_EACH (argument, task->arguments) {
        if (!task_argument_is_hidden(argument)) continue;
        PUSH(a, *out, task_argument_value(a, argument, argument->fallback));
    }
    for (size_t i = 0; i < task->variables.len; i++) {
        Member variable = task->variables.members[i];
        if (task_argument_is_hidden(&(TaskArgument){str_dup(a, variable.key)}))
            PUSH(a, *out, variable.value);
    }
}

static void put_form(Arena *a, const TaskArgument *argument, Value *out) {
    put_if_given(a, out, "label", argument->label);
    put_if_given(a, out, "placeholder", argument->placeholder);
    put_if_given(a, out, "widget", argument->widget);
    if (task_argument_is_hidden(argument)) {
        if (argument->fallback) value_set(a, out, "required", value_of_bool(false));
        return;
    }
    value_set(a, out, "default", task_argument_value(a, argument, argument->fallback));
    if (!argument->allowed) return;
    Values allowed = {0};
    FOR_EACH (entry, argument->allowed->entries)
        PUSH(a, allowed, task_argument_value(a, argument, entry->value));
    value_set(a, out, "enum", value_of_items(allowed));
}

Value task_describe_arguments(Arena *a, const Task *task, bool for_form) {
    const char *const *types = option_find(task_argument_options, "type")->choices;
    Values arguments = {0};
    FOR_EACH (argument, task->arguments) {
        Value out = value_of_member(a, "name", value_of_text(argument->name));
        value_set(a, &out, "type", value_of_text(types[argument->type]));
        value_set(a, &out, "required", value_of_bool(argument->required));
        put_if_given(a, &out, "description", argument->description);
        if (for_form) put_form(a, argument, &out);
        PUSH(a, arguments, value_copy(a, out));
    }
    return value_of_items(arguments);
}

Value task_describe_slots(Arena *a, const Task *task) {
    Values slots = {0};
    FOR_EACH (slot, task->slots) {
        Value out = value_of_member(a, "name", value_of_text(slot->name));
        value_set(a, &out, "type", value_of_text(slot->type ?: ""));
        PUSH(a, slots, value_copy(a, out));
    }
    return value_of_items(slots);
}
