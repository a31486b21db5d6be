/*
 * hot STEP...: a program whose profile is known. It takes these steps in order:
 *   spin MS, deep MS, clock MS, library MS, jit MS   use that much CPU time in one place
 *   heavy MS, signalled MS   the same, below a frame of 4 KiB or in a signal's handler
 *   split MS    use it 60/30/10 in three functions
 *   faults N    cause N page faults, every fourth in the kernel
 *   map NAME    print a line for perf-PID.map that gives the jitted code that name
 *   stop        stop until SIGCONT
 *   fork        go on in a child
 *   exec ...    become another program
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TURNS 100000
#define JIT_SIZE 256
#define DEPTH 20

#define BURNER(name, turns)                                                                        \
    static void name(void)                                                                         \
    {                                                                                              \
        for (volatile unsigned turn = 0; turn < (turns); turn++)                                   \
            continue;                                                                              \
    }

static unsigned tenth = TURNS;

BURNER(spin, TURNS)
BURNER(sixty, 6 * tenth)
BURNER(thirty, 3 * tenth)
BURNER(ten, tenth)

static void *jitted;

/* Rounds of one length would let a sampler's period lock onto them. */
static void split(void)
{
    tenth = TURNS + (unsigned)random() % (4 * TURNS);
    sixty();
    thirty();
    ten();
}

static void descend(unsigned depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 1)
        descend(depth - 1);
    else
        spin();
}

static void deep(void)
{
    descend(DEPTH);
}

static void heavy(void)
{
    volatile char room[4096];

    room[0] = 0;
    spin();
    room[1] = room[0];
}

static void on_signal(int number)
{
    (void)number;
    spin();
}

static void signalled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
    kill(getpid(), SIGUSR1);
}

static void ask_time(void)
{
    for (int i = 0; i < TURNS; i++)
        time(NULL);
}

static void call_library(void)
{
    for (int i = 0; i < TURNS; i++)
        random();
}

static void jit(void)
{
    ((void (*)(void))jitted)();
}

static void repeat(void (*work)(void), long milliseconds)
{
    const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

    while (clock() < end)
        work();
}

static void fault(long count)
{
    const size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int zeros = open("/dev/zero", O_RDONLY);

    while (count--) {
        if (count % 4)
            *memory = 1;
        else if (read(zeros, memory, 1) != 1)
            exit(EXIT_FAILURE);
        madvise(memory, page, MADV_DONTNEED);
    }
}

static void burn(const char *step, long amount)
{
    static const struct {
        const char *step;
        void (*work)(void);
    } works[] = { { "spin", spin },      { "split", split },          { "deep", deep },
                  { "clock", ask_time }, { "library", call_library }, { "jit", jit },
                  { "heavy", heavy },    { "signalled", signalled } };

    for (size_t i = 0; i < sizeof(works) / sizeof(*works); i++)
        if (strcmp(step, works[i].step) == 0)
            repeat(works[i].work, amount);
    if (strcmp(step, "faults") == 0)
        fault(amount);
}

int main(int argc, char **argv)
{
    jitted = mmap(NULL, JIT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                  -1, 0);
    memcpy(jitted, (const void *)spin, JIT_SIZE);
    __builtin___clear_cache(jitted, (char *)jitted + JIT_SIZE);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "map") == 0 && ++i < argc) {
            dprintf(STDOUT_FILENO, "%jx %x %s\n", (uintmax_t)(uintptr_t)jitted, JIT_SIZE, argv[i]);
        } else if (strcmp(argv[i], "stop") == 0) {
            kill(getpid(), SIGSTOP);
        } else if (strcmp(argv[i], "fork") == 0) {
            if (fork())
                return wait(NULL) < 0;
        } else if (strcmp(argv[i], "exec") == 0) {
            return execvp(argv[i + 1], argv + i + 1);
        } else if (++i < argc) {
            burn(argv[i - 1], strtol(argv[i], NULL, 10));
        }
    }
    return EXIT_SUCCESS;
}
