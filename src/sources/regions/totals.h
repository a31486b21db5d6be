/*
 * Each region's totals over all the processes that have reported it, with their instances, and the
 * bounds on what one user can make the agent hold.
 */
#pragma once

#include "formats/regions.h"
#include "pmda/pool.h"
#include "sources/numbers.h"
#include "util/gaps.h"

/* The built-in events with ids below this have metrics of their own. */
#define NOT_A_PRESET 10

struct region_limits {
    unsigned instances; /* in both domains together */
    unsigned user_instances;
    unsigned user_instances_per_hour;
    size_t bytes; /* of running processes' names and rows */
    size_t user_bytes;
};

/* In these two, what a fetch reads comes first: with many regions its time goes on cache misses. */
struct event_total {
    const struct region_total *region;
    unsigned lacking; /* running processes that should count it and do not */
    bool counted;
    bool starved; /* in a gap that has not been seen to end */
    uint64_t restarted_at;
    struct tally tallies[EXTENT_COUNT];
    double ratios[EXTENT_COUNT]; /* of enabled to running time, lately; 0 until known */
    struct pool_entry entry;     /* only one that is not a preset has an instance */
};

struct region_total {
    unsigned holders; /* running processes; without any it is idle, and may be evicted */
    unsigned unread;  /* those of them whose rows are past a limit */
    uint64_t restarted_at;
    uint64_t calls;
    uint64_t time[EXTENT_COUNT];
    struct event_total *presets[NOT_A_PRESET]; /* NULL until some process asks for it */
    uint64_t mismatches;
    bool user_only;
    struct pool_entry entry;
    GPtrArray *others; /* struct event_total */
    struct account *account;
    GList user_link; /* in its account's queue of idle regions */
};

struct totals;
struct account; /* one user's share */

/* The subjects of its instances are region_total and event_total. */
struct totals *totals_new(struct domains *domains, struct gaps *gaps, struct region_limits limits);
void totals_free(struct totals *totals);

/* By the number of an instance that is in its domain. Only the second can be NULL. */
const struct region_total *totals_region(const struct totals *totals, unsigned number);
const struct event_total *totals_preset(const struct totals *totals, unsigned number,
                                        unsigned preset);
const struct event_total *totals_other(const struct totals *totals, unsigned number);

/* How often a limit has refused something, and the last such refusal or NULL. */
uint64_t totals_refusals(const struct totals *totals);
const char *totals_last_refusal(const struct totals *totals);

/*
 * With no `name`, which is encoded, a new user gets NULL. Any other result needs an account_close.
 * `now` is from clock_now, here and below.
 */
struct account *account_open(struct totals *totals, uid_t user, const char *name, uint64_t now);
void account_close(struct account *account);

/* False if the user may not have that much more memory read for now. */
bool account_charge(struct account *account, size_t bytes, uint64_t now);
void account_refund(struct account *account, size_t bytes);

/* `name` is PROGRAM/REGION, encoded. NULL past a limit; otherwise it lasts until released. */
struct region_total *region_hold(struct account *account, const char *name, uint64_t now);
void region_release(struct region_total *region);

/* Finds or adds an event of a held region. `spec` is encoded. NULL past a limit. */
struct event_total *region_event(struct region_total *region, const char *spec, unsigned preset,
                                 uint64_t now);

/* Adds what a thread has counted after `earlier`, its sums so far, unless that holds a gap. */
void event_total_add(struct event_total *event, enum extent extent, struct interval earlier,
                     struct interval interval, fixed_point scale, uint64_t now);

/* For totals that lack what some process did from `since` until now. They start from zero. */
void event_total_restart(struct event_total *event, uint64_t since, uint64_t now);
void region_restart(struct region_total *region, uint64_t since, uint64_t now);

/* False unless the total is whole. */
bool event_total_value(const struct event_total *event, enum extent extent, uint64_t *value);
