#include "subject.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREAD_LIMIT 64

const char *argument = "";

void expect(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: not so: %s (%s)\n", line, text, hwperf_error());
    _exit(EXIT_FAILURE);
}

__attribute__((noinline)) void touch_pages(unsigned count)
{
    const size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(memory != MAP_FAILED);
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap((void *)memory, count * page);
}

void region_with_faults(const char *name, unsigned count)
{
    OK(hwperf_region_begin(name));
    if (count)
        touch_pages(count);
    OK(hwperf_region_end(name));
}

void in_threads(unsigned count, void *(*run)(void *))
{
    pthread_t threads[THREAD_LIMIT];

    for (unsigned i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, run, NULL) == 0);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

void wait_for_child(void)
{
    int status = -1;

    EXPECT(wait(&status) > 0 && status == 0);
}

void wait_for_test(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    /* If the library's thread took signals, this one would now end the process. */
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    puts("ready");
    fflush(stdout);
    sigwait(&set, &(int){ 0 });
}

int main(int argc, char **argv)
{
    const struct scenario *const tables[] = { counting_scenarios, ending_scenarios, host_scenarios,
                                              sampling_scenarios, NULL };

    argument = argc > 2 ? argv[2] : "";
    for (const struct scenario *const *table = tables; argc > 1 && *table; table++) {
        for (const struct scenario *scenario = *table; scenario->name; scenario++) {
            if (strcmp(scenario->name, argv[1]) == 0) {
                scenario->run();
                return EXIT_SUCCESS;
            }
        }
    }
    fputs("no such scenario\n", stderr);
    return EXIT_FAILURE;
}
