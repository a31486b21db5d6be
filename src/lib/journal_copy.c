#include "lib/journal_copy.h"

#include "lib/host.h"
#include "util/each.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Kept calls may take gigabytes and never change, so only new ones are written. */
struct journal_copy {
    uint64_t size; /* of the file at the last update; 0 before the first */
    GArray *used;  /* a uint64_t for each block of calls that the file has */
};

/* Neighbours both in memory and in the file. */
struct stretch {
    const char *bytes;
    size_t size;
    uint64_t offset;
};

struct journal_copy *journal_copy_new(void)
{
    struct journal_copy *copy = g_new0(struct journal_copy, 1);

    copy->used = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    return copy;
}

void journal_copy_free(struct journal_copy *copy)
{
    g_array_unref(copy->used);
    g_free(copy);
}

static bool put(int fd, struct stretch stretch)
{
    for (size_t done = 0; done < stretch.size;) {
        const ssize_t more =
            pwrite(fd, stretch.bytes + done, stretch.size - done, (off_t)(stretch.offset + done));

        if (more <= 0)
            return false;
        done += (size_t)more;
    }
    return true;
}

/* The calls go before their count, in case the process is killed between the two. */
static bool put_calls(struct journal_copy *copy, int fd, const struct calls_record *block,
                      unsigned index, uint64_t offset)
{
    const struct calls_record start = { block->record, shared_load(block->used) };
    const bool is_new = index == copy->used->len;
    const uint64_t before = is_new ? 0 : g_array_index(copy->used, uint64_t, index);

    if (!is_new && before == start.used)
        return true;
    if (!put(fd, (struct stretch){ (const char *)block->calls + before, start.used - before,
                                   offset + sizeof(start) + before }) ||
        !put(fd, (struct stretch){ (const char *)&start, sizeof(start), offset }))
        return false;
    g_array_set_size(copy->used, copy->used->len + is_new);
    g_array_index(copy->used, uint64_t, index) = start.used;
    return true;
}

static bool put_all(struct journal_copy *copy, int fd, const struct journal_header *header,
                    const GPtrArray *records)
{
    struct stretch stretch = { (const char *)header, sizeof(*header), 0 };
    uint64_t offset = sizeof(*header);
    unsigned blocks = 0;

    for_each_pointer(const struct record, record, records) {
        if ((const char *)record != stretch.bytes + stretch.size ||
            offset != stretch.offset + stretch.size || record->kind == RECORD_CALLS) {
            if (!put(fd, stretch))
                return false;
            stretch = (struct stretch){ (const char *)record, 0, offset };
        }
        if (record->kind != RECORD_CALLS)
            stretch.size += record->size;
        else if (!put_calls(copy, fd, (const struct calls_record *)record, blocks++, offset))
            return false;
        offset += record->size;
    }
    return put(fd, stretch);
}

static bool update(struct journal_copy *copy, int fd, const struct journal_header *header,
                   const GPtrArray *records)
{
    struct stat info;

    if (fstat(fd, &info) != 0)
        return false;
    /* Somebody has truncated or overwritten it. */
    if ((uint64_t)info.st_size != copy->size) {
        g_array_set_size(copy->used, 0);
        if (ftruncate(fd, 0) != 0)
            return false;
        info.st_size = 0;
    }
    if ((uint64_t)info.st_size != header->size && ftruncate(fd, (off_t)header->size) != 0)
        return false;
    copy->size = header->size;
    /* Other nodes would see only zeroes until the kernel chose to send the first bytes. */
    return put_all(copy, fd, header, records) &&
           (info.st_size || fdatasync(fd) == 0 || errno == EINVAL);
}

bool journal_copy_update(struct journal_copy *copy, int fd, const struct journal_header *header,
                         const GPtrArray *records)
{
    struct hush hush;

    hush_begin(&hush);
    const bool done = update(copy, fd, header, records);
    const int cause = errno;
    const uint64_t gaps = header->gaps | GAP_NO_ROOM;

    if (!done && copy->size)
        put(fd, (struct stretch){ (const char *)&gaps, sizeof(gaps),
                                  offsetof(struct journal_header, gaps) });
    hush_end(&hush);
    errno = cause;
    return done;
}
