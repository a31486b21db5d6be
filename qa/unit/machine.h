/* A made-up machine: a directory with the files of /sys and /proc that hwperf and hwloc read. */
#pragma once

#include "plan/plan.h"

struct machine {
    char *root;
};

/* Node N has CPUs 2N and 2N + 1; each package has `clusters` nodes. x86 unless `model` is 0. */
struct machine machine_new(unsigned packages, unsigned clusters, unsigned model, const char *brand);
void machine_remove(struct machine *machine);

void machine_put(const struct machine *machine, const char *path, const void *bytes, gssize size);
void machine_putf(const struct machine *machine, const char *text, const char *path, ...)
    G_GNUC_PRINTF(3, 4);

/* `files` is "NAME=TEXT" for each file besides `type`, separated by spaces. */
void machine_add_pmu(const struct machine *machine, const char *name, const char *files);

/* Slots are "LOCATOR|BANK", with "-" in front if empty: DDR4, rated 3200. */
void machine_put_smbios(const struct machine *machine, const char *vendor, unsigned speed,
                        const char *slots);

/* As the kernel leaves it: the node has an empty map, and links to its two CPUs. */
void machine_take_last_node_offline(const struct machine *machine, unsigned node,
                                    const char *distances);

struct plan *machine_plan(const struct machine *machine, const char *configuration);
