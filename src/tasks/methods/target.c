/* tasks/methods/target.c: from a write method's arguments to what it writes to. */
#include "tasks/methods/target.h"

#include "base/suggest.h"
#include "tasks/order.h"

static const char *const varying[] = {"data", "where", "sql", "params", NULL};

static bool varies(Str key) {
    for (const char *const *name = varying; *name; name++)
        if (str_eq_short(key, str_of(*name))) return true;
    return false;
}

/* With null for each member that changes from row to row. */
static Value steady_part(Arena *a, Value args) {
    Member *members = arena_copy(a, args.members, args.len * sizeof *members);
    for (size_t i = 0; i < args.len; i++)
        if (varies(members[i].key)) members[i].value = (Value){V_NULL};
    args.members = members;
    return args;
}

bool target_is_for(const WriteTarget *target, const Place *place, Method method, Value args) {
    if (target->place != place || target->method != method || target->args.len != args.len)
        return false;
    for (size_t i = 0; i < args.len; i++) {
        const Member *held = &target->args.members[i], *given = &args.members[i];
        if (!str_eq_short(held->key, given->key)) return false;
        if (held->value.kind == V_NULL && varies(held->key)) continue;
        if (!value_equal(held->value, given->value)) return false;
    }
    return true;
}

Str target_identity(Arena *a, const Place *place, Method method, Value args) {
    Buf text = buf_new(a);
    buf_format(&text, "%s %s ", place->connection.name, method_names[method]);
    order_key(&text, steady_part(a, args));
    return buf_str(&text);
}

Str table_bare_name(const char *table) {
    const char *dot = strrchr(table, '.'), *bare = dot ? dot + 1 : table;
    bare += *bare == '"';
    return (Str){bare, strcspn(bare, "\"")};
}

Err *args_resource(Arena *a, Value args, const char **out) {
    Value resource = value_get(args, "resource"), table = value_get(args, "table");
    *out = value_text(a, resource.kind == V_UNDEFINED ? table : resource);
    if (resource.kind && !value_is_nothing(table) && !value_equal(resource, table))
        return err_hint(err_new(E_STEP, NO_LOC, "\"resource\" and \"table\" differ"),
                        "they mean the same, so give only one");
    if (*out && **out) return NULL;
    *out = "";
    return err_hint(err_new(E_STEP, NO_LOC, "there is no \"resource\" or \"table\""),
                    "give its name, as a text");
}

Err *args_mend_hint(Err *err, const Doc *options, const char *const *own) {
    AUTO(Arena) a = {0};
    Str listing = STR("use one of: ");
    if (!err || !strstr(err->message, " has no ")) return err;
    FOR_EACH (entry, options->entries) {
        const char *named = text_format(&a, " option %s", str_quote(&a, str_of(entry->key)));
        if (!strstr(err->message, named)) continue;
        if (suggest_nearest(entry->key, text_list_of(own)))
            return suggest_hint(err, entry->key, text_list_of(own));
        if (!err->hint || !str_starts_with(str_of(err->hint), listing)) return err;
        return err_hint(err, "%s%s, %s", listing.ptr, text_list_join(&a, text_list_of(own), ", "),
                        text_dup(&a, err->hint + listing.len));
    }
    return err;
}

static Err *set_strategy(Arena *a, const WriteTarget *target, Doc *options) {
    Loc at = target->at;
    bool merges = target->method == METHOD_UPSERT;
    if (doc_find(options, "strategy") || doc_find(options, "keys"))
        return err_hint(err_new(E_STEP, NO_LOC, "%s takes no \"strategy\" or \"keys\"",
                                method_names[target->method]),
                        "use `upsert` with \"conflict_columns\" to merge");
    doc_put(a, options, "strategy", at, doc_new_text(a, merges ? "merge" : "append", at));
    if (!merges) return NULL;
    Value keys = value_get(target->args, "conflict_columns");
    if (keys.kind == V_STRING)
        keys = value_of_items((Values){arena_copy(a, &keys, sizeof keys), 1});
    doc_put(a, options, "keys", at, doc_from_value(a, keys, at));
    if (value_count(keys)) return NULL;
    return err_hint(err_new(E_STEP, NO_LOC, "upsert needs \"conflict_columns\""),
                    "list the columns that identify a row, as in [\"id\"]");
}

Err *target_make(Arena *a, const Place *place, Method method, Value args, Loc at,
                 WriteTarget *out) {
    *out = (WriteTarget){place, method, .args = value_copy(a, steady_part(a, args)), at};
    Doc *options = place_options_of(a, out->args, method_args[method], at);
    if (method == METHOD_EXECUTE) {
        if (!options->entries.len) return NULL;
        const char *key = options->entries.items[0].key;
        return suggest_hint(
            err_new(E_STEP, NO_LOC, "execute has no argument %s", str_quote(a, str_of(key))), key,
            text_list_of(method_args[method]));
    }
    TRY(args_resource(a, out->args, &out->table));
    out->bare_table = table_bare_name(out->table);
    if (method != METHOD_WRITE) TRY(set_strategy(a, out, options));
    return args_mend_hint(place_write_spec(a, place, out->table, options, &out->spec), options,
                          method_args[method]);
}
