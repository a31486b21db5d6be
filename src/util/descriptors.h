/* Closing descriptors. A negative number stands for none. */
#pragma once

#include <unistd.h>

static inline void close_any(int fd)
{
    if (fd >= 0)
        close(fd);
}

/* From the last to the first, so that a group's leader goes after its siblings. */
static inline void close_all(const int *fds, unsigned count)
{
    while (count--)
        close_any(fds[count]);
}

static inline void close_at(const int *fd)
{
    close_any(*fd);
}

/* For an int that is closed when its block is left. */
#define autoclose __attribute__((cleanup(close_at)))
