/* The one place that calls perf_event_open for a plan. */
#pragma once

#include "plan/plan.h"

#include <linux/perf_event.h>

/* Adding to a group gets slower as it grows, and one message must carry all its descriptors. */
#define GROUP_LIMIT 128
#define NO_LEADER (-1)

struct encoding_id {
    uint32_t event;    /* index in plan.events */
    uint32_t encoding; /* index in that event's encodings */
};

struct open_request {
    uint32_t cpu;
    uint32_t size_limit; /* stop when the group has this many members */
    uint32_t count;
    struct encoding_id members[GROUP_LIMIT];
};

struct open_result {
    uint32_t count;       /* how many of the members were dealt with; at least one */
    int fds[GROUP_LIMIT]; /* or a negative errno; the first descriptor leads the others */
};

/* Whoever opens groups: this process, or the root one on its behalf. */
struct group_opener {
    void (*open)(void *data, const struct open_request *request, struct open_result *result);
    void *data;
};

/*
 * Opens the members in order as one disabled group, and stops at the first that does not fit.
 * Reading the leader gives the group's size, both clocks and each count; reading a sibling gives
 * its own count. The request may be hostile: what the plan does not allow gets EPERM.
 */
void open_group(const struct plan *plan, const struct open_request *request,
                struct open_result *result);

/* Opens an event for every process on `cpu`. Returns a descriptor or a negative errno. */
int open_event(struct perf_event_attr *attr, unsigned cpu, int leader);

/* 0 if the kernel accepts the encoding on its own on `cpu`, or else an errno. */
int open_probe(const struct encoding *encoding, unsigned cpu);

/* Appends what an errno from perf_event_open means, and what to do about it. */
void open_explain(int error, GString *out);

/* Raises the descriptor limit as far as it goes. Returns the new limit. */
size_t open_raise_limit(void);

/* The rest is for sampling, the socket's clients and files. */
#define COUNTERS_SHARE(limit) ((limit) / 4 * 3)
