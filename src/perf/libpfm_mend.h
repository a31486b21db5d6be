/* Turns libpfm's code for a name into the right one, or refuses it. */
#pragma once

#include "perf/event.h"
#include "perf/libpfm_calls.h"

/*
 * `config` is what libpfm made of `spec` (PMU::EVENT:...) from `table`. Fails, with
 * ERROR_UNSUPPORTED, if that would count something else and the right code is not known.
 */
bool libpfm_mend(const struct libpfm_calls *pfm, const pfm_pmu_info_t *table, const char *spec,
                 uint64_t config[CONFIG_WORDS], GError **error);
