#include "counters/counter.h"

void counter_advance(struct counter *counter, struct interval interval, uint64_t patience)
{
    const bool was_starved = counter->status == COUNTER_STARVED;

    /* Nobody knows when in this interval the outage ended, so nothing is made up for it. */
    if (was_starved && interval.running < interval.enabled) {
        counter->tally.raw.enabled += interval.enabled - interval.running;
        interval.enabled = interval.running;
    }
    tally_add(&counter->tally, interval, counter->scale);

    if (counter->tally.carried.enabled > patience) {
        tally_forget_carried(&counter->tally, counter->scale);
        counter->status = COUNTER_STARVED;
    } else if (interval.running && !counter->tally.carried.enabled) {
        counter->status = COUNTER_COUNTING;
    }
}

void counter_hold(struct counter *counter, struct interval interval, bool is_outage)
{
    tally_carry(&counter->tally, interval);
    if (is_outage || counter->status == COUNTER_STARVED) {
        tally_forget_carried(&counter->tally, counter->scale);
        counter->status = COUNTER_STARVED;
    } else {
        counter->status = COUNTER_STARTING;
    }
}

void counter_stop(struct counter *counter, enum counter_status status)
{
    tally_forget_carried(&counter->tally, counter->scale);
    counter->group = NULL;
    counter->status = status;
}
