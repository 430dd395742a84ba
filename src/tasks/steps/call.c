/* tasks/steps/call.c: the `call_method` step. */
#include "tasks/steps/call.h"

typedef struct {
    const char *connector, *method;
    const Doc *args;
} Keys;

Err *where_check_whole(const Stage *stage) {
    JsonataTrace args = jsonata_trace_member(stage->trace, STR("args"));
    if (trace_has_lost(args, STR("where")))
        return err_hint(err_new(E_STEP, NO_LOC, "\"where\" is undefined"),
                        "check the field's name; for a read of every row, give {}");
    Str lost = jsonata_lost_key(jsonata_trace_member(args, STR("where")), 0);
    if (!lost.ptr) return NULL;
    return err_hint(err_new(E_STEP, NO_LOC, "\"%.*s\" in \"where\" is undefined", STR_ARG(lost)),
                    "check the field's name; null matches NULL");
}

static Err *take(Stage *stage, const Item *item, Value config) {
    Call call = {.args = value_get(config, "args")};
    const TaskSlot *slot;
    if (config.kind != V_OBJECT)
        return err_hint(err_new(E_STEP, NO_LOC, "the config gives no object"),
                        "give {\"connector\": ..., \"method\": ..., \"args\": {...}}");
    TRY(stage_slot(stage, value_get(config, "connector"), &slot, &call.place));
    TRY(task_slot_method(slot, value_str(value_get(config, "method")), &call.method));
    if (value_is_nothing(call.args)) call.args = EMPTY_OBJECT;
    if (call.args.kind != V_OBJECT) return err_new(E_STEP, NO_LOC, "\"args\" must be an object");
    if (call.method == METHOD_REQUEST) return call_request(stage, item, call);
    return (1 << call.method & METHODS_READING ? call_read : call_write)(stage, item, call);
}

const StepType call_method_step = {
    "call_method",
    "Emits each row of a read, the reply to a request, or `{\"rows\": n}` for a write.",
    .options =
        (const Option[]){
            {FIELD(Keys, connector), .required = true, .doc = "A slot."},
            {FIELD(Keys, method), .required = true, .doc = "One that its connector has."},
            {FIELD(Keys, args), .doc = "The method's arguments."},
            {0},
        },
    sizeof(Keys),
    .state_size = sizeof(CallState),
    .take = take,
};
