/* What the application and its environment have asked for. Children inherit it across fork. */
#pragma once

#include "formats/regions.h"
#include "lib/evsel.h"
#include "lib/hwperf.h"
#include "perf/processor.h"

#define SAMPLED_LIMIT 8

struct setup {
    struct resolver *resolver; /* only while it is being made */
    unsigned counted_count;
    unsigned sampled_count;
    struct evsel counted[LAYOUT_EVENT_LIMIT];
    struct evsel sampled[SAMPLED_LIMIT];
    GPtrArray *groups; /* from meter_plan */
    GString *recipes;  /* the report's lines that turn counted events into presets' figures */
    uint64_t warmup;
    bool jitter;
    bool keep_calls;
    bool may_map;                /* the report's file */
    struct processor *processor; /* NULL until it is wanted */
    char *report;                /* from report_name_anchor, or NULL */
    GPtrArray *complaints;       /* the text of each faulty setting */
    GPtrArray *remarks;          /* other texts for the report */
};

/* Under the lock, which the first may lend meanwhile. */
struct setup *setup_new(const struct hwperf_options *options);
void setup_free(struct setup *setup);

const struct processor *setup_processor(struct setup *setup);

/* The first faulty setting or event, or NULL. The caller frees it. */
GError *setup_fault(const struct setup *setup);
