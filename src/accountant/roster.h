/* Which cgroups have slots. It follows their making and removal, and tells the serving process. */
#pragma once

#include "accountant/naming.h"
#include "accountant/table.h"
#include "sources/cgroups/settings.h"

/* Slots beyond the limit, for cgroups that are yet to be judged or have just been removed. */
#define TRANSIT_SLOTS 2048

struct roster;

struct roster_tools {
    struct loop *loop;
    struct table *table;
    struct journal *journal; /* the roster adds to it, and leaves the sending to the caller */
    struct naming *naming;   /* or NULL */
    const struct cgroup_settings *settings;
    const char *mount;
    unsigned column_count;
};

/* Enrols the cgroups that exist. The tools must outlive it. */
struct roster *roster_new(const struct roster_tools *tools);

/* Tells of all that has been counted until now. */
void roster_report(struct roster *roster, bool idle_too);

/* How many workloads have no slot for lack of room. */
unsigned roster_waiting(const struct roster *roster);
