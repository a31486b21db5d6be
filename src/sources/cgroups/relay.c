#include "sources/cgroups/relay.h"

#include "pmda/setback.h"
#include "sources/cgroups/link.h"
#include "sources/cgroups/settings.h"
#include "sources/numbers.h"

/* One that has owed an answer for this long would only make each fetch wait in vain. */
#define HOPELESS_AFTER (500 * MILLISECOND)
/* For which two accountants may both count, as one takes over, before that is a gap. */
#define LONGEST_OVERLAP (250 * MILLISECOND)

struct relay {
    struct source_context *context;
    struct tree *tree;
    struct link *coming, *active, *leaving; /* each may be NULL */
    struct timer tend, report;
    struct setback setback;
    uint64_t missing_since; /* while an accountant has been lost; or 0 */
    uint64_t gaps_until;    /* the events' gaps before this have been added to the source's */
};

static const struct plan_part *part_of(const struct relay *relay)
{
    return &relay->context->plan->parts[SOURCE_CGROUPS];
}

static void miss_since(struct relay *relay, uint64_t start)
{
    const uint64_t now = clock_now();

    gaps_add(&relay->context->gaps[SOURCE_CGROUPS], now - start, now);
}

/* What was counted since `start` is lost, so every total starts again. */
static void take_gap(struct relay *relay, uint64_t start)
{
    tree_starve(relay->tree, NULL);
    if (relay->active && relay->active->phase == LINK_COUNTING) {
        miss_since(relay, start);
        ledger_feed(relay->active->ledger);
    } else {
        relay->missing_since = start;
    }
}

static bool has_failed(const struct link *link)
{
    return link &&
           (link->phase == LINK_FAILED ||
            (link->owed_since != NEVER && clock_now() > link->owed_since + HELPER_STUCK_AFTER));
}

static void drop_failed(struct relay *relay, struct link **place)
{
    if (!has_failed(*place))
        return;

    struct link *link = g_steal_pointer(place);
    if (place != &relay->leaving)
        setback_note(&relay->setback, link->failure
                                          ?: ACCOUNTANT_PROGRAM " does not answer, and will be "
                                                                "started again");
    if (place != &relay->coming)
        take_gap(relay, link->told_until);
    link_free(link);
}

/* Its last loan took all its counters back. Until its successor has begun, it cannot be judged. */
static void drop_stopped(struct relay *relay)
{
    const struct link *active = relay->active;

    if (!relay->leaving || relay->leaving->phase != LINK_STOPPED ||
        (active && !active->first_lent_at && active->owed_since != NEVER))
        return;

    const uint64_t left_at = relay->leaving->last_lent_at;
    g_clear_pointer(&relay->leaving, link_free);
    if (active && active->first_lent_at && left_at > active->first_lent_at + LONGEST_OVERLAP)
        take_gap(relay, active->first_lent_at);
}

static void change_over(struct relay *relay)
{
    relay->leaving = relay->active;
    relay->active = g_steal_pointer(&relay->coming);
    setback_forget(&relay->setback);
    tree_show(relay->tree, true);
    if (relay->leaving)
        link_stop(relay->leaving);
    else
        relay->gaps_until = clock_now();
    link_start(relay->active);
    if (relay->missing_since)
        miss_since(relay, relay->missing_since);
    relay->missing_since = 0;
    loop_set_timer(relay->context->loop, &relay->report,
                   relay->active->accounts->needs_timer ? clock_now() + FORMULA_PERIOD : NEVER);
}

static void tend(void *data)
{
    struct relay *relay = data;

    drop_failed(relay, &relay->coming);
    drop_failed(relay, &relay->active);
    drop_failed(relay, &relay->leaving);
    drop_stopped(relay);
    if (relay->active && relay->active->lent_late) {
        take_gap(relay, relay->active->lent_late);
        relay->active->lent_late = 0;
    }
    if (relay->coming && relay->coming->phase == LINK_LOADED && !relay->leaving)
        change_over(relay);
    loop_set_timer(relay->context->loop, &relay->tend,
                   relay->coming || relay->leaving ? clock_now() + HELPER_STUCK_AFTER : NEVER);
}

static void on_report(void *data)
{
    struct relay *relay = data;

    if (!relay->active)
        return;
    if (relay->active->owed_since == NEVER)
        link_ask(relay->active, false);
    loop_set_timer(relay->context->loop, &relay->report, clock_now() + FORMULA_PERIOD);
}

struct relay *relay_new(struct source_context *context, struct tree *tree)
{
    struct relay *relay = g_new(struct relay, 1);

    *relay = (struct relay){
        .context = context,
        .tree = tree,
        .tend = { tend, relay, NEVER },
        .report = { on_report, relay, NEVER },
        .setback = setback_for(context, "cgroups"),
    };
    return relay;
}

static void end_all(struct relay *relay)
{
    g_clear_pointer(&relay->coming, link_free);
    g_clear_pointer(&relay->active, link_free);
    g_clear_pointer(&relay->leaving, link_free);
    setback_forget(&relay->setback);
    relay->missing_since = 0;
    tree_starve(relay->tree, NULL);
    tree_show(relay->tree, false);
}

void relay_free(struct relay *relay)
{
    end_all(relay);
    loop_set_timer(relay->context->loop, &relay->tend, NEVER);
    setback_cancel(&relay->setback);
    loop_set_timer(relay->context->loop, &relay->report, NEVER);
    g_free(relay);
}

static struct accounts *plan_accounts(const struct relay *relay)
{
    return accounts_new(relay->context->plan, relay->context->counters, relay->tree);
}

/* If it does, it takes their remarks, which may be about what it does not count. */
static bool serves(const struct link *link, const struct accounts *accounts)
{
    if (!link || !g_bytes_equal(link->accounts->signature, accounts->signature))
        return false;
    g_string_assign(link->accounts->remarks, accounts->remarks->str);
    return true;
}

void relay_replan(struct relay *relay)
{
    const struct cgroup_settings *settings = cgroup_settings_of(relay->context->plan);
    bool *wants_helper = &relay->context->wants_helper[SOURCE_CGROUPS];

    *wants_helper = false;
    setback_cancel(&relay->setback);
    if (part_of(relay)->state != SOURCE_WORKING) {
        end_all(relay);
        return;
    }

    struct accounts *accounts = plan_accounts(relay);
    tree_set_bounds(relay->tree, settings->limit, settings->linger * SECOND);
    tree_show_names(relay->tree, !settings->finds_names  ? NO_NAMES
                                 : settings->reads_homes ? ALL_NAMES
                                                         : SYSTEM_NAMES);
    if (!serves(relay->coming, accounts)) {
        g_clear_pointer(&relay->coming, link_free);
        *wants_helper = !serves(relay->active, accounts);
    }
    if (!*wants_helper && !relay->coming)
        setback_forget(&relay->setback);
    accounts_free(accounts);
    if (relay->active) {
        ledger_feed(relay->active->ledger);
        link_lend(relay->active);
    }
}

void relay_take_helper(struct relay *relay, int socket, const GError *error)
{
    if (error) {
        g_autofree char *cause =
            g_strconcat("cannot start " ACCOUNTANT_PROGRAM ": ", error->message, NULL);

        setback_note(&relay->setback, cause);
        return;
    }
    g_clear_pointer(&relay->coming, link_free);
    relay->coming =
        link_new(relay->context, socket, plan_accounts(relay), relay->tree, &relay->tend);
    tend(relay);
}

void relay_regrouped(struct relay *relay)
{
    if (relay->active)
        link_lend(relay->active);
}

void relay_pause(struct relay *relay)
{
    if (relay->active)
        link_settle(relay->active);
}

bool relay_is_pausing(const struct relay *relay)
{
    return relay->leaving || (relay->active && link_is_settling(relay->active));
}

static bool has_owed_for(const struct link *link, uint64_t time)
{
    return link && link->owed_since != NEVER && clock_now() > link->owed_since + time;
}

bool relay_refresh(struct relay *relay, bool idle_too)
{
    const uint64_t deadline = relay->context->deadline;

    tend(relay);
    if (!relay->active || has_owed_for(relay->active, HOPELESS_AFTER) ||
        has_owed_for(relay->leaving, HOPELESS_AFTER) || !link_ask(relay->active, idle_too) ||
        (relay->leaving && !link_await(relay->leaving, deadline)) ||
        !link_await(relay->active, deadline))
        return false;
    drop_stopped(relay);
    ledger_review(relay->active->ledger);
    return !relay->active->lent_late;
}

unsigned relay_folded(const struct relay *relay)
{
    return relay->active ? relay->active->waiting : 0;
}

static void add_events_gaps(struct relay *relay, const struct accounts *accounts)
{
    const uint64_t known = relay->gaps_until;

    for (unsigned i = 0; i < accounts->column_count; i++) {
        const struct series *series = accounts->columns[i].series;

        series_state(series, NULL);
        if (series->gaps.end <= known)
            continue;
        gaps_add(&relay->context->gaps[SOURCE_CGROUPS],
                 series->gaps.end - MAX(series->gaps.start, known), series->gaps.end);
        relay->gaps_until = MAX(relay->gaps_until, series->gaps.end);
    }
}

enum source_state relay_state(struct relay *relay, GString *reason)
{
    const struct plan_part *part = part_of(relay);
    const struct link *active = relay->active;

    if (relay->missing_since) {
        miss_since(relay, relay->missing_since);
        relay->missing_since = clock_now();
    }
    if (part->state != SOURCE_WORKING)
        return because(part->state, reason, "%s", part->reason);
    if (active)
        add_events_gaps(relay, active->accounts);
    if (relay->setback.cause)
        return because(SOURCE_FAILING, reason, "%s", relay->setback.cause);
    if (!active)
        return because(SOURCE_OFF, reason, "starting: %s", part->reason);
    if (has_owed_for(active, LONGEST_CHANGEOVER))
        return because(SOURCE_FAILING, reason, ACCOUNTANT_PROGRAM " is stopped, or too busy");

    g_autofree char *doings = accounts_describe(active->accounts, part->reason);
    reason_add(reason, "%s", doings);
    if (active->waiting)
        reason_add(reason, "; %u more are folded into their parents, so raise [cgroups] limit",
                   active->waiting);
    if (relay->coming || relay->leaving || relay->context->wants_helper[SOURCE_CGROUPS])
        reason_add(reason, "; changing over to the new configuration");
    return SOURCE_WORKING;
}
