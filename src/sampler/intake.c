#include "sampler/intake.h"

#include "sampler/changes.h"
#include "util/each.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

/* Past this, records stay in the kernel's buffers, and the kernel counts what it loses. */
#define QUEUE_LIMIT ((size_t)64 << 20)
#define BACKLOG ((size_t)1 << 20)
#define QUEUE_KEPT (4 * BACKLOG) /* a queue that grew beyond this gives its memory back */
#define LONGEST_CHANGE (sizeof(struct map_record) + PATH_MAX + sizeof(uint64_t))

struct lane {
    uint16_t cpu;
    struct errand_result events;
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

struct queue {
    GByteArray *records;
    GArray *tickets;
};

struct intake {
    const struct plan *plan;
    uint64_t sample_type;
    GArray *lanes;
    bool lacks_a_lane;
    struct queue incoming, spare;
    struct losses losses;
    uint64_t scratch[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

static struct queue queue_new(void)
{
    return (struct queue){ g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(struct ticket)) };
}

static void queue_free(struct queue queue)
{
    g_byte_array_unref(queue.records);
    g_array_unref(queue.tickets);
}

static struct queue queue_emptied(struct queue queue)
{
    if (queue.records->len > QUEUE_KEPT) {
        queue_free(queue);
        return queue_new();
    }
    g_byte_array_set_size(queue.records, 0);
    g_array_set_size(queue.tickets, 0);
    return queue;
}

static void enqueue(struct intake *intake, const struct perf_event_header *record,
                    struct ticket ticket)
{
    ticket.offset = intake->incoming.records->len;
    g_byte_array_append(intake->incoming.records, (const uint8_t *)record, record->size);
    g_array_append_val(intake->incoming.tickets, ticket);
}

struct intake *intake_new(const struct plan *plan)
{
    struct intake *intake = g_new0(struct intake, 1);

    intake->plan = plan;
    intake->sample_type = sampling_sample_type(&plan->sampling);
    intake->lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
    intake->incoming = queue_new();
    intake->spare = queue_new();
    return intake;
}

void intake_free(struct intake *intake)
{
    intake_close(intake);
    g_array_unref(intake->lanes);
    queue_free(intake->incoming);
    queue_free(intake->spare);
    g_free(intake);
}

static bool map_ring(struct ring *ring, int fd, size_t size, int epoll, GError **error)
{
    const int problem = -ring_map(ring, fd, size);

    if (problem)
        return fail(error, ERROR_FAILED, "cannot map a buffer of %zu KiB: %s", size / KIB,
                    problem == EPERM ? "lower 'buffer', or raise kernel.perf_event_mlock_kb"
                                     : g_strerror(problem));
    /* By edge, because an event that has died stays ready. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
    return true;
}

static bool open_lane(struct intake *intake, unsigned cpu, struct errands *errands, int epoll,
                      GError **error)
{
    const struct errand_result events =
        errands_run(errands, &(struct errand){ .kind = ERRAND_OPEN, .cpu = cpu });
    struct lane lane = { .cpu = (uint16_t)cpu, .events = events };

    /* It has gone offline, so a new plan is on its way. */
    if (events.reply.error == ENODEV) {
        intake->lacks_a_lane = true;
        return true;
    }
    if (!events.count) {
        g_autoptr(GString) cause = g_string_new(NULL);

        sampling_explain(events.reply.error ?: EMFILE, cause);
        return fail(error, ERROR_FAILED, "cannot sample on CPU %u: %s", cpu, cause->str);
    }

    const bool mapped =
        map_ring(&lane.changes, events.fds[SAMPLING_CHANGES], CHANGES_BUFFER, epoll, error) &&
        (events.count <= SAMPLING_SAMPLES ||
         map_ring(&lane.samples, events.fds[SAMPLING_SAMPLES],
                  intake->plan->sampling.options.buffer, epoll, error));
    g_array_append_val(intake->lanes, lane);
    return mapped;
}

bool intake_open(struct intake *intake, struct errands *errands, int epoll, GError **error)
{
    for_each_item(const struct cpu, cpu, intake->plan->topology->cpus)
        if (cpu->online && !open_lane(intake, cpu->id, errands, epoll, error))
            return false;
    for_each_item(const struct lane, lane, intake->lanes)
        ioctl(lane->events.fds[SAMPLING_CHANGES], PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

bool intake_start_sampling(struct intake *intake, GError **error)
{
    for_each_item(const struct lane, lane, intake->lanes) {
        const int fd = lane->events.fds[SAMPLING_SAMPLES];

        if (!lane->samples.control)
            continue;
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        if (!sampling_has_counter(fd))
            return fail(error, ERROR_FAILED,
                        "cannot sample on CPU %u: other programs have pinned its counters",
                        lane->cpu);
    }
    return true;
}

bool intake_is_whole(const struct intake *intake)
{
    for_each_item(const struct lane, lane, intake->lanes)
        if (!sampling_is_alive(lane->events.fds, lane->events.count))
            return false;
    return !intake->lacks_a_lane;
}

static void go_blind(struct intake *intake, const struct lane *lane)
{
    const struct perf_event_header record = { RECORD_BLIND, 0, sizeof(record) };

    enqueue(intake, &record, (struct ticket){ .time = lane->last_change_time });
}

static void collect_changes(struct intake *intake, struct lane *lane)
{
    struct ring *ring = &lane->changes;
    const struct perf_event_header *record;

    if (!ring->control || !ring_refresh(ring))
        return;

    /* The kernel tells of a loss only with its next record, which may be long in coming. */
    const bool was_full = ring->head - ring->tail + LONGEST_CHANGE > ring->size;
    while ((record = ring_next(ring, intake->scratch, sizeof(intake->scratch)))) {
        if (record->type != PERF_RECORD_LOST) {
            lane->last_change_time = change_time(record);
            enqueue(intake, record, (struct ticket){ .time = lane->last_change_time });
        } else if (!lane->loss_is_known) {
            go_blind(intake, lane);
        }
        lane->loss_is_known = false;
    }
    ring_release(ring);
    if (was_full)
        go_blind(intake, lane);
    lane->loss_is_known = was_full;
}

static void take_sample(struct intake *intake, struct lane *lane,
                        const struct perf_event_header *record, const struct ring_sample *sample)
{
    struct ticket ticket = { .time = sample->time, .cpu = lane->cpu };

    if (sample->value_count > 1) {
        ticket.companion = sample->values[1] - lane->companion;
        ticket.has_companion = !lane->companion_is_stale;
        lane->companion = sample->values[1];
        lane->companion_is_stale = false;
    }
    enqueue(intake, record, ticket);
}

static void collect_samples(struct intake *intake, struct lane *lane)
{
    struct ring *ring = &lane->samples;
    const struct perf_event_header *record;
    struct ring_sample sample;

    if (!ring->control || !ring_refresh(ring))
        return;
    while ((record = ring_next(ring, intake->scratch, sizeof(intake->scratch)))) {
        if (ring_parse_sample(record, intake->sample_type, &sample)) {
            take_sample(intake, lane, record, &sample);
        } else {
            intake->losses.lost += ring_lost(record);
            intake->losses.throttled += record->type == PERF_RECORD_THROTTLE;
            lane->companion_is_stale |= record->type == PERF_RECORD_LOST;
        }
    }
    ring_release(ring);
}

/* It leaves no change behind, or later samples would get stale names. */
static void collect(struct intake *intake)
{
    for_each_item(struct lane, lane, intake->lanes) {
        collect_changes(intake, lane);
        if (intake->incoming.records->len <= 2 * QUEUE_LIMIT)
            collect_samples(intake, lane);
    }
}

void intake_collect(struct intake *intake)
{
    if (intake->incoming.records->len <= QUEUE_LIMIT)
        collect(intake);
}

bool intake_has_backlog(const struct intake *intake)
{
    return intake->incoming.records->len > BACKLOG;
}

void intake_close(struct intake *intake)
{
    for_each_item(const struct lane, lane, intake->lanes)
        if (lane->samples.control)
            ioctl(lane->events.fds[SAMPLING_SAMPLES], PERF_EVENT_IOC_DISABLE, 0);
    collect(intake);
    for_each_item(struct lane, lane, intake->lanes) {
        ring_unmap(&lane->changes);
        ring_unmap(&lane->samples);
        errand_result_close(lane->events);
    }
    g_array_set_size(intake->lanes, 0);
}

void intake_add_changes(struct intake *intake, GBytes *records)
{
    size_t size = 0;
    const char *start = g_bytes_get_data(records, &size);

    for (size_t offset = 0; offset < size;) {
        const struct perf_event_header *record = (const void *)(start + offset);

        enqueue(intake, record, (struct ticket){ .time = change_time(record) });
        offset += record->size;
    }
}

static int compare_tickets(const void *first, const void *second)
{
    const struct ticket *left = first, *right = second;

    return (left->time > right->time) - (left->time < right->time);
}

static struct sample sample_of(const struct intake *intake, const struct ticket *ticket,
                               const struct perf_event_header *record)
{
    struct sample sample = { .mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                             .has_companion = ticket->has_companion,
                             .companion = ticket->companion };

    ring_parse_sample(record, intake->sample_type, &sample.fields);
    sample.fields.cpu = ticket->cpu;
    sample.fields.period = intake->plan->sampling.options.period ?: sample.fields.period;
    return sample;
}

uint64_t intake_deliver(struct intake *intake, const struct intake_handler *handler, void *data)
{
    /* A later sample may depend on a change that reaches its buffer after we have passed it. */
    const uint64_t horizon = clock_now();

    collect(intake);

    const struct queue batch = intake->incoming;
    intake->incoming = intake->spare;
    g_array_sort(batch.tickets, compare_tickets);
    for_each_item(const struct ticket, ticket, batch.tickets) {
        const struct perf_event_header *record = (void *)(batch.records->data + ticket->offset);

        if (ticket->time > horizon) {
            enqueue(intake, record, *ticket);
        } else if (record->type == PERF_RECORD_SAMPLE) {
            const struct sample sample = sample_of(intake, ticket, record);

            handler->sample(data, &sample);
        } else {
            handler->change(data, record);
        }
    }
    intake->spare = queue_emptied(batch);
    return horizon;
}

struct losses intake_take_losses(struct intake *intake)
{
    const struct losses losses = intake->losses;

    intake->losses = (struct losses){ 0 };
    return losses;
}
