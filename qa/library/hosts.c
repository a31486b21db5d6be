/* What applications do to their process, and the library must live with. */
#include "subject.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define DEEPEST 65536
#define MOST_NAMES 16384
#define NEW_FILES 600

static void limits(void)
{
    char name[300];

    memset(name, 'x', sizeof(name));
    name[256] = '\0';
    EXPECT(hwperf_region_begin(name) == HWPERF_INVALID);
    for (int i = 0; i < DEEPEST + 5; i++)
        EXPECT(hwperf_region_begin("deep") == (i < DEEPEST ? HWPERF_OK : HWPERF_LIMIT));
    for (int i = DEEPEST + 5; i--;)
        EXPECT(hwperf_region_end("deep") == (i < DEEPEST ? HWPERF_OK : HWPERF_LIMIT));
    for (int i = 1; i <= MOST_NAMES; i++) {
        snprintf(name, sizeof(name), "%d", i);
        EXPECT((hwperf_region_handle(name) != NULL) == (i < MOST_NAMES));
    }
}

static void first_thread_exits(void)
{
    region_with_faults("work", 10);
    pthread_exit(NULL);
}

/* As a daemon does. Reading its first new files would block, and later ones take every number. */
static void closes_everything(void)
{
    struct stat file;

    region_with_faults("before", 10);
    closefrom(STDERR_FILENO + 1);
    for (int i = 0; i < 20; i++)
        EXPECT(eventfd(0, 0) >= 0);
    region_with_faults("after", 10);
    for (int i = 20; i < NEW_FILES; i++)
        EXPECT(open(argument, O_RDWR | O_CREAT, 0600) >= 0);
    region_with_faults("after", 10);
    if (fork() == 0) {
        for (int fd = STDERR_FILENO + 1; fd <= STDERR_FILENO + NEW_FILES; fd++)
            EXPECT(fstat(fd, &file) == 0);
        exit(EXIT_SUCCESS);
    }
    wait_for_child();
}

static void locks_memory(void)
{
    struct rusage usage;

    EXPECT(mlockall(MCL_FUTURE) == 0);
    region_with_faults("work", 0);
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 48 << 10);
}

/* Its line stays in the buffer until after the library's destructor. */
static void prints(void)
{
    puts("the host's own line");
    region_with_faults("work", 0);
}

static void gives_up_root(void)
{
    OK(hwperf_init(NULL));
    EXPECT(setuid(65534) == 0);
    region_with_faults("work", 0);
}

static pthread_barrier_t crowded;

static void *join_crowd(void *unused)
{
    region_with_faults("crowd", 10);
    pthread_barrier_wait(&crowded);

    const int fd = pthread_barrier_wait(&crowded) ? dup(0) : 0;
    EXPECT(fd >= 0);
    pthread_barrier_wait(&crowded);
    return unused;
}

static void crowd(void)
{
    region_with_faults("alone", 1000);
    pthread_barrier_init(&crowded, NULL, 64);
    in_threads(64, join_crowd);
}

static void keeps_state(void)
{
    errno = EDOM;
    OK(hwperf_region_begin("first"));
    OK(hwperf_region_end("first"));
    EXPECT(errno == EDOM);
    EXPECT(!getenv("LIBPFM_ENCODE_INACTIVE"));
}

static volatile sig_atomic_t interruptions;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): the library must refuse or cope. */
static void on_alarm(int number)
{
    const int status = hwperf_region_begin("handler");

    (void)number;
    interruptions += status == HWPERF_BUSY;
    EXPECT(status == HWPERF_BUSY || hwperf_region_end("handler") == HWPERF_OK);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

static void interrupted(void)
{
    region_with_faults("handler", 0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
    while (interruptions < 100)
        region_with_faults("loop", 0);
    signal(SIGALRM, SIG_IGN);
}

static void ignore_overflow(const struct hwperf_overflow *overflow, void *data)
{
    (void)overflow;
    (void)data;
}

static void *race_one(void *unused)
{
    struct hwperf_totals totals;
    char name[16];

    OK(hwperf_notify("page-faults", 50, NULL, ignore_overflow, NULL));
    for (int i = 0; i < 200; i++) {
        snprintf(name, sizeof(name), "name%d", i % 50);
        OK(hwperf_region_begin("outer"));
        region_with_faults(name, 2);
        OK(hwperf_region_end("outer"));
        if (i % 40 == 0)
            OK(hwperf_region_read("outer", "page-faults", &totals));
        if (i == 100)
            OK(hwperf_write_report(argument));
    }
    return unused;
}

static void *race_for_good(void *unused)
{
    for (;;) {
        region_with_faults("endless", 1);
        usleep(100);
    }
    return unused;
}

/* Everything at once, with one thread that is still at work when the process exits. */
static void race(void)
{
    pthread_t endless;

    EXPECT(pthread_create(&endless, NULL, race_for_good, NULL) == 0);
    pthread_detach(endless);
    for (int round = 0; round < 3; round++)
        in_threads(6, race_one);
}

const struct scenario host_scenarios[] = {
    { "limits", limits },
    { "first-thread-exits", first_thread_exits },
    { "closes-everything", closes_everything },
    { "locks-memory", locks_memory },
    { "prints", prints },
    { "gives-up-root", gives_up_root },
    { "crowd", crowd },
    { "keeps-state", keeps_state },
    { "interrupted", interrupted },
    { "race", race },
    { 0 },
};
