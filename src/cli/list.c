/* hwperf list: the events that this machine can count. */
#include "cli/commands.h"

#include "cli/list_print.h"
#include "perf/group_planner.h"
#include "perf/resolver.h"
#include "perf/virtual_pmu.h"
#include "util/each.h"

#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* perf is asked for the codes of so many of its names at most; more would take it seconds. */
#define ASKED_LIMIT 200

struct listing {
    struct pmus *pmus;
    struct resolver *resolver;
    const char *pattern;
    GArray *rows; /* struct list_row */
    GStringChunk *texts;
    unsigned from_perf;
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

static void collect(const struct catalog_entry *entry, void *data)
{
    struct listing *listing = data;

    if (!matches(listing, entry->spec) && !matches(listing, entry->description) &&
        !matches(listing, entry->group))
        return;

    char *description = g_string_chunk_insert(listing->texts, entry->description);
    for (char *at = description; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : ' ';

    const struct list_row row = { { g_string_chunk_insert(listing->texts, entry->spec),
                                    g_string_chunk_insert_const(listing->texts, entry->group),
                                    g_strstrip(description), entry->kind } };
    g_array_append_val(listing->rows, row);
    if (entry->kind == ENTRY_FROM_PERF && listing->from_perf++ < ASKED_LIMIT)
        resolver_expect(listing->resolver, entry->spec);
}

/* Returns whether it is to be shown. */
static bool try_row(struct listing *listing, struct list_row *row)
{
    struct event event;

    /* Every tracepoint is a plain count that opens, and closing one waits for a grace period. */
    row->has_shape = row->entry.kind != ENTRY_FROM_PERF || listing->from_perf <= ASKED_LIMIT;
    if (row->entry.kind == ENTRY_TRACEPOINT || !row->has_shape)
        return true;
    event_init(&event);

    const bool works = resolver_resolve(listing->resolver, row->entry.spec, &event, NULL) &&
                       is_usable(listing, &event);
    row->shape = event.shape;
    event_clear(&event);
    return works;
}

static void find_rows(struct listing *listing)
{
    unsigned kept = 0;

    catalog_list(resolver_catalog(listing->resolver), collect, listing);
    for_each_item(struct list_row, row, listing->rows)
        if (try_row(listing, row))
            g_array_index(listing->rows, struct list_row, kept++) = *row;
    g_array_set_size(listing->rows, kept);
}

static void print_remarks(const struct listing *listing)
{
    const GError *problem = vendor_problem(resolver_catalog(listing->resolver)->vendor);
    g_autoptr(GPtrArray) cores = pmus_named(listing->pmus, "cpu");

    if (listing->distrust)
        command_fail("%s", listing->distrust->message);
    if (problem && cores->len)
        command_fail("%s", problem->message);
    if (listing->unverified)
        command_fail("run this as root to add tracepoints, and to leave out events that the "
                     "processor lacks");
}

int command_list(int argc, char **argv)
{
    gboolean is_plain = false;
    const GOptionEntry options[] = {
        { "plain", 0, 0, G_OPTION_ARG_NONE, &is_plain,
          "A line for each event: its SPEC, unit, scope and description, between tabs" },
        { 0 },
    };

    if (!command_parse(&argc, &argv, options, 1))
        return EXIT_USAGE;

    const char *typed = argc > 1 ? argv[1] : "";
    g_autofree char *glob =
        strpbrk(typed, "*?") ? g_strdup(typed) : g_strconcat("*", typed, "*", NULL);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct list_row));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    struct listing listing = {
        .pmus = pmus_scan(""), .pattern = glob, .rows = rows, .texts = texts
    };

    listing.resolver = resolver_new(listing.pmus, VENDOR_WAIT);
    find_rows(&listing);
    if (is_plain)
        list_print_plain(rows);
    else
        list_print_grouped(rows, argc == 1);
    print_remarks(&listing);
    resolver_free(listing.resolver);
    pmus_free(listing.pmus);
    g_clear_error(&listing.distrust);
    return rows->len
               ? EXIT_SUCCESS
               : command_fail("no event of this machine matches '%s'", argc > 1 ? argv[1] : "*");
}
