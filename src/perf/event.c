#include "perf/event.h"

#include <errno.h>
#include <string.h>

void event_init(struct event *event)
{
    *event = (struct event){ .encodings = g_array_new(FALSE, FALSE, sizeof(struct encoding)) };
}

void event_clear(struct event *event)
{
    g_clear_pointer(&event->encodings, g_array_unref);
}

void event_add(struct event *event, const struct pmus *pmus, const struct pmu *pmu,
               struct encoding encoding)
{
    g_ptr_array_find(pmus->all, pmu, &encoding.pmu);
    if (pmus->is_mediated && pmu->kind == PMU_CORE && !(encoding.exclude & EXCLUDE_HOST))
        encoding.exclude |= EXCLUDE_GUEST;
    g_array_append_val(event->encodings, encoding);
    event->shape.scope = pmu->kind == PMU_UNCORE ? SCOPE_UNIT : SCOPE_CPU;
    event->has_shape = true;
}

struct perf_event_attr encoding_attributes(const struct encoding *encoding,
                                           struct perf_event_attr how)
{
    how.size = sizeof(how);
    how.type = encoding->type;
    how.config = encoding->config[0];
    how.config1 = encoding->config[1];
    how.config2 = encoding->config[2];
    how.exclude_user = !!(encoding->exclude & EXCLUDE_USER);
    how.exclude_kernel = !!(encoding->exclude & EXCLUDE_KERNEL);
    how.exclude_hv = !!(encoding->exclude & EXCLUDE_HYPERVISOR);
    how.exclude_host = !!(encoding->exclude & EXCLUDE_HOST);
    how.exclude_guest = !!(encoding->exclude & EXCLUDE_GUEST);
    return how;
}

bool encoding_is_lacking(const struct encoding *encoding, int error)
{
    /* The drivers' cache tables give EINVAL for what makes no sense on that processor. */
    return error == ENOENT || error == EOPNOTSUPP ||
           (error == EINVAL && encoding->type == PERF_TYPE_HW_CACHE);
}

bool exclusion_parse(const char *modifiers, uint32_t *exclude, GError **error)
{
    static const char letters[] = "ukhHG"; /* in the order of enum exclusion */
    const uint32_t levels = EXCLUDE_USER | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
    const uint32_t sides = EXCLUDE_HOST | EXCLUDE_GUEST;
    uint32_t wanted = 0;

    for (const char *modifier = modifiers; *modifier; modifier++) {
        const char *letter = strchr(letters, *modifier);

        if (letter)
            wanted |= 1U << (letter - letters);
        else if (*modifier != ':')
            return fail(error, ERROR_INVALID,
                        "unknown modifier in '%s'; use u (user), k (kernel), h (hypervisor), "
                        "H (host) or G (guest)",
                        modifiers);
    }
    *exclude = ((wanted & levels ? levels : 0) | (wanted & sides ? sides : 0)) & ~wanted;
    return true;
}

bool shape_equal(struct shape left, struct shape right)
{
    return left.scope == right.scope && left.unit == right.unit && left.gauge == right.gauge;
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count",
        [UNIT_BYTES] = "bytes",
        [UNIT_NANOSECONDS] = "nanoseconds",
        [UNIT_MICROJOULES] = "microjoules",
    };

    return names[unit];
}

char *shape_describe(struct shape shape)
{
    return g_strdup_printf("%s%s per %s", unit_name(shape.unit), shape.gauge ? " (gauge)" : "",
                           shape.scope == SCOPE_CPU ? "CPU" : "uncore unit");
}
