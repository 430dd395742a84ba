/* tasks/definition/keys.c: the keys of a task file. */
#include "base/suggest.h"
#include "config/block.h"
#include "config/retry.h"
#include "tasks/definition/loader.h"

#define DOC_FIELD(key, T, member) .name = (key), .offset = offsetof(T, member), .type = OPTION_DOC

static const Option budget_options[] = {
    {FIELD(BudgetKeys, timeout_ms), .min = 1, .doc = "Its time; by default 10,000."},
    {FIELD(BudgetKeys, max_depth), .min = 1, .doc = "How deep it may nest; by default 10,000."},
    {FIELD(BudgetKeys, max_memory_mib), .min = 1, .max = 1 << 24,
     .doc = "Its memory; by default 1,024."},
    {0},
};

const Option task_options[] = {
    {FIELD(TaskKeys, name),
     .doc = "What its runs and cursors are known by. The default is the file's name."},
    {FIELD(TaskKeys, description), .doc = "For people."},
    {FIELD(TaskKeys, output), CHOICES("ndjson", "json", "none"), .fallback = "ndjson",
     .doc = "How the items that reach the end are printed: a line each, one array, or not at all."},
    {FIELD(TaskKeys, connectors), .doc = "The slots, each with a `type`."},
    {FIELD(TaskKeys, arguments), .doc = "The values that a run is given."},
    {FIELD(TaskKeys, variables), .doc = "Constants."},
    {FIELD(TaskKeys, steps), .doc = "The steps, in order. Required."},
    {FIELD(TaskKeys, loop), .doc = "Repeats the steps."},
    {FIELD(TaskKeys, masking), .doc = "Turns `$mask` on."},
    {FIELD(TaskKeys, metrics), .doc = "Where each step's counts and time are sent."},
    {FIELD(TaskKeys, cursor_store), .doc = "The slot whose table `_pz_cursors` keeps the cursors."},
    {FIELD(TaskKeys, lookup_connector), .doc = "The slot of a `lookup` that names none."},
    {BLOCK(TaskKeys, jsonata, budget_options),
     .doc = "What one evaluation of an expression may take."},
    {0},
};

const Option task_slot_options[] = {
    {FIELD(TaskSlot, type), .doc = "A connector, or `csv`, `json` or `parquet` for a folder."},
    {0},
};

const char *const argument_type_names[] = {"string",   "number",   "boolean",
                                           "string[]", "number[]", NULL};

const Option task_argument_options[] = {
    {FIELD(TaskArgument, type), .choices = argument_type_names, .required = true,
     .doc = "What a given value is converted to, if nothing is lost by that."},
    {FIELD(TaskArgument, required), .fallback = "false", .doc = "Whether a run needs a value."},
    {DOC_FIELD("default", TaskArgument, fallback), .doc = "The value if none is given."},
    {DOC_FIELD("enum", TaskArgument, allowed), .doc = "The values that are allowed."},
    {FIELD(TaskArgument, description), .doc = "For people."},
    {FIELD(TaskArgument, label), .doc = "Its name in a form."},
    {FIELD(TaskArgument, placeholder), .doc = "What an empty field of a form shows."},
    {FIELD(TaskArgument, widget),
     CHOICES("text", "textarea", "number", "checkbox", "select", "multiselect", "date", "password"),
     .doc = "Its field in a form. The value of a `password` is kept out of all messages, as is "
            "that of an argument or a variable with a name such as `api_token`."},
    {0},
};

const Option task_variable_options[] = {
    {FIELD(TaskArgument, type), .choices = argument_type_names, .required = true,
     .doc = "As for an argument."},
    {DOC_FIELD("value", TaskArgument, fallback), .required = true, .doc = "The constant."},
    {FIELD(TaskArgument, description), .doc = "For people."},
    {0},
};

static const Option cursor_options[] = {
    {FIELD(CursorKeys, field), .required = true,
     .doc = "The member of the step's items that grows: a number, a time or a text."},
    {FIELD(CursorKeys, initial), .doc = "`$cursor` until one is stored."},
    {FIELD(CursorKeys, ordered), .fallback = "false",
     .doc = "The items come in the field's order, so the cursor is stored on the way."},
    {FIELD(CursorKeys, key),
     .doc = "Runs share the cursor if this is the same. The default is all the arguments."},
    {0},
};

const Option task_step_options[] = {
    {FIELD(StepKeys, name), .required = true, .doc = "As in `steps.<name>.output`."},
    {FIELD(StepKeys, type), .required = true, .doc = "One of the step types."},
    {FIELD(StepKeys, description), .doc = "For people."},
    {FIELD(StepKeys, config), .doc = "A JSONata expression, or a map that is taken verbatim."},
    {FIELD(StepKeys, run_if), .doc = "An item for which this is false passes unchanged."},
    {FIELD(StepKeys, skip_if), .doc = "An item for which this is true passes unchanged."},
    {FIELD(StepKeys, concurrency), .fallback = "1", .min = 1,
     .doc = "How many items a step that waits works on at once. They keep their order."},
    {FIELD(StepKeys, batch), .doc = "The step gets arrays of up to this many items."},
    {FIELD(StepKeys, spool), .doc = "All its output goes to disk before the next step starts."},
    {BLOCK(StepKeys, cursor, cursor_options), .doc = "Remembers how far the step has read."},
    {FIELD(StepKeys, error_handling), CHOICES("fail", "ignore", "ignore_rest"), .fallback = "fail",
     .doc = "An item's error stops the run, drops the item, or drops it and takes no more."},
    {RETRY_BLOCK(StepKeys), .doc = "Replaces fields of the connection's `retry` for this step."},
    {0},
};

static const Option until_empty_options[] = {
    {FIELD(UntilEmptyKeys, from_step), .required = true, .doc = "The name of a main step."},
    {0},
};

const Option task_loop_options[] = {
    {FIELD(LoopKeys, sleep_ms), .fallback = "10000", .min = 10000,
     .doc = "The pause between two passes."},
    {FIELD(LoopKeys, max_iterations), .min = 1, .doc = "The most passes."},
    {FIELD(LoopKeys, max_duration_ms), .min = 1, .doc = "No pass starts later than this."},
    {BLOCK(LoopKeys, until_empty, until_empty_options),
     .doc = "A pass in which this step emits nothing votes to stop."},
    {FIELD(LoopKeys, steps),
     .doc = "Run after each pass. They vote to stop unless their last output is true."},
    {FIELD(LoopKeys, check_num_times), .min = 1,
     .doc = "How many votes in a row end the loop; by default 1."},
    {0},
};

const Option task_masking_options[] = {
    {FIELD(MaskingKeys, enabled), .doc = "On if it is `true`, `1`, `yes` or `on`."},
    {FIELD(MaskingKeys, seed), .secret = true, .doc = "The secret that masked values depend on."},
    {0},
};

const Option task_metrics_options[] = {
    {FIELD(MetricsBackend, backend), CHOICES("statsd", "prometheus", "log"), .required = true,
     .doc = "Where the figures go."},
    {FIELD(MetricsBackend, config), .doc = "The backend's own keys."},
    {0},
};

static const Option statsd_options[] = {
    {FIELD(MetricsBackend, host), .fallback = "127.0.0.1", .doc = "statsd: the server."},
    {FIELD(MetricsBackend, port), .fallback = "8125", .min = 1, .max = 65535,
     .doc = "statsd: its UDP port."},
    {FIELD(MetricsBackend, prefix), .fallback = "pz", .doc = "statsd: what each name starts with."},
    {0},
};

static const Option prometheus_options[] = {
    {FIELD(MetricsBackend, path), .doc = "prometheus: a file for the textfile collector."},
    {FIELD(MetricsBackend, push_url), .doc = "prometheus: the address of a Pushgateway."},
    {0},
};

const Option *const task_backend_options[] = {
    [METRICS_STATSD] = statsd_options,
    [METRICS_PROMETHEUS] = prometheus_options,
    [METRICS_LOG] = (const Option[]){{0}},
};

static bool is_valid(const Option *option, const DocEntry *entry) {
    AUTO(Arena) a = {0};
    AUTO(Diag) findings = {0};
    Option alone[] = {*option, {0}};
    alone[0].offset = 0;
    Doc map = {DOC_MAP, .text = "", .entries = {(DocEntry *)entry, 1}};
    return option_decode(&a, &findings, &(OptionScope){"", ""}, alone, &map, &(int64_t){0}, NULL);
}

static void warn_of_unknown(TaskLoader *l, const Block *block, const DocEntry *entry) {
    Err *err =
        block->unknown.before
            ? TASK_WARNING(l, entry->key_at, "%s%s%s", block->unknown.before, entry->key,
                           block->unknown.after)
            : TASK_WARNING(l, entry->key_at, "Unknown key '%s' in %s", entry->key, block->owner);
    const char *nearest = suggest_nearest(entry->key, option_names(l->arena, block->table));
    if (nearest) err_hint(err, "did you mean \"%s\"?", nearest);
}

/* False if the entry has been reported. */
static bool passes(TaskLoader *l, const Block *block, const DocEntry *entry) {
    const Option *option = option_find(block->table, entry->key);
    if (!option) {
        warn_of_unknown(l, block, entry);
        return false;
    }
    const FixedMessage *message = block->messages;
    while (message && message->key && !text_eq(message->key, entry->key)) message++;
    if (!message || !message->key || is_valid(option, entry)) return true;
    const Doc *value = entry->value;
    const char *shown = doc_is_scalar(value) ? value->text : doc_describe(l->arena, value);
    TASK_ERROR(l, entry->key_at, "%s%s%s", message->before, message->after ? shown : "",
               message->after ? message->after : "");
    return false;
}

void block_decode(TaskLoader *l, const Block *block, const Doc *doc, Loc at, void *out) {
    if (doc && doc->kind == DOC_MAP) {
        Doc *kept = doc_new(l->arena, DOC_MAP, doc->at);
        FOR_EACH (entry, doc->entries)
            if (passes(l, block, entry)) PUSH(l->arena, kept->entries, *entry);
        doc = kept;
    }
    OptionScope scope = {block->owner, "key", E_TASK, at};
    option_decode(l->arena, l->diag, &scope, block->table, doc, out, NULL);
}
