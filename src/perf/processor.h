/* Which processor a machine has, and what is special about it. */
#pragma once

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
    unsigned channels;          /* of memory, in each package; 0 if not known */
    bool controller_is_channel; /* each amd_umc PMU drives one whole channel */
};

/* It holds no pointer, so it can be copied to another process. */
struct processor {
    char brand[128];          /* for users: x86 and POWER name the model, Arm numbers it */
    char names[64];           /* words from the table in processor.c, such as "spr" */
    bool has_several_fabrics; /* AMD's flag amd_dcm: a package has several dies with memory */
    struct processor_quirks quirks;
};

/* From /proc/cpuinfo. `root` is "" for this machine. */
struct processor processor_read(const char *root);

/* Whether it has any of `names`, which have spaces between them. */
bool processor_is(const struct processor *processor, const char *names);
