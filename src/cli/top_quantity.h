/* A figure on the screen: how it follows from metrics, and how it is written. */
#pragma once

#include "cli/top_readings.h"

enum quantity_unit {
    IN_RATIO,
    IN_PERCENT, /* of a whole, so at most 100 */
    IN_LOAD,    /* percent of one CPU, or of the base frequency */
    IN_RATE,
    IN_BYTES,
    IN_BYTE_RATE,
    IN_HERTZ,
    IN_WATTS,
    IN_SECONDS,
};

/* From BY_COUNTERS on, it is an estimate while that source is multiplexed. */
enum accuracy {
    EXACT,
    ESTIMATED,
    BY_COUNTERS,
    BY_BANDWIDTH,
    BY_TOPDOWN,
    BY_FLOPS,
    BY_CACHE,
    BY_NUMA,
    BY_LATENCY,
    BY_LINKS,
    ACCURACY_COUNT
};

extern const char *const accuracy_sources[ACCURACY_COUNT];

/* A bit for each enum accuracy that is an estimate in this step. */
unsigned estimates_read(struct readings *readings);

enum operand { OPERAND_OF, OPERAND_PER, OPERAND_TIMES, OPERAND_PLUS, OPERAND_COUNT };

/* offset + scale x (of + plus) x times / per. A list of these ends with one that has no key. */
struct quantity {
    const char *key; /* in JSON, and for --sort */
    const char *heading;
    enum quantity_unit unit;
    enum accuracy accuracy;
    double scale;
    const char *metrics[OPERAND_COUNT]; /* only the first is needed */
    double offset;
};

struct operands {
    const struct track *tracks[OPERAND_COUNT]; /* NULL where the quantity has no metric */
    const struct track *presence; /* for track_value_beside; NULL unless it is set afterwards */
};

struct operands quantity_operands(const struct quantity *quantity, struct readings *readings);

/*
 * For an instance, less those in `parts`, a list of numbers. A ratio to nothing is VALUE_NONE; see
 * top_track.h.
 */
double quantity_value(const struct quantity *quantity, const struct operands *operands,
                      int instance, const GSList *parts);

static inline const char *estimate_mark(enum accuracy accuracy, unsigned estimates)
{
    return estimates >> accuracy & 1 ? "~" : "";
}

/* Returned by value, so that it can be an argument of printf. */
struct number_text {
    char text[32];
};

/* "9.44 GB/s", "<0.1%" or "gap"; empty for VALUE_NONE. */
struct number_text number_format(double value, enum quantity_unit unit);
