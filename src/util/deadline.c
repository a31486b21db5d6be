#include "util/deadline.h"

#include <poll.h>
#include <unistd.h>

int milliseconds_until(uint64_t deadline)
{
    if (deadline == NEVER)
        return -1;

    const uint64_t now = clock_now();
    return deadline <= now ? 0 : (int)MIN((deadline - now - 1) / MILLISECOND + 1, INT_MAX);
}

bool readable_by(int fd, uint64_t deadline)
{
    struct pollfd wanted = { .fd = fd, .events = POLLIN };

    return TEMP_FAILURE_RETRY(poll(&wanted, 1, milliseconds_until(deadline))) == 1;
}
