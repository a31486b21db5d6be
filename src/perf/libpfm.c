#include "perf/libpfm.h"

#include "perf/generic.h"
#include "perf/libpfm_calls.h"
#include "perf/libpfm_mend.h"
#include "util/each.h"
#include "util/nearest.h"

#include <string.h>

#define EVERY_LEVEL (PFM_PLM0 | PFM_PLM3 | PFM_PLMH)

static struct libpfm_calls pfm;
static const struct libpfm_host *foreign_host;

void libpfm_set_host(const struct libpfm_host *host)
{
    foreign_host = host;
}

static bool load(GError **error)
{
    struct libpfm_calls calls = { 0 };

    /* A plugin's constructor holds the dynamic linker's lock, and may be waiting for the host's. */
    if (foreign_host)
        foreign_host->lend_lock();

    const bool loaded = libpfm_load(&calls, error);
    if (foreign_host)
        foreign_host->reclaim_lock();
    if (loaded)
        pfm = calls;
    return loaded;
}

/* Starting takes milliseconds, so it waits for the first use. Later calls return at once. */
static bool start(GError **error)
{
    if (!pfm.initialize && !load(error))
        return false;
    /* This lets another processor's event be told from a misspelt one. */
    if (!foreign_host)
        g_setenv("LIBPFM_ENCODE_INACTIVE", "1", FALSE);
    pfm.initialize();
    return true;
}

/* Steps through libpfm's PMUs, present or not. Begin with a zeroed `info`. */
static bool next_pmu(pfm_pmu_info_t *info)
{
    /* It leaves room for a library that is newer than its header, until the last has been seen. */
    static pfm_pmu_t bound = PFM_PMU_MAX + 1024;
    const pfm_pmu_t previous = info->pmu;

    for (pfm_pmu_t pmu = previous + 1; pmu <= bound; pmu++) {
        *info = (pfm_pmu_info_t){ .size = sizeof(*info) };
        if (pfm.get_pmu_info(pmu, info) == PFM_SUCCESS)
            return true;
    }
    bound = previous ?: bound;
    return false;
}

static pfm_event_info_t event_info(int index)
{
    pfm_event_info_t info = { .size = sizeof(info), .name = "", .desc = "" };

    pfm.get_event_info(index, PFM_OS_PERF_EVENT, &info);
    return info;
}

static pfm_event_attr_info_t attribute_info(int event, int index)
{
    pfm_event_attr_info_t info = { .size = sizeof(info), .name = "", .desc = "" };

    pfm.get_event_attr_info(event, index, PFM_OS_PERF_EVENT, &info);
    return info;
}

/* Whether the box `name` is `family` and a number. */
static bool is_box_of(const char *name, const char *family)
{
    const size_t length = strlen(family);

    return g_ascii_strncasecmp(name, family, length) == 0 &&
           !name[length + strspn(name + length, "0123456789")];
}

static char *family_of(const pfm_pmu_info_t *pmu)
{
    size_t length = strlen(pmu->name);

    while (pmu->type == PFM_PMU_TYPE_UNCORE && length && g_ascii_isdigit(pmu->name[length - 1]))
        length--;
    return g_strndup(pmu->name, length);
}

/* A spec taken apart: PMU::NAME:ATTRIBUTE:... */
struct request {
    const char *pmu;  /* NULL if the user gave none */
    const char *rest; /* NAME and the attributes */
    char **words;     /* the same, split */
};

static bool is_asked_for(const struct request *request, const pfm_pmu_info_t *pmu)
{
    if (!request->pmu || g_ascii_strcasecmp(request->pmu, pmu->name) == 0)
        return true;

    g_autofree char *family = family_of(pmu);
    return g_ascii_strcasecmp(request->pmu, family) == 0;
}

/* The index of the request's event on `pmu`, or a negative number. */
static int find_event(const struct request *request, const pfm_pmu_info_t *pmu)
{
    g_autofree char *name = g_strconcat(pmu->name, "::", request->words[0], NULL);

    return is_asked_for(request, pmu) ? pfm.find_event(name) : PFM_ERR_NOTFOUND;
}

static bool explain(const struct request *request, int index, int code, GError **error)
{
    const pfm_event_info_t event = event_info(index);

    for (char **word = request->words + 1; *word; word++) {
        g_autofree char *typed = g_strndup(*word, strcspn(*word, "="));
        struct nearest nearest = nearest_to(typed);

        for (int i = 0; i < event.nattrs; i++)
            nearest_consider(&nearest, attribute_info(index, i).name);
        if (code == PFM_ERR_ATTR && nearest.distance)
            return fail_near(&nearest, "'hwperf list' shows its unit masks", error,
                             "%s has no unit mask or modifier '%s'", event.name, typed);
    }
    if (code == PFM_ERR_UMASK)
        return fail(error, ERROR_INVALID, "%s needs a unit mask; 'hwperf list %s' shows them",
                    event.name, event.name);
    return fail(error, code == PFM_ERR_NOTSUPP ? ERROR_UNSUPPORTED : ERROR_INVALID,
                "libpfm cannot encode '%s': %s", request->rest, pfm.strerror(code));
}

static bool names_host_or_guest(const struct request *request)
{
    for (char **word = request->words + 1; *word; word++)
        if (strcspn(*word, "=") == 2 &&
            (g_ascii_strncasecmp(*word, "mg", 2) == 0 || g_ascii_strncasecmp(*word, "mh", 2) == 0))
            return true;
    return false;
}

static bool encode(const struct request *request, const pfm_pmu_info_t *pmu, int index,
                   struct encoding *encoding, GError **error)
{
    g_autofree char *spec = g_strconcat(pmu->name, "::", request->rest, NULL);
    struct perf_event_attr attr = { .size = sizeof(attr) };
    pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
    const int code = pfm.get_os_event_encoding(spec, EVERY_LEVEL, PFM_OS_PERF_EVENT, &argument);

    if (code != PFM_SUCCESS)
        return explain(request, index, code, error);
    *encoding = (struct encoding){
        .type = attr.type,
        .config = { attr.config, attr.config1, attr.config2 },
        .scale = 1,
        .exclude = (attr.exclude_user ? EXCLUDE_USER : 0U) |
                   (attr.exclude_kernel ? EXCLUDE_KERNEL : 0U) |
                   (attr.exclude_hv ? EXCLUDE_HYPERVISOR : 0U),
    };
    /* libpfm leaves guests out unasked, but the other spellings count the whole CPU. */
    if (names_host_or_guest(request))
        encoding->exclude |=
            (attr.exclude_host ? EXCLUDE_HOST : 0U) | (attr.exclude_guest ? EXCLUDE_GUEST : 0U);
    return pmu->type == PFM_PMU_TYPE_OS_GENERIC ||
           libpfm_mend(&pfm, pmu, spec, encoding->config, error);
}

static bool add_encoding(const struct pmus *pmus, const pfm_pmu_info_t *source,
                         struct encoding encoding, struct event *event, GError **error)
{
    const struct pmu *pmu = pmus_of_type(pmus, encoding.type);

    /* On Arm, libpfm gives PERF_TYPE_RAW although the core PMU has a number of its own. */
    if (source->type == PFM_PMU_TYPE_OS_GENERIC || (encoding.type == PERF_TYPE_RAW && !pmu))
        return event->encodings->len || generic_add(pmus, encoding, event, error);
    if (!pmu)
        return fail(error, ERROR_UNSUPPORTED, "the kernel has no driver for %s", source->name);

    /* A processor's own table and the architectural one describe the same PMU. */
    for_each_item(const struct encoding, earlier, event->encodings)
        if (pmus->all->pdata[earlier->pmu] == pmu)
            return true;
    event_add(event, pmus, pmu, encoding);
    return true;
}

/* Adds the event from `first`, the first table that has it, and from the tables akin to that. */
static bool add_from(const struct pmus *pmus, const struct request *request, pfm_pmu_info_t first,
                     struct event *event, GError **error)
{
    g_autofree char *family = family_of(&first);
    g_autoptr(GError) problem = NULL;
    pfm_pmu_info_t pmu = first;

    do {
        const bool akin = pmu.is_present && pmu.type == first.type &&
                          (pmu.type != PFM_PMU_TYPE_UNCORE || is_box_of(pmu.name, family));
        const int index = akin ? find_event(request, &pmu) : -1;
        struct encoding encoding = { 0 };

        if (index >= 0 && encode(request, &pmu, index, &encoding, problem ? NULL : &problem))
            add_encoding(pmus, &pmu, encoding, event, problem ? NULL : &problem);
    } while (next_pmu(&pmu));

    return event->encodings->len || fail_from(error, &problem);
}

/* The default core PMU goes before the tables that it supersedes. */
static bool find_table(const struct request *request, bool present, pfm_pmu_info_t *found)
{
    bool any = false;

    for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);) {
        if (pmu.is_present != present || (any && !pmu.is_dfl) || find_event(request, &pmu) < 0)
            continue;
        *found = pmu;
        any = true;
        if (pmu.is_dfl)
            break;
    }
    return any;
}

bool libpfm_resolve(const struct pmus *pmus, const char *spec, struct event *event, GError **error)
{
    const char *colons = strstr(spec, "::");
    g_autofree char *pmu_name = colons ? g_strndup(spec, (size_t)(colons - spec)) : NULL;
    const char *rest = colons ? colons + 2 : spec;
    g_auto(GStrv) words = g_strsplit_set(rest, ":.", -1);
    const struct request request = { .pmu = pmu_name, .rest = rest, .words = words };
    pfm_pmu_info_t table;

    if (!words[0] || !start(error))
        return false;
    /* libpfm looks at the machine that it runs on, whatever the root. */
    if (!*pmus->root && find_table(&request, true, &table))
        return add_from(pmus, &request, table, event, error);
    if (!find_table(&request, false, &table) && !find_table(&request, true, &table))
        return false;
    event->has_shape = table.type == PFM_PMU_TYPE_CORE;
    return fail(error, ERROR_UNSUPPORTED,
                "libpfm has %s for other hardware (%s) but not for this machine; a sysfs name or a "
                "raw code needs no libpfm",
                words[0], table.desc);
}

bool libpfm_code(const char *spec, uint64_t *code, GError **error)
{
    pfm_pmu_encode_arg_t argument = { .codes = code, .count = 1, .size = sizeof(argument) };

    if (!start(error))
        return false;

    const int result = pfm.get_os_event_encoding(spec, EVERY_LEVEL, PFM_OS_NONE, &argument);
    return result == PFM_SUCCESS ||
           fail(error, ERROR_FAILED, "libpfm cannot encode %s: %s", spec, pfm.strerror(result));
}

static void list_event(const char *family, int index, bool unit_masks, catalog_visit *visit,
                       void *data)
{
    const pfm_event_info_t event = event_info(index);
    g_autofree char *name = g_strconcat(family, "::", event.name, NULL);
    g_autofree char *group = g_strconcat("libpfm4 ", family, NULL);
    const char *about = g_str_equal(event.desc, "TBD") ? "" : event.desc;
    bool listed = false;

    for (int i = 0; unit_masks && i < event.nattrs; i++) {
        const pfm_event_attr_info_t mask = attribute_info(index, i);

        if (mask.type == PFM_ATTR_UMASK) {
            g_autofree char *spec = g_strconcat(name, ":", mask.name, NULL);

            /* Many unit masks have a placeholder for a description. */
            const bool is_described = !g_str_equal(mask.desc, "TBD");

            visit(&(struct catalog_entry){ spec, group, is_described ? mask.desc : about }, data);
            listed = true;
        }
    }
    if (!listed)
        visit(&(struct catalog_entry){ name, group, about }, data);
}

void libpfm_list(bool unit_masks, catalog_visit *visit, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!start(NULL))
        return;
    for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);) {
        if (!pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;

        char *family = family_of(&pmu);
        if (g_hash_table_add(seen, family))
            for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index))
                list_event(family, index, unit_masks, visit, data);
    }
}
