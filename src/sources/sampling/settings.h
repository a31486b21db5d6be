/* The [sampling] section of the configuration. */
#pragma once

#include "plan/ini.h"

#include <stdint.h>
#include <sys/types.h>

#define KIB ((size_t)1024)

struct config;

struct sampling_options {
    uint32_t frequency; /* samples a second on each CPU, unless there is a period */
    uint64_t period;    /* events for each sample, or 0 */
    bool stacks;
    uint32_t buffer;    /* bytes for each CPU */
    uint32_t instances; /* for each breakdown */
    uint32_t idle;      /* seconds without a sample before an instance may be evicted */
    uint32_t records;   /* how many are kept for clients */
    gid_t group;        /* may read records; or NO_GROUP */
};

struct sampled_spec {
    char *text; /* or NULL */
    unsigned line;
};

struct sampling_config {
    struct sampled_spec event;
    struct sampled_spec companion;
    bool has_rate;
    struct sampling_options options;
};

struct sampling_config sampling_config_defaults(void);
void sampling_config_clear(struct sampling_config *config);

typedef bool sampling_setter(struct config *config, const struct setting *setting, GError **error);

sampling_setter sampling_set_event, sampling_set_companion, sampling_set_frequency,
    sampling_set_period, sampling_set_stacks, sampling_set_buffer, sampling_set_instances,
    sampling_set_idle, sampling_set_records;
