/* workload faults|switches COUNT: causes that many page faults, or at least that many switches. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int fault(size_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return EXIT_FAILURE;
    while (count--) {
        *memory = 1;
        madvise((void *)memory, page, MADV_DONTNEED);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

    if (!count)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "faults") == 0)
        return fault(count);
    while (count--)
        nanosleep(&(struct timespec){ .tv_nsec = 1000 }, NULL);
    return EXIT_SUCCESS;
}
