/* Lends out hardware counters: while any 'hwperf pause' is connected, and while there are holds. */
#pragma once

#include "pmda/source_set.h"
#include "util/closer.h"

/* Takes up the holds that an earlier agent has left. `closer` is that of the counters. */
struct pauses *pauses_new(struct source_set *set, struct server *server,
                          const struct closer *closer);

/* After server_free. */
void pauses_free(struct pauses *pauses);
