#include "perf/headroom.h"

#include "perf/generic.h"
#include "perf/group_planner.h"
#include "perf/open.h"
#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>

/* No core has that many, so a driver that takes such a group does not judge groups. */
#define TRIAL_LIMIT 48

/* Drivers judge a group as it is built, against an empty PMU. This one is never enabled. */
struct trial {
    int fds[TRIAL_LIMIT];
    unsigned size;
    const GArray *cpus; /* that an uncore PMU is opened on; NULL for a core PMU */
};

enum outcome { FITS, DOES_NOT_FIT, IS_LACKING };

static int open_idle(const struct trial *trial, struct encoding encoding, int leader)
{
    if (trial->cpus)
        return open_counter(&encoding, g_array_index(trial->cpus, unsigned, 0), leader);

    /* Arm's driver overlooks a disabled leader, unless an exec would enable it. */
    const struct perf_event_attr how = { .disabled = leader == NO_LEADER,
                                         .enable_on_exec = leader == NO_LEADER };

    /* So that it needs no privilege, and keeps no guest from starting. */
    encoding.exclude = EXCLUDE_KERNEL | EXCLUDE_GUEST;

    return open_event(&encoding, how, THIS_THREAD, EVERY_CPU, leader);
}

static enum outcome try_adding(struct trial *trial, const struct encoding *encoding)
{
    if (trial->size == TRIAL_LIMIT)
        return DOES_NOT_FIT;

    const int fd = open_idle(trial, *encoding, trial->size ? trial->fds[0] : NO_LEADER);
    if (fd >= 0) {
        trial->fds[trial->size++] = fd;
        return FITS;
    }

    autoclose const int alone = open_idle(trial, *encoding, NO_LEADER);
    return alone < 0 ? IS_LACKING : DOES_NOT_FIT;
}

static enum outcome try_generic(struct trial *trial, const struct pmus *pmus, unsigned pmu,
                                uint64_t config)
{
    enum outcome outcome = IS_LACKING;
    struct event event;

    event_init(&event);
    generic_add(pmus, (struct encoding){ .type = PERF_TYPE_HARDWARE, .config = { config } }, &event,
                NULL);
    for_each_item(const struct encoding, encoding, event.encodings)
        if (encoding->pmu == pmu)
            outcome = try_adding(trial, encoding);
    event_clear(&event);
    return outcome;
}

static int fill(struct trial *trial, const struct pmus *pmus, unsigned pmu)
{
    /* None has a fixed counter but the last, which is for a PMU that has nothing else. */
    static const uint64_t fillers[] = { PERF_COUNT_HW_BRANCH_MISSES,
                                        PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                                        PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES,
                                        PERF_COUNT_HW_INSTRUCTIONS };
    const unsigned before = trial->size;
    bool has_filler = false;

    for (size_t i = 0; i < G_N_ELEMENTS(fillers) - has_filler; i++) {
        enum outcome outcome = FITS;

        while (outcome == FITS)
            outcome = try_generic(trial, pmus, pmu, fillers[i]);
        has_filler |= outcome == DOES_NOT_FIT;
    }
    return has_filler && trial->size < TRIAL_LIMIT ? (int)(trial->size - before) : HEADROOM_UNKNOWN;
}

static struct trial trial_begin(const struct pmus *pmus, unsigned index)
{
    const struct pmu *pmu = pmus->all->pdata[index];
    g_autofree char *watchdog = file_text("/proc/sys/kernel/nmi_watchdog");
    struct trial trial = { .cpus = pmu->kind == PMU_UNCORE ? pmu->cpus : NULL };

    if (pmu->kind == PMU_CORE && g_strcmp0(watchdog, "1") == 0)
        try_generic(&trial, pmus, index, PERF_COUNT_HW_CPU_CYCLES);
    return trial;
}

static bool needs_counter_of(unsigned pmu, const struct encoding *encoding)
{
    return encoding->pmu == pmu && encoding->grouping != GROUPING_SLOTS &&
           encoding->grouping != GROUPING_TOPDOWN;
}

static int headroom_on(const struct pmus *pmus, unsigned pmu, const GArray *encodings)
{
    struct trial trial = trial_begin(pmus, pmu);
    bool fits = true;

    for_each_item(const struct encoding, encoding, encodings)
        if (fits && needs_counter_of(pmu, encoding))
            fits = try_adding(&trial, encoding) != DOES_NOT_FIT;

    const int headroom = fits ? fill(&trial, pmus, pmu) : 0;
    close_all(trial.fds, trial.size);
    return headroom;
}

int headroom_beside(const struct pmus *pmus, const GArray *encodings)
{
    int fewest = HEADROOM_UNKNOWN;

    for (unsigned pmu = 0; pmu < pmus->all->len && !*pmus->root; pmu++) {
        const bool is_core = ((const struct pmu *)pmus->all->pdata[pmu])->kind == PMU_CORE;
        const int headroom = is_core ? headroom_on(pmus, pmu, encodings) : HEADROOM_UNKNOWN;

        if (headroom != HEADROOM_UNKNOWN)
            fewest = fewest == HEADROOM_UNKNOWN ? headroom : MIN(fewest, headroom);
    }
    return fewest;
}

static int compare_encodings(const void *left, const void *right)
{
    return group_compare(left, right);
}

unsigned headroom_turns(const struct pmus *pmus, unsigned pmu, const GArray *encodings)
{
    const GArray *cpus = ((const struct pmu *)pmus->all->pdata[pmu])->cpus;
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct encoding));

    if (*pmus->root || (cpus && !cpus->len))
        return 0;
    for_each_item(const struct encoding, encoding, encodings)
        if (needs_counter_of(pmu, encoding))
            g_array_append_vals(own, encoding, 1);
    g_array_sort(own, compare_encodings);

    const struct encoding *members = &g_array_index(own, struct encoding, 0);
    unsigned turns = 0;
    for (unsigned first = 0, next = 0; first < own->len; first = next, turns++) {
        struct trial trial = trial_begin(pmus, pmu);
        enum outcome outcome = FITS;

        while (next < own->len && (outcome = try_adding(&trial, &members[next])) == FITS)
            next++;
        close_all(trial.fds, trial.size);
        while (next > first && next < own->len &&
               group_are_bundled(&members[next - 1], &members[next]))
            next--;
        if (outcome == IS_LACKING || next == first)
            return 0;
    }
    return turns;
}
