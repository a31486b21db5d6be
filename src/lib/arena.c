#include "lib/arena.h"

#include "lib/host.h"
#include "util/clock.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The third leaves our own mapping as the only way to write, so we need not trust the agent. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL)

static void *map(int flags, int fd)
{
    const size_t page = (size_t)getpagesize();
    void *first = mmap(NULL, page, PROT_READ | PROT_WRITE, flags, fd, 0);

    if (first == MAP_FAILED)
        return NULL;
    /* mlockall, or a core dump, would fill in every page. The rest inherits these two. */
    munlock(first, page);
    madvise(first, page, MADV_DONTDUMP);

    void *memory = mremap(first, page, sizeof(struct layout), MREMAP_MAYMOVE);
    if (memory != MAP_FAILED)
        return memory;
    munmap(first, page);
    return NULL;
}

static void *map_shared(int fd)
{
    struct hush hush;

    hush_begin(&hush);
    const bool sized = ftruncate(fd, sizeof(struct layout)) == 0;
    hush_end(&hush);
    return sized ? map(MAP_SHARED, fd) : NULL;
}

static int64_t clock_offset(void)
{
    g_autofree char *text = file_text("/proc/self/timens_offsets");
    char *end = NULL;

    if (!text || !g_str_has_prefix(text, "monotonic"))
        return 0;

    const int64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &end, 10);
    return seconds * (int64_t)SECOND + g_ascii_strtoll(end, NULL, 10);
}

bool arena_init(struct arena *arena, const struct setup *setup)
{
    arena->fd = descriptor_keep(memfd_create("hwperf", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    arena->memory = map_shared(arena->fd);
    if (!arena->memory || fcntl(arena->fd, F_ADD_SEALS, SEALS) != 0) {
        descriptor_close(arena->fd);
        arena->fd = -1;
    }
    arena->memory = arena->memory ?: map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (!arena->memory)
        return false;

    struct layout_header *header = &arena->memory->header;
    header->version = LAYOUT_VERSION;
    header->event_count = setup->counted_count;
    g_strlcpy(header->program, program_invocation_short_name, sizeof(header->program));
    for (unsigned i = 0; i < setup->counted_count; i++) {
        const struct evsel *evsel = &setup->counted[i];
        const GArray *encodings = evsel->event.encodings;

        header->events[i].scale =
            encodings->len ? g_array_index(encodings, struct encoding, 0).scale : 1;
        header->events[i].user_only = evsel->user_only;
        g_strlcpy(header->events[i].spec, evsel->spec, sizeof(header->events[i].spec));
    }
    arena->memory->clock_offset = clock_offset();
    return true;
}

void arena_add_name(struct arena *arena, const char *name)
{
    struct layout *memory = arena->memory;

    g_strlcpy(memory->names[memory->name_count], name, LAYOUT_TEXT_SIZE);
    shared_store(memory->name_count, memory->name_count + 1);
}

struct row *arena_add_row(struct arena *arena, unsigned region, uint64_t uncounted)
{
    struct layout *memory = arena->memory;
    const size_t size = row_size(memory->header.event_count);

    if (memory->row_count >= sizeof(memory->rows) / size)
        return NULL;

    /* Writing all of it takes its page faults now. */
    struct row *row = memset(memory->rows + memory->row_count * size, 0, size);
    row->region = region;
    row->uncounted = uncounted;
    shared_store(memory->row_count, memory->row_count + 1);
    return row;
}

void arena_unmap(const struct arena *arena)
{
    munmap(arena->memory, sizeof(*arena->memory));
}
