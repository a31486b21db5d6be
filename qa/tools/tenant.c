/*
 * Known work for cgroups.
 *   tenant rounds FAULTS MILLISECONDS   At each SIGUSR1, causes that many page faults, and spins
 * until it has had that CPU time. Its name is tenant-N after N rounds. tenant spin Never sleeps.
 *   tenant visit HOME FAULTS CGROUP...  Makes each cgroup, faults in it, goes HOME and removes it.
 */
#include "util/clock.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void fault(unsigned long count)
{
    static volatile char *page;
    const size_t size = (size_t)getpagesize();

    page = page ?: mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    while (count--) {
        *page = 1;
        madvise((void *)page, size, MADV_DONTNEED);
    }
}

static G_NORETURN void do_rounds(unsigned long faults, uint64_t time)
{
    sigset_t go;
    char name[16];

    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    fault(1);
    clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned short round = 0;; round++) {
        snprintf(name, sizeof(name), "tenant-%u", round);
        prctl(PR_SET_NAME, name);
        while (sigwaitinfo(&go, NULL) < 0)
            continue;

        const uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + time;
        fault(faults);
        while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
            continue;
    }
}

static void move_to(const char *cgroup)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);

    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, "0", 1) != 1 || close(fd) != 0)
        err(EXIT_FAILURE, "%s", path);
}

static void visit(const char *home, unsigned long faults, char **cgroups)
{
    fault(1);
    move_to(home);
    for (; *cgroups; cgroups++) {
        if (mkdir(*cgroups, 0755) != 0)
            err(EXIT_FAILURE, "%s", *cgroups);
        move_to(*cgroups);
        fault(faults);
        move_to(home);
        if (rmdir(*cgroups) != 0)
            err(EXIT_FAILURE, "%s", *cgroups);
    }
}

int main(int argc, char **argv)
{
    if (argc == 4 && g_str_equal(argv[1], "rounds"))
        do_rounds(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10) * MILLISECOND);
    while (argc == 2 && g_str_equal(argv[1], "spin"))
        continue;
    if (argc < 5 || !g_str_equal(argv[1], "visit"))
        errx(EXIT_FAILURE, "see the top of tenant.c");
    visit(argv[2], strtoul(argv[3], NULL, 10), argv + 4);
    return EXIT_SUCCESS;
}
