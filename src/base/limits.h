/* base/limits.h: the sizes past which input is refused. docs/limits.md lists them. */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define LIMIT_PROJECT_FILE_BYTES (16 * MIB)
#define LIMIT_RENDERED_SQL_BYTES (64 * MIB)
#define LIMIT_RECORD_BYTES (256 * MIB)
#define LIMIT_HEADER_BYTES (16 * MIB)
#define LIMIT_SHEET_CELL_BYTES (16 * MIB)
#define LIMIT_COLUMNS 20000
#define LIMIT_PARTITIONS 1000000
#define LIMIT_NESTING 1000
#define LIMIT_ARROW_NESTING 64
#define LIMIT_ARROW_FIELDS 20000
#define LIMIT_ARROW_METADATA_BYTES (16 * MIB)
#define LIMIT_ARROW_BATCH_BYTES (2048 * MIB) /* as sent; uncompressed; and of all dictionaries */
#define LIMIT_ARROW_FREE_BYTES (256 * MIB)   /* what the rows of any stream may expand to, */
#define LIMIT_ARROW_EXPANSION 65536          /* and how much more for each byte of it */
#define LIMIT_YAML_NODES 1000000
#define LIMIT_LOOP_TURNS 1000000
#define LIMIT_TEMPLATE_STEPS 100000000
#define LIMIT_TEMPLATE_MEMORY_BYTES (256 * MIB)
