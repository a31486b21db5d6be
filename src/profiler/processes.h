/* Every process's name and code, as of the last change that was applied. */
#pragma once

#include "profiler/jit.h"

#define COMMAND_SIZE 16

struct module;

struct mapping {
    struct mapped_file file;
    uint64_t offset; /* in the file, of file.start */
    bool is_anonymous;

    /* For the symbolizer. */
    bool is_identified;
    bool may_name;
    struct stamp stamp;
    struct module *module;
    unsigned epoch;

    char path[];
};

struct sampled_process {
    uint32_t pid, parent;
    char command[COMMAND_SIZE]; /* empty if not known */
    struct ranges *mappings;
    struct jit *jit;  /* NULL until needed */
    uint64_t gone_at; /* when it was found to have gone, or 0 */
};

struct processes {
    GHashTable *by_pid;
    GHashTable *exiting;   /* the numbers of those whose first thread has exited */
    GHashTable *workloads; /* by the ID of a cgroup */
    size_t spent;          /* on ranges */
    bool blind;            /* changes were lost, and only synthesized ones help */
};

void processes_init(struct processes *processes);

/* Takes one of the records of changes.h. They must come in order of time. */
void processes_apply(struct processes *processes, const struct perf_event_header *record);

/* NULL if nothing is known of it. */
struct sampled_process *processes_find(const struct processes *processes, uint32_t pid);

/* The name of the cgroup with that ID, as a GRefString; or NULL. */
const char *processes_workload(const struct processes *processes, uint64_t cgroup);

/* Forgets those that had gone by `time`, up to which every sample must have been dealt with. */
void processes_sweep(struct processes *processes, uint64_t time);
