/* Carries a plan between processes of the same program, through a file. The writer is trusted. */
#pragma once

#include "plan/plan.h"

bool plan_write(const struct plan *plan, int fd);

/* Reads from the start of the file, whatever its offset. NULL if it is cut short. */
struct plan *plan_read(int fd);
