/* Looks for workloads' readable names on another thread, until runtimes have written them. */
#pragma once

#include "sources/cgroups/protocol.h"
#include "util/task.h"

struct naming;

/* It adds to the journal, and leaves the sending to the caller. */
struct naming *naming_new(struct loop *loop, struct tasks *tasks, struct journal *journal,
                          bool reads_homes);

void naming_ask(struct naming *naming, const char *path);

/* For a cgroup that has gone. It is looked for one last time, unless many are waiting. */
void naming_withdraw(struct naming *naming, const char *path);

/* Starts to look for those that are due, unless that is being done. */
void naming_begin_round(struct naming *naming);
