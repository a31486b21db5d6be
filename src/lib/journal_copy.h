/* Keeps a file equal to a journal in memory by writing to it, which cannot raise SIGBUS. */
#pragma once

#include "formats/journal.h"

struct journal_copy;

struct journal_copy *journal_copy_new(void);
void journal_copy_free(struct journal_copy *copy);

/* `records` are all that follow `header`, with the padding. False with errno set. */
bool journal_copy_update(struct journal_copy *copy, int fd, const struct journal_header *header,
                         const GPtrArray *records);
