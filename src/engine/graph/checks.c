/* engine/graph/checks.c: the nodes of checks, and the waits that they add.
 *
 * A check's one edge comes from its pipeline. Besides, custom SQL waits for what it names, and a
 * pipeline's sinks and readers wait for its gates. Those waits are `needs`, not edges. */
#include "engine/graph/compiler.h"
#include "engine/graph/lexer.h"

static const char *plain_name(Arena *a, const Pipeline *pipeline, const Check *check) {
    const char *kind = check->name ? check->name : check_type_name(check->type);
    return text_format(a, "check_%s_%s%s%s", pipeline->name, kind, check->columns.len ? "_" : "",
                       text_list_join(a, check->columns, "_"));
}

static const char *free_name(Arena *a, const Map *taken, const char *plain) {
    const char *name = plain;
    for (size_t number = 2; map_get(taken, str_of(name)); number++)
        name = text_format(a, "%s_%zu", plain, number);
    return name;
}

/* Ends at its last token but `;`, so that it can stand in parentheses. */
static const char *bare_query(Arena *a, SqlDialect dialect, const char *sql) {
    const char *end = sql;
    Str rest = str_of(sql);
    for (Lexeme lexeme; (lexeme = lexeme_take_in(dialect, &rest)).kind != LEXEME_END;)
        if (!lexeme_is(lexeme, ";")) end = lexeme.text.ptr + lexeme.text.len;
    return str_dup(a, str_between(sql, end));
}

static Node *check_node(Arena *a, Map *taken, Node *parent, const Check *check) {
    Node *node = NEW(a, Node);
    *node = (Node){.kind = NODE_CHECK,
                   .name = free_name(a, taken, plain_name(a, parent->pipeline, check)),
                   .at = check->at,
                   .pipeline = parent->pipeline,
                   .engine = parent->engine,
                   .check = check,
                   .sql = check->sql ? bare_query(a, node_dialect(parent), check->sql) : NULL};
    map_put(a, taken, str_of(node->name), node);
    PUSH(a, node->parents, parent);
    PUSH(a, parent->children, node);
    return node;
}

void checks_add_nodes(Compiler *c, Nodes *nodes) {
    Map taken = {0};
    FOR_EACH (unit, c->units)
        FOR_EACH (check, unit->pipeline->checks) {
            if (!taken.len)
                FOR_EACH (node, *nodes) map_put(c->arena, &taken, str_of((*node)->name), *node);
            PUSH(c->arena, *nodes, check_node(c->arena, &taken, unit->node, check));
        }
}

static void add_need(Arena *a, Node *node, Node *needed) {
    PUSH(a, node->needs, needed);
    PUSH(a, needed->needed_by, node);
}

static void add_needs(Arena *a, Node *check) {
    const Node *pipeline = check->parents.items[0];
    FOR_EACH (named, check->spelled_out)
        if (*named != pipeline) add_need(a, check, *named);
    FOR_EACH (child, pipeline->children)
        if (check->check->gate && (*child)->kind != NODE_CHECK) add_need(a, *child, check);
}

static void report_cycle(Compiler *c, const Node *gate, const Node **seen_for) {
    FOR_EACH (named, gate->needs) {
        if (!node_waits_for(*named, gate, NULL, seen_for)) continue;
        err_hint(diag_error(c->diag, E_CHECK, gate->at,
                            "the gate %s reads staging.%s, which waits for that gate", gate->name,
                            (*named)->name),
                 "remove `gate`, or move the check to the pipeline \"%s\"", (*named)->name);
        return;
    }
}

void checks_add_needs(Compiler *c) {
    AUTO(Arena) a = {0};
    const Node **seen_for = NEW_ARRAY(&a, const Node *, c->graph->nodes.len);
    FOR_EACH (node, c->graph->nodes)
        if ((*node)->check) add_needs(c->arena, *node);
    FOR_EACH (node, c->graph->nodes)
        if ((*node)->check && (*node)->check->gate) report_cycle(c, *node, seen_for);
}
