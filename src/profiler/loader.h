/* Reads one file's symbols in a process with no privilege, which may crash or hang. */
#pragma once

#include "profiler/finder.h"

/* Writes the table to `out`. False if there is none to be had within LOAD_PATIENCE. */
bool loader_run(const struct found *file, const char *path, int out);

/* False unless all of them were written. */
bool write_bytes(int fd, GBytes *bytes);
