#include "vmware/splice.h"

uint64_t splice_add(struct splice *splice, uint64_t epoch, uint64_t reading)
{
    if (!splice->started)
        splice->total = reading;
    else if (epoch == splice->epoch && reading >= splice->reading)
        splice->total += reading - splice->reading;
    splice->started = true;
    splice->epoch = epoch;
    splice->reading = reading;
    return splice->total;
}
