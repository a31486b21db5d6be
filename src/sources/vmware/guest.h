/* This machine as a VMware guest: decides what may be asked, and marks the gaps between sessions.
 */
#pragma once

#include "sources/vmware/guestlib.h"
#include "sources/vmware/pseudo.h"
#include "util/gaps.h"

struct guest;

/* It is switched off until guest_configure switches it on. */
struct guest *guest_new(struct loop *loop);
void guest_free(struct guest *guest);

void guest_configure(struct guest *guest, bool enabled);

/*
 * Each takes at most one sample for each `round`, which is not 0. The figures mean something only
 * if the outcome is SOURCE_WORKING, and the counters among them are spliced.
 */
const struct guestlib_sample *guest_statistics(struct guest *guest, uint64_t round);
const struct pseudo_sample *guest_pseudo_counters(struct guest *guest, uint64_t round);

/* How many samples have had another session than the one before. */
uint64_t guest_session_changes(const struct guest *guest);

/* When that counter last started from zero, by clock_now; 0 if it never has. */
uint64_t guest_statistic_restarted_at(const struct guest *guest, enum statistic id);
uint64_t guest_pseudo_restarted_at(const struct guest *guest, enum pseudo_counter id);

const struct gaps *guest_statistics_gaps(const struct guest *guest);
const struct gaps *guest_pseudo_gaps(const struct guest *guest);
