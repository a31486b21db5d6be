/* Choosing a file for the report that no other process of the job will write. Under the lock. */
#pragma once

#include "util/error.h"

#include <time.h>

struct origin {
    struct timespec loaded; /* when the program loaded the library, on the real-time clock */
    bool forked;
};

struct report_file {
    char *path; /* NULL if there is to be no report */
    int fd;     /* holds the claim; -1 for a device or a pipe */
};

/* Takes `path`, or that with a rank or a process id added, and leaves it empty. */
bool report_file_claim(struct report_file *file, const char *path, const struct origin *origin,
                       GError **error);

/* These return a new descriptor to write the report to, or -1 with errno set. */
int report_file_open(const struct report_file *file);
int report_file_create(const char *path);
