/* Keeps presets on for as long as a client of the socket borrows them, as 'hwperf top' does. */
#pragma once

#include "agent/opener.h"
#include "pmda/source_set.h"

struct borrowers {
    struct source_set *set;
    struct opener *opener;
    unsigned counts[SOURCE_LIMIT]; /* of clients, for each source */
};

/* It must stay where it is until server_free. */
void borrowers_init(struct borrowers *borrowers, struct source_set *set, struct opener *opener,
                    struct server *server);
