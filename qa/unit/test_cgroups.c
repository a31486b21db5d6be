/* From an accountant's rows to each cgroup's values, and what the accountant is lent. */
#include "fake/kernel.h"
#include "machine.h"
#include "sources/cgroups/ledger.h"
#include "sources/cgroups/lending.h"
#include "sources/cgroups/relay.h"
#include "sources/numbers.h"

#include "test.h"

#include <sys/socket.h>
#include <unistd.h>

#define SEED 20270102
#define UNKNOWN UINT64_MAX
#define ONE_EVENT "[agent]\npresets = none\n[events]\na = r1\n"
#define CONTAINER "/docker/0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ROOTLESS "/user.slice/user-1000.slice" CONTAINER

enum { SLICE = 10, WEB, DB };

static struct counters *counters;
static struct domains domains;
static struct tree *tree;
static struct accounts *accounts;
static struct ledger *ledger;

static void run(uint64_t length)
{
    for (uint64_t time = 0; time < length; time += KERNEL_TICK) {
        kernel_tick();
        counters_tend(counters);
    }
}

static void review(void)
{
    counters_begin_round(counters);
    ledger_review(ledger);
    tree_begin_fetch(tree);
}

static void tell(enum entry_kind kind, unsigned slot, const char *path)
{
    ledger_enter(ledger, &(struct journal_entry){ kind, slot, .text = path });
}

static void count(unsigned slot, uint64_t events, uint64_t time, uint64_t waited)
{
    const uint64_t row[] = { time, events, time, waited };

    ledger_enter(ledger, &(struct journal_entry){ ENTRY_COUNTED, slot, row, sizeof(row) });
}

static int set_up(void **state)
{
    (void)state;
    domains_init(&domains);
    counters = counters_new(kernel_opener(&counters), SIZE_MAX, NULL);
    counters_apply(counters, machine_plan(kernel_machine(), ONE_EVENT));
    run(SECOND);
    tree = tree_new(&domains, DOMAIN_CGROUP);
    tree_set_bounds(tree, 3, SECOND);
    tree_show_names(tree, ALL_NAMES);
    tree_show(tree, true);
    accounts = accounts_new(counters_plan(counters), counters, tree);
    ledger = ledger_new(accounts, tree, counters_places(counters));
    tell(ENTRY_ADOPTED, SLICE, "/a.slice");
    tell(ENTRY_ADOPTED, WEB, "/a.slice/web.service");
    tell(ENTRY_ADOPTED, DB, "/a.slice/no/instance/db.service");
    ledger_feed(ledger);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    ledger_free(ledger);
    accounts_free(accounts);
    tree_free(tree);
    counters_free(counters);
    domains_clear(&domains);
    kernel_reset();
    return 0;
}

static const struct node *node_named(const char *name)
{
    const pmdaIndom *instances = &domains.table[DOMAIN_CGROUP];

    for (int i = 0; i < instances->it_numinst; i++)
        if (g_str_equal(instances->it_set[i].i_name, name))
            return domain_subject(&domains, DOMAIN_CGROUP, (unsigned)instances->it_set[i].i_inst);
    return NULL;
}

static uint64_t value_of(const char *name)
{
    uint64_t value = 0;

    review();
    assert_non_null(node_named(name));
    return node_count(node_named(name), tree_quantity(tree, "a"), &value) ? value : UNKNOWN;
}

TEST(each_cgroup_is_scaled_by_its_own_share_and_a_parent_is_the_sum)
{
    count(WEB, 900, 10 * MILLISECOND, MILLISECOND);
    count(DB, 20, 10 * MILLISECOND, 8 * MILLISECOND);
    count(ROOT_SLOT, 7, MILLISECOND, 0);
    count(IDLE_SLOT, 5000, MILLISECOND, 0);
    assert_int_equal(value_of("/a.slice/web.service"), 1000);
    assert_int_equal(value_of("/a.slice"), 1100);
    assert_int_equal(value_of("[root]"), 7);
    assert_int_equal(value_of("/"), 1107);
}

TEST(time_with_no_turn_is_unknown_until_the_next_turn_stands_for_it)
{
    assert_int_equal(value_of("/a.slice/web.service"), 0);
    count(WEB, 0, 3 * MILLISECOND, 3 * MILLISECOND);
    assert_int_equal(value_of("/a.slice/web.service"), UNKNOWN);
    count(WEB, 100, MILLISECOND, 0);
    assert_int_equal(value_of("/a.slice/web.service"), 400);
    count(WEB, 0, SECOND, SECOND);
    assert_int_equal(value_of("/a.slice/web.service"), UNKNOWN);
}

TEST(a_cgroup_that_ends_with_no_turn_is_estimated_only_in_its_ancestors)
{
    count(DB, 100, MILLISECOND, 0);
    count(WEB, 0, 3 * MILLISECOND, 3 * MILLISECOND);
    tell(ENTRY_GONE, WEB, "");
    assert_int_equal(value_of("/a.slice/web.service"), UNKNOWN);
    assert_int_equal(value_of("/a.slice"), 400);
}

TEST(a_removed_cgroup_lingers_and_goes_on_only_if_nothing_was_missed)
{
    count(WEB, 5, MILLISECOND, 0);
    tell(ENTRY_GONE, WEB, "");
    tell(ENTRY_BORN, WEB, "/a.slice/web.service");
    count(WEB, 6, MILLISECOND, 0);
    assert_int_equal(value_of("/a.slice/web.service"), 11);

    tell(ENTRY_GONE, WEB, "");
    tell(ENTRY_ADOPTED, WEB, "/a.slice/web.service");
    assert_int_equal(value_of("/a.slice/web.service"), 0);

    tell(ENTRY_GONE, WEB, "");
    tell(ENTRY_FOLDED, 0, "/a.slice/web.service");
    assert_null(node_named("/a.slice/web.service"));

    tell(ENTRY_GONE, DB, "");
    assert_int_equal(value_of("/a.slice/no/instance/db.service"), 0);
    run(SECOND);
    assert_int_equal(value_of("/a.slice"), 11);
    assert_null(node_named("/a.slice/no/instance/db.service"));
}

TEST(starvation_restarts_every_cgroup_and_is_not_scaled)
{
    count(WEB, 100, MILLISECOND, 0);
    assert_int_equal(value_of("/"), 100);

    const uint64_t started_at = tree_quantity(tree, "a")->restarted_at;
    kernel.pinned[1] = KERNEL_COUNTERS;
    run(2 * SECOND);
    count(WEB, 0, 2 * SECOND, 2 * SECOND);
    assert_int_equal(value_of("/a.slice/no/instance/db.service"), UNKNOWN);
    kernel.pinned[1] = 0;
    for (int i = 0; i < 3; i++) {
        run(SECOND);
        review();
    }
    count(WEB, 3, MILLISECOND, 0);
    assert_int_equal(value_of("/"), 3);
    assert_true(tree_quantity(tree, "a")->restarted_at > started_at);
}

TEST(a_review_reads_no_counter_that_has_not_waited)
{
    review();

    const unsigned reads = kernel.reads;
    run(SECOND);
    count(WEB, 1, MILLISECOND, 0);
    review();
    assert_int_equal(kernel.reads, reads);
}

TEST(a_name_that_comes_late_gives_a_new_number_and_twins_are_told_apart)
{
    const struct workload_names names = { .text[LABEL_CONTAINER] = "shop" };

    tell(ENTRY_BORN, 20, CONTAINER);
    review();

    const struct node *node = node_named(CONTAINER);
    const unsigned first = node->number;
    ledger_enter(ledger,
                 &(struct journal_entry){ ENTRY_NAMED, 0, &names, sizeof(names), CONTAINER });
    assert_int_not_equal(node->number, first);
    assert_int_equal(node->former_number, first);
    assert_true(node_is_in_container(node, "shop") && node_is_in_container(node, "0123456789ab"));
    assert_false(node_is_in_container(node, "0123") ||
                 node_is_in_container(node_named("/"), "shop"));

    tell(ENTRY_BORN, 21, "/a-b.slice");
    tell(ENTRY_BORN, 22, "/a\\x2db.slice");
    count(22, 9, MILLISECOND, 0);
    assert_int_equal(value_of("/a-b.slice"), 0);
    assert_int_equal(value_of("/a-b.slice%%2"), 9);
}

TEST(through_any_comings_and_goings_the_root_has_every_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    static const char *const paths[] = { "/x", "/x/y", "/x/y/z", "/x/w", "/v", "/v/u", "/t", "/s" };
    bool is_held[16] = { 0 };
    uint64_t sum = 0;

    for (unsigned step = 0; step < 20000; step++) {
        const unsigned slot = (unsigned)g_rand_int_range(random, 0, G_N_ELEMENTS(is_held));
        const char *path = paths[g_rand_int_range(random, 0, G_N_ELEMENTS(paths))];
        const int choice = g_rand_int_range(random, 0, 6);

        if (choice == 0) {
            tell(ENTRY_FOLDED, 0, path);
        } else if (!is_held[slot] || choice == 1) {
            tell(is_held[slot] ? ENTRY_GONE
                 : step % 2    ? ENTRY_BORN
                               : ENTRY_ADOPTED,
                 100 + slot, path);
            is_held[slot] = !is_held[slot];
        } else {
            count(100 + slot, step, MILLISECOND, 0);
            sum += step;
        }
    }
    assert_int_equal(value_of("/"), sum);
}

static bool record(void *commands, const struct command *command, const int *fds)
{
    (void)fds;
    if (((GArray *)commands)->len == 3)
        return false;
    g_array_append_vals(commands, command, 1);
    return true;
}

TEST(only_changes_are_lent_and_what_could_not_be_sent_is_sent_later)
{
    g_autoptr(GArray) loans = g_array_new(FALSE, TRUE, sizeof(struct loan));
    g_autoptr(GArray) sent = g_array_new(FALSE, FALSE, sizeof(struct command));

    assert_true(loans_follow(loans, accounts, counters, record, sent));
    assert_true(loans_follow(loans, accounts, counters, record, sent));
    assert_int_equal(sent->len, KERNEL_CPUS);
    assert_int_equal(g_array_index(sent, struct command, 1).open, 1);

    counters_set_paused(counters, PAUSE_ALL, "");
    assert_false(loans_follow(loans, accounts, counters, record, sent));
    g_array_set_size(sent, 0);
    assert_true(loans_follow(loans, accounts, counters, record, sent));
    assert_int_equal(sent->len, 1);
    assert_memory_equal(sent->data, (&(struct command){ COMMAND_LEND, 1 }), sizeof(struct command));
}

TEST(any_bytes_are_taken_as_entries_within_them_or_not_at_all)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    static struct journal journal;
    const uint64_t row[] = { 1, 2, 3, 0 };
    struct journal_entry entry;
    unsigned taken = 0;

    journal_add(&journal, (struct journal_entry){ ENTRY_BORN, 30, .text = "/new.service" });
    journal_add(&journal, (struct journal_entry){ ENTRY_COUNTED, 30, row, sizeof(row) });
    journal_add(&journal, (struct journal_entry){ ENTRY_GONE, 30 });
    for (unsigned round = 0; round < 5000; round++) {
        const size_t length = journal.length - (round % 3 ? round % 80 : 0);
        g_autofree char *bytes = g_memdup2(journal.message, length);

        if (round)
            bytes[g_rand_int_range(random, 0, (int)length)] = (char)g_rand_int(random);
        for (const char *at = bytes; journal_take(&at, bytes + length, &entry); taken++)
            ledger_enter(ledger, &entry);
        if (!round)
            assert_true(taken == 3 && value_of("/new.service") == 2);
    }
}

TEST(names_that_are_switched_off_are_withdrawn_from_lingering_cgroups_too)
{
    const struct workload_names names = { .text[LABEL_CONTAINER] = "shop" };

    tell(ENTRY_BORN, 20, CONTAINER);
    tell(ENTRY_BORN, 21, ROOTLESS);
    tree_name(tree, CONTAINER, &names);
    tree_name(tree, ROOTLESS, &names);
    tell(ENTRY_GONE, 21, "");

    const unsigned named = node_named(ROOTLESS)->number;
    tree_show_names(tree, SYSTEM_NAMES);
    tree_name(tree, ROOTLESS, &names);
    assert_int_not_equal(node_named(ROOTLESS)->number, named);
    assert_string_equal(node_named(ROOTLESS)->workload->labels[LABEL_CONTAINER], "0123456789ab");
    assert_true(node_is_in_container(node_named(CONTAINER), "shop"));
    tree_show_names(tree, NO_NAMES);
    assert_false(node_is_in_container(node_named(CONTAINER), "shop"));
    tree_show_names(tree, ALL_NAMES);
    assert_true(node_is_in_container(node_named(ROOTLESS), "shop"));
}

TEST(later_time_with_no_turn_is_estimated_from_the_last_turn_and_only_once)
{
    count(WEB, 100, MILLISECOND, 0);
    count(WEB, 0, 3 * MILLISECOND, 3 * MILLISECOND);
    assert_int_equal(value_of("/a.slice/web.service"), 400);
    count(WEB, 40, 2 * MILLISECOND, 0);
    assert_int_equal(value_of("/a.slice/web.service"), 440);
    count(WEB, 0, SECOND, SECOND);
    assert_int_equal(value_of("/a.slice/web.service"), UNKNOWN);
    assert_int_equal(value_of("/a.slice"), 440 + 20000);
    tell(ENTRY_GONE, WEB, "");
    assert_int_equal(value_of("/"), 440 + 20000);
}

/* Plays an accountant that obeys, now, whatever it has been sent. */
static void answer_all(struct loop *loop, int socket)
{
    static struct journal journal;
    const uint64_t now = clock_now();
    struct command command;

    journal.socket = socket;
    while (recv(socket, &command, sizeof(command), MSG_DONTWAIT) > 0)
        journal_add(&journal, (struct journal_entry){ ENTRY_DONE, 0, &now, sizeof(now) });
    journal_send(&journal);
    loop_turn(loop, 0);
    loop_turn(loop, 0);
}

static bool has_gap_after_overlap(uint64_t overlap)
{
    struct source_context context = { .plan = counters_plan(counters),
                                      .counters = counters,
                                      .loop = loop_new() };
    struct tree *own_tree = tree_new(&domains, DOMAIN_CGROUP);
    struct relay *relay = relay_new(&context, own_tree);
    int ends[2][2];

    for (unsigned i = 0; i < 2; i++) {
        assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends[i]), 0);
        relay_take_helper(relay, ends[i][0], NULL);
        answer_all(context.loop, ends[i][1]);
        answer_all(context.loop, ends[i][1]);
    }

    const struct quantity *time = tree_quantity(own_tree, TIME_QUANTITY);
    const uint64_t started_at = time->restarted_at;
    run(overlap);
    assert_true(relay_is_pausing(relay));
    answer_all(context.loop, ends[0][1]);
    assert_false(relay_is_pausing(relay));

    const bool has_gap = time->restarted_at != started_at;
    relay_free(relay);
    tree_free(own_tree);
    loop_free(context.loop);
    close(ends[0][1]);
    close(ends[1][1]);
    return has_gap;
}

TEST(accountants_that_both_count_for_long_cause_a_gap)
{
    assert_false(has_gap_after_overlap(10 * MILLISECOND));
    assert_true(has_gap_after_overlap(SECOND));
}

#define WITH_TREE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_TREE(each_cgroup_is_scaled_by_its_own_share_and_a_parent_is_the_sum),
        WITH_TREE(time_with_no_turn_is_unknown_until_the_next_turn_stands_for_it),
        WITH_TREE(a_cgroup_that_ends_with_no_turn_is_estimated_only_in_its_ancestors),
        WITH_TREE(a_removed_cgroup_lingers_and_goes_on_only_if_nothing_was_missed),
        WITH_TREE(starvation_restarts_every_cgroup_and_is_not_scaled),
        WITH_TREE(a_review_reads_no_counter_that_has_not_waited),
        WITH_TREE(a_name_that_comes_late_gives_a_new_number_and_twins_are_told_apart),
        WITH_TREE(through_any_comings_and_goings_the_root_has_every_count),
        WITH_TREE(only_changes_are_lent_and_what_could_not_be_sent_is_sent_later),
        WITH_TREE(any_bytes_are_taken_as_entries_within_them_or_not_at_all),
        WITH_TREE(names_that_are_switched_off_are_withdrawn_from_lingering_cgroups_too),
        WITH_TREE(later_time_with_no_turn_is_estimated_from_the_last_turn_and_only_once),
        WITH_TREE(accountants_that_both_count_for_long_cause_a_gap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
