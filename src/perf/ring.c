#include "perf/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    /* Writable, or the kernel would overwrite what we have not read. */
    unsigned char *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    *ring = (struct ring){ 0 };
    if (base == MAP_FAILED)
        return -errno;
    ring->control = (void *)base;
    ring->data = base + page;
    ring->size = size;
    ring->head = ring->tail = ring->control->data_tail;
    return 0;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)(ring->data - (unsigned char *)ring->control) + ring->size);
    *ring = (struct ring){ 0 };
}

bool ring_refresh(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return ring->head != ring->tail;
}

const struct perf_event_header *ring_next(struct ring *ring, uint64_t *scratch, size_t room)
{
    while (ring->tail != ring->head) {
        size_t start = (size_t)(ring->tail & (ring->size - 1));
        size_t to_end = ring->size - start;
        /* Records are multiples of eight bytes, so a header never wraps. */
        const struct perf_event_header *record = (const void *)(ring->data + start);
        size_t size = record->size;

        if (size == 0 || size % sizeof(uint64_t) || size > ring->head - ring->tail ||
            size > ring->size) {
            ring->skipped++;
            ring->tail = ring->head;
            break;
        }
        ring->tail += size;
        if (size <= to_end)
            return record;
        if (size <= room) {
            memcpy(scratch, record, to_end);
            memcpy((unsigned char *)scratch + to_end, ring->data, size - to_end);
            return (const void *)scratch;
        }
        ring->skipped++;
    }
    return NULL;
}

void ring_release(struct ring *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

struct words {
    const uint64_t *at, *end;
};

static bool take(struct words *words, bool present, void *word)
{
    if (!present)
        return true;
    if (words->at == words->end)
        return false;
    memcpy(word, words->at++, sizeof(uint64_t));
    return true;
}

static bool take_array(struct words *words, bool present, uint64_t *count, const uint64_t **items)
{
    if (!take(words, present, count) || *count > (uint64_t)(words->end - words->at))
        return false;
    *items = present ? words->at : NULL;
    words->at += *count;
    return true;
}

bool ring_parse_sample(const struct perf_event_header *record, uint64_t sample_type,
                       struct ring_sample *sample)
{
    const uint64_t known = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                           PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP;
    const uint64_t *start = (const void *)record;
    struct words words = { start + 1, start + record->size / sizeof(uint64_t) };
    uint32_t task[2] = { 0 }, cpu[2] = { 0 };
    bool whole;

    *sample = (struct ring_sample){ 0 };
    if (record->type != PERF_RECORD_SAMPLE || sample_type & ~known)
        return false;
    whole =
        take(&words, sample_type & PERF_SAMPLE_IDENTIFIER, &sample->id) &&
        take(&words, sample_type & PERF_SAMPLE_IP, &sample->address) &&
        take(&words, sample_type & PERF_SAMPLE_TID, task) &&
        take(&words, sample_type & PERF_SAMPLE_TIME, &sample->time) &&
        take(&words, sample_type & PERF_SAMPLE_CPU, cpu) &&
        take(&words, sample_type & PERF_SAMPLE_PERIOD, &sample->period) &&
        take_array(&words, sample_type & PERF_SAMPLE_READ, &sample->value_count, &sample->values) &&
        take_array(&words, sample_type & PERF_SAMPLE_CALLCHAIN, &sample->frame_count,
                   &sample->frames);
    sample->pid = task[0];
    sample->tid = task[1];
    sample->cpu = cpu[0];
    sample->rest = words.at;
    sample->end = words.end;
    return whole;
}

static bool skip(struct words *words, uint64_t count)
{
    if (count > (uint64_t)(words->end - words->at))
        return false;
    words->at += count;
    return true;
}

bool ring_parse_context(const struct ring_sample *sample, uint64_t sample_type,
                        unsigned register_count, struct ring_context *context)
{
    struct words words = { sample->rest, sample->end };
    uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE, room = 0;
    struct ring_context found = { 0 };

    *context = found;
    if (!take(&words, sample_type & PERF_SAMPLE_REGS_USER, &abi))
        return false;
    found.registers = abi == PERF_SAMPLE_REGS_ABI_64 ? words.at : NULL;
    if (!skip(&words, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : register_count) ||
        !take(&words, sample_type & PERF_SAMPLE_STACK_USER, &room))
        return false;
    found.stack = (const void *)words.at;
    if (!skip(&words, room / sizeof(uint64_t)) || !take(&words, room, &found.stack_size) ||
        found.stack_size > room || !take(&words, sample_type & PERF_SAMPLE_CGROUP, &found.cgroup))
        return false;
    *context = found;
    return true;
}

uint64_t ring_lost(const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record; /* header, id, count */

    return record->type == PERF_RECORD_LOST && record->size >= 3 * sizeof(*words) ? words[2] : 0;
}
