/* Waiting no longer than a deadline, which is by clock_now and may be NEVER. */
#pragma once

#include "util/clock.h"

#include <stdbool.h>

/* As the timeout of poll and epoll_wait, rounded up. */
int milliseconds_until(uint64_t deadline);

/* Whether `fd` has input, or has hung up, in time. With a deadline of 0 it only looks. */
bool readable_by(int fd, uint64_t deadline);
