/* The report for people: where it ran, the table, the hot functions, and what to beware of. */
#include "cli/report_print.h"

#include "util/each.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NAMED_MISMATCHES 10
#define NAMED_OPEN 10

static void G_GNUC_PRINTF(1, 2) say(const char *format, ...)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append_shown(shown, text);
    puts(shown->str);
}

static void print_processes(const GArray *processes)
{
    const struct report_process *first = &g_array_index(processes, struct report_process, 0);

    if (processes->len > 1)
        say("The sum of %u processes. The first:", processes->len);
    say("%s, process %" PRIu64 " on %s: %" PRIu64 " thread%s, %.3f seconds", first->program,
        first->pid, first->host, first->threads, first->threads == 1 ? "" : "s",
        (double)first->elapsed / 1e9);
    say("%s, Linux %s", first->cpu, first->kernel);
    if (first->warmup)
        say("Passes of each outermost region left out as warm-up: %" PRIu64, first->warmup);
}

/* Samples summed over a function or a region. `hottest` is the one with the most weight. */
struct heap {
    const struct report_sample *hottest;
    uint64_t samples;
    uint64_t weight;
};

static void heap_add(struct heap *heap, const struct report_sample *sample)
{
    if (!heap->hottest || sample->weight > heap->hottest->weight)
        heap->hottest = sample;
    heap->samples += sample->samples;
    heap->weight += sample->weight;
}

static int heavier_first(const void *left, const void *right)
{
    const struct heap *one = left;
    const struct heap *other = right;

    return (one->weight < other->weight) - (one->weight > other->weight);
}

static void print_heap(const struct heap *heap, const struct heap *whole)
{
    const struct report_sample *sample = heap->hottest;
    const char *library = sample_library(sample);
    const char *slash = strrchr(library, '/');
    g_autofree char *source = sample_source(sample);
    char offset[24] = "";

    if (sample->module)
        (void)snprintf(offset, sizeof(offset), "+0x%" PRIx64, sample->offset);
    say("  %5.1f%% %9" PRIu64 "  %s  (%s%s)%s%s",
        100 * (double)heap->weight / (double)MAX(whole->weight, 1), heap->samples,
        sample->symbol ?: "[unknown]", slash ? slash + 1 : library, offset, source ? "  " : "",
        source ?: "");
}

/* Prints the region and event of `first`, and returns the first sample of the next. */
static const struct report_sample *print_hot_spots(const struct report_sample *first,
                                                   const struct report_sample *end, bool by_offset,
                                                   unsigned top)
{
    g_autoptr(GArray) heaps = g_array_new(FALSE, TRUE, sizeof(struct heap));
    const struct report_sample *sample = first;
    struct heap whole = { 0 };

    for (; sample < end && samples_share_region(first, sample); sample++) {
        if (sample == first || by_offset || !samples_share_function(sample - 1, sample))
            g_array_set_size(heaps, heaps->len + 1);
        heap_add(&g_array_index(heaps, struct heap, heaps->len - 1), sample);
        heap_add(&whole, sample);
    }
    g_array_sort(heaps, heavier_first);
    putchar('\n');
    say("%" PRIu64 " samples of %s, period %" PRIu64 ", %s%s", whole.samples, first->event->spec,
        first->event->period, first->region ? "in " : "outside every region",
        first->region ? first->region->name : "");
    for (unsigned i = 0; i < MIN(heaps->len, top); i++)
        print_heap(&g_array_index(heaps, struct heap, i), &whole);
    return sample;
}

static void print_event_notes(const struct report *report, const struct report_event *event,
                              bool sampled)
{
    const char *role = sampled ? "sampling " : "";
    double least = 1;
    double share = 0;

    if (event->problem)
        say("Note: %s%s: %s", role, event->spec, event->problem);
    else if (event->user_only)
        say("Note: %s%s: user level only; the kernel's share needs kernel.perf_event_paranoid at 1",
            role, event->spec);
    if (event->lost)
        say("Note: %s%s: at least %" PRIu64 " samples were lost; use a longer period", role,
            event->spec, event->lost);
    if (event->throttled)
        say("Note: %s%s: the kernel throttled it %" PRIu64 " times; use a longer period", role,
            event->spec, event->throttled);
    for_each_pointer(const struct report_region, region, report->regions)
        if (!sampled && measure_share(&region->measure, event, &share))
            least = MIN(least, share);
    if (least == 0)
        say("Note: %s: no counter was free in some region; if the agent has them all, run the "
            "program under 'hwperf pause'",
            event->spec);
    else if (least < 1)
        say("Note: %s: an estimate; it was on a counter for as little as %.0f%% of a region",
            event->spec, (double)(int)(100 * least));
}

static void print_open_notes(const struct report *report)
{
    unsigned open = 0;

    for_each_pointer(const struct report_region, region, report->regions)
        if (region->open.count && open++ < NAMED_OPEN)
            say("Note: %s: %" PRIu64 " call%s still open, for at least %.3f seconds in all",
                region->name, region->open.count, region->open.count == 1 ? " was" : "s were",
                (double)region->open.time / 1e9);
    if (open > NAMED_OPEN)
        say("Note: %u more regions were still open", open - NAMED_OPEN);
}

/* A bundle's events, named PRESET.BUNDLE:SPEC, share one fate, and its figures follow from them. */
static bool repeats_notes(const struct report_event *event, const struct report_event *previous)
{
    return event->is_figure ||
           (event->is_ingredient && previous && event->problem == previous->problem &&
            strncmp(event->spec, previous->spec, strcspn(event->spec, ":") + 1) == 0);
}

static void print_notes(const struct report *report)
{
    unsigned mismatched = 0;
    const struct report_event *previous = NULL;

    for_each_pointer(const struct report_event, event, report->counted) {
        if (!repeats_notes(event, previous))
            print_event_notes(report, event, false);
        previous = event;
    }
    for_each_pointer(const struct report_event, event, report->sampled)
        print_event_notes(report, event, true);
    for_each_pointer(const struct report_region, region, report->regions)
        if (region->mismatches && mismatched++ < NAMED_MISMATCHES)
            say("Note: %s: unpaired begins or ends: %" PRIu64, region->name, region->mismatches);
    if (mismatched > NAMED_MISMATCHES)
        say("Note: %u more regions have unpaired begins or ends", mismatched - NAMED_MISMATCHES);
    print_open_notes(report);
    for_each_pointer(const char, warning, report->warnings)
        say("Note: %s", warning);
}

void print_table(const struct report *report, enum listing listing, unsigned top)
{
    print_processes(report->processes);
    print_notes(report);
    if (listing != LIST_SAMPLES) {
        putchar('\n');
        print_grid(report, listing, false);
    }
    if (listing == LIST_REGIONS && report_has_spread(report)) {
        putchar('\n');
        print_grid(report, LIST_SPREAD, false);
    }
    if ((listing != LIST_REGIONS && listing != LIST_SAMPLES) || !top || !report->samples->len)
        return;

    const struct report_sample *sample = &g_array_index(report->samples, struct report_sample, 0);
    for (const struct report_sample *end = sample + report->samples->len; sample < end;)
        sample = print_hot_spots(sample, end, listing == LIST_SAMPLES, top);
}
