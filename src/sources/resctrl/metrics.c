/* hwperf.resctrl.*: what the hardware monitors for the resctrl groups that others have made. */
#include "sources/numbers.h"
#include "sources/resctrl/surveyor.h"

static int fetch_figure(void *self, unsigned figure, unsigned instance, struct value *value)
{
    const struct surveyor *surveyor = self;
    const struct resctrl_group *group =
        domain_subject(surveyor->context->domains, DOMAIN_RESCTRL, instance);

    if (!group || surveyor->age == NEVER || !group->reading->is_whole[figure])
        return PMDA_FETCH_NOVALUES;
    value->atom.ull = group->values[figure];
    value->age = surveyor->age;
    if (figure < COUNTER_FIGURES)
        value->restarted_at = group->counters[figure].restarted_at;
    return PMDA_FETCH_STATIC;
}

#define OVER_CACHES                                                                                \
    "\nIt is the sum over all L3 caches, and a control group includes its monitor groups."

static const struct metric metrics[] = {
    { 0, "resctrl.total_bytes", KIND_COUNTER(UNITS_BYTES), DOMAIN_RESCTRL, fetch_figure,
      FIGURE_TOTAL, "Memory traffic of each resctrl group",
      "Between the L3 caches and any memory, as the hardware attributes it." OVER_CACHES },
    { 1, "resctrl.local_bytes", KIND_COUNTER(UNITS_BYTES), DOMAIN_RESCTRL, fetch_figure,
      FIGURE_LOCAL, "Local memory traffic of each resctrl group",
      "The part of hwperf.resctrl.total_bytes that stays with each cache's own memory.\n"
      "Arm does not count it." OVER_CACHES },
    { 2, "resctrl.occupancy", KIND_GAUGE(UNITS_BYTES), DOMAIN_RESCTRL, fetch_figure,
      FIGURE_OCCUPANCY, "L3 cache that each resctrl group holds",
      "Lines that its tasks brought in, and that have not been evicted." OVER_CACHES },
    { 0 },
};

static const struct domain_type domain_types[] = {
    { DOMAIN_RESCTRL, "Groups in " RESCTRL_PATH, .grows_unannounced = true },
    { 0 },
};

static void check(void *self, struct checkup *checkup)
{
    g_autoptr(GString) reason = g_string_new(NULL);

    if (checkup->is_live) {
        const enum source_state state = surveyor_state(self, reason);

        checkup_source(checkup, "resctrl", state, reason->str);
    }
}

const struct source resctrl_source = {
    .name = "resctrl",
    .part = { "resctrl" },
    .domains = domain_types,
    .metrics = metrics,
    .size = sizeof(struct surveyor),
    .open = surveyor_open,
    .close = surveyor_close,
    .refresh = surveyor_refresh,
    .state = surveyor_state,
    .check = check,
};
