/* One or more of libhwperf's reports, added together. All text in them is hostile. */
#pragma once

#include "formats/regions.h"
#include "util/error.h"

struct report_event {
    char *spec;
    char *unit;
    char *problem; /* or NULL */
    bool user_only;
    unsigned index;
    /* For a sampled one: */
    uint64_t period;
    uint64_t lost;
    uint64_t throttled;
};

struct amount {
    uint64_t sums[EXTENT_COUNT];
    unsigned parts[EXTENT_COUNT]; /* how many reports gave a value */
    bool has_share;
    uint64_t share; /* the least share of time on a counter, of REPORT_WHOLE_SHARE */
};

struct measure {
    uint64_t time[EXTENT_COUNT];
    unsigned parts; /* how many reports have it */
    unsigned amount_count;
    struct amount *amounts; /* by an event's index */
};

struct report_region {
    char *name;
    uint64_t calls;
    uint64_t mismatches;
    struct measure measure;
    unsigned rank; /* its place once sorted */
};

struct report_module {
    char *path;
    char *build_id;
    uint64_t started; /* the earliest process to use it, in seconds since 1970 */
    struct table *symbols;
    bool tried;
};

struct report_sample {
    const struct report_region *region; /* NULL outside every region */
    const struct report_event *event;
    struct report_module *module; /* NULL for the kernel, and for code from no file */
    bool in_kernel;
    uint64_t offset;
    uint64_t samples;
    uint64_t weight;
    const char *symbol; /* NULL until report_name_samples, and if it has no name */
};

struct report_call {
    const struct report_region *region;
    uint64_t pid;
    uint64_t thread;
    uint64_t end;
    struct measure measure;
};

struct report_process {
    char *program;
    char *host;
    char *kernel;
    char *cpu;
    uint64_t pid;
    uint64_t started;
    uint64_t elapsed;
    uint64_t threads;
    uint64_t warmup;
    uint64_t jitter;
};

/* A member of struct report_process, by its key in files and in JSON. */
struct process_field {
    const char *key;
    size_t offset;
    bool is_text;
};

/* Ends with a row that has no key. */
extern const struct process_field process_fields[];

struct report {
    GStringChunk *texts; /* owns every string */
    GArray *processes;   /* struct report_process */
    GPtrArray *warnings; /* strings */
    GPtrArray *counted;  /* struct report_event */
    GPtrArray *sampled;  /* likewise */
    GPtrArray *regions;  /* struct report_region */
    GHashTable *by_name; /* the same */
    GHashTable *modules; /* struct report_module, by build ID and path */
    GArray *samples;     /* struct report_sample */
    GArray *calls;       /* struct report_call; NULL if they are not wanted */
};

struct report *report_new(bool with_calls);
void report_free(struct report *report);

/* Adds a file, which may be compressed, and may hold several reports one after another. */
bool report_read(struct report *report, const char *path, GError **error);

/* Adds a warning, unless it is there. */
void report_warn(struct report *report, const char *text);

/*
 * Looks up symbols, and merges and sorts the samples: by event, by their region's rank, by symbol
 * and by offset. The regions must have their ranks.
 */
void report_name_samples(struct report *report);

/* Whether two samples are of one event in one region, and also in one function. */
bool samples_share_region(const struct report_sample *one, const struct report_sample *other);
bool samples_share_function(const struct report_sample *one, const struct report_sample *other);

/* A path, "[kernel]" or "[unknown]". */
const char *sample_library(const struct report_sample *sample);

/* Each is false unless every report that has the measure gave a value. */
bool measure_value(const struct measure *measure, const struct report_event *event,
                   enum extent extent, uint64_t *value);
bool measure_share(const struct measure *measure, const struct report_event *event, double *share);

struct ipc_events {
    const struct report_event *cycles; /* both NULL unless the report has both */
    const struct report_event *instructions;
};

struct ipc_events report_ipc_events(const struct report *report);
bool measure_ipc(const struct measure *measure, struct ipc_events events, enum extent extent,
                 double *ipc);
