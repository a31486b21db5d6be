/* Events by the names in their vendors' lists, which the installed perf has compiled in. */
#pragma once

#include "perf/event.h"

enum vendor_patience {
    VENDOR_WAIT,                /* for perf, up to its deadline */
    VENDOR_WAIT_UNLESS_FAILING, /* the same, unless it has failed in the last ten minutes */
    /* For a second. perf then goes on in a forked process, and its names are ERROR_PENDING. */
    VENDOR_HURRY,
};

struct vendor;

/* Nothing is read or run until a name needs it, and never for a captured machine. */
struct vendor *vendor_new(const struct pmus *pmus, enum vendor_patience patience);
void vendor_free(struct vendor *vendor);

/* Asking takes as long for one name as for a hundred, so say first which may be needed. */
void vendor_expect(struct vendor *vendor, const char *name);

/* `name` has no modifiers. False with no error if perf lacks it, or vendor_problem says why not. */
bool vendor_resolve(struct vendor *vendor, const char *name, struct event *event, GError **error);

void vendor_list(struct vendor *vendor, catalog_visit *visit, void *data);

/* Why perf has not been able to tell of names, or NULL. ERROR_UNSUPPORTED unless it has failed. */
const GError *vendor_problem(const struct vendor *vendor);

/* After how many nanoseconds a new one may know more, or NEVER. */
uint64_t vendor_retry_delay(const struct vendor *vendor);
