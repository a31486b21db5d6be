#include "cli/calibrate_evidence.h"

#include "util/clock.h"
#include "util/each.h"
#include "util/wrap.h"

#include <jansson.h>
#include <math.h>
#include <sys/utsname.h>

#define REPORT_VERSION 1
#define ROW "%-29s %9s %9s  %-19s %s\n"

struct evidence {
    FILE *table;
    char *config_path;
    json_t *root;
    json_t *preset, *load;                 /* the latest, which `root` owns */
    bool expects_tests, has_named_columns; /* of that preset */
    GPtrArray *advice;
    unsigned compared, disagreed, untested;
};

/* Reasons may quote the configuration's path, which can hold a user's or a customer's name. */
static json_t *public_text(const struct evidence *evidence, const char *text)
{
    g_autoptr(GString) copy = g_string_new(text);

    g_string_replace(copy, evidence->config_path, "hwperf.conf", 0);

    g_autofree char *valid = g_utf8_make_valid(copy->str, -1);
    return json_string(valid);
}

static json_t *append(json_t *object, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(object, list), item);
    return item;
}

static G_GNUC_PRINTF(3, 4) void say(const struct evidence *evidence, unsigned indent,
                                    const char *format, ...)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    va_list arguments;

    if (!evidence->table)
        return;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_printf(lines, "%*s", (int)indent, "");
    wrap_append(lines, text, indent + 2);
    fputs(lines->str, evidence->table);
    fflush(evidence->table);
}

struct evidence *evidence_new(const struct plan *plan, FILE *table)
{
    const struct topology *topology = plan->topology;
    const struct processor *processor = &topology->processor;
    g_autoptr(GArray) packages = topology_packages(topology, EVEN_OFFLINE);
    g_autofree char *brand = g_utf8_make_valid(processor->brand, -1);
    struct evidence *evidence = g_new(struct evidence, 1);
    struct utsname system = { 0 };

    uname(&system);
    *evidence = (struct evidence){ table, g_strdup(plan->config_path),
                                   .advice = g_ptr_array_new_with_free_func(g_free) };
    evidence->root =
        json_pack("{ss si ss s{so ss ss} s{so ss} s{si si si} s[]}", "format", "hwperf-calibration",
                  "version", REPORT_VERSION, "hwperf", HWPERF_VERSION, "processor", "id",
                  public_text(evidence, processor->id), "names", processor->names, "brand", brand,
                  "kernel", "release", public_text(evidence, system.release), "architecture",
                  system.machine, "machine", "cpus", (int)topology->cpus->len, "nodes",
                  (int)topology->nodes->len, "packages", (int)packages->len, "presets");
    say(evidence, 0, "%s%s%s, Linux %s", brand, *brand && *processor->names ? ": " : "",
        processor->names, system.release);
    return evidence;
}

void evidence_free(struct evidence *evidence)
{
    json_decref(evidence->root);
    g_ptr_array_unref(evidence->advice);
    g_free(evidence->config_path);
    g_free(evidence);
}

void evidence_begin_preset(struct evidence *evidence, const char *preset, enum source_state state,
                           const char *reason)
{
    evidence->expects_tests = state == SOURCE_WORKING;
    evidence->has_named_columns = false;
    evidence->preset =
        append(evidence->root, "presets",
               json_pack("{ss ss so s[] s[] s[] s[]}", "name", preset, "state",
                         source_state_name(state), "reason", public_text(evidence, reason),
                         "recipes", "events", "loads", "skipped"));
    say(evidence, 0, "%s", "");
    if (state == SOURCE_WORKING)
        say(evidence, 0, "%s: %s", preset, reason);
    else
        say(evidence, 0, "%s: %s: %s", preset, source_state_name(state), reason);
}

void evidence_add_recipe(struct evidence *evidence, const struct recipe *recipe)
{
    append(evidence->preset, "recipes",
           json_pack("{ss ss ss ss}", "processors", recipe->processors, "pmu", recipe->pmu,
                     "events", recipe->events, "formulas", recipe->formulas));
}

/* A preset has the same event on each of many units, so only the first encoding is given. */
void evidence_add_event(struct evidence *evidence, const struct plan *plan,
                        const struct planned_event *event)
{
    const GArray *encodings = event->event.encodings;
    json_t *item = append(evidence->preset, "events",
                          json_pack("{so si}", "spec", public_text(evidence, event->spec), "pmus",
                                    (int)encodings->len));

    if (!encodings->len)
        return;

    const struct encoding *first = &g_array_index(encodings, struct encoding, 0);
    json_object_set_new(item, "pmu", public_text(evidence, plan_pmu(plan, first)->name));
    json_object_set_new(item, "config", json_array());
    for (unsigned word = 0; word < CONFIG_WORDS; word++)
        append(item, "config", json_sprintf("0x%" G_GINT64_MODIFIER "x", first->config[word]));
}

/* Once for each preset. */
static void name_columns(struct evidence *evidence)
{
    if (evidence->table && !evidence->has_named_columns)
        fprintf(evidence->table, ROW, "", "expected", "counted", "allowed", "verdict");
    evidence->has_named_columns = true;
}

void evidence_begin_load(struct evidence *evidence, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *title = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (evidence->expects_tests)
        name_columns(evidence);
    evidence->load = append(evidence->preset, "loads",
                            json_pack("{ss s[] s[]}", "name", title, "tests", "remarks"));
    say(evidence, 2, "%s", title);
}

void evidence_time_load(struct evidence *evidence, uint64_t duration)
{
    json_object_set_new(evidence->load, "seconds", json_real((double)duration / SECOND));
}

/* Three digits and a prefix: "12.3 GB". The caller frees it. */
static char *abbreviate(double number, const char *unit)
{
    const char *const *prefix = (const char *const[]){ "", "k", "M", "G", "T", "P", NULL };
    const bool takes_prefix = !*unit || g_str_equal(unit, "B");

    if (isnan(number))
        return g_strdup("-");
    for (; takes_prefix && fabs(number) >= 999.5 && prefix[1]; prefix++)
        number /= 1000;

    const int decimals = number == 0 || fabs(number) >= 99.95 ? 0
                         : !**prefix || fabs(number) >= 9.995 ? 1
                                                              : 2;
    return g_strdup_printf("%.*f%s%s%s", decimals, number, *unit && *unit != '%' ? " " : "",
                           *prefix, unit);
}

static void print_finding(FILE *table, const struct finding *finding)
{
    g_autofree char *name = g_strdup_printf("    %s", finding->figure);
    g_autofree char *expected = abbreviate(finding->expected, finding->unit);
    g_autofree char *counted = abbreviate(finding->counted, finding->unit);
    g_autofree char *low = abbreviate(finding->low, finding->unit);
    g_autofree char *high = abbreviate(finding->high, finding->unit);
    g_autofree char *allowed =
        finding->low < 0 ? g_strconcat("up to ", high, NULL) : g_strconcat(low, " to ", high, NULL);

    fprintf(table, ROW, name, expected, counted, allowed,
            finding_agrees(finding) ? "agrees" : "DISAGREES");
    fflush(table);
}

bool evidence_add(struct evidence *evidence, const struct finding *finding)
{
    const bool agrees = finding_agrees(finding);

    /* json_real gives NULL for what is not finite, and so null. */
    append(evidence->load, "tests",
           json_pack("{ss ss ss so? so? so? so? ss}", "figure", finding->figure, "place",
                     finding->place, "unit", finding->unit, "expected",
                     json_real(finding->expected), "counted", json_real(finding->counted), "low",
                     json_real(finding->low), "high", json_real(finding->high), "verdict",
                     agrees ? "agrees" : "disagrees"));
    name_columns(evidence);
    if (evidence->table)
        print_finding(evidence->table, finding);
    evidence->compared++;
    evidence->disagreed += !agrees;
    return agrees;
}

void evidence_remark(struct evidence *evidence, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append(evidence->load, "remarks", public_text(evidence, text));
    say(evidence, 4, "%s", text);
}

void evidence_skip(struct evidence *evidence, const char *subject, enum error_kind kind,
                   const char *reason)
{
    const bool is_absent = kind == ERROR_UNSUPPORTED;

    append(evidence->preset, "skipped",
           json_pack("{ss ss so}", "name", subject, "verdict", is_absent ? "absent" : "untested",
                     "reason", public_text(evidence, reason)));
    say(evidence, 2, "%s: %s: %s", subject, is_absent ? "absent" : "NOT TESTED", reason);
    evidence->untested += !is_absent;
}

void evidence_advise(struct evidence *evidence, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(evidence->advice, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void give_advice(const struct evidence *evidence)
{
    say(evidence, 0, "%s", "");
    say(evidence, 0, "To keep what was found, add this to %s:", evidence->config_path);
    say(evidence, 0, "\n[bandwidth]");
    for_each_pointer(const char, line, evidence->advice) {
        append(evidence->root, "settings", public_text(evidence, line));
        if (evidence->table)
            fprintf(evidence->table, "%s\n", line);
    }
}

bool evidence_conclude(struct evidence *evidence, GError **error)
{
    const char *verdict = evidence->disagreed                         ? "disagrees"
                          : evidence->untested || !evidence->compared ? "untested"
                                                                      : "agrees";

    json_object_set_new(evidence->root, "verdict", json_string(verdict));
    json_object_set_new(evidence->root, "settings", json_array());
    if (evidence->compared) {
        say(evidence, 0, "%s", "");
        say(evidence, 0, "%u of %u tests agree%s.", evidence->compared - evidence->disagreed,
            evidence->compared,
            evidence->disagreed && evidence->advice->len ? ", so no settings are offered" : "");
    }
    if (evidence->disagreed)
        return fail(error, ERROR_FAILED,
                    "the counters disagree with the load in %u of %u tests;\n"
                    "if the machine was otherwise idle, do not trust them",
                    evidence->disagreed, evidence->compared);
    if (evidence->advice->len)
        give_advice(evidence);
    if (evidence->untested)
        return fail(error, ERROR_FAILED, "not everything could be tested");
    return evidence->compared || fail(error, ERROR_FAILED, "this machine has no counters to test");
}

void evidence_print_json(const struct evidence *evidence, FILE *out)
{
    json_dumpf(evidence->root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
    fputc('\n', out);
}
