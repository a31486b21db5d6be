#include "lib/journal.h"

#include "lib/host.h"
#include "lib/keeper.h"
#include "util/each.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_STEP ((size_t)16 << 20)
#define FIRST_SIZE ((size_t)16 << 10)

struct chunk {
    char *bytes;
    size_t size;
    bool is_in_file;
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *map(size_t size, int flags, int fd, size_t offset)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, size, MADV_DONTFORK);
    return bytes;
}

/* The blocks are reserved now, since a write to a hole on a full disk would raise SIGBUS. */
static void *extend(const struct journal *journal, int fd, size_t size)
{
    struct hush hush;

    if (!descriptor_is_ours(fd))
        return NULL;
    if (journal->header)
        journal->header->size = journal->size + size;
    hush_begin(&hush);

    const bool has_room = posix_fallocate(fd, (off_t)journal->size, (off_t)size) == 0;
    hush_end(&hush);

    void *bytes = has_room ? map(size, MAP_SHARED, fd, journal->size) : NULL;
    if (!bytes && ftruncate(fd, (off_t)journal->size) == 0 && journal->header)
        journal->header->size = journal->size;
    return bytes;
}

static void do_without_keeper(struct journal *journal)
{
    keeper_dismiss(journal->lifeline);
    descriptor_close(journal->memory);
    journal->lifeline = journal->memory = -1;
}

static void begin_copying(struct journal *journal)
{
    journal->copy = journal_copy_new();
    journal->memory = descriptor_keep(memfd_create("hwperf-journal", MFD_CLOEXEC));
}

void journal_close_file(struct journal *journal)
{
    do_without_keeper(journal);
    descriptor_close(journal->fd);
    journal->fd = -1;
    g_clear_pointer(&journal->copy, journal_copy_free);
    if (journal->header)
        journal->header->gaps |= GAP_NO_ROOM;
}

static struct chunk *last_chunk(const struct journal *journal)
{
    return &g_array_index(journal->chunks, struct chunk, journal->chunks->len - 1);
}

static bool add_chunk(struct journal *journal, size_t needed)
{
    const size_t size = round_up(MAX(needed, CLAMP(journal->size, FIRST_SIZE, LARGEST_STEP)),
                                 (size_t)getpagesize());
    struct chunk chunk = { journal->copy ? NULL : extend(journal, journal->fd, size), size, true };

    if (!chunk.bytes && !journal->header && journal->fd >= 0 && !journal->copy)
        begin_copying(journal);
    if (!chunk.bytes)
        chunk = (struct chunk){ extend(journal, journal->memory, size), size, false };
    if (!chunk.bytes) {
        do_without_keeper(journal);
        if (!journal->copy)
            journal_close_file(journal);
        chunk = (struct chunk){ map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size, false };
    }
    if (!chunk.bytes)
        return false;
    if (journal->fd >= 0 && journal->chunks->len) {
        struct record *padding = (void *)(last_chunk(journal)->bytes + journal->used);

        padding->size = (uint32_t)(last_chunk(journal)->size - journal->used);
        shared_store(padding->kind, RECORD_PADDING);
    }
    g_array_append_val(journal->chunks, chunk);
    journal->size += size;
    journal->used = 0;
    return true;
}

bool journal_init(struct journal *journal, const struct journal_header *header, int fd,
                  bool may_map)
{
    *journal = (struct journal){ .fd = fd < 0 ? -1 : descriptor_keep(fcntl(fd, F_DUPFD_CLOEXEC, 0)),
                                 .chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk)),
                                 .memory = -1,
                                 .lifeline = -1 };
    if (journal->fd >= 0 && !may_map)
        begin_copying(journal);
    if (!add_chunk(journal, FIRST_SIZE)) {
        journal_close_file(journal);
        g_array_unref(journal->chunks);
        return false;
    }
    journal->header = memcpy(last_chunk(journal)->bytes, header, sizeof(*header));
    journal->header->byte_order = JOURNAL_BYTE_ORDER;
    journal->header->size = journal->size;
    journal->header->gaps = journal->copy ? GAP_COPIED : 0;
    memcpy(journal->header->first_line, JOURNAL_FIRST_LINE, sizeof(header->first_line));
    journal->used = sizeof(*header);
    if (journal->memory >= 0)
        journal->lifeline = keeper_start(journal->memory, journal->fd);
    return true;
}

void *journal_add(struct journal *journal, enum record_kind kind, size_t size, const void *draft,
                  size_t draft_size)
{
    size = round_up(size, CACHE_LINE);
    /* There is always room left for the record that ends a chunk. */
    if (journal->used + size >= last_chunk(journal)->size && !add_chunk(journal, size + CACHE_LINE))
        return NULL;

    struct record *record = memset(last_chunk(journal)->bytes + journal->used, 0, size);
    if (draft)
        memcpy(record + 1, (const struct record *)draft + 1, draft_size - sizeof(*record));
    record->size = (uint32_t)size;
    shared_store(record->kind, kind);
    journal->used += size;
    return record;
}

/* A reader wants two terminators at the end. */
void *journal_add_text(struct journal *journal, enum record_kind kind, size_t text_offset,
                       const char *text, size_t length)
{
    g_autofree char *draft = g_malloc0(text_offset + length);

    memcpy(draft + text_offset, text, length);
    return journal_add(journal, kind, text_offset + length + 2, draft, text_offset + length);
}

void journal_set_head(struct journal *journal, const GString *text)
{
    struct head_record *valid = journal->heads[0];
    struct head_record *next = journal->heads[1];
    const size_t size = sizeof(*next) + text->len + 2;

    if (valid && g_str_equal(valid->text, text->str))
        return;
    if (!next || next->record.size < size)
        next = journal_add(journal, RECORD_HEAD, 2 * size, NULL, 0);
    if (!next)
        return;
    __atomic_store_n(&next->serial, 0, __ATOMIC_SEQ_CST);
    memcpy(next->text, text->str, text->len + 1);
    shared_store(next->serial, valid ? valid->serial + 1 : 1);
    journal->heads[0] = next;
    journal->heads[1] = valid;
}

GPtrArray *journal_records(const struct journal *journal)
{
    GPtrArray *records = g_ptr_array_new();
    size_t skipped = sizeof(struct journal_header);

    for_each_item(const struct chunk, chunk, journal->chunks) {
        journal_scan(chunk->bytes + skipped, chunk->size - skipped, journal->header->event_count,
                     records);
        skipped = 0;
    }
    return records;
}

bool journal_save(struct journal *journal)
{
    if (!journal->copy)
        return true;
    if (!descriptor_is_ours(journal->fd)) {
        journal_close_file(journal);
        errno = EBADF;
        return false;
    }

    g_autoptr(GPtrArray) records = journal_records(journal);
    journal->header->size = journal->size;
    if (journal_copy_update(journal->copy, journal->fd, journal->header, records))
        return true;

    /* Its copy would fail too, but only after wiping out the header's word of that. */
    const int cause = errno;
    do_without_keeper(journal);
    errno = cause;
    return false;
}

bool journal_leave_file(struct journal *journal)
{
    for_each_item(struct chunk, chunk, journal->chunks) {
        if (!chunk->is_in_file)
            continue;

        void *copy = map(chunk->size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (!copy)
            return false;
        /* In one step, for the threads that are still counting. */
        if (mremap(memcpy(copy, chunk->bytes, chunk->size), chunk->size, chunk->size,
                   MREMAP_MAYMOVE | MREMAP_FIXED, chunk->bytes) == MAP_FAILED) {
            munmap(copy, chunk->size);
            return false;
        }
        chunk->is_in_file = false;
    }
    journal_close_file(journal);
    return true;
}
