/* config/contract.c: the `columns` of a read. */
#include "config/contract.h"

#include "base/map.h"
#include "base/suggest.h"
#include "config/block.h"

typedef struct {
    const char *type, *pointer;
    bool redact;
} LongForm;

static const Option long_form_options[] = {
    {FIELD(LongForm, type), .required = true, .doc = "The column's type."},
    {FIELD(LongForm, redact), .fallback = "false", .doc = "Hides the values in `pz preview`."},
    {FIELD(LongForm, pointer), .doc = "Where a nested record has the value."},
    {0},
};

static bool decode_type(Arena *a, Diag *diag, const char *owner, const Doc *doc, Type *out) {
    const char *text = doc->text;
    if (type_parse_declared(a, text, out)) return true;
    Err *err = diag_error(diag, E_COLUMN_TYPE, doc->at, "%s has the unknown type %s", owner,
                          doc_describe(a, doc));
    const char *name = text_lower(a, str_dup(a, (Str){text, strcspn(text, "([")}));
    if (strchr(text, '(') && !strchr(text, ')'))
        err_hint(err, "close the bracket; inside { }, put quotes around a type with a comma");
    else if (text_eq(name, "decimal") || text_eq(name, "numeric"))
        err_hint(err, "write decimal(p,s), with p from 1 to %d and s at most p",
                 DECIMAL_MAX_DIGITS);
    else if (text_eq(name, "struct") || text_eq(name, "map"))
        err_hint(err, "write struct(name type, ...) or map(varchar, type)");
    else if (text_eq(name, "enum")) err_hint(err, "write enum('a', 'b'), with each label once");
    else suggest_hint(err, name, type_names(a));
    return false;
}

static bool decode_column(Arena *a, Diag *diag, const char *owner, const DocEntry *entry,
                          Column *out) {
    const Doc *type = entry->value;
    if (type->kind == DOC_MAP) {
        LongForm form = {0};
        OptionScope scope = {.owner = owner, .noun = "key", .code = E_CONFIG};
        option_decode(a, diag, &scope, long_form_options, type, &form, NULL);
        if (!form.type) return false;
        out->redact = form.redact;
        out->pointer = form.pointer;
        type = doc_get(type, "type");
    }
    if (doc_is_scalar(type)) return decode_type(a, diag, owner, type, &out->type);
    err_hint(diag_error(diag, E_CONFIG, entry->key_at, "%s needs a type, not %s", owner,
                        doc_describe(a, type)),
             "give one such as varchar, bigint or date");
    return false;
}

static bool check_name(Diag *diag, const char *owner, const char *name, const Map *seen, Loc at) {
    bool repeated = map_get(seen, str_of(name));
    if (!*name)
        err_hint(diag_error(diag, E_CONFIG, at, "%s has no name", owner), "name it or remove it");
    else if (repeated)
        err_hint(diag_error(diag, E_CONFIG, at, "%s is declared twice", owner),
                 "keep one: column names ignore case and outer spaces");
    return *name && !repeated;
}

Columns contract_decode(Arena *a, Diag *diag, const char *label, const Doc *block) {
    Columns columns = {0};
    if (!block_expect(diag, E_CONFIG, text_format(a, "%s: \"columns\"", label), block, DOC_MAP,
                      "give each column's name and type, as in {id: bigint}"))
        return columns;
    if (!block->entries.len)
        err_hint(diag_error(diag, E_CONFIG, block->at, "%s: \"columns\" is empty", label),
                 "declare a column, or remove \"columns\" to have the types inferred");
    Map seen = {.ignore_case = true};
    FOR_EACH (entry, block->entries) {
        Str name = str_trim(str_of(entry->key));
        Column column = {.name = str_dup(a, name)};
        const char *owner = text_format(a, "column %s of %s", str_quote(a, name), label);
        bool named = check_name(diag, owner, column.name, &seen, entry->key_at);
        map_put(a, &seen, name, entry);
        if (decode_column(a, diag, owner, entry, &column) && named) PUSH(a, columns, column);
    }
    return columns;
}
