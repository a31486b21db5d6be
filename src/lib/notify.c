/* hwperf_notify: the kernel records each overflow in a ring and signals; the handler calls back. */
#include "lib/evsel.h"
#include "lib/host.h"
#include "util/each.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_READ)
#define RING_SIZE ((size_t)64 << 10)
#define LONGEST_RECORD 64

/* The event on one PMU. */
struct trigger {
    int fd;
    int companion_fd;
    struct ring ring;
    uint64_t companion; /* at the last callback */
    uint64_t missed;
    uint64_t period;
    uint64_t told; /* overflows that the callback has heard of */
    bool was_full; /* and the kernel has not yet said what it lost */
};

struct notifier {
    hwperf_callback *callback;
    void *data;
    GArray *triggers;
};

static THREAD_LOCAL struct notifier *_Atomic active;
static THREAD_LOCAL bool delivering;
static struct sigaction hosts_action;
static pthread_key_t thread_end;
static bool hooked;

static void call_back(const struct notifier *notifier, struct trigger *trigger, uint64_t address,
                      uint64_t companion)
{
    const struct hwperf_overflow overflow = { (uintptr_t)address, companion - trigger->companion,
                                              trigger->missed };

    trigger->told += 1 + trigger->missed;
    trigger->companion = companion;
    trigger->missed = 0;
    notifier->callback(&overflow, notifier->data);
}

static void deliver_from(const struct notifier *notifier, struct trigger *trigger)
{
    const struct perf_event_header *record;
    struct ring_sample sample;
    uint64_t scratch[8];

    if (ring_refresh(&trigger->ring))
        trigger->was_full = trigger->ring.head - trigger->ring.tail + LONGEST_RECORD > RING_SIZE;
    while ((record = ring_next(&trigger->ring, scratch, sizeof(scratch)))) {
        trigger->missed += ring_lost(record);
        if (!ring_parse_sample(record, SAMPLE_TYPE, &sample))
            continue;

        const bool ours = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
        call_back(notifier, trigger, ours ? sample.address : 0,
                  sample.value_count > 1 ? sample.values[1] : 0);
    }
    ring_release(&trigger->ring);
}

static void deliver(const struct notifier *notifier)
{
    delivering = true;
    for_each_item(struct trigger, trigger, notifier->triggers)
        deliver_from(notifier, trigger);
    delivering = false;
}

/*
 * The kernel tells of a loss with the next record, and a stopped event has none. The count says
 * how many overflows there were, and the last of them gets a callback.
 */
static void deliver_last_losses(const struct notifier *notifier)
{
    delivering = true;
    for_each_item(struct trigger, trigger, notifier->triggers) {
        struct {
            uint64_t size, event, companion;
        } counts = { 0 };

        if (!trigger->was_full || !descriptor_is_ours(trigger->fd) ||
            read(trigger->fd, &counts, sizeof(counts)) <= 0 ||
            counts.event / trigger->period <= trigger->told)
            continue;
        trigger->missed = counts.event / trigger->period - trigger->told - 1;
        call_back(notifier, trigger, 0, counts.companion);
    }
    delivering = false;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const struct notifier *notifier = active;
    const int saved_errno = errno;

    if (notifier)
        deliver(notifier);
    errno = saved_errno;
    /* Urgent data on a socket comes as SI_KERNEL, and a sent signal with a code of 0 or less. */
    if (info->si_code >= POLL_IN && info->si_code <= POLL_HUP)
        return;
    if (hosts_action.sa_handler == SIG_DFL || hosts_action.sa_handler == SIG_IGN)
        return;
    if (hosts_action.sa_flags & SA_SIGINFO)
        hosts_action.sa_sigaction(number, info, context);
    else
        hosts_action.sa_handler(number);
}

static void notifier_free(struct notifier *notifier)
{
    for_each_item(struct trigger, trigger, notifier->triggers) {
        ring_unmap(&trigger->ring);
        descriptor_close(trigger->companion_fd);
        descriptor_close(trigger->fd);
    }
    g_array_unref(notifier->triggers);
    g_free(notifier);
}

/* The callback's data may have been on the stack, so nothing more is delivered. */
static void on_thread_end(void *notifier)
{
    active = NULL;
    host_lock();
    notifier_free(notifier);
    host_unlock();
}

/* The child has neither the rings nor the descriptors. */
static void on_fork(void)
{
    struct notifier *notifier = atomic_exchange(&active, NULL);

    pthread_setspecific(thread_end, NULL);
    if (notifier)
        g_array_unref(notifier->triggers);
    g_free(notifier);
}

/* Not under the lock: before glibc 2.36, a fork holds up pthread_atfork while it waits for ours. */
__attribute__((constructor)) static void on_load(void)
{
    hooked = pthread_key_create(&thread_end, on_thread_end) == 0 &&
             pthread_atfork(NULL, NULL, on_fork) == 0;
}

static bool install(GError **error)
{
    static bool installed;
    const struct sigaction action = { .sa_sigaction = on_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

    if (installed)
        return true;
    installed = hooked && sigaction(OVERFLOW_SIGNAL, NULL, &hosts_action) == 0 &&
                sigaction(OVERFLOW_SIGNAL, &action, NULL) == 0;
    return installed || fail(error, ERROR_FAILED, "cannot install the signal handler");
}

/* The companion's encoding that can share a group with `leader`, or NULL. */
static const struct encoding *partner_of(const struct encoding *leader, const GArray *encodings)
{
    for_each_item(const struct encoding, encoding, encodings)
        if (encodings->len == 1 || encoding->pmu == leader->pmu)
            return encoding;
    return NULL;
}

static void add_trigger(struct notifier *notifier, const struct encoding *encoding,
                        struct evsel *event, struct evsel *companion)
{
    const struct perf_event_attr attr = { .sample_period = event->period,
                                          .sample_type = SAMPLE_TYPE,
                                          .read_format = PERF_FORMAT_GROUP,
                                          .wakeup_events = 1 };
    struct trigger trigger = { .companion_fd = -1, .period = event->period };

    trigger.fd = evsel_open_ring(event, encoding, attr, &trigger.ring, RING_SIZE);
    if (trigger.fd >= 0 &&
        (fcntl(trigger.fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() }) != 0 ||
         fcntl(trigger.fd, F_SETFL, O_ASYNC) != 0))
        evsel_blame(event, errno);
    if (companion->spec && !event->problem) {
        const struct encoding *partner = partner_of(encoding, companion->event.encodings);

        if (partner)
            trigger.companion_fd = evsel_open(partner, (struct perf_event_attr){ 0 }, trigger.fd);
        if (trigger.companion_fd < 0)
            evsel_blame(companion, partner ? -trigger.companion_fd : EOPNOTSUPP);
    }
    g_array_append_val(notifier->triggers, trigger);
}

static bool add_triggers(struct notifier *notifier, const char *spec, uint64_t period,
                         const char *companion_spec, GError **error)
{
    struct evsel event;
    struct evsel companion = { 0 };
    struct resolver *resolver = evsel_resolver(spec, companion_spec);

    evsel_init(&event, spec, resolver);
    event.period = period;
    if (companion_spec)
        evsel_init(&companion, companion_spec, resolver);
    resolver_free(resolver);
    for_each_item(const struct encoding, encoding, event.event.encodings)
        add_trigger(notifier, encoding, &event, &companion);

    const struct evsel *faulty = event.problem ? &event : &companion;
    const bool done = !faulty->problem || fail(error, faulty->problem->code, "%s: %s", faulty->spec,
                                               faulty->problem->message);
    evsel_clear(&event);
    evsel_clear(&companion);
    return done;
}

static void control(const struct notifier *notifier, unsigned long request)
{
    for_each_item(const struct trigger, trigger, notifier->triggers)
        if (descriptor_is_ours(trigger->fd))
            ioctl(trigger->fd, request, 0);
}

PUBLIC int hwperf_notify(const char *event, uint64_t period, const char *companion,
                         hwperf_callback *callback, void *data)
{
    GError *error = NULL;

    if (!event || !callback || !period || period > LONGEST_PERIOD)
        return complain(HWPERF_INVALID, "hwperf_notify needs an event, a period and a callback");
    if (delivering || host_is_locked_here())
        return complain_of_reentry();
    if (active)
        return complain(HWPERF_BUSY, "this thread has a notification already");

    host_lock();
    struct notifier *notifier = g_new(struct notifier, 1);

    *notifier =
        (struct notifier){ callback, data, g_array_new(FALSE, FALSE, sizeof(struct trigger)) };
    if (!add_triggers(notifier, event, period, companion, &error) || !install(&error))
        g_clear_pointer(&notifier, notifier_free);
    host_unlock();
    if (!notifier)
        return complain_of(error);

    pthread_setspecific(thread_end, notifier);
    active = notifier;
    control(notifier, PERF_EVENT_IOC_ENABLE);
    return HWPERF_OK;
}

PUBLIC int hwperf_notify_stop(void)
{
    if (delivering || host_is_locked_here())
        return complain_of_reentry();

    struct notifier *notifier = atomic_exchange(&active, NULL);
    if (!notifier)
        return complain(HWPERF_INVALID, "this thread has no notification");
    control(notifier, PERF_EVENT_IOC_DISABLE);
    pthread_setspecific(thread_end, NULL);
    deliver(notifier);
    deliver_last_losses(notifier);
    on_thread_end(notifier);
    return HWPERF_OK;
}
