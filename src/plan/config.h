/* hwperf.conf, as text: what the user asked for, before anything is looked up on the machine. */
#pragma once

#include "sources/bandwidth/settings.h"
#include "sources/sampling/settings.h"

#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)
#define CONFIG_NAME "hwperf/hwperf.conf" /* below $PCP_SYSCONF_DIR */
#define CONFIG_SIZE_LIMIT ((size_t)1024 * 1024)
#define EVENT_LIMIT 4096
#define NAME_LIMIT 63
#define PROBLEM_LIMIT 50 /* further ones are not reported */

struct configured_event {
    char *name;
    char *spec;
    unsigned line;
};

struct config {
    char *path;          /* as UTF-8, for messages */
    bool found;          /* without a file, everything has its default */
    bool broken;         /* a problem reaches beyond one event, so the whole is in doubt */
    GPtrArray *problems; /* "FILE:LINE: cause" */
    char *fingerprint;   /* differs if the file's text does, or its being usable at all */

    unsigned presets;  /* PRESET_BITs */
    GArray *cpus;      /* a cpulist; NULL for all */
    gid_t pause_group; /* or NO_GROUP */
    GPtrArray *events; /* struct configured_event */
    struct bandwidth_settings bandwidth;
    struct sampling_config sampling;
};

/* Never NULL: what is wrong goes in `problems`, and the lines that are right still apply. */
struct config *config_load(const char *path);
/* The same, but a file that the agent would refuse for its permissions is read all the same. */
struct config *config_load_draft(const char *path);
struct config *config_parse(const char *path, const GString *text);
void config_free(struct config *config);

/* Whether `name` can be an event's NAME. */
bool config_check_name(const char *name, GError **error);
