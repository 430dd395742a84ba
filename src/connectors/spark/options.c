#include "connectors/spark/options.h"

#include "base/secret.h"
#include "config/written_secrets.h"

const Option spark_options[] = {
    {FIELD(SparkConfig, url), .required = true,
     .doc = "The Spark Connect server, as `sc://host:15002`. Parameters follow a slash: "
            "`sc://host:443/;use_ssl=true;token=${SPARK_TOKEN}`."},
    {FIELD_NAMED(BucketConfig, root, "work_dir"), .required = true,
     .doc =
         "Storage that pz and every machine of the cluster see under one name: a folder, "
         "absolute or relative to the project, or an `s3://`, `gs://`, `az://` or `abfss://` URL."},
    {FIELD(SparkConfig, conf), .doc = "Spark settings for pz's sessions, by their names."},
    {FIELD(SparkConfig, connect_timeout), .fallback = "30s", .min = 1,
     .doc = "How long the server may take to accept a connection."},
    PLACE_LOGIN_OPTIONS,
    {0},
};

typedef struct {
    SparkSetting setting;
    const char *why_fixed; /* NULL if `conf` may change it */
} Preset;

#define EXACT_DATES "dates before 1582 would shift"
#define EXACT_TEXT "texts in pz's SQL would change"

static const Preset presets[] = {
    {{"spark.sql.session.timeZone", "UTC"}, "times without a zone are UTC in all of pz"},
    {{"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"}, "times would lose their zone"},
    {{"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"}, EXACT_DATES},
    {{"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"}, EXACT_DATES},
    {{"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"}, EXACT_DATES},
    {{"spark.sql.parquet.writeLegacyFormat", "false"}, "not every reader takes such files"},
    {{"spark.sql.files.ignoreMissingFiles", "false"}, "rows would be lost in silence"},
    {{"spark.sql.files.ignoreCorruptFiles", "false"}, "rows would be lost in silence"},
    {{"spark.sql.files.maxRecordsPerFile", "0"}, "pz decides which rows share a file"},
    {{"spark.sql.variable.substitute", "false"}, EXACT_TEXT},
    {{"spark.sql.parser.escapedStringLiterals", "false"}, EXACT_TEXT},
    {{"spark.sql.parser.quotedRegexColumnNames", "false"}, "names in pz's SQL would be patterns"},
    {{"spark.sql.caseSensitive", "false"}, "names ignore case in all of pz"},
    {{"spark.sql.timestampType", "TIMESTAMP_LTZ"}, "times would lose their zone"},
    {{"spark.sql.ansi.enabled", "true"}},
};

/* A session that is made for one node must not spend a job on listing a few files. */
static const SparkSetting listing = {"spark.sql.sources.parallelPartitionDiscovery.threshold",
                                     "1000"};

static void put_setting(Arena *a, SparkSettings *settings, SparkSetting setting) {
    FOR_EACH (known, *settings)
        if (text_eq(known->key, setting.key)) {
            *known = setting;
            return;
        }
    PUSH(a, *settings, setting);
}

/* Spark drops this prefix only as it starts. In a session it would hide the setting from Hadoop. */
static const char *session_key(const char *key) {
    Str prefix = STR("spark.hadoop.");
    return str_starts_with(str_of(key), prefix) ? key + prefix.len : key;
}

static Err *check_setting(const DocEntry *entry) {
    if (!doc_is_scalar(entry->value))
        return err_hint(
            err_new(E_OPTION, entry->key_at, "the setting \"%s\" has no plain value", entry->key),
            "write its whole name, as in spark.sql.shuffle.partitions: 400");
    for (const Preset *preset = presets; preset < presets + COUNT_OF(presets); preset++)
        if (preset->why_fixed && text_eq(preset->setting.key, session_key(entry->key)) &&
            !text_eq_nocase(preset->setting.value, entry->value->text))
            return err_hint(err_new(E_OPTION, entry->key_at, "\"%s\" must stay %s: %s", entry->key,
                                    preset->setting.value, preset->why_fixed),
                            "remove it from `conf`");
    return NULL;
}

static void gather_settings(Arena *a, Diag *diag, SparkConfig *config) {
    for (size_t i = 0; i < COUNT_OF(presets); i++) PUSH(a, config->settings, presets[i].setting);
    if (!strstr(config->storage.root, "://")) PUSH(a, config->settings, listing);
    if (doc_is_null(config->conf)) return;
    if (config->conf->kind != DOC_MAP) {
        err_hint(diag_error(diag, E_OPTION, config->conf->at, "\"conf\" is not a map"),
                 "write each setting as in spark.sql.shuffle.partitions: 400");
        return;
    }
    FOR_EACH (entry, config->conf->entries) {
        if (!diag_check(diag, check_setting(entry))) continue;
        const char *value = entry->value->text;
        bool is_switch = text_eq_nocase(value, "true") || text_eq_nocase(value, "false");
        if (!is_switch && setting_names_secret(entry->key)) secret_register(value, "***");
        put_setting(a, &config->settings, (SparkSetting){session_key(entry->key), value});
    }
}

static Loc place_of(const Doc *block, const char *key, Loc fallback) {
    const DocEntry *entry = doc_find(block, key);
    return entry ? entry->key_at : fallback;
}

static Err *check_work_dir(const BucketConfig *storage) {
    Err *err = place_check(storage, NULL);
    if (err && err->code != E_UNAVAILABLE) err->code = E_OPTION;
    return err_prefix(err, "\"work_dir\"");
}

void spark_check_connection(Arena *a, Diag *diag, const Doc *block, Loc at, void *connection) {
    SparkConfig *config = connection;
    diag_check(diag, err_at(spark_address_parse(a, config->url, &config->address),
                            place_of(block, "url", at)));
    diag_check(diag, err_at(check_work_dir(&config->storage), place_of(block, "work_dir", at)));
    gather_settings(a, diag, config);
}
