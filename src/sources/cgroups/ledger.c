#include "sources/cgroups/ledger.h"

#include "sources/cgroups/settings.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <math.h>
#include <string.h>

#define SLOT_LIMIT (2 * INSTANCE_LIMIT + CPU_LIMIT)
/* Of a cgroup's CPU time with no turn on the hardware, after which its count is out of date. */
#define LONGEST_CARRY (200 * MILLISECOND)

/* What stands in for an account's outputs while its cgroup has no turn on the hardware. */
struct forecast {
    bool has_rates;
    float rates[FORMULA_LIMIT]; /* for each nanosecond, as last measured */
    uint64_t spent;             /* the part of the carried time that they have stood in for */
};

/* What has yet to be corrected of one slot. The arrays are NULL until it counts. */
struct page {
    struct node *node;
    struct tally *tallies;            /* for each input */
    struct formula_balance *balances; /* for each account */
    struct forecast *forecasts;       /* likewise */
};

struct ledger {
    const struct accounts *accounts;
    struct tree *tree;
    const struct places *places;
    GArray *pages;   /* struct page, by slot */
    uint64_t waited; /* a bit for each column that has, since the last review */
};

/* Of a column's members, or of all that feed a quantity. */
struct health {
    bool has_members;
    bool is_stalled;
    uint64_t gap_at;
};

static struct page *page_at(const struct ledger *ledger, unsigned slot)
{
    if (slot >= ledger->pages->len)
        g_array_set_size(ledger->pages, slot + 1);
    return &g_array_index(ledger->pages, struct page, slot);
}

struct ledger *ledger_new(const struct accounts *accounts, struct tree *tree,
                          const struct places *places)
{
    struct ledger *ledger = g_new(struct ledger, 1);

    *ledger =
        (struct ledger){ accounts, tree, places, g_array_new(FALSE, TRUE, sizeof(struct page)) };
    page_at(ledger, ROOT_SLOT)->node = tree_own(tree);
    page_at(ledger, IDLE_SLOT)->node = tree_idle(tree);
    return ledger;
}

static void close_page(const struct ledger *ledger, struct page *page, bool is_removed)
{
    const GArray *all = ledger->accounts->all;

    for (unsigned index = 0; page->tallies && index < all->len; index++) {
        const struct account *account = &g_array_index(all, struct account, index);
        const uint64_t time =
            page->tallies[account->first_input].carried.enabled - page->forecasts[index].spent;

        for (unsigned i = 0; time && i < account->output_count; i++)
            if (account->outputs[i]->is_fed)
                tree_estimate(ledger->tree, page->node, account->outputs[i], time);
    }
    if (page->node && page->node->path)
        tree_let_go(ledger->tree, page->node, is_removed);
    g_free(page->tallies);
    g_free(page->balances);
    g_free(page->forecasts);
    *page = (struct page){ 0 };
}

void ledger_free(struct ledger *ledger)
{
    for_each_item(struct page, page, ledger->pages)
        close_page(ledger, page, false);
    g_array_unref(ledger->pages);
    g_free(ledger);
}

/* False, with all of it carried, unless every input has run for long enough. */
static bool correct(const struct ledger *ledger, const struct account *account,
                    struct tally *tallies, const struct row *row, struct formula_interval *interval)
{
    bool can_correct = true;

    interval->counts[0] = 0;
    for (unsigned i = 0; i < account->input_count; i++) {
        const struct cell *cell = &row->cells[account->inputs[i]];

        tally_carry(&tallies[i],
                    (struct interval){ cell->count, cell->enabled, cell->enabled - cell->waited });
        can_correct &= tally_can_correct(&tallies[i]);
    }
    interval->ns = tallies->carried.enabled;
    interval->threads = 1;
    for (unsigned i = 0; can_correct && i < account->input_count; i++) {
        const uint64_t before = tally_total(&tallies[i]);

        tally_add(&tallies[i], (struct interval){ 0 },
                  ledger->accounts->columns[account->inputs[i]].scale);
        interval->counts[i] = tally_total(&tallies[i]) - before;
    }
    return can_correct;
}

/* Learns from a corrected count over `time`, and gives the part of it that has not been forecast.
 */
static struct total measured(struct forecast *forecast, unsigned output, uint64_t count,
                             uint64_t time)
{
    const uint64_t rest = time - forecast->spent;

    if (!time)
        return (struct total){ count };
    forecast->has_rates = true;
    forecast->rates[output] = (float)count / (float)time;
    return (struct total){ (uint64_t)((fixed_point)count * rest / time), .covered = rest };
}

static struct total foreseen(const struct forecast *forecast, unsigned output, uint64_t time)
{
    return (struct total){ (uint64_t)round((double)forecast->rates[output] * (double)time),
                           .covered = forecast->has_rates ? time : 0 };
}

static void post(const struct ledger *ledger, const struct page *page, unsigned index,
                 const struct row *row)
{
    const struct account *account = &g_array_index(ledger->accounts->all, struct account, index);
    const uint64_t asked = row->cells[account->inputs[0]].enabled;
    struct forecast *forecast = &page->forecasts[index];
    struct formula_interval interval;
    uint64_t figures[FORMULA_LIMIT];

    /* The cgroup ran only on another type of core. */
    if (!asked && !row->cells[account->inputs[0]].count && account->input_count == 1)
        return;

    const bool is_corrected =
        correct(ledger, account, page->tallies + account->first_input, row, &interval);
    if (is_corrected && account->formulas)
        formulas_apply(account->formulas, &interval, &page->balances[index], figures);
    for (unsigned i = 0; i < account->output_count; i++) {
        struct total gain =
            is_corrected
                ? measured(forecast, i, account->formulas ? figures[i] : interval.counts[0],
                           interval.ns)
                : foreseen(forecast, i, asked);

        gain.asked = asked;
        gain.is_behind = !is_corrected && interval.ns > LONGEST_CARRY;
        if (account->outputs[i]->is_fed)
            tree_add(ledger->tree, page->node, account->outputs[i], gain);
    }
    forecast->spent = !is_corrected && forecast->has_rates ? interval.ns : 0;
}

static void enter_row(struct ledger *ledger, struct page *page, const struct row *row)
{
    const struct accounts *accounts = ledger->accounts;

    if (!page->tallies) {
        page->tallies = g_new0(struct tally, accounts->input_count);
        page->balances = g_new0(struct formula_balance, accounts->all->len);
        page->forecasts = g_new0(struct forecast, accounts->all->len);
    }
    if (accounts->time->is_fed)
        tree_add(ledger->tree, page->node, accounts->time,
                 (struct total){ row->time, row->time, row->time });
    for (unsigned column = 0; column < accounts->column_count; column++)
        ledger->waited |= (uint64_t)(row->cells[column].waited != 0) << column;
    for (unsigned index = 0; index < accounts->all->len; index++)
        post(ledger, page, index, row);
}

void ledger_enter(struct ledger *ledger, const struct journal_entry *entry)
{
    if (entry->number >= SLOT_LIMIT)
        return;

    struct page *page = page_at(ledger, entry->number);
    if (entry->kind == ENTRY_COUNTED && page->node &&
        entry->size == ROW_SIZE(ledger->accounts->column_count))
        enter_row(ledger, page, entry->data);
    else if ((entry->kind == ENTRY_BORN || entry->kind == ENTRY_ADOPTED) && !page->node)
        page->node = tree_hold(ledger->tree, entry->text, entry->kind == ENTRY_BORN);
    else if (entry->kind == ENTRY_GONE && entry->number > IDLE_SLOT)
        close_page(ledger, page, true);
    else if (entry->kind == ENTRY_FOLDED)
        tree_fold(ledger->tree, entry->text);
    else if (entry->kind == ENTRY_NAMED && entry->size == sizeof(struct workload_names))
        tree_name(ledger->tree, entry->text, entry->data);
}

/* A read costs an interrupt. A group that is watched is read often enough anyway. */
static struct health judge_column(const struct ledger *ledger, unsigned column, bool may_read)
{
    const bool has_waited = ledger->waited >> column & 1;
    struct health health = { 0 };

    for_each_pointer(const struct place, place, ledger->places->cpus) {
        struct counter *counter = column_counter(&ledger->accounts->columns[column], place);

        if (!counter)
            continue;
        if (may_read && (counter->status != COUNTER_COUNTING ||
                         (has_waited && share_watch_period(&counter->group->share) == NEVER)))
            group_refresh(counter);
        health.has_members = true;
        health.is_stalled |= counter->status != COUNTER_COUNTING;
        health.gap_at = MAX(health.gap_at, counter->gap_at);
    }
    return health;
}

/* An event has an account for each type of core, and they are adjacent. Returns the next's index.
 */
static unsigned judge_accounts(const struct ledger *ledger, unsigned first,
                               const struct health *columns, struct health *health)
{
    const GArray *all = ledger->accounts->all;
    const struct account *accounts = &g_array_index(all, struct account, 0);
    unsigned index = first;

    *health = (struct health){ 0 };
    for (; index < all->len && accounts[index].outputs[0] == accounts[first].outputs[0]; index++) {
        unsigned with_members = 0;

        for (unsigned i = 0; i < accounts[index].input_count; i++) {
            const struct health *input = &columns[accounts[index].inputs[i]];

            with_members += input->has_members;
            health->is_stalled |= input->is_stalled;
            health->gap_at = MAX(health->gap_at, input->gap_at);
        }
        health->has_members |= with_members == accounts[index].input_count;
    }
    return index;
}

static void forget_carried(const struct ledger *ledger, unsigned first, unsigned end)
{
    for_each_item(const struct page, page, ledger->pages) {
        for (unsigned index = first; page->tallies && index < end; index++) {
            const struct account *account =
                &g_array_index(ledger->accounts->all, struct account, index);

            memset(page->tallies + account->first_input, 0,
                   account->input_count * sizeof(struct tally));
            page->balances[index] = (struct formula_balance){ 0 };
            page->forecasts[index] = (struct forecast){ 0 };
        }
    }
}

/* Returns whether it has started again. */
static bool follow(const struct ledger *ledger, struct quantity *quantity,
                   const struct health *health, bool is_after_report)
{
    const bool restarts =
        health->has_members &&
        (!quantity->is_fed || (is_after_report && health->gap_at > quantity->newest_gap));

    if (restarts) {
        tree_restart(ledger->tree, quantity);
        quantity->newest_gap = health->gap_at;
    }
    quantity->is_fed = health->has_members;
    quantity->has_value = health->has_members && !health->is_stalled;
    return restarts;
}

static void review(struct ledger *ledger, bool is_after_report)
{
    const struct accounts *accounts = ledger->accounts;
    struct health columns[COLUMN_LIMIT];
    struct health health = { .has_members = true };

    follow(ledger, accounts->time, &health, is_after_report);
    for (unsigned column = 0; column < accounts->column_count; column++)
        columns[column] = judge_column(ledger, column, is_after_report);
    for (unsigned first = 0, end; first < accounts->all->len; first = end) {
        const struct account *account = &g_array_index(accounts->all, struct account, first);
        bool has_restarted = false;

        end = judge_accounts(ledger, first, columns, &health);
        for (unsigned i = 0; i < account->output_count; i++)
            has_restarted |= follow(ledger, account->outputs[i], &health, is_after_report);
        if (has_restarted)
            forget_carried(ledger, first, end);
    }
}

void ledger_feed(struct ledger *ledger)
{
    g_autoptr(GHashTable) fed = g_hash_table_new(NULL, NULL);

    g_hash_table_add(fed, ledger->accounts->time);
    for_each_item(const struct account, account, ledger->accounts->all)
        for (unsigned i = 0; i < account->output_count; i++)
            g_hash_table_add(fed, account->outputs[i]);
    tree_starve(ledger->tree, fed);
    review(ledger, false);
}

void ledger_review(struct ledger *ledger)
{
    review(ledger, true);
    ledger->waited = 0;
}
