/* What the kernel's PMU drivers do that sysfs and perf_event do not tell. */
#pragma once

#include <stdbool.h>

/* What an uncore PMU's cpumask says about the package that it counts. */
enum cpumask_meaning {
    CPUMASK_DOUBTFUL, /* it may name whichever CPU probed the device */
    CPUMASK_LOCAL,    /* each CPU is in the package that is counted */
    CPUMASK_JOINT,    /* doubtful, and to be judged together with those of its like */
    CPUMASK_NOTHING,  /* it counts the whole frame, whichever part of it we run in */
};

struct pmu_quirks {
    enum cpumask_meaning cpumask;
    unsigned group_limit;    /* a larger group opens but cannot be read; 0 for none */
    bool is_known;           /* some Linux machine could have a PMU of this name */
    bool is_software;        /* it has no counters to run out of */
    bool may_lack_cpumask;   /* though it is uncore */
    bool counts_every_level; /* it cannot tell privilege levels apart */
    bool needs_type;         /* a generic event must name it in the upper half of the config */
    bool is_pmuv3;           /* see arm.h */
    bool counts_each_fabric; /* see fabrics.h */
    bool selects_chip;       /* by a term, whichever CPU asks */
    bool wears_out; /* its counters saturate, or wrap unnoticed, unless opened afresh at times */
    bool stops_together; /* closing any event, anyone's, stops all the others */
};

/* By the name of the PMU's directory. */
struct pmu_quirks pmu_quirks(const char *name);

/* Whether some processor's driver has an event or a term of that name, so that it is no typo. */
bool quirks_know_word(const char *word);
