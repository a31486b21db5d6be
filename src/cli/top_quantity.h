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

enum accuracy { EXACT, EXACT_UNLESS_MULTIPLEXED, ESTIMATED };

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
};

struct operands quantity_operands(const struct quantity *quantity, struct readings *readings);

/*
 * For an instance, less those in `parts`, a list of numbers. A ratio to nothing is VALUE_NONE; see
 * top_track.h.
 */
double quantity_value(const struct quantity *quantity, const struct operands *operands,
                      int instance, const GSList *parts);

static inline bool quantity_is_estimate(const struct quantity *quantity, bool is_multiplexed)
{
    return quantity->accuracy == ESTIMATED ||
           (quantity->accuracy == EXACT_UNLESS_MULTIPLEXED && is_multiplexed);
}

/* Returned by value, so that it can be an argument of printf. */
struct number_text {
    char text[32];
};

/* "9.44 GB/s", "<0.1%" or "gap"; empty for VALUE_NONE. */
struct number_text number_format(double value, enum quantity_unit unit);
