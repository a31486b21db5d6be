/*
 * Finds a sample's callers in its copy of the stack, by the files' own tables, and by frame
 * pointers in code that has none. Nothing leaves here but addresses that lie in the process's code.
 */
#pragma once

#include "profiler/ordered_events.h"
#include "profiler/symbolizer.h"

#define CALL_LIMIT 256

struct calls {
    unsigned count;
    bool is_whole;                  /* the last is the outermost */
    uint64_t addresses[CALL_LIMIT]; /* where the process was, and then one within each call */
};

/* The sample must have registers. */
void unwind(struct symbolizer *symbolizer, const struct sampled_process *process,
            const struct sample *sample, struct calls *calls);
