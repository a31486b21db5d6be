/* A recipe says which of a processor's events give figures that mean the same on every vendor. */
#pragma once

#include "perf/formula.h"
#include "perf/resolver.h"
#include "perf/topology.h"

enum recipe_condition {
    RECIPE_ALWAYS,
    /* The events count for the core. Neither is right in a guest, which shares cores unawares. */
    RECIPE_WITH_SMT,
    RECIPE_WITHOUT_SMT,
    /* See processor_quirks.stall_slots_hold_cycles. */
    RECIPE_WITH_ERRATUM,
    RECIPE_WITHOUT_ERRATUM,
};

struct recipe {
    const char *preset;
    const char *processors; /* names from processor.c */
    const char *pmu;
    /*
     * "I 0e/01, V 0d/03 cmask=1; S slots". Each has a symbol, then a hexadecimal event and unit
     * mask or a name from sysfs, then further terms. A semicolon ends a bundle.
     */
    const char *events;
    const char *formulas; /* see formulas_compile; each is named for its figure */
    const char *source;   /* where the facts are from */
    enum recipe_condition condition;
};

/* Ends with a row of zeros. No two that fit a machine give the same figure. */
extern const struct recipe recipes[];

bool recipe_fits(const struct recipe *recipe, const struct topology *topology);

/* Only the sum over a core's threads is valid. */
static inline bool recipe_is_by_core(const struct recipe *recipe)
{
    return recipe->condition == RECIPE_WITH_SMT;
}

struct ingredient {
    char *symbol;
    char *spec;
    bool ends_bundle;
    struct event event; /* it has no encodings before recipe_resolve */
};

/* An array of struct ingredient, which the caller frees. */
GArray *recipe_ingredients(const struct recipe *recipe);

/* Encodes all of `ingredients`, or fails with ERROR_UNSUPPORTED. */
bool recipe_resolve(const struct recipe *recipe, const struct topology *topology,
                    struct resolver *resolver, GArray *ingredients, GError **error);

/* Its inputs are `ingredients`, in order. A recipe that counts TSC ticks takes 10 ms. */
struct formulas recipe_compile(const struct recipe *recipe, const GArray *ingredients);
