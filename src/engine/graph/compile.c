/* engine/graph/compile.c: tier 2, from a loaded project to its graph. */
#include "engine/graph/compiler.h"

static void make_units(Compiler *c) {
    const Project *project = c->project;
    c->graph->endpoints = NEW_ARRAY(c->arena, Endpoint, project->connections.len);
    for (size_t i = 0; i < project->connections.len; i++)
        c->graph->endpoints[i].connection = &project->connections.items[i];
    FOR_EACH (pipeline, project->pipelines) {
        Node *node = NEW(c->arena, Node);
        *node = (Node){.kind = NODE_PIPELINE,
                       .name = pipeline->name,
                       .at = {pipeline->file},
                       .pipeline = pipeline};
        PUSH(c->arena, c->units, (Unit){.pipeline = pipeline, .node = node});
    }
}

static void read_unit(Compiler *c, Unit *unit) {
    engine_find(c, unit);
    if (unit_render(c, unit)) unit_cut_query(c, unit);
    engine_check_calls(c, unit);
    if (unit_is_ephemeral(unit) && unit->pipeline->checks.len)
        err_hint(diag_error(c->diag, E_EPHEMERAL_CHECKS, unit->pipeline->sidecar_at,
                            "ephemeral pipeline \"%s\" has no result to check", unit->node->name),
                 "make it a table or a view, or move the checks to a pipeline that reads it");
}

/* Adds the edge for a parent's first call. The unit's edges are all made before the next one's. */
static void add_input(Compiler *c, Unit *unit, Node *parent) {
    Nodes *children = &parent->children;
    if (!children->len || children->items[children->len - 1] != unit->node) {
        PUSH(c->arena, *children, unit->node);
        PUSH(c->arena, unit->node->parents, parent);
        parent->index = unit->inputs.len; /* borrowed until the nodes are put in order */
        PUSH(c->arena, unit->inputs, (Input){parent});
    }
    unit->inputs.items[parent->index].calls++;
}

static void add_inputs(Compiler *c, Unit *unit, const Unit *caller) {
    FOR_EACH (source, caller->sources) add_input(c, unit, (*source)->node);
    FOR_EACH (ref, caller->refs)
        if (!unit_is_ephemeral(ref->target)) add_input(c, unit, ref->target->node);
}

static int compare_unit_names(const void *a, const void *b) {
    return strcmp((*(Unit *const *)a)->pipeline->name, (*(Unit *const *)b)->pipeline->name);
}

static Units ephemerals_of(Arena *a, const Unit *unit) {
    Units all = {0}, distinct = {0};
    FOR_EACH (ref, unit->refs)
        if (unit_is_ephemeral(ref->target)) PUSH(a, all, ref->target);
    SORT(all, compare_unit_names);
    FOR_EACH (ephemeral, all)
        if (ephemeral == all.items || *ephemeral != ephemeral[-1]) PUSH(a, distinct, *ephemeral);
    return distinct;
}

static void link_unit(Compiler *c, Unit *unit) {
    unit->ephemerals = ephemerals_of(c->arena, unit);
    add_inputs(c, unit, unit);
    FOR_EACH (ephemeral, unit->ephemerals) add_inputs(c, unit, *ephemeral);
    map_put(c->arena, &c->staged_by_name, str_of(unit->node->name), unit->node);
}

static void claim_staging_name(Compiler *c, Node *source) {
    const Node *holder = map_get(&c->staged_by_name, str_of(source->name));
    if (!holder) map_put(c->arena, &c->staged_by_name, str_of(source->name), source);
    else if (holder->kind == NODE_PIPELINE)
        err_hint(diag_error(c->diag, E_STAGING_CLASH, holder->at,
                            "pipeline \"%s\" has the name of the staging table of %s", holder->name,
                            source->read.label),
                 "rename the pipeline");
    else
        err_hint(diag_error(c->diag, E_NAME_TAKEN, source->at,
                            "%s and %s would share the staging table %s", holder->read.label,
                            source->read.label, source->name),
                 "rename one entity: case and punctuation do not tell staging tables apart");
}

static void check_source(Compiler *c, Source *source) {
    source_settle_options(c, source);
    if (!source->node->children.len) return;
    claim_staging_name(c, source->node);
}

static void warn_of_dead_end(Compiler *c, const Unit *unit) {
    if (unit_is_ephemeral(unit) || unit->has_reader || unit->sinks.len ||
        unit->pipeline->checks.len)
        return;
    err_hint(diag_warning(c->diag, W_DEAD_END, unit->node->at,
                          "nothing reads or writes the result of pipeline \"%s\"",
                          unit->node->name),
             "start it with INSERT INTO {{ sink(...) }}, or ref() it from another pipeline");
}

static Nodes gather_nodes(Compiler *c) {
    Nodes nodes = {0};
    FOR_EACH (source, c->sources) {
        Nodes *list = (*source)->node->children.len ? &nodes : &c->graph->idle_sources;
        PUSH(c->arena, *list, (*source)->node);
    }
    FOR_EACH (unit, c->units) {
        if (unit_has_node(c, unit)) PUSH(c->arena, nodes, unit->node);
        FOR_EACH (sink, unit->sinks) {
            PUSH(c->arena, unit->node->children, sink->node);
            PUSH(c->arena, nodes, sink->node);
        }
    }
    checks_add_nodes(c, &nodes);
    return nodes;
}

/* Finds every mistake that is an error in this tier. */
static void read_project(Compiler *c) {
    make_units(c);
    FOR_EACH (unit, c->units) read_unit(c, unit);
    FOR_EACH (unit, c->units)
        if (unit_has_node(c, unit)) link_unit(c, unit);
    FOR_EACH (source, c->sources) check_source(c, *source);
    cycles_report(c);
}

static Err *build_graph(Compiler *c) {
    FOR_EACH (unit, c->units) {
        warn_of_dead_end(c, unit);
        unit_build_sql(c, unit);
    }
    graph_order(c->arena, gather_nodes(c), c->graph);
    mentions_find(c);
    checks_add_needs(c);
    awaits_assign(c);
    size_t errors_before = c->diag->error_count;
    TRY(queries_analyze(c));
    FOR_EACH (source, c->sources) pairing_check_readers(c, (*source)->node);
    if (c->diag->error_count == errors_before) pairings_check(c);
    FOR_EACH (node, c->graph->nodes) (*node)->id = node_compute_id(c->arena, *node);
    return NULL;
}

bool graph_compile(Arena *a, Diag *diag, Session *session, const Project *project,
                   const RunIdentity *run, const char *keep_ephemeral, Graph *out) {
    size_t errors_before = diag->error_count;
    *out = (Graph){.project = project};
    Compiler c = {a,   diag,           session, project,
                  run, keep_ephemeral, out,     .staged_by_name.ignore_case = true};
    entities_index_loosely(&c);
    read_project(&c);
    if (diag->error_count == errors_before) diag_check(diag, build_graph(&c));
    return diag->error_count == errors_before;
}
