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
    if (thread->top == thread->stack)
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
        origin = (struct origin){ getpid(), getppid(), clock_read(CLOCK_REALTIME) };
        host_note_stderr();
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

bool process_claim_report(struct process *process, GError **error)
{
    return report_file_claim(&process->report, setup->report, &process->run, origin.forked, error);
}

static void finish(struct process *process)
{
    g_autoptr(GError) error = NULL;

    process->connection.retry_at = 0;
    connection_tend(&process->connection);
    if (setup->report && !report_finish(process, &error))
        host_warn(error->message);
}

/* This comes after the host's atexit functions and static destructors. */
__attribute__((destructor)) static void on_process_exit(void)
{
    if (host_is_locked_here())
        return;
    host_lock();
    /* The child of a vfork has its parent's memory, and must leave that as it is. */
    struct process *process = this_process && this_process->pid == getpid() ? this_process : NULL;
    host_unlock();
    if (!process)
        return;
    thread_unwind();
    host_lock();
    finish(process);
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

static bool start_journal(struct process *process)
{
    struct journal_header header = { .start = clock_now(), .event_count = setup->counted_count };

    for (unsigned i = 0; i < setup->counted_count; i++)
        header.scales[i] = process->arena.memory->header.events[i].scale;
    return journal_init(&process->journal, &header, process->report.fd,
                        setup->may_map && report_file_protect(&process->report));
}

/* The library also starts if the report cannot be written, which `problem` then says. */
static bool start(GError **problem)
{
    g_autofree struct process *process = g_new0(struct process, 1);

    on_load();
    if (!hooked || !arena_init(&process->arena, setup))
        return false;
    process->setup = setup;
    process->pid = getpid();
    process->run = run_find(&origin);
    process->report.fd = process->epoll = process->wake = -1;
    if (setup->report && !process_claim_report(process, problem)) {
        g_autofree char *text =
            g_strconcat((*problem)->message, "; it is tried again at exit", NULL);

        host_warn(text);
    }
    if (!start_journal(process)) {
        report_file_discard(&process->report);
        descriptor_close(process->arena.fd);
        arena_unmap(&process->arena);
        g_free(process->run.name);
        g_clear_error(problem);
        return false;
    }
    process->threads = g_ptr_array_new();
    process->spare = g_ptr_array_new();
    process->tree.regions = g_ptr_array_new();
    process->start_date = clock_read(CLOCK_REALTIME);
    process->parent = parent;
    connection_init(&process->connection, process->arena.fd);
    if (setup->sampled_count)
        profile_init(&process->profile, &process->journal);
    report_refresh(process);
    report_save(process);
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
    struct thread *thread = process->spare->len
                                ? g_ptr_array_steal_index(process->spare, process->spare->len - 1)
                                : thread_new(setup);
    const bool is_new = !thread->id;

    thread->id = (uint32_t)gettid();
    if (is_new) {
        thread->tree_id = thread->id;
        g_ptr_array_add(process->threads, thread);
    } else {
        tree_hand_over(process, thread);
    }
    return thread;
}

static void attach(struct process *process)
{
    process->threads_seen++;

    struct thread *thread = thread_for(process);
    if (before_fork)
        thread_inherit(thread, g_steal_pointer(&before_fork));
    helper_hold();
    helper_start(process);
    pthread_setspecific(thread_end, thread);
    if (setup->counted_count) {
        thread->meter = meter_new(setup->groups, setup->counted, setup->counted_count);
        thread->uncounted = meter_read(thread->meter, thread->discount, thread->paused_at);
    }
    if (setup->sampled_count)
        thread->sampler = sampler_new(setup, &process->profile, process->epoll);
    report_refresh(process);
    this_thread = thread;
}

bool process_attach(void)
{
    GError *problem = NULL;

    host_lock();
    choose(&(struct hwperf_options){ 0 });
    if (this_process || start(&problem))
        attach(this_process);
    else
        complain_of_memory();
    g_clear_error(&problem);
    host_unlock();
    return this_thread;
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
