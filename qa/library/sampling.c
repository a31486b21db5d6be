/* Workloads for self-sampling and overflow notification. */
#include "subject.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile char *fresh_page(void)
{
    static char *page;

    page = page ?: mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(page, 1, MADV_DONTNEED);
    return page;
}

/* They write different values, or the compiler would make them one. */
__attribute__((noinline)) static void left(volatile char *page)
{
    *page = 1;
}

__attribute__((noinline)) static void right(volatile char *page)
{
    *page = 2;
}

static void hot_spots(void)
{
    OK(hwperf_region_begin("outer"));
    for (int i = 0; i < 3000; i++)
        left(fresh_page());
    OK(hwperf_region_begin("inner"));
    for (int i = 0; i < 1000; i++)
        right(fresh_page());
    for (int i = 0; i < 2000; i++)
        explicit_bzero((void *)fresh_page(), 1);
    OK(hwperf_region_end("inner"));
    OK(hwperf_region_end("outer"));
}

/* An even period would always find the same one of the two. */
static void alternate(void)
{
    fresh_page();
    OK(hwperf_region_begin("loop"));
    for (int i = 0; i < 20000; i++) {
        left(fresh_page());
        right(fresh_page());
    }
    OK(hwperf_region_end("loop"));
}

/* The second library takes the addresses of the first before any sample has been looked at. */
static void plugins(void)
{
    char path[4096];

    OK(hwperf_region_begin("plugins"));
    for (int which = 0; which < 2; which++) {
        snprintf(path, sizeof(path), "%s/plugin%d.so", argument, which);

        void *plugin = dlopen(path, RTLD_NOW);
        EXPECT(plugin);

        void (*poke)(volatile char *) = (void (*)(volatile char *))dlsym(plugin, "poke");
        for (int i = 0; which == 0 && i < 500; i++)
            poke(fresh_page());
        if (which == 0)
            dlclose(plugin);
    }
    OK(hwperf_region_end("plugins"));
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module;
    (void)size;
    (void)unused;
    region_with_faults("module", 3000);
    return 0;
}

/* The dynamic linker holds its lock during each visit, in which the samples are due for a drain. */
static void walks_modules(void)
{
    region_with_faults("first", 0);
    for (int i = 0; i < 5; i++)
        dl_iterate_phdr(visit_module, NULL);
}

struct seen {
    unsigned calls, in_left, with_companion;
    uint64_t missed;
};

static void on_overflow(const struct hwperf_overflow *overflow, void *data)
{
    struct seen *seen = data;

    seen->calls++;
    seen->in_left += overflow->address - (uintptr_t)left < 16;
    /* The kernel may count a minor fault after the fault that overflows. */
    seen->with_companion +=
        overflow->companion == 100 || (seen->calls == 1 && overflow->companion == 99);
    seen->missed += overflow->missed;
}

static volatile sig_atomic_t hosts_signals;

static void on_hosts_signal(int number)
{
    (void)number;
    hosts_signals++;
}

static void *fault_elsewhere(void *unused)
{
    touch_pages(1000);
    return unused;
}

static void notify(void)
{
    volatile struct seen seen = { 0 };
    void *data = (void *)&seen;

    signal(SIGURG, on_hosts_signal);
    EXPECT(hwperf_notify("page-faults", 0, NULL, on_overflow, data) == HWPERF_INVALID);
    EXPECT(hwperf_notify("page-faults", 9, "nonsense", on_overflow, data) == HWPERF_INVALID);
    EXPECT(hwperf_notify_stop() == HWPERF_INVALID);
    OK(hwperf_notify("page-faults", 100, "minor-faults", on_overflow, data));
    EXPECT(hwperf_notify("page-faults", 100, NULL, on_overflow, data) == HWPERF_BUSY);
    for (int i = 0; i < 2020; i++)
        left(fresh_page());
    EXPECT(seen.calls >= 19); /* they come as it goes, and not only at the end */
    in_threads(1, fault_elsewhere);
    OK(hwperf_notify_stop());
    touch_pages(500);
    EXPECT(seen.calls == 20 && seen.in_left == 20 && seen.with_companion == 20 && !seen.missed);

    raise(SIGURG);
    EXPECT(hosts_signals == 1);
}

/* With the signal blocked the ring fills. Every overflow is then either delivered or missed. */
static void notify_late(void)
{
    struct seen seen = { 0 };
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    OK(hwperf_notify("page-faults", 1, NULL, on_overflow, &seen));
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    touch_pages(10000);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    touch_pages(1);
    if (fork() == 0) {
        raise(SIGURG);
        EXPECT(hwperf_notify_stop() == HWPERF_INVALID);
        _exit(EXIT_SUCCESS);
    }
    wait_for_child();
    OK(hwperf_notify_stop());
    EXPECT(seen.missed > 0 && seen.calls + seen.missed - 10000 < 100);
}

static void notify_never_unblocked(void)
{
    struct seen seen = { 0 };
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    OK(hwperf_notify("page-faults", 2, NULL, on_overflow, &seen));
    touch_pages(10000);
    OK(hwperf_notify_stop());
    EXPECT(seen.missed > 0 && seen.calls + seen.missed - 5000 < 50);
}

const struct scenario sampling_scenarios[] = {
    { "hot-spots", hot_spots },
    { "alternate", alternate },
    { "plugins", plugins },
    { "walks-modules", walks_modules },
    { "notify", notify },
    { "notify-late", notify_late },
    { "notify-never-unblocked", notify_never_unblocked },
    { 0 },
};
