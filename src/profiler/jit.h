/* The names that a JIT compiler writes to /tmp/perf-PID.map, as lines of "START SIZE NAME". */
#pragma once

#include "profiler/broker.h"
#include "profiler/ranges.h"

#define JIT_MODULE "[jit]"

struct jit {
    struct ranges *names; /* labels */
    struct stamp stamp;
    uint64_t offset;     /* of the last line that was read */
    char *last_line;     /* still there if the file has only grown; or NULL */
    uint64_t good_until; /* earlier samples need no new reading */
    bool is_private;     /* so it has no names */
};

void jit_free(struct jit *jit);

/* Catches up with the file, unless that has been done since `time`, when the process was alive. */
void jit_refresh(struct jit *jit, uint32_t pid, uint64_t time, struct broker *broker,
                 size_t *spent);

/* Takes in the whole lines of `text`, which begins `offset` bytes into the file. */
void jit_parse(struct jit *jit, const char *text, size_t size, uint64_t offset, size_t *spent);
