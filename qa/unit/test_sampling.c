/* The parts of sampling that are pure logic: bounds, cursors, address ranges and symbol lists. */
#include "profiler/jit.h"
#include "sources/numbers.h"
#include "sources/sampling/breakdown.h"
#include "sources/sampling/records.h"
#include "symbols/kernel.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WEEK (SECOND * 7 * 86400)
#define ABSENT UINT64_MAX

static struct domains domains;
static struct breakdown *breakdown;

static int make_breakdown(void **state)
{
    (void)state;
    domains_init(&domains);
    breakdown = breakdown_new(&domains, DOMAIN_FUNCTION);
    breakdown_set_bounds(breakdown, 2, 60 * SECOND);
    return 0;
}

static int free_breakdown(void **state)
{
    (void)state;
    breakdown_free(breakdown);
    domains_clear(&domains);
    return 0;
}

static unsigned number_of(const char *name)
{
    const pmdaIndom *list = &domains.table[DOMAIN_FUNCTION];

    for (int i = 0; i < list->it_numinst; i++)
        if (g_str_equal(list->it_set[i].i_name, name))
            return (unsigned)list->it_set[i].i_inst;
    return UINT_MAX;
}

static uint64_t value_of(const char *name)
{
    uint64_t value = ABSENT;

    breakdown_value(breakdown, number_of(name), &value);
    return value;
}

static void evicting_all_leaves_no_name_and_keeps_the_sum(void **state)
{
    (void)state;
    breakdown_add(breakdown, "a", 5, 0);
    breakdown_add(breakdown, "b", 7, 0);
    breakdown_evict_all(breakdown);
    assert_true(number_of("a") == UINT_MAX && number_of("b") == UINT_MAX);
    assert_int_equal(breakdown_evicted(breakdown), 12);
}

static void only_idle_names_give_way_and_they_return_as_new(void **state)
{
    (void)state;
    breakdown_add(breakdown, "a", 5, 0);
    breakdown_add(breakdown, "b", 7, 30 * SECOND);
    breakdown_add(breakdown, "c", 3, 59 * SECOND);
    assert_int_equal(value_of("c"), ABSENT);
    assert_int_equal(value_of(OTHER_NAME), 3);

    const unsigned number = number_of("a");
    breakdown_add(breakdown, "c", 3, 60 * SECOND);
    assert_true(value_of("a") == ABSENT && value_of("b") == 7 && value_of("c") == 3);
    assert_int_equal(breakdown_evicted(breakdown), 5);
    breakdown_add(breakdown, "a", 1, WEEK);
    assert_int_equal(value_of("a"), 1);
    assert_int_not_equal(number_of("a"), number);
}

static void hot_name_appears_after_a_week_of_lukewarm_ones(void **state)
{
    (void)state;
    for (uint64_t now = 0; now <= WEEK; now += 10 * SECOND) {
        breakdown_add(breakdown, "a", 1, now);
        breakdown_add(breakdown, "b", 1, now);
    }
    for (uint64_t tick = 1; tick <= 300; tick++)
        breakdown_add(breakdown, "hot", 1, WEEK + tick * 10 * MILLISECOND);
    assert_in_range(value_of("hot"), 100, 300);
}

static void a_stack_that_finds_no_room_keeps_its_function_or_its_command(void **state)
{
    (void)state;
    breakdown_set_bounds(breakdown, 8, 60 * SECOND);
    for (unsigned i = 0; i < 100; i++) {
        g_autofree char *stack = g_strdup_printf("app,m:caller%u,m:f%u", i, i % 5);

        breakdown_add_stack(breakdown, stack, 1, 0);
    }
    assert_int_equal(value_of("app,m:caller7,m:f2"), 1);
    assert_int_equal(value_of("app,[truncated],m:f3"), 19);
    assert_int_equal(value_of("app,[truncated]"), 18);
    assert_int_equal(value_of(OTHER_NAME), 0);
}

static void long_stacks_are_bounded_in_bytes_also_as_they_replace_short_ones(void **state)
{
    const pmdaIndom *list = &domains.table[DOMAIN_FUNCTION];
    g_autofree char *callers = g_strnfill(8000, 'x');
    size_t bytes = 0;

    (void)state;
    breakdown_set_bounds(breakdown, 100000, SECOND);
    for (unsigned i = 0; i < 20000; i++) {
        g_autofree char *stack = g_strdup_printf("app,%s%u,m:f", i < 10000 ? "" : callers, i);

        breakdown_add_stack(breakdown, stack, 1, i < 10000 ? 0 : 2 * SECOND);
    }
    for (int i = 0; i < list->it_numinst; i++)
        bytes += strlen(list->it_set[i].i_name);
    assert_in_range(bytes, BREAKDOWN_NAME_BYTES - 8192, BREAKDOWN_NAME_BYTES + 8192);
    assert_in_range(value_of("app,[truncated],m:f"), 7800, 8000);
}

static void breakdown_is_bounded_never_falls_and_loses_nothing(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    const pmdaIndom *list = &domains.table[DOMAIN_FUNCTION];
    uint64_t total = 0, now = 0;
    int limit = 0;

    (void)state;
    for (int step = 0; step < 20000; step++) {
        const int which = g_rand_int_range(random, 0, g_rand_int_range(random, 1, 200));
        g_autofree char *name = which ? g_strdup_printf("%d", which) : g_strdup(UNKNOWN_NAME);
        const uint64_t weight = 1U << g_rand_int_range(random, 0, 8);
        uint64_t value = 0;

        if (step % 1000 == 0)
            breakdown_set_bounds(breakdown, (unsigned)(limit = g_rand_int_range(random, 1, 40)),
                                 10 * SECOND);
        breakdown_add(breakdown, name, weight, now += 100 * MILLISECOND);
        total += weight;

        uint64_t sum = breakdown_evicted(breakdown);
        for (int i = 0; i < list->it_numinst; i++) {
            void *number = GINT_TO_POINTER(list->it_set[i].i_inst);

            assert_true(breakdown_value(breakdown, GPOINTER_TO_UINT(number), &value));
            assert_true(value >= GPOINTER_TO_SIZE(g_hash_table_lookup(last, number)));
            g_hash_table_insert(last, number, GSIZE_TO_POINTER(value));
            sum += value;
        }
        assert_int_equal(sum, total);
        assert_true(list->it_numinst <= limit + 2);
    }
    assert_true(breakdown_evicted(breakdown) && value_of(OTHER_NAME) && value_of(UNKNOWN_NAME));
}

static void each_client_gets_each_record_once_or_hears_that_it_missed_it(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    struct records *records = records_new();
    uint64_t added = 0, expected[2] = { 0 }, missed[2] = { 0 };

    (void)state;
    records_set_limit(records, 50);
    records_add(records, &(struct record){ { .time = 999 }, "before any client", "" });
    assert_int_equal(records_missed(records, 0) + records_missed(records, 1), 0);
    for (int step = 0; step < 5000; step++) {
        const int client = step % 40 == 0;
        const uint64_t gap = records_missed(records, client);

        missed[client] += gap;
        expected[client] += gap;
        for (const struct record *record; (record = records_next(records, client));)
            assert_int_equal(record->overflow.time, expected[client]++);
        assert_int_equal(expected[client], added);
        for (int count = g_rand_int_range(random, 0, 5); count--;)
            records_add(records, &(struct record){ { .time = added++ }, "command", "function" });
    }
    assert_true(missed[0] == 0 && missed[1] > 0);
    records_lose(records, 7);
    assert_int_equal(records_missed(records, 0), 7);
    records_free(records);
}

static void ranges_agree_with_a_plain_array_also_when_shared(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    struct ranges *sets[2] = { NULL };
    int plain[2][300] = { { 0 } };
    size_t spent = 0;

    (void)state;
    for (int step = 1; step < 2000; step++) {
        const int set = g_rand_boolean(random);
        const unsigned start = g_rand_int(random) % 250, end = start + 1 + g_rand_int(random) % 40;

        if (step % 50 == 0) {
            ranges_free(sets[set]);
            sets[set] = ranges_share(sets[!set]);
            memcpy(plain[set], plain[!set], sizeof(plain[set]));
        }
        *(int *)ranges_put(&sets[set], start, end, sizeof(int), &spent) = step;
        for (unsigned address = start; address < end; address++)
            plain[set][address] = step;
        for (unsigned i = 0; i < 600; i++) {
            const int *found = ranges_find(sets[i / 300], i % 300);

            assert_int_equal(found ? *found : 0, plain[i / 300][i % 300]);
        }
    }
    assert_null(ranges_find(sets[0], UINT64_MAX));
    ranges_free(sets[0]);
    ranges_free(sets[1]);
    assert_int_equal(spent, 0);
}

static void ranges_stay_within_their_limit_and_keep_the_newest(void **state)
{
    const size_t megabyte = (size_t)1 << 20;
    struct ranges *set = NULL;
    size_t spent = 0;

    (void)state;
    for (uint64_t address = 0; address < 100; address++) {
        ranges_put(&set, address, address + 1, megabyte, &spent);
        assert_non_null(ranges_find(set, address));
        assert_true(spent < RANGES_LIMIT + 2 * megabyte);
    }
    spent += BUDGET_LIMIT;
    assert_null(ranges_put(&set, 99, 100, 1, &spent));
    assert_null(ranges_find(set, 99));
    ranges_free(set);
}

static void jit_map_takes_whole_lines_and_the_latest_name(void **state)
{
    static const char text[] = "1000 100 old\n0x1080 0x10 new name\r\nzz 10 bad\n3000\n"
                               "ffffffffffffffff 10 wraps\n2000 10 unfinish";
    struct jit *jit = g_new0(struct jit, 1);
    size_t spent = 0;

    (void)state;
    jit_parse(jit, text, strlen(text), 0, &spent);
    assert_string_equal(ranges_find(jit->names, 0x1080), "[jit]:new%20name");
    assert_string_equal(ranges_find(jit->names, 0x1090), "[jit]:old");
    for (const uint64_t *address = (const uint64_t[]){ 1, 0x1100, 0x2000, 0x3000, 0 }; *address;)
        assert_null(ranges_find(jit->names, *address++));
    jit_free(jit);
}

static void jit_names_lose_their_addresses(void **state)
{
    static const char text[] = "10 1 Lambda$1/00007F0012345678.run\n20 1 stub@0Xdeadbeef+0x10\n"
                               "30 1 deadbeefFacades.line1234567\n";
    struct jit *jit = g_new0(struct jit, 1);
    size_t spent = 0;

    (void)state;
    jit_parse(jit, text, strlen(text), 0, &spent);
    assert_string_equal(ranges_find(jit->names, 0x10), "[jit]:Lambda$1%2F.run");
    assert_string_equal(ranges_find(jit->names, 0x20), "[jit]:stub@0X+0x10");
    assert_string_equal(ranges_find(jit->names, 0x30), "[jit]:deadbeefFacades.line1234567");
    jit_free(jit);
}

static const char *kernel_name(const struct table *table, uint64_t address)
{
    const uint32_t index = table_find(table, address);

    return index == NO_SYMBOL ? "nothing" : table_name(table, index);
}

static void kernel_symbols_end_where_their_code_must(void **state)
{
    char text[] = "0000000000000000 A fixed_percpu_data\n"
                  "0000000000100000 T _stext\n"
                  "0000000000100000 T first\n"
                  "0000000000120000 T _etext\n"
                  "0000000000130000 D data\n"
                  "0000000000300000 t bpf_prog_1\t[bpf]\n"
                  "0000000000200000 t last\t[ext4]\n";
    FILE *file = fmemopen(text, strlen(text), "r");
    struct table *table = kernel_symbols(file);

    (void)state;
    assert_string_equal(kernel_name(table, 0x11ffff), "first");
    assert_string_equal(kernel_name(table, 0x200010), "last\t[ext4]");
    assert_string_equal(kernel_name(table, 0x120000), "nothing");
    assert_string_equal(kernel_name(table, 0x130000), "nothing");
    assert_string_equal(kernel_name(table, 0x280000), "nothing");
    assert_string_equal(kernel_name(table, 0x300000), "nothing");
    table_free(table);
    fclose(file);

    const uint64_t digest = kernel_modules_digest("ext4 99 1 - Live 0xffffffffc0000000");
    assert_int_equal(digest, kernel_modules_digest("ext4 99 2 - Live 0xffffffffc0000000"));
    assert_int_not_equal(digest, kernel_modules_digest("ext4 99 1 - Live 0xffffffffc0100000"));
}

/* As on Arm, the module lies below the kernel. Each function has two local aliases. */
static void each_of_many_kernel_symbols_reaches_the_next(void **state)
{
    const unsigned first = 0xabc0000, size = 0x1a40, count = 1000;
    g_autoptr(GString) text = g_string_new(NULL);

    (void)state;
    for (unsigned i = 0, at = first; i < count; i++, at += size)
        g_string_append_printf(text, "%016x t a\n%016x T f%u\n%016x t b\n", at, at, i, at);
    g_string_append_printf(text, "%016x T _etext\n2000 t low\t[ext4]\n", first + count * size);

    FILE *file = fmemopen(text->str, text->len, "r");
    struct table *table = kernel_symbols(file);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("f%u", i);

        assert_string_equal(kernel_name(table, first + i * size), name);
        assert_string_equal(kernel_name(table, first + (i + 1) * size - 1), name);
    }
    assert_string_equal(kernel_name(table, 0x2010), "low\t[ext4]");
    assert_string_equal(kernel_name(table, first - 1), "nothing");
    table_free(table);
    fclose(file);
}

int main(void)
{
#define BREAKDOWN_TEST(test) cmocka_unit_test_setup_teardown(test, make_breakdown, free_breakdown)
    const struct CMUnitTest tests[] = {
        BREAKDOWN_TEST(evicting_all_leaves_no_name_and_keeps_the_sum),
        BREAKDOWN_TEST(only_idle_names_give_way_and_they_return_as_new),
        BREAKDOWN_TEST(hot_name_appears_after_a_week_of_lukewarm_ones),
        BREAKDOWN_TEST(a_stack_that_finds_no_room_keeps_its_function_or_its_command),
        BREAKDOWN_TEST(long_stacks_are_bounded_in_bytes_also_as_they_replace_short_ones),
        BREAKDOWN_TEST(breakdown_is_bounded_never_falls_and_loses_nothing),
        cmocka_unit_test(each_client_gets_each_record_once_or_hears_that_it_missed_it),
        cmocka_unit_test(ranges_agree_with_a_plain_array_also_when_shared),
        cmocka_unit_test(ranges_stay_within_their_limit_and_keep_the_newest),
        cmocka_unit_test(jit_map_takes_whole_lines_and_the_latest_name),
        cmocka_unit_test(jit_names_lose_their_addresses),
        cmocka_unit_test(kernel_symbols_end_where_their_code_must),
        cmocka_unit_test(each_of_many_kernel_symbols_reaches_the_next),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
