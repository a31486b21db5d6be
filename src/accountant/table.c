#include "accountant/table.h"

#include "accountant/bpf/layout.h"
#include "perf/open.h"
#include "util/clock.h"
#include "util/cpulist.h"
#include "util/descriptors.h"
#include "util/files.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define NEWS_SIZE (1U << 20) /* a thousand new cgroups */
#define CACHE_LINE 64
#define FLUSH_ATTEMPTS 100
#define WARNING_LIMIT 1000

#define load(from) __atomic_load_n(from, __ATOMIC_ACQUIRE)

extern const char charge_object[], charge_object_end[];

/* It lasts as long as the process, whose end detaches the program. */
struct table {
    struct constants constants;
    unsigned slot_count;
    size_t stride; /* of rows */
    int flush, events, cpu_clocks, slots, spare;
    const char *rows;
    struct meter *meters;
    const __u64 *lost_notices;
    uint64_t known_lost;
    struct ring_buffer *news;
    const struct table_calls *calls;

    /* Rows never start again, so that no count can be lost in clearing one. */
    char *taken;
    uint64_t *taken_times; /* side by side, so that looking for changes is quick */
    uint64_t *lent;        /* for each CPU, the columns that its bank has */
};

static int log_warning(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);

static int log_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_WARN)
        return 0;

    /* The verifier's complaint is at the end of a long trace. */
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return fputs(text + strlen(text) - MIN(strlen(text), WARNING_LIMIT), stderr);
}

static bool refuse(const char *what, GError **error)
{
    return fail(error, ERROR_FAILED, "cannot %s the BPF program: %s; the agent's log has more",
                what, g_strerror(errno));
}

static unsigned count_possible_cpus(void)
{
    g_autofree char *text = file_text("/sys/devices/system/cpu/possible");
    g_autoptr(GArray) cpus = text ? cpulist_parse(text, NULL) : NULL;

    return cpus && cpus->len ? g_array_index(cpus, unsigned, cpus->len - 1) + 1 : CPU_LIMIT;
}

static bool set_sizes(const struct table *table, const struct bpf_object *object)
{
    const struct {
        const char *map;
        unsigned length;
    } lengths[] = {
        { "events", MAX(1, EVENT_KEY(table->constants, table->constants.cpu_count, 0, 0)) },
        { "slots", table->slot_count },
        { "spare", table->slot_count },
        { "rows", table->slot_count },
        { "notices", NEWS_SIZE },
        { "meters", table->constants.cpu_count },
        { "cpu_clocks", table->constants.cpu_count },
        { "lost_notices", 1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
        if (bpf_map__set_max_entries(bpf_object__find_map_by_name(object, lengths[i].map),
                                     lengths[i].length))
            return false;
    return !bpf_map__set_value_size(bpf_object__find_map_by_name(object, "rows"),
                                    (unsigned)table->stride) &&
           !bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
                                       &table->constants, sizeof(table->constants));
}

static void *share(const struct bpf_object *object, const char *name)
{
    const struct bpf_map *map = bpf_object__find_map_by_name(object, name);
    void *memory = mmap(NULL, (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map),
                        PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static int on_notice(void *data, void *bytes, size_t size)
{
    const struct table_calls *calls = ((const struct table *)data)->calls;
    const struct notice *notice = bytes;

    if (size < sizeof(*notice)) {
        calls->removed(calls->data, notice->cgroup);
    } else {
        const bool is_whole =
            *notice->path == '/' && strnlen(notice->path, NOTICE_PATH_SIZE) < NOTICE_PATH_SIZE - 1;

        calls->made(calls->data, notice->cgroup, (unsigned)notice->slot,
                    is_whole ? notice->path : NULL);
    }
    return 0;
}

static bool connect_maps(struct table *table, const struct bpf_object *object)
{
    const uint64_t root = 1; /* the inode number of the hierarchy's top */

    table->flush = bpf_program__fd(bpf_object__find_program_by_name(object, "flush"));
    table->events = bpf_object__find_map_fd_by_name(object, "events");
    table->cpu_clocks = bpf_object__find_map_fd_by_name(object, "cpu_clocks");
    table->slots = bpf_object__find_map_fd_by_name(object, "slots");
    table->spare = bpf_object__find_map_fd_by_name(object, "spare");
    for (unsigned slot = IDLE_SLOT + table->constants.cpu_count; slot < table->slot_count; slot++)
        table_release(table, slot);
    return !bpf_map_update_elem(table->slots, &root, &(__u32){ ROOT_SLOT }, BPF_ANY) &&
           (table->rows = share(object, "rows")) && (table->meters = share(object, "meters")) &&
           (table->lost_notices = share(object, "lost_notices")) &&
           (table->news = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "notices"),
                                           on_notice, table, NULL));
}

static struct bpf_object *load_object(const struct table *table, libbpf_print_fn_t log)
{
    const struct bpf_object_open_opts options = { sizeof(options), .object_name = "hwperf" };

    libbpf_set_print(log);

    struct bpf_object *object = bpf_object__open_mem(
        charge_object, (uintptr_t)charge_object_end - (uintptr_t)charge_object, &options);
    if (object && set_sizes(table, object) && !bpf_object__load(object))
        return object;

    const int cause = errno;
    bpf_object__close(object);
    errno = cause;
    return NULL;
}

static bool start(struct table *table, GError **error)
{
    /* A removal must be heard of whenever the making was. */
    static const char *const hooks[] = { "on_rmdir", "on_mkdir", "on_switch", "on_move",
                                         "on_timer" };
    struct bpf_object *object = load_object(table, NULL);

    if (!object) {
        table->constants.lacks_clocks = true;
        object = load_object(table, NULL);
    }
    /* If that was not the cause, the log is to have the first complaint. */
    if (!object) {
        table->constants.lacks_clocks = false;
        object = load_object(table, log_warning);
    }
    if (!object)
        return refuse("load", error);
    libbpf_set_print(log_warning);
    if (!connect_maps(table, object))
        return refuse("share memory with", error);
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (!bpf_program__attach(bpf_object__find_program_by_name(object, hooks[i])))
            return refuse("attach", error);
    return true;
}

struct table *table_open(unsigned column_count, unsigned slots, GError **error)
{
    g_autofree struct table *table = g_new0(struct table, 1);

    table->constants = (struct constants){ column_count, count_possible_cpus() };
    table->slot_count = IDLE_SLOT + table->constants.cpu_count + slots;
    /* An odd number of lines, or the rows' first lines would crowd into a few of a cache's sets. */
    table->stride = (((ROW_SIZE(column_count) + CACHE_LINE - 1) / CACHE_LINE) | 1) * CACHE_LINE;
    if (!start(table, error))
        return NULL;
    table->taken = g_malloc0_n(table->slot_count, table->stride);
    table->taken_times = g_new0(uint64_t, table->slot_count);
    table->lent = g_new0(uint64_t, table->constants.cpu_count);
    return g_steal_pointer(&table);
}

int table_news_descriptor(const struct table *table)
{
    return ring_buffer__epoll_fd(table->news);
}

bool table_read_news(struct table *table, const struct table_calls *calls)
{
    const uint64_t before = table->known_lost;

    table->calls = calls;
    ring_buffer__consume(table->news);
    table->known_lost = load(table->lost_notices);
    return table->known_lost == before;
}

/* False, with ENXIO in errno, if the CPU is offline. */
static bool run_flush(const struct table *table, unsigned cpu, struct flush_request request)
{
    for (unsigned attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++) {
        LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request),
                    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

        if (bpf_prog_test_run_opts(table->flush, &run))
            return false;
        if (run.retval == FLUSH_DONE)
            return true;
    }
    errno = EBUSY;
    return false;
}

/* Fills a bank's `columns` from `fds`; or with none, empties them. */
static bool set_events(const struct table *table, unsigned cpu, unsigned bank, uint64_t columns,
                       const int *fds)
{
    for (unsigned column = 0; column < table->constants.column_count; column++) {
        const __u32 key = EVENT_KEY(table->constants, cpu, bank, column);

        if (columns >> column & 1 && (fds ? bpf_map_update_elem(table->events, &key, fds++, BPF_ANY)
                                          : bpf_map_delete_elem(table->events, &key)))
            return false;
    }
    return true;
}

/* Afresh each time, since the CPU may have been offline. If it is now, it needs none. */
static bool set_cpu_clock(const struct table *table, unsigned cpu, bool is_on)
{
    const struct encoding clock = { .type = PERF_TYPE_SOFTWARE,
                                    .config = { PERF_COUNT_SW_CPU_CLOCK } };

    if (!table->constants.lacks_clocks || !is_on)
        return true;

    autoclose const int fd =
        open_event(&clock, (struct perf_event_attr){ 0 }, EVERY_TASK, (int)cpu, NO_LEADER);
    return fd == -ENODEV ||
           (fd >= 0 && !bpf_map_update_elem(table->cpu_clocks, &cpu, &fd, BPF_ANY));
}

bool table_lend(struct table *table, unsigned cpu, bool is_on, uint64_t columns, uint64_t open,
                const int *fds, GError **error)
{
    if (cpu >= table->constants.cpu_count)
        return fail(error, ERROR_FAILED, "the kernel has no CPU %u", cpu);

    struct meter *meter = &table->meters[cpu];
    const unsigned bank = !meter->bank;
    if (!set_cpu_clock(table, cpu, is_on) || !set_events(table, cpu, bank, open, fds))
        return refuse("lend events to", error);
    if (!run_flush(table, cpu, (struct flush_request){ true, is_on, bank, columns })) {
        if (errno != ENXIO)
            return refuse("run", error);
        /* It is offline. When it returns, its events are opened and lent again. */
        *meter = (struct meter){
            .slot = IDLE_SLOT + cpu, .is_on = is_on, .bank = bank, .since = clock_now()
        };
    }
    set_events(table, cpu, !bank, table->lent[cpu], NULL);
    table->lent[cpu] = open;
    return true;
}

void table_flush(const struct table *table, bool idle_too)
{
    for (unsigned cpu = 0; cpu < table->constants.cpu_count; cpu++) {
        const struct meter *meter = &table->meters[cpu];

        if (meter->is_on && (idle_too || load(&meter->slot) != IDLE_SLOT + cpu))
            run_flush(table, cpu, (struct flush_request){ 0 });
    }
}

unsigned table_assign(const struct table *table, uint64_t cgroup)
{
    __u32 slot = ROOT_SLOT;

    if (bpf_map_lookup_and_delete_elem(table->spare, NULL, &slot))
        return ROOT_SLOT;
    if (!bpf_map_update_elem(table->slots, &cgroup, &slot, BPF_NOEXIST))
        return slot;
    table_release(table, slot);
    return ROOT_SLOT;
}

void table_unassign(const struct table *table, uint64_t cgroup)
{
    bpf_map_delete_elem(table->slots, &cgroup);
}

bool table_vacate(const struct table *table, unsigned slot)
{
    for (unsigned cpu = 0; cpu < table->constants.cpu_count; cpu++) {
        const struct meter *meter = &table->meters[cpu];

        if (meter->is_on && load(&meter->slot) == slot &&
            !run_flush(table, cpu, (struct flush_request){ 0 }))
            return false;
    }
    return true;
}

void table_release(const struct table *table, unsigned slot)
{
    bpf_map_update_elem(table->spare, NULL, &(__u32){ slot }, BPF_ANY);
}

static const struct row *row_at(const struct table *table, unsigned slot)
{
    return (const void *)(table->rows + slot * table->stride);
}

bool table_has_counts(const struct table *table, unsigned slot)
{
    return __atomic_load_n(&row_at(table, slot)->time, __ATOMIC_RELAXED) !=
           table->taken_times[slot];
}

/* CPUs add meanwhile. Reading in the opposite order leaves only waiting that may be ahead. */
void table_take(struct table *table, unsigned slot, struct row *counts)
{
    const struct row *row = row_at(table, slot);
    struct row *taken = (void *)(table->taken + slot * table->stride);

    counts->time = load(&row->time) - table->taken_times[slot];
    table->taken_times[slot] += counts->time;
    for (unsigned column = 0; column < table->constants.column_count; column++) {
        struct cell *before = &taken->cells[column];
        const uint64_t enabled = load(&row->cells[column].enabled) - before->enabled;
        const uint64_t waited = load(&row->cells[column].waited) - before->waited;
        const struct cell gain = { load(&row->cells[column].count) - before->count, enabled,
                                   MIN(waited, enabled) };

        counts->cells[column] = gain;
        *before = (struct cell){ before->count + gain.count, before->enabled + gain.enabled,
                                 before->waited + gain.waited };
    }
}

unsigned table_cpu_count(const struct table *table)
{
    return table->constants.cpu_count;
}
