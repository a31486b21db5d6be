/* What one cgroup's own tasks have counted. The BPF program includes this too. */
#pragma once

#include <linux/types.h>

#define COLUMN_LIMIT 64

/* A slot is the number of a row. Each CPU's idle task has one, from IDLE_SLOT on. */
#define ROOT_SLOT 0
#define IDLE_SLOT 1

/* One event on one kind of core. */
struct cell {
    __u64 count;
    __u64 enabled;
    __u64 waited; /* the part of that in which it was off the hardware */
};

struct row {
    __u64 time; /* it changes after the cells, and whenever they do */
    struct cell cells[];
};

#define ROW_SIZE(column_count) (sizeof(struct row) + (column_count) * sizeof(struct cell))
