#include "util/splice.h"

uint64_t splice_add(struct splice *splice, uint64_t epoch, uint64_t reading, uint64_t now,
                    struct gaps *gaps)
{
    if (splice->read_at && (epoch != splice->epoch || reading < splice->reading)) {
        gaps_add(gaps, now - splice->read_at, now);
        splice->zero = reading;
        splice->restarted_at = now;
    }
    splice->epoch = epoch;
    splice->reading = reading;
    splice->read_at = now;
    return reading - splice->zero;
}
