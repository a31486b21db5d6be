/* Which run a process belongs to: the ranks of one job and all their forks share one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define NO_NUMBER UINT64_MAX

/* The process that loaded the library. */
struct origin {
    pid_t pid;
    pid_t parent;
    uint64_t loaded_at; /* on the real-time clock */
    bool forked;        /* this one is a descendant */
};

struct run {
    char *name;
    uint64_t rank; /* these two may be NO_NUMBER */
    uint64_t ranks;
    uint64_t launched; /* tells apart the programs of one rank, but not their forks; or 0 */
};

/* Under the lock. */
struct run run_find(const struct origin *origin);
