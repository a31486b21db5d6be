#include "profiler/synthesize.h"

#include "profiler/changes.h"
#include "sources/cgroups/hierarchy.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/files.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define RECORDS_LIMIT ((size_t)128 << 20)
#define PASS_LIMIT 4
#define MAPPING_LIMIT 16384 /* for each process */

static void add_record(GByteArray *out, struct perf_event_header *header, size_t size,
                       const char *text, uint64_t time)
{
    static const uint8_t zeros[sizeof(uint64_t)];
    const size_t length = strnlen(text, PATH_MAX - 1);
    const size_t padding = sizeof(zeros) - length % sizeof(zeros);

    header->size = (uint16_t)(size + length + padding + sizeof(time));
    g_byte_array_append(out, (const uint8_t *)header, (unsigned)size);
    g_byte_array_append(out, (const uint8_t *)text, (unsigned)length);
    g_byte_array_append(out, zeros, (unsigned)padding);
    g_byte_array_append(out, (const uint8_t *)&time, sizeof(time));
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". Returns the path, or NULL if it is not code. */
static const char *parse_mapping(char *line, struct map_record *record)
{
    char *at = line;

    record->start = g_ascii_strtoull(at, &at, 16);
    record->length = g_ascii_strtoull(at + 1, &at, 16) - record->start;
    if (strlen(at) < strlen(" r-xp ") || at[strlen(" r-")] != 'x')
        return NULL;
    record->offset = g_ascii_strtoull(at + strlen(" r-xp "), &at, 16);
    record->major = (uint32_t)g_ascii_strtoull(at, &at, 16);
    record->minor = (uint32_t)g_ascii_strtoull(at + 1, &at, 16);
    record->inode = g_ascii_strtoull(at, &at, 10);
    at[strcspn(at, "\n")] = '\0';
    return at + strspn(at, " ");
}

static void add_mappings(GByteArray *out, uint32_t pid, uint64_t time)
{
    g_autofree char *mounts = g_strdup_printf("/proc/%u/ns/mnt", pid);
    g_autofree char *maps = g_strdup_printf("/proc/%u/maps", pid);
    g_autofree char *line = NULL;
    struct stat namespace = { 0 };
    FILE *file = fopen(maps, "re");
    size_t room = 0;

    if (!file)
        return;
    stat(mounts, &namespace);

    struct map_record record = { .header.type = PERF_RECORD_MMAP2,
                                 .pid = pid,
                                 .generation = GENERATION_IS_NAMESPACE | namespace.st_ino };
    for (unsigned count = 0; count < MAPPING_LIMIT && getline(&line, &room, file) > 0;) {
        const char *path = parse_mapping(line, &record);

        if (path) {
            add_record(out, &record.header, sizeof(record), path, time);
            count++;
        }
    }
    fclose(file);
}

/* /proc adds the queue that a worker served last. That passes, and the kernel's records omit it. */
static void remove_work_queue(char *name)
{
    char *number = g_str_has_prefix(name, "kworker/") ? strchr(name, ':') : NULL;

    if (number)
        number[strcspn(number, "+-")] = '\0';
}

/* The time is from before the reading, so whatever changes meanwhile is applied on top. */
static void add_process(GByteArray *out, uint32_t pid)
{
    const uint64_t time = clock_now();
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
    g_autofree char *name = NULL;
    size_t length = 0;
    struct name_record record = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 0 }, pid, pid };

    if (!g_file_get_contents(path, &name, &length, NULL) || !length)
        return;
    name[length - 1] = '\0';
    remove_work_queue(name);
    add_record(out, &record.header, sizeof(record), name, time);
    if (out->len < RECORDS_LIMIT)
        add_mappings(out, pid, time);
}

/* Returns whether there were any that are not among `seen`. */
static bool add_new_processes(GByteArray *out, GHashTable *seen)
{
    g_autoptr(GPtrArray) names = directory_names("/proc");
    const unsigned before = g_hash_table_size(seen);
    uint64_t pid = 0;

    for_each_pointer(const char, name, names)
        if (number_parse(name, &pid) && g_hash_table_add(seen, GUINT_TO_POINTER(pid)))
            add_process(out, (uint32_t)pid);
    return g_hash_table_size(seen) > before;
}

static void add_cgroup(void *out, uint64_t id, const char *path)
{
    struct cgroup_record record = { .header.type = PERF_RECORD_CGROUP, .id = id };

    add_record(out, &record.header, sizeof(record), path, clock_now());
}

static void add_cgroups(GByteArray *out)
{
    g_autofree char *mount = hierarchy_find("", NULL);
    struct stat top;

    if (mount && stat(mount, &top) == 0) {
        add_cgroup(out, top.st_ino, "/");
        hierarchy_walk(mount, add_cgroup, out);
    }
}

GBytes *synthesize_processes(void)
{
    GByteArray *out = g_byte_array_new();
    struct perf_event_header sighted = { .type = RECORD_SIGHTED };
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    add_record(out, &sighted, sizeof(sighted), "", clock_now());
    add_cgroups(out);
    /* A child that is born before its parent's turn has nothing to inherit, so look again. */
    for (unsigned pass = 0; pass < PASS_LIMIT && add_new_processes(out, seen); pass++)
        continue;
    return g_byte_array_free_to_bytes(out);
}
