#include "cli/calibrate_stream.h"

#include "util/clock.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define MEBIBYTE ((size_t)1 << 20)
#define LINE_WORDS 8 /* no processor has shorter cache lines than 64 bytes */
#define CACHES_WANTED 16
#define CACHES_NEEDED 4
#define SMALLEST_BUFFER (128 * MEBIBYTE)

struct stream_thread {
    const struct stream *stream;
    hwloc_obj_t core;
    volatile uint64_t *words;
    size_t size;
    GThread *thread;
    uint64_t bytes;
};

struct stream {
    hwloc_topology_t hwloc;
    char *buffer;
    size_t size;
    GArray *workers;
    bool writes;
    uint64_t deadline;
};

static size_t cache_bytes(hwloc_topology_t hwloc, hwloc_const_cpuset_t cpus)
{
    size_t bytes = 0;

    for (int depth = 0; depth < hwloc_topology_get_depth(hwloc); depth++)
        for (hwloc_obj_t object = NULL;
             (object = hwloc_get_next_obj_covering_cpuset_by_depth(hwloc, cpus, depth, object));)
            if (hwloc_obj_type_is_dcache(object->type))
                bytes += object->attr->cache.size;
    return bytes;
}

static uint64_t meminfo_bytes(const char *meminfo, const char *field)
{
    const char *found = meminfo ? strstr(meminfo, field) : NULL;

    return found ? g_ascii_strtoull(found + strlen(field), NULL, 10) * 1024 : 0;
}

/* Half of what can be had without swapping. */
static size_t room_on(const struct hwloc_obj *node)
{
    g_autofree char *meminfo = file_text("/sys/devices/system/node/node%u/meminfo", node->os_index)
                                   ?: file_text("/proc/meminfo");

    return (meminfo_bytes(meminfo, "MemFree:") + meminfo_bytes(meminfo, "Inactive(file):")) / 2;
}

static void *work(void *data)
{
    struct stream_thread *worker = data;
    const struct stream *stream = worker->stream;
    volatile uint64_t *const end = worker->words + worker->size / sizeof(uint64_t);

    hwloc_set_cpubind(stream->hwloc, worker->core->cpuset, HWLOC_CPUBIND_THREAD);
    worker->bytes = 0;
    do {
        /* One word moves its whole line. */
        if (stream->writes)
            for (volatile uint64_t *word = worker->words; word < end; word += LINE_WORDS)
                *word = (uintptr_t)word + worker->bytes;
        else
            for (volatile uint64_t *word = worker->words; word < end; word += LINE_WORDS)
                (void)*word;
        worker->bytes += worker->size;
    } while (clock_now() < stream->deadline);
    return NULL;
}

struct stream_run stream_run(struct stream *stream, bool writes, uint64_t duration)
{
    const uint64_t start = clock_now();
    uint64_t bytes = 0;

    stream->writes = writes;
    stream->deadline = start + duration;
    for_each_item(struct stream_thread, worker, stream->workers)
        worker->thread = g_thread_new("stream", work, worker);
    for_each_item(struct stream_thread, worker, stream->workers) {
        g_thread_join(worker->thread);
        bytes += worker->bytes;
    }
    return (struct stream_run){ bytes, clock_now() - start };
}

static bool choose_size(hwloc_topology_t hwloc, const struct hwloc_obj *node, size_t *size,
                        GError **error)
{
    const size_t caches = cache_bytes(hwloc, node->cpuset);
    const size_t needed = MAX(caches * CACHES_NEEDED, SMALLEST_BUFFER / 2);

    *size = MIN(MAX(caches * CACHES_WANTED, SMALLEST_BUFFER), room_on(node));
    return *size >= needed ||
           fail(error, ERROR_FAILED, "it needs %zu MiB to get past the caches, and can spare %zu",
                needed / MEBIBYTE, *size / MEBIBYTE);
}

struct stream *stream_new(hwloc_topology_t hwloc, hwloc_obj_t node, GError **error)
{
    const int depth = hwloc_get_type_or_below_depth(hwloc, HWLOC_OBJ_CORE);
    const unsigned cores = hwloc_get_nbobjs_inside_cpuset_by_depth(hwloc, node->cpuset, depth);
    size_t size = 0;

    if (!cores)
        return fail_with(NULL, error, ERROR_FAILED, "no CPU near it may be used");
    if (!choose_size(hwloc, node, &size, error))
        return NULL;

    const size_t share = size / cores / 4096 * 4096;
    /* With one node there is nowhere else, and such a kernel may have no way to bind. */
    const int strict =
        hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_NUMANODE) > 1 ? HWLOC_MEMBIND_STRICT : 0;
    char *buffer = hwloc_alloc_membind(hwloc, share * cores, node->nodeset, HWLOC_MEMBIND_BIND,
                                       HWLOC_MEMBIND_BYNODESET | strict);
    if (!buffer)
        return fail_with(NULL, error, ERROR_FAILED, "cannot bind memory to it: %s",
                         g_strerror(errno));

    struct stream *stream = g_new(struct stream, 1);

    *stream =
        (struct stream){ hwloc,         buffer,
                         share * cores, g_array_new(FALSE, FALSE, sizeof(struct stream_thread)),
                         false,         0 };
    for (unsigned i = 0; i < cores; i++) {
        const struct stream_thread worker = {
            .stream = stream,
            .core = hwloc_get_obj_inside_cpuset_by_depth(hwloc, node->cpuset, depth, i),
            .words = (volatile uint64_t *)(void *)(buffer + i * share),
            .size = share,
        };

        g_array_append_val(stream->workers, worker);
    }
    madvise(buffer, stream->size, MADV_HUGEPAGE);
    /* Until they are written, all its pages are the kernel's one page of zeros. */
    stream_run(stream, true, 0);
    return stream;
}

void stream_free(struct stream *stream)
{
    hwloc_free(stream->hwloc, stream->buffer, stream->size);
    g_array_unref(stream->workers);
    g_free(stream);
}

size_t stream_size(const struct stream *stream)
{
    return stream->size;
}
