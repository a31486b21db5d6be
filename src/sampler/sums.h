/* Names each sample, and adds up those that have the same command and frames. */
#pragma once

#include "sampler/intake.h"
#include "sampler/namer.h"
#include "sampling/news.h"

struct sums;

struct sums *sums_new(const struct sampling_options *options, struct namer *namer,
                      struct news_writer *writer);
void sums_free(struct sums *sums);

/*
 * `process` may be NULL. The sample's frames must last until sums_forget_recent. With `tell`, it
 * tells of the overflow at once.
 */
void sums_add(struct sums *sums, const struct sample *sample, struct process *process, bool tell);

/* Call it when a process has changed, and before samples' frames go. */
void sums_forget_recent(struct sums *sums);

/* Whether telling any more of them at once would hold up a fetch. */
bool sums_are_many(const struct sums *sums);

/* Tells the sums and forgets them, as it must before namer_tidy. */
void sums_flush(struct sums *sums);
