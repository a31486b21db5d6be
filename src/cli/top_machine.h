/* The top of the screen: the whole machine over one step. Values are as in top_track.h. */
#pragma once

#include "cli/top_quantity.h"

enum machine_figure {
    MACHINE_BUSY,
    MACHINE_IPC,
    MACHINE_CLOCK,
    MACHINE_CLOCK_SHARE,
    MACHINE_WATTS,
    MACHINE_DRAM_WATTS,
    MACHINE_LINKS,
    MACHINE_LATENCY,
    MACHINE_REMOTE,
    MACHINE_FLOPS,
    MACHINE_FAULTS,
    MACHINE_POWER_LIMIT,
    MACHINE_HEAT_LIMIT,

    MACHINE_VM_USED,
    MACHINE_VM_STOLEN,
    MACHINE_VM_BALLOONED,
    MACHINE_VM_SWAPPED,

    MACHINE_RETIRING,
    MACHINE_BAD_SPECULATION,
    MACHINE_FRONTEND,
    MACHINE_BACKEND,
    MACHINE_MEMORY,
    MACHINE_CORE,
    MACHINE_FIGURES,
};

extern const struct quantity machine_quantities[MACHINE_FIGURES];

/* DRAM traffic of a node or a package, or of the machine, in bytes a second. */
struct memory_row {
    int number;
    const char *name;
    double total, read, write, peak;
};

/* Something that a user would expect, and why it is not there. */
struct absence {
    char *what; /* "IPC", or several with the same reason */
    char *reason;
};

/* It lasts until the next step. */
struct machine {
    double figures[MACHINE_FIGURES];
    unsigned estimates; /* see estimates_read */
    GArray *memory;     /* struct memory_row, in order, at the finest level that has values */
    GArray *absences;   /* struct absence */
    char *verdict;      /* what limits the machine, or NULL */
};

struct machine machine_read(struct readings *readings);
void machine_clear(struct machine *machine);

/* Why that instance of hwperf.source.* gives nothing in this step. The caller frees it. */
char *source_excuse(struct readings *readings, const char *source);
