/* connectors/files/parquet/plan.h: how groups of files make one relation. Private to this folder.
 */
#pragma once

#include "connectors/files/parquet/parquet.h"

/* A column that a group offers, from its files or from their folders. */
typedef struct {
    const char *name;
    const Shape *shape;
    const Sql *value;
} Offer;

typedef struct {
    const ParquetGroup *group;
    const Sql *scan;   /* NULL if the read wants none of the group's files */
    VEC(Offer) offers; /* the files' columns, then the folders that are not among them */
} Branch;

/* A column of the relation. */
typedef struct {
    const char *name;
    const Shape *shape;
    const char *first_key; /* a file that has it */
    bool as_text, redact;
} Target;

/* The `name=value` folders of one name. */
typedef struct {
    const char *name;
    TextList values; /* one for each file */
    TypeKind type;
} FolderColumn;

typedef struct {
    const FileSet *files;
    Arena *arena;
    VEC(FolderColumn *) folders;
    VEC(Branch) branches;
    VEC(Target *) targets;
    bool is_checked_by_cluster; /* so DuckDB need not try the conversions */
} Plan;

static inline const char *branch_first_key(const Plan *plan, const Branch *branch) {
    return plan->files->objects.items[branch->group->first].key;
}

/* What a branch's scan calls the files' columns. */
TextList parquet_aliases(Arena *a, const ParquetGroup *group);

bool parquet_is_wanted(const Plan *plan, const char *name);
const Sql *parquet_wanted_rows(const Plan *plan, const Branch *branch);

/* Ignores case; and outer spaces under a contract, unless a name matches with them. */
const Offer *parquet_find_offer(const Plan *plan, const Branch *branch, const char *name);

/* values.c */
MUST_USE Err *parquet_check_columns(const Plan *plan);

/* shared.c: fills `out->shared`, or `out->obstacle`. */
void parquet_share(const Plan *plan, Relation *out);
