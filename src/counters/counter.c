#include "counters/counter.h"

static void start_from_zero(struct counter *counter)
{
    counter->zero = tally_total(&counter->tally);
    counter->raw_zero = counter->tally.raw.count;
}

static void miss(struct counter *counter, uint64_t length, uint64_t now)
{
    start_from_zero(counter);
    counter->gap_at = now;
    gaps_add(counter->gaps, length, now);
}

void counter_join(struct counter *counter)
{
    if (counter->has_joined)
        return;
    counter->has_joined = true;
    counter->joined_at = clock_now();
    start_from_zero(counter);
}

static void miss_closed_time(struct counter *counter)
{
    const uint64_t now = clock_now();

    counter->tally.raw.enabled += now - counter->closed_at;
    miss(counter, now - counter->closed_at, now);
    counter->closed_at = now;
}

void counter_begin_gap(struct counter *counter)
{
    counter->in_gap = true;
    counter->closed_at = counter->closed_at ?: clock_now();
}

/* An event that can never open would otherwise hide the gaps of all the others. */
void counter_count_missed(struct counter *counter)
{
    if (counter->closed_at && counter->in_gap && counter->tally.raw.running)
        miss_closed_time(counter);
}

void counter_start(struct counter *counter)
{
    if (counter->closed_at &&
        (counter->in_gap || clock_now() - counter->closed_at > LONGEST_CHANGEOVER))
        miss_closed_time(counter);
    counter->in_gap = false;
    counter->closed_at = counter->idle = 0;
    counter->status = COUNTER_STARTING;
}

void counter_advance(struct counter *counter, struct interval interval, const struct share *share,
                     bool holds_gap)
{
    struct tally *tally = &counter->tally;

    /* Its own idle time goes on while its groups are split. */
    counter->idle = interval.running ? 0 : counter->idle + interval.enabled;

    const bool starved = counter->idle > share->starve_after;
    if (holds_gap || counter->in_gap || starved) {
        tally_carry(tally, interval);

        const uint64_t missed = interval_missed(tally->carried, share->ratio);
        tally_forget_carried(tally, counter->scale);
        miss(counter, missed, clock_now());
        counter->in_gap = holds_gap || !interval.running;
    } else {
        tally_add(tally, interval, counter->scale);
    }

    if (starved)
        counter->status = COUNTER_STARVED;
    else if (counter->in_gap ||
             (tally->carried.enabled && tally->carried.enabled > share_freshness(share)))
        counter->status = COUNTER_STARTING;
    else if (interval.running && !tally->carried.enabled)
        counter->status = COUNTER_COUNTING;
}

void counter_stop(struct counter *counter, enum counter_status status, uint64_t closed_at)
{
    if (counter->group)
        counter->closed_at = closed_at;
    tally_forget_carried(&counter->tally, counter->scale);
    counter->group = NULL;
    counter->status = status;
    if (!counter_is_member(counter)) {
        counter_count_missed(counter);
        counter->closed_at = 0;
        counter->in_gap = false;
    }
}
