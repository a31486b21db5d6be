/* The counters that compete for one PMU on one CPU, and the groups that they are open in. */
#pragma once

#include "counters/group.h"

struct lane {
    enum lane_kind kind;
    unsigned cpu;
    uint64_t turn;     /* nanoseconds that each group runs when they rotate */
    GPtrArray *wanted; /* struct counter, as the current plan has them */
    GPtrArray *groups; /* struct group, as they are open now */
    GArray *opened;    /* struct open_result: the groups to come, while it is being reopened */
    struct round *round;
    unsigned size_limit; /* falls when a group that opened never runs */
    uint64_t check_at;   /* when to see how its groups run; 0 while that is known */
    uint64_t renew_at;   /* when to open it afresh; 0 for never */
    enum pmu_kind pmu_kind;
    struct pmu_quirks quirks;
};

struct lane *lane_new(enum lane_kind kind, struct round *round);
void lane_free(struct lane *lane);

/* Reads it if that is due. Returns whether it must be reopened. */
bool lane_tend(struct lane *lane, uint64_t now);

/* Finds out at once whether its CPU has been offline since it was opened. */
void lane_check_alive(struct lane *lane);

/* Whether what is open differs from what is wanted, or something that failed may work now. */
bool lane_is_outdated(const struct lane *lane);

/* Changes the size limit if the groups' running calls for it, and says whether it did. */
bool lane_reconsider(struct lane *lane);

/* How many more descriptors it will hold once reopened; negative for fewer. */
int lane_growth(const struct lane *lane);

/*
 * Opens the wanted counters and only then closes the old groups, so that counting has no gap. False
 * while it waits for the opener: call it again, or lane_abandon before `wanted` changes.
 */
bool lane_reopen(struct lane *lane);
void lane_abandon(struct lane *lane);

/* Closes everything after a last reading, and leaves the wanted counters COUNTER_PAUSED. */
void lane_pause(struct lane *lane);

/* Says that its groups take turns among `rivals` of ours, if other lanes use the same PMU. */
void lane_expect_rivals(struct lane *lane, unsigned rivals);
