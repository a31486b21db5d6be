/* Hears of any change to what a path leads to: of the file, or of a link or folder on the way. */
#pragma once

#include "util/error.h"

struct path_watch {
    int inotify;     /* or a negative errno */
    GArray *watches; /* int; NULL until there is one */
};

/* Withdraws every watch. Do so, and add the paths again, before each reading of the files. */
void path_watch_clear(struct path_watch *watch);

/* `path` need not exist. If it is a folder, changes to its files are heard of too. */
bool path_watch_add(struct path_watch *watch, const char *path, GError **error);

/* For an inotify descriptor that is readable. Returns whether anything may have changed. */
bool path_watch_has_heard(int inotify);
