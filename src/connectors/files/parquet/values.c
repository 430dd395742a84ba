/* connectors/files/parquet/values.c: whether every value of a plan's files arrives exactly.
 *
 * A conversion that could lose something is tried on every row, in a scan of just that column, so
 * that no filter or limit hides a bad value. */
#include "connectors/files/parquet/plan.h"

static Err *check_values(const Plan *plan, const Branch *branch, const Offer *offer,
                         const Target *target) {
    Arena *a = plan->arena;
    const Sql *fits = shape_fits(a, offer->value, offer->shape, target->shape);
    if (!fits || !branch->scan) return NULL;
    Rows bad;
    TRY(session_query(a, plan->files->env->session,
                      SQL_OF(a,
                             "SELECT CAST(file_index AS VARCHAR), CAST({} AS VARCHAR) FROM {} "
                             "WHERE {} AND NOT {} LIMIT 1",
                             sql_part(offer->value), sql_part(branch->scan),
                             sql_part(parquet_wanted_rows(plan, branch)), sql_part(fits)),
                      &bad));
    if (!bad.row_count) return NULL;
    size_t file = branch->group->scanned.items[strtoul(rows_cell(&bad, 0, 0).ptr, NULL, 10)];
    Err *err = err_new(
        E_BAD_VALUE, NO_LOC, "%s: column \"%s\" holds %s, which %s cannot hold exactly",
        plan->files->objects.items[file].key, target->name,
        target->redact ? "a value" : str_quote(a, rows_cell(&bad, 0, 1)), target->shape->text);
    if (!plan->files->spec->config->columns.len)
        return err_hint(err, "other files have that type; declare the column as varchar under "
                             "`columns`, or read the files apart");
    return err_hint(err, "declare it as the file has it, %s, and convert it in SQL",
                    offer->shape->text);
}

static Err *check_calendar(const Plan *plan, const Branch *branch, const Offer *offer,
                           Calendar calendar) {
    Arena *a = plan->arena;
    FileIndexes files = branch->group->by_calendar[calendar];
    if (!files.len || !shape_field(branch->group->columns, offer->name)) return NULL;
    const Sql *is_exact = calendar_is_exact(a, SQL_OF(a, "v"), offer->shape, calendar);
    if (!is_exact) return NULL;
    Rows bad;
    TRY(session_query(a, plan->files->env->session,
                      SQL_OF(a,
                             "SELECT CAST(file_index AS VARCHAR) FROM (SELECT file_index, {} AS v "
                             "FROM {} AS f({})) WHERE NOT {} LIMIT 1",
                             sql_part(offer->value), sql_part(parquet_scan(plan->files, files)),
                             sql_idents(parquet_aliases(a, branch->group)), sql_part(is_exact)),
                      &bad));
    if (!bad.row_count) return NULL;
    size_t file = files.items[strtoul(rows_cell(&bad, 0, 0).ptr, NULL, 10)];
    return err_prefix(calendar_error(E_BAD_VALUE, offer->name), "%s",
                      plan->files->objects.items[file].key);
}

static Err *check_column(const Plan *plan, const Branch *branch, const Target *target,
                         bool *noted) {
    const Offer *offer = parquet_find_offer(plan, branch, target->name);
    if (!offer) return NULL;
    if (text_list_has(branch->group->too_wide, offer->name))
        return err_hint(
            err_new(
                E_BAD_VALUE, NO_LOC,
                "%s: column \"%s\" is a decimal of over %d digits, which cannot be read exactly",
                branch_first_key(plan, branch), offer->name, DECIMAL_MAX_DIGITS),
            "leave it out with `columns`, or have it written as text");
    if (!*noted && text_list_has(branch->group->too_fine, offer->name)) {
        diag_note(plan->files->env->notices,
                  "%s: column \"%s\" is stored in nanoseconds with a time zone, and is read to the "
                  "microsecond",
                  plan->files->spec->label, offer->name);
        *noted = true;
    }
    if (plan->is_checked_by_cluster) return NULL;
    TRY(check_calendar(plan, branch, offer, CALENDAR_LEGACY_INSTANTS));
    TRY(check_calendar(plan, branch, offer, CALENDAR_LEGACY));
    return check_values(plan, branch, offer, target);
}

Err *parquet_check_columns(const Plan *plan) {
    FOR_EACH (target, plan->targets) {
        if (!parquet_is_wanted(plan, (*target)->name)) continue;
        bool noted = false;
        FOR_EACH (branch, plan->branches) TRY(check_column(plan, branch, *target, &noted));
    }
    return NULL;
}
