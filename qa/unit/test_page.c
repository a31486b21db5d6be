/* Reading a counter through its mapped page, with a processor that the test plays. */
#include "perf/page.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WIDTH 48

static struct perf_event_mmap_page page;
static uint64_t counter;
static uint64_t cycles;
static bool switch_at_next_read;

static uint64_t read_counter(uint32_t index)
{
    const uint64_t value = counter;

    assert_int_equal(index, page.index - 1);
    /* The thread loses the CPU, and the kernel moves the count from the register to the page. */
    if (switch_at_next_read) {
        page.offset += (int64_t)counter;
        page.lock += 2;
        counter = 0;
        switch_at_next_read = false;
    }
    return value;
}

static uint64_t read_cycles(void)
{
    return cycles;
}

static bool take(struct interval *reading)
{
    return page_read(&page, (struct instructions){ read_counter, read_cycles }, true, reading);
}

static int reset(void **state)
{
    (void)state;
    page = (struct perf_event_mmap_page){
        .index = 3, .cap_user_rdpmc = 1, .cap_user_time = 1, .pmc_width = WIDTH
    };
    return 0;
}

/* x86 loads the register with minus the period, and publishes the count less that. */
static void count_is_right_before_and_after_the_register_wraps(void **state)
{
    const int64_t period = INT64_C(0x7fffffff);
    struct interval reading = { 0 };

    (void)state;
    page.offset = 5000 + period;
    for (int64_t events = 0; events < 2 * period; events += period / 3) {
        counter = (uint64_t)(events - period) % (UINT64_C(1) << WIDTH);
        assert_true(take(&reading));
        assert_int_equal(reading.count, 5000 + events);
    }
}

/* The expected value is the formula in linux/perf_event.h, which needs no 128 bits. */
static void clocks_follow_the_kernels_formula_after_years_of_cycles(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct interval reading = { 0 };

    (void)state;
    for (int i = 0; i < 10000; i++) {
        cycles = (uint64_t)g_rand_int(random) << 28 | g_rand_int(random);
        page.time_mult = g_rand_int(random);
        page.time_shift = (uint16_t)g_rand_int_range(random, 10, 32);

        const uint64_t quotient = cycles >> page.time_shift;
        const uint64_t remainder = cycles & ((UINT64_C(1) << page.time_shift) - 1);
        page.time_offset =
            123 - (quotient * page.time_mult + (remainder * page.time_mult >> page.time_shift));
        page.time_enabled = 9000;
        page.time_running = 4000;
        assert_true(take(&reading));
        assert_int_equal(reading.enabled, 9123);
        assert_int_equal(reading.running, 4123);
    }
}

static void narrow_clock_that_has_wrapped_still_advances(void **state)
{
    struct interval reading = { 0 };

    (void)state;
    page.cap_user_time_short = 1;
    page.time_mask = UINT32_MAX;
    page.time_cycles = UINT32_MAX - 99;
    page.time_mult = 1;
    page.time_offset = -page.time_cycles;
    cycles = 50;
    assert_true(take(&reading));
    assert_int_equal(reading.enabled, 150);
}

static void read_that_the_kernel_interrupts_is_made_again(void **state)
{
    struct interval reading = { 0 };

    (void)state;
    counter = 700;
    switch_at_next_read = true;
    assert_true(take(&reading));
    assert_int_equal(reading.count, 700);
}

static void counter_that_is_off_the_processor_or_forbidden_is_left_to_read(void **state)
{
    struct interval reading;

    page.index = 0;
    assert_false(take(&reading));
    reset(state);
    page.cap_user_rdpmc = 0;
    assert_false(take(&reading));
    reset(state);
    page.cap_user_time = 0;
    assert_false(take(&reading));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(count_is_right_before_and_after_the_register_wraps, reset),
        cmocka_unit_test_setup(clocks_follow_the_kernels_formula_after_years_of_cycles, reset),
        cmocka_unit_test_setup(narrow_clock_that_has_wrapped_still_advances, reset),
        cmocka_unit_test_setup(read_that_the_kernel_interrupts_is_made_again, reset),
        cmocka_unit_test_setup(counter_that_is_off_the_processor_or_forbidden_is_left_to_read,
                               reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
