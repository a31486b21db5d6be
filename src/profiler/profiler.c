#include "profiler/profiler.h"

#include "profiler/sums.h"
#include "util/deadline.h"
#include "util/gaps.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* A program's files are easiest to find while it still runs, so samples do not wait for a fetch. */
#define TICK (250 * MILLISECOND)
/* Sums that nobody awaits are held, to tell a stack less often. Eviction needs under 1 s. */
#define HOLD (600 * MILLISECOND)
/* Under a storm of forks, synthesizing gets a tenth of our time. */
#define SYNTHESIS_REST_FACTOR 10
#define SHORTEST_SUSPEND (G_USEC_PER_SEC / 10)

struct profiler {
    int epoll;
    struct broker broker;
    struct ordered_events *queue;
    struct processes processes;
    struct symbolizer *symbolizer;
    struct sums *sums;
    uint64_t drain_at;
    uint64_t tell_at;
    uint64_t attended_at;   /* 0 until sampling has begun */
    uint64_t synthesize_at; /* not before */
    int64_t clock_offset;   /* from the monotonic clock to the time of day, in microseconds */
    bool tells_records;
    bool stopped;
    struct update_writer writer;
};

static void tell(struct profiler *profiler, enum update_kind kind, const char *cause)
{
    update_put(&profiler->writer, &(struct update){ .kind = kind, .texts[TEXT_CAUSE] = cause });
    update_flush(&profiler->writer);
}

static void tell_time(struct profiler *profiler, enum update_kind kind, uint64_t time)
{
    update_put(&profiler->writer, &(struct update){ .kind = kind, .time = time });
}

/* While we were stopped or starved, the buffers may have filled and programs may have gone. */
static void notice_absence(struct profiler *profiler)
{
    const uint64_t now = clock_now();

    if (!profiler->attended_at)
        return;
    if (now - profiler->attended_at > LONGEST_CHANGEOVER)
        tell_time(profiler, UPDATE_GAP, profiler->attended_at);
    profiler->attended_at = now;
}

static void stop(struct profiler *profiler)
{
    if (profiler->stopped)
        return;
    profiler->stopped = true;
    ordered_events_close(profiler->queue);
    tell(profiler, UPDATE_STOPPED, NULL);
}

/* Neither the kernel's buffers nor a pause can wait for a large file's symbols. */
static void during_request(void *data)
{
    struct profiler *profiler = data;

    notice_absence(profiler);
    ordered_events_collect(profiler->queue);
    if (poll(&(struct pollfd){ profiler->writer.socket, POLLRDHUP, 0 }, 1, 0) == 1)
        stop(profiler);
}

static void synthesize(struct profiler *profiler)
{
    const uint64_t start = clock_now();
    struct broker_reply reply;
    g_autoptr(GBytes) records = broker_fetch(
        &profiler->broker, &(struct broker_request){ .kind = BROKER_PROCESSES }, &reply);

    if (records)
        ordered_events_add_changes(profiler->queue, records);
    profiler->synthesize_at = start + SYNTHESIS_REST_FACTOR * (clock_now() - start);
}

static void on_change(void *data, const struct perf_event_header *record)
{
    struct profiler *profiler = data;

    processes_apply(&profiler->processes, record);
    sums_forget_recent(profiler->sums);
}

static void on_sample(void *data, const struct sample *sample)
{
    struct profiler *profiler = data;

    sums_add(profiler->sums, sample, processes_find(&profiler->processes, sample->fields.pid),
             processes_workload(&profiler->processes, sample->context.cgroup),
             profiler->tells_records);
}

static void tell_sums(struct profiler *profiler)
{
    sums_flush(profiler->sums);
    symbolizer_tidy(profiler->symbolizer);
    profiler->tell_at = clock_now() + HOLD;
}

static void drain(struct profiler *profiler, bool is_awaited)
{
    static const struct ordered_events_handler handler = { on_change, on_sample };
    const uint64_t time = ordered_events_deliver(profiler->queue, &handler, profiler);
    const struct losses losses = ordered_events_take_losses(profiler->queue);

    sums_forget_recent(profiler->sums);
    if (is_awaited || time >= profiler->tell_at || sums_are_many(profiler->sums)) {
        tell_sums(profiler);
        notice_absence(profiler);
        tell_time(profiler, UPDATE_TOLD, time);
    }
    if (losses.lost || losses.throttled)
        update_put(
            &profiler->writer,
            &(struct update){ .kind = UPDATE_LOSSES, .losses = { losses.lost, losses.throttled } });
    update_flush(&profiler->writer);
    processes_sweep(&profiler->processes, time);
    profiler->drain_at = clock_now() + TICK;
}

static bool start(struct profiler *profiler, const struct sampling_plan *plan, GError **error)
{
    if (!ordered_events_open(profiler->queue, &profiler->broker, profiler->epoll, error))
        return false;
    synthesize(profiler);
    if (profiler->stopped)
        return true;
    if (!ordered_events_start_sampling(profiler->queue, error))
        return false;

    const uint64_t began = profiler->attended_at = clock_now();
    /* They take longer to read than a fetch waits, and the first one should not be empty. */
    if (!(g_array_index(plan->encodings, struct encoding, 0).exclude & EXCLUDE_KERNEL))
        symbolizer_kernel(profiler->symbolizer, 0);
    update_put(&profiler->writer, &(struct update){ .kind = UPDATE_STARTED,
                                                    .time = began,
                                                    .texts[TEXT_EVENT] = plan->event });
    update_flush(&profiler->writer);
    return true;
}

/* A watermark only empties the buffers: naming is much cheaper for many samples at a time. */
static void wait_and_collect(struct profiler *profiler)
{
    struct epoll_event ready[64];

    epoll_wait(profiler->epoll, ready, G_N_ELEMENTS(ready), milliseconds_until(profiler->drain_at));
    notice_absence(profiler);
    ordered_events_collect(profiler->queue);
}

static void check_events(struct profiler *profiler)
{
    if (!ordered_events_is_whole(profiler->queue))
        tell(profiler, UPDATE_IMPAIRED, NULL);
}

/* A suspend takes CPUs offline and back unannounced. It shows as a leap in the time of day. */
static void check_after_suspend(struct profiler *profiler)
{
    const int64_t offset = g_get_real_time() - g_get_monotonic_time();

    if (profiler->clock_offset && offset - profiler->clock_offset > SHORTEST_SUSPEND)
        check_events(profiler);
    profiler->clock_offset = offset;
}

/* Returns whether one of them is to drain. */
static bool take_orders(struct profiler *profiler)
{
    bool to_drain = false;
    ssize_t length;

    for (char order; (length = recv(profiler->writer.socket, &order, 1, MSG_DONTWAIT)) == 1;) {
        if (order == ORDER_DRAIN) {
            to_drain = true;
        } else if (order == ORDER_REVIEW) {
            tell_sums(profiler);
            symbolizer_retry_unknown(profiler->symbolizer);
            check_events(profiler);
        } else {
            profiler->tells_records = order == ORDER_RECORDS_ON;
        }
    }
    if (length == 0 || errno != EAGAIN)
        stop(profiler);
    return to_drain;
}

static void serve(struct profiler *profiler)
{
    const int channel = profiler->writer.socket;

    epoll_ctl(profiler->epoll, EPOLL_CTL_ADD, channel, &(struct epoll_event){ .events = EPOLLIN });
    while (!profiler->stopped) {
        wait_and_collect(profiler);

        const bool is_awaited = take_orders(profiler);
        if (!is_awaited && clock_now() < profiler->drain_at &&
            !ordered_events_has_backlog(profiler->queue))
            continue;
        drain(profiler, is_awaited);
        if (is_awaited)
            tell(profiler, UPDATE_DRAINED, NULL);
        check_after_suspend(profiler);
        if (profiler->processes.blind && clock_now() >= profiler->synthesize_at)
            synthesize(profiler);
    }
    drain(profiler, true);
}

void profiler_run(const struct plan *plan, int channel, int broker)
{
    static struct profiler only;
    struct profiler *profiler = &only;
    g_autoptr(GError) error = NULL;
    char order = 0;

    if (recv(channel, &order, 1, 0) != 1 || order != ORDER_START)
        return;
    profiler->writer.socket = channel;
    profiler->epoll = epoll_create1(EPOLL_CLOEXEC);
    profiler->broker = (struct broker){ broker, during_request, profiler, 0, false };
    profiler->queue = ordered_events_new(plan);
    processes_init(&profiler->processes);
    profiler->symbolizer = symbolizer_new(&profiler->broker, &profiler->processes);
    profiler->sums = sums_new(&sampling_of(plan)->options, profiler->symbolizer, &profiler->writer);
    if (start(profiler, sampling_of(plan), &error))
        serve(profiler);
    else
        tell(profiler, UPDATE_FAILED, error->message);
}
