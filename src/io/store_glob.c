/* io/store_glob.c: the files of any Store that match a pattern. */
#include "io/fs.h"
#include "io/store.h"

#include <fnmatch.h>
#include <locale.h>

static TextList split(Arena *a, const char *path) {
    TextList parts = {0};
    char *rest = text_dup(a, path);
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part) PUSH(a, parts, part);
    return parts;
}

static TextList tail(TextList parts) {
    return (TextList){.items = parts.items + 1, .len = parts.len - 1};
}

/* A name such as `Q1 [final]` matches itself. */
static bool name_matches(const char *pattern, const char *name) {
    return text_eq(pattern, name) || fnmatch(pattern, name, FNM_PERIOD | FNM_NOESCAPE) == 0;
}

/* `first` is the current part of the pattern, and `rest` the parts after it. */
static bool parts_match(Arena *a, const char *first, TextList rest, TextList names) {
    if (!names.len) return false;
    if (text_eq(first, "**") && rest.len && parts_match(a, rest.items[0], tail(rest), names))
        return true;
    if (name_matches(first, names.items[0]) &&
        (rest.len ? parts_match(a, rest.items[0], tail(rest), tail(names)) : names.len == 1))
        return true;
    /* A `**` may take the end of this name and go on in the next. */
    const char *stars = strstr(first, "**");
    return stars && name_matches(str_dup(a, str_between(first, stars + 1)), names.items[0]) &&
           parts_match(a, stars, rest, tail(names));
}

bool store_key_matches(const char *pattern, const char *key) {
    AUTO(Arena) a = {0};
    TextList parts = split(&a, pattern);
    return parts.len && parts_match(&a, parts.items[0], tail(parts), split(&a, key));
}

/* What Office, editors and Windows leave beside a file. A backup would double its rows. */
static bool is_dropping(const char *key) {
    static const char *const patterns[] = {"~$*",       "*~",          "#*#",
                                           "Thumbs.db", "desktop.ini", "*:Zone.Identifier"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path_name(key), FNM_CASEFOLD) == 0) return true;
    return false;
}

bool store_key_is_data(const char *key) {
    AUTO(Arena) a = {0};
    TextList names = split(&a, key);
    FOR_EACH (name, names)
        if (**name == '.' || (**name == '_' && !strchr(*name, '='))) return false;
    return !is_dropping(key);
}

static Err *list_data_files(Arena *a, Store *store, const char *folder, StoreObjects *out) {
    StoreObjects all;
    TRY(store->ops->list(a, store, folder, 0, &all));
    FOR_EACH (object, all)
        if (store_key_is_data(object->key + strlen(folder))) PUSH(a, *out, *object);
    return NULL;
}

static Err *list_matches(Arena *a, Store *store, const char *pattern, StoreObjects *out) {
    const char *folder = store_glob_folder(a, pattern);
    TextList parts = split(a, pattern + strlen(folder));
    StoreObjects all;
    TRY(store->ops->list(a, store, folder, strstr(pattern, "**") ? 0 : (int)parts.len, &all));
    /* So that `?` is a character rather than a byte, whatever the user's locale. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    AUTO(Arena) scratch = {0};
    FOR_EACH (object, all) {
        TextList names = split(&scratch, object->key + strlen(folder));
        if (parts.len && parts_match(&scratch, parts.items[0], tail(parts), names) &&
            (!is_dropping(object->key) || is_dropping(pattern)))
            PUSH(a, *out, *object);
        arena_reset(&scratch);
    }
    uselocale(before);
    if (utf8) freelocale(utf8);
    return NULL;
}

const char *store_glob_folder(Arena *a, const char *pattern) {
    const char *folder = path_parent(a, str_dup(a, (Str){pattern, strcspn(pattern, "*?[")}));
    return text_eq(folder, ".") ? "" : folder;
}

Err *store_glob(Arena *a, Store *store, const char *pattern, StoreObjects *out) {
    *out = (StoreObjects){0};
    pattern = path_normalize(a, pattern);
    if (text_eq(pattern, ".")) return list_data_files(a, store, "", out);
    StoreObject exact;
    TRY(store->ops->stat(a, store, pattern, &exact));
    if (exact.key) {
        PUSH(a, *out, exact);
        return NULL;
    }
    TRY(list_data_files(a, store, pattern, out));
    return out->len || !strpbrk(pattern, "*?[") ? NULL : list_matches(a, store, pattern, out);
}
