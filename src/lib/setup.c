#include "lib/setup.h"

#include "lib/meter.h"
#include "lib/presets.h"
#include "lib/report_name.h"
#include "perf/generic.h"
#include "util/files.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_EVENTS "cycles instructions"

/* The kernel waits 10 microseconds whatever it is told, and jitter must not go below that. */
#define SHORTEST_TIMER 12000

#define object(setup, ...) g_ptr_array_add((setup)->complaints, g_strdup_printf(__VA_ARGS__))

/* A set-user-ID program must not write reports or read counters at its caller's word. */
static const char *text_setting(const char *variable, const char *otherwise)
{
    const char *text = secure_getenv(variable);

    return text && *text ? text : otherwise;
}

static uint64_t number_setting(struct setup *setup, const char *variable, uint64_t largest,
                               uint64_t otherwise)
{
    const char *text = text_setting(variable, NULL);
    uint64_t number = 0;

    if (text && number_parse(text, &number) && number <= largest)
        return number;
    if (text)
        object(setup, "%s is '%s', and must be %s", variable, text,
               largest == 1 ? "0 or 1" : "a whole number");
    return otherwise;
}

/* NULL if the list is full or has that SPEC. */
static struct evsel *add_evsel(struct setup *setup, struct evsel *list, unsigned *count,
                               unsigned limit, const char *spec)
{
    for (unsigned i = 0; i < *count; i++)
        if (g_str_equal(list[i].spec, spec))
            return NULL;
    if (*count == limit || strlen(spec) >= LAYOUT_TEXT_SIZE) {
        object(setup, "'%s' is left out: the limit is %u events of %d bytes each", spec, limit,
               LAYOUT_TEXT_SIZE - 1);
        return NULL;
    }
    evsel_init(&list[*count], spec, setup->resolver);
    return &list[(*count)++];
}

static void add_counted(struct setup *setup, char *spec)
{
    if (presets_add(setup, spec))
        return;

    struct evsel *evsel =
        add_evsel(setup, setup->counted, &setup->counted_count, LAYOUT_EVENT_LIMIT, spec);

    /* The kernel's clocks take no notice of privilege levels, except when they sample. */
    if (evsel && evsel->event.shape.unit == UNIT_NANOSECONDS)
        evsel->user_only = false;
}

/* Where the machine lacks cycles, the same period in nanoseconds takes their place. */
static struct evsel *add_stand_in(struct setup *setup, struct evsel *evsel)
{
    g_autofree char *stand_in = generic_stand_in(evsel->spec);

    if (!stand_in || !evsel->problem || evsel->problem->code != ERROR_UNSUPPORTED)
        return evsel;
    g_ptr_array_add(setup->remarks, g_strdup_printf("%s is sampled in place of %s: %s", stand_in,
                                                    evsel->spec, evsel->problem->message));
    evsel_clear(evsel);
    setup->sampled_count--;
    return add_evsel(setup, setup->sampled, &setup->sampled_count, SAMPLED_LIMIT, stand_in);
}

static void add_sampled(struct setup *setup, char *word)
{
    char *at = strrchr(word, '@');
    uint64_t period = 0;

    if (!at || at == word || !number_parse(at + 1, &period) || !period || period > LONGEST_PERIOD) {
        object(setup, "cannot sample '%s': write SPEC@PERIOD, such as cycles@2400000", word);
        return;
    }
    *at = '\0';

    struct evsel *evsel =
        add_evsel(setup, setup->sampled, &setup->sampled_count, SAMPLED_LIMIT, word);
    if (evsel && (evsel = add_stand_in(setup, evsel)))
        evsel->period =
            evsel->event.shape.unit == UNIT_NANOSECONDS ? MAX(period, SHORTEST_TIMER) : period;
}

/* With spaces for the commas between SPECs. Those between a PMU's slashes part its terms. */
static char *spaced(const char *list)
{
    char *copy = g_strdup(list ?: "");
    bool in_terms = false;

    for (char *at = copy; *at; at++) {
        in_terms = !g_ascii_isspace(*at) && in_terms != (*at == '/');
        if (*at == ',' && !in_terms)
            *at = ' ';
    }
    return copy;
}

static void add_each(struct setup *setup, const char *list, void (*add)(struct setup *, char *))
{
    g_auto(GStrv) words = g_strsplit_set(list, " \t\n", -1);

    for (char **word = words; *word; word++)
        if (**word && !g_str_equal(*word, "none"))
            add(setup, *word);
}

struct setup *setup_new(const struct hwperf_options *options)
{
    struct setup *setup = g_new0(struct setup, 1);
    const char *report = text_setting("HWPERF_REPORT", options->report);
    g_autofree char *counted =
        spaced(text_setting("HWPERF_EVENTS", options->events ?: DEFAULT_EVENTS));
    g_autofree char *sampled = spaced(text_setting("HWPERF_SAMPLE", options->sample));

    setup->complaints = g_ptr_array_new_with_free_func(g_free);
    setup->remarks = g_ptr_array_new_with_free_func(g_free);
    setup->recipes = g_string_new(NULL);
    setup->warmup = number_setting(setup, "HWPERF_WARMUP", UINT64_MAX, options->warmup);
    setup->jitter = number_setting(setup, "HWPERF_JITTER", 1, options->jitter);
    setup->keep_calls = number_setting(setup, "HWPERF_KEEP_CALLS", 1, options->keep_calls);
    setup->may_map = number_setting(setup, "HWPERF_MAP", 1, 1);
    if (report && *report)
        setup->report = report_name_anchor(report);
    setup->resolver = evsel_resolver(counted, sampled);
    add_each(setup, counted, add_counted);
    add_each(setup, sampled, add_sampled);
    g_clear_pointer(&setup->resolver, resolver_free);
    setup->groups = meter_plan(setup->counted, setup->counted_count);
    return setup;
}

void setup_free(struct setup *setup)
{
    for (unsigned i = 0; i < setup->counted_count; i++)
        evsel_clear(&setup->counted[i]);
    for (unsigned i = 0; i < setup->sampled_count; i++)
        evsel_clear(&setup->sampled[i]);
    g_ptr_array_unref(setup->groups);
    g_ptr_array_unref(setup->complaints);
    g_ptr_array_unref(setup->remarks);
    g_free(setup->processor);
    g_string_free(setup->recipes, TRUE);
    g_free(setup->report);
    g_free(setup);
}

const struct processor *setup_processor(struct setup *setup)
{
    if (!setup->processor) {
        setup->processor = g_new(struct processor, 1);
        *setup->processor = processor_read("");
    }
    return setup->processor;
}

static void find_fault(const struct evsel *list, unsigned count, GError **fault)
{
    for (const struct evsel *evsel = list; !*fault && evsel < list + count; evsel++)
        if (evsel->problem && evsel->problem->code == ERROR_INVALID)
            error_set(fault, ERROR_INVALID, "%s: %s", evsel->spec, evsel->problem->message);
}

GError *setup_fault(const struct setup *setup)
{
    GError *fault = NULL;

    if (setup->complaints->len)
        error_set(&fault, ERROR_INVALID, "%s", (const char *)setup->complaints->pdata[0]);
    find_fault(setup->counted, setup->counted_count, &fault);
    find_fault(setup->sampled, setup->sampled_count, &fault);
    return fault;
}
