#include "perf/pmu.h"

#include "util/cpulist.h"
#include "util/each.h"
#include "util/files.h"

#include <fnmatch.h>
#include <string.h>

#define SLOWEST_TICK_MS 10

static void pmu_free(void *data)
{
    struct pmu *pmu = data;

    g_free(pmu->name);
    g_clear_pointer(&pmu->cpus, g_array_unref);
    g_free(pmu);
}

static GArray *read_cpus(const char *directory, const char *file)
{
    g_autofree char *text = file_text("%s/%s", directory, file);

    return text ? cpulist_parse(text, NULL) : NULL;
}

static void classify(struct pmu *pmu, const char *directory)
{
    pmu->quirks = pmu_quirks(pmu->name);
    if ((pmu->cpus = read_cpus(directory, "cpus")) || g_str_equal(pmu->name, "cpu")) {
        pmu->kind = PMU_CORE;
    } else if ((pmu->cpus = read_cpus(directory, "cpumask")) ||
               (pmu->cpus = read_cpus(directory, "interface/cpumask"))) {
        pmu->kind = PMU_UNCORE;
    } else if (pmu->quirks.may_lack_cpumask) {
        pmu->kind = PMU_UNCORE;
        pmu->cpus = cpulist_parse("0", NULL);
    } else {
        pmu->kind = pmu->quirks.is_software ? PMU_SOFTWARE : PMU_PER_CPU;
    }
}

static void add_pmu(struct pmus *pmus, const char *name)
{
    g_autofree char *directory = g_build_filename(pmus->directory, name, NULL);
    g_autofree char *type_text = file_text("%s/type", directory);
    g_autofree char *rotation_text = file_text("%s/perf_event_mux_interval_ms", directory);
    uint64_t type = 0;
    uint64_t rotation = 0;

    if (!type_text || !number_parse(type_text, &type))
        return;
    /* A PMU that never multiplexes shows 0. */
    if (!rotation_text || !number_parse(rotation_text, &rotation) || !rotation)
        rotation = SLOWEST_TICK_MS;

    struct pmu *pmu = g_new0(struct pmu, 1);
    pmu->name = g_strdup(name);
    pmu->type = (uint32_t)type;
    pmu->rotation_ms = (uint32_t)rotation;
    classify(pmu, directory);
    g_ptr_array_add(pmus->all, pmu);
}

struct pmus *pmus_new(const char *root)
{
    struct pmus *pmus = g_new0(struct pmus, 1);

    pmus->root = g_strdup(root);
    pmus->directory = g_strconcat(root, "/sys/bus/event_source/devices", NULL);
    pmus->all = g_ptr_array_new_with_free_func(pmu_free);
    return pmus;
}

static bool kvm_mediates(const char *root, const char *vendor)
{
    g_autofree char *setting =
        file_text("%s/sys/module/kvm_%s/parameters/enable_mediated_pmu", root, vendor);

    return g_strcmp0(setting, "Y") == 0;
}

struct pmus *pmus_scan(const char *root)
{
    struct pmus *pmus = pmus_new(root);
    g_autoptr(GPtrArray) names = directory_names("%s", pmus->directory);

    for_each_pointer(const char, name, names)
        add_pmu(pmus, name);
    pmus->is_mediated = kvm_mediates(root, "intel") || kvm_mediates(root, "amd");
    return pmus;
}

void pmus_free(struct pmus *pmus)
{
    if (!pmus)
        return;
    g_free(pmus->root);
    g_free(pmus->directory);
    g_ptr_array_unref(pmus->all);
    g_free(pmus);
}

const struct pmu *pmus_of_type(const struct pmus *pmus, uint32_t type)
{
    for_each_pointer(const struct pmu, pmu, pmus->all)
        if (pmu->type == type)
            return pmu;
    return NULL;
}

char *pmu_family(const char *name)
{
    const char *underscore = strrchr(name, '_');
    const char *box = underscore ? underscore + 1 : "";

    /* Boxes may be numbered in hexadecimal, but the "df" of amd_df is no number. */
    if (strpbrk(box, "0123456789") && !box[strspn(box, "0123456789abcdef")])
        return g_strndup(name, (size_t)(underscore - name));
    return g_strdup(name);
}

static bool is_named(const char *own_name, const char *name)
{
    g_autofree char *family = pmu_family(own_name);

    return fnmatch(name, own_name, 0) == 0 || g_str_equal(family, name);
}

GPtrArray *pmus_named(const struct pmus *pmus, const char *name)
{
    GPtrArray *found = g_ptr_array_new();

    for_each_pointer(struct pmu, pmu, pmus->all)
        if (is_named(pmu->name, name) || (pmu->kind == PMU_CORE && g_str_equal(name, "cpu")) ||
            (g_str_has_prefix(pmu->name, "uncore_") &&
             is_named(pmu->name + strlen("uncore_"), name)))
            g_ptr_array_add(found, pmu);
    return found;
}

GPtrArray *pmu_event_names(const struct pmus *pmus, const struct pmu *pmu)
{
    GPtrArray *names = directory_names("%s/%s/events", pmus->directory, pmu->name);

    for (unsigned i = names->len; i--;) {
        const char *name = names->pdata[i];

        if (g_str_has_suffix(name, ".scale") || g_str_has_suffix(name, ".unit") ||
            g_str_has_suffix(name, ".snapshot") || g_str_has_suffix(name, ".per-pkg"))
            g_ptr_array_remove_index(names, i);
    }
    return names;
}
