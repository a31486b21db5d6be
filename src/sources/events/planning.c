#include "sources/events/planning.h"

#include "plan/builtins.h"
#include "plan/identifiers.h"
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
                                            setting->line };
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
    }
}

const struct section events_section = {
    .name = "events",
    .keys = (const struct key[]){ { NULL, add_setting }, { 0 } },
    .keys_are_names = true,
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

static bool is_redefined(const GArray *configured, const char *name)
{
    for_each_item(const struct configured_event, event, configured)
        if (g_str_equal(event->name, name))
            return true;
    return false;
}

void events_plan(struct plan *plan, const void *settings, struct resolver *resolver)
{
    const GArray *configured = *(GArray *const *)settings;

    for_each_item(const struct configured_event, event, configured)
        resolver_expect(resolver, event->spec);
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if (plan_has_preset(plan, builtin->preset) && !is_redefined(configured, builtin->name))
            add_event(plan, resolver, builtin->name, builtin->spec, 0)->is_optional =
                builtin->is_optional && !plan->presets_are_named;
    for_each_item(const struct configured_event, event, configured)
        add_event(plan, resolver, event->name, event->spec, event->line);
}
