/* connectors/files/parquet/relation.c: one SELECT over groups of Parquet files.
 *
 * Each group is a read_parquet whose columns are converted to the relation's types, and the
 * groups are joined by UNION ALL.
 *
 * Every file has its say in the columns and their types, also one that is not scanned. */
#include "base/map.h"
#include "base/suggest.h"
#include "connectors/files/parquet/plan.h"
#include "connectors/range.h"

static void find_folder_columns(Plan *plan) {
    Arena *a = plan->arena;
    StoreObjects objects = plan->files->objects;
    Map by_name = {.ignore_case = true};
    for (size_t i = 0; i < objects.len; i++) {
        HiveFolders folders = hive_folders_of(a, objects.items[i].key);
        FOR_EACH (folder, folders) {
            FolderColumn *column = map_get(&by_name, str_of(folder->name));
            if (!column) {
                column = NEW(a, FolderColumn);
                column->name = folder->name;
                column->values = (TextList){NEW_ARRAY(a, const char *, objects.len), objects.len};
                map_put(a, &by_name, str_of(folder->name), column);
                PUSH(a, plan->folders, column);
            }
            column->values.items[i] = folder->value;
        }
    }
    FOR_EACH (column, plan->folders) (*column)->type = hive_type_of((*column)->values);
}

/* Looks the value up by the file's place in the scan, which DuckDB does once for each vector. */
static Offer folder_offer(Arena *a, const ParquetGroup *group, const FolderColumn *column) {
    Sql values = sql_new(a);
    bool any = false;
    for (size_t i = group->first; i < group->first + group->count; i++)
        any |= column->values.items[i] != NULL;
    FOR_EACH (index, group->scanned) {
        const char *value = column->values.items[*index];
        SQL_SEPARATE(&values, ", ");
        SQL(&values, "{}", value ? sql_text(value) : sql_part(SQL_OF(a, "NULL")));
    }
    const Shape *shape = shape_of_type(a, &(Type){.kind = column->type});
    if (!any) return (Offer){column->name, shape_parse(a, "\"NULL\""), SQL_OF(a, "NULL")};
    return (Offer){column->name, shape,
                   SQL_OF(a, "CAST([{}] AS {}[])[CAST(file_index AS BIGINT) + 1]",
                          sql_part(&values), sql_trusted(shape->text))};
}

/* The file's columns are renamed by position, so that none hides DuckDB's `file_index`. */
static const char *alias_of(Arena *a, size_t position) {
    return text_format(a, "c%zu", position);
}

TextList parquet_aliases(Arena *a, const ParquetGroup *group) {
    TextList aliases = {0};
    for (size_t i = 0; i < group->columns.len; i++) PUSH(a, aliases, alias_of(a, i));
    return aliases;
}

static Branch branch_of(const Plan *plan, const ParquetGroup *group) {
    Arena *a = plan->arena;
    Branch branch = {.group = group};
    TextList aliases = parquet_aliases(a, group);
    FOR_EACH (column, group->columns) {
        const char *alias = aliases.items[column - group->columns.items];
        PUSH(a, branch.offers,
             (Offer){column->name, column->shape, SQL_OF(a, "f.{}", sql_ident(alias))});
    }
    FOR_EACH (column, plan->folders)
        if (!shape_field(group->columns, (*column)->name))
            PUSH(a, branch.offers, folder_offer(a, group, *column));
    if (group->scanned.len)
        branch.scan = SQL_OF(
            a, "{} AS f({})",
            sql_part(group->own_scan ? group->own_scan : parquet_scan(plan->files, group->scanned)),
            sql_idents(aliases));
    return branch;
}

const Offer *parquet_find_offer(const Plan *plan, const Branch *branch, const char *name) {
    FOR_EACH (offer, branch->offers)
        if (text_eq_nocase(offer->name, name)) return offer;
    if (!plan->files->spec->config->columns.len) return NULL;
    FOR_EACH (offer, branch->offers)
        if (str_eq_nocase(str_trim(str_of(offer->name)), str_trim(str_of(name)))) return offer;
    return NULL;
}

bool parquet_is_wanted(const Plan *plan, const char *name) {
    TextList wanted = plan->files->spec->columns;
    FOR_EACH (column, wanted)
        if (text_eq_nocase(*column, name)) return true;
    return !wanted.len;
}

static Err *widen_target(const Plan *plan, Target *target, const Offer *offer, const char *key) {
    bool as_text = false;
    const Shape *wide = shape_widen(plan->arena, target->shape, offer->shape, &as_text);
    if (!wide)
        return err_hint(err_new(E_BAD_VALUE, NO_LOC, "column \"%s\" is %s in %s but %s in %s",
                                target->name, target->shape->text, target->first_key,
                                offer->shape->text, key),
                        "declare it as json or varchar under `columns`, or read the files apart");
    if (as_text && !target->as_text && parquet_is_wanted(plan, target->name))
        diag_note(plan->files->env->notices,
                  "%s: column \"%s\" is %s in %s but %s in %s, so it is read as %s",
                  plan->files->spec->label, target->name, target->shape->text, target->first_key,
                  offer->shape->text, key, wide->text);
    target->as_text = target->as_text || as_text;
    target->shape = wide;
    return NULL;
}

static void add_target(Plan *plan, Target target) {
    PUSH(plan->arena, plan->targets, (Target *)arena_copy(plan->arena, &target, sizeof target));
}

static Err *unite_columns(Plan *plan) {
    Map by_name = {.ignore_case = true};
    FOR_EACH (branch, plan->branches)
        FOR_EACH (offer, branch->offers) {
            Target *target = map_get(&by_name, str_of(offer->name));
            if (target) {
                TRY(widen_target(plan, target, offer, branch_first_key(plan, branch)));
                continue;
            }
            add_target(plan, (Target){offer->name, offer->shape, branch_first_key(plan, branch)});
            map_put(plan->arena, &by_name, str_of(offer->name),
                    plan->targets.items[plan->targets.len - 1]);
        }
    FOR_EACH (target, plan->targets)
        if (shape_is((*target)->shape, "\"NULL\""))
            (*target)->shape = shape_parse(plan->arena, "VARCHAR");
    return NULL;
}

static Err *missing_column(const Plan *plan, const char *name) {
    TextList names = {0};
    FOR_EACH (branch, plan->branches)
        FOR_EACH (offer, branch->offers) PUSH(plan->arena, names, offer->name);
    return suggest_hint(err_new(E_CONTRACT_DRIFT, NO_LOC,
                                "%s has no column \"%s\", which `columns` declares",
                                plan->files->objects.items[0].key, name),
                        name, names);
}

/* Files unite by name, so a column is missing only if no file has it. */
static Err *declare_columns(Plan *plan) {
    FOR_EACH (column, plan->files->spec->config->columns) {
        bool found = false;
        FOR_EACH (branch, plan->branches)
            found = found || parquet_find_offer(plan, branch, column->name);
        if (!found) return missing_column(plan, column->name);
        add_target(plan, (Target){column->name, shape_of_type(plan->arena, &column->type),
                                  .redact = column->redact});
    }
    return NULL;
}

/* The engine's own filter lets NULLs pass, which keeps DuckDB from skipping row groups. */
const Sql *parquet_wanted_rows(const Plan *plan, const Branch *branch) {
    Arena *a = plan->arena;
    const ReadSpec *spec = plan->files->spec;
    const Offer *offer =
        branch->group->has_cursor ? parquet_find_offer(plan, branch, spec->cursor) : NULL;
    FOR_EACH (target, plan->targets)
        if (offer && text_eq_nocase((*target)->name, spec->cursor) &&
            shape_eq((*target)->shape, offer->shape))
            return range_sql(a, alias_of(a, (size_t)(offer - branch->offers.items)), spec->range);
    return SQL_OF(a, "true");
}

static const Sql *select_branch(const Plan *plan, const Branch *branch) {
    Arena *a = plan->arena;
    Sql columns = sql_new(a);
    FOR_EACH (item, plan->targets) {
        const Target *target = *item;
        const Offer *offer = parquet_find_offer(plan, branch, target->name);
        const Sql *value = offer ? shape_convert(a, offer->value, offer->shape, target->shape)
                                 : SQL_OF(a, "CAST(NULL AS {})", sql_trusted(target->shape->text));
        SQL_SEPARATE(&columns, ", ");
        SQL(&columns, "{} AS {}", sql_part(value), sql_ident(target->name));
    }
    if (!branch->scan) return SQL_OF(a, "SELECT {} WHERE false", sql_part(&columns));
    return SQL_OF(a, "SELECT {} FROM {} WHERE {}", sql_part(&columns), sql_part(branch->scan),
                  sql_part(parquet_wanted_rows(plan, branch)));
}

/* A balanced tree, as DuckDB limits the depth of a statement. */
static const Sql *select_branches(const Plan *plan, size_t first, size_t count) {
    if (count == 1) return select_branch(plan, &plan->branches.items[first]);
    return SQL_OF(plan->arena, "SELECT * FROM (({}) UNION ALL ({}))",
                  sql_part(select_branches(plan, first, count / 2)),
                  sql_part(select_branches(plan, first + count / 2, count - count / 2)));
}

/* If none is left, one that offers nothing gives the columns. */
static void drop_unscanned_branches(Plan *plan) {
    size_t kept = 0;
    FOR_EACH (branch, plan->branches)
        if (branch->scan) plan->branches.items[kept++] = *branch;
    plan->branches.len = kept;
    if (!kept) PUSH(plan->arena, plan->branches, (Branch){0});
}

static Err *plan_columns(const FileSet *files, ParquetGroups groups, Plan *plan) {
    *plan = (Plan){.files = files, .arena = files->env->arena};
    find_folder_columns(plan);
    FOR_EACH (group, groups) PUSH(plan->arena, plan->branches, branch_of(plan, group));
    return files->spec->config->columns.len ? declare_columns(plan) : unite_columns(plan);
}

static Err *check_and_select(Plan *plan, const Sql **query) {
    TRY(parquet_check_columns(plan));
    drop_unscanned_branches(plan);
    *query = select_branches(plan, 0, plan->branches.len);
    return NULL;
}

Err *parquet_read(const FileSet *files, Relation *out) {
    ParquetGroups groups;
    Plan plan;
    TRY(parquet_group_files(files, &groups));
    TRY(plan_columns(files, groups, &plan));
    if (files->spec->cluster) parquet_share(&plan, out);
    plan.is_checked_by_cluster = out->shared && files->spec->is_for_cluster_alone;
    return check_and_select(&plan, &out->query);
}

Err *parquet_unite(const FileSet *files, ParquetGroups groups, const Sql **query) {
    Plan plan;
    TRY(plan_columns(files, groups, &plan));
    return check_and_select(&plan, query);
}
