/* Opening paths that other users control. A descriptor is -1 on failure. */
#pragma once

/*
 * An O_PATH descriptor, which touches no device and waits for no FIFO. Links resolve as they would
 * for a process whose root directory is `root`. `flags` may add O_NOFOLLOW or O_DIRECTORY.
 */
int path_below(int root, const char *path, int flags);

/* Closes an O_PATH descriptor, and opens its file for reading if that is a regular one. */
int path_read(int handle);

/* Where an open file is, as far as the kernel can tell this process; or NULL. Free it. */
char *path_of(int fd);
