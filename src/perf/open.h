/* The one place that calls perf_event_open, and that says what its errors mean. */
#pragma once

#include "perf/event.h"

#define NO_LEADER (-1)
#define EVERY_TASK (-1)
#define THIS_THREAD 0
#define EVERY_CPU (-1)

/* `how` need not say what to count. Returns a descriptor or a negative errno. */
int open_event(const struct encoding *encoding, struct perf_event_attr how, int task, int cpu,
               int leader);

/*
 * Opens a counter of a whole CPU. A leader starts disabled, and reading it gives the group's size,
 * both clocks and each count; reading a sibling gives its own count.
 */
int open_counter(const struct encoding *encoding, unsigned cpu, int leader);

/* 0 if the kernel accepts the encoding on its own on `cpu`, or else an errno. */
int open_probe(const struct encoding *encoding, unsigned cpu);

enum open_purpose { FOR_COUNTING = 1, FOR_SAMPLING = 2, FOR_THREAD = 4 };

/* Appends what an errno means, and what to do about it. */
void open_explain(int error, enum open_purpose purpose, GString *out);

/* Raises the descriptor limit as far as it goes. Returns the new limit. */
size_t open_raise_limit(void);
