/*
 * What the profiler, which has no privilege, may ask of the broker, which has. Each request gets
 * one reply. The profiler never gets a mapped file itself: only its symbols and its outline.
 */
#pragma once

#include "sources/sampling/events.h"
#include "util/clock.h"

#include <limits.h>

#define LOAD_PATIENCE (10 * SECOND) /* for one file's symbols */

enum broker_task {
    BROKER_OPEN,      /* the descriptors of sampling_open */
    BROKER_PROCESSES, /* a file of records that describe every process as if it were new */
    BROKER_IDENTIFY,  /* the stamp of a mapped file */
    BROKER_LOAD,      /* that, its table and its outline */
    BROKER_KERNEL,    /* the kernel's stamp and, if that is new, its table */
    BROKER_JIT,       /* the stamp of a perf-PID.map and, if that is new, its text from `offset` */
    BROKER_DECODER,   /* the socket of a new decoder, which replaces the last */
};

/* Differs whenever a file's contents may. */
struct stamp {
    uint64_t device, inode, size, modified, changed;
};

/* A mapping of a file, as the kernel's records describe it. Without an inode, it is the vDSO. */
struct mapped_file {
    uint64_t device, inode;
    uint64_t generation; /* 0 if not known */
    uint64_t start, end;
    uint64_t mapped_at; /* by clock_now */
};

struct broker_request {
    uint32_t kind;
    uint32_t cpu;
    uint32_t pid, parent;
    uint64_t alive_at; /* tells the process from a later one with its number */
    struct mapped_file file;
    struct stamp known;
    uint64_t offset;
    char path[PATH_MAX];
};

struct broker_reply {
    int error;     /* an errno, or 0 */
    bool may_name; /* otherwise the file is private, and nothing that names its code is sent */
    struct stamp stamp;
    uint64_t offset; /* where the text begins; later than asked if it is too long */
};

struct broker_result {
    struct broker_reply reply;
    unsigned count;
    int fds[SAMPLING_DESCRIPTORS];
};

/* The profiler's end. */
struct broker {
    int socket;
    void (*meanwhile)(void *data); /* called every few milliseconds while requests take time */
    void *data;
    uint64_t called_at;
    bool overdue; /* the broker is stuck, on a dead file server perhaps; requests fail until then */
};

/* Waits for a socket to be readable, and calls `meanwhile`. False once the deadline has passed. */
bool broker_await(struct broker *broker, int socket, uint64_t deadline);

/* The caller closes the descriptors. Without a timely reply, the error is ETIMEDOUT. */
struct broker_result broker_call(struct broker *broker, const struct broker_request *request);
void broker_result_close(struct broker_result result);

/* The contents of one of its files, or NULL. */
GBytes *broker_result_bytes(const struct broker_result *result, unsigned index);

/* For a request that yields a file: its contents, or NULL. */
GBytes *broker_fetch(struct broker *broker, const struct broker_request *request,
                     struct broker_reply *reply);

bool stamp_equal(const struct stamp *left, const struct stamp *right);
