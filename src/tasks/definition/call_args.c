/* tasks/definition/call_args.c: the names in a method's `args`, as far as a step's text has them.
 */
#include "base/suggest.h"
#include "tasks/definition/loader.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *const *const method_args[METHOD_COUNT] = {
    /* `columns` is first, as it is the connector's if it is a contract. */
    [METHOD_READ] = NAMES("columns", "resource", "table", "where", "order_by", "limit"),
    [METHOD_QUERY] = NAMES("sql", "params"),
    [METHOD_INSERT] = NAMES("resource", "table", "data"),
    [METHOD_UPSERT] = NAMES("resource", "table", "data", "conflict_columns"),
    [METHOD_UPDATE] = NAMES("resource", "table", "data", "where"),
    [METHOD_DELETE] = NAMES("resource", "table", "where"),
    [METHOD_EXECUTE] = NAMES("sql", "params"),
    [METHOD_WRITE] = NAMES("resource", "table", "data"),
    [METHOD_REQUEST] = NAMES("method", "path", "query", "headers", "body"),
};

const char *const project_write_options[] = {"duplicates", "order_by", "on_delete", "delivery",
                                             NULL};

static const char *const *const required_args[METHOD_COUNT] = {
    [METHOD_READ] = NAMES("resource"),
    [METHOD_QUERY] = NAMES("sql"),
    [METHOD_INSERT] = NAMES("table", "data"),
    [METHOD_UPSERT] = NAMES("table", "data", "conflict_columns"),
    [METHOD_UPDATE] = NAMES("table", "data", "where"),
    [METHOD_DELETE] = NAMES("table", "where"),
    [METHOD_EXECUTE] = NAMES("sql"),
    [METHOD_WRITE] = NAMES("resource", "data"),
    [METHOD_REQUEST] = NAMES("path"),
};

/* An outline's members are undefined, so value_get will not do. */
static bool has_key(Value object, const char *key) {
    for (size_t i = 0; i < object.len; i++)
        if (str_eq(object.members[i].key, str_of(key))) return true;
    return false;
}

static bool names_table(Value args) {
    return has_key(args, "resource") || has_key(args, "table");
}

static void add_names(Arena *a, TextList *names, TextList more) {
    FOR_EACH (name, more)
        if (!text_list_has(*names, *name)) PUSH(a, *names, *name);
}

/* False if the connector tells its options only once it runs. */
static bool add_options(Arena *a, TextList *names, const Connector *connector, Method method) {
    if (method == METHOD_EXECUTE || method == METHOD_REQUEST) return true;
    if (!connector || connector->late) return false;
    bool reads = 1 << method & METHODS_READING;
    const Option *own = (reads ? connector->read_options : connector->write_options).table;
    if (own) add_names(a, names, option_names(a, own));
    TextList common = option_names(a, reads ? read_config_options : write_config_options);
    FOR_EACH (name, common)
        if (!text_list_has(text_list_of(project_write_options), *name))
            add_names(a, names, (TextList){name, 1});
    return true;
}

/* Those of any method and slot that the step may use. Empty if they cannot be told. */
static TextList known_names(Arena *a, const TaskStep *step) {
    TextList names = {0};
    for (Method method = 0; method < METHOD_COUNT; method++) {
        if (!(step->methods & 1 << method)) continue;
        add_names(a, &names, text_list_of(method_args[method]));
        FOR_EACH (slot, step->slots)
            if (!add_options(a, &names, (*slot)->connector, method)) return (TextList){0};
    }
    return names;
}

static bool check_names(TaskLoader *l, const TaskStep *step, const char *owner, Value args) {
    TextList known = known_names(l->arena, step);
    bool is_fine = true;
    for (size_t i = 0; known.len && i < args.len; i++) {
        const char *key = str_dup(l->arena, args.members[i].key);
        if (text_list_has(known, key)) continue;
        const DocEntry *entry = doc_find(doc_get(step->keys.config, "args"), key);
        suggest_hint(TASK_ERROR(l, entry ? entry->key_at : step->config.at, "%s has no argument %s",
                                owner, str_quote(l->arena, str_of(key))),
                     key, known);
        is_fine = false;
    }
    return is_fine;
}

static void check_required(TaskLoader *l, const TaskStep *step, Method method, Value args) {
    bool has_source = names_table(args) || (method == METHOD_READ && has_key(args, "path"));
    for (const char *const *name = required_args[method]; *name; name++) {
        bool is_source = text_eq(*name, "resource") || text_eq(*name, "table");
        if (is_source ? !has_source : !has_key(args, *name))
            TASK_ERROR(l, step->config.at, "%s needs the argument \"%s\"", method_names[method],
                       *name);
    }
}

static void check_call(TaskLoader *l, const TaskStep *step) {
    Values outlines = step_outline(l->arena, step, NAMES("args"));
    if (!outlines.len) PUSH(l->arena, outlines, EMPTY_OBJECT);
    Method method = (Method)__builtin_ctz(step->methods);
    bool is_only_method = step->methods == 1U << method;
    FOR_EACH (args, outlines) {
        if (value_is_nothing(*args)) continue;
        if (args->kind != V_OBJECT) TASK_ERROR(l, step->config.at, "\"args\" must be an object");
        else if (check_names(l, step, is_only_method ? method_names[method] : "The method",
                             *args) &&
                 is_only_method)
            check_required(l, step, method, *args);
    }
}

static void check_lookup(TaskLoader *l, const TaskStep *step) {
    Values outlines = step_outline(l->arena, step, (const char *const[]){NULL});
    FOR_EACH (config, outlines)
        if (config->kind == V_OBJECT && !names_table(*config))
            TASK_ERROR(l, step->config.at, "lookup needs the config key \"table\"");
}

void args_check(TaskLoader *l, const TaskStep *step) {
    if (step->type == &lookup_step) check_lookup(l, step);
    else if (step->methods) check_call(l, step);
}
