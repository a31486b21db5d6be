/* Empties every CPU's buffers into one queue, and hands the records on in order of time. */
#pragma once

#include "sampler/errands.h"
#include "sampling/ring.h"

struct intake;

struct sample {
    struct ring_sample fields; /* with the CPU and the period filled in */
    unsigned mode;             /* PERF_RECORD_MISC_KERNEL and the like */
    bool has_companion;
    uint64_t companion; /* its change since the previous sample on that CPU */
};

struct intake_handler {
    void (*change)(void *data, const struct perf_event_header *record);
    void (*sample)(void *data, const struct sample *sample);
};

struct losses {
    uint64_t lost, throttled;
};

struct intake *intake_new(const struct plan *plan);
void intake_free(struct intake *intake);

/* Opens and maps every CPU's events, and has each wake `epoll`. Only changes are recorded yet. */
bool intake_open(struct intake *intake, struct errands *errands, int epoll, GError **error);

bool intake_start_sampling(struct intake *intake, GError **error);

/* False if a CPU of the plan has been offline, however briefly. It interrupts every CPU. */
bool intake_is_whole(const struct intake *intake);

/* Closes the events, keeping what they have recorded. */
void intake_close(struct intake *intake);

/* Only copies, so it is quick, and a handler may call it. */
void intake_collect(struct intake *intake);

/* Whether so much has been collected that it should be delivered now. */
bool intake_has_backlog(const struct intake *intake);

/* Queues records of changes that did not come from the kernel. */
void intake_add_changes(struct intake *intake, GBytes *records);

/* Collects, and hands over all up to now. Returns that time. */
uint64_t intake_deliver(struct intake *intake, const struct intake_handler *handler, void *data);

/* Since the last call. */
struct losses intake_take_losses(struct intake *intake);
