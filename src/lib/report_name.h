/* What HWPERF_REPORT means for one process. Under the lock. */
#pragma once

#include "lib/run.h"

struct report_name {
    char *stem;
    const char *suffix; /* what must stay at the end, when the name is added to */
    bool has_pid;
};

/* Makes `given` absolute, as a pattern for the next. The caller frees it. */
char *report_name_anchor(const char *given);

/* Also makes the directories that the pattern asks for. The caller frees the stem. */
struct report_name report_name_expand(const char *pattern, const struct run *run);
