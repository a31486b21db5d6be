/* Names each sample, and adds up those of a batch that have the same command and frames. */
#pragma once

#include "sampler/intake.h"
#include "sampler/namer.h"
#include "sampling/news.h"

struct sums;

struct sums *sums_new(const struct sampling_options *options, struct namer *namer,
                      struct news_writer *writer);
void sums_free(struct sums *sums);

/*
 * `process` may be NULL. The sample's frames must last until the batch's last call. With `tell`, it
 * tells of the overflow at once.
 */
void sums_add(struct sums *sums, const struct sample *sample, struct process *process, bool tell);

/* Call it when a process has changed, so that an address may have another name. */
void sums_note_change(struct sums *sums);

/* Tells the sums and forgets them, as it must before namer_tidy. */
void sums_flush(struct sums *sums);
