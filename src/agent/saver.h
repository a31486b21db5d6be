/* Keeps the identifiers and their file the same, whichever changes, without waiting for the disk.
 */
#pragma once

#include "pmda/source.h"

struct saver *saver_new(struct source_context *context);

/* After tasks_finish. */
void saver_free(struct saver *saver);

/* Takes up an edit of the file and asks for a plan, or else saves what is new until that works. */
void saver_start(struct saver *saver);
