/* tasks/definition/slots.c: a task's connector slots, and what its steps ask of them. */
#include "base/suggest.h"
#include "config/block.h"
#include "tasks/definition/loader.h"
#include "tasks/methods/place.h"

const char *const method_names[] = {"read",   "query",   "insert", "upsert",  "update",
                                    "delete", "execute", "write",  "request", NULL};

/* By what a connector can do, so that a new one needs no word here. */
static unsigned methods_of(const Connector *connector) {
    unsigned methods = connector->read ? 1 << METHOD_READ : 0;
    if (connector->request) return methods | 1 << METHOD_REQUEST;
    if (connector->statements) return methods | 1 << METHOD_QUERY | METHODS_WRITING_TABLES;
    if (!(connector->caps & CAP_MERGE)) return methods | (connector->write ? 1 << METHOD_WRITE : 0);
    return methods | 1 << METHOD_INSERT | 1 << METHOD_UPSERT |
           (connector->caps & CAP_APPLY_DELETES ? 1 << METHOD_DELETE : 0);
}

TextList slot_type_names(Arena *a, const Catalog *catalog) {
    TextList all = catalog_names(a, catalog), names = {0};
    FOR_EACH (name, all) {
        const Connector *built_in = connector_find(*name);
        if (!built_in || methods_of(built_in)) PUSH(a, names, *name);
    }
    for (const char *const *format = folder_formats; *format; format++) PUSH(a, names, *format);
    text_list_sort(&names);
    return names;
}

const TaskSlot *task_slot(const Task *task, Str name) {
    FOR_EACH (slot, task->slots)
        if (str_eq_short(str_of(slot->name), name)) return slot;
    return NULL;
}

Err *task_slot_method(const TaskSlot *slot, Str name, Method *out) {
    for (*out = 0; *out < METHOD_COUNT; ++*out)
        if (slot->methods & 1 << *out && str_eq_short(name, str_of(method_names[*out])))
            return NULL;
    AUTO(Arena) a = {0};
    TextList names = {0};
    for (Method method = 0; method < METHOD_COUNT; method++)
        if (slot->methods & 1 << method) PUSH(&a, names, method_names[method]);
    return err_new(E_TASK, NO_LOC, "Method '%.*s' is not available on %s connector. Available: %s",
                   STR_ARG(name), slot->type, text_list_join(&a, names, ", "));
}

static void load_slot(TaskLoader *l, const DocEntry *entry) {
    TaskSlot slot = {entry->key, .at = entry->key_at};
    const Doc *type = doc_get(entry->value, "type");
    if (entry->value->kind == DOC_MAP && entry->value->entries.len > (type != NULL))
        TASK_WARNING(l, slot.at,
                     "Connector '%s' has inline config — connectors should declare type only; "
                     "config is injected at runtime",
                     slot.name);
    slot.type = doc_is_scalar(type) && *type->text ? type->text : NULL;
    size_t errors_before = l->diag->error_count;
    slot.connector =
        slot.type ? catalog_find(l->catalog, l->diag, folder_connector(slot.type)) : NULL;
    if (slot.connector) slot.methods = methods_of(slot.connector);
    else if (!slot.type) TASK_ERROR(l, slot.at, "Connector '%s' must have a type", slot.name);
    else if (l->diag->error_count == errors_before)
        TASK_ERROR(l, type->at, "Unknown connector type: '%s'. Available: %s", slot.type,
                   text_list_join(l->arena, slot_type_names(l->arena, l->catalog), ", "));
    if (slot.connector && !slot.methods) {
        err_hint(
            TASK_ERROR(l, type->at, "Connector '%s' cannot be of type %s, which has no methods",
                       slot.name, slot.type),
            "it holds no data of its own; use it in a project, and run that with run_pipeline");
        slot.connector = NULL;
    }
    PUSH(l->arena, l->task->slots, slot);
}

static const TaskSlot *use_slot(TaskLoader *l, Str name) {
    TaskSlot *slot = (TaskSlot *)task_slot(l->task, name);
    if (slot) slot->is_used = true;
    return slot;
}

static const TaskSlot *use_named_by(TaskLoader *l, const Doc *file, const char *key) {
    const Doc *name = doc_get(file, key);
    if (!doc_is_scalar(name)) return NULL;
    const TaskSlot *slot = use_slot(l, str_of(name->text));
    if (!slot) TASK_ERROR(l, name->at, "%s references undefined connector '%s'", key, name->text);
    return slot;
}

void slots_load(TaskLoader *l, const Doc *file) {
    const Doc *block = l->task->keys.connectors;
    if (block_expect(l->diag, E_TASK, "connectors", block, DOC_MAP,
                     "write each slot's name and a colon, with its type under it"))
        FOR_EACH (entry, block->entries) load_slot(l, entry);
    use_named_by(l, file, "lookup_connector");
    const TaskSlot *store = use_named_by(l, file, "cursor_store");
    if (store && store->connector && !(store->methods & 1 << METHOD_UPSERT))
        err_hint(TASK_ERROR(l, doc_get(file, "cursor_store")->at,
                            "cursor_store needs a connector with tables, not %s", store->type),
                 "name a database, or leave it out to keep cursors in .pz/state");
}

static Loc place_in_config(const TaskStep *step, const char *key) {
    const DocEntry *entry = doc_find(step->keys.config, key);
    return entry ? entry->key_at : step->config.at;
}

static void note_slot(TaskLoader *l, TaskStep *step, Value name) {
    if (name.kind == V_UNDEFINED) {
        l->may_use_any_slot = true;
        FOR_EACH (slot, l->task->slots) PUSH(l->arena, step->slots, slot);
        return;
    }
    const TaskSlot *slot = use_slot(l, value_str(name));
    bool is_listed = !slot;
    FOR_EACH (known, step->slots) is_listed |= *known == slot;
    if (!is_listed) PUSH(l->arena, step->slots, slot);
    if (slot || name.kind != V_STRING) return;
    suggest_hint(TASK_ERROR(l, place_in_config(step, "connector"),
                            "Connector '%.*s' not defined in task", STR_ARG(value_str(name))),
                 str_dup(l->arena, value_str(name)), doc_keys(l->arena, l->task->keys.connectors));
}

/* A method is wrong only if none of the slots that the step may use has it. */
static void note_method(TaskLoader *l, TaskStep *step, Value name) {
    Err *refusal = NULL;
    unsigned found = 0;
    FOR_EACH (slot, step->slots) {
        Method method;
        if (name.kind != V_STRING || !(*slot)->connector) {
            found |= (*slot)->connector ? (*slot)->methods : METHODS_ALL;
            continue;
        }
        Err *err = task_slot_method(*slot, value_str(name), &method);
        if (!err) found |= 1U << method;
        if (refusal) err_free(err);
        else refusal = err;
    }
    step->methods |= found;
    if (found) err_free(refusal);
    else diag_check(l->diag, err_at(refusal, place_in_config(step, "method")));
}

void slots_note_step(TaskLoader *l, TaskStep *step) {
    if (step->type != &call_method_step && step->type != &lookup_step) return;
    Values names = step_outline(l->arena, step, (const char *const[]){"connector", NULL});
    FOR_EACH (name, names) note_slot(l, step, *name);
    if (step->type == &call_method_step) {
        Values methods = step_outline(l->arena, step, (const char *const[]){"method", NULL});
        FOR_EACH (method, methods) note_method(l, step, *method);
        return;
    }
    step->methods = 1 << METHOD_READ;
    const char *fallback = l->task->keys.lookup_connector;
    const TaskSlot *slot = fallback ? task_slot(l->task, str_of(fallback)) : NULL;
    if (!names.len && slot) PUSH(l->arena, step->slots, slot);
    if (!names.len && !fallback && expression_is_given(&step->config))
        err_hint(TASK_ERROR(l, step->config.at, "A lookup step needs a connector"),
                 "give \"connector\" in its config, or set lookup_connector");
}

void slots_warn_of_unused(TaskLoader *l) {
    FOR_EACH (slot, l->task->slots) {
        slot->is_used |= l->may_use_any_slot;
        if (!slot->is_used)
            TASK_WARNING(l, slot->at, "Connector '%s' is defined but never referenced by any step",
                         slot->name);
    }
}
