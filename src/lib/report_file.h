/* A file for the report that costs no other process its own. Under the lock. */
#pragma once

#include "lib/run.h"
#include "util/error.h"

#include <sys/stat.h>

struct report_file {
    char *path; /* NULL if there is none yet */
    bool is_stream;
    bool is_new; /* this process made it */
    int fd;      /* locked, to hold the claim; or -1 */
    struct stat identity;
};

/*
 * Takes the name that `pattern` gives, or that with a process id added, as an empty file. What an
 * earlier run left there is renamed.
 */
bool report_file_claim(struct report_file *file, const char *pattern, const struct run *run,
                       bool forked, GError **error);

/*
 * Whether a mapping of it is safe from SIGBUS and from other writers. If so it is read-only until
 * the report replaces the journal, so that only root can truncate it.
 */
bool report_file_protect(const struct report_file *file);

/* Whether `path` leads to the claimed file. */
bool report_file_is_at(const struct report_file *file, const char *path);

/* False if it was never claimed, or has been removed. */
bool report_file_exists(const struct report_file *file);

/* Returns a hidden file beside it, or one without a path if that could not take its place. */
struct report_file report_file_draft(const struct report_file *file);

/* Each frees `draft`. The first puts it in the place of `file`, in one step, if it can. */
bool report_file_commit(struct report_file *file, struct report_file *draft);
void report_file_discard(struct report_file *draft);

/* These return a new descriptor for the emptied file, or -1 with errno set. The second renames
 * what may be a process's journal. */
int report_file_open(const struct report_file *file);
int report_file_create(const char *path);
