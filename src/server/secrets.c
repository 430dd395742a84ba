#include "server/secrets.h"

#include "base/secret.h"

Value secrets_mask(Arena *a, Value value, TextList names, Values *found) {
    Values items = {0};
    for (size_t i = 0; i < value_count(value); i++)
        PUSH(a, items, secrets_mask(a, value.items[i], (TextList){0}, found));
    if (items.len) return value_of_items(items);
    if (value.kind != V_OBJECT || !value.len) return value;
    Member *members = arena_copy(a, value.members, value.len * sizeof *members);
    for (Member *member = members; member < members + value.len; member++) {
        const char *name = str_dup(a, member->key);
        bool is_secret = member->value.kind != V_NULL &&
                         (text_list_has(names, name) || secret_guess(name) == SECRECY_CERTAIN);
        if (is_secret && found) PUSH(a, *found, member->value);
        member->value = is_secret ? value_of_text(SECRET_MASK)
                                  : secrets_mask(a, member->value, (TextList){0}, found);
    }
    return (Value){V_OBJECT, .len = value.len, .members = members};
}

void secrets_register(Arena *a, Value secret, TextList *texts) {
    for (size_t i = 0; i < value_count(secret); i++) secrets_register(a, secret.items[i], texts);
    for (size_t i = 0; secret.kind == V_OBJECT && i < secret.len; i++)
        secrets_register(a, secret.members[i].value, texts);
    if (!value_str(secret).len) return;
    FOR_EACH (known, *texts)
        if (str_eq(str_of(*known), value_str(secret))) return;
    const char *text = str_dup(a, value_str(secret));
    PUSH(a, *texts, text);
    secret_register(text, "***");
}
