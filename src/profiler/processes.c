#include "profiler/processes.h"

#include "profiler/changes.h"
#include "workloads/workload.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/sysmacros.h>

#define DELETED " (deleted)"
#define WORKLOAD_LIMIT 100000

static void process_free(void *data)
{
    struct sampled_process *process = data;

    ranges_free(process->mappings);
    jit_free(process->jit);
    g_free(process);
}

void processes_init(struct processes *processes)
{
    *processes = (struct processes){
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free),
        .exiting = g_hash_table_new(NULL, NULL),
        .workloads = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                           (GDestroyNotify)g_ref_string_release),
        .blind = true,
    };
}

struct sampled_process *processes_find(const struct processes *processes, uint32_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(pid));
}

static struct sampled_process *add(struct processes *processes, uint32_t pid, uint32_t parent)
{
    struct sampled_process *process = g_memdup2(
        &(struct sampled_process){ .pid = pid, .parent = parent }, sizeof(struct sampled_process));
    g_hash_table_remove(processes->exiting, GUINT_TO_POINTER(pid));
    g_hash_table_insert(processes->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

static void on_fork(struct processes *processes, const struct task_record *record)
{
    if (record->pid != record->tid || record->pid == record->parent)
        return;

    const struct sampled_process *parent = processes_find(processes, record->parent);
    struct sampled_process *child = add(processes, record->pid, record->parent);
    if (parent) {
        memcpy(child->command, parent->command, COMMAND_SIZE);
        child->mappings = ranges_share(parent->mappings);
    }
}

static void on_name(struct processes *processes, const struct name_record *record)
{
    if (record->pid != record->tid)
        return;

    struct sampled_process *process = processes_find(processes, record->pid);
    if (!process || record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        process = add(processes, record->pid, process ? process->parent : 0);
    g_strlcpy(process->command, record->name, COMMAND_SIZE);
}

static bool is_anonymous(const struct map_record *record)
{
    static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[anon" };

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(record->path, prefixes[i]))
            return true;
    /* [vdso] and [vsyscall] are the kernel's. */
    return !record->inode && !g_str_has_prefix(record->path, "[v");
}

static void on_map(struct processes *processes, const struct map_record *record)
{
    struct sampled_process *process =
        processes_find(processes, record->pid) ?: add(processes, record->pid, 0);
    const uint64_t end = record->start + record->length;
    const size_t length =
        strlen(record->path) - (g_str_has_suffix(record->path, DELETED) ? strlen(DELETED) : 0);
    struct mapping *mapping = ranges_put(&process->mappings, record->start, end,
                                         sizeof(*mapping) + length + 1, &processes->spent);

    if (!mapping)
        return;
    *mapping = (struct mapping){
        .file = { makedev(record->major, record->minor), record->inode, record->generation,
                  record->start, end, change_time(&record->header) },
        .offset = record->inode ? record->offset : 0,
        .is_anonymous = is_anonymous(record),
    };
    g_strlcpy(mapping->path, record->path, length + 1);
}

static void start_afresh(struct processes *processes, bool is_blind)
{
    processes->blind = is_blind;
    g_hash_table_remove_all(processes->by_pid);
    g_hash_table_remove_all(processes->exiting);
    g_hash_table_remove_all(processes->workloads);
}

/* The kernel does not tell of a cgroup's removal, so once there are many, all are read afresh. */
static void on_cgroup(struct processes *processes, const struct cgroup_record *record)
{
    g_autoptr(workload_t) workload = workload_new(record->path);

    g_hash_table_insert(processes->workloads, g_memdup2(&record->id, sizeof(record->id)),
                        g_ref_string_new_intern(workload->name));
    if (g_hash_table_size(processes->workloads) > WORKLOAD_LIMIT)
        start_afresh(processes, true);
}

const char *processes_workload(const struct processes *processes, uint64_t cgroup)
{
    return g_hash_table_lookup(processes->workloads, &cgroup);
}

void processes_apply(struct processes *processes, const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;

    if (record->type == RECORD_BLIND || record->type == RECORD_SIGHTED) {
        start_afresh(processes, record->type == RECORD_BLIND);
        return;
    }
    if (record->type == PERF_RECORD_CGROUP && !processes->blind) {
        on_cgroup(processes, (const void *)record);
        return;
    }
    /* Number 0 stands for every process outside our PID namespace. */
    if (processes->blind || !task->pid)
        return;
    if (record->type == PERF_RECORD_FORK)
        on_fork(processes, task);
    else if (record->type == PERF_RECORD_COMM)
        on_name(processes, (const void *)record);
    else if (record->type == PERF_RECORD_MMAP2)
        on_map(processes, (const void *)record);
    else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid &&
             processes_find(processes, task->pid))
        g_hash_table_add(processes->exiting, GUINT_TO_POINTER(task->pid));
}

/* A process runs on for a while after its exit is told, and its other threads perhaps for good. */
void processes_sweep(struct processes *processes, uint64_t time)
{
    GHashTableIter iterator;
    void *pid = NULL;

    g_hash_table_iter_init(&iterator, processes->exiting);
    while (g_hash_table_iter_next(&iterator, &pid, NULL)) {
        struct sampled_process *process = g_hash_table_lookup(processes->by_pid, pid);

        if (!process->gone_at && kill((pid_t)process->pid, 0) != 0 && errno == ESRCH) {
            process->gone_at = clock_now();
        } else if (process->gone_at && process->gone_at < time) {
            g_hash_table_remove(processes->by_pid, pid);
            g_hash_table_iter_remove(&iterator);
        }
    }
}
