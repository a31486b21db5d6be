/* The processes that are already running, told as the kernel would have told of their start. */
#pragma once

#include <glib.h>

/* A RECORD_SIGHTED, and then records of each cgroup, and of each process's name and code. */
GBytes *synthesize_processes(void);
