/* Events by their vendors' names, through libpfm4: UOPS_ISSUED:ANY:c=1, skx_unc_imc0::... */
#pragma once

#include "perf/event.h"

/* The lock that a library holds while it resolves names in someone else's process. */
struct libpfm_host {
    void (*lend_lock)(void);
    void (*reclaim_lock)(void);
};

/*
 * The host's other threads may be reading the environment, so it is then left alone. Another
 * processor's event is reported as unknown, since only a variable makes libpfm look that far.
 */
void libpfm_set_host(const struct libpfm_host *host);

/*
 * An uncore event with no PMU in front, or with the box number left off the PMU, is counted on
 * every box. Returns false with no error if no processor has an event of that name.
 */
bool libpfm_resolve(const struct pmus *pmus, const char *spec, struct event *event, GError **error);

/* The raw code of PMU::EVENT, whether or not this machine has that PMU. */
bool libpfm_code(const char *spec, uint64_t *code, GError **error);

/* Lists the events of this machine's PMUs: an entry for each, or for each of its unit masks. */
void libpfm_list(bool unit_masks, catalog_visit *visit, void *data);
