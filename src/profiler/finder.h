/* Finds, as root, the files that name a process's code. Their paths and contents are hostile. */
#pragma once

#include "profiler/broker.h"

#define JIT_MAP_PREFIX "/tmp/perf-"

struct found {
    int fd;   /* -1 unless it is certainly the right file */
    int root; /* the root directory below which it is or was, or -1 */
    struct stamp stamp;
    bool seen_readable; /* its inode was seen with a mode that lets all read it, if only as changed
                         */
};

/* The file that was mapped, if it is as it was then. */
struct found finder_mapped_file(const struct broker_request *request);

/* The process's perf-PID.map, if that is its own and was written since it started. */
struct found finder_jit_map(const struct broker_request *request);

void found_close(struct found found);
