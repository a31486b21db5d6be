/* One or more of libhwperf's reports, added together. All text in them is hostile. */
#pragma once

#include "formats/regions.h"
#include "util/error.h"

#define NOT_GIVEN UINT64_MAX
#define ORDER(one, other) (((one) > (other)) - ((one) < (other)))

struct report_event {
    char *spec;
    char *unit;
    char *problem; /* or NULL */
    bool user_only;
    unsigned index;
    bool is_ingredient; /* of a preset */
    bool is_figure;     /* of a preset: it is worked out from ingredients */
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

enum spread_level { OVER_PROCESSES, OVER_THREADS, SPREAD_LEVELS };

/*
 * How a region's inclusive time differs among those that called it. It takes in open calls, and a
 * process's time is that of its slowest thread.
 */
struct spread {
    unsigned count;
    uint64_t least, most, sum;
    unsigned slowest;        /* an index in report.processes */
    uint64_t slowest_thread; /* or NOT_GIVEN */
};

/* Calls that had not ended when their report was last written to. No measure has them. */
struct open_calls {
    uint64_t count;
    uint64_t time;
};

struct report_region {
    char *name;
    uint64_t calls;
    uint64_t mismatches;
    struct measure measure;
    struct open_calls open;
    struct spread spreads[SPREAD_LEVELS];
    unsigned rank; /* its place once sorted */
};

/* One process's or one thread's calls of a region. */
struct report_part {
    struct report_region *region;
    unsigned process; /* an index in report.processes */
    uint64_t thread;  /* for a process, its slowest or NOT_GIVEN */
    uint64_t longest; /* that thread's time, as in a spread */
    uint64_t calls;
    struct measure measure;
};

/* A node of the call tree, summed over threads and processes. */
struct report_path {
    const struct report_region *region; /* NULL for the root */
    struct report_path *parent;
    GPtrArray *children; /* or NULL */
    uint64_t calls;
    struct measure measure;
    struct open_calls open;
    /* From report_walk_tree: */
    unsigned number; /* from 1; 0 for the root */
    unsigned depth;
};

/* The ranks of one job, or one program and its forks. */
struct report_run {
    const char *name; /* empty for all those that do not say */
    const char *program;
    uint64_t started; /* nanoseconds since 1970 */
    unsigned processes;
};

struct report_module {
    char *path;
    char *build_id;
    uint64_t started; /* the earliest process to use it, in seconds since 1970 */
    struct table *symbols;
    bool tried;
    struct lines *lines; /* these two from sample_source */
    bool lines_tried;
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
    uint64_t started_ns; /* within that second */
    char *run;
    uint64_t rank; /* these two may be NOT_GIVEN */
    uint64_t ranks;
    uint64_t launched;   /* when a rank's program was loaded, in microseconds; or NOT_GIVEN */
    uint64_t unfinished; /* 1 if it did not end through exit, or has not yet */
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
    GStringChunk *texts;          /* owns every string */
    GArray *processes;            /* struct report_process */
    GPtrArray *warnings;          /* strings */
    GPtrArray *counted;           /* struct report_event */
    GPtrArray *sampled;           /* likewise */
    GPtrArray *regions;           /* struct report_region */
    GHashTable *by_name;          /* the same */
    GHashTable *modules;          /* struct report_module, by build ID and path */
    GArray *samples;              /* struct report_sample */
    GArray *calls;                /* struct report_call; NULL if they are not wanted */
    GArray *parts[SPREAD_LEVELS]; /* struct report_part; likewise */
    GHashTable *paths;            /* a set of struct report_path, by parent and region */
    struct report_path *root;
    GHashTable *runs;          /* struct report_run by name, also those that are left out */
    const char *only_run;      /* or NULL for all */
    GHashTable *launches;      /* each rank's latest report_process.launched, by run and rank */
    GHashTable *only_launches; /* the same from an earlier pass, or NULL for all */
    GHashTable *relaunched;    /* a set of the runs in which a rank has several */
    enum extent extent;        /* the one that matters most to the user */
    GPtrArray *empty_files;    /* the warning about each, and about each that is skipped */
};

enum report_detail { WITH_CALLS = 1, WITH_PROCESSES = 2, WITH_THREADS = 4 };

struct report *report_new(unsigned details);
void report_free(struct report *report);

/*
 * Adds a file, which may be compressed, and may hold several reports one after another; or those in
 * a directory, but for damaged ones; or with "-", standard input.
 */
bool report_read(struct report *report, const char *path, GError **error);

static inline const struct report_process *report_process(const struct report *report,
                                                          unsigned index)
{
    return &g_array_index(report->processes, struct report_process, index);
}

/* Those of report.runs, the earliest first. The caller frees the array. */
GPtrArray *report_runs(const struct report *report);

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

/* "FILE:LINE", or NULL without debug information. After report_name_samples. Free it. */
char *sample_source(const struct report_sample *sample);

/* A path, "[kernel]" or "[unknown]". */
const char *sample_library(const struct report_sample *sample);

void measure_add(struct measure *sum, const struct measure *more);

/* Each is false unless every report that has the measure gave a value. */
bool measure_value(const struct measure *measure, const struct report_event *event,
                   enum extent extent, uint64_t *value);
bool measure_share(const struct measure *measure, const struct report_event *event, double *share);

/* What is worked out from a measure, such as IPC. */
struct ratio {
    const char *key;     /* in CSV and JSON */
    const char *heading; /* in tables */
    const struct report_event *dividend;
    const struct report_event *divisor; /* NULL for nanoseconds */
    double factor;
    bool replaces_events; /* a table has it in their place, for one extent */
};

/* Those for which the report has the events. The caller frees the array. */
GArray *report_ratios(const struct report *report);
bool measure_ratio(const struct measure *measure, const struct ratio *ratio, enum extent extent,
                   double *value);
