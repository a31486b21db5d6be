/* Narrows a profile down, and names stripped functions whose symbols have turned up since. */
#pragma once

#include "profiles/profile.h"

struct profile_selection {
    char *command; /* a glob, or NULL */
    char *cgroup; /* a glob for a path or for one part of it, which takes in descendants; or NULL */
    char **symbol_files; /* besides those in /usr/lib/debug; or NULL */
};

/* A new profile, in which every node has some weight at or below it. */
struct profile *profile_select(struct profile *whole, const struct profile_selection *selection);
