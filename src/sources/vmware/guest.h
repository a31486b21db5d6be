/* This machine as a VMware guest: decides what may be asked, and marks the gaps between sessions.
 */
#pragma once

#include "pmda/source.h"
#include "sources/vmware/guestlib.h"
#include "sources/vmware/pseudo.h"
#include "sources/vmware/x86.h"
#include "util/splice.h"

/* The `self` of both sources. */
struct guest {
    struct source_context *context;
    bool enabled;
    enum hypervisor hypervisor;
    struct statistics {
        struct worker *worker;
        uint64_t fetch; /* that `served` is for */
        struct guestlib_sample served;
        bool has_worked;
        uint64_t session;
        uint64_t session_changes; /* samples that had another session than the one before */
        struct splice counters[STAT_COUNTER_COUNT];
    } statistics;
    struct clocks {
        struct worker *worker;
        uint64_t fetch;
        struct pseudo_sample served;
        struct pseudo_sample previous; /* as it was read */
        uint64_t leaps;
        struct splice counters[PSEUDO_COUNT];
    } clocks;
    bool statistics_failing, pseudo_failing; /* as last logged */
};

/* As in struct source. */
void guest_open(void *self);
void guest_close(void *self);
void guest_replan(void *self);

/*
 * Each takes at most one sample for each fetch. The figures mean something only if the outcome is
 * SOURCE_WORKING, and the counters among them are spliced.
 */
const struct guestlib_sample *guest_statistics(struct guest *guest);
const struct pseudo_sample *guest_pseudo_counters(struct guest *guest);
