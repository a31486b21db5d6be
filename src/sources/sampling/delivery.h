/* Hands a client its overflow records, as the value of a PCP event metric. */
#pragma once

#include "pmda/registry.h"
#include "sources/sampling/records.h"

/* A record's parameters. These are items of PMIDs. */
enum field {
    FIELD_PID = 20,
    FIELD_TID,
    FIELD_CPU,
    FIELD_COMMAND,
    FIELD_ADDRESS,
    FIELD_SYMBOL,
    FIELD_PERIOD,
    FIELD_COMPANION,
};

struct delivery {
    const struct registry *registry;
    int array; /* from pmdaEventNewArray */
};

/* The client's next records, up to about 4 MiB. The value lasts until the next call. */
pmValueBlock *delivery_take(const struct delivery *delivery, struct records *records, int client);
