/* Names each sample, and adds up those that have the same command and frames. */
#pragma once

#include "profiler/ordered_events.h"
#include "profiler/symbolizer.h"
#include "sources/sampling/protocol.h"

struct sums;

struct sums *sums_new(const struct sampling_options *options, struct symbolizer *symbolizer,
                      struct update_writer *writer);

/*
 * `process` may be NULL, and `workload` is a GRefString or NULL. The sample's frames must last
 * until sums_forget_recent. With `tell`, it tells of the overflow at once.
 */
void sums_add(struct sums *sums, const struct sample *sample, struct sampled_process *process,
              const char *workload, bool tell);

/* Call it when a process has changed, and before samples' frames go. */
void sums_forget_recent(struct sums *sums);

/* Whether telling any more of them at once would hold up a fetch. */
bool sums_are_many(const struct sums *sums);

/* Tells the sums and forgets them, as it must before symbolizer_tidy. */
void sums_flush(struct sums *sums);
