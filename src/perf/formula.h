/*
 * Formulas turn each interval's corrected counts into the increments of counters. A difference of
 * two estimates can be negative, and a counter cannot fall, so each formula keeps a balance.
 */
#pragma once

#include "util/clock.h"

#include <stdbool.h>

#define FORMULA_INPUTS 32
#define FORMULA_LIMIT 8
#define FORMULA_TERMS 32
#define FORMULA_NAME 24

/* A product of two rates depends on how long an interval is, so none should be longer than this. */
#define FORMULA_PERIOD (2 * SECOND)

/* Weight x factors / divisor. The numbers of operands are private. */
struct formula_term {
    double weight;
    uint8_t formula;
    uint8_t factors[2], divisor;
};

/* Formulas over the same inputs. It holds no pointer, so it can be copied to another process. */
struct formulas {
    unsigned input_count, count, term_count;
    uint8_t operands[FORMULA_INPUTS]; /* that each input adds to */
    char names[FORMULA_LIMIT][FORMULA_NAME];
    struct formula_term terms[FORMULA_TERMS];
    bool has_products; /* see FORMULA_PERIOD */
};

/*
 * Compiles "bad = I - R + 4*V; memory = B*L/N; core = B - memory". A term multiplies numbers and at
 * most two operands, and may divide by one. An operand is the sum of the inputs that have that
 * symbol, an earlier formula's increment, `ns` or `threads`; `tick` is the constant `tsc_period`.
 * `symbols` has one for each input, and then NULL. False if the text is not of that form.
 */
bool formulas_compile(struct formulas *formulas, const char *text, const char *const *symbols,
                      double tsc_period);

struct formula_interval {
    uint64_t counts[FORMULA_INPUTS]; /* corrected for multiplexing */
    uint64_t ns;                     /* that they stand for */
    unsigned threads;                /* whose counts were added up */
};

/* What is not yet in the counters of one CPU, unit or cgroup. All zeros at first and after a gap.
 */
struct formula_balance {
    double owed[FORMULA_LIMIT];    /* below 1 */
    double highest[FORMULA_LIMIT]; /* of those, in this period */
    uint64_t elapsed;              /* of this period */
};

/*
 * Gives each formula's increment. A negative result is set against later ones, as the noise that it
 * usually is; what stays unpaid for a whole FORMULA_PERIOD is bias, and is dropped.
 */
void formulas_apply(const struct formulas *formulas, const struct formula_interval *interval,
                    struct formula_balance *balance, uint64_t increments[FORMULA_LIMIT]);
