#include "lib/process.h"

#include "lib/helper.h"
#include "lib/loader.h"
#include "lib/report.h"
#include "util/each.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct process *this_process;

static struct setup *setup;
static struct process *parent;
static struct origin origin;
static bool hooked;
static pthread_key_t thread_end;
static pthread_key_t first_thread_end;

/* What this thread was in the parent, until its first call after fork. */
static THREAD_LOCAL const struct thread *before_fork;

static void on_thread_end(void *data)
{
    struct thread *thread = data;

    thread_unwind();
    host_lock();
    this_thread = NULL;
    g_clear_pointer(&thread->sampler, sampler_free);
    g_clear_pointer(&thread->meter, meter_free);
    /* One that ended inside the library has sums that may be half made. */
    if (!thread->depth)
        g_ptr_array_add(this_process->spare, thread);
    helper_release(this_process);
    host_unlock();
}

static void on_first_thread_end(void *unused)
{
    (void)unused;
    host_lock();
    helper_release(this_process);
    host_unlock();
}

static void hold_for_first_thread(void)
{
    helper_hold();
    pthread_setspecific(first_thread_end, &first_thread_end);
}

static void on_fork(void)
{
    loader_before_fork();
    host_lock();
}

static void on_fork_parent(void)
{
    host_unlock();
    loader_in_parent();
}

/* Most children exec at once, so all that can wait for the child's first call does. */
static void on_fork_child(void)
{
    loader_in_child();
    descriptors_close_all();
    if (this_process) {
        arena_unmap(&this_process->arena);
        parent = g_steal_pointer(&this_process);
    }
    before_fork = g_steal_pointer(&this_thread) ?: before_fork;
    origin.forked = true;
    pthread_setspecific(thread_end, NULL);
    helper_forget_holds();
    hold_for_first_thread();
    host_unlock();
}

__attribute__((constructor)) static void on_load(void)
{
    host_lock();
    if (!hooked) {
        clock_gettime(CLOCK_REALTIME, &origin.loaded);
        hooked = pthread_key_create(&thread_end, on_thread_end) == 0 &&
                 pthread_key_create(&first_thread_end, on_first_thread_end) == 0 &&
                 pthread_atfork(on_fork, on_fork_parent, on_fork_child) == 0;
        if (hooked)
            hold_for_first_thread();
        /* Once the host has threads, the kernel takes milliseconds to grow its table for ours. */
        descriptor_close(descriptor_keep(eventfd(0, EFD_CLOEXEC)));
    }
    host_unlock();
}

static void finish(struct process *process)
{
    struct report_file *report = &process->report;

    process->connection.retry_at = 0;
    connection_tend(&process->connection);
    /* The program may have made the report's directory since we first tried. */
    if (setup->report && (report->path || report_file_claim(report, setup->report, &origin, NULL)))
        report_write(process, report_file_open(report), report->path, NULL);
}

/* This comes after the host's atexit functions and static destructors. */
__attribute__((destructor)) static void on_process_exit(void)
{
    if (host_is_locked_here())
        return;
    thread_unwind();
    host_lock();
    if (this_process)
        finish(this_process);
    host_unlock();
}

/* False if the settings were chosen earlier, or by another thread while the lock was lent. */
static bool choose(const struct hwperf_options *options)
{
    struct setup *ours = setup ? NULL : setup_new(options);

    if (setup)
        g_clear_pointer(&ours, setup_free);
    else
        setup = ours;
    return ours != NULL;
}

static bool start(GError **error)
{
    g_autofree struct process *process = g_new0(struct process, 1);

    on_load();
    if (!hooked || !arena_init(&process->arena, setup))
        return false;
    process->setup = setup;
    process->threads = g_ptr_array_new();
    process->spare = g_ptr_array_new();
    process->blocks = g_ptr_array_new();
    process->epoll = process->wake = -1;
    process->start_date = time(NULL);
    process->start = clock_now();
    process->parent = parent;
    connection_init(&process->connection, process->arena.fd);
    if (setup->sampled_count)
        profile_init(&process->profile);
    if (setup->report)
        report_file_claim(&process->report, setup->report, &origin, error);
    this_process = g_steal_pointer(&process);
    return true;
}

static int complain_of_memory(void)
{
    return complain(HWPERF_LIMIT, "there is no memory for libhwperf to start");
}

PUBLIC int hwperf_init_sized(const struct hwperf_options *options, size_t size)
{
    struct hwperf_options known = { 0 };
    GError *error = NULL;
    int status = HWPERF_OK;

    if (host_is_locked_here())
        return complain_of_reentry();
    if (options)
        memcpy(&known, options, MIN(size, sizeof(known)));
    host_lock();
    if (!choose(&known))
        status = complain(HWPERF_BUSY, "libhwperf has started already");
    else if (!start(&error))
        status = complain_of_memory();
    else if (error || (error = setup_fault(setup)))
        status = complain_of(error);
    host_unlock();
    return status;
}

static struct thread *thread_for(struct process *process)
{
    if (process->spare->len)
        return g_ptr_array_steal_index(process->spare, process->spare->len - 1);

    struct thread *thread = g_new0(struct thread, 1);
    thread->width = reading_offset(setup->counted_count);
    thread->frame_size = sizeof(struct frame) + 2 * thread->width * sizeof(uint64_t);
    thread->warmup = setup->warmup;
    thread->keep_calls = setup->keep_calls;
    g_ptr_array_add(process->threads, thread);
    return thread;
}

static void inherit_frames(struct thread *thread, const struct thread *from)
{
    g_free(thread->stack);
    thread->stack = g_memdup2(from->stack, from->depth * from->frame_size);
    thread->capacity = thread->depth = from->depth;
    thread->refused = from->refused;
    for (unsigned level = 0; level < thread->depth; level++)
        thread_frame(thread, level)->kind = FRAME_INHERITED;
}

static void attach(struct process *process)
{
    struct thread *thread = thread_for(process);

    thread->id = (uint32_t)gettid();
    if (before_fork)
        inherit_frames(thread, g_steal_pointer(&before_fork));
    process->threads_seen++;
    helper_hold();
    helper_start(process);
    pthread_setspecific(thread_end, thread);
    if (setup->counted_count) {
        thread->meter = meter_new(setup->groups, setup->counted, setup->counted_count);
        thread->uncounted = meter_read(thread->meter, thread->paused_at);
    }
    if (setup->sampled_count)
        thread->sampler = sampler_new(setup, &process->profile, process->epoll);
    this_thread = thread;
}

int process_attach(void)
{
    if (host_is_locked_here())
        return complain_of_reentry();
    host_lock();
    choose(&(struct hwperf_options){ 0 });
    if (this_process || start(NULL))
        attach(this_process);
    host_unlock();
    return this_thread ? HWPERF_OK : complain_of_memory();
}

void process_sum(const struct process *process, const struct hwperf_region *region, struct row *sum)
{
    memset(sum, 0, row_size(process->setup->counted_count));
    for_each_pointer(const struct thread, thread, process->threads) {
        const struct row *row =
            region->index < thread->slot_count ? thread->slots[region->index].row : NULL;

        if (!row)
            continue;
        sum->region = row->region;
        sum->calls += shared_load(row->calls);
        sum->mismatches += shared_load(row->mismatches);
        sum->uncounted |= shared_load(row->uncounted);
        for (size_t i = 0; i < EXTENT_COUNT * thread->width; i++)
            sum->sums[i] += shared_load(row->sums[i]);
    }
}

bool process_estimate(const struct process *process, const uint64_t *reading, uint64_t uncounted,
                      unsigned event, uint64_t *value)
{
    const double scale = process->arena.memory->header.events[event].scale;
    struct tally tally = { 0 };

    tally_add(&tally, interval_from(reading + reading_offset(event)), fixed_point_from(scale));
    *value = tally_total(&tally);
    return !(uncounted >> event & 1) && tally_is_estimate(&tally);
}

static void drain_all(void *data)
{
    const struct process *process = data;

    for_each_pointer(const struct thread, thread, process->threads)
        sampler_drain(thread->sampler);
}

void process_drain(const struct process *process)
{
    if (process->setup->sampled_count)
        loader_hold(drain_all, (void *)process);
}
