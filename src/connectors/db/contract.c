/* connectors/db/contract.c: typed columns, held to the `columns` that a read declares. */
#include "base/suggest.h"
#include "connectors/db/db.h"
#include "connectors/target.h"
#include "spark/types.h"
#include "sql/guard.h"

const Sql *db_contract_value(Arena *a, const Column *declared, const Sql *value, const Shape *from,
                             const char *native) {
    const Shape *to = shape_of_type(a, &declared->type);
    Refusal misfit = {
        E_BAD_VALUE,
        text_format(a,
                    "column \"%s\" is %s, and has a value that the declared %s cannot hold exactly",
                    declared->name, native, to->text),
        text_format(a, "declare it as %s, and convert it in SQL",
                    type_parse_declared(a, from->text, &(Type){0}) ? from->text : "varchar")};
    if (value->dialect == SQL_SPARK) return spark_convert(a, value, from, to, &misfit);
    const Sql *converted = shape_convert(a, value, from, to),
              *fits = shape_fits(a, value, from, to);
    return fits ? guard_sql(a, fits, converted, misfit.code, misfit.message, misfit.hint)
                : converted;
}

Err *db_contract_lacks(const Column *declared, TextList present) {
    return suggest_hint(err_new(E_CONTRACT_DRIFT, NO_LOC,
                                "there is no column \"%s\", which `columns` declares",
                                declared->name),
                        declared->name, present);
}

Err *db_hold_to_contract(const LinkEnv *env, const ReadSpec *spec, const Sql **query) {
    Arena *a = env->arena;
    if (!spec->config->columns.len) return NULL;
    Input input;
    TRY(input_describe(env, *query, &input));
    TextList names = input_names(a, &input);
    Sql *list = SQL_OF(a, "");
    FOR_EACH (declared, spec->config->columns) {
        ptrdiff_t index = names_match(names, declared->name);
        if (index < 0) return db_contract_lacks(declared, names);
        const InputColumn *found = &input.columns.items[index];
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}",
            sql_part(
                db_contract_value(a, declared, found->value, found->shape, found->shape->text)),
            sql_ident(declared->name));
    }
    *query = SQL_OF(a, "SELECT {} FROM {}", sql_part(list), sql_part(input.from));
    return NULL;
}
