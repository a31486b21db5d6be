/* Memory on one node, too large for the caches. */
#pragma once

#include "util/error.h"

#include <hwloc.h>

#define MEBIBYTE ((size_t)1 << 20)
#define LINE_BYTES 64 /* no processor has shorter cache lines */

/*
 * Sets *size to several times the caches of `cpus`, within what `node` has free. Fails if that
 * would not get past them.
 */
bool buffer_choose_size(hwloc_topology_t hwloc, hwloc_const_cpuset_t cpus,
                        const struct hwloc_obj *node, bool as_power_of_two, size_t *size,
                        GError **error);

/* Bound to `node`, and not yet written. Free it with hwloc_free. */
void *buffer_new(hwloc_topology_t hwloc, const struct hwloc_obj *node, size_t size, bool huge_pages,
                 GError **error);
