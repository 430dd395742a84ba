/* connectors/db/link.c: the life of an open database connection. */
#include "connectors/db/link.h"

Link *db_open(const LinkEnv *env, const DbDriver *driver, const void *config) {
    DbLink *link = NEW(env->arena, DbLink);
    *link = (DbLink){*env, driver, config};
    return (Link *)link;
}

const LinkEnv *db_link_env(const Link *link) {
    return &((const DbLink *)link)->env;
}

void db_link_disconnect(DbLink *link) {
    if (link->db) link->driver->disconnect(link->db);
    link->db = NULL;
}

void db_close(Link *opened) {
    DbLink *link = (DbLink *)opened;
    FOR_EACH (read, link->reads) db_read_close(*read);
    db_link_disconnect(link);
}

Err *db_connection(Link *opened, DbPurpose purpose, Db **out) {
    DbLink *link = (DbLink *)opened;
    if (link->db && link->db->is_spent) db_link_disconnect(link);
    Db *db = *out = link->db;
    if (!db && link->is_grouping)
        return err_new(E_INTERNAL, NO_LOC, "a transaction was used after it had failed");
    if (!db) TRY(link->driver->connect(&link->env, link->config, purpose, &db));
    *out = link->db = db;
    return NULL;
}

Err *db_run_text(Db *db, const char *statement) {
    return db->driver->run(db, DB_SQL(db->env->arena, db, "{}", sql_trusted(statement)));
}

Err *db_describe_target(Link *link, const char *entity, DbName *name, DbTable *out) {
    const DbLink *own = (DbLink *)link;
    Db *db;
    *out = (DbTable){0};
    TRY(db_name_parse(own->env.arena, own->driver->default_schema, entity, name));
    TRY(db_connection(link, DB_TO_WRITE, &db));
    return own->driver->describe_table(own->env.arena, db, *name, out);
}

Err *db_probe(Link *link) {
    Db *db;
    return db_connection(link, DB_TO_PROBE, &db);
}

Err *db_list(Link *link, const char *schema, TextList *out) {
    const DbLink *own = (DbLink *)link;
    Db *db;
    TRY(db_connection(link, DB_TO_READ, &db));
    return own->driver->list_tables(own->env.arena, db,
                                    schema ? schema : own->driver->default_schema, out);
}

Err *db_primary_key(Link *link, const char *entity, TextList *out) {
    const DbLink *own = (DbLink *)link;
    Db *db;
    DbName name;
    DbTable table = {0};
    TRY(db_connection(link, DB_TO_READ, &db));
    TRY(db_name_parse(own->env.arena, own->driver->default_schema, entity, &name));
    TRY(own->driver->describe_table(own->env.arena, db, name, &table));
    *out = table.unique_keys.len ? table.unique_keys.items[0] : (TextList){0};
    return NULL;
}

/* An SQL error may belong to a node that is fused into this one, so it gets no label here. */
Err *db_label_error(Err *err, const char *label, Loc at) {
    if (!err || err->code == E_NODE || err->code == E_CANCELLED) return err;
    return err_at(err_prefix(err, "%s", label), at);
}

static void check_name(Diag *diag, const DbDriver *driver, const char *label, const char *entity,
                       Loc at) {
    AUTO(Arena) a = {0};
    DbName name;
    diag_check(diag,
               db_label_error(db_name_parse(&a, driver->default_schema, entity, &name), label, at));
}

void db_check_read(Diag *diag, const DbDriver *driver, const ReadSpec *spec) {
    const DbReadOptions *options = spec->options;
    if (!options->query) check_name(diag, driver, spec->label, spec->entity, spec->config->at);
    if (options->partitions > 1 && !options->partition_column)
        err_hint(diag_warning(diag, E_OPTION, spec->config->at,
                              "%s: \"partitions\" has no effect by itself", spec->label),
                 "name the column to split by in \"partition_column\"");
    if (options->partition_column && !doc_get(spec->config->options, "partitions"))
        err_hint(diag_warning(diag, E_OPTION, spec->config->at,
                              "%s: \"partition_column\" has no effect by itself", spec->label),
                 "give the number of parts in \"partitions\"");
}

void db_check_write(Diag *diag, const DbDriver *driver, const WriteSpec *spec) {
    check_name(diag, driver, spec->label, spec->entity, spec->config->at);
}
