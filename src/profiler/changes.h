/* The records that tell how processes change. After the fields and the name comes the time. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* Our own, which have no fields. */
#define RECORD_BLIND 1000   /* changes were lost, so nothing is known of any process */
#define RECORD_SIGHTED 1001 /* a description of every process follows */

/* In place of an inode's generation, which /proc does not give: which mounts the process sees. */
#define GENERATION_IS_NAMESPACE (UINT64_C(1) << 63)

struct task_record { /* PERF_RECORD_FORK and PERF_RECORD_EXIT */
    struct perf_event_header header;
    uint32_t pid, parent, tid, parent_tid;
};

struct name_record { /* PERF_RECORD_COMM */
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

struct map_record { /* PERF_RECORD_MMAP2 */
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct cgroup_record { /* PERF_RECORD_CGROUP */
    struct perf_event_header header;
    uint64_t id;
    char path[];
};

static inline uint64_t change_time(const struct perf_event_header *record)
{
    return ((const uint64_t *)(const void *)record)[record->size / sizeof(uint64_t) - 1];
}
