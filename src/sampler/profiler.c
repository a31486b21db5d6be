#include "sampler/profiler.h"

#include "sampler/sums.h"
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
#define CENSUS_REST_FACTOR 10 /* under a storm of forks, censuses get a tenth of our time */
#define SHORTEST_SUSPEND (G_USEC_PER_SEC / 10)

struct profiler {
    int epoll;
    struct errands errands;
    struct intake *intake;
    struct processes processes;
    struct namer *namer;
    struct sums *sums;
    uint64_t drain_at;
    uint64_t tell_at;
    uint64_t attended_at; /* 0 until sampling has begun */
    uint64_t census_at;   /* not before */
    int64_t clock_offset; /* from the monotonic clock to the time of day, in microseconds */
    bool tells_records;
    bool stopped;
    struct news_writer writer;
};

static void tell(struct profiler *profiler, enum news_kind kind, const char *cause)
{
    news_put(&profiler->writer, &(struct news){ .kind = kind, .texts[TEXT_CAUSE] = cause });
    news_flush(&profiler->writer);
}

static void tell_time(struct profiler *profiler, enum news_kind kind, uint64_t time)
{
    news_put(&profiler->writer, &(struct news){ .kind = kind, .time = time });
}

/* While we were stopped or starved, the buffers may have filled and programs may have gone. */
static void notice_absence(struct profiler *profiler)
{
    const uint64_t now = clock_now();

    if (!profiler->attended_at)
        return;
    if (now - profiler->attended_at > LONGEST_CHANGEOVER)
        tell_time(profiler, NEWS_GAP, profiler->attended_at);
    profiler->attended_at = now;
}

static void stop(struct profiler *profiler)
{
    if (profiler->stopped)
        return;
    profiler->stopped = true;
    intake_close(profiler->intake);
    tell(profiler, NEWS_STOPPED, NULL);
}

/* Neither the kernel's buffers nor a pause can wait for a large file's symbols. */
static void during_errand(void *data)
{
    struct profiler *profiler = data;

    notice_absence(profiler);
    intake_collect(profiler->intake);
    if (poll(&(struct pollfd){ profiler->writer.socket, POLLRDHUP, 0 }, 1, 0) == 1)
        stop(profiler);
}

static void take_census(struct profiler *profiler)
{
    const uint64_t start = clock_now();
    struct errand_reply reply;
    g_autoptr(GBytes) records =
        errands_fetch(&profiler->errands, &(struct errand){ .kind = ERRAND_PROCESSES }, &reply);

    if (records)
        intake_add_changes(profiler->intake, records);
    profiler->census_at = start + CENSUS_REST_FACTOR * (clock_now() - start);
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
             profiler->tells_records);
}

static void tell_sums(struct profiler *profiler)
{
    sums_flush(profiler->sums);
    namer_tidy(profiler->namer);
    profiler->tell_at = clock_now() + HOLD;
}

static void drain(struct profiler *profiler, bool is_awaited)
{
    static const struct intake_handler handler = { on_change, on_sample };
    const uint64_t time = intake_deliver(profiler->intake, &handler, profiler);
    const struct losses losses = intake_take_losses(profiler->intake);

    sums_forget_recent(profiler->sums);
    if (is_awaited || time >= profiler->tell_at || sums_are_many(profiler->sums)) {
        tell_sums(profiler);
        notice_absence(profiler);
        tell_time(profiler, NEWS_TOLD, time);
    }
    if (losses.lost || losses.throttled)
        news_put(&profiler->writer, &(struct news){ .kind = NEWS_LOSSES,
                                                    .losses = { losses.lost, losses.throttled } });
    news_flush(&profiler->writer);
    processes_sweep(&profiler->processes, time);
    profiler->drain_at = clock_now() + TICK;
}

static bool start(struct profiler *profiler, const struct sampling_plan *plan, GError **error)
{
    if (!intake_open(profiler->intake, &profiler->errands, profiler->epoll, error))
        return false;
    take_census(profiler);
    if (profiler->stopped)
        return true;
    if (!intake_start_sampling(profiler->intake, error))
        return false;

    const uint64_t began = profiler->attended_at = clock_now();
    /* They take longer to read than a fetch waits, and the first one should not be empty. */
    if (!(g_array_index(plan->encodings, struct encoding, 0).exclude & EXCLUDE_KERNEL))
        namer_kernel(profiler->namer, 0);
    tell_time(profiler, NEWS_STARTED, began);
    news_flush(&profiler->writer);
    return true;
}

/* A watermark only empties the buffers: naming is much cheaper for many samples at a time. */
static void wait_and_collect(struct profiler *profiler)
{
    const uint64_t left = profiler->drain_at - MIN(profiler->drain_at, clock_now());
    struct epoll_event ready[64];

    epoll_wait(profiler->epoll, ready, G_N_ELEMENTS(ready), (int)(left / MILLISECOND) + 1);
    notice_absence(profiler);
    intake_collect(profiler->intake);
}

static void check_events(struct profiler *profiler)
{
    if (!intake_is_whole(profiler->intake))
        tell(profiler, NEWS_IMPAIRED, NULL);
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
            namer_retry_unknown(profiler->namer);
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
            !intake_has_backlog(profiler->intake))
            continue;
        drain(profiler, is_awaited);
        if (is_awaited)
            tell(profiler, NEWS_DRAINED, NULL);
        check_after_suspend(profiler);
        if (profiler->processes.blind && clock_now() >= profiler->census_at)
            take_census(profiler);
    }
    drain(profiler, true);
}

void profiler_run(const struct plan *plan, int channel, int keeper)
{
    g_autofree struct profiler *profiler = g_new0(struct profiler, 1);
    g_autoptr(GError) error = NULL;
    char order = 0;

    if (recv(channel, &order, 1, 0) != 1 || order != ORDER_START)
        return;
    profiler->writer.socket = channel;
    profiler->epoll = epoll_create1(EPOLL_CLOEXEC);
    profiler->errands = (struct errands){ keeper, during_errand, profiler, 0, false };
    profiler->intake = intake_new(plan);
    processes_init(&profiler->processes);
    profiler->namer = namer_new(&profiler->errands, &profiler->processes);
    profiler->sums = sums_new(&plan->sampling.options, profiler->namer, &profiler->writer);
    if (start(profiler, &plan->sampling, &error))
        serve(profiler);
    else
        tell(profiler, NEWS_FAILED, error->message);
    sums_free(profiler->sums);
    namer_free(profiler->namer);
    processes_clear(&profiler->processes);
    intake_free(profiler->intake);
    close(profiler->epoll);
}
