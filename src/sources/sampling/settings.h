/* The [sampling] section of the configuration. */
#pragma once

#include "plan/section.h"

#define KIB ((size_t)1024)

enum stacks { STACKS_NONE, STACKS_UNWOUND, STACKS_BY_FRAME_POINTERS };

struct sampling_options {
    uint32_t frequency; /* samples a second on each CPU, unless there is a period */
    uint64_t period;    /* events for each sample, or 0 */
    enum stacks stacks;
    uint32_t stack_copy; /* KiB that are copied for unwinding */
    bool private_names;  /* names are served even from files that not everyone may read */
    uint32_t buffer;     /* bytes for each CPU; 0 until planning, unless it is set */
    uint32_t instances;  /* for each breakdown */
    uint32_t idle;       /* seconds without a sample before an instance may be evicted */
    uint32_t records;    /* how many are kept for clients */
    gid_t group;         /* may read records; or NO_GROUP */
};

struct sampling_settings {
    struct placed_text event, companion;
    bool has_rate;
    struct sampling_options options;
};

extern const struct section sampling_section;
