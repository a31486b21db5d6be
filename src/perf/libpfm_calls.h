/*
 * libpfm4, loaded at its first use. Loading it dirties a megabyte of tables, which only the
 * planning process needs: the agent's lasting processes, and most applications, never do.
 */
#pragma once

#include "util/error.h"

#include <perfmon/pfmlib_perf_event.h>

#define LIBPFM_CALLS(each)                                                                         \
    each(initialize) each(strerror) each(find_event) each(get_pmu_info) each(get_event_info)       \
        each(get_event_attr_info) each(get_event_next) each(get_os_event_encoding)

#define LIBPFM_MEMBER(name) __typeof__(pfm_##name) *(name);
struct libpfm_calls {
    LIBPFM_CALLS(LIBPFM_MEMBER)
};

bool libpfm_load(struct libpfm_calls *calls, GError **error);
