/* The ring-buffer reader, against a writer that follows the kernel's rules. */
#include "perf/ring.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct ring ring;

static int map_ring(void **state)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int fd = memfd_create("ring", 0);

    (void)state;
    assert_int_equal(ftruncate(fd, (off_t)(2 * page)), 0);
    assert_int_equal(ring_map(&ring, fd, page), 0);
    return close(fd);
}

static int unmap_ring(void **state)
{
    (void)state;
    ring_unmap(&ring);
    return 0;
}

/* Writes a record of `count` words that count up from `first`, if there is room. */
static bool put(uint64_t first, size_t count)
{
    struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, (uint16_t)(8 + 8 * count) };
    uint64_t *words = (void *)ring.data, at = ring.control->data_head / 8;

    if (ring.control->data_head + header.size - ring.control->data_tail > ring.size)
        return false;
    memcpy(&words[at++ % (ring.size / 8)], &header, sizeof(header));
    for (size_t i = 0; i < count; i++)
        words[at++ % (ring.size / 8)] = first + i;
    ring.control->data_head += header.size;
    return true;
}

static void records_of_any_size_come_out_whole_and_in_order(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t written = 0, read = 0, scratch[128];
    const struct perf_event_header *record;
    unsigned wrapped = 0;

    (void)state;
    for (int round = 0; round < 500; round++) {
        size_t count;

        while (put(written, count = (size_t)g_rand_int_range(random, 0, 100)))
            written += count;
        assert_true(ring_refresh(&ring));
        while ((record = ring_next(&ring, scratch, sizeof(scratch)))) {
            wrapped += (const void *)record == scratch;
            for (size_t i = 1; i < record->size / 8; i++)
                assert_int_equal(((const uint64_t *)(const void *)record)[i], read++);
        }
        ring_release(&ring);
    }
    assert_int_equal(read, written);
    assert_true(wrapped > 100);
    assert_false(ring_refresh(&ring));
}

static void wrapped_record_too_long_for_the_scratch_is_counted(void **state)
{
    uint64_t scratch[2];

    (void)state;
    ring.control->data_head = ring.control->data_tail = ring.tail = ring.size - 16;
    put(0, 5);
    put(0, 1);
    ring_refresh(&ring);
    assert_int_equal(ring_next(&ring, scratch, sizeof(scratch))->size, 16);
    assert_int_equal(ring.skipped, 1);
}

static void record_of_no_length_ends_the_drain(void **state)
{
    (void)state;
    ring.control->data_head = 64;
    ring_refresh(&ring);
    assert_null(ring_next(&ring, NULL, 0));
    assert_int_equal(ring.skipped, 1);
}

static void sample_fields_follow_the_kernels_order(void **state)
{
    const uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                          PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN;
    struct {
        struct perf_event_header header;
        uint64_t ip;
        uint32_t pid, tid;
        uint64_t time;
        uint32_t cpu, reserved;
        uint64_t period, nr, values[2], depth, frames[1];
    } record = { { PERF_RECORD_SAMPLE, 0, sizeof(record) },
                 11,
                 12,
                 13,
                 14,
                 15,
                 0,
                 16,
                 2,
                 { 17, 18 },
                 1,
                 { 19 } };
    struct ring_sample got;

    (void)state;
    assert_true(ring_parse_sample(&record.header, type, &got));
    assert_true(got.address == 11 && got.pid == 12 && got.tid == 13 && got.time == 14);
    assert_true(got.cpu == 15 && got.period == 16 && got.value_count == 2 && got.values[1] == 18);
    assert_true(got.frame_count == 1 && got.frames[0] == 19);
    assert_false(ring_parse_sample(&record.header, type | PERF_SAMPLE_RAW, &got));
    for (record.header.size -= 8; record.header.size; record.header.size -= 8)
        assert_false(ring_parse_sample(&record.header, type, &got));
}

int main(void)
{
#define RING_TEST(test) cmocka_unit_test_setup_teardown(test, map_ring, unmap_ring)
    const struct CMUnitTest tests[] = {
        RING_TEST(records_of_any_size_come_out_whole_and_in_order),
        RING_TEST(wrapped_record_too_long_for_the_scratch_is_counted),
        RING_TEST(record_of_no_length_ends_the_drain),
        cmocka_unit_test(sample_fields_follow_the_kernels_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
