/* Asks hwloc for a machine's topology. */
#pragma once

#include "topology/topology.h"

/* `root` is "" for this machine, or a directory that holds another machine's /sys and /proc. */
struct topology *topology_discover(const char *root, GError **error);
