/*
 * Decides when to take a survey. Reading a file interrupts a CPU of its cache and takes a lock that
 * all of resctrl shares, so a task does it. A fetch waits for that while surveys are quick. While
 * they are slow it takes the latest, and they follow each other at a leisurely pace.
 */
#pragma once

#include "pmda/source.h"
#include "sources/resctrl/groups.h"

struct surveyor {
    struct source_context *context;
    struct resctrl_groups groups;
    struct owners *owners; /* the task's while one runs; NULL until one has */
    GAsyncQueue *surveys;  /* from the task */
    struct timer timer;
    uint64_t started_at; /* of the survey that is under way, or NEVER */
    uint64_t wanted_at;  /* by a client */
    uint64_t age;        /* of the latest survey, in this fetch; NEVER if it is too old to serve */
};

void surveyor_open(void *self);
void surveyor_close(void *self);
void surveyor_refresh(void *self);

/* Takes no survey. */
enum source_state surveyor_state(void *self, GString *reason);
