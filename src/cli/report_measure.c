/* Sums of time and events, and what is worked out from them. */
#include "cli/report_data.h"

#include "formats/report.h"
#include "perf/generic.h"
#include "util/each.h"

#include <string.h>

void measure_add(struct measure *sum, const struct measure *more)
{
    if (sum->amount_count < more->amount_count)
        sum->amounts = g_renew(struct amount, sum->amounts, more->amount_count);
    while (sum->amount_count < more->amount_count)
        sum->amounts[sum->amount_count++] = (struct amount){ .share = REPORT_WHOLE_SHARE };
    sum->parts += more->parts;
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        sum->time[extent] += more->time[extent];
    for (unsigned i = 0; i < more->amount_count; i++) {
        struct amount *amount = &sum->amounts[i];

        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
            amount->sums[extent] += more->amounts[i].sums[extent];
            amount->parts[extent] += more->amounts[i].parts[extent];
        }
        amount->has_share |= more->amounts[i].has_share;
        if (more->amounts[i].has_share)
            amount->share = MIN(amount->share, more->amounts[i].share);
    }
}

bool measure_value(const struct measure *measure, const struct report_event *event,
                   enum extent extent, uint64_t *value)
{
    if (event->index >= measure->amount_count)
        return false;
    *value = measure->amounts[event->index].sums[extent];
    return measure->amounts[event->index].parts[extent] == measure->parts;
}

bool measure_share(const struct measure *measure, const struct report_event *event, double *share)
{
    if (event->index >= measure->amount_count)
        return false;
    *share = (double)measure->amounts[event->index].share / REPORT_WHOLE_SHARE;
    return measure->amounts[event->index].has_share;
}

/* The modifiers of `event`, if it is the kernel's generic event `code`; else NULL. */
static const char *modifiers_if(const struct report_event *event, uint64_t code)
{
    g_autofree char *name = g_strndup(event->spec, strcspn(event->spec, ":"));
    struct encoding encoding;

    return generic_find(name, &encoding) && encoding.type == PERF_TYPE_HARDWARE &&
                   encoding.config[0] == code
               ? event->spec + strlen(name)
               : NULL;
}

static struct ratio find_ipc(const struct report *report)
{
    for_each_pointer(const struct report_event, cycles, report->counted) {
        const char *modifiers = modifiers_if(cycles, PERF_COUNT_HW_CPU_CYCLES);

        if (!modifiers)
            continue;
        for_each_pointer(const struct report_event, other, report->counted)
            if (g_strcmp0(modifiers, modifiers_if(other, PERF_COUNT_HW_INSTRUCTIONS)) == 0)
                return (struct ratio){ "ipc", "IPC", other, cycles, 1 };
    }
    return (struct ratio){ 0 };
}

static const struct report_event *find_figure(const struct report *report, const char *name)
{
    for_each_pointer(const struct report_event, event, report->counted)
        if (event->is_figure && g_str_equal(event->spec, name))
            return event;
    return NULL;
}

/* The keys are those of the agent's derived metrics. */
static void add_presets_ratios(const struct report *report, GArray *ratios)
{
    static const struct {
        const char *key, *heading, *dividend, *divisor;
    } rows[] = {
        { "retiring_percent", "retiring%", "topdown.retiring", "topdown.slots" },
        { "bad_speculation_percent", "bad spec%", "topdown.bad_speculation", "topdown.slots" },
        { "frontend_percent", "frontend%", "topdown.frontend", "topdown.slots" },
        { "backend_percent", "backend%", "topdown.backend", "topdown.slots" },
        { "memory_percent", "memory%", "topdown.memory", "topdown.slots" },
        { "core_percent", "core%", "topdown.core", "topdown.slots" },
        { "gflops", "GFLOP/s", "flops.total" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const bool is_share = rows[i].divisor;
        const struct ratio ratio = { rows[i].key,
                                     rows[i].heading,
                                     find_figure(report, rows[i].dividend),
                                     is_share ? find_figure(report, rows[i].divisor) : NULL,
                                     is_share ? 100 : 1,
                                     is_share };

        if (ratio.dividend && (ratio.divisor || !is_share))
            g_array_append_val(ratios, ratio);
    }
}

GArray *report_ratios(const struct report *report)
{
    GArray *ratios = g_array_new(FALSE, FALSE, sizeof(struct ratio));
    const struct ratio ipc = find_ipc(report);

    if (ipc.key)
        g_array_append_val(ratios, ipc);
    add_presets_ratios(report, ratios);
    return ratios;
}

bool measure_ratio(const struct measure *measure, const struct ratio *ratio, enum extent extent,
                   double *value)
{
    uint64_t dividend = 0;
    uint64_t divisor = measure->time[extent];

    if ((ratio->divisor && !measure_value(measure, ratio->divisor, extent, &divisor)) || !divisor ||
        !measure_value(measure, ratio->dividend, extent, &dividend))
        return false;
    *value = ratio->factor * (double)dividend / (double)divisor;
    return true;
}
