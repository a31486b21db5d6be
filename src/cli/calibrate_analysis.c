/* Puts one analysis preset through its trials. */
#include "cli/calibrate.h"

#include "cli/calibrate_meter.h"
#include "util/each.h"

#include <math.h>

struct proof {
    const struct calibration *calibration;
    const struct figures *figures;
    struct site site;
};

/* One that the machine lacks has its reason in the preset's heading. */
static bool is_claimable(const struct figures *figures, const struct claim *claim)
{
    return figure_state(figures_find(figures, claim->figure), NULL) != EVENT_UNSUPPORTED;
}

static bool has_claims(const struct figures *figures, const struct trial *trial)
{
    for (const struct claim *claim = trial->claims; claim->figure; claim++)
        if (is_claimable(figures, claim))
            return true;
    return false;
}

static void judge(const struct proof *proof, const struct claim *claim,
                  const struct measurement *measurement)
{
    const struct figures *figures = proof->figures;
    const ptrdiff_t figure = figures_find(figures, claim->figure) - figures->all;
    const ptrdiff_t over = figures_find(figures, claim->over ?: claim->figure) - figures->all;
    g_autofree char *cpu = g_strdup_printf("cpu%u", proof->site.cpu->os_index);

    if (isnan(measurement->counted[figure]) || isnan(measurement->counted[over])) {
        g_autoptr(GString) reason = g_string_new(NULL);

        if (figure_state(&figures->all[figure], reason) == EVENT_COUNTING)
            g_string_assign(reason, "its counters had a gap; is another program using them?");
        evidence_skip(proof->calibration->evidence, claim->figure, ERROR_FAILED, reason->str);
        return;
    }

    struct finding finding = claim_judge(claim, measurement->outcome, measurement->counted[figure],
                                         measurement->counted[over]);
    finding.place = measurement->is_on_cpu[figure] ? cpu : "all";
    evidence_add(proof->calibration->evidence, &finding);
}

static void run_trial(const struct proof *proof, const struct trial *trial, unsigned variant)
{
    struct evidence *evidence = proof->calibration->evidence;
    g_autoptr(GError) error = NULL;
    struct measurement measurement;
    struct load load;

    if (load_prepare(&load, trial->load, variant, &proof->site, &error) &&
        meter_measure(proof->figures, &load, proof->calibration->duration, &measurement, &error) &&
        trial_is_fair(trial, measurement.outcome, &error)) {
        evidence_begin_load(evidence, "%s, on cpu%u", load.title, proof->site.cpu->os_index);
        evidence_time_load(evidence, measurement.outcome.nanoseconds);
        for (const struct claim *claim = trial->claims; claim->figure; claim++)
            if (is_claimable(proof->figures, claim))
                judge(proof, claim, &measurement);
    } else {
        evidence_skip(evidence, load.title, (enum error_kind)error->code, error->message);
    }
    load_clear(&load);
}

static void prove(const struct calibration *calibration, const struct figures *figures)
{
    const struct plan *plan = figures->context->plan;
    struct proof proof = { calibration, figures };
    g_autoptr(GString) reason = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    const enum source_state state = figures_state(figures, reason);

    evidence_begin_preset(calibration->evidence, figures->preset, state, reason->str);
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->source == figures->source)
            evidence_add_event(calibration->evidence, plan, event);
    for_each_item(const struct planned_recipe, planned, plan->recipes)
        evidence_add_recipe(calibration->evidence, &recipes[planned->row]);
    if (state == SOURCE_ABSENT)
        return;
    if (!site_find(&proof.site, calibration->hwloc, plan->topology, plan->spared_cpus, &error)) {
        evidence_skip(calibration->evidence, figures->preset, ERROR_FAILED, error->message);
        return;
    }
    for (const struct trial *trial = trials; trial->preset; trial++)
        if (g_str_equal(trial->preset, figures->preset) && has_claims(figures, trial))
            for (unsigned variant = 0; variant < load_variants(trial->load); variant++)
                run_trial(&proof, trial, variant);
}

void calibrate_analysis(const struct calibration *calibration, const char *preset)
{
    g_autoptr(GError) error = NULL;
    struct dry_run run;

    if (!dry_run_begin_preset(&run, preset, &error)) {
        evidence_begin_preset(calibration->evidence, preset, SOURCE_FAILING, error->message);
        evidence_skip(calibration->evidence, preset, ERROR_FAILED, "there is no plan");
        return;
    }
    dry_run_settle(&run);
    for (unsigned id = 0; sources[id]; id++)
        if (g_str_equal(sources[id]->name, preset))
            prove(calibration, run.set.selves[id]);
    source_set_close(&run.set);
}
