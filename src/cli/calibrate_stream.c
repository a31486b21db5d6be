#include "cli/calibrate_stream.h"

#include "cli/calibrate_buffer.h"
#include "util/clock.h"
#include "util/each.h"

#define LINE_WORDS (LINE_BYTES / sizeof(uint64_t))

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

struct stream *stream_new(hwloc_topology_t hwloc, hwloc_obj_t node, GError **error)
{
    const int depth = hwloc_get_type_or_below_depth(hwloc, HWLOC_OBJ_CORE);
    const unsigned cores = hwloc_get_nbobjs_inside_cpuset_by_depth(hwloc, node->cpuset, depth);
    size_t size = 0;

    if (!cores)
        return fail_with(NULL, error, ERROR_FAILED, "no CPU near it may be used");
    if (!buffer_choose_size(hwloc, node->cpuset, node, false, &size, error))
        return NULL;

    const size_t share = size / cores / 4096 * 4096;
    char *buffer = buffer_new(hwloc, node, share * cores, true, error);
    if (!buffer)
        return NULL;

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
