/*
 * A journal is the report of a process that has not finished: format 2. The process counts
 * straight into it through a mapping, or else keeps copying its memory there. It is a header and
 * then records, up to one of kind 0, in the machine's byte order.
 *
 * Files outlive releases. A reader skips kinds that it does not know; any other change here needs
 * a new version.
 */
#pragma once

#include "formats/regions.h"
#include "formats/report_writer.h"

#define JOURNAL_VERSION "2"
#define JOURNAL_FIRST_LINE REPORT_MAGIC " " JOURNAL_VERSION "\n"
#define JOURNAL_BYTE_ORDER UINT64_C(0x0102030405060708)
#define PATH_UNPLACED UINT32_MAX /* as a parent: there was no room to tell the callers apart */

enum journal_gap {
    GAP_NO_ROOM = 1, /* the file could not take the later records */
    GAP_COPIED = 2,  /* it may lack what was counted since the last copy */
};

/* Times are on the monotonic clock. */
struct journal_header {
    _Alignas(CACHE_LINE) char first_line[sizeof(JOURNAL_FIRST_LINE) - 1];
    uint64_t byte_order;
    uint64_t size; /* of the file, which may be about to grow to that */
    uint64_t gaps; /* enum journal_gap */
    uint64_t start;
    uint64_t alive_at;
    uint64_t event_count;
    double scales[LAYOUT_EVENT_LIMIT];
};

/* Regions, paths and modules are each numbered from 1, in the order of their records. */
enum record_kind {
    RECORD_NONE,
    RECORD_PADDING,
    RECORD_HEAD,
    RECORD_REGION,
    RECORD_PATH,
    RECORD_MODULE,
    RECORD_SITE,
    RECORD_CALLS,
};

struct record {
    uint32_t kind; /* stored last */
    uint32_t size; /* in all: whole cache lines, since neighbours may belong to different threads */
};

/* The lines of format 1 that come before the regions. The one with the highest serial is valid. */
struct head_record {
    struct record record;
    uint64_t serial; /* 0 while it is being written */
    char text[];
};

struct region_record {
    struct record record;
    uint64_t mismatches;
    char name[];
};

/* One thread's ended calls of a region, under one chain of callers. */
struct path_record {
    struct record record;
    uint32_t region;
    uint32_t parent;    /* a path, 0 for none, or PATH_UNPLACED */
    uint64_t thread;    /* the kernel's id */
    int64_t changed_at; /* when the last call ended, or minus when the open one began */
    uint64_t calls;
    uint64_t uncounted; /* a bit for each event that some call lacked */
    uint64_t sums[];    /* a reading for each enum extent */
};

struct module_record {
    struct record record;
    char texts[]; /* the path, and then the build ID */
};

/* The samples at one place. */
struct site {
    struct record record;
    uint64_t offset;
    uint32_t region; /* 0 outside every region */
    uint32_t event;  /* among the sampled ones, from 0 */
    uint32_t module; /* 0 if it is not known */
    uint32_t in_kernel;
    uint64_t samples;
    uint64_t weight; /* the sum of their periods */
};

struct call {
    uint32_t region;
    uint32_t thread;
    uint64_t end;
    uint64_t uncounted;
    uint64_t sums[]; /* a reading for each enum extent */
};

/* Kept calls. Only one thread appends. */
struct calls_record {
    struct record record;
    uint64_t used; /* bytes; stored after the call */
    unsigned char calls[];
};

static inline size_t sums_size(size_t event_count)
{
    return EXTENT_COUNT * reading_offset(event_count) * sizeof(uint64_t);
}

/*
 * Appends a pointer to each record in `bytes`, which may be hostile. False if one is malformed, or
 * if they run to the end, so that there may be more.
 */
bool journal_scan(const void *bytes, size_t size, uint64_t event_count, GPtrArray *records);

/* Adds one path's calls to `sum`, which has room for them. */
void path_record_add(struct path_record *sum, const struct path_record *path, uint64_t event_count);

/* The corrected count in a reading. False if it was not counted, or hardly ran. */
bool journal_estimate(const struct journal_header *header, const uint64_t *reading,
                      uint64_t uncounted, unsigned event, uint64_t *value);

/* Writes the report of format 1 that says the same. `head` replaces the records', unless NULL. */
void journal_print(const struct journal_header *header, const GPtrArray *records, const char *head,
                   struct report_writer *writer);
