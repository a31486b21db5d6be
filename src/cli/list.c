/* hwperf list: the events that this machine can count. */
#include "cli/commands.h"

#include "perf/group_planner.h"
#include "perf/resolver.h"
#include "perf/tracepoints.h"
#include "perf/virtual_pmu.h"
#include "util/each.h"

#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    struct pmus *pmus;
    struct resolver *resolver;
    const char *pattern;
    unsigned shown;
    bool unverified;
    struct pmu_verdict verdict;
    GError *distrust; /* why the core PMU's events are left out, or NULL */
};

static bool matches(const struct listing *listing, const char *text)
{
    return fnmatch(listing->pattern, text, FNM_CASEFOLD) == 0;
}

/* Only opening an event tells whether the PMU has it. */
static bool is_usable(struct listing *listing, const struct event *event)
{
    if (!virtual_pmu_admit(&listing->verdict, listing->pmus, event,
                           listing->distrust ? NULL : &listing->distrust))
        return false;
    for_each_item(const struct encoding, encoding, event->encodings) {
        const struct pmu *pmu = listing->pmus->all->pdata[encoding->pmu];

        if (pmu->cpus && !pmu->cpus->len)
            continue;

        /* A top-down event does not open alone, but works wherever its leader does. */
        const struct encoding probed =
            encoding->grouping == GROUPING_TOPDOWN ? group_leader_of(encoding) : *encoding;
        const int error = open_probe(&probed, pmu->cpus ? g_array_index(pmu->cpus, unsigned, 0)
                                                        : (unsigned)sched_getcpu());
        listing->unverified |= error == EACCES || error == EPERM;
        if (!error || error == EACCES || error == EPERM)
            return true;
    }
    return false;
}

static void print_row(struct listing *listing, const char *spec, struct shape shape,
                      const char *description)
{
    g_autofree char *line = g_strstrip(g_strdelimit(g_strdup(description), "\n\t", ' '));

    if (!listing->shown++)
        printf("%-48s %-11s %-6s %s\n", "EVENT", "UNIT", "SCOPE", "DESCRIPTION");
    printf("%-48s %-11s %-6s %s%s\n", spec, unit_name(shape.unit),
           shape.scope == SCOPE_CPU ? "cpu" : "uncore", shape.gauge ? "A gauge: " : "", line);
}

static void show(const char *spec, const char *description, void *data)
{
    struct listing *listing = data;
    struct event event;

    if (!matches(listing, spec) && !matches(listing, description))
        return;
    event_init(&event);
    /* Every tracepoint is a plain count that opens, and closing one waits for a grace period. */
    if (g_str_equal(description, TRACEPOINT_DESCRIPTION) ||
        (resolver_resolve(listing->resolver, spec, &event, NULL) && is_usable(listing, &event)))
        print_row(listing, spec, event.shape, description);
    event_clear(&event);
}

int command_list(int argc, char **argv)
{
    if (!command_parse(&argc, &argv, NULL, 1))
        return EXIT_USAGE;

    const char *typed = argc > 1 ? argv[1] : "";
    g_autofree char *glob =
        strpbrk(typed, "*?") ? g_strdup(typed) : g_strconcat("*", typed, "*", NULL);
    struct listing listing = { .pmus = pmus_scan(""), .pattern = glob };

    listing.resolver = resolver_new(listing.pmus);
    resolver_list(listing.resolver, show, &listing);
    resolver_free(listing.resolver);
    pmus_free(listing.pmus);

    if (listing.distrust)
        command_fail("%s", listing.distrust->message);
    g_clear_error(&listing.distrust);
    if (listing.unverified)
        command_fail("run this as root to add tracepoints, and to leave out events that the "
                     "processor lacks");
    if (!listing.shown)
        return command_fail("no event of this machine matches '%s'", argc > 1 ? argv[1] : "*");
    return EXIT_SUCCESS;
}
