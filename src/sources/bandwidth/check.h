/* What 'hwperf check' shows of the bandwidth events, the channels and the peaks. */
#pragma once

#include "pmda/checkup.h"
#include "sources/bandwidth/traffic.h"

void bandwidth_check(const struct plan *plan, const struct traffic *traffic,
                     struct checkup *checkup);
