/* Names addresses, as MODULE:SYMBOL. Symbols are loaded when a sample first needs them. */
#pragma once

#include "sampler/processes.h"

struct namer;

struct namer *namer_new(struct errands *errands, struct processes *processes);
void namer_free(struct namer *namer);

/* These may wait for an errand. A name lasts until namer_tidy. `process` may be NULL. */
const char *namer_user(struct namer *namer, struct process *process, uint64_t address,
                       uint64_t time);
const char *namer_kernel(struct namer *namer, uint64_t address);

/* Between batches: forgets the files that left an address unnamed, and may have debug files now. */
void namer_retry_unknown(struct namer *namer);

/* Call it between batches of samples: it keeps the memory within bounds. */
void namer_tidy(struct namer *namer);
