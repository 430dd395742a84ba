/* engine/graph/awaits.c: makes the read of an entity wait for the write to it.
 *
 * A trial schedule with every wait in place proves most of them harmless in linear time. The
 * waits that it never reaches are then taken in graph order, each unless it closes a cycle. */
#include "engine/graph/compiler.h"

static Node *writer_of(const Compiler *c, const Node *node) {
    return node->kind == NODE_SOURCE ? map_get(&c->sinks_by_label, str_of(node->read.label)) : NULL;
}

static Node *reader_of(const Compiler *c, const Node *node) {
    const Source *source =
        node->kind == NODE_SINK ? map_get(&c->sources_by_label, str_of(node->name)) : NULL;
    return source && source->node->children.len ? source->node : NULL;
}

static size_t prerequisites_of(const Node *node) {
    return node->parents.len + node->needs.len;
}

/* For each node, whether it would get its turn if every read waited. */
static bool *try_schedule(Arena *a, const Compiler *c) {
    Nodes nodes = c->graph->nodes, ready = {0};
    bool *reached = NEW_ARRAY(a, bool, nodes.len);
    size_t *done = NEW_ARRAY(a, size_t, nodes.len);
    FOR_EACH (node, nodes)
        if (!(*node)->parents.len && !writer_of(c, *node)) PUSH(a, ready, *node);
    while (ready.len) {
        const Node *node = ready.items[--ready.len];
        reached[node->index] = true;
        FOR_EACH (child, node->children)
            if (++done[(*child)->index] == prerequisites_of(*child)) PUSH(a, ready, *child);
        FOR_EACH (other, node->needed_by)
            if (++done[(*other)->index] == prerequisites_of(*other)) PUSH(a, ready, *other);
        Node *reader = reader_of(c, node);
        if (reader) PUSH(a, ready, reader);
    }
    return reached;
}

bool node_waits_for(Node *start, const Node *goal, const bool *reached, const Node **seen_for) {
    AUTO(Arena) a = {0};
    Nodes pending = {0};
    PUSH(&a, pending, start);
    while (pending.len) {
        const Node *node = pending.items[--pending.len];
        if (node == goal) return true;
        if ((reached && reached[node->index]) || seen_for[node->index] == goal) continue;
        seen_for[node->index] = goal;
        if (node->awaits) PUSH(&a, pending, node->awaits);
        FOR_EACH (parent, node->parents) PUSH(&a, pending, *parent);
        FOR_EACH (needed, node->needs) PUSH(&a, pending, *needed);
    }
    return false;
}

void awaits_assign(Compiler *c) {
    AUTO(Arena) a = {0};
    const bool *reached = try_schedule(&a, c);
    const Node **seen_for = NEW_ARRAY(&a, const Node *, c->graph->nodes.len);
    FOR_EACH (entry, c->graph->nodes) {
        Node *source = *entry, *sink = writer_of(c, source);
        if (!sink) continue;
        source->also_written = true;
        if (reached[source->index] || !node_waits_for(sink, source, reached, seen_for))
            source->awaits = sink;
    }
}
