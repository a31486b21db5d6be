/* The BPF program at work: its rows, the events that it is lent, and its news of cgroups. */
#pragma once

#include "sources/cgroups/row.h"
#include "util/error.h"

#include <stdint.h>

struct table;

struct table_calls {
    /* `slot` is ROOT_SLOT if it has none, and `path` NULL if that is too long to be known. */
    void (*made)(void *data, uint64_t cgroup, unsigned slot, const char *path);
    void (*removed)(void *data, uint64_t cgroup);
    void *data;
};

/* Loads and attaches the program, with `slots` for cgroups. No CPU counts before table_lend. */
struct table *table_open(unsigned column_count, unsigned slots, GError **error);

/* Readable when there is news. */
int table_news_descriptor(const struct table *table);

/* Makes a call for each. False if some have been lost since the last time. */
bool table_read_news(struct table *table, const struct table_calls *calls);

/*
 * Makes the CPU count `columns`, or nothing at all unless `is_on`. `fds` has one for each bit of
 * `open`, and stays the caller's. The events that it had before are let go.
 */
bool table_lend(struct table *table, unsigned cpu, bool is_on, uint64_t columns, uint64_t open,
                const int *fds, GError **error);

/* Brings the rows up to date, with one interrupt for each CPU that is busy, or for each. */
void table_flush(const struct table *table, bool idle_too);

/* Gives a cgroup a slot. ROOT_SLOT if none is spare, or if it has one that is yet to be heard of.
 */
unsigned table_assign(const struct table *table, uint64_t cgroup);

/* From each CPU's next switch on, its tasks are charged to an ancestor. */
void table_unassign(const struct table *table, uint64_t cgroup);

/* Makes CPUs let go of a slot that no cgroup has. False if one may still add to it. */
bool table_vacate(const struct table *table, unsigned slot);

/* For a vacant slot whose counts have been taken. */
void table_release(const struct table *table, unsigned slot);

/* Whether the row has changed since it was last taken. */
bool table_has_counts(const struct table *table, unsigned slot);

/* Writes to `counts` what the row has gained since the last call. */
void table_take(struct table *table, unsigned slot, struct row *counts);

unsigned table_cpu_count(const struct table *table);
