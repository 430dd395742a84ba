#include "tasks/methods/draft.h"

#include "base/id.h"
#include "base/limits.h"

#include <fcntl.h>
#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

/* It is not kept open, as a pass may write to thousands of files. */
static Err *flush(Draft *draft) {
    Arena *a = &draft->arena;
    if (!draft->path)
        draft->path = text_format(a, "%s/items-%s.json", site_dir(draft->site), id_random(a, 8));
    AUTO(File) file = FILE_CLOSED;
    TRY(file_open(draft->path, O_WRONLY | O_CREAT | O_APPEND, &file));
    TRY(file_write(&file, buf_str(&draft->pending)));
    buf_truncate(&draft->pending, 0);
    return NULL;
}

static bool is_known(const Draft *draft, size_t place, Str key) {
    return (place < draft->keys.len && str_eq_short(str_of(draft->keys.items[place]), key)) ||
           map_get(&draft->known_keys, key);
}

Err *draft_add(Draft *draft, Value object) {
    Arena *a = draft->pending.arena = &draft->arena;
    for (size_t i = 0; i < object.len; i++) {
        Str key = object.members[i].key;
        if (is_known(draft, i, key)) continue;
        const char *name = str_dup(a, key);
        PUSH(a, draft->keys, name);
        map_put(a, &draft->known_keys, (Str){name, key.len}, name);
    }
    json_put_value(&(JsonWriter){&draft->pending}, NULL, object);
    buf_add_char(&draft->pending, '\n');
    draft->row_count++;
    return draft->pending.len < FLUSH_BYTES ? NULL : flush(draft);
}

static Err *twins_error(Str one, Str other) {
    return err_hint(err_new(E_STEP, NO_LOC, "\"%.*s\" and \"%.*s\" would be one column",
                            STR_ARG(one), STR_ARG(other)),
                    "rename one: column names ignore case and outer spaces");
}

static Err *trim_names(Arena *a, Value *row) {
    const Member *given = row->members;
    Member *members = NULL;
    for (size_t i = 0; i < row->len; i++) {
        Str key = str_trim(given[i].key);
        if (key.len == given[i].key.len) continue;
        for (size_t j = 0; j < row->len; j++)
            if (j != i && str_eq(key, str_trim(given[j].key)))
                return twins_error(given[j].key, given[i].key);
        if (!members) row->members = members = arena_copy(a, given, row->len * sizeof *members);
        members[i].key = key;
    }
    return NULL;
}

/* `fresh` has the names that the item's earlier rows bring. */
static Err *check_names(Arena *a, const Draft *draft, Value row, TextList *fresh) {
    for (size_t i = 0; i < row.len; i++) {
        Str key = row.members[i].key;
        if (is_known(draft, i, key) || (i < fresh->len && str_eq(key, str_of(fresh->items[i]))))
            continue;
        if (!key.len || memchr(key.ptr, '\0', key.len))
            return err_hint(err_new(E_STEP, NO_LOC, "a name in \"data\" is blank, or holds a NUL"),
                            "rename that member");
        const char *name = str_dup(a, key);
        if (text_list_has(*fresh, name)) continue;
        FOR_EACH (known, draft->keys)
            if (text_eq_nocase(*known, name)) return twins_error(str_of(*known), key);
        FOR_EACH (known, *fresh)
            if (text_eq_nocase(*known, name)) return twins_error(str_of(*known), key);
        PUSH(a, *fresh, name);
    }
    return NULL;
}

Err *draft_add_rows(Arena *scratch, Draft *draft, Values given) {
    Values rows = {arena_copy(scratch, given.items, given.len * sizeof(Value)), given.len};
    TextList fresh = {0};
    FOR_EACH (row, rows) {
        TRY(trim_names(scratch, row));
        TRY(check_names(scratch, draft, *row, &fresh));
    }
    FOR_EACH (row, rows) TRY(draft_add(draft, *row));
    return NULL;
}

Err *draft_open(Draft *draft, const char *type, Loc at, Fetched *out) {
    Arena *a = &draft->arena;
    Doc *contract = type ? doc_new(a, DOC_MAP, at) : NULL;
    if (type)
        FOR_EACH (key, draft->keys)
            PUSH(a, contract->entries, (DocEntry){*key, at, doc_new_text(a, type, at)});
    TRY(flush(draft));
    return fetch_open_scratch(draft->site, path_name(draft->path), contract, at, out);
}

/* A text format gets each value as the item spells it. */
static const char *type_for(const WriteTarget *target) {
    const Doc *options = target->spec.config->options, *format = doc_get(options, "format"),
              *escapes = doc_get(options, "escape_formulas");
    if (!format || (escapes && text_eq_nocase(escapes->text, "true"))) return NULL;
    if (text_eq(format->text, "json")) return "json";
    return text_eq(format->text, "csv") || text_eq(format->text, "tsv") ? "varchar" : NULL;
}

Err *draft_publish(Draft *draft, const WriteTarget *target, bool *may_have_committed) {
    const Connector *connector = place_connector(target->place);
    AUTO(Fetched) rows = {0};
    AUTO(TakenLine) line = NULL;
    int64_t count;
    if (!draft->row_count) return NULL;
    if (!draft->keys.len)
        return err_hint(
            err_new(E_STEP, NO_LOC, "%s would have no columns: every \"data\" is empty",
                    target->spec.label),
            "check the names in the expression, as JSONata leaves out what is undefined");
    TRY(draft_open(draft, type_for(target), target->at, &rows));
    TRY(line_take(draft->site, target->place, false, &line));
    rows.label = NULL;
    WriteSpec *spec = arena_copy(line_arena(line), &target->spec, sizeof *spec);
    spec->may_be_large = draft->row_count > MANY_ROWS;
    TRY(fetched_explain(&rows, connector->write(line->link.handle, spec, rows.query, &count)));
    TRY(relation_finish(&rows.relation));
    *may_have_committed = target->spec.config->strategy == STRATEGY_APPEND;
    return connector->commit(line->link.handle);
}

void Draft_cleanup(Draft *draft) {
    if (draft->path) unlink(draft->path);
    Arena_cleanup(&draft->arena);
    *draft = (Draft){0};
}
