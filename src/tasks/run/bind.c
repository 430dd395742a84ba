/* tasks/run/bind.c: loads the tasks of a run, and gives each slot its connection. */
#include "base/secret.h"
#include "base/suggest.h"
#include "config/block.h"
#include "config/yaml.h"
#include "tasks/describe.h"
#include "tasks/run/context.h"
#include "tasks/step_type.h"

const char *task_connectors_file(Arena *a, const char *dir) {
    static const char *const own_names[] = {"connectors.yaml", "connectors.yml"};
    for (size_t i = 0; i < COUNT_OF(own_names); i++)
        if (fs_exists(path_join(a, dir, own_names[i]))) return own_names[i];
    return NULL;
}

const Doc *task_file_connections(Arena *a, Diag *diag, const TaskRequest *request) {
    const char *file = request->connectors_file, *dir = file ? "." : request->project.dir;
    if (!file) file = task_connectors_file(a, dir);
    if (!file) return project_connections_file(a, diag, &request->project);
    if (request->project.env)
        err_hint(diag_error(diag, E_TASK_USAGE, (Loc){file}, "--env does not apply to %s", file),
                 "name the other file with --connectors");
    const Doc *doc = yaml_load(a, diag, dir, file);
    if (doc)
        block_expect(diag, E_CONFIG, file, doc, DOC_MAP,
                     "start each connection with its name and a colon, at the left margin");
    return doc;
}

static const char *connection_for(const TaskRequest *request, const TaskSlot *slot) {
    const char *name = slot->name;
    FOR_EACH (choice, request->slot_choices)
        if (text_eq(choice->slot, slot->name)) name = choice->connection;
    return name;
}

/* A task has more types to choose from than a project. */
static const Place *bind_connection(TaskRun *run, Diag *diag, const DocEntry *entry) {
    Arena *a = &run->arena;
    size_t first_finding = diag->findings.len;
    const Place *place = place_bind(a, diag, &run->catalog, entry);
    if (place && place->connection.allow_unsigned_extensions && !run->root)
        run->project.allows_unsigned_extensions = true;
    const Doc *type = doc_get(entry->value, doc_find(entry->value, "type") ? "type" : "connector");
    for (size_t i = first_finding; type && i < diag->findings.len; i++)
        if (diag->findings.items[i].err->code == E_NO_CONNECTOR)
            suggest_hint(diag->findings.items[i].err, type->text,
                         slot_type_names(a, &run->catalog));
    return place;
}

static const Place *find_place(TaskRun *run, Diag *diag, const TaskSlot *slot, const char *name) {
    Arena *a = &run->arena;
    const Place *place = map_get(&run->places, str_of(name));
    if (place) return place;
    const DocEntry *entry =
        doc_find(run->request->stored_connections, name) ?: doc_find(run->connections, name);
    if (entry) place = bind_connection(run, diag, entry);
    if (place) map_put(a, &run->places, str_of(entry->key), place);
    if (entry) return place;
    Err *err =
        diag_error(diag, E_SLOT, slot->at, "the slot '%s' has no connection: %s is not in %s",
                   slot->name, str_quote(a, str_of(name)),
                   run->connections->entries.len ? run->connections->at.file
                                                 : "connectors.yaml or connections.yml");
    const char *nearest = suggest_nearest(name, doc_keys(a, run->connections));
    if (run->request->stored_connections)
        err_hint(err, "store a connector of that name, or choose another for the slot");
    else
        err_hint(err, "define it there, or choose one with --connector %s=%s", slot->name,
                 nearest ? nearest : "NAME");
    return NULL;
}

static void check_type(const TaskRun *run, Diag *diag, const TaskSlot *slot, const Place *place) {
    if (text_eq(place->type, slot->type)) return;
    Err *err = diag_error(diag, E_SLOT, slot->at,
                          "the slot '%s' is of type %s, but the connection \"%s\" is %s",
                          slot->name, slot->type, place->connection.name, place->type);
    if (run->request->stored_connections)
        err_hint(err, "change one of the two, or choose another connector for the slot");
    else
        err_hint(err, "change one of the two, or choose another with --connector %s=NAME",
                 slot->name);
}

static void bind_slots(TaskRun *run, Diag *diag, BoundTask *bound) {
    bound->places = NEW_ARRAY(&run->arena, const Place *, bound->task.slots.len);
    FOR_EACH (slot, bound->task.slots) {
        if (!slot->is_used) continue;
        const char *name = connection_for(run->request, slot);
        if (!run->connections && !doc_find(run->request->stored_connections, name)) {
            run->connections = task_file_connections(&run->arena, diag, run->request);
            if (!run->connections) return;
        }
        const Place *place = find_place(run, diag, slot, name);
        bound->places[slot - bound->task.slots.items] = place;
        if (place) check_type(run, diag, slot, place);
    }
}

const Place *bound_cursor_store(const BoundTask *bound) {
    const char *name = bound->task.keys.cursor_store;
    return name ? bound_place(bound, task_slot(&bound->task, str_of(name))) : NULL;
}

static void keep_out_of_messages(Arena *a, Value secret) {
    for (size_t i = 0; i < value_count(secret); i++) keep_out_of_messages(a, secret.items[i]);
    if (secret.kind == V_STRING) secret_register(value_text(a, secret), "***");
}

static void hide_secrets(const TaskRun *run, const Task *task, bool goes_by_name, Value arguments) {
    AUTO(Arena) a = {0};
    Values hidden = {0};
    task_add_hidden_values(&a, task, &hidden);
    FOR_EACH (argument, task->arguments)
        if ((goes_by_name ? task_argument_is_hidden : task_argument_is_secret)(argument))
            PUSH(&a, hidden, value_get(arguments, argument->name));
    if (!hidden.len) return;
    if (run->request->hide) run->request->hide(run->request->print_context, value_of_items(hidden));
    else keep_out_of_messages(&a, value_of_items(hidden));
}

/* A task that is run for each item may get a new `device_token` each time, and a list of all of
 * them would slow every message. So a name makes a given value a secret only in the first calls. */
void run_bind_arguments(Arena *a, Diag *diag, TaskRun *run, const Task *task, Value given,
                        Value *out) {
    enum { FIRST_CALLS = 1000 };
    bool goes_by_name = run->argument_bindings++ < FIRST_CALLS;
    hide_secrets(run, task, goes_by_name, given); /* which an error may quote */
    task_arguments(a, diag, task, given, out);
    hide_secrets(run, task, goes_by_name, *out);
}

static BoundTask *bind_task(TaskRun *run, Diag *diag, const char *name, const Task *caller);

/* So that a mistake in one of them shows before anything has run. */
static void bind_callees(TaskRun *run, Diag *diag, const Task *task) {
    TaskCallees callees = task_callees(&run->arena, task);
    FOR_EACH (callee, callees) {
        size_t first_finding = diag->findings.len;
        const BoundTask *other = bind_task(run, diag, callee->name, task);
        if (other && other->is_loading) diag_check(diag, task_cycle_error(&other->task));
        while (first_finding < diag->findings.len)
            err_at(diag->findings.items[first_finding++].err, callee->at);
    }
}

static bool any_runs_others(TaskSteps steps) {
    FOR_EACH (step, steps)
        if (step->type->traits & STEP_RUNS_OTHERS) return true;
    return false;
}

static BoundTask *bind_task(TaskRun *run, Diag *diag, const char *name, const Task *caller) {
    AUTO(Arena) scratch = {0};
    TaskShelf shelf = {run->request->project.dir, run->request->stored_tasks};
    TaskSource source;
    if (!diag_check(diag, task_locate(&scratch, &shelf, caller, name, &source))) return NULL;
    const char *identity = task_identity(&scratch, source.file, source.stored);
    BoundTask *bound = map_get(&run->tasks, str_of(identity));
    if (bound) return bound;
    size_t errors_before = diag->error_count;
    bound = NEW(&run->arena, BoundTask);
    PUSH(&run->arena, run->loaded, bound);
    if (!task_load_from(diag, &run->catalog, source, true, &bound->task)) {
        Task_cleanup(&bound->task);
        return NULL;
    }
    hide_secrets(run, &bound->task, false, (Value){0});
    identity = text_dup(&run->arena, identity);
    map_put(&run->arena, &run->tasks, str_of(identity), bound);
    bound->runs_others =
        any_runs_others(bound->task.steps) || any_runs_others(bound->task.loop_steps);
    bound->is_loading = true;
    bind_slots(run, diag, bound);
    bind_callees(run, diag, &bound->task);
    bound->is_loading = false;
    if (diag->error_count == errors_before) return bound;
    map_put(&run->arena, &run->tasks, str_of(identity), NULL);
    return NULL;
}

const BoundTask *run_bind_task(TaskRun *run, Diag *diag, const char *name, const Task *caller) {
    pthread_mutex_lock(&run->lock);
    const BoundTask *bound = bind_task(run, diag, name, caller);
    pthread_mutex_unlock(&run->lock);
    return bound;
}
