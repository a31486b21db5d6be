/* Asks hwloc for a machine's topology. */
#pragma once

#include "perf/topology.h"

#include <hwloc.h>

/* `root` is "" for this machine, or a directory that holds another machine's /sys and /proc. */
struct topology *topology_discover(const char *root, GError **error);

/*
 * hwloc's own view. For running things, it has cores and caches, only what we may use, and for a
 * node with no CPUs the nearest ones.
 */
hwloc_topology_t topology_load(const char *root, bool for_running, GError **error);
