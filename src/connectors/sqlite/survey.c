/* connectors/sqlite/survey.c: finds for each column a type that holds all its values.
 *
 * Any column may hold any value. Each has a list of candidates, from the declared type to a blob,
 * and moves down it at a value that does not fit. The rows before that value were tried only on an
 * earlier candidate, so the column is then surveyed again. */
#include "connectors/sqlite/lite.h"

#include "base/json.h"
#include "connectors/db/scalars.h"
#include "convert/moment.h"
#include "convert/number.h"

enum { USUAL_SCALE = 9 };

typedef struct {
    DbColumn *column;
    VEC(Type) candidates;
    size_t choice;
    bool reads_numerals; /* text may be a number */
    bool has_value, needs_pass;
} Survey;

typedef VEC(Survey) Surveys;

static void offer(Arena *a, Survey *s, TypeKind kind) {
    PUSH(a, s->candidates, (Type){kind});
}

static void offer_decimal(Arena *a, Survey *s, int scale) {
    PUSH(a, s->candidates, (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, scale});
}

/* Dates and decimals are often kept in TEXT columns, and a cursor must order them by value. */
static void offer_cursor_types(Arena *a, Survey *s) {
    for (TypeKind kind = TYPE_DATE; kind <= TYPE_TIMESTAMPTZ; kind++) offer(a, s, kind);
    offer(a, s, TYPE_BIGINT);
    offer_decimal(a, s, USUAL_SCALE);
    s->reads_numerals = true;
}

static void offer_declared_types(Arena *a, Survey *s) {
    Type declared = s->column->type;
    PUSH(a, s->candidates, declared);
    if (type_is_moment(declared.kind))
        for (TypeKind kind = declared.kind + 1; kind <= TYPE_TIMESTAMPTZ; kind++) offer(a, s, kind);
    if (declared.kind != TYPE_DECIMAL) return;
    offer_decimal(a, s, declared.scale);
    if (declared.scale < USUAL_SCALE) offer_decimal(a, s, USUAL_SCALE);
    s->reads_numerals = true;
}

static Survey survey_of(Arena *a, DbColumn *column) {
    Survey s = {column, .needs_pass = true};
    bool is_spelled = column->keeps_spelling && type_is_moment(column->type.kind);
    if (is_spelled) column->detail |= LITE_UNTYPED;
    column->is_cursor &= !column->keeps_spelling;
    bool is_untyped = column->detail & LITE_UNTYPED;
    if (column->is_cursor && (is_untyped || column->type.kind == TYPE_VARCHAR))
        offer_cursor_types(a, &s);
    else if (!is_spelled && (!is_untyped || column->code != AFFINITY_NONE))
        offer_declared_types(a, &s);
    if (column->code != AFFINITY_TEXT) {
        offer(a, &s, TYPE_BIGINT);
        offer(a, &s, TYPE_DOUBLE);
    }
    offer(a, &s, TYPE_VARCHAR);
    offer(a, &s, TYPE_BLOB);
    return s;
}

static bool is_json(Str text) {
    AUTO(Arena) a = {0};
    Value parsed;
    return str_valid_utf8_len(text) == text.len && str_skip_bom(text).len == text.len &&
           json_try_parse(&a, text, &parsed);
}

/* A contract reads more spellings than a survey may: it is the user's word. */
static bool text_may_be(const Survey *s, TypeKind kind, Str text) {
    Numeral n;
    Moment m;
    if (str_trim(text).len < text.len) return false;
    if (type_is_number(kind))
        return numeral_parse(text, PLAIN_NUMBERS, &n) &&
               (kind >= TYPE_FLOAT ? str_eq(text, STR("NaN"))
                                   : s->reads_numerals && !n.may_be_a_code);
    if (kind == TYPE_UUID) return text.len == 36;
    if (kind == TYPE_DATE) return s->column->type.kind == TYPE_DATE || text.len <= 10;
    return kind != TYPE_TIMESTAMP || !moment_parse_iso(text, &m) || !m.has_zone;
}

static bool blob_may_be(const Survey *s, TypeKind kind, Str bytes) {
    if (kind == TYPE_VARCHAR)
        return s->column->code == AFFINITY_TEXT && str_valid_utf8_len(bytes) == bytes.len;
    return s->column->detail & LITE_WIDE && kind == s->column->type.kind;
}

static bool fits(const Survey *s, sqlite3_value *value, int storage) {
    const Type *type = &s->candidates.items[s->choice];
    TypeKind kind = type->kind;
    if (kind == TYPE_BLOB) return storage == SQLITE_BLOB || s->choice + 1 == s->candidates.len;
    if (storage == SQLITE_BLOB && !blob_may_be(s, kind, lite_bytes(value))) return false;
    if (kind == TYPE_VARCHAR) return true; /* text that is not UTF-8 fails the read */
    if (kind == TYPE_JSON) return storage != SQLITE_TEXT || is_json(lite_bytes(value));
    if (storage == SQLITE_TEXT && !text_may_be(s, kind, lite_bytes(value))) return false;
    if (storage == SQLITE_FLOAT && kind == TYPE_FLOAT)
        return (float)sq.sqlite3_value_double(value) == sq.sqlite3_value_double(value);
    if (storage == SQLITE_FLOAT && type_is_number(kind) && kind < TYPE_DECIMAL) return false;
    __int128 slot;
    return lite_put_value(value, &(Vector){type, .data = &slot}, 0);
}

static void take_value(Survey *s, sqlite3_value *value) {
    int storage = sq.sqlite3_value_type(value);
    if (storage == SQLITE_NULL) return;
    for (; !fits(s, value, storage); s->choice++) s->needs_pass |= s->has_value;
    s->has_value = true;
}

/* Over the columns that need it. `*was_needed` is false if there is none. */
static Err *pass(Arena *a, Db *db, const Sql *from, Surveys surveys, bool *was_needed) {
    VEC(Survey *) open = {0};
    TextList names = {0};
    FOR_EACH (s, surveys) {
        if (!s->needs_pass) continue;
        s->needs_pass = s->has_value = false;
        PUSH(a, open, s);
        PUSH(a, names, s->column->name);
    }
    *was_needed = open.len > 0;
    if (!open.len) return NULL;
    AUTO(LiteStatement) statement = NULL;
    TRY(lite_prepare(db, LITE_SQL(a, "SELECT {} {}", sql_idents(names), sql_part(from)),
                     &statement));
    for (bool has_row;;) {
        TRY(lite_step(db, statement, &has_row));
        if (!has_row) return NULL;
        for (size_t i = 0; i < open.len; i++)
            take_value(open.items[i], sq.sqlite3_column_value(statement, (int)i));
    }
}

static void conclude(Arena *a, Db *db, const Survey *s) {
    DbColumn *column = s->column;
    Type found = s->candidates.items[s->choice];
    bool is_declared = !(column->detail & LITE_UNTYPED) &&
                       !(column->is_cursor && column->type.kind == TYPE_VARCHAR);
    if (is_declared && s->choice)
        diag_note(db->env->notices,
                  "%s: column \"%s\" is declared %s, but only %s holds all its values",
                  ((const LiteConfig *)db->config)->path, column->name, column->native,
                  type_text(a, &found));
    if (s->has_value) column->type = found;
    else if (column->is_cursor && !is_declared) column->type = (Type){TYPE_TIMESTAMP};
}

Err *lite_refine_columns(Arena *a, Db *db, const Sql *from, Columns contract, DbColumns columns) {
    Surveys surveys = {0};
    FOR_EACH (column, columns) {
        const Column *declared = columns_find(contract, column->name);
        if (!contract.len) PUSH(a, surveys, survey_of(a, column));
        else if (!declared) column->type = (Type){TYPE_BLOB}; /* dropped, so it must not fail */
        else if (declared->type.kind > TYPE_BLOB || declared->type.kind == TYPE_JSON)
            column->type = (Type){TYPE_VARCHAR};
        else column->type = declared->type;
    }
    for (bool was_needed = true; was_needed;) TRY(pass(a, db, from, surveys, &was_needed));
    FOR_EACH (s, surveys) conclude(a, db, s);
    return NULL;
}
