/* server/schedule/check.c: from a request's body to a job template that is fit to store. */
#include "server/definitions/change.h"
#include "server/definitions/definitions.h"
#include "server/schedule/scheduler.h"
#include "server/secrets.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    Server *server;
    bool is_server_busy; /* so that the nodes do not each wait their turn in vain */
} Review;

/* A part of the template, with its secrets and without. */
typedef struct {
    Value kept, shown;
} Part;

static void check_name(Review *r, const Doc *name) {
    Err *err = change_check_name(r->arena, name->text);
    if (err)
        err_hint(diag_error(r->diag, err->code, name->at, "%s", err->message), "%s", err->hint);
    err_free(err);
}

static void check_object(Review *r, const Doc *node, const char *key, bool holds_texts) {
    const Doc *doc = doc_get(node, key);
    if (!doc) return;
    bool is_right = doc->kind == DOC_MAP;
    FOR_EACH (entry, doc->entries) is_right &= !holds_texts || entry->value->kind == DOC_TEXT;
    if (!is_right)
        diag_error(r->diag, E_BAD_REQUEST, doc->at, "\"%s\" must be an object%s", key,
                   holds_texts ? " of texts" : "");
}

/* True if it is fit to be held against what it runs. */
static bool check_node_shape(Review *r, const Doc *doc, JobNodeConfig *out) {
    options_decode(r->arena, r->diag, "a node", job_node_options, doc, out);
    if (doc->kind != DOC_MAP) return false;
    if (out->name) check_name(r, doc_get(doc, "name"));
    if (out->after.len > MOST_JOB_NODES) {
        diag_error(r->diag, E_JOB_TEMPLATE, doc_get(doc, "after")->at,
                   "\"after\" has more than the limit of %d nodes", MOST_JOB_NODES);
        out->after.len = 0;
    }
    size_t errors_before = r->diag->error_count;
    if (!doc_get(doc, "task") == !doc_get(doc, "flow"))
        err_hint(diag_error(r->diag, E_BAD_REQUEST, doc->at, "a node runs one task or one flow"),
                 "give it either \"task\" or \"flow\"");
    check_object(r, doc, "arguments", false);
    check_object(r, doc, "job_config", false);
    check_object(r, doc, "slots", true);
    return r->diag->error_count == errors_before && (out->task || out->flow);
}

/* A secret is kept only for the work that it was given to. */
static Value stored_twin(Value node, Value stored_nodes) {
    for (size_t i = 0; i < value_count(stored_nodes); i++) {
        Value twin = stored_nodes.items[i];
        if (value_equal(value_get(twin, "name"), value_get(node, "name")) &&
            value_equal(value_get(twin, "task"), value_get(node, "task")) &&
            value_equal(value_get(twin, "flow"), value_get(node, "flow")))
            return twin;
    }
    return (Value){0};
}

/* A task that no longer calls an argument a password would quote the one that the mask kept. Takes
 * `err`. */
static Err *without_stored_secret(Review *r, Err *err, Part node, const Doc *arguments) {
    if (!arguments) return err;
    FOR_EACH (entry, arguments->entries) {
        if (!text_eq(err->at.file, options_place(r->arena, arguments, entry->key).file) ||
            value_equal(value_get(value_get(node.kept, "arguments"), entry->key),
                        value_get(value_get(node.shown, "arguments"), entry->key)))
            continue;
        Err *quiet = err_new(err->code, err->at, "the task does not accept the stored value of %s",
                             str_quote(r->arena, str_of(entry->key)));
        err_free(err);
        return err_hint(quiet, "give a new value");
    }
    return err;
}

/* The route exists, so a task that does not is no 404. */
static TextList check_node_work(Review *r, Part node, const Doc *doc) {
    TextList secret_names = {0};
    size_t first = r->diag->findings.len;
    if (!r->is_server_busy)
        definitions_check_order(r->arena, r->diag, r->server, node.kept, doc->at.file + 1,
                                &secret_names);
    for (size_t i = first; i < r->diag->findings.len; i++) {
        Err *err = err_at(r->diag->findings.items[i].err, doc->at);
        if (err->code == E_NOT_FOUND) err->code = E_JOB_TEMPLATE;
        r->is_server_busy |= err->code == E_SERVER_BUSY;
        r->diag->findings.items[i].err =
            without_stored_secret(r, err, node, doc_get(doc, "arguments"));
    }
    return secret_names;
}

/* What was given as the mask stays masked, whatever the task now says of it. */
static Part check_node(Review *r, Value given, const Doc *doc, Value stored_nodes,
                       JobNodeConfig *config) {
    static const char *const holders[] = {"arguments", "job_config"};
    Arena *a = r->arena;
    Part node = {given, given};
    if (!check_node_shape(r, doc, config)) return node;
    Value twin = stored_twin(given, stored_nodes);
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        value_set(a, &node.kept, holders[i],
                  mask_resolve(a, r->diag, value_get(given, holders[i]), doc_get(doc, holders[i]),
                               value_get(twin, holders[i])));
    TextList secret_names[] = {check_node_work(r, node, doc), {0}};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        value_set(a, &node.shown, holders[i],
                  secrets_mask(a, value_get(given, holders[i]), secret_names[i], NULL));
    return node;
}

static Part check_nodes(Review *r, Value given, const Doc *doc, Value stored) {
    size_t count = value_count(given);
    if (!count || count > MOST_JOB_NODES) {
        diag_error(r->diag, E_BAD_REQUEST, doc->at, "\"nodes\" must be a list of 1 to %d nodes",
                   MOST_JOB_NODES);
        return (Part){0};
    }
    JobNodeConfig *configs = NEW_ARRAY(r->arena, JobNodeConfig, count);
    Values kept = {0}, shown = {0};
    for (size_t i = 0; i < count; i++) {
        Part node = check_node(r, given.items[i], doc->entries.items[i].value, stored, &configs[i]);
        PUSH(r->arena, kept, node.kept);
        PUSH(r->arena, shown, node.shown);
    }
    job_check_order(r->arena, r->diag, doc, configs);
    return (Part){value_of_items(kept), value_of_items(shown)};
}

static void check_webhook_member(Review *r, const Doc *doc, const char *key, Value stored,
                                 Part *hook) {
    const Doc *member = doc_get(doc, key);
    Value given = value_get(hook->kept, key);
    if (given.kind != V_STRING || webhook_variable(r->arena, member->text)) return;
    value_set(r->arena, &hook->shown, key, value_of_text(SECRET_MASK));
    if (!value_is(given, SECRET_MASK))
        diag_check(r->diag, err_at(webhook_check_member(key, member->text), member->at));
    else if (value_get(stored, key).kind == V_STRING)
        value_set(r->arena, &hook->kept, key, value_get(stored, key));
    else
        err_hint(diag_error(r->diag, E_JOB_TEMPLATE, member->at,
                            SECRET_MASK " keeps a stored \"%s\", and this webhook has none", key),
                 "give the value itself; \"authorization\" is not kept for a new \"url\"");
}

static Part check_webhook(Review *r, Value given, const Doc *doc, Value stored) {
    Part hook = {given, given};
    options_decode(r->arena, r->diag, "a webhook", webhook_options, doc, &(WebhookConfig){0});
    check_webhook_member(r, doc, "url", stored, &hook);
    bool has_moved = !value_equal(value_get(hook.kept, "url"), value_get(stored, "url"));
    check_webhook_member(r, doc, "authorization", has_moved ? (Value){0} : stored, &hook);
    return hook;
}

static void put_part(Arena *a, Job *job, const char *key, Part part) {
    value_set(a, &job->definition, key, part.kept);
    value_set(a, &job->shown, key, part.shown);
}

void job_check(Arena *a, Diag *diag, Server *server, const JobConfig *config, Value given,
               Value stored, Job *out) {
    Review r = {a, diag, server};
    Value description = value_of_text(config->description), schedule = {V_NULL};
    Part nodes = {0}, hook = {{V_NULL}, {V_NULL}};
    *out = (Job){0};
    if (config->nodes)
        nodes =
            check_nodes(&r, value_get(given, "nodes"), config->nodes, value_get(stored, "nodes"));
    out->has_schedule = config->schedule && timetable_read(a, diag, scheduler_zones(server),
                                                           config->schedule, &out->timetable);
    if (out->has_schedule) schedule = timetable_to_value(a, &out->timetable);
    if (config->on_failure)
        hook = check_webhook(&r, value_get(given, "on_failure"), config->on_failure,
                             value_get(stored, "on_failure"));
    put_part(a, out, "description", (Part){description, description});
    put_part(a, out, "nodes", nodes);
    put_part(a, out, "schedule", (Part){schedule, schedule});
    put_part(a, out, "on_failure", hook);
}
