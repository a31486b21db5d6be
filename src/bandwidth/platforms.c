#include "bandwidth/platforms.h"

#include "config/presets.h"
#include "events/libpfm.h"
#include "util/each.h"

#define MODEL_LIMIT 4
#define TERM_LIMIT 2

struct term {
    enum purpose purpose;
    const char *libpfm_name; /* the code of one box serves them all */
    uint32_t bytes_per_count;
};

struct platform {
    const char *name;
    const char *vendor;
    unsigned family;
    unsigned models[MODEL_LIMIT];
    const char *pmu; /* the family of boxes, one for each channel */
    struct term terms[TERM_LIMIT];
};

/* clang-format off */
#define INTEL(...) "GenuineIntel", 6, { __VA_ARGS__ }
#define CAS_COUNTS(table) "uncore_imc", { \
    { PURPOSE_READS, table "_unc_imc0::UNC_M_CAS_COUNT:RD", 64 }, \
    { PURPOSE_WRITES, table "_unc_imc0::UNC_M_CAS_COUNT:WR", 64 } }
/* clang-format on */

/* The model decides: another generation's codes open too, and count plausible nonsense. */
static const struct platform platforms[] = {
    { "Intel Sandy Bridge-EP", INTEL(0x2d), CAS_COUNTS("snbep") },
    { "Intel Ivy Bridge-EP", INTEL(0x3e), CAS_COUNTS("ivbep") },
    { "Intel Haswell-EP", INTEL(0x3f), CAS_COUNTS("hswep") },
    { "Intel Broadwell-EP or -DE", INTEL(0x4f, 0x56), CAS_COUNTS("bdx") },
    { "Intel Skylake-SP or Cascade Lake", INTEL(0x55), CAS_COUNTS("skx") },
};

static const struct platform *find_platform(const struct processor *processor)
{
    for (const struct platform *row = platforms; row < platforms + G_N_ELEMENTS(platforms); row++)
        for (unsigned i = 0; i < MODEL_LIMIT && row->models[i]; i++)
            if (g_str_equal(row->vendor, processor->vendor) && row->family == processor->family &&
                row->models[i] == processor->model)
                return row;
    return NULL;
}

static bool add_term(struct plan *plan, const struct term *term, const GPtrArray *boxes,
                     GError **error)
{
    struct encoding encoding = { .scale = 1, .grouping = GROUPING_ANY };

    if (!libpfm_code(term->libpfm_name, &encoding.config[0], error))
        return false;

    struct planned_event *event = plan_add(plan, term->libpfm_name, term->libpfm_name);
    event->purpose = term->purpose;
    event->bytes_per_count = term->bytes_per_count;
    for_each_pointer(const struct pmu, pmu, boxes) {
        encoding.type = pmu->type;
        event_add(&event->event, plan->pmus, pmu, encoding);
    }
    return true;
}

static bool add_platform(struct plan *plan, GError **error)
{
    const struct processor *processor = &plan->topology->processor;
    const struct platform *platform = find_platform(processor);

    if (!platform)
        return fail(error, ERROR_UNSUPPORTED,
                    "hwperf knows no memory-controller counters for this processor (%s family "
                    "0x%x model 0x%x)",
                    *processor->vendor ? processor->vendor : "not x86,", processor->family,
                    processor->model);

    g_autoptr(GPtrArray) boxes = pmus_named(plan->pmus, platform->pmu);
    if (!boxes->len)
        return fail(error, ERROR_UNSUPPORTED,
                    "the kernel offers no %s PMU on this %s; virtual machines have none, and "
                    "others need the intel_uncore module",
                    platform->pmu, platform->name);
    for (unsigned i = 0; i < TERM_LIMIT; i++)
        if (!add_term(plan, &platform->terms[i], boxes, error))
            return false;
    plan->bandwidth_reason = g_strdup(platform->name);
    return true;
}

void platforms_plan(struct plan *plan)
{
    const unsigned events_before = plan->events->len;
    g_autoptr(GError) error = NULL;

    if (!(plan->presets & PRESET_BIT(PRESET_BANDWIDTH))) {
        plan->bandwidth_state = SOURCE_OFF;
        plan->bandwidth_reason = g_strdup("'bandwidth' is not among the presets");
    } else if (!add_platform(plan, &error)) {
        g_ptr_array_set_size(plan->events, (int)events_before);
        plan->bandwidth_state = error->code == ERROR_UNSUPPORTED ? SOURCE_ABSENT : SOURCE_FAILING;
        plan->bandwidth_reason = g_strdup(error->message);
    }
}
