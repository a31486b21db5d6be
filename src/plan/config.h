/* hwperf.conf, as text: what the user asked for, before anything is looked up on the machine. */
#pragma once

#include "plan/part.h"

#define CONFIG_NAME "hwperf/hwperf.conf" /* below $PCP_SYSCONF_DIR */
#define CONFIG_SIZE_LIMIT ((size_t)1024 * 1024)
#define PROBLEM_LIMIT 50 /* further ones are not reported */

struct config {
    char *path;          /* as UTF-8, for messages */
    bool found;          /* without a file, everything has its default */
    bool broken;         /* a problem reaches beyond one event, so the whole is in doubt */
    GPtrArray *problems; /* "FILE:LINE: cause" */
    char *fingerprint;   /* differs if the file's text does, or its being usable at all */

    const struct part_type *const *types;
    char *presets;     /* the words that are on */
    uint32_t borrowed; /* not from the file: a bit for each source that is wanted on loan */
    bool presets_are_named;
    bool cpus_are_named;
    GArray *cpus;                 /* a cpulist; NULL for all */
    gid_t pause_group;            /* or NO_GROUP */
    void *settings[SOURCE_LIMIT]; /* of each type that has a section */
};

/*
 * Never NULL: what is wrong goes in `problems`, and the lines that are right still apply. A draft
 * is read even if the agent would refuse it for its permissions.
 */
struct config *config_load(const struct part_type *const *types, const char *path, bool is_draft);
struct config *config_parse(const struct part_type *const *types, const char *path,
                            const GString *text);
void config_free(struct config *config);
