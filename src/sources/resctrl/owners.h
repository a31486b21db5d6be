/* Whose tasks a resctrl group holds. That is slow to find, so each is looked at ever more rarely.
 */
#pragma once

#include "workloads/workload.h"

#include <stdint.h>

struct owners;

struct owners *owners_new(void);
void owners_free(struct owners *owners);

/* A round asks about every group. Those that it leaves out are forgotten. */
void owners_begin_round(struct owners *owners);
void owners_end_round(struct owners *owners);

/*
 * False if the last answer for that group stands. Otherwise `owner` is the smallest workload that
 * has the group's tasks, which the caller frees, or NULL if there is none.
 */
bool owners_find(struct owners *owners, const char *folder, uint64_t inode,
                 struct workload **owner);
