/* What passes between the serving process and the accountant, which holds the BPF program. */
#pragma once

#include "sources/cgroups/row.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACCOUNTANT_PROGRAM "hwperf-cgroups" /* beside the agent */

/* Each is answered with ENTRY_DONE, in order. None holds a path or an attribute. */
enum command_kind {
    COMMAND_LOAD,       /* the first, and only then; `number` is how many columns there are */
    COMMAND_LEND,       /* for the CPU `number`; the descriptors of `open` are attached */
    COMMAND_LEAVE,      /* that CPU alone from now on */
    COMMAND_SETTLE,     /* wait until the kernel has let go of the events that were taken back */
    COMMAND_REPORT,     /* what cgroups have counted until now */
    COMMAND_REPORT_ALL, /* and the idle tasks */
};

struct command {
    uint32_t kind;
    uint32_t number;
    uint64_t columns; /* a bit for each that the CPU should count */
    uint64_t open;    /* those of them that are open */
};

enum entry_kind {
    ENTRY_DONE,    /* `number` workloads wait for room; the data is a uint64_t by clock_now */
    ENTRY_FAILED,  /* the text is why; the accountant ends */
    ENTRY_BORN,    /* the slot `number` has been that of the path since it was made */
    ENTRY_ADOPTED, /* or only from now on */
    ENTRY_FOLDED,  /* the path has no room */
    ENTRY_GONE,    /* the slot's cgroup has been removed, and all its counts told */
    ENTRY_NAMED,   /* the path's struct workload_names */
    ENTRY_COUNTED, /* a struct row that the slot has gained; all idle tasks are IDLE_SLOT */
};

/* An entry of the journal that the accountant sends. Many share a message. */
struct journal_entry {
    enum entry_kind kind;
    unsigned number;
    const void *data; /* aligned for any struct here */
    size_t size;
    const char *text; /* when sending, NULL stands for "" */
};

#define JOURNAL_MESSAGE_SIZE ((size_t)64 << 10)

struct journal {
    int socket;
    size_t length;
    uint64_t message[JOURNAL_MESSAGE_SIZE / sizeof(uint64_t)];
};

/* It is sent when the message is full, or at journal_send. Both wait for room in the socket. */
void journal_add(struct journal *journal, struct journal_entry entry);
void journal_send(struct journal *journal);

/* Takes the entry at *at of an aligned message, which it points into. False if there is none. */
bool journal_take(const char **at, const char *end, struct journal_entry *entry);
