/* Empties every CPU's buffers into one queue, and hands the records on in order of time. */
#pragma once

#include "perf/ring.h"
#include "profiler/broker.h"

struct sample {
    struct ring_sample fields; /* with the CPU and the period filled in */
    struct ring_context context;
    unsigned mode; /* PERF_RECORD_MISC_KERNEL and the like */
    bool has_companion;
    uint64_t companion; /* its change since the previous sample on that CPU */
};

struct ordered_events_handler {
    void (*change)(void *data, const struct perf_event_header *record);
    void (*sample)(void *data, const struct sample *sample);
};

struct losses {
    uint64_t lost, throttled;
};

struct ordered_events *ordered_events_new(const struct plan *plan);

/* Opens and maps every CPU's events, and has each wake `epoll`. Only changes are recorded yet. */
bool ordered_events_open(struct ordered_events *queue, struct broker *broker, int epoll,
                         GError **error);

bool ordered_events_start_sampling(struct ordered_events *queue, GError **error);

/* False if a CPU of the plan has been offline, however briefly. It interrupts every CPU. */
bool ordered_events_is_whole(const struct ordered_events *queue);

/* Closes the events, keeping what they have recorded. */
void ordered_events_close(struct ordered_events *queue);

/* Only copies, so it is quick, and a handler may call it. */
void ordered_events_collect(struct ordered_events *queue);

/* Whether so much has been collected that it should be delivered now. */
bool ordered_events_has_backlog(const struct ordered_events *queue);

/* Queues records of changes that did not come from the kernel. */
void ordered_events_add_changes(struct ordered_events *queue, GBytes *records);

/* Collects, and hands over all up to now. Returns that time. */
uint64_t ordered_events_deliver(struct ordered_events *queue,
                                const struct ordered_events_handler *handler, void *data);

/* Since the last call. */
struct losses ordered_events_take_losses(struct ordered_events *queue);
