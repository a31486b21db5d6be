#include "sources/bandwidth/peaks.h"

#include "sources/bandwidth/missing_peaks.h"
#include "sources/bandwidth/population.h"
#include "util/each.h"
#include "util/files.h"

#include <pcp/pmapi.h>
#include <string.h>

#define MEGA UINT64_C(1000000)
#define MEBI 0x1p20
#define CHANNEL_BYTES 8
#define PCP_PLACEHOLDER 1024 /* what PCP's sample file gives every node */
#define USUAL_POWER8_DIMMS 4

const struct peak *peaks_find(const struct plan *plan, enum level level, int number)
{
    if (!memory_of(plan))
        return NULL;
    for_each_item(const struct peak, peak, memory_of(plan)->peaks)
        if (peak->level == level && (level == LEVEL_MACHINE || peak->number == number))
            return peak;
    return NULL;
}

const char *peaks_why_missing(const struct plan *plan, enum level level, int number)
{
    if (!memory_of(plan))
        return NULL;
    if (peaks_find(plan, level, number))
        return "";
    for_each_item(const struct missing_peak, missing, memory_of(plan)->missing_peaks)
        if (missing->level == level && (level == LEVEL_MACHINE || missing->number == number))
            return missing->reason;
    /* Nothing was planned, since the preset is off. */
    return plan->parts[SOURCE_BANDWIDTH].reason;
}

/* The first offer stands. */
static G_GNUC_PRINTF(5, 6) void offer(struct plan *plan, enum level level, int number,
                                      uint64_t rate, const char *origin, ...)
{
    struct peak peak = { level, number, rate, "" };
    va_list arguments;

    if (!rate || peaks_find(plan, level, number) ||
        (level == LEVEL_NODE && !topology_has_node(plan->topology, number)))
        return;
    va_start(arguments, origin);
    g_vsnprintf(peak.origin, sizeof(peak.origin), origin, arguments);
    va_end(arguments);
    g_array_append_val(memory_of(plan)->peaks, peak);
}

/* Lines such as node0:1024. PCP serves them as Mbyte/s, which to PCP is 2^20 bytes. */
static void from_pcp(struct plan *plan, const char *variable)
{
    g_autofree char *text =
        file_text("%s%s/linux/bandwidth.conf", plan->pmus->root, pmGetConfig(variable));
    g_autoptr(GRegex) regex =
        g_regex_new("^[ \\t]*node(\\d{1,4})[ \\t]*:[ \\t]*(\\d{1,9}(\\.\\d*)?)[ \\t]*(#.*)?$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, text ?: "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        const double rate = g_ascii_strtod(groups[2], NULL);

        if (rate != PCP_PLACEHOLDER)
            offer(plan, LEVEL_NODE, (int)g_ascii_strtoll(groups[1], NULL, 10),
                  (uint64_t)(rate * MEBI), "PCP's linux/bandwidth.conf");
    }
}

static void from_device_tree(struct plan *plan, const struct bandwidth_settings *settings)
{
    g_autofree char *path = g_strconcat(plan->pmus->root, "/proc/device-tree/nest-ima/dimm", NULL);
    g_autofree char *bytes = NULL;
    uint32_t cell = 0;
    size_t size = 0;

    if (!g_file_get_contents(path, &bytes, &size, NULL) || size != sizeof(cell))
        return;
    memcpy(&cell, bytes, sizeof(cell));
    for_each_item(const int, node, plan->topology->nodes) {
        const struct configured_node *configured = bandwidth_settings_node(settings, *node);
        const uint32_t dimms = configured ? configured->dimms : 0;

        if (dimms || topology_package_of_node(plan->topology, *node) != NOWHERE)
            offer(plan, LEVEL_NODE, *node,
                  GUINT32_FROM_BE(cell) * MEGA * (dimms ?: USUAL_POWER8_DIMMS),
                  "the device tree: %s%u DIMMs of %u MB/s", dimms ? "" : "assuming ",
                  dimms ?: USUAL_POWER8_DIMMS, GUINT32_FROM_BE(cell));
    }
}

/* A package whose nodes all have a peak has their sum. */
static void sum_packages(struct plan *plan, const GArray *packages)
{
    for_each_item(const int, package, packages) {
        g_autoptr(GArray) nodes = topology_nodes_of_package(plan->topology, *package, EVEN_OFFLINE);
        uint64_t sum = 0;
        bool whole = true;

        for_each_item(const int, node, nodes) {
            const struct peak *peak = peaks_find(plan, LEVEL_NODE, *node);

            whole &= peak && topology_package_of_node(plan->topology, *node) == *package;
            sum += peak ? peak->bytes_per_second : 0;
        }
        offer(plan, LEVEL_PACKAGE, *package, whole ? sum : 0, "the sum of its nodes");
    }
}

static void from_dimms(struct plan *plan, const GArray *packages, GError **doubt)
{
    struct population found;
    struct smbios smbios;

    smbios_read(&smbios, plan->pmus->root);

    const bool known = population_find(plan, &smbios, &found, doubt);
    for (unsigned i = 0; known && i < packages->len; i++) {
        const int package = g_array_index(packages, int, i);
        const unsigned channels = g_array_index(found.channels, unsigned, i);
        const uint64_t rate = found.rate * MEGA * CHANNEL_BYTES * channels;
        g_autoptr(GArray) nodes = topology_nodes_of_package(plan->topology, package, EVEN_OFFLINE);
        g_autofree char *origin =
            g_strdup_printf("%s: %u channels at %u MT/s", found.origin, channels, found.rate);
        const int node = nodes->len == 1 ? g_array_index(nodes, int, 0) : NOWHERE;

        offer(plan, LEVEL_PACKAGE, package, rate, "%s", origin);
        /* Nothing says how a package's channels are divided among several nodes. */
        if (node != NOWHERE && topology_package_of_node(plan->topology, node) == package)
            offer(plan, LEVEL_NODE, node, rate, "%s", origin);
    }
    if (known)
        g_array_unref(found.channels);
    smbios_clear(&smbios);
}

static uint64_t sum_of(const struct plan *plan, enum level level, const GArray *numbers)
{
    uint64_t sum = 0;

    for_each_item(const int, number, numbers) {
        const struct peak *peak = peaks_find(plan, level, *number);

        if (!peak)
            return 0;
        sum += peak->bytes_per_second;
    }
    return sum;
}

void peaks_plan(struct plan *plan, const struct bandwidth_settings *settings)
{
    g_autoptr(GArray) packages = topology_packages(plan->topology, EVEN_OFFLINE);
    g_autoptr(GError) doubt = NULL;

    for_each_item(const struct configured_node, node, settings->nodes)
        offer(plan, LEVEL_NODE, node->number, node->peak, "hwperf.conf");
    /* PCP reads the first, which some packages make a link to the second. */
    from_pcp(plan, "PCP_PMDAS_DIR");
    from_pcp(plan, "PCP_SYSCONF_DIR");
    from_device_tree(plan, settings);
    sum_packages(plan, packages);
    from_dimms(plan, packages, &doubt);
    for (unsigned i = 0; i < plan->topology->claimed_peaks->len; i++)
        offer(plan, LEVEL_NODE, g_array_index(plan->topology->nodes, int, i),
              g_array_index(plan->topology->claimed_peaks, uint64_t, i), "the firmware's HMAT");
    sum_packages(plan, packages);

    /* Traffic is not counted in a package that is offline, so its peak would dilute the ratio. */
    g_autoptr(GArray) online = topology_packages(plan->topology, ONLY_ONLINE);
    const uint64_t whole = sum_of(plan, LEVEL_PACKAGE, online);
    offer(plan, LEVEL_MACHINE, 0, whole, "the sum of its packages");
    /* One node may span all the packages. */
    if (plan->topology->nodes->len == 1) {
        offer(plan, LEVEL_NODE, g_array_index(plan->topology->nodes, int, 0), whole,
              "the sum of its packages");
        offer(plan, LEVEL_MACHINE, 0, sum_of(plan, LEVEL_NODE, plan->topology->nodes), "its node");
    }
    missing_peaks_explain(plan, doubt);
}
