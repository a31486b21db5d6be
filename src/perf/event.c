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

bool encoding_is_lacking(const struct encoding *encoding, int error)
{
    /* The drivers' cache tables give EINVAL for what makes no sense on that processor. */
    return error == ENOENT || error == EOPNOTSUPP ||
           (error == EINVAL && encoding->type == PERF_TYPE_HW_CACHE);
}

bool encoding_counts_the_same(const struct encoding *left, const struct encoding *right)
{
    struct encoding same = *left;

    /* Only indexes, which differ from plan to plan. */
    same.pmu = right->pmu;
    same.bundle = right->bundle;
    /* NOLINTNEXTLINE(*-memory-comparison,cert-*): no padding */
    return memcmp(&same, right, sizeof(same)) == 0;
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
