/* Reads one process's shared memory into the totals. Any byte there may change at any time. */
#pragma once

#include "sources/regions/totals.h"
#include "util/error.h"

/* Maps a client's descriptor, if no later act of the client can make reading it fault. */
const struct layout *layout_map(int fd, GError **error);
void layout_unmap(const struct layout *memory);

struct reader;

/* `memory` and `account` must outlive the reader. NULL if the header is not valid. */
struct reader *reader_new(const struct layout *memory, struct account *account, GError **error);

/* Adds what is new since the last call. */
void reader_update(struct reader *reader, uint64_t now);

/* Whether a limit keeps some of the process's regions out of the totals. */
bool reader_is_limited(const struct reader *reader);

/* What it has added to the totals stays. */
void reader_free(struct reader *reader);
