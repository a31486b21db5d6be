/* Opening a plan's events by their indexes, which is all that the opener lets others ask for. */
#pragma once

#include "perf/group_planner.h"
#include "plan/plan.h"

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
    /* False if there is no result yet: make the same request again later. */
    bool (*open)(void *data, const struct open_request *request, struct open_result *result);
    void (*close)(void *data, int fd); /* perhaps not at once, but in order */
    void *data;
};

/* Closes what a result holds, its leader last. */
void open_result_close(const struct open_result *result, const struct group_opener *opener);

/* A group_opener.close that does so at once. */
void close_directly(void *unused, int fd);

/*
 * As group_fill, with open_counter. The request may be hostile: what the plan does not allow gets
 * EPERM.
 */
void open_group(const struct plan *plan, const struct open_request *request,
                struct open_result *result);

/* Of the descriptors; the rest is for helpers, the socket's clients and files. */
#define COUNTERS_SHARE(limit) ((limit) / 4 * 3)
