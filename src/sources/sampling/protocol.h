/* What passes between the serving process and the profiler, over a SOCK_SEQPACKET socket. */
#pragma once

#include "profiles/names.h"

#define SAMPLER_PROGRAM "hwperf-sampler" /* beside the agent */

/* An order is one byte. Shutting down the socket for writing stops the profiler. */
enum order {
    ORDER_START = 1,
    ORDER_DRAIN,
    ORDER_RECORDS_ON,
    ORDER_RECORDS_OFF,
    ORDER_REVIEW, /* a new plan asks for the same, but the machine or its files may have changed */
};

#define STACK_NAME_LIMIT 32768
#define TEXT_LIMIT 8192    /* for any other */
#define UPDATE_LIMIT 65536 /* bytes in one message, which holds any number of items */

enum update_kind {
    UPDATE_STARTED,  /* time: when sampling began; text: the event */
    UPDATE_FAILED,   /* text: the cause. The profiler ends. */
    UPDATE_TALLY,    /* texts: command, function, stack, workload */
    UPDATE_RECORD,   /* texts: command, function */
    UPDATE_LOSSES,   /* since the last such item */
    UPDATE_TOLD,     /* time: all samples until then have been told */
    UPDATE_GAP,      /* time: since when the buffers have been left alone */
    UPDATE_DRAINED,  /* all that came before ORDER_DRAIN has been told */
    UPDATE_IMPAIRED, /* some CPU's events have died, so a new profiler is needed */
    UPDATE_STOPPED,  /* the counters are closed; the last samples follow */
    UPDATE_ENDED,    /* from the session itself: no more will come from that profiler */
};

enum update_text {
    TEXT_COMMAND,
    TEXT_CAUSE = TEXT_COMMAND,
    TEXT_EVENT = TEXT_COMMAND,
    TEXT_FUNCTION,
    TEXT_STACK,
    TEXT_WORKLOAD,
    TEXT_COUNT
};

struct overflow {
    uint64_t time; /* nanoseconds since 1970 */
    uint64_t address, period, companion;
    uint32_t pid, tid, cpu;
    uint32_t has_companion;
};

struct update {
    union {
        struct {
            uint64_t samples, weight;
            uint64_t second; /* since 1970 */
        } tally;
        struct {
            uint64_t lost, throttled;
        } losses;
        struct overflow overflow;
        uint64_t time; /* by clock_now */
    };
    uint32_t kind;
    const char *texts[TEXT_COUNT]; /* NULL is sent as empty */
};

struct update_writer {
    int socket;
    size_t length;
    char message[UPDATE_LIMIT];
};

/* Both may block. If the reader has gone, the update is dropped. */
void update_put(struct update_writer *writer, const struct update *update);
void update_flush(struct update_writer *writer);

/* Reads the item at *at and moves past it. False at `end`, or if the item is malformed. */
bool update_take(const char **at, const char *end, struct update *update);
