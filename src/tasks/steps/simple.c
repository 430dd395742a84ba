/* tasks/steps/simple.c: the steps that look at one item and keep nothing. */
#include "base/suggest.h"
#include "tasks/order.h"
#include "tasks/run/flow.h"

#include <math.h>

static Err *transform(Stage *stage, const Item *item, Value config) {
    if (config.kind != V_UNDEFINED)
        stage_emit_lossy(stage, item, config, stage_main_losses(stage, item, config));
    return NULL;
}

const StepType transform_step = {
    "transform",
    "Emits what its expression gives: nothing if that is undefined, and an array as one item.",
    STEP_BARE_CONFIG | STEP_HARMLESS,
    .take = transform,
};

typedef struct {
    const char *condition, *message, *level, *value;
    int64_t ms;
} Keys;

static Err *filter(Stage *stage, const Item *item, Value config) {
    if (jsonata_is_true(stage_main_value(stage, item, config))) stage_send(stage, *item);
    return NULL;
}

const StepType filter_step = {
    "filter",
    "Emits the item if its expression is true.",
    STEP_BARE_CONFIG | STEP_HARMLESS | STEP_KEEPS_ITEM,
    (const Option[]){{FIELD(Keys, condition), .required = true, .doc = "The field to test."}, {0}},
    sizeof(Keys),
    "condition",
    .take = filter,
};

/* JSONata gives a lone match as itself, so what is no array counts as one element. */
static Err *split(Stage *stage, const Item *item, Value config) {
    Value list = stage_main_value(stage, item, config);
    Value losses = stage_main_losses(stage, item, config);
    if (list.kind != V_ARRAY && !value_is_nothing(list))
        stage_emit_lossy(stage, item, list, losses);
    for (size_t i = 0; i < value_count(list); i++) {
        Value own = i < value_count(losses) ? losses.items[i] : (Value){0};
        if (!stage_emit_lossy(stage, item, list.items[i], own)) break;
    }
    return NULL;
}

const StepType split_step = {
    "split",
    "Emits each element of the array that its expression gives; by default, of the item.",
    STEP_BARE_CONFIG | STEP_OPTIONAL_CONFIG | STEP_HARMLESS | STEP_KEEPS_ITEM,
    (const Option[]){{FIELD(Keys, value), .doc = "The field that holds the array."}, {0}},
    sizeof(Keys),
    "value",
    .take = split,
};

static const char *message_of(Stage *stage, Value message, Value fallback) {
    Arena *a = &stage->scratch;
    Str text = scalar_spelling(a, value_is_nothing(message) ? fallback : message);
    return memchr(text.ptr, '\0', text.len) ? json_text(a, value_string(text)) : str_dup(a, text);
}

static Err *check(Stage *stage, const Item *item, Value config) {
    if (jsonata_is_true(stage_field(stage, item, config, "condition"))) {
        stage_send(stage, *item);
        return NULL;
    }
    return err_new(
        E_ASSERTION, NO_LOC, "%s",
        message_of(stage, value_get(config, "message"), value_of_text("the assertion failed")));
}

const StepType assert_step = {
    "assert",
    "Emits the item, or fails it.",
    STEP_HARMLESS | STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, condition), .required = true, .doc = "What must be true."},
        {FIELD(Keys, message), .doc = "The error if it is not."},
        {0},
    },
    sizeof(Keys),
    "condition",
    .take = check,
};

static const char *const levels[] = {"debug", "info", "warn", "warning", "error", NULL};

static Err *log_item(Stage *stage, const Item *item, Value config) {
    if (!stage_is_config(stage, config))
        config = value_of_member(&stage->scratch, "message", config);
    Value given = value_get(config, "level");
    const char *level =
        value_is_nothing(given) ? "info" : str_dup(&stage->scratch, value_str(given));
    if (!text_list_has(text_list_of(levels), level))
        return suggest_hint(err_new(E_STEP, NO_LOC, "there is no such \"level\""), level,
                            text_list_of(levels));
    LogLine line = {level, message_of(stage, value_get(config, "message"), item->value)};
    run_report(stage->flow->run, (Event){EVENT_TASK_LOG, .node = stage_shown(stage), .log = line});
    stage_send(stage, *item);
    return NULL;
}

const StepType log_step = {
    "log",
    "Prints a line on stderr, and emits the item.",
    STEP_OPTIONAL_CONFIG | STEP_HARMLESS | STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, message), .doc = "The line; by default the item."},
        {FIELD(Keys, level), .choices = levels, .fallback = "info", .doc = "Its label."},
        {0},
    },
    sizeof(Keys),
    "message",
    .take = log_item,
};

enum { LONGEST_DELAY_MS = INT32_MAX };

static Err *sleep_out(Work *work) {
    work->passes_item = true;
    return work_sleep(work, (int64_t)ceil(work->config.number));
}

static Err *delay(Stage *stage, const Item *item, Value config) {
    Value given = value_get(config, "ms");
    if (given.kind == V_STRING) given = text_as_number(&stage->scratch, value_str(given));
    double ms = given.kind == V_DOUBLE   ? given.number
                : given.kind == V_NUMBER ? double_parse(value_str(given))
                                         : -1;
    if (ms < 0 || ms > LONGEST_DELAY_MS)
        return err_new(E_STEP, NO_LOC, "\"ms\" must be a number from 0 to %d", LONGEST_DELAY_MS);
    if (ms > 0) return work_start((Work){sleep_out, stage, *item, value_of_double(ms)});
    stage_pass(stage, item);
    return NULL;
}

const StepType delay_step = {
    "delay",
    "Waits, and emits the item.",
    STEP_KEEPS_ITEM,
    (const Option[]){
        {FIELD(Keys, ms), .required = true, .max = LONGEST_DELAY_MS, .doc = "In milliseconds."},
        {0},
    },
    sizeof(Keys),
    "ms",
    .take = delay,
};
