/* The application that libhwperf's tests run: `subject SCENARIO [ARGUMENT]`. */
#pragma once

#include <hwperf.h>
#include <stdbool.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each ends with a row that has no name. */
extern const struct scenario counting_scenarios[];
extern const struct scenario ending_scenarios[];
extern const struct scenario host_scenarios[];
extern const struct scenario sampling_scenarios[];

extern const char *argument; /* or "" */

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == HWPERF_OK)
void expect(bool holds, const char *text, int line);

/* Causes that many page faults, in a function of this name. */
void touch_pages(unsigned count);

/* One call of a region that does so. */
void region_with_faults(const char *name, unsigned count);

void in_threads(unsigned count, void *(*run)(void *));
void wait_for_child(void);

/* Prints "ready", and returns at SIGUSR1. */
void wait_for_test(void);
