#include "sources/bandwidth/population.h"

#include "sources/bandwidth/terms.h"
#include "util/each.h"
#include "util/files.h"

#include <string.h>

/* Each group of these regular expressions that is not the socket is part of the channel's name. */
#define EDAC_LABEL "^CPU_SrcID#(?<socket>\\d+)_(?:MC|Ha)#(\\d+)_Chan#(\\d+)_DIMM#"
#define DELL_LOCATOR "^(?:DIMM[ _])?(?<socket>[A-H])(\\d+)\\b"

#define LABEL "'%.40s'"

static const char *const locators[] = {
    "(?i)\\bP(?<socket>\\d)_Node(\\d+)_Channel(\\d+)_Dimm\\d",
    "(?i)\\b(?:P|CPU|NODE) ?(?<socket>\\d)[ _-]+CHANNEL ?([A-L]|\\d+)(?![a-z])",
    "(?i)^(?:P|CPU) ?(?<socket>\\d)[ _-]+DIMM[ _-]?([A-Z])\\d\\b",
    "(?i)^(?:Controller(\\d)-)?Channel([A-H])-DIMM\\d",
    NULL,
};

static int compare_sockets(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strverscmp(left, right);
}

static gboolean append_size(void *socket, void *channels, void *counts)
{
    const unsigned count = g_hash_table_size(channels);

    (void)socket;
    g_array_append_val(counts, count);
    return FALSE;
}

/* The number of distinct channels on each socket, in order; NULL unless every label matches. */
static GArray *count_channels(const GPtrArray *labels, const char *expression)
{
    g_autoptr(GRegex) regex = g_regex_new(expression, G_REGEX_RAW, 0, NULL);
    g_autoptr(GTree) sockets =
        g_tree_new_full(compare_sockets, NULL, g_free, (GDestroyNotify)g_hash_table_unref);

    for_each_pointer(const char, label, labels) {
        g_autoptr(GMatchInfo) match = NULL;

        if (!g_regex_match(regex, label, 0, &match))
            return NULL;

        g_autofree char *socket = g_match_info_fetch_named(match, "socket") ?: g_strdup("");
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        if (!g_tree_lookup(sockets, socket))
            g_tree_insert(sockets, g_strdup(socket),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
        g_hash_table_add(g_tree_lookup(sockets, socket), g_strjoinv(" ", groups + 1));
    }

    GArray *counts = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_tree_foreach(sockets, append_size, counts);
    return counts;
}

static GArray *from_edac(const struct plan *plan, const struct smbios *smbios)
{
    g_autofree char *top = g_strconcat(plan->pmus->root, "/sys/devices/system/edac/mc", NULL);
    g_autoptr(GPtrArray) controllers = directory_names("%s", top);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);

    (void)smbios;
    for_each_pointer(const char, controller, controllers) {
        g_autoptr(GPtrArray) dimms = directory_names("%s/%s", top, controller);

        for_each_pointer(const char, dimm, dimms) {
            g_autofree char *label = file_text("%s/%s/%s/dimm_label", top, controller, dimm);
            g_autofree char *size = file_text("%s/%s/%s/size", top, controller, dimm);

            if (label && size && !g_str_equal(size, "0") && !strstr(label, "_HBMC#"))
                g_ptr_array_add(labels, g_steal_pointer(&label));
        }
    }
    return count_channels(labels, EDAC_LABEL);
}

/* Only a controller that is in use gets a PMU. */
static GArray *from_amd_controllers(const struct plan *plan, const struct smbios *smbios)
{
    g_autoptr(GPtrArray) boxes = terms_boxes(plan, "^amd_umc_\\d+$");
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);

    (void)smbios;
    if (!plan->topology->processor.quirks.controller_is_channel)
        return NULL;
    for_each_pointer(const struct pmu, pmu, boxes) {
        const struct cpu *cpu =
            pmu->cpus->len ? topology_cpu(plan->topology, g_array_index(pmu->cpus, unsigned, 0))
                           : NULL;

        if (cpu && !pmu->fault)
            g_ptr_array_add(labels, g_strdup_printf("%d %s", cpu->package, pmu->name));
    }
    return count_channels(labels, "^(?<socket>\\d+) (.*)");
}

static GPtrArray *filled_labels(const struct smbios *smbios)
{
    GPtrArray *labels = g_ptr_array_new();

    for_each_item(const struct slot, slot, smbios->slots)
        if (slot->filled)
            g_ptr_array_add(labels, slot->label);
    return labels;
}

static GArray *from_locators(const struct plan *plan, const struct smbios *smbios)
{
    g_autoptr(GPtrArray) labels = filled_labels(smbios);
    GArray *counts = NULL;

    (void)plan;
    for (const char *const *locator = locators; *locator && !counts; locator++)
        counts = count_channels(labels, *locator);
    return counts;
}

/* Whether every filled slot comes before the empty ones of its socket. */
static bool is_filled_in_order(const struct smbios *smbios)
{
    g_autoptr(GRegex) regex = g_regex_new(DELL_LOCATOR, G_REGEX_RAW, 0, NULL);
    uint64_t highest['H' - 'A' + 1] = { 0 };
    uint64_t filled = 0;
    uint64_t spanned = 0;

    for_each_item(const struct slot, slot, smbios->slots) {
        g_autoptr(GMatchInfo) match = NULL;

        if (!slot->filled || !g_regex_match(regex, slot->label, 0, &match))
            continue;

        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        uint64_t *top = &highest[groups[1][0] - 'A'];
        const uint64_t number = g_ascii_strtoull(groups[2], NULL, 10);
        filled++;
        spanned += number > *top ? number - *top : 0;
        *top = MAX(*top, number);
    }
    return filled == spanned;
}

static bool is_dell(const struct smbios *smbios)
{
    return g_str_has_prefix(smbios->vendor ?: "", "Dell");
}

/* Dell's letter is the socket, and its numbers go round all the channels before doubling up. */
static GArray *from_dell_locators(const struct plan *plan, const struct smbios *smbios)
{
    const unsigned channels = plan->topology->processor.quirks.channels;
    g_autoptr(GPtrArray) labels = filled_labels(smbios);

    if (!channels || !is_dell(smbios) || !is_filled_in_order(smbios))
        return NULL;

    GArray *counts = count_channels(labels, DELL_LOCATOR);
    if (counts)
        for_each_item(unsigned, count, counts)
            *count = MIN(*count, channels);
    return counts;
}

/* A DIMM whose rate all the others share. */
static const struct slot *typical_slot(const struct smbios *smbios, GError **error)
{
    const struct slot *first = NULL;

    if (smbios->is_denied)
        return fail_with(NULL, error, ERROR_PENDING,
                         "only root may read the firmware's SMBIOS table, as the agent does");
    for_each_item(const struct slot, slot, smbios->slots) {
        if (!slot->filled)
            continue;
        if (slot->doubt)
            return fail_with(NULL, error, ERROR_UNSUPPORTED, "SMBIOS %s for the DIMM " LABEL,
                             slot->doubt, slot->label);
        first = first ?: slot;
        if (slot->rate != first->rate)
            return fail_with(NULL, error, ERROR_UNSUPPORTED,
                             "SMBIOS gives DIMMs different speeds, %u and %u MT/s", first->rate,
                             slot->rate);
    }
    if (!first)
        error_set(error, ERROR_UNSUPPORTED, "the firmware describes no DIMMs in an SMBIOS table");
    return first;
}

/* What else than the slots' names could have told the channels. */
static const char *missing_witness(const struct processor *processor)
{
    if (processor_is(processor, "snbep ivbep hswep bdx"))
        return ", or from EDAC, which needs the module sb_edac";
    if (processor_is(processor, "skx"))
        return ", or from EDAC, which needs the module skx_edac";
    if (processor_is(processor, "icx snr spr emr gnr srf cwf grr"))
        return ", or from EDAC, which needs the module i10nm_edac";
    if (processor_is(processor, "genoa turin"))
        return ", or from the amd_umc PMUs, which need amd_uncore of Linux 6.7 or later";
    return "";
}

bool population_find(const struct plan *plan, const struct smbios *smbios,
                     struct population *population, GError **error)
{
    static const struct {
        const char *origin;
        GArray *(*count)(const struct plan *plan, const struct smbios *smbios);
    } ways[] = {
        { "SMBIOS and EDAC", from_edac },
        { "SMBIOS and the amd_umc PMUs", from_amd_controllers },
        { "SMBIOS", from_locators },
        { "SMBIOS", from_dell_locators },
    };
    g_autoptr(GArray) packages = topology_packages(plan->topology, EVEN_OFFLINE);
    const struct slot *slot = typical_slot(smbios, error);
    unsigned described = 0;

    if (!slot)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(GArray) counts = ways[i].count(plan, smbios);

        if (counts && counts->len && counts->len == packages->len) {
            *population =
                (struct population){ slot->rate, g_steal_pointer(&counts), ways[i].origin };
            return true;
        }
        described = described ?: counts ? counts->len : 0;
    }
    if (described)
        return fail(error, ERROR_UNSUPPORTED,
                    "the DIMMs' names tell of %u socket%s with memory, but the kernel has %u",
                    described, described == 1 ? "" : "s", packages->len);
    if (is_dell(smbios) && !is_filled_in_order(smbios))
        return fail(
            error, ERROR_UNSUPPORTED,
            "hwperf cannot tell the channels from Dell's slots, which are not filled in order%s",
            missing_witness(&plan->topology->processor));
    return fail(error, ERROR_UNSUPPORTED,
                "hwperf cannot tell the channels from SMBIOS's slot names, such as " LABEL "%s",
                slot->label, missing_witness(&plan->topology->processor));
}
