#include "sources/bandwidth/missing_peaks.h"

#include "sources/bandwidth/peaks.h"
#include "util/each.h"

#define SET_IT "set nodeN.max under [bandwidth] in hwperf.conf; 'hwperf calibrate' measures it"
#define NO_PACKAGES "the kernel does not say which package some CPUs are in"

/* `fix` may be NULL. */
static void explain(struct plan *plan, enum level level, int number, const char *cause,
                    const char *fix)
{
    struct missing_peak missing = { level, number, "" };

    if (peaks_find(plan, level, number))
        return;
    g_snprintf(missing.reason, sizeof(missing.reason), "%s%s%s", cause, fix ? "; " : "", fix ?: "");
    g_array_append_val(memory_of(plan)->missing_peaks, missing);
}

static void explain_doubt(struct plan *plan, enum level level, int number, const GError *doubt)
{
    if (doubt)
        explain(plan, level, number, doubt->message,
                doubt->code == ERROR_PENDING ? "run this as root" : SET_IT);
}

static void explain_node(struct plan *plan, int node, const GError *doubt)
{
    const struct topology *topology = plan->topology;
    const int package = topology_package_of_node(topology, node);
    g_autoptr(GArray) nodes = topology_nodes_of_package(topology, package, EVEN_OFFLINE);
    const char *cause = NULL;

    if (!topology_knows_packages(topology))
        cause = NO_PACKAGES;
    else if (topology->nodes->len == 1 || (package != NOWHERE && nodes->len == 1))
        explain_doubt(plan, LEVEL_NODE, node, doubt);
    else if (!topology_node_has_cpus(topology, node))
        cause = "no CPU is known to be in it, and the firmware's HMAT gives it no bandwidth";
    else if (package == NOWHERE)
        cause = "it spans several packages, and nothing says which of their channels it has";
    else if (nodes->len)
        cause = "nothing says how its package's channels are divided among several nodes";
    else
        cause = "a node whose CPUs are all offline may share its package's channels";
    if (cause)
        explain(plan, LEVEL_NODE, node, cause, SET_IT);
}

/* Whether setting its nodes' peaks would give the package one. */
static bool is_sum_of_nodes(const struct topology *topology, int package)
{
    g_autoptr(GArray) nodes = topology_nodes_of_package(topology, package, EVEN_OFFLINE);

    for_each_item(const int, node, nodes)
        if (topology_package_of_node(topology, *node) != package)
            return false;
    return nodes->len;
}

void missing_peaks_explain(struct plan *plan, const GError *doubt)
{
    const struct topology *topology = plan->topology;
    g_autoptr(GArray) packages = topology_packages(topology, EVEN_OFFLINE);
    g_autoptr(GArray) online = topology_packages(topology, ONLY_ONLINE);
    const bool is_one_node = topology->nodes->len == 1;

    for_each_item(const int, node, topology->nodes)
        explain_node(plan, *node, doubt);
    /* Without a doubt, every package has its peak. */
    for_each_item(const int, package, packages) {
        if (doubt && doubt->code != ERROR_PENDING && !is_sum_of_nodes(topology, *package))
            explain(plan, LEVEL_PACKAGE, *package, doubt->message,
                    "its nodes are shared or not all known, so no setting gives it one");
        else
            explain_doubt(plan, LEVEL_PACKAGE, *package, doubt);
    }
    if (!packages->len) {
        explain(plan, LEVEL_MACHINE, 0, NO_PACKAGES, is_one_node ? SET_IT : NULL);
    } else if (is_one_node) {
        explain_doubt(plan, LEVEL_MACHINE, 0, doubt);
    } else {
        for_each_item(const int, package, online) {
            if (peaks_find(plan, LEVEL_PACKAGE, *package))
                continue;
            explain(plan, LEVEL_MACHINE, 0, peaks_why_missing(plan, LEVEL_PACKAGE, *package), NULL);
            break;
        }
    }
}
