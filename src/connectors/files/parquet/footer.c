#include "connectors/files/parquet/footer.h"

#include "connectors/files/parquet/numbers.h"
#include "connectors/files/parquet/thrift.h"

#include <endian.h>

typedef struct {
    size_t leaf;  /* its place among a row group's columns */
    size_t width; /* of a value, in bytes */
    Cursor unit;  /* what a stored 1 stands for */
    bool is_required, is_unsigned;
} CursorColumn;

static Cursor time_unit(int64_t nanoseconds) {
    return (Cursor){nanoseconds, .type = CURSOR_TIMESTAMP, .is_set = true};
}

static Cursor unit_of(Thrift element, int64_t converted) {
    Thrift logical = thrift_field(element, ELEMENT_LOGICAL);
    Thrift unit = thrift_field(thrift_field(logical, LOGICAL_TIMESTAMP), TIMESTAMP_UNIT);
    if (thrift_field(unit, UNIT_NANOS).type) return time_unit(1);
    if (thrift_field(unit, UNIT_MICROS).type) return time_unit(1000);
    if (thrift_field(unit, UNIT_MILLIS).type || converted == AS_MILLIS) return time_unit(1000000);
    if (converted == AS_MICROS) return time_unit(1000);
    if (converted == AS_DATE) return time_unit(INT64_C(86400000000000));
    int64_t scale = thrift_int(thrift_field(element, ELEMENT_SCALE), -1);
    if (converted == AS_DECIMAL && scale >= 0 && scale <= 18)
        return (Cursor){1, (int)scale, CURSOR_DECIMAL, true};
    bool is_integer =
        converted == AS_STORED ? !logical.type : converted >= AS_UINT8 && converted <= AS_INT64;
    return (Cursor){1, .type = CURSOR_BIGINT, .is_set = is_integer};
}

static bool describe_column(Thrift element, CursorColumn *out) {
    int64_t physical = thrift_int(thrift_field(element, ELEMENT_TYPE), -1);
    int64_t repetition = thrift_int(thrift_field(element, ELEMENT_REPETITION), -1);
    int64_t converted = thrift_int(thrift_field(element, ELEMENT_CONVERTED), AS_STORED);
    out->width = physical == PHYSICAL_INT32 ? sizeof(int32_t) : sizeof(int64_t);
    out->unit = unit_of(element, converted);
    out->is_required = repetition == REQUIRED;
    out->is_unsigned = converted >= AS_UINT8 && converted <= AS_UINT64;
    return out->unit.is_set && (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) &&
           (repetition == REQUIRED || repetition == OPTIONAL);
}

/* The schema is a tree in preorder, whose first element is the root. */
static bool find_column(Thrift schema, const char *name, CursorColumn *out) {
    ThriftItems elements = thrift_items(schema);
    thrift_next(&elements);
    uint64_t inside = 0; /* elements that are still to come below the current column */
    for (out->leaf = 0; elements.count;) {
        Thrift element = thrift_next(&elements);
        uint64_t children = (uint64_t)thrift_int(thrift_field(element, ELEMENT_CHILDREN), 0);
        if (children > elements.count) return false;
        if (inside) inside--;
        else if (str_eq_nocase(thrift_binary(thrift_field(element, ELEMENT_NAME)), str_of(name)))
            return !children && describe_column(element, out);
        if (!children && !thrift_field(element, ELEMENT_TYPE).type) return false;
        inside += children;
        out->leaf += !children;
    }
    return false;
}

/* Writers have ordered unsigned values in both ways, which agree while the top bit is clear. */
static Cursor extreme_of(const CursorColumn *column, Thrift stats, int id, int old_id) {
    Str bytes = thrift_binary(thrift_field(stats, id));
    if (!bytes.len) bytes = thrift_binary(thrift_field(stats, old_id));
    if (!bytes.ptr || bytes.len != column->width) return (Cursor){0};
    uint64_t stored = 0;
    memcpy(&stored, bytes.ptr, bytes.len);
    stored = le64toh(stored);
    int64_t value = bytes.len == sizeof(int32_t) ? (int32_t)stored : (int64_t)stored;
    Cursor extreme = column->unit;
    extreme.units *= value;
    extreme.is_set = value >= 0 || !column->is_unsigned;
    return extreme;
}

static bool misses_range(const CursorColumn *column, Thrift stats, CursorRange range) {
    Cursor least = extreme_of(column, stats, STATS_MIN, STATS_OLD_MIN);
    Cursor most = extreme_of(column, stats, STATS_MAX, STATS_OLD_MAX);
    if (!least.is_set || !most.is_set || least.units > most.units) return false;
    if (column->unit.type == CURSOR_TIMESTAMP && column->unit.units == 1) {
        least.units -= 999; /* DuckDB may read nanoseconds to the microsecond */
        most.units += 999;
    }
    return (range.low.is_set && cursor_compare(most, range.low) < !range.includes_low) ||
           (range.high.is_set && cursor_compare(range.high, least) < !range.includes_high);
}

static Thrift statistics_of(Thrift row_group, size_t leaf) {
    ThriftItems chunks = thrift_items(thrift_field(row_group, GROUP_COLUMNS));
    for (size_t i = 0; i < leaf; i++) thrift_next(&chunks);
    return thrift_field(thrift_field(thrift_next(&chunks), CHUNK_METADATA), METADATA_STATISTICS);
}

Footer footer_parse(Str bytes, const char *cursor, CursorRange range) {
    Thrift file = thrift_struct(bytes), schema = thrift_field(file, FILE_SCHEMA);
    Footer unknown = {schema.bytes}, known = {schema.bytes, true, true};
    Cursor bound = range.low.is_set ? range.low : range.high;
    CursorColumn column;
    if (!cursor || !bound.is_set || !find_column(schema, cursor, &column) ||
        cursor_type_is_time(bound.type) != cursor_type_is_time(column.unit.type))
        return unknown;
    ThriftItems groups = thrift_items(thrift_field(file, FILE_ROW_GROUPS));
    if (!groups.rest.ptr) return unknown;
    while (groups.count) {
        Thrift stats = statistics_of(thrift_next(&groups), column.leaf);
        if (!column.is_required && thrift_int(thrift_field(stats, STATS_NULL_COUNT), -1))
            return unknown;
        known.misses_range = known.misses_range && misses_range(&column, stats, range);
    }
    return known;
}

Calendar footer_calendar(Str bytes) {
    Calendar calendar = CALENDAR_PROLEPTIC;
    for (ThriftItems marks = thrift_items(thrift_field(thrift_struct(bytes), FILE_MARKS));
         marks.count;) {
        Thrift mark = thrift_next(&marks);
        calendar_note_mark(thrift_binary(thrift_field(mark, MARK_KEY)),
                           thrift_binary(thrift_field(mark, MARK_VALUE)), &calendar);
    }
    return calendar;
}
