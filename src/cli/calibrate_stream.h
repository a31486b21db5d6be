/* Known memory traffic: every core near a node streams through a buffer that is bound to it. */
#pragma once

#include "util/error.h"

#include <hwloc.h>
#include <stdint.h>

struct stream;

struct stream_run {
    uint64_t bytes;
    uint64_t nanoseconds;
};

/* The buffer is several times the caches and within free memory, or it is an error. */
struct stream *stream_new(hwloc_topology_t hwloc, hwloc_obj_t node, GError **error);
void stream_free(struct stream *stream);

size_t stream_size(const struct stream *stream);

/* Reads or writes the whole buffer again and again, for at least `duration` nanoseconds. */
struct stream_run stream_run(struct stream *stream, bool writes, uint64_t duration);
