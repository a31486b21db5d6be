/*
 * The memory that an application shares with the agent: a sealed memfd, attached to a
 * GREETING_REGIONS. Only the application writes. Names and rows are appended, then published by
 * raising their count. A row belongs to one thread at a time and each of its sums only grows, so
 * neither side needs a lock.
 *
 * Applications outlive upgrades of the agent: any change here needs a new LAYOUT_VERSION.
 */
#pragma once

#include "perf/correction.h"

#include <stdbool.h>
#include <stddef.h>

#define LAYOUT_VERSION UINT64_C(0x6877706572660002)
#define LAYOUT_FIRST_VERSION UINT64_C(0x6877706572660001) /* the same, but no time runs */
#define LAYOUT_EVENT_LIMIT 32
#define LAYOUT_NAME_LIMIT 16384
#define LAYOUT_TEXT_SIZE 256 /* with the terminator */
#define LAYOUT_ROW_BYTES ((size_t)64 << 20)
#define CACHE_LINE 64

struct layout_event {
    char spec[LAYOUT_TEXT_SIZE];
    double scale;
    uint64_t user_only; /* the kernel's share was wanted, but is not allowed */
};

/* It does not change once the memory is shared. */
struct layout_header {
    uint64_t version;
    uint64_t event_count;
    char program[LAYOUT_TEXT_SIZE];
    struct layout_event events[LAYOUT_EVENT_LIMIT];
};

struct layout {
    struct layout_header header;
    uint64_t name_count;
    uint64_t row_count;
    char names[LAYOUT_NAME_LIMIT][LAYOUT_TEXT_SIZE];
    int64_t clock_offset; /* of its monotonic clock, in a time namespace; otherwise 0 */
    _Alignas(CACHE_LINE) unsigned char rows[LAYOUT_ROW_BYTES];
};

/* One thread's sums for one region. The two times also run during a call: see running_time. */
struct row {
    uint64_t region; /* 1 for names[0] */
    uint64_t calls;  /* stored after the sums */
    uint64_t mismatches;
    uint64_t uncounted; /* a bit for each event that some call lacked */
    uint64_t sums[];    /* a reading for each enum extent */
};

enum extent { INCLUSIVE, EXCLUSIVE, EXTENT_COUNT };

/*
 * A reading is nanoseconds, then these words for each event. Time missed is kept in place of time
 * enabled, so that a half-written row never makes a counter that always ran look multiplexed.
 */
enum event_word { WORD_COUNT, WORD_RUNNING, WORD_MISSED, EVENT_WORDS };

/* Where an event's words begin, and so also the length of a reading of that many events. */
static inline size_t reading_offset(size_t event)
{
    return 1 + event * EVENT_WORDS;
}

static inline struct interval interval_from(const uint64_t words[EVENT_WORDS])
{
    return (struct interval){ .count = words[WORD_COUNT],
                              .enabled = words[WORD_RUNNING] + words[WORD_MISSED],
                              .running = words[WORD_RUNNING] };
}

/*
 * A time is started by taking the clock from it, and stopped by adding the clock. No thread is
 * older than the clock, so a running one is negative.
 */
static inline bool time_is_running(uint64_t word)
{
    return (int64_t)word < 0;
}

static inline uint64_t running_time(uint64_t word, uint64_t now)
{
    return !time_is_running(word) ? word : time_is_running(word + now) ? 0 : word + now;
}

static inline bool scale_is_valid(double scale)
{
    return scale > 0 && scale <= 1e12;
}

/* Whole cache lines, since neighbours may belong to different threads. */
static inline size_t row_size(size_t event_count)
{
    const size_t size =
        sizeof(struct row) + EXTENT_COUNT * reading_offset(event_count) * sizeof(uint64_t);

    return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* For words that another thread or process reads meanwhile. */
#define shared_load(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define shared_store(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/* False while the counter has hardly run, so that its total of 0 would be no estimate. */
static inline bool tally_is_estimate(const struct tally *tally)
{
    return !tally->carried.enabled || tally->carried.enabled != tally->raw.enabled;
}
