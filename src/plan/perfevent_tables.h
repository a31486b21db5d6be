/* The headings of a perfevent.conf name libpfm's event tables. These say whose tables they are. */
#pragma once

#include <stdbool.h>

/*
 * The names from perf/processor.c of those that have the table, with spaces between them.
 * Empty if every machine has it, and NULL if it is unknown.
 */
const char *perfevent_table_processors(const char *table);

/* Whether the table is that of one unit outside the cores, such as snbep_unc_imc0. */
bool perfevent_table_is_unit(const char *table);

/* The vendor whose kernel PMU begins the text, or "" if it may be anyone's. */
const char *perfevent_pmu_vendor(const char *text);

/* Whether a heading that begins with this word is one of a perfevent.conf. */
bool perfevent_is_heading(const char *word);
