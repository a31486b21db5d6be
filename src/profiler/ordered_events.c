#include "profiler/ordered_events.h"

#include "profiler/changes.h"
#include "sources/sampling/buffers.h"
#include "sources/sampling/registers.h"
#include "util/each.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

/* Past this, records stay in the kernel's buffers, and the kernel counts what it loses. */
#define QUEUE_LIMIT ((size_t)64 << 20)
#define BACKLOG ((size_t)1 << 20)
#define QUEUE_KEPT (4 * BACKLOG) /* a queue that grew beyond this gives its memory back */
#define LONGEST_CHANGE (sizeof(struct map_record) + PATH_MAX + sizeof(uint64_t))

struct cpu_buffers {
    uint16_t cpu;
    struct broker_result events;
    struct ring changes, samples;
    uint64_t last_change_time;
    bool loss_is_known; /* the kernel is yet to tell of a loss of changes that we have acted on */
    uint64_t companion;
    bool companion_is_stale;
};

struct ticket {
    uint64_t time;
    uint64_t companion;
    uint32_t offset; /* of the record */
    uint16_t cpu;
    bool has_companion;
};

struct batch {
    GByteArray *records;
    GArray *tickets;
};

struct ordered_events {
    const struct plan *plan;
    uint64_t sample_type;
    GArray *cpus;
    bool lacks_a_cpu;
    struct batch incoming, spare;
    struct losses losses;
    uint64_t scratch[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

static struct batch batch_new(void)
{
    return (struct batch){ g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(struct ticket)) };
}

static struct batch batch_emptied(struct batch batch)
{
    if (batch.records->len > QUEUE_KEPT) {
        g_byte_array_unref(batch.records);
        g_array_unref(batch.tickets);
        return batch_new();
    }
    g_byte_array_set_size(batch.records, 0);
    g_array_set_size(batch.tickets, 0);
    return batch;
}

static void enqueue(struct ordered_events *queue, const struct perf_event_header *record,
                    struct ticket ticket)
{
    ticket.offset = queue->incoming.records->len;
    g_byte_array_append(queue->incoming.records, (const uint8_t *)record, record->size);
    g_array_append_val(queue->incoming.tickets, ticket);
}

struct ordered_events *ordered_events_new(const struct plan *plan)
{
    struct ordered_events *queue = g_new0(struct ordered_events, 1);

    queue->plan = plan;
    queue->sample_type = sampling_sample_type(sampling_of(plan));
    queue->cpus = g_array_new(FALSE, FALSE, sizeof(struct cpu_buffers));
    queue->incoming = batch_new();
    queue->spare = batch_new();
    return queue;
}

static bool map_ring(struct ring *ring, int fd, size_t size, int epoll, GError **error)
{
    const int problem = -ring_map(ring, fd, size);

    if (problem)
        return buffers_explain(size, problem, error);
    /* By edge, because an event that has died stays ready. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
    return true;
}

static bool open_cpu(struct ordered_events *queue, unsigned cpu, struct broker *broker, int epoll,
                     GError **error)
{
    const struct broker_result events =
        broker_call(broker, &(struct broker_request){ .kind = BROKER_OPEN, .cpu = cpu });
    struct cpu_buffers buffers = { .cpu = (uint16_t)cpu, .events = events };

    /* It has gone offline, so a new plan is on its way. */
    if (events.reply.error == ENODEV) {
        queue->lacks_a_cpu = true;
        return true;
    }
    if (!events.count) {
        g_autoptr(GString) cause = g_string_new(NULL);

        open_explain(events.reply.error ?: EMFILE, FOR_SAMPLING, cause);
        return fail(error, ERROR_FAILED, "cannot sample on CPU %u: %s", cpu, cause->str);
    }

    const bool mapped =
        map_ring(&buffers.changes, events.fds[SAMPLING_CHANGES], CHANGES_BUFFER, epoll, error) &&
        (events.count <= SAMPLING_SAMPLES ||
         map_ring(&buffers.samples, events.fds[SAMPLING_SAMPLES],
                  sampling_of(queue->plan)->options.buffer, epoll, error));
    g_array_append_val(queue->cpus, buffers);
    return mapped;
}

bool ordered_events_open(struct ordered_events *queue, struct broker *broker, int epoll,
                         GError **error)
{
    for_each_item(const struct cpu, cpu, queue->plan->topology->cpus)
        if (cpu->online && !open_cpu(queue, cpu->id, broker, epoll, error))
            return false;
    for_each_item(const struct cpu_buffers, buffers, queue->cpus)
        ioctl(buffers->events.fds[SAMPLING_CHANGES], PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

bool ordered_events_start_sampling(struct ordered_events *queue, GError **error)
{
    for_each_item(const struct cpu_buffers, buffers, queue->cpus) {
        const int fd = buffers->events.fds[SAMPLING_SAMPLES];

        if (!buffers->samples.control)
            continue;
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        if (!sampling_has_counter(fd))
            return fail(error, ERROR_FAILED,
                        "cannot sample on CPU %u: other programs have pinned its counters",
                        buffers->cpu);
    }
    return true;
}

bool ordered_events_is_whole(const struct ordered_events *queue)
{
    for_each_item(const struct cpu_buffers, buffers, queue->cpus)
        if (!sampling_is_alive(buffers->events.fds, buffers->events.count))
            return false;
    return !queue->lacks_a_cpu;
}

static void go_blind(struct ordered_events *queue, const struct cpu_buffers *buffers)
{
    const struct perf_event_header record = { RECORD_BLIND, 0, sizeof(record) };

    enqueue(queue, &record, (struct ticket){ .time = buffers->last_change_time });
}

static void collect_changes(struct ordered_events *queue, struct cpu_buffers *buffers)
{
    struct ring *ring = &buffers->changes;
    const struct perf_event_header *record;

    if (!ring->control || !ring_refresh(ring))
        return;

    /* The kernel tells of a loss only with its next record, which may be long in coming. */
    const bool was_full = ring->head - ring->tail + LONGEST_CHANGE > ring->size;
    while ((record = ring_next(ring, queue->scratch, sizeof(queue->scratch)))) {
        if (record->type != PERF_RECORD_LOST) {
            buffers->last_change_time = change_time(record);
            enqueue(queue, record, (struct ticket){ .time = buffers->last_change_time });
        } else if (!buffers->loss_is_known) {
            go_blind(queue, buffers);
        }
        buffers->loss_is_known = false;
    }
    ring_release(ring);
    if (was_full)
        go_blind(queue, buffers);
    buffers->loss_is_known = was_full;
}

static void take_sample(struct ordered_events *queue, struct cpu_buffers *buffers,
                        const struct perf_event_header *record, const struct ring_sample *sample)
{
    struct ticket ticket = { .time = sample->time, .cpu = buffers->cpu };

    if (sample->value_count > 1) {
        ticket.companion = sample->values[1] - buffers->companion;
        ticket.has_companion = !buffers->companion_is_stale;
        buffers->companion = sample->values[1];
        buffers->companion_is_stale = false;
    }
    enqueue(queue, record, ticket);
}

static void collect_samples(struct ordered_events *queue, struct cpu_buffers *buffers)
{
    struct ring *ring = &buffers->samples;
    const struct perf_event_header *record;
    struct ring_sample sample;

    if (!ring->control || !ring_refresh(ring))
        return;
    while ((record = ring_next(ring, queue->scratch, sizeof(queue->scratch)))) {
        if (ring_parse_sample(record, queue->sample_type, &sample)) {
            take_sample(queue, buffers, record, &sample);
        } else {
            queue->losses.lost += ring_lost(record);
            queue->losses.throttled += record->type == PERF_RECORD_THROTTLE;
            buffers->companion_is_stale |= record->type == PERF_RECORD_LOST;
        }
    }
    ring_release(ring);
}

/* It leaves no change behind, or later samples would get stale names. */
static void collect(struct ordered_events *queue)
{
    for_each_item(struct cpu_buffers, buffers, queue->cpus) {
        collect_changes(queue, buffers);
        if (queue->incoming.records->len <= 2 * QUEUE_LIMIT)
            collect_samples(queue, buffers);
    }
}

void ordered_events_collect(struct ordered_events *queue)
{
    if (queue->incoming.records->len <= QUEUE_LIMIT)
        collect(queue);
}

bool ordered_events_has_backlog(const struct ordered_events *queue)
{
    return queue->incoming.records->len > BACKLOG;
}

void ordered_events_close(struct ordered_events *queue)
{
    for_each_item(const struct cpu_buffers, buffers, queue->cpus)
        if (buffers->samples.control)
            ioctl(buffers->events.fds[SAMPLING_SAMPLES], PERF_EVENT_IOC_DISABLE, 0);
    collect(queue);
    for_each_item(struct cpu_buffers, buffers, queue->cpus) {
        ring_unmap(&buffers->changes);
        ring_unmap(&buffers->samples);
        broker_result_close(buffers->events);
    }
    g_array_set_size(queue->cpus, 0);
}

void ordered_events_add_changes(struct ordered_events *queue, GBytes *records)
{
    size_t size = 0;
    const char *start = g_bytes_get_data(records, &size);

    for (size_t offset = 0; offset < size;) {
        const struct perf_event_header *record = (const void *)(start + offset);

        enqueue(queue, record, (struct ticket){ .time = change_time(record) });
        offset += record->size;
    }
}

static int compare_tickets(const void *first, const void *second)
{
    const struct ticket *left = first, *right = second;

    return (left->time > right->time) - (left->time < right->time);
}

static struct sample sample_of(const struct ordered_events *queue, const struct ticket *ticket,
                               const struct perf_event_header *record)
{
    struct sample sample = { .mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                             .has_companion = ticket->has_companion,
                             .companion = ticket->companion };

    ring_parse_sample(record, queue->sample_type, &sample.fields);
    ring_parse_context(&sample.fields, queue->sample_type, REGISTER_COUNT, &sample.context);
    sample.fields.cpu = ticket->cpu;
    sample.fields.period = sampling_of(queue->plan)->options.period ?: sample.fields.period;
    return sample;
}

uint64_t ordered_events_deliver(struct ordered_events *queue,
                                const struct ordered_events_handler *handler, void *data)
{
    /* A later sample may depend on a change that reaches its buffer after we have passed it. */
    const uint64_t horizon = clock_now();

    collect(queue);

    const struct batch batch = queue->incoming;
    queue->incoming = queue->spare;
    g_array_sort(batch.tickets, compare_tickets);
    for_each_item(const struct ticket, ticket, batch.tickets) {
        const struct perf_event_header *record = (void *)(batch.records->data + ticket->offset);

        if (ticket->time > horizon) {
            enqueue(queue, record, *ticket);
        } else if (record->type == PERF_RECORD_SAMPLE) {
            const struct sample sample = sample_of(queue, ticket, record);

            handler->sample(data, &sample);
        } else {
            handler->change(data, record);
        }
    }
    queue->spare = batch_emptied(batch);
    return horizon;
}

struct losses ordered_events_take_losses(struct ordered_events *queue)
{
    const struct losses losses = queue->losses;

    queue->losses = (struct losses){ 0 };
    return losses;
}
