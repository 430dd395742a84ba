/* engine/graph/entities.c: the nodes that source() and sink() calls declare. */
#include "base/suggest.h"
#include "engine/graph/compiler.h"

const char *entity_call_label(Arena *a, const EntityCall *call) {
    return text_format(a, "%s.%s", call->connection->name, call->entity);
}

static const Entity *declared_entity(const Connection *connection, const char *name) {
    return map_get(&connection->entities_by_name, str_of(name));
}

/* Without the schema that a database assumes. The map ignores case. */
static Str loose_label(Arena *a, const Connection *connection, const char *entity) {
    static const char *const assumed[] = {"public.", "dbo.", "main."};
    Str name = str_of(entity), lower = str_of(text_lower(a, entity));
    for (size_t i = 0; i < COUNT_OF(assumed); i++)
        if (str_starts_with(lower, str_of(assumed[i]))) name = str_skip(name, strlen(assumed[i]));
    return str_of(text_format(a, "%s.%.*s", connection->name, STR_ARG(name)));
}

void entities_index_loosely(Compiler *c) {
    c->entities_by_loose_label.ignore_case = true;
    FOR_EACH (connection, c->project->connections)
        FOR_EACH (entity, connection->entities)
            map_put(c->arena, &c->entities_by_loose_label,
                    loose_label(c->arena, connection, entity->name), (void *)entity);
}

/* Both names may reach one table, and only one has its `sync` or its `strategy`. */
static void warn_of_other_spelling(Compiler *c, NodeKind kind, const EntityCall *call) {
    const Entity *near =
        map_get(&c->entities_by_loose_label, loose_label(c->arena, call->connection, call->entity));
    if (!near || !(kind == NODE_SOURCE ? near->has_read_options : near->has_write_options)) return;
    err_hint(diag_warning(c->diag, E_UNKNOWN_TARGET, call->at,
                          "%s does not get the options of \"%s\" at %s:%d",
                          entity_call_label(c->arena, call), near->name, near->at.file,
                          near->at.line),
             "spell both names alike, or declare this one too");
}

static Node *new_node(Compiler *c, NodeKind kind, const char *name, const EntityCall *call) {
    const Entity *entity = declared_entity(call->connection, call->entity);
    if (!entity) warn_of_other_spelling(c, kind, call);
    Node *node = NEW(c->arena, Node);
    *node = (Node){
        .kind = kind,
        .name = name,
        .at = entity ? entity->at : call->at,
        .endpoint = &c->graph->endpoints[call->connection - c->project->connections.items],
    };
    return node;
}

/* A slip in one of pz's own keywords would go to the connector, which may take any name. */
static void warn_of_near_misses(Compiler *c, const EntityCall *call, NodeKind kind) {
    bool reads = kind == NODE_SOURCE;
    const Option *own = reads ? read_config_options : write_config_options;
    const Connector *connector = connector_find(call->connection->connector);
    const Option *theirs = NULL;
    if (connector) theirs = reads ? connector->read_options.table : connector->write_options.table;
    FOR_EACH (entry, call->keywords->entries) {
        if (option_find(own, entry->key) || option_find(theirs, entry->key)) continue;
        const char *nearest = suggest_nearest(entry->key, option_names(c->arena, own));
        if (!nearest || suggest_distance(entry->key, nearest) > 1) continue;
        err_hint(diag_warning(c->diag, reads ? E_UNKNOWN_TARGET : E_SINK_CALL, entry->key_at,
                              "%s() passes the keyword \"%s\" on to the connector",
                              reads ? "source" : "sink", entry->key),
                 "did you mean \"%s\"?", nearest);
    }
}

static void report_options_twice(Compiler *c, const EntityCall *call, const char *direction,
                                 Loc other) {
    err_hint(diag_error(c->diag, E_OPTIONS_TWICE, call->at,
                        "%s has %s options both in this call and at %s:%d",
                        entity_call_label(c->arena, call), direction, other.file, other.line),
             "keep them all in one place: a call without keywords uses the other's");
}

static const char *keywords_text(Arena *a, const Doc *keywords) {
    Buf text = buf_new(a);
    doc_put_json(a, &(JsonWriter){.out = &text}, NULL, keywords);
    /* The JSON has its keys sorted, but a contract's order is part of it. */
    buf_add_text(&text, text_list_join(a, doc_keys(a, doc_get(keywords, "columns")), "\n"));
    return buf_text(&text);
}

static bool same_keywords(const Doc *left, const Doc *right) {
    AUTO(Arena) a = {0};
    return text_eq(keywords_text(&a, left), keywords_text(&a, right));
}

static void take_read_keywords(Compiler *c, Source *source, const EntityCall *call) {
    const Entity *entity = declared_entity(call->connection, call->entity);
    if (entity && entity->has_read_options) {
        report_options_twice(c, call, "read", entity->at);
    } else if (!source->keywords) {
        source->keywords = call->keywords;
        source->keywords_at = call->at;
        warn_of_near_misses(c, call, NODE_SOURCE);
    } else if (!same_keywords(source->keywords, call->keywords)) {
        report_options_twice(c, call, "differing read", source->keywords_at);
    }
}

static const char *source_name_of(Arena *a, const EntityCall *call) {
    const Entity *entity = declared_entity(call->connection, call->entity);
    if (entity && entity->node_name) return entity->node_name;
    return entity_source_name(a, call->connection->name, call->entity);
}

Source *source_declare(Compiler *c, const EntityCall *call) {
    const char *label = entity_call_label(c->arena, call);
    Source *source = map_get(&c->sources_by_label, str_of(label));
    if (!source) {
        source = NEW(c->arena, Source);
        source->node = new_node(c, NODE_SOURCE, source_name_of(c->arena, call), call);
        source->node->read = (ReadSpec){.label = label, .entity = call->entity};
        map_put(c->arena, &c->sources_by_label, str_of(label), source);
        PUSH(c->arena, c->sources, source);
    }
    if (call->keywords->entries.len) take_read_keywords(c, source, call);
    return source;
}

static const ReadConfig *read_config_of(Compiler *c, Source *source) {
    Node *node = source->node;
    const Entity *entity = declared_entity(node->endpoint->connection, node->read.entity);
    if (!source->keywords && entity && entity->read) return entity->read;
    if (source->keywords) node->at = source->keywords_at;
    ReadConfig *config = NEW(c->arena, ReadConfig);
    read_config_decode(c->arena, c->diag, node->read.label, source->keywords, node->at, config);
    return config;
}

void source_settle_options(Compiler *c, Source *source) {
    ReadSpec *read = &source->node->read;
    read->config = read_config_of(c, source);
    if (read->config->sync.mode == SYNC_INCREMENTAL) read->cursor = read->config->sync.cursor;
    const Connector *connector = connector_find(source->node->endpoint->connection->connector);
    source->node->resumes_by_token =
        connector && connector->token_option &&
        !doc_is_null(doc_get(read->config->options, connector->token_option));
}

static const WriteConfig *write_config_of(Compiler *c, const EntityCall *call, const char *label) {
    const Entity *entity = declared_entity(call->connection, call->entity);
    bool has_keywords = call->keywords->entries.len > 0;
    if (entity && entity->write && (entity->has_write_options || !has_keywords)) {
        if (has_keywords) report_options_twice(c, call, "write", entity->at);
        return entity->write;
    }
    warn_of_near_misses(c, call, NODE_SINK);
    WriteConfig *config = NEW(c->arena, WriteConfig);
    write_config_decode(c->arena, c->diag, label, call->keywords, call->at, config);
    return config;
}

static void report_second_writer(Compiler *c, const Unit *unit, const Node *sink, Loc at) {
    const Node *first = sink->parents.items[0];
    if (first == unit->node)
        err_hint(diag_error(c->diag, E_SINK_CALL, at, "pipeline \"%s\" writes %s twice",
                            first->name, sink->name),
                 "list each target once");
    else
        err_hint(diag_error(c->diag, E_TWO_WRITERS, at, "pipelines \"%s\" and \"%s\" both write %s",
                            first->name, unit->node->name, sink->name),
                 "unite their rows in one pipeline, or write two entities");
}

Node *sink_declare(Compiler *c, Unit *unit, const EntityCall *call) {
    if (unit_is_ephemeral(unit)) {
        err_hint(diag_error(c->diag, E_SINK_CALL, call->at,
                            "ephemeral pipeline \"%s\" cannot write to a sink", unit->node->name),
                 "make it a table or a view in %s", unit->pipeline->sidecar_at.file);
        return NULL;
    }
    const char *label = entity_call_label(c->arena, call);
    const Node *earlier = map_get(&c->sinks_by_label, str_of(label));
    if (earlier) {
        report_second_writer(c, unit, earlier, call->at);
        return NULL;
    }
    Node *sink = new_node(c, NODE_SINK, label, call);
    sink->write = (WriteSpec){label, call->entity, write_config_of(c, call, label)};
    if (call->keywords->entries.len) sink->at = call->at;
    PUSH(c->arena, sink->parents, unit->node);
    map_put(c->arena, &c->sinks_by_label, str_of(label), sink);
    return sink;
}
