/*
 * Divides events into perf_event groups, for the agent and the library alike: add the leaders that
 * are missing, sort each lane, and call group_fill until none of it is left.
 *
 * A lane is the events that compete for the same counters; only they may share a group. A bundle
 * is the events of a lane that have the same encoding.bundle. They are never split, so one pair of
 * clocks scales them all.
 */
#pragma once

#include "perf/open.h"

/* Adding to a group gets slower as it grows, and one message must carry all its descriptors. */
#define GROUP_LIMIT 250

/* What reading a leader yields, as far as it has members. */
struct group_reading {
    uint64_t size, enabled, running;
    uint64_t counts[GROUP_LIMIT];
};

enum lane_kind {
    LANE_SOFTWARE, /* never multiplexed; all software PMUs share it, so that one read serves them */
    LANE_HARDWARE,
    LANE_TOPDOWN, /* hardware that must stay one group */
};

struct lane_id {
    enum lane_kind kind;
    uint32_t pmu;     /* 0 for LANE_SOFTWARE */
    uint32_t exclude; /* 0 unless LANE_TOPDOWN, whose leader sets the privilege levels for all */
};

/* Recognises the events that need particular company, however they were spelt. */
enum grouping grouping_of(const struct pmus *pmus, const struct encoding *encoding);

/* The slots event that must lead a GROUPING_TOPDOWN member. */
struct encoding group_leader_of(const struct encoding *member);

struct lane_id group_lane(const struct pmus *pmus, const struct encoding *encoding);

/* Equal only for equal lanes. */
static inline unsigned lane_number(struct lane_id lane)
{
    return (lane.pmu << CHAR_BIT | lane.exclude) << 2 | lane.kind;
}

/* The slots events that top-down events among `encodings` need and lack. The caller frees them. */
GArray *group_missing_leaders(const GArray *encodings);

/* The order within a lane, for a stable sort. */
int group_compare(const struct encoding *left, const struct encoding *right);

static inline bool group_are_bundled(const struct encoding *left, const struct encoding *right)
{
    return left->bundle && left->bundle == right->bundle;
}

struct member_opener {
    int (*open)(void *data, const struct encoding *encoding, int leader); /* or a negative errno */
    void (*close)(int fd);
    /* Optional. Whether the group, now of `size` and ending in `last`, would ever run. */
    bool (*finds_room)(int leader, unsigned size, const struct encoding *last);
    void *data;
};

/*
 * Opens the members in order as one group, and stops at the first that does not fit or would pass
 * `size_limit`. Only a bundle that is alone may pass that. Returns how many it has dealt with, at
 * least one, and for each a descriptor or a negative errno in `fds`. The first descriptor leads.
 * If one event of a bundle cannot be opened, all of them get its error.
 */
unsigned group_fill(const struct encoding *const *members, unsigned count, unsigned size_limit,
                    const struct member_opener *opener, int fds[GROUP_LIMIT]);
