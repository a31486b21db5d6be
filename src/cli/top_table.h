/* The bottom of the screen: workloads, CPUs, hot functions or regions over one step. */
#pragma once

#include "cli/top_quantity.h"

#define COLUMN_LIMIT 16
#define BY_NAME (-1)

enum table_id { TABLE_WORKLOADS, TABLE_CPUS, TABLE_FUNCTIONS, TABLE_REGIONS, TABLE_COUNT };

struct table_type {
    const char *key; /* for --table, and in JSON */
    const char *title;
    const char *heading;            /* of the names */
    const char *source;             /* the instance of hwperf.source.* that says why it is empty */
    const struct quantity *columns; /* the most wanted first */
};

extern const struct table_type table_types[TABLE_COUNT];

struct table_row {
    int number;
    const char *name;
    bool is_remainder; /* of a cgroup, beside those below it that have rows of their own */
    double values[COLUMN_LIMIT];
};

/* It lasts until the next step. */
struct table {
    const struct table_type *type;
    struct readings *readings;
    pmInDom domain;
    GArray *rows;            /* struct table_row; those that were idle are left out, but for CPUs */
    unsigned columns;        /* a bit for each that has a value in some row */
    struct profile *profile; /* that has the names of the rows, or NULL */
    char *excuse;            /* why there are no rows, or NULL */
    const struct track *names; /* of workloads, or NULL */
};

struct table table_read(enum table_id id, struct readings *readings);
void table_clear(struct table *table);

/* Largest first, or by name. Rows with no value come last either way. */
void table_sort(struct table *table, int column, bool is_reversed);

/* An object, or NULL. Only workloads have any. */
const json_t *table_labels(const struct table *table, const struct table_row *row);

/* The name that people know it by. The caller frees it. */
char *table_title(const struct table *table, const struct table_row *row);
