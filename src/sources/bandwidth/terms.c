#include "sources/bandwidth/terms.h"

#include "perf/libpfm.h"
#include "perf/members.h"
#include "perf/sysfs.h"
#include "util/each.h"
#include "util/files.h"

#include <math.h>

#define FABRIC_STRIDE 0x40
#define CHIP_LIMIT 256

/* One term of a row, on its way into a plan. */
struct adding {
    struct plan *plan;
    const struct platform *platform;
    const struct term *term;
    const GPtrArray *boxes;
};

GPtrArray *terms_boxes(const struct plan *plan, const char *expression)
{
    g_autoptr(GRegex) regex = g_regex_new(expression, 0, 0, NULL);
    GPtrArray *boxes = g_ptr_array_new();

    for_each_pointer(struct pmu, pmu, plan->pmus->all)
        if (pmu->kind == PMU_UNCORE && g_regex_match(regex, pmu->name, 0, NULL))
            g_ptr_array_add(boxes, pmu);
    return boxes;
}

static struct planned_event *add_event(struct plan *plan, enum direction direction,
                                       const char *spec, const char *channel)
{
    g_autofree char *name = g_strdup_printf("bandwidth %d %s", direction, spec);
    g_autofree char *lower = g_ascii_strdown(channel ?: "", -1);
    struct traffic_event event = { plan->events->len, direction };

    g_strlcpy(event.channel, lower, sizeof(event.channel));
    g_array_append_val(memory_of(plan)->events, event);
    return plan_add(plan, SOURCE_BANDWIDTH, name, spec);
}

/* Moves the scale out of the latest event, so that it counts transfers. `bytes` is a term's. */
static bool settle_bytes(const struct plan *plan, double bytes, GError **error)
{
    const GArray *own = memory_of(plan)->events;
    struct traffic_event *latest = &g_array_index(own, struct traffic_event, own->len - 1);
    const struct planned_event *event = planned(plan, latest);
    const double scale = g_array_index(event->event.encodings, struct encoding, 0).scale;
    const double each = round(bytes > 0 ? bytes * scale : scale);

    if (bytes == 0 && event->event.shape.unit != UNIT_BYTES)
        return fail(error, ERROR_INVALID, "the kernel does not say how many bytes a count of %s is",
                    event->spec);
    if (each < 1 || each > UINT32_MAX)
        return fail(error, ERROR_INVALID, "%s has a scale that makes no whole bytes", event->spec);
    for_each_item(struct encoding, encoding, event->event.encodings) {
        if (encoding->scale != scale)
            return fail(error, ERROR_INVALID, "%s has different scales on its boxes", event->spec);
        encoding->scale = 1;
    }
    latest->bytes_per_count = (uint32_t)each;
    return true;
}

static bool add_terms(const struct adding *adding, const char *terms, const char *channel,
                      GError **error)
{
    g_autofree char *family = pmu_family(((const struct pmu *)adding->boxes->pdata[0])->name);
    g_autofree char *spec = g_strdup_printf("%s/%s/", family, terms);
    struct planned_event *event = add_event(adding->plan, adding->term->direction, spec, channel);

    if (!sysfs_add(adding->plan->pmus, adding->boxes, terms, &event->event, error) ||
        !members_select(adding->plan->pmus, &event->event, error))
        return false;

    const bool scaled = g_array_index(event->event.encodings, struct encoding, 0).scale != 1;
    const uint32_t assumed = scaled ? 1 : MAX(adding->platform->usual_scale, 1);
    return settle_bytes(adding->plan, (double)adding->term->bytes * assumed, error);
}

static bool add_by_libpfm(const struct adding *adding, GError **error)
{
    uint64_t code = 0;

    if (!libpfm_code(adding->term->text, &code, error))
        return false;

    g_autofree char *terms = g_strdup_printf("config=%#" G_GINT64_MODIFIER "x", code);
    return add_terms(adding, terms, NULL, error);
}

static bool add_by_terms(const struct adding *adding, GError **error)
{
    const struct platform *platform = adding->platform;

    for (unsigned channel = 0; channel < platform->fabric_channels; channel++) {
        g_autofree char *name = g_strdup_printf("channel%u", channel);
        g_autofree char *terms =
            g_strdup_printf("event=%#x,%s", platform->first_fabric_event + channel * FABRIC_STRIDE,
                            adding->term->text);

        if (!add_terms(adding, terms, name, error))
            return false;
    }
    return platform->fabric_channels || add_terms(adding, adding->term->text, NULL, error);
}

static uint64_t interface_number(const struct adding *adding, const char *name)
{
    g_autofree char *text = file_text("%s/%s/interface/%s", adding->plan->pmus->directory,
                                      ((const struct pmu *)adding->boxes->pdata[0])->name, name);
    uint64_t number = 0;

    return text && number_parse(text, &number) && number <= CHIP_LIMIT ? number : 0;
}

static bool add_for_each_chip(const struct adding *adding, const char *event, const char *channel,
                              GError **error)
{
    const uint64_t chips =
        interface_number(adding, "sockets") * interface_number(adding, "chipspersocket");

    if (!chips || chips > CHIP_LIMIT)
        return fail(error, ERROR_UNSUPPORTED, "hv_24x7 does not say how many chips there are");
    for (unsigned chip = 0; chip < chips; chip++) {
        g_autofree char *terms = g_strdup_printf("%s,chip=%u", event, chip);
        g_autofree char *name = g_strdup_printf("chip%u::%s", chip, channel);

        if (!add_terms(adding, terms, name, error))
            return false;
    }
    return true;
}

static bool add_by_name(const struct adding *adding, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(adding->term->text, 0, 0, NULL);
    g_autoptr(GHashTable) added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for_each_pointer(const struct pmu, pmu, adding->boxes) {
        g_autoptr(GPtrArray) names = pmu_event_names(adding->plan->pmus, pmu);

        for_each_pointer(const char, name, names) {
            g_autoptr(GMatchInfo) match = NULL;

            if (!g_regex_match(regex, name, 0, &match) || !g_hash_table_add(added, g_strdup(name)))
                continue;

            g_auto(GStrv) groups = g_match_info_fetch_all(match);
            g_autofree char *channel = g_strjoinv("_", groups + 1);
            g_autofree char *terms = g_strjoin(",", name, adding->platform->filter, NULL);
            if (!(pmu->quirks.selects_chip ? add_for_each_chip : add_terms)(adding, terms, channel,
                                                                            error))
                return false;
        }
    }
    return g_hash_table_size(added) > 0;
}

bool terms_add_platform(struct plan *plan, const struct platform *platform, GError **error)
{
    static bool (*const adders[])(const struct adding *, GError **) = {
        [BY_LIBPFM] = add_by_libpfm,
        [BY_TERMS] = add_by_terms,
        [BY_NAME] = add_by_name,
    };

    for (const struct term *term = platform->terms;
         term < platform->terms + TERM_LIMIT && term->text; term++) {
        const bool apart = term->direction == DIRECTION_WRITE && platform->write_pmu;
        g_autoptr(GPtrArray) boxes = terms_boxes(plan, apart ? platform->write_pmu : platform->pmu);

        if (!boxes->len ||
            !adders[platform->spelling](&(struct adding){ plan, platform, term, boxes }, error))
            return false;
    }
    return true;
}

static bool add_configured(struct plan *plan, struct resolver *resolver, enum direction direction,
                           const char *spec, uint32_t bytes, GError **error)
{
    struct planned_event *event = add_event(plan, direction, spec, NULL);

    for_each_pointer(const struct planned_event, earlier, plan->events)
        if (earlier != event && g_str_equal(earlier->name, event->name))
            return fail(error, ERROR_INVALID, "%s is there twice", spec);
    if (!resolver_resolve(resolver, spec, &event->event, error))
        return false;
    if (event->event.shape.scope != SCOPE_UNIT || event->event.shape.gauge)
        return fail(error, ERROR_INVALID, "%s is not an uncore counter", spec);
    if (bytes == 0 && event->event.shape.unit != UNIT_BYTES)
        return fail(error, ERROR_INVALID, "%s needs bytes_per_count", spec);
    /* The administrator's figure is for the raw count, whatever sysfs says. */
    if (bytes)
        for_each_item(struct encoding, encoding, event->event.encodings)
            encoding->scale = 1;
    return settle_bytes(plan, bytes, error);
}

bool terms_add_configured(struct plan *plan, const struct bandwidth_settings *settings,
                          struct resolver *resolver, unsigned *line, GError **error)
{
    const struct configured_direction *directions = settings->directions;

    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        const struct configured_direction *configured = &directions[direction];

        for (char **spec = configured->specs; spec && *spec; spec++) {
            *line = configured->line;
            if (!add_configured(plan, resolver, direction, *spec,
                                configured->bytes_per_count ?: settings->bytes_per_count, error))
                return false;
        }
    }
    if (!directions[DIRECTION_READ].specs != !directions[DIRECTION_WRITE].specs ||
        !directions[DIRECTION_READ].specs == !directions[DIRECTION_BOTH].specs)
        return fail(error, ERROR_INVALID, "set both 'read' and 'write', or else only 'total'");
    return true;
}
