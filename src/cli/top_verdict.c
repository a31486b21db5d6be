/* The thresholds are percentages, and those of docs/analysis.md and of the alerts. */
#include "cli/top_verdict.h"

#include "util/each.h"

#define IDLE_BELOW 5
#define STOLEN_ABOVE 10
#define THROTTLED_ABOVE 10
#define SATURATED_ABOVE 70
#define REMOTE_ABOVE 20
#define WELL_USED_ABOVE 60

static bool exceeds(double value, double threshold)
{
    return isfinite(value) && value > threshold;
}

static char *on_the_platform(const struct machine *machine)
{
    const double *figures = machine->figures;
    const struct memory_row *fullest = NULL;

    if (exceeds(figures[MACHINE_VM_SWAPPED], 0))
        return g_strdup_printf("The VMware host is short of memory, and has swapped out %s.",
                               number_format(figures[MACHINE_VM_SWAPPED], IN_BYTES).text);
    if (exceeds(figures[MACHINE_VM_STOLEN], STOLEN_ABOVE))
        return g_strdup_printf("The VMware host keeps this VM's CPUs waiting %.0f%% of the time.",
                               figures[MACHINE_VM_STOLEN]);
    for_each_item(const struct memory_row, row, machine->memory)
        if (exceeds(100 * row->total / row->peak,
                    fullest ? 100 * fullest->total / fullest->peak : SATURATED_ABOVE))
            fullest = row;
    if (fullest)
        return g_strdup_printf("Memory bandwidth is the limit: %s is at %.0f%% of its peak.",
                               fullest->name, 100 * fullest->total / fullest->peak);
    if (exceeds(figures[MACHINE_HEAT_LIMIT], THROTTLED_ABOVE))
        return g_strdup_printf("Heat holds the clock down %.0f%% of the time.",
                               figures[MACHINE_HEAT_LIMIT]);
    if (exceeds(figures[MACHINE_POWER_LIMIT], THROTTLED_ABOVE))
        return g_strdup_printf("A power limit holds the clock down %.0f%% of the time.",
                               figures[MACHINE_POWER_LIMIT]);
    return NULL;
}

static char *on_the_cores(const double *figures)
{
    static const struct loss {
        enum machine_figure figure;
        double threshold;
    } losses[] = { { MACHINE_BACKEND, 40 },
                   { MACHINE_FRONTEND, 20 },
                   { MACHINE_BAD_SPECULATION, 10 } };
    static const char *const causes[MACHINE_FIGURES] = {
        [MACHINE_BACKEND] = "waiting for data or execution units",
        [MACHINE_MEMORY] = "waiting for caches and memory",
        [MACHINE_CORE] = "waiting for execution units",
        [MACHINE_FRONTEND] = "waiting for instructions",
        [MACHINE_BAD_SPECULATION] = "on mispredicted branches",
    };
    const struct loss *largest = losses;

    if (exceeds(figures[MACHINE_RETIRING], WELL_USED_ABOVE))
        return g_strdup_printf("The cores are well used: %.0f%% of their slots do work.",
                               figures[MACHINE_RETIRING]);
    for (const struct loss *loss = losses; loss < losses + G_N_ELEMENTS(losses); loss++)
        largest = figures[loss->figure] > figures[largest->figure] ? loss : largest;
    if (!exceeds(figures[largest->figure], largest->threshold))
        return NULL;

    enum machine_figure worst = largest->figure;
    if (worst == MACHINE_BACKEND && isfinite(figures[MACHINE_MEMORY]))
        worst = figures[MACHINE_MEMORY] >= figures[MACHINE_CORE] ? MACHINE_MEMORY : MACHINE_CORE;

    GString *verdict = g_string_new(NULL);
    g_string_printf(verdict, "The cores lose %.0f%% of their slots %s.", figures[worst],
                    causes[worst]);
    if ((worst == MACHINE_BACKEND || worst == MACHINE_MEMORY) &&
        exceeds(figures[MACHINE_REMOTE], REMOTE_ABOVE))
        g_string_append_printf(verdict, " %.0f%% of loads from DRAM are remote.",
                               figures[MACHINE_REMOTE]);
    return g_string_free(verdict, FALSE);
}

char *verdict_on(const struct machine *machine)
{
    char *verdict = on_the_platform(machine);

    /* The shares of an idle machine are those of its housekeeping. */
    if (verdict || machine->figures[MACHINE_BUSY] < IDLE_BELOW)
        return verdict ?: g_strdup("The machine is nearly idle.");
    return on_the_cores(machine->figures);
}
