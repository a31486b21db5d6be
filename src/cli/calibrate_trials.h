/* What each analysis preset must count under each load, and how far it may be out. */
#pragma once

#include "cli/calibrate_evidence.h"
#include "cli/calibrate_load.h"

#define CLAIM_LIMIT 3

/* What a claim's numbers are multiples of. */
enum basis {
    BASIS_COUNT,     /* the load's work */
    BASIS_BYTES,     /* the same */
    BASIS_SHARE,     /* the figure `over` */
    BASIS_STEP_TIME, /* the load's nanoseconds for each unit of work, against figure / `over` */
};

struct claim {
    const char *figure; /* NULL after the last */
    enum basis basis;
    double expected, low, high;
    const char *over;
};

struct trial {
    const char *preset; /* NULL after the last */
    enum load_kind load;
    struct claim claims[CLAIM_LIMIT + 1];
};

extern const struct trial trials[];

/* What a load did, by its own account, and how sharply it could be counted. */
struct outcome {
    uint64_t work;
    uint64_t nanoseconds;
    uint64_t lag; /* how far apart in time the counts and the work may be */
};

/* Fails, with ERROR_UNSUPPORTED, if the load's own time shows that it did not do as meant. */
bool trial_is_fair(const struct trial *trial, struct outcome outcome, GError **error);

/* `counted` and `over` are how far the claim's figures rose. It leaves the place to the caller. */
struct finding claim_judge(const struct claim *claim, struct outcome outcome, double counted,
                           double over);
