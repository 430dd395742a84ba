/* connectors/db/read.c: the statements that read a table or a query. */
#include "base/suggest.h"
#include "connectors/db/reader.h"

typedef struct {
    DbRead *read;
    Db *db;
    const DbReadOptions *options;
    const Sql *query; /* the user's, or NULL */
    DbColumns all;
    Sql *from; /* with its WHERE, if `is_filtered` */
    bool is_filtered;
} Plan;

Err *db_no_table_among(Arena *a, SqlDialect dialect, DbName name, TextList tables) {
    const Db speaker = {&(DbDriver){dialect}};
    Err *err = err_new(E_NO_TABLE, NO_LOC, "there is no table %s",
                       sql_string(SQL_IN(a, dialect, "{}", db_name(a, &speaker, name))));
    const char *nearest = suggest_nearest(name.table, tables);
    if (nearest) return err_hint(err, "did you mean \"%s\"?", nearest);
    return err_hint(
        err,
        "check the entity's name and its case, the connection's database, and the user's rights");
}

Err *db_misfit(const DbColumn *column, const char *bytes_type) {
    AUTO(Arena) a = {0};
    if (column->type.kind == TYPE_VARCHAR || column->type.kind == TYPE_JSON)
        return err_hint(
            err_new(E_BAD_VALUE, NO_LOC, "column \"%s\" has text that is not UTF-8", column->name),
            "repair it, or read its bytes with CAST(%s AS %s) in `query`", column->name,
            bytes_type);
    return err_hint(err_new(E_BAD_VALUE, NO_LOC,
                            "column \"%s\" has a value that %s cannot hold exactly", column->name,
                            type_text(&a, &column->type)),
                    "declare it as varchar under `columns`, or cast it in `query`");
}

Err *db_no_table(Db *db, DbName name) {
    TextList tables = {0};
    err_free(db->driver->list_tables(db->env->arena, db, name.schema, &tables));
    return db_no_table_among(db->env->arena, db->driver->dialect, name, tables);
}

SqlArg db_query_text(Arena *a, const char *query) {
    Str text = str_trim(str_of(query));
    while (str_ends_with(text, STR(";"))) text = str_trim((Str){text.ptr, text.len - 1});
    return sql_trusted(str_dup(a, text));
}

static Err *describe_table(Plan *p) {
    Db *db = p->db;
    Arena *a = db->env->arena;
    DbName name;
    DbTable table = {0};
    TRY(db_name_parse(a, db->driver->default_schema, p->read->spec.entity, &name));
    TRY(db->driver->describe_table(a, db, name, &table));
    if (!table.exists) return db_no_table(db, name);
    p->all = table.columns;
    p->read->estimated_rows = table.estimated_rows;
    p->from = DB_SQL(a, db, "FROM {}", db_name(a, db, name));
    return NULL;
}

static Err *describe_query(Plan *p) {
    Arena *a = p->db->env->arena;
    p->query = DB_SQL(a, p->db, "{}", db_query_text(a, p->options->query));
    p->from = DB_SQL(a, p->db, "FROM ({}\n) AS pz_query", sql_part(p->query));
    return p->db->driver->describe_query(a, p->db, p->query, &p->all);
}

static Err *add_filter(Plan *p) {
    if (p->query && !p->db->driver->wraps_queries) return NULL;
    const Sql *condition;
    TRY(db_filter(p->db, &p->read->spec, p->all, &condition));
    p->is_filtered = condition->text.len > 0;
    if (p->is_filtered) SQL(p->from, " WHERE {}", sql_part(condition));
    return NULL;
}

/* A name that is no column may be an alias, or a mistake that is reported with all the names. */
static DbColumns wanted_columns(const Plan *p) {
    Arena *a = p->db->env->arena;
    const ReadSpec *spec = &p->read->spec;
    TextList names = spec->columns;
    if (spec->config->columns.len) {
        Columns declared = db_wanted_contract(a, spec);
        names = (TextList){0};
        FOR_EACH (column, declared) PUSH(a, names, column->name);
    }
    DbColumns wanted = {0};
    FOR_EACH (column, p->all)
        if (names_match(names, column->name) >= 0) PUSH(a, wanted, *column);
    return names.len && wanted.len == names.len ? wanted : p->all;
}

static Err *split(const Plan *p, Conditions *out) {
    const DbReadOptions *options = p->options;
    if (options->partitions < 2 || !options->partition_column) return NULL;
    if (!p->read->snapshot && !p->db->driver->partitions_without_snapshot) return NULL;
    TextList names = db_column_names(p->db->env->arena, p->all);
    ptrdiff_t index = names_match(names, options->partition_column);
    if (index >= 0) return db_split(p->db, &p->read->spec, &p->all.items[index], p->from, out);
    return suggest_hint(err_new(E_OPTION, NO_LOC, "\"partition_column\" names no column"),
                        options->partition_column, names);
}

static const Sql *select_of(const Plan *p, bool is_split) {
    Arena *a = p->db->env->arena;
    Sql *list = DB_SQL(a, p->db, "");
    bool as_written =
        p->query && !p->is_filtered && !is_split && p->read->columns.len == p->all.len;
    FOR_EACH (column, p->read->columns) {
        SQL_SEPARATE(list, ", ");
        SQL(list, "{}", column->select ? sql_part(column->select) : sql_ident(column->name));
        as_written &= !column->select;
    }
    return as_written ? p->query
                      : DB_SQL(a, p->db, "SELECT {} {}", sql_part(list), sql_part(p->from));
}

static Err *plan_statements(Plan *p) {
    Db *db = p->db;
    DbRead *read = p->read;
    Arena *a = db->env->arena;
    TRY(p->options->query ? describe_query(p) : describe_table(p));
    FOR_EACH (column, p->all) {
        column->is_cursor = read->spec.cursor && text_eq_nocase(column->name, read->spec.cursor);
        column->keeps_spelling = read->spec.keeps_spellings;
    }
    TRY(add_filter(p));
    read->columns = p->query && !p->is_filtered ? p->all : wanted_columns(p);
    if (db->driver->refine_columns)
        TRY(db->driver->refine_columns(a, db, p->from, read->spec.config->columns, read->columns));
    Conditions parts = {0};
    TRY(split(p, &parts));
    const Sql *select = select_of(p, parts.len > 0);
    if (!parts.len) PUSH(a, read->statements, select);
    FOR_EACH (part, parts)
        PUSH(a, read->statements,
             DB_SQL(a, db, "{} {} {}", sql_part(select),
                    sql_trusted(p->is_filtered ? "AND" : "WHERE"), sql_part(*part)));
    return NULL;
}

static Err *open_read(DbRead *read, Relation *out) {
    Plan plan = {read, .options = read->spec.options};
    TRY(db_read_begin(read, &plan.db));
    TRY(plan_statements(&plan));
    return db_read_relation(read, out);
}

Err *db_read_snapshot(Link *link, const ReadSpec *spec, const char *snapshot, Relation *out) {
    DbRead *read = db_read_new((DbLink *)link, spec);
    read->given_snapshot = snapshot;
    return db_label_error(open_read(read, out), spec->label, spec->config->at);
}

Err *db_read(Link *link, const ReadSpec *spec, Relation *out) {
    return db_read_snapshot(link, spec, NULL, out);
}
