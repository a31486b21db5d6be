/*
 * Reads a perf_event ring buffer. Nothing here allocates, locks or needs a library, and all but
 * ring_map() and ring_unmap() is async-signal-safe. A ring has one reader at a time.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RING_RECORD_LIMIT 65536 /* no record is longer */

struct ring {
    struct perf_event_mmap_page *control; /* NULL while not mapped */
    const unsigned char *data;
    size_t size;      /* of `data`: a power of two */
    uint64_t head;    /* how far the kernel had written at ring_refresh() */
    uint64_t tail;    /* how far we have read */
    uint64_t skipped; /* records that were malformed, or wrapped and did not fit the scratch */
};

/* Maps `size` bytes of buffer, a power of two and at least a page. Returns 0 or -errno. */
int ring_map(struct ring *ring, int fd, size_t size);

/* Accepts a zeroed ring. */
void ring_unmap(struct ring *ring);

/* Takes in what the kernel has written so far, so that a drain has an end. False if nothing. */
bool ring_refresh(struct ring *ring);

/*
 * The next record up to the last ring_refresh(), or NULL. One that wraps is copied to `scratch`,
 * which has `room` bytes. The record is valid until ring_release() or the next use of `scratch`.
 */
const struct perf_event_header *ring_next(struct ring *ring, uint64_t *scratch, size_t room);

/* Gives the space of the records that were read back to the kernel. */
void ring_release(struct ring *ring);

/* A PERF_RECORD_SAMPLE. What the event did not ask for is zero; arrays point into the record. */
struct ring_sample {
    uint64_t id, address, time, period;
    uint32_t pid, tid, cpu;
    uint64_t value_count; /* of the group, leader first */
    const uint64_t *values;
    uint64_t frame_count; /* innermost first, with the kernel's PERF_CONTEXT_* marks */
    const uint64_t *frames;
    const uint64_t *rest, *end; /* the words that follow those */
};

/* What follows in a sample that ring_parse_sample has read. */
struct ring_context {
    const uint64_t *registers; /* NULL unless they are a 64-bit process's */
    uint64_t stack_size;       /* in bytes, from the stack pointer up */
    const unsigned char *stack;
    uint64_t cgroup;
};

/*
 * `sample_type` is the event's, and may hold PERF_SAMPLE_IDENTIFIER, IP, TID, TIME, CPU, PERIOD,
 * READ (with a read_format of exactly PERF_FORMAT_GROUP) and CALLCHAIN, and what ring_parse_context
 * reads. False if it holds anything else, or if the record is not such a sample.
 */
bool ring_parse_sample(const struct perf_event_header *record, uint64_t sample_type,
                       struct ring_sample *sample);

/* Reads PERF_SAMPLE_REGS_USER, of that many registers, STACK_USER and CGROUP. */
bool ring_parse_context(const struct ring_sample *sample, uint64_t sample_type,
                        unsigned register_count, struct ring_context *context);

/* How many records the kernel had no room for, if this is a PERF_RECORD_LOST; else 0. */
uint64_t ring_lost(const struct perf_event_header *record);
