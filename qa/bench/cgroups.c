/*
 * cgroups FOLDER COUNT: what counting four events for that many cgroups costs, beside events that
 * are opened for each cgroup and CPU. FOLDER has the cgroups 0.slice and so on. It drives the
 * agent's own source and accountant, with no PCP in between.
 */
#include "agent/helpers.h"
#include "plan/config.h"
#include "plan/planner.h"
#include "sources/list.h"
#include "sources/numbers.h"
#include "util/descriptors.h"
#include "util/each.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ROUNDS 7
#define BATCHES 40
#define TRIPS 100
#define READS 60
#define RIVALS_LIMIT 1000
#define EVENTS 4
#define HOOK_DELAY                                                                                 \
    (1200 * MILLISECOND) /* the kernel takes perf's switch hook out after a second                 \
                          */

enum way { BARE, OURS, RIVAL, WAYS };

struct bench {
    const char *folder;
    unsigned count;
    struct source_set set;
    struct helpers helpers;
    GArray *rivals; /* int: each group's descriptors, the leader first */
};

static const struct {
    const char *name, *spec;
    unsigned config;
} events[EVENTS] = {
    { "faults", "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
    { "minor", "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
    { "major", "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
    { "moves", "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
};

static long checked(long result, const char *what)
{
    if (result < 0)
        err(EXIT_FAILURE, "%s", what);
    return result;
}

static int open_cgroup(const struct bench *bench, unsigned number, const char *file, int flags)
{
    g_autofree char *path = g_strdup_printf("%s/%u.slice/%s", bench->folder, number, file);

    return (int)checked(open(path, flags | O_CLOEXEC), path);
}

static void enter(const struct bench *bench, unsigned number)
{
    autoclose const int fd = open_cgroup(bench, number, "cgroup.procs", O_WRONLY);

    checked(write(fd, "0", 1), "cgroup.procs");
}

static unsigned cpu_count(void)
{
    return (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}

static void pin_to(unsigned cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    checked(sched_setaffinity(0, sizeof(cpus), &cpus), "affinity");
}

/* Returns 0 in a child that is in the cgroup, on the last CPU. */
static pid_t spawn(const struct bench *bench, unsigned number)
{
    const pid_t pid = (pid_t)checked(fork(), "fork");

    if (pid == 0) {
        pin_to(cpu_count() - 1);
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
        enter(bench, number);
    }
    return pid;
}

static void end(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static bool open_here(void *data, const struct open_request *request, struct open_result *result)
{
    open_group(((struct bench *)data)->set.context.plan, request, result);
    return true;
}

static void use_ours(struct bench *bench, bool is_on)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct source_context *context = &bench->set.context;
    const struct source *source = sources[SOURCE_CGROUPS];
    void *self = bench->set.selves[SOURCE_CGROUPS];
    GError *error = NULL;

    g_string_printf(text,
                    "[agent]\npresets = %s\n[cgroups]\nlimit = %u\ninclude = *%s/*\n[events]\n",
                    is_on ? "cgroups" : "none", bench->count + 1000, strrchr(bench->folder, '/'));
    for (unsigned i = 0; i < EVENTS; i++)
        g_string_append_printf(text, "%s = %s\n", events[i].name, events[i].spec);

    struct config *config = config_parse(source_part_types(), "bench", text);
    source_set_adopt(&bench->set, planner_run(config, "", NULL, VENDOR_WAIT, NULL));
    config_free(config);
    counters_tend(context->counters);
    helpers_kill(&bench->helpers);
    if (!is_on)
        return;
    if (!context->wants_helper[SOURCE_CGROUPS])
        errx(EXIT_FAILURE, "%s", context->plan->parts[SOURCE_CGROUPS].reason);

    g_autofree char *program = g_strconcat("../", source->part.helper, NULL);
    const int socket = helpers_start(&bench->helpers, program, context->plan, &error);
    source->take_helper(self, socket, error);
    while (source->state(self, g_string_truncate(text, 0)) == SOURCE_OFF)
        loop_turn(context->loop, NEVER);
    if (source->state(self, NULL) != SOURCE_WORKING)
        errx(EXIT_FAILURE, "%s", text->str);
}

static void open_rivals(struct bench *bench)
{
    for (unsigned number = 0; number < bench->count; number++) {
        autoclose const int cgroup = open_cgroup(bench, number, ".", O_RDONLY);

        for (unsigned i = 0; i < EVENTS * cpu_count(); i++) {
            const struct perf_event_attr attr = {
                .type = PERF_TYPE_SOFTWARE,
                .size = sizeof(attr),
                .config = events[i % EVENTS].config,
                .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                               PERF_FORMAT_TOTAL_TIME_RUNNING,
            };
            const int leader =
                i % EVENTS ? g_array_index(bench->rivals, int, bench->rivals->len - i % EVENTS)
                           : -1;
            const int fd =
                (int)checked(syscall(SYS_perf_event_open, &attr, cgroup, i / EVENTS, leader,
                                     PERF_FLAG_PID_CGROUP | PERF_FLAG_FD_CLOEXEC),
                             "perf_event_open");

            g_array_append_val(bench->rivals, fd);
        }
    }
}

static void close_rivals(struct bench *bench)
{
    close_all(&g_array_index(bench->rivals, int, 0), bench->rivals->len);
    g_array_set_size(bench->rivals, 0);
    g_usleep(HOOK_DELAY / MICROSECOND);
}

/* Nanoseconds for one switch, in the quietest batch of a ping-pong between cgroup 0 and another. */
static double time_switch(const struct bench *bench, unsigned other)
{
    int there[2], back[2], result[2];
    double least = G_MAXDOUBLE;
    char ball = 0;

    checked(pipe(there) | pipe(back) | pipe(result), "pipe");

    const pid_t partner = spawn(bench, other);
    if (!partner)
        for (;;)
            checked(read(there[0], &ball, 1) | write(back[1], &ball, 1), "echo");

    const pid_t player = spawn(bench, 0);
    for (unsigned batch = 0; !player && batch < BATCHES; batch++) {
        const uint64_t began = clock_now();

        for (unsigned trip = 0; trip < TRIPS; trip++) {
            checked(write(there[1], &ball, 1), "ping");
            checked(read(back[0], &ball, 1), "pong");
        }

        const double each = (double)(clock_now() - began) / (2 * TRIPS);
        least = MIN(least, each);
    }
    if (!player)
        _exit(write(result[1], &least, sizeof(least)) < 0);
    checked(read(result[0], &least, sizeof(least)), "result");
    end(player);
    end(partner);
    close_all((int[]){ there[0], there[1], back[0], back[1], result[0], result[1] }, 6);
    return least;
}

/* Returns how many values there were. */
static unsigned read_ours(struct bench *bench)
{
    struct source_context *context = &bench->set.context;
    const pmdaIndom *instances = &context->domains->table[DOMAIN_CGROUP];
    unsigned values = 0;

    context->deadline = clock_now() + SECOND;
    counters_begin_round(context->counters);
    sources[SOURCE_CGROUPS]->refresh(bench->set.selves[SOURCE_CGROUPS]);
    for (unsigned i = 0; i < EVENTS; i++) {
        g_autofree char *name = g_strconcat("hwperf.percgroup.", events[i].name, NULL);
        const struct entry *entry =
            registry_entry(context->registry, registry_pmid(context->registry, name));
        struct value value;

        for (int at = 0; at < instances->it_numinst; at++)
            values += entry->metric->fetch(entry->subject, entry->metric->argument,
                                           (unsigned)instances->it_set[at].i_inst, &value) > 0;
    }
    return values;
}

static unsigned read_rivals(struct bench *bench)
{
    struct group_reading reading;

    for (unsigned i = 0; i < bench->rivals->len; i += EVENTS)
        checked(read(g_array_index(bench->rivals, int, i), &reading, sizeof(reading)), "read");
    return bench->count * EVENTS;
}

static void run_in_each(const struct bench *bench)
{
    const pid_t child = spawn(bench, 0);

    for (unsigned number = 1; !child && number < bench->count; number++)
        enter(bench, number);
    if (!child)
        _exit(EXIT_SUCCESS);
    waitpid(child, NULL, 0);
}

static int compare_times(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double lower_quartile(double *times, unsigned count)
{
    qsort(times, count, sizeof(*times), compare_times);
    return times[count / 4];
}

/* Microseconds, while one cgroup keeps a CPU busy; and if need be, after all of them have run. */
static double time_reading(struct bench *bench, enum way way, bool all_run)
{
    const unsigned count = all_run ? 3 : READS;
    const pid_t spinner = spawn(bench, 0);
    double times[READS];

    if (!spinner)
        for (;;)
            clock_now();
    for (unsigned i = 0; i < count; i++) {
        if (all_run)
            run_in_each(bench);

        const uint64_t began = clock_now();
        if ((way == OURS ? read_ours : read_rivals)(bench) < bench->count * EVENTS)
            errx(EXIT_FAILURE, "values are missing");
        times[i] = (double)(clock_now() - began) / MICROSECOND;
    }
    end(spinner);
    return lower_quartile(times, count);
}

enum measure { WITHIN, ACROSS, READING, READING_ALL, MEASURES };

int main(int argc, char **argv)
{
    static struct bench bench;
    double times[WAYS][MEASURES][ROUNDS] = { 0 };

    if (argc != 3)
        errx(EXIT_FAILURE, "usage: cgroups FOLDER COUNT");
    bench = (struct bench){ argv[1], (unsigned)strtoul(argv[2], NULL, 10),
                            .rivals = g_array_new(FALSE, FALSE, sizeof(int)) };
    /* Or a long reading would include other programs' turns. The accountant inherits both. */
    pin_to(0);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) != 0)
        warn("readings may be preempted");
    source_set_open(&bench.set, sources, "/nonexistent", 0,
                    (struct group_opener){ open_here, close_directly, &bench }, open_raise_limit());
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (enum way way = 0; way < (bench.count <= RIVALS_LIMIT ? WAYS : RIVAL); way++) {
            use_ours(&bench, way == OURS);
            if (way == RIVAL)
                open_rivals(&bench);
            times[way][WITHIN][round] = time_switch(&bench, 0);
            times[way][ACROSS][round] = time_switch(&bench, 1);
            for (enum measure measure = READING; way != BARE && measure < MEASURES; measure++)
                times[way][measure][round] = time_reading(&bench, way, measure == READING_ALL);
            if (way == RIVAL)
                close_rivals(&bench);
        }
    }
    use_ours(&bench, false);
    for (enum way way = 0; way < WAYS; way++)
        for (enum measure measure = 0; measure < MEASURES; measure++)
            printf("%.1f%c", lower_quartile(times[way][measure], ROUNDS),
                   measure + 1 < MEASURES ? ' ' : '\n');
    return EXIT_SUCCESS;
}
