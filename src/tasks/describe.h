/* tasks/describe.h: what a task asks of its user, as JSON. The values outlive the task. */
#pragma once

#include "tasks/task.h"

/* A password, or an argument whose name clearly says that it is a secret. */
bool task_argument_is_hidden(const TaskArgument *argument);

/* Adds the defaults of its hidden arguments, and the values of such variables. */
void task_add_hidden_values(Arena *a, const Task *task, Values *out);

/* With `for_form`, also how to ask for each, and its default unless it is hidden. */
Value task_describe_arguments(Arena *a, const Task *task, bool for_form);

Value task_describe_slots(Arena *a, const Task *task);
