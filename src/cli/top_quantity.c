#include "cli/top_quantity.h"

/* What is left of a parent below this share of it is rounding. */
#define NEGLIGIBLE 1e-4

const char *const accuracy_sources[ACCURACY_COUNT] = {
    [BY_COUNTERS] = "counters", [BY_BANDWIDTH] = "bandwidth", [BY_TOPDOWN] = "topdown",
    [BY_FLOPS] = "flops",       [BY_CACHE] = "cache",         [BY_NUMA] = "numa",
    [BY_LATENCY] = "latency",   [BY_LINKS] = "links",
};

unsigned estimates_read(struct readings *readings)
{
    const struct track *track = readings_track(readings, "hwperf.source.multiplexed");
    unsigned estimates = 1U << ESTIMATED;

    for (enum accuracy accuracy = BY_COUNTERS; accuracy < ACCURACY_COUNT; accuracy++) {
        const struct track_instance *source = track_find(track, accuracy_sources[accuracy]);

        if (source && track_value(track, source->number) > 0)
            estimates |= 1U << accuracy;
    }
    return estimates;
}

struct operands quantity_operands(const struct quantity *quantity, struct readings *readings)
{
    struct operands operands = { 0 };

    for (unsigned i = 0; i < OPERAND_COUNT; i++)
        if (quantity->metrics[i])
            operands.tracks[i] = readings_track(readings, quantity->metrics[i]);
    return operands;
}

static double own_value(const struct track *track, const struct track *presence, int instance,
                        const GSList *parts)
{
    const double whole = track_value_beside(track, presence, instance);
    double own = whole;

    if (!parts || !isfinite(whole))
        return whole;
    for (; parts; parts = parts->next) {
        const int number = GPOINTER_TO_INT(parts->data);
        const double part = track_value_beside(track, presence, number);

        if (isfinite(part))
            own -= part;
        else if (track_value(presence, number) > 0)
            return VALUE_GAP;
    }
    return own > NEGLIGIBLE * whole ? own : 0;
}

double quantity_value(const struct quantity *quantity, const struct operands *operands,
                      int instance, const GSList *parts)
{
    double values[OPERAND_COUNT] = { [OPERAND_PER] = 1, [OPERAND_TIMES] = 1 };
    bool has_gap = false;

    for (unsigned i = 0; i < OPERAND_COUNT; i++) {
        if (operands->tracks[i])
            values[i] = own_value(operands->tracks[i], operands->presence, instance, parts);
        if (isnan(values[i]))
            return VALUE_NONE;
        has_gap |= isinf(values[i]);
    }
    if (has_gap || values[OPERAND_PER] <= 0)
        return has_gap ? VALUE_GAP : VALUE_NONE;

    const double value = quantity->offset + quantity->scale *
                                                (values[OPERAND_OF] + values[OPERAND_PLUS]) *
                                                values[OPERAND_TIMES] / values[OPERAND_PER];
    return quantity->unit == IN_PERCENT ? CLAMP(value, 0, 100) : value;
}

/* With three digits, in the first of `units` that keeps it below 1000. */
static struct number_text scaled(double value, double step, const char *const *units)
{
    struct number_text number;

    for (; value >= 999.5 && units[1]; units++)
        value /= step;
    g_snprintf(number.text, sizeof(number.text), "%.*f%s",
               value <= 0 || value >= 99.95 ? 0
               : value >= 9.995             ? 1
                                            : 2,
               value, *units);
    return number;
}

struct number_text number_format(double value, enum quantity_unit unit)
{
    static const char *const units[][6] = {
        [IN_RATIO] = { "" },
        [IN_RATE] = { "", "k", "M", "G", "T" },
        [IN_BYTES] = { " B", " KiB", " MiB", " GiB", " TiB" },
        [IN_BYTE_RATE] = { " B/s", " kB/s", " MB/s", " GB/s", " TB/s" },
        [IN_HERTZ] = { " Hz", " kHz", " MHz", " GHz" },
        [IN_WATTS] = { " W", " kW" },
        [IN_SECONDS] = { " ns", " us", " ms", " s" },
    };
    struct number_text number = { "" };

    if (isinf(value))
        return (struct number_text){ "gap" };
    if (isnan(value))
        return number;
    if (unit != IN_PERCENT && unit != IN_LOAD)
        return scaled(unit == IN_SECONDS ? value * 1e9 : value, unit == IN_BYTES ? 1024 : 1000,
                      units[unit]);
    if (value > 0 && value < 0.05)
        return (struct number_text){ "<0.1%" };
    g_snprintf(number.text, sizeof(number.text), "%.*f%%", value > 0 && value < 9.95, value);
    return number;
}
