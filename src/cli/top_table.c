#include "cli/top_table.h"

#include "cli/titles.h"
#include "cli/top_machine.h"
#include "profiles/codec.h"
#include "profiles/labels.h"
#include "util/each.h"

#include <string.h>

#define CGROUP "hwperf.rate.percgroup."
#define CPU "hwperf.percpu."
#define REGION "hwperf.region.exclusive."

/* clang-format off */
#define IPC(prefix, accuracy) \
    { "ipc", "IPC", IN_RATIO, accuracy, 1, { prefix "instructions", prefix "cycles" } }
#define SHARE(prefix, key, heading) \
    { key "_percent", heading, IN_PERCENT, BY_TOPDOWN, 100, { prefix key, prefix "slots" } }
#define SHARES(prefix) \
    SHARE(prefix, "retiring", "RETIRE"), SHARE(prefix, "bad_speculation", "BADSP"), \
    SHARE(prefix, "frontend", "FRONT"), SHARE(prefix, "backend", "BACK")
#define MPKI(key, heading, misses, prefix) \
    { key, heading, IN_RATIO, BY_CACHE, 1000, { misses, prefix "instructions" } }
#define SOFTWARE(prefix) \
    { "page_faults_per_second", "FAULTS/s", IN_RATE, EXACT, 1, { prefix "page_faults" } }, \
    { "context_switches_per_second", "SWITCH/s", IN_RATE, EXACT, 1, { prefix "context_switches" } }

const struct table_type table_types[TABLE_COUNT] = {
    { "workloads", "Workloads", "WORKLOAD", "cgroups", (const struct quantity[]){
        { "cpu_percent", "CPU", IN_LOAD, EXACT, 100, { CGROUP "time" } },
        IPC(CGROUP, BY_COUNTERS),
        { "dram_bytes_per_second", "DRAM", IN_BYTE_RATE, ESTIMATED, 1,
          { "hwperf.rate.cgroup.dram_estimate" } },
        SHARES("hwperf.rate.topdown.percgroup."),
        MPKI("llc_mpki", "LLC MPKI", "hwperf.rate.cache.percgroup.llc_misses", CGROUP),
        SOFTWARE(CGROUP),
        { 0 } } },
    { "cpus", "CPUs", "CPU", "counters", (const struct quantity[]){
        { "busy_percent", "BUSY", IN_PERCENT, EXACT, -0.1,
          { "kernel.percpu.cpu.idle", NULL, NULL, "kernel.percpu.cpu.wait.total" }, 100 },
        { "cycles_per_second", "CYCLES/s", IN_RATE, BY_COUNTERS, 1, { CPU "cycles" } },
        IPC(CPU, BY_COUNTERS),
        { "hertz", "CLOCK", IN_HERTZ, EXACT, 1, { CPU "aperf", CPU "mperf", CPU "tsc" } },
        SHARES("hwperf.topdown.percpu."),
        MPKI("llc_mpki", "LLC MPKI", "hwperf.cache.percpu.llc_misses", CPU),
        SOFTWARE(CPU),
        { 0 } } },
    { "functions", "Functions", "MODULE:FUNCTION", "sampling", (const struct quantity[]){
        { "percent", "SHARE", IN_PERCENT, ESTIMATED, 100,
          { "hwperf.sample.function", "hwperf.sample.total" } },
        { "events_per_second", "EVENTS/s", IN_RATE, ESTIMATED, 1, { "hwperf.sample.function" } },
        { 0 } } },
    { "regions", "Regions", "USER/PROGRAM/REGION", "regions", (const struct quantity[]){
        { "self_percent", "SELF", IN_LOAD, EXACT, 1e-7, { REGION "time" } },
        { "total_percent", "TOTAL", IN_LOAD, EXACT, 1e-7, { "hwperf.region.inclusive.time" } },
        { "calls_per_second", "CALLS/s", IN_RATE, EXACT, 1, { "hwperf.region.calls" } },
        { "seconds_per_call", "EACH", IN_SECONDS, EXACT, 1e-9,
          { "hwperf.region.inclusive.time", "hwperf.region.calls" } },
        IPC(REGION, EXACT),
        SOFTWARE(REGION),
        { 0 } } },
};
/* clang-format on */

/* A struct track_instance for each number that any of the tracks has. */
static GPtrArray *all_instances(struct table *table, const struct operands *operands,
                                unsigned count)
{
    GPtrArray *all = g_ptr_array_new();

    for (unsigned i = 0; i < count; i++) {
        const struct track *track = operands[i].tracks[OPERAND_OF];
        GHashTableIter each;
        void *number, *instance;

        for (g_hash_table_iter_init(&each, track->instances);
             g_hash_table_iter_next(&each, &number, &instance);) {
            unsigned first = 0;

            while (first < i &&
                   !g_hash_table_contains(operands[first].tracks[OPERAND_OF]->instances, number))
                first++;
            if (first == i && ((const struct track_instance *)instance)->name)
                g_ptr_array_add(all, instance);
            table->domain = track->description.indom;
        }
    }
    return all;
}

/* Gives each cgroup's entry in `parts` the numbers of the nearest instances below it. */
static void find_parts(const GPtrArray *instances, GSList **parts)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) path = g_string_new(NULL);

    /* The first wins, since a later track may have the path only under a former number. */
    for (unsigned i = instances->len; i--;)
        g_hash_table_insert(by_path, ((const struct track_instance *)instances->pdata[i])->name,
                            &parts[i]);
    for_each_pointer(const struct track_instance, instance, instances) {
        GSList **parent = NULL;

        g_string_assign(path, instance->name);
        for (char *slash; !parent && (slash = strrchr(path->str, '/')) && slash > path->str;) {
            *slash = '\0';
            parent = g_hash_table_lookup(by_path, path->str);
        }
        if (!parent && !g_str_equal(instance->name, "/"))
            parent = g_hash_table_lookup(by_path, "/");
        if (parent)
            *parent = g_slist_prepend(*parent, GINT_TO_POINTER(instance->number));
    }
}

static void add_row(struct table *table, const struct operands *operands, unsigned count,
                    const struct track_instance *instance, const GSList *parts)
{
    struct table_row row = { instance->number, instance->name, parts != NULL };
    const bool is_cpu = table->type == &table_types[TABLE_CPUS];
    bool is_active = false;
    unsigned columns = 0;

    for (unsigned i = 0; i < count; i++) {
        row.values[i] =
            g_hash_table_size(operands[i].tracks[OPERAND_OF]->instances)
                ? quantity_value(&table->type->columns[i], &operands[i], instance->number, parts)
                : VALUE_NONE;
        columns |= (isnan(row.values[i]) ? 0U : 1U) << i;
        is_active |= isfinite(row.values[i]) && (is_cpu || row.values[i] > 0);
    }
    if (is_active) {
        g_array_append_val(table->rows, row);
        table->columns |= columns;
    }
}

/* A default archive has the stacks, and no counter for each function. */
static void add_profiled_functions(struct table *table)
{
    const struct track *track = readings_track(table->readings, PROFILE_METRIC);
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL); /* in the rows, from 1 */
    struct profile_window window = { .until = UINT32_MAX };

    if (table->rows->len)
        return;
    table->profile = profile_new();

    const bool is_whole =
        profile_decode(track->chunks->str, track->chunks->len, &window, table->profile, NULL);
    g_autoptr(GPtrArray) nodes = profile_list(table->profile);
    g_free(window.event);
    g_free(window.other_event);
    for_each_pointer(const struct profile_node, node, nodes) {
        if (!is_whole || !node->weight || window.seconds <= 0)
            continue;
        if (!g_hash_table_contains(indexes, node->name)) {
            g_array_append_vals(table->rows, &(struct table_row){ .name = node->name }, 1);
            g_hash_table_insert(indexes, (char *)node->name, GUINT_TO_POINTER(table->rows->len));
        }

        const unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, node->name)) - 1;
        double *values = g_array_index(table->rows, struct table_row, index).values;
        values[0] += 100 * (double)node->weight / (double)table->profile->root.total;
        values[1] += (double)node->weight / window.seconds;
        table->columns = 1 << 0 | 1 << 1;
    }
}

struct table table_read(enum table_id id, struct readings *readings)
{
    struct table table = { &table_types[id], readings, PM_INDOM_NULL,
                           g_array_new(FALSE, FALSE, sizeof(struct table_row)) };
    struct operands operands[COLUMN_LIMIT];
    unsigned count = 0;

    for (; table.type->columns[count].key; count++) {
        operands[count] = quantity_operands(&table.type->columns[count], readings);
        operands[count].presence = operands[0].tracks[OPERAND_OF];
    }

    g_autoptr(GPtrArray) instances = all_instances(&table, operands, count);
    g_autofree GSList **parts = g_new0(GSList *, instances->len);
    if (id == TABLE_WORKLOADS)
        find_parts(instances, parts);
    for (unsigned i = 0; i < instances->len; i++) {
        add_row(&table, operands, count, instances->pdata[i], parts[i]);
        g_slist_free(parts[i]);
    }
    if (id == TABLE_WORKLOADS)
        table.names = readings_track(readings, WORKLOAD_NAME_METRIC);
    if (id == TABLE_FUNCTIONS && readings->client->is_archive)
        add_profiled_functions(&table);
    table.excuse = source_excuse(readings, table.type->source);
    if (table.rows->len)
        g_clear_pointer(&table.excuse, g_free);
    return table;
}

void table_clear(struct table *table)
{
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->profile, profile_free);
    g_clear_pointer(&table->excuse, g_free);
}

struct order {
    int column;
    int direction;
};

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct table_row *one = left, *other = right;
    const struct order *order = data;

    if (order->column == BY_NAME)
        return order->direction * strverscmp(one->name, other->name);

    const double first = one->values[order->column], second = other->values[order->column];
    if (!isfinite(first) || !isfinite(second))
        return !isfinite(first) - !isfinite(second) ?: strverscmp(one->name, other->name);

    const int comparison = (first < second) - (first > second);
    return comparison ? order->direction * comparison : strverscmp(one->name, other->name);
}

void table_sort(struct table *table, int column, bool is_reversed)
{
    g_array_sort_with_data(table->rows, compare_rows,
                           &(struct order){ column, is_reversed ? -1 : 1 });
}

const json_t *table_labels(const struct table *table, const struct table_row *row)
{
    return table->type == &table_types[TABLE_WORKLOADS]
               ? instances_labels(table->readings->instances, table->domain, row->number)
               : NULL;
}

static void append_workload(GString *text, const struct table *table, const struct table_row *row)
{
    g_autofree char *title =
        title_of_workload(row->name, track_last_text(table->names, row->number));
    const char *last = strrchr(row->name, '/');

    if (g_str_equal(row->name, "[root]"))
        g_string_append(text, "kernel and root cgroup");
    else
        g_string_append(text, title ?: last && strchr(last, '.') ? last + 1 : row->name);
}

char *table_title(const struct table *table, const struct table_row *row)
{
    GString *title = g_string_new(NULL);

    if (table->type == &table_types[TABLE_WORKLOADS]) {
        append_workload(title, table, row);
        g_string_append(title, row->is_remainder ? " (the rest)" : "");
    } else {
        g_autofree char *plain = label_readable(row->name);

        stripped_abbreviate(plain);
        g_string_append(title, plain);
    }
    return g_string_free(title, FALSE);
}
