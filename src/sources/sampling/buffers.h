/* The locked memory that sampling's ring buffers take. */
#pragma once

#include "plan/plan.h"

/* As far as this process may: buffers beyond kernel.perf_event_mlock_kb count against it. */
void buffers_raise_limit(void);

/* Whether a profiler that this process started could map them all. It raises the limit. */
bool buffers_would_fit(const struct plan *plan, GError **error);

/* Settles the size of each CPU's buffer in the plan, unless the configuration has. */
void buffers_choose(struct plan *plan);

/* Fails with what that errno from mapping means. */
bool buffers_explain(size_t size, int problem, GError **error);
