/* What a plan counts for each cgroup: the columns of a row, and the quantities made from them. */
#pragma once

#include "counters/counters.h"
#include "perf/formula.h"
#include "sources/cgroups/row.h"
#include "sources/cgroups/tree.h"

/* The names of quantities. An event's is its NAME, and a figure's that of its metric. */
#define TIME_QUANTITY "percgroup.time"
#define DRAM_QUANTITY "cgroup.dram_estimate"

/* An event on one PMU. */
struct column {
    struct series *series;
    struct encoding encoding;
    fixed_point scale;
};

/* Columns that are corrected over the same intervals, and what they add to. */
struct account {
    unsigned input_count, output_count;
    uint8_t inputs[FORMULA_INPUTS];
    struct quantity *outputs[FORMULA_LIMIT];
    struct formulas *formulas; /* NULL if the one input is the one output */
    unsigned first_input;      /* among those of all accounts */
};

/* It needs nothing of its plan afterwards. */
struct accounts {
    unsigned column_count;
    struct column columns[COLUMN_LIMIT];
    GArray *all; /* struct account */
    unsigned input_count;
    struct quantity *time;
    bool needs_timer;  /* no interval may be longer than FORMULA_PERIOD */
    GString *remarks;  /* for users: what is left out, each after "; " */
    GBytes *signature; /* equal if one accountant would serve both */
};

struct accounts *accounts_new(const struct plan *plan, struct counters *counters,
                              struct tree *tree);
void accounts_free(struct accounts *accounts);

/* For users; `among` says how many cgroups. The caller frees it. */
char *accounts_describe(const struct accounts *accounts, const char *among);

/* The column's member on that CPU, as last read; or NULL. */
struct counter *column_counter(const struct column *column, const struct place *place);
