/* Runs the installed perf so that it can do no harm, and takes what it prints. */
#pragma once

#include "util/error.h"

#include <stdint.h>

/*
 * `argv` begins with perf's path. `cpuid`, unless NULL, picks another processor's table.
 * It runs as `nobody` if we are root. Each event that it opens
 * seems to work and to count nothing, so it needs no privilege and touches no PMU. The caller may
 * have threads, atfork handlers and children of its own, and notices none of it.
 *
 * NULL with ERROR_INVALID if perf has refused, and with ERROR_FAILED if it has crashed or has not
 * ended by the deadline.
 */
GByteArray *perf_process_run(const char *const *argv, const char *cpuid, uint64_t deadline,
                             GError **error);

/* The variables by which perf can be told of another machine, as NAME=VALUE. Free them. */
GStrv perf_process_environment(void);
