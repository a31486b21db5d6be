/* The agent's side of regions: the reader of shared memory, and the totals's limits. */
#include "plan/builtins.h"
#include "sources/list.h"
#include "sources/regions/reader.h"
#include "util/clock.h"
#include "util/words.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>

#define HOUR (3600 * SECOND)
#define CYCLES 0 /* its id among the presets */
#define NO_VALUE UINT64_MAX
#define OTHER_USER 54321
#define SEALS (F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE)

static struct domains domains;
static struct gaps gaps;
static struct totals *totals;
static uint64_t now;

struct client {
    struct layout *memory;
    struct account *account;
    struct reader *reader;
};

static int set_up(void **state)
{
    (void)state;
    now = SECOND;
    domains_init(&domains);
    gaps = (struct gaps){ 0 };
    totals = totals_new(&domains, &gaps,
                        (struct region_limits){ .instances = 5,
                                                .user_instances = 3,
                                                .user_instances_per_hour = 4,
                                                .bytes = 1 << 20,
                                                .user_bytes = 1 << 16 });
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    totals_free(totals);
    domains_clear(&domains);
    return 0;
}

/* A process that counts one event. */
static struct client connect_as(uid_t user, const char *spec)
{
    g_autofree char *number = g_strdup_printf("%u", user);
    struct client client = { mmap(NULL, sizeof(struct layout), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                             account_open(totals, user, user ? number : "root", now) };

    client.memory->header = (struct layout_header){ LAYOUT_VERSION, 1, "p", { { .scale = 1 } } };
    g_strlcpy(client.memory->header.events[0].spec, spec, LAYOUT_TEXT_SIZE);
    client.reader = reader_new(client.memory, client.account, NULL);
    assert_non_null(client.reader);
    return client;
}

static void leave(struct client client)
{
    reader_update(client.reader, now);
    reader_free(client.reader);
    account_close(client.account);
    layout_unmap(client.memory);
}

static struct row *add_region(struct client client, const char *name)
{
    struct row *row = (void *)(client.memory->rows + client.memory->row_count++ * row_size(1));

    g_strlcpy(client.memory->names[client.memory->name_count++], name, LAYOUT_TEXT_SIZE);
    row->region = client.memory->name_count;
    return row;
}

static void add_call(struct client client, struct row *row, uint64_t count, uint64_t running,
                     uint64_t missed)
{
    row->sums[reading_offset(0) + WORD_COUNT] += count;
    row->sums[reading_offset(0) + WORD_RUNNING] += running;
    row->sums[reading_offset(0) + WORD_MISSED] += missed;
    row->calls++;
    reader_update(client.reader, now);
}

static void run_once(uid_t user, const char *name)
{
    const struct client client = connect_as(user, "cycles");

    add_region(client, name)->calls = 1;
    leave(client);
}

static const struct region_total *find(const char *name)
{
    const pmdaIndom *domain = &domains.table[DOMAIN_REGION];

    for (int i = 0; i < domain->it_numinst; i++)
        if (g_str_equal(domain->it_set[i].i_name, name))
            return totals_region(totals, (unsigned)domain->it_set[i].i_inst);
    return NULL;
}

static uint64_t cycles_of(const char *name)
{
    uint64_t value = 0;

    return event_total_value(find(name)->presets[CYCLES], INCLUSIVE, &value) ? value : NO_VALUE;
}

static void multiplexed_count_is_scaled_and_absent_while_starved(void **state)
{
    const struct client client = connect_as(0, "cpu-cycles");
    struct row *row = add_region(client, "r");

    (void)state;
    add_call(client, row, 0, 0, 3 * MILLISECOND);
    assert_int_equal(cycles_of("root/p/r"), NO_VALUE);
    add_call(client, row, 1000, MILLISECOND, 0);
    assert_int_equal(cycles_of("root/p/r"), 4000);
    add_call(client, row, 0, 0, MILLISECOND);
    assert_int_equal(cycles_of("root/p/r"), 4000);
    add_call(client, row, 0, 0, 2 * SECOND);
    assert_int_equal(cycles_of("root/p/r"), NO_VALUE);
    add_call(client, row, 1000, MILLISECOND, 3 * MILLISECOND);
    assert_int_equal(cycles_of("root/p/r"), 4000);
    leave(client);
}

static void an_outage_is_not_scaled_but_a_lasting_share_is(void **state)
{
    const struct client client = connect_as(0, "cycles");
    struct row *row = add_region(client, "r");

    (void)state;
    add_call(client, row, 15000, 15 * SECOND, 0);
    now += 15 * SECOND;
    add_call(client, row, 90000, 5 * SECOND, 10 * SECOND);
    assert_int_equal(cycles_of("root/p/r"), 0);
    assert_int_equal(find("root/p/r")->presets[CYCLES]->restarted_at, now);
    assert_int_equal(gaps.missed, 10 * SECOND);
    add_call(client, row, 5000, 5 * SECOND, 10 * SECOND);
    assert_int_equal(cycles_of("root/p/r"), 15000);
    leave(client);
}

static void total_is_absent_while_a_process_fails_to_count(void **state)
{
    const struct client good = connect_as(0, "cycles");
    const struct client bad = connect_as(0, "cycles");
    struct row *row = add_region(good, "r");

    (void)state;
    add_call(good, row, 50, 1, 0);
    add_region(bad, "r")->uncounted = 1;
    add_region(bad, "never")->uncounted = 1;
    reader_update(bad.reader, now);
    assert_int_equal(cycles_of("root/p/r"), NO_VALUE);
    now += 3 * SECOND;
    leave(bad);
    add_call(good, row, 7, 1, 0);
    assert_int_equal(cycles_of("root/p/r"), 7);
    assert_int_equal(gaps.missed, 3 * SECOND);
    assert_int_equal(cycles_of("root/p/never"), NO_VALUE);
    leave(good);
}

static void sums_that_fall_or_move_change_no_total(void **state)
{
    const struct client client = connect_as(0, "cycles");
    struct row *row = add_region(client, "r");

    (void)state;
    add_region(client, "other");
    add_call(client, row, 50, 1, 0);
    add_call(client, row, (uint64_t)-20, 1, 0);
    assert_int_equal(cycles_of("root/p/r"), 50);
    row->region = 2;
    client.memory->row_count = client.memory->name_count = 0;
    add_call(client, row, 25, 1, 0);
    assert_int_equal(cycles_of("root/p/r"), 55);
    assert_int_equal(cycles_of("root/p/other"), 0);
    leave(client);
}

static void longest_idle_region_makes_room_and_returns_under_a_new_number(void **state)
{
    const struct client running = connect_as(0, "cycles");

    (void)state;
    add_call(running, add_region(running, "live"), 1, 1, 0);
    run_once(0, "old");
    run_once(0, "young");

    const unsigned number = find("root/p/old")->entry.number;
    run_once(0, "new");
    assert_null(find("root/p/old"));
    assert_true(find("root/p/live") && find("root/p/young") && find("root/p/new"));
    now += HOUR;
    run_once(0, "old");
    assert_int_not_equal(find("root/p/old")->entry.number, number);
    assert_int_equal(find("root/p/old")->calls, 1);
    leave(running);
}

static void name_past_the_hourly_limit_comes_later_with_all_its_calls(void **state)
{
    const struct client client = connect_as(0, "cycles");

    (void)state;
    for (const char *name = "abcd"; *name; name++)
        run_once(0, name);
    add_call(client, add_region(client, "late"), 7, 1, 0);
    assert_null(find("root/p/late"));
    assert_true(reader_is_limited(client.reader));
    assert_string_equal(totals_last_refusal(totals), "root met the limit of 4 new names an hour");
    run_once(OTHER_USER, "unaffected");
    assert_non_null(find("54321/p/unaffected"));

    now += HOUR;
    reader_update(client.reader, now);
    assert_int_equal(cycles_of("root/p/late"), 7);
    assert_false(reader_is_limited(client.reader));
    leave(client);
}

static void running_regions_are_never_evicted(void **state)
{
    const struct client client = connect_as(0, "r1234");

    (void)state;
    for (const char *name = "abc"; *name; name++)
        add_call(client, add_region(client, name), 1, 1, 0);
    assert_true(find("root/p/abc") && find("root/p/bc") && !find("root/p/c"));
    assert_int_equal(domains.table[DOMAIN_REGION_EVENT].it_numinst, 1);
    leave(client);
}

static void process_past_the_memory_limit_has_no_values(void **state)
{
    const struct client client = connect_as(0, "cycles");
    struct row *row = add_region(client, "r");

    (void)state;
    add_call(client, row, 5, 1, 0);
    client.memory->row_count = UINT64_MAX;
    add_call(client, row, 5, 1, 0);
    assert_int_equal(cycles_of("root/p/r"), NO_VALUE);
    assert_true(reader_is_limited(client.reader));
    leave(client);
    assert_int_equal(cycles_of("root/p/r"), 0);
    assert_int_equal(find("root/p/r")->restarted_at, now);
}

static void memory_offered_again_and_again_is_put_off(void **state)
{
    struct account *account = account_open(totals, 0, "root", now);

    (void)state;
    for (int i = 0; i < 2; i++) {
        assert_true(account_charge(account, 1 << 16, now));
        account_refund(account, 1 << 16);
    }
    assert_false(account_charge(account, 1, now));
    assert_true(account_charge(account, 1 << 16, now + 5 * SECOND));
}

static void names_that_are_claimed_and_taken_back_are_refunded(void **state)
{
    const struct client client = connect_as(0, "cycles");
    struct account *account = account_open(totals, 0, "root", now);

    (void)state;
    client.memory->name_count = 10;
    reader_update(client.reader, now);
    client.memory->name_count = 0;
    leave(client);
    assert_true(account_charge(account, 1 << 16, now));
    account_refund(account, 1 << 16);
    account_close(account);
}

static void restarted_agent_gives_no_region_an_old_number(void **state)
{
    run_once(0, "before");

    const unsigned number = find("root/p/before")->entry.number;
    tear_down(state);
    set_up(state);
    run_once(0, "after");
    assert_int_not_equal(find("root/p/after")->entry.number, number);
}

/* Its header is valid, and claims names and rows that were never written. */
static int hollow_memfd(size_t size, int seals)
{
    const uint64_t version = LAYOUT_VERSION;
    const uint64_t counts[] = { 100, 400 };
    const int fd = memfd_create("test", MFD_ALLOW_SEALING);

    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    assert_true(pwrite(fd, &version, sizeof(version), 0) > 0);
    assert_true(pwrite(fd, counts, sizeof(counts), offsetof(struct layout, name_count)) > 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, seals), 0);
    return fd;
}

static off_t allocated(int fd)
{
    struct stat file;

    assert_int_equal(fstat(fd, &file), 0);
    return file.st_blocks * S_BLKSIZE;
}

static void pages_that_the_client_never_wrote_are_not_filled_in(void **state)
{
    const int fd = hollow_memfd(sizeof(struct layout), SEALS);
    const off_t before = allocated(fd);
    struct client client = { (void *)layout_map(fd, NULL), account_open(totals, 0, "root", now) };

    (void)state;
    client.reader = reader_new(client.memory, client.account, NULL);
    leave(client);
    assert_int_equal(totals_refusals(totals), 0);
    /* Only the page of the first row. */
    assert_in_range(allocated(fd) - before, 0, getpagesize());
    close(fd);
}

static void children_of_the_agent_lack_the_memory(void **state)
{
    const int fd = hollow_memfd(sizeof(struct layout), SEALS);
    const struct layout *memory = layout_map(fd, NULL);
    int status = -1;

    (void)state;
    assert_int_equal(msync((void *)memory, 1, MS_ASYNC), 0);
    if (fork() == 0)
        _exit(msync((void *)memory, 1, MS_ASYNC) == 0);
    wait(&status);
    assert_int_equal(status, 0);
    layout_unmap(memory);
    close(fd);
}

static bool maps(size_t size, int seals)
{
    const int fd = hollow_memfd(size, seals);
    const struct layout *memory = layout_map(fd, NULL);

    close(fd);
    if (memory)
        layout_unmap(memory);
    return memory != NULL;
}

static void only_memory_that_cannot_shrink_is_mapped(void **state)
{
    (void)state;
    assert_true(maps(sizeof(struct layout), SEALS));
    assert_false(maps(sizeof(struct layout), F_SEAL_SHRINK));
    assert_false(maps(sizeof(struct layout), F_SEAL_FUTURE_WRITE));
    assert_false(maps(sizeof(struct layout) - 1, SEALS));
    assert_null(layout_map(-1, NULL));
}

/* Applications that were built against this version will meet later agents. */
static void open_call_flows_by_the_clock_of_its_process(void **state)
{
    const struct client client = connect_as(0, "cycles");
    struct row *row = add_region(client, "open");

    (void)state;
    client.memory->clock_offset = HOUR;
    row->sums[0] = 5 * SECOND - (now + HOUR);
    for (unsigned seconds = 5; seconds < 8; seconds++, now += SECOND) {
        reader_update(client.reader, now);
        assert_int_equal(find("root/p/open")->time[INCLUSIVE], seconds * SECOND);
    }
    row->sums[0] += now + HOUR;
    row->calls++;
    now += 10 * SECOND;
    leave(client);
    assert_int_equal(find("root/p/open")->time[INCLUSIVE], 8 * SECOND);
}

static void library_of_the_first_version_is_still_read(void **state)
{
    struct client client = connect_as(0, "cycles");

    (void)state;
    reader_free(client.reader);
    client.memory->header.version = LAYOUT_FIRST_VERSION;
    client.reader = reader_new(client.memory, client.account, NULL);
    assert_non_null(client.reader);
    add_region(client, "old")->sums[0] = SECOND;
    leave(client);
    assert_int_equal(find("root/p/old")->time[INCLUSIVE], SECOND);
}

static void layout_is_that_of_its_version(void **state)
{
    (void)state;
    assert_int_equal(LAYOUT_VERSION & 0xffff, 2);
    assert_int_equal(LAYOUT_FIRST_VERSION & 0xffff, 1);
    assert_int_equal(offsetof(struct layout, name_count), 8976);
    assert_int_equal(offsetof(struct layout, clock_offset), 4203296);
    assert_int_equal(offsetof(struct layout, rows), 4203328);
    assert_int_equal(row_size(2), 192);
}

static void every_core_and_software_preset_has_its_metrics(void **state)
{
    (void)state;
    for (const struct builtin_event *event = builtin_events; event->name; event++) {
        const struct metric *metric = sources[SOURCE_REGIONS]->metrics;
        g_autofree char *name = g_strconcat("region.exclusive.", event->name, NULL);

        if (!words_overlap(event->preset, "core software"))
            continue;
        while (metric->name && !g_str_equal(metric->name, name))
            metric++;
        assert_in_range(event->id, 0, NOT_A_PRESET - 1);
        assert_int_equal(metric->argument, event->id * EXTENT_COUNT + EXCLUSIVE);
    }
}

int main(void)
{
#define TOTALS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TOTALS_TEST(multiplexed_count_is_scaled_and_absent_while_starved),
        TOTALS_TEST(an_outage_is_not_scaled_but_a_lasting_share_is),
        TOTALS_TEST(total_is_absent_while_a_process_fails_to_count),
        TOTALS_TEST(sums_that_fall_or_move_change_no_total),
        TOTALS_TEST(longest_idle_region_makes_room_and_returns_under_a_new_number),
        TOTALS_TEST(name_past_the_hourly_limit_comes_later_with_all_its_calls),
        TOTALS_TEST(running_regions_are_never_evicted),
        TOTALS_TEST(process_past_the_memory_limit_has_no_values),
        TOTALS_TEST(memory_offered_again_and_again_is_put_off),
        TOTALS_TEST(names_that_are_claimed_and_taken_back_are_refunded),
        TOTALS_TEST(restarted_agent_gives_no_region_an_old_number),
        TOTALS_TEST(pages_that_the_client_never_wrote_are_not_filled_in),
        TOTALS_TEST(open_call_flows_by_the_clock_of_its_process),
        TOTALS_TEST(library_of_the_first_version_is_still_read),
        cmocka_unit_test(children_of_the_agent_lack_the_memory),
        cmocka_unit_test(only_memory_that_cannot_shrink_is_mapped),
        cmocka_unit_test(every_core_and_software_preset_has_its_metrics),
        cmocka_unit_test(layout_is_that_of_its_version),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
