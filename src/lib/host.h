/* Living in someone else's process: the library's one lock, its errors and its descriptors. */
#pragma once

#include "lib/hwperf.h"
#include "util/error.h"

#include <signal.h>

#define PUBLIC __attribute__((visibility("default")))

/* This model costs no call, and allocates nothing in a signal handler. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The one signal that the library ever asks for. By default it is ignored, also after an exec. */
#define OVERFLOW_SIGNAL SIGURG

/*
 * Guards everything that threads share, and all use of GLib and libpfm. It nests. While it is held
 * the thread cannot be cancelled, and errno is put back afterwards.
 */
void host_lock(void);
void host_unlock(void);

/* Between these, other threads can have the lock. This one still counts as inside the library. */
void host_lend_lock(void);
void host_reclaim_lock(void);

extern THREAD_LOCAL unsigned host_lock_depth;

static inline bool host_is_locked_here(void)
{
    return host_lock_depth > 0;
}

/* Sets hwperf_error() and returns `status`. The first keeps `message`, the second frees `error`. */
int complain(enum hwperf_status status, const char *message);
int complain_of(GError *error);
int complain_of_reentry(void);

/* The rest needs the lock. */

/*
 * Takes over a new descriptor. Returns another for the same file, or -1 with errno set: when
 * given -1, and when the host would be left with less than a quarter of its descriptors.
 */
int descriptor_keep(int given);

/* False once the host has closed it, whatever it has opened under that number since. */
bool descriptor_is_ours(int fd);

/* Accepts a negative number. */
void descriptor_close(int fd);

/* For the child of a fork. */
void descriptors_close_all(void);

/* Prints a line, if standard error is still the file that it was at host_note_stderr. */
void host_note_stderr(void);
void host_warn(const char *message);

/* Between these, a broken pipe or a file size limit is an error and no signal. */
struct hush {
    sigset_t mask;
    sigset_t pending;
};

void hush_begin(struct hush *hush);
void hush_end(const struct hush *hush);
