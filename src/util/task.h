/* Work that may sleep, done on a thread of its own so that the loop need not wait for it. */
#pragma once

#include "util/loop.h"

struct tasks;

struct tasks *tasks_new(struct loop *loop);

/* Only once no task is left: see tasks_finish. */
void tasks_free(struct tasks *tasks);

/* `work` may touch nothing but `data`, and hears no signal. The loop calls `done` after it. */
void task_start(struct tasks *tasks, void (*work)(void *data), void (*done)(void *data),
                void *data);

/* Calls `done` of each task as it ends. False if one has not by the deadline. */
bool tasks_finish(struct tasks *tasks, uint64_t deadline);
