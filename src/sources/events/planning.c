#include "sources/events/planning.h"

#include "plan/builtins.h"
#include "sources/numbers.h"
#include "util/each.h"

static bool add_setting(void *field, const struct key *key, const struct setting *setting,
                        GError **error)
{
    GArray *events = *(GArray **)field;

    (void)key;
    if (!identifiers_check_name(setting->key, error))
        return false;
    if (events->len == EVENT_LIMIT)
        return fail(error, ERROR_FAILED, "more than the limit of %d events", EVENT_LIMIT);

    const struct configured_event event = { g_strdup(setting->key), g_strdup(setting->value),
                                            setting->line, g_strdup(setting->heading->qualifiers),
                                            setting->heading->line };
    g_array_append_val(events, event);
    return true;
}

static void init_settings(void *settings)
{
    *(GArray **)settings = g_array_new(FALSE, FALSE, sizeof(struct configured_event));
}

static void clear_settings(void *settings)
{
    g_autoptr(GArray) events = *(GArray **)settings;

    for_each_item(const struct configured_event, event, events) {
        g_free(event->name);
        g_free(event->spec);
        g_free(event->processors);
    }
}

const struct section events_section = {
    .name = "events",
    .keys = (const struct key[]){ { NULL, add_setting }, { 0 } },
    .keys_are_names = true,
    .names_processors = true,
    .size = sizeof(GArray *),
    .init = init_settings,
    .clear = clear_settings,
};

static bool is_builtin_spec(const char *spec)
{
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if (g_str_equal(builtin->spec, spec))
            return true;
    return false;
}

static struct planned_event *add_event(struct plan *plan, struct resolver *resolver,
                                       const char *name, const char *spec, unsigned line)
{
    static const enum event_state states[] = {
        [ERROR_UNSUPPORTED] = EVENT_UNSUPPORTED,
        [ERROR_INVALID] = EVENT_INVALID,
        [ERROR_FAILED] = EVENT_FAILED,
        [ERROR_PENDING] = EVENT_STARTING,
    };
    struct planned_event *event = plan_add(plan, SOURCE_COUNTERS, name, spec);
    g_autoptr(GError) error = NULL;

    event->line = line;
    event->is_named = true;
    if (resolver_resolve(resolver, event->spec, &event->event, &error) &&
        virtual_pmu_admit(&plan->verdict, plan->pmus, &event->event, &error))
        return event;
    if (error->code == ERROR_INVALID && is_builtin_spec(event->spec)) {
        /* It is spelt right, so the PMU lacks it. */
        g_autofree char *reason = g_strdup_printf("this machine does not offer %s", event->spec);

        plan_reject(plan, event, EVENT_UNSUPPORTED, reason);
    } else {
        plan_reject(plan, event, states[error->code], error->message);
    }
    return event;
}

/* The lines that give one NAME on this machine, by the rank of their headings. */
struct rivals {
    const struct configured_event *by_rank[RANK_COUNT];
};

static const struct configured_event *winner(const struct rivals *rivals)
{
    for (unsigned rank = RANK_COUNT; rivals && rank--;)
        if (rivals->by_rank[rank])
            return rivals->by_rank[rank];
    return NULL;
}

static void note_heading(GArray *headings, const struct configured_event *event)
{
    struct fitting_heading heading = { event->heading_line };

    if (headings->len &&
        g_array_index(headings, struct fitting_heading, headings->len - 1).line == heading.line)
        return;
    g_strlcpy(heading.processors, event->processors, sizeof(heading.processors));
    g_array_append_val(headings, heading);
}

/* From each NAME that this machine gets to its struct rivals. */
static GHashTable *fitting_lines(const struct plan *plan, const GArray *configured,
                                 GArray *headings)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    for_each_item(const struct configured_event, event, configured) {
        const enum name_rank rank = processor_fit(&plan->topology->processor, event->processors);
        struct rivals *rivals = g_hash_table_lookup(names, event->name);

        if (*event->processors && rank == RANK_NONE)
            continue;
        if (*event->processors)
            note_heading(headings, event);
        if (!rivals)
            g_hash_table_insert(names, event->name, rivals = g_new0(struct rivals, 1));

        const struct configured_event *first = rivals->by_rank[rank];
        if (first)
            plan_complain(plan, event->line,
                          "'%s' is already set on line %u, and [events %s] fits this machine no "
                          "better than [events %s]",
                          event->name, first->line, event->processors, first->processors);
        else
            rivals->by_rank[rank] = event;
    }
    return names;
}

/* Every vendor calls its core PMU "cpu"; other PMUs' names already tell the vendor. */
static void note_raw_codes(const GArray *configured, GArray *codes)
{
    g_autoptr(GRegex) raw =
        g_regex_new("^r(0x)?[[:xdigit:]]+(:|$)|"
                    "^cpu/([^/]*,)? *((event|config) *=|r(0x)?[[:xdigit:]]+ *[,/])",
                    G_REGEX_RAW, 0, NULL);

    for_each_item(const struct configured_event, event, configured) {
        struct unguarded_code code = { event->line };

        if (*event->processors || !g_regex_match(raw, event->spec, 0, NULL))
            continue;
        g_strlcpy(code.name, event->name, sizeof(code.name));
        g_array_append_val(codes, code);
    }
}

void events_plan(struct plan *plan, const void *settings, struct resolver *resolver)
{
    const GArray *configured = *(GArray *const *)settings;
    struct events_details *details = plan_make_details(plan, SOURCE_COUNTERS, sizeof(*details), 2);

    for_each_item(const struct configured_event, event, configured)
        resolver_expect(resolver, event->spec);
    details->headings = g_array_new(FALSE, FALSE, sizeof(struct fitting_heading));
    details->codes = g_array_new(FALSE, FALSE, sizeof(struct unguarded_code));
    note_raw_codes(configured, details->codes);

    g_autoptr(GHashTable) names = fitting_lines(plan, configured, details->headings);
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if ((plan_has_preset(plan, builtin->preset) || plan_has_preset(plan, builtin->also_for)) &&
            !g_hash_table_contains(names, builtin->name))
            add_event(plan, resolver, builtin->name, builtin->spec, 0)->is_optional =
                builtin->is_optional && !plan->presets_are_named;
    for_each_item(const struct configured_event, event, configured)
        if (event == winner(g_hash_table_lookup(names, event->name)))
            add_event(plan, resolver, event->name, event->spec, event->line);
}
