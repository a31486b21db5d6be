/* The names that libpfm encodes otherwise than the processor's maker does. */
#pragma once

#include <stdint.h>

/* Each row gives the right code, so it does no harm once libpfm has been mended. */
struct erratum {
    const char *tables; /* libpfm's PMUs; this and `name` are extended globs */
    const char *name;   /* EVENT:UNIT_MASK, or an event that has no unit masks */
    enum {
        ERRATUM_CODE,      /* `config` and `config1` are the whole code */
        ERRATUM_UNIT_MASK, /* `config` is the unit mask, and the event's code is right */
        ERRATUM_NO_CODE,   /* the processor does not have the event */
    } kind;
    uint64_t config;
    uint64_t config1;
};

/* NULL if nothing is known against that name, in any case, in that table. */
const struct erratum *libpfm_erratum(const char *table, const char *name);
