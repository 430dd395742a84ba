#include "connectors/text_contract.h"

#include "connectors/files/format.h"
#include "connectors/files/options.h"

static void refuse_others(Diag *diag, const ReadSpec *spec, const char *more_advice) {
    AUTO(Arena) a = {0};
    FOR_EACH (column, spec->config->columns)
        if (!type_is_read_from_text(&column->type))
            err_hint(diag_error(diag, E_COLUMN_TYPE, spec->config->columns_block->at,
                                "%s: column \"%s\" is declared as %s, which is not read from text",
                                spec->label, column->name, type_text(&a, &column->type)),
                     "declare it as %s, and cast it in SQL%s",
                     type_is_nested(column->type.kind) ? "json" : "varchar", more_advice);
}

void text_contract_check(Diag *diag, const ReadSpec *spec) {
    refuse_others(diag, spec, "");
}

void text_contract_check_files(Diag *diag, const ReadSpec *spec, bool is_bucket) {
    const FileReadOptions *options = spec->options;
    const char *usual = is_bucket ? ".parquet" : ".csv";
    Format format = format_to_read(spec, options->path ? options->path : usual);
    if (format == FORMAT_PARQUET || format == FORMAT_AVRO) return;
    refuse_others(diag, spec,
                  format == FORMAT_UNKNOWN ? "; or, if the files are Parquet or Avro, set `format`"
                                           : "");
}
