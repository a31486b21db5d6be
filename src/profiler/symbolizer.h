/* Names addresses, as MODULE:SYMBOL. Symbols are loaded when a sample first needs them. */
#pragma once

#include "profiler/processes.h"
#include "symbols/cfi.h"

struct symbolizer;

struct symbolizer *symbolizer_new(struct broker *broker, struct processes *processes);

/* These may wait for a request. A name lasts until symbolizer_tidy. `process` may be NULL. */
const char *symbolizer_user(struct symbolizer *symbolizer, struct sampled_process *process,
                            uint64_t address, uint64_t time);
const char *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address);

/* How to find the caller of the code at that address, or NULL. It lasts as a name does. */
const struct frame_rule *symbolizer_rule(struct symbolizer *symbolizer,
                                         const struct sampled_process *process, uint64_t address);

/* Between batches: forgets the files that left an address unnamed, and may have debug files now. */
void symbolizer_retry_unknown(struct symbolizer *symbolizer);

/* Call it between batches of samples: it keeps the memory within bounds. */
void symbolizer_tidy(struct symbolizer *symbolizer);
