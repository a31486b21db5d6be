/* hwperf.vmware.*: what a VMware host tells its guest, through GuestLib and the pseudo-counters. */
#include "pmda/log.h"
#include "sources/vmware/guest.h"

static void log_change(const char *source, const struct outcome *outcome, bool *was_failing)
{
    const bool failing = outcome->state == SOURCE_FAILING;

    if (failing != *was_failing)
        log_line(failing ? LOG_WARNING : LOG_INFO, "%s: %s: %s", source,
                 source_state_name(outcome->state), outcome->reason);
    *was_failing = failing;
}

static const struct guestlib_sample *statistics(struct guest *self)
{
    const struct guestlib_sample *sample = guest_statistics(self);

    log_change("vmware", &sample->outcome, &self->statistics_failing);
    return sample;
}

static const struct pseudo_sample *pseudo_counters(struct guest *self)
{
    const struct pseudo_sample *sample = guest_pseudo_counters(self);

    log_change("pseudo", &sample->outcome, &self->pseudo_failing);
    return sample;
}

static int fetch_statistic(void *data, unsigned id, unsigned instance, struct value *value)
{
    struct guest *self = data;
    const struct guestlib_sample *sample = statistics(self);

    (void)instance;
    value->atom.ull = sample->values[id];
    value->restarted_at = id < STAT_COUNTER_COUNT ? self->statistics.counters[id].restarted_at : 0;
    return sample->outcome.state == SOURCE_WORKING && sample->offered[id];
}

static int fetch_flag(void *self, unsigned id, unsigned instance, struct value *value)
{
    const int result = fetch_statistic(self, id, instance, value);

    value->atom.ul = value->atom.ull != 0;
    return result;
}

static int fetch_session(void *data, unsigned wants_changes, unsigned instance, struct value *value)
{
    struct guest *self = data;
    const struct guestlib_sample *sample = statistics(self);

    (void)instance;
    value->atom.ull = wants_changes ? self->statistics.session_changes : sample->session;
    return sample->outcome.state == SOURCE_WORKING;
}

static int fetch_pool(void *self, unsigned argument, unsigned instance, struct value *value)
{
    const struct guestlib_sample *sample = statistics(self);

    (void)argument;
    (void)instance;
    if (sample->outcome.state != SOURCE_WORKING || !*sample->pool)
        return PMDA_FETCH_NOVALUES;
    /* The host may cut a long path in the middle of a character. */
    value->atom.cp =
        g_utf8_make_valid(sample->pool, (gssize)strnlen(sample->pool, sizeof(sample->pool)));
    return PMDA_FETCH_DYNAMIC;
}

static int fetch_pseudo(void *data, unsigned id, unsigned instance, struct value *value)
{
    struct guest *self = data;
    const struct pseudo_sample *sample = pseudo_counters(self);

    (void)instance;
    value->atom.ull = sample->values[id];
    value->restarted_at = self->clocks.counters[id].restarted_at;
    return sample->outcome.state == SOURCE_WORKING;
}

#define ACROSS_SESSIONS                                                                            \
    "It starts again from zero when the VM has been migrated, resumed or reverted."
#define IF_SHOWN "It has a value only if the VM has tools.guestlib.enableHostInfo = TRUE."
#define IF_NEWER "Hosts before ESXi 5.0 do not offer it."
#define UNITS_HERTZ PMDA_PMUNITS(0, -1, 1, 0, PM_TIME_SEC, PM_COUNT_ONE)

/* Settings are not PM_SEM_DISCRETE, or replay would go on showing a limit that has been lifted. */
/* clang-format off */
#define GAUGE(item, name, units, id, summary, help) \
    { item, "vmware." name, KIND_GAUGE(units), DOMAIN_NONE, fetch_statistic, \
      id, summary, help }
#define MEMORY(item, name, id, summary, help) GAUGE(item, name, UNITS_BYTES, id, summary, help)
#define TIME(item, name, id, summary, help) \
    { item, "vmware." name, KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE, fetch_statistic, id, \
      summary, help "\n" ACROSS_SESSIONS }
/* clang-format on */

static const struct metric statistics_metrics[] = {
    TIME(0, "elapsed", STAT_ELAPSED, "Real time for which the VM has run",
         "By the host's clock, in steps of a millisecond."),
    { 1, "vmware.session.id", KIND_GAUGE(UNITS_NONE), DOMAIN_NONE, fetch_session, false,
      "The GuestLib session",
      "An opaque number that changes on vMotion, resume and snapshot revert." },
    { 2, "vmware.session.changes", KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_session, true,
      "Migrations, resumes and reverts seen",
      "Changes of hwperf.vmware.session.id since the agent started. Several between two\n"
      "fetches count as one." },
    { 3, "vmware.resource_pool", KIND_TEXT, DOMAIN_NONE, fetch_pool, 0, "The VM's resource pool",
      "Its path among the host's resource pools." },

    TIME(10, "cpu.used", STAT_CPU_USED, "CPU time that the VM has used",
         "For all virtual CPUs together, so its rate can exceed 1."),
    TIME(11, "cpu.stolen", STAT_CPU_STOLEN, "Time the VM was ready to run but had no host CPU",
         "For all virtual CPUs together, so its rate can exceed 1."),
    GAUGE(12, "cpu.limit", UNITS_HERTZ, STAT_CPU_LIMIT, "Most CPU cycles a second the VM may use",
          "It has no value if there is no limit; see hwperf.vmware.cpu.limited."),
    { 13, "vmware.cpu.limited", KIND_STATE, DOMAIN_NONE, fetch_flag, STAT_CPU_LIMITED,
      "Whether the VM has a CPU limit",
      "1 if a limit is set, whether or not it is reached; or 0." },
    GAUGE(14, "cpu.reservation", UNITS_HERTZ, STAT_CPU_RESERVATION,
          "CPU cycles a second guaranteed to the VM", "0 if nothing is reserved."),
    GAUGE(15, "cpu.shares", UNITS_NONE, STAT_CPU_SHARES, "The VM's CPU shares",
          "Its weight against other VMs when they compete for CPUs."),

    MEMORY(20, "mem.limit", STAT_MEM_LIMIT, "Most host memory the VM may use",
           "It has no value if there is no limit; see hwperf.vmware.mem.limited."),
    { 21, "vmware.mem.limited", KIND_STATE, DOMAIN_NONE, fetch_flag, STAT_MEM_LIMITED,
      "Whether the VM has a memory limit",
      "1 if a limit is set, whether or not it is reached; or 0." },
    MEMORY(22, "mem.reservation", STAT_MEM_RESERVATION, "Host memory guaranteed to the VM",
           "0 if nothing is reserved."),
    GAUGE(23, "mem.shares", UNITS_NONE, STAT_MEM_SHARES, "The VM's memory shares",
          "Its weight against other VMs when they compete for memory."),
    MEMORY(24, "mem.active", STAT_MEM_ACTIVE, "Guest memory in active use",
           "The host's estimate of the working set."),
    MEMORY(25, "mem.mapped", STAT_MEM_MAPPED, "Guest memory backed by host memory",
           "Pages that are shared count in full."),
    MEMORY(26, "mem.used", STAT_MEM_USED, "Host memory that the guest's memory takes",
           "hwperf.vmware.mem.mapped less hwperf.vmware.mem.shared_saved."),
    MEMORY(27, "mem.overhead", STAT_MEM_OVERHEAD, "Host memory spent on running the VM",
           "It comes on top of the guest's own memory."),
    MEMORY(28, "mem.target_size", STAT_MEM_TARGET_SIZE, "Memory that the host means the VM to have",
           "The host reclaims memory from a VM that is above its target."),
    MEMORY(29, "mem.shared", STAT_MEM_SHARED, "Guest memory in shared host pages",
           "The host keeps one copy of identical pages until one is written."),
    MEMORY(30, "mem.shared_saved", STAT_MEM_SHARED_SAVED, "Host memory saved by sharing pages",
           "The host's estimate, for this VM's pages."),
    MEMORY(31, "mem.ballooned", STAT_MEM_BALLOONED, "Guest memory taken back by the balloon",
           "Above 0, the host is short of memory or the VM is at its limit."),
    MEMORY(32, "mem.balloon_target", STAT_MEM_BALLOON_TARGET,
           "Size that the host wants the balloon to have", IF_NEWER),
    MEMORY(33, "mem.balloon_max", STAT_MEM_BALLOON_MAX, "Largest size the balloon may have",
           IF_NEWER),
    MEMORY(34, "mem.swapped", STAT_MEM_SWAPPED, "Guest memory that the host has swapped out",
           "The guest's own swap figures do not show it."),
    MEMORY(35, "mem.swap_target", STAT_MEM_SWAP_TARGET,
           "Guest memory that the host wants swapped out", IF_NEWER),
    MEMORY(36, "mem.ll_swapped", STAT_MEM_LL_SWAPPED,
           "Guest memory swapped to the host's low-latency cache", IF_NEWER),
    MEMORY(37, "mem.zipped", STAT_MEM_ZIPPED, "Guest memory that the host has compressed",
           IF_NEWER),
    MEMORY(38, "mem.zip_saved", STAT_MEM_ZIP_SAVED, "Host memory saved by compression", IF_NEWER),

    GAUGE(50, "host.cpu.speed", UNITS_HERTZ, STAT_HOST_CPU_SPEED, "Clock rate of the host's CPUs",
          "Times the rate of hwperf.vmware.cpu.used, it is what a CPU limit applies to."),
    GAUGE(51, "host.cpu.cores", UNITS_NONE, STAT_HOST_CPU_CORES, "The host's physical CPU cores",
          IF_SHOWN),
    TIME(52, "host.cpu.used", STAT_HOST_CPU_USED, "CPU time used on the host", IF_SHOWN),
    MEMORY(60, "host.mem.physical", STAT_HOST_MEM_PHYSICAL, "Memory that the host's kernel has",
           IF_SHOWN),
    MEMORY(61, "host.mem.free", STAT_HOST_MEM_FREE, "Free memory on the host", IF_SHOWN),
    MEMORY(62, "host.mem.used", STAT_HOST_MEM_USED, "Memory consumed on the host", IF_SHOWN),
    MEMORY(63, "host.mem.shared", STAT_HOST_MEM_SHARED, "Copy-on-write memory on the host",
           IF_SHOWN),
    MEMORY(64, "host.mem.swapped", STAT_HOST_MEM_SWAPPED, "Memory that the host has swapped out",
           IF_SHOWN),
    MEMORY(65, "host.mem.mapped", STAT_HOST_MEM_MAPPED, "Mapped memory on the host", IF_SHOWN),
    MEMORY(66, "host.mem.unmapped", STAT_HOST_MEM_UNMAPPED, "Unmapped memory on the host",
           IF_SHOWN),
    { 0 },
};

#define ABOUT_PSEUDO                                                                               \
    "It has a value only if the VM has monitor_control.pseudo_perfctr = TRUE.\n" ACROSS_SESSIONS

static const struct metric pseudo_metrics[] = {
    { 0, "vmware.pseudo.host_tsc", KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_pseudo,
      PSEUDO_HOST_TSC, "Ticks of the host's time-stamp counter", ABOUT_PSEUDO },
    { 1, "vmware.pseudo.elapsed_real", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE, fetch_pseudo,
      PSEUDO_REAL, "Real time, by the host's clock", ABOUT_PSEUDO },
    { 2, "vmware.pseudo.elapsed_apparent", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE,
      fetch_pseudo, PSEUDO_APPARENT, "Time as the guest's timers show it",
      "It lags real time while the VM is held up, and then catches up.\n" ABOUT_PSEUDO },
    { 0 },
};

static enum source_state tell(const struct outcome *outcome, GString *reason)
{
    return because(outcome->state, reason, "%s", outcome->reason);
}

static enum source_state statistics_state(void *self, GString *reason)
{
    return tell(&statistics(self)->outcome, reason);
}

static enum source_state pseudo_state(void *self, GString *reason)
{
    return tell(&pseudo_counters(self)->outcome, reason);
}

static void check(void *self, struct checkup *checkup)
{
    if (!checkup->is_live)
        return;

    const struct outcome *library = &guest_statistics(self)->outcome;
    const struct outcome *pseudo = &guest_pseudo_counters(self)->outcome;
    checkup_source(checkup, "vmware", library->state, library->reason);
    /* Outside a VMware guest, the row above says it all. */
    if (!g_str_equal(pseudo->reason, library->reason))
        checkup_source(checkup, "pseudo", pseudo->state, pseudo->reason);
}

const struct source vmware_source = {
    .name = "vmware",
    .part = { "vmware" },
    .metrics = statistics_metrics,
    .size = sizeof(struct guest),
    .open = guest_open,
    .close = guest_close,
    .replan = guest_replan,
    .state = statistics_state,
    .check = check,
};

const struct source pseudo_source = {
    .name = "pseudo",
    .metrics = pseudo_metrics,
    .state = pseudo_state,
};
