/* Which processor a machine has, and what is special about it. */
#pragma once

#include "util/nearest.h"

#include <stdbool.h>

#if defined(__x86_64__) || defined(__i386__)
#define IS_X86 1
#else
#define IS_X86 0
#endif

/* Where AMD's data fabrics are. */
enum fabric_design {
    FABRICS_UNKNOWN, /* so perhaps in several I/O dies */
    FABRIC_IN_EACH_DIE,
    FABRIC_IN_ONE_IO_DIE,
};

struct processor_quirks {
    enum fabric_design fabrics;
    unsigned channels;            /* of memory, in each package; 0 if not known */
    bool controller_is_channel;   /* each amd_umc PMU drives one whole channel */
    bool stall_slots_hold_cycles; /* its counts of stalled slots are one too many in each cycle */
};

/* How closely a name describes a processor. */
enum name_rank {
    RANK_NONE,
    RANK_VENDOR,  /* amd */
    RANK_FAMILY,  /* zen4 */
    RANK_PRODUCT, /* genoa */
    RANK_COUNT,
};

/* It holds no pointer, so it can be copied to another process. */
struct processor {
    char brand[128];          /* for users: x86 and POWER name the model, Arm numbers it */
    char id[32];              /* VENDOR-FAMILY-MODEL in hexadecimal; "-0-0" unless x86 */
    char names[64];           /* from the table in processor.c, by rank: "intel spr" */
    bool has_several_fabrics; /* AMD's flag amd_dcm: a package has several dies with memory */
    bool is_guest;            /* known only on x86 */
    struct processor_quirks quirks;
};

/* From /proc/cpuinfo. `root` is "" for this machine. */
struct processor processor_read(const char *root);

/* Whether it has any of `names`, which have spaces between them. */
bool processor_is(const struct processor *processor, const char *names);

/* The highest rank among those of `names` that it has. */
enum name_rank processor_fit(const struct processor *processor, const char *names);

/* RANK_NONE if no processor has that name. */
enum name_rank processor_name_rank(const char *name);

/* Offers every name in the table. */
void processor_suggest_name(struct nearest *nearest);
