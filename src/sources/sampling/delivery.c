#include "sources/sampling/delivery.h"

#include "sources/numbers.h"
#include "util/clock.h"

#include <string.h>

/* A PCP value holds 16 MiB at most, and a fetch must be quick. The rest waits for the next one. */
#define DELIVERY_LIMIT ((size_t)4 << 20)
#define RECORD_OVERHEAD 128

static void add_field(const struct delivery *delivery, enum field field, int type,
                      pmAtomValue value)
{
    pmdaEventAddParam(delivery->array,
                      registry_build_pmid(delivery->registry, SOURCE_SAMPLING, field), type,
                      &value);
}

static struct timeval timeval_of(uint64_t time)
{
    return (struct timeval){ (time_t)(time / SECOND), (suseconds_t)(time % SECOND / MICROSECOND) };
}

/* Returns about how many bytes it took. */
static size_t add_record(const struct delivery *delivery, const struct record *record)
{
    const struct overflow *overflow = &record->overflow;
    struct timeval time = timeval_of(overflow->time);

    pmdaEventAddRecord(delivery->array, &time, PM_EVENT_FLAG_POINT);
    add_field(delivery, FIELD_PID, PM_TYPE_32, (pmAtomValue){ .ul = overflow->pid });
    add_field(delivery, FIELD_TID, PM_TYPE_32, (pmAtomValue){ .ul = overflow->tid });
    add_field(delivery, FIELD_CPU, PM_TYPE_U32, (pmAtomValue){ .ul = overflow->cpu });
    add_field(delivery, FIELD_COMMAND, PM_TYPE_STRING,
              (pmAtomValue){ .cp = (char *)record->command });
    add_field(delivery, FIELD_ADDRESS, PM_TYPE_U64, (pmAtomValue){ .ull = overflow->address });
    add_field(delivery, FIELD_SYMBOL, PM_TYPE_STRING,
              (pmAtomValue){ .cp = (char *)record->function });
    add_field(delivery, FIELD_PERIOD, PM_TYPE_U64, (pmAtomValue){ .ull = overflow->period });
    if (overflow->has_companion)
        add_field(delivery, FIELD_COMPANION, PM_TYPE_U64,
                  (pmAtomValue){ .ull = overflow->companion });
    return RECORD_OVERHEAD + strlen(record->command) + strlen(record->function);
}

pmValueBlock *delivery_take(const struct delivery *delivery, struct records *records, int client)
{
    const uint64_t missed = records_missed(records, client);
    const struct record *record = records_next(records, client);
    struct timeval time = timeval_of(record ? record->overflow.time : clock_read(CLOCK_REALTIME));

    pmdaEventResetArray(delivery->array);
    if (missed)
        pmdaEventAddMissedRecord(delivery->array, &time, (int)MIN(missed, INT_MAX));
    for (size_t size = 0; record && (size += add_record(delivery, record)) < DELIVERY_LIMIT;)
        record = records_next(records, client);
    return (pmValueBlock *)pmdaEventGetAddr(delivery->array);
}
